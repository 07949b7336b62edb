"""Kaldi's x-vectors (Snyder et al., 2018) from Kaldi's own model file, without its programs.

The features have the settings of its SITW model, which ESPnet's recipes use.
"""

import io
import re
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from kaldiio.matio import read_matrix_or_vector
from torch import Tensor
from torchaudio.compliance.kaldi import mfcc
from torchaudio.functional import sliding_window_cmn

from espnet_pgpt.data.audio import Samples
from espnet_pgpt.errors import InputError

FS, NETWORK = 16000, "final.raw"
SHORTEST, LONGEST = 25, 10000
"""The frames that one x-vector pools. Fewer are padded, and more are split and averaged."""

CONTEXTS = {"tdnn1": (5, 1), "tdnn2": (3, 2), "tdnn3": (3, 3), "tdnn4": (1, 1), "tdnn5": (1, 1)}
"""Each frame-level layer's kernel size and dilation."""


def voiced_mfccs(samples: Samples) -> Tensor:
    """Return `(frames, 30)`: the frames that Kaldi's energy VAD keeps, less their sliding mean."""
    dither = np.random.default_rng(0).standard_normal(len(samples))  # Kaldi's, but seeded
    wave = torch.tensor(2**15 * samples.clip(-1, 1) + dither).float()[None]
    sizes = {"num_mel_bins": 30, "num_ceps": 30, "high_freq": 7600}
    features = mfcc(wave, snip_edges=False, use_energy=True, energy_floor=0, **sizes)
    energy = features[:, 0]
    is_loud = (energy > 5.5 + 0.5 * energy.mean()).float()
    is_voiced = F.max_pool1d(is_loud[None], 5, stride=1, padding=2)[0] > 0  # 12% of five frames
    return sliding_window_cmn(features, cmn_window=300, center=True)[is_voiced]


class Nnet3File:
    """A binary nnet3 model: its graph as text, and then each component's `<Field> value`."""

    def __init__(self, path: Path) -> None:
        self.data = path.read_bytes()

    def after(self, component: str, field: str) -> bytes:
        start = self.data.index(f"<ComponentName> {component} ".encode())
        return self.data[start:].partition(f"<{field}> ".encode())[2]

    def array(self, component: str, field: str) -> Tensor:
        stream = io.BytesIO(b"\0B" + self.after(component, field))
        return torch.tensor(read_matrix_or_vector(stream)).float()

    def number(self, component: str, field: str) -> float:
        return struct.unpack_from("<xf", self.after(component, field))[0]

    def affine(self, layer: str) -> tuple[Tensor, Tensor]:
        name = f"{layer}.affine"
        return self.array(name, "LinearParams"), self.array(name, "BiasParams")

    def offsets(self, layer: str) -> list[int]:
        """Return the frames that a layer reads, relative to its own."""
        (inputs,) = re.findall(rf"component={layer}\.affine input=(.*)".encode(), self.data)
        return sorted([0, *map(int, re.findall(rb"(-?\d+)\)", inputs))])


@dataclass(frozen=True)
class TDNNLayer:
    """A dilated convolution, ReLU, and batch norm with its stored statistics."""

    weight: Tensor  # (outputs, inputs, kernel)
    bias: Tensor
    dilation: int
    mean: Tensor
    scale: Tensor

    def __call__(self, x: Tensor) -> Tensor:
        """From `(frames, inputs)` to `(fewer frames, outputs)`."""
        y = F.conv1d(x.T, self.weight, self.bias, dilation=self.dilation).T
        return (y.relu() - self.mean) * self.scale


def read_layer(file: Nnet3File, name: str) -> TDNNLayer:
    kernel, dilation = CONTEXTS[name]
    if file.offsets(name) != [dilation * (n - kernel // 2) for n in range(kernel)]:
        raise ValueError(f"{name} reads other frames")
    (weight, bias), norm = file.affine(name), f"{name}.batchnorm"
    variance = file.array(norm, "StatsVar").clamp(min=0) + file.number(norm, "Epsilon")
    scale = file.number(norm, "TargetRms") * variance.rsqrt()
    weight = weight.view(len(weight), kernel, -1).transpose(1, 2)
    return TDNNLayer(weight, bias, dilation, file.array(norm, "StatsMean"), scale)


class XVector:
    """Five TDNN layers, statistics pooling, and the affine part of the sixth."""

    def __init__(self, folder: Path) -> None:
        path = folder / NETWORK
        try:
            file = Nnet3File(path)
            self.layers = [read_layer(file, name) for name in CONTEXTS]
            self.embedding = file.affine("tdnn6")
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from error
        except (ValueError, AssertionError, struct.error) as error:
            raise InputError(f"{path} is damaged, or not Kaldi's x-vector network.") from error

    def embed(self, x: Tensor) -> Tensor:
        lack = max(0, SHORTEST - len(x))
        x = F.pad(x.T, (lack // 2, lack - lack // 2), "replicate").T
        for layer in self.layers:
            x = layer(x)
        deviation = x.var(0, correction=0).clamp(min=1e-10).sqrt()
        return F.linear(torch.cat([x.mean(0), deviation]), *self.embedding)

    def __call__(self, features: Tensor) -> Tensor:
        weighted = [len(chunk) * self.embed(chunk) for chunk in features.split(LONGEST)]
        return torch.stack(weighted).sum(0) / len(features)
