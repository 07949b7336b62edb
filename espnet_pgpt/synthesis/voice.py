"""All that synthesis takes from a reference recording."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import safetensors.torch
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d

from espnet_pgpt.constants import FORMAT_VERSION, VOICE_ENDING, check_format
from espnet_pgpt.data.audio import resample
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import replacing

TRUSTED_FRAMES = 200
FULL_SCALE = 2**15 - 1
ZERO_RUN = 8
"""So many exact zeros in a row come from a damaged disk, and never from a model."""


class Recording(NamedTuple):
    """The excerpt that a voice was made from, by which any other model can make its own."""

    samples: Tensor  # int16
    fs: int

    @classmethod
    def of(cls, speech: Tensor, fs: int) -> Self:
        scaled = speech * (FULL_SCALE / speech.abs().max().clamp(min=1e-9))
        return cls(scaled.round().short().cpu(), fs)

    def at(self, fs: int) -> Tensor:
        return torch.from_numpy(resample((self.samples / FULL_SCALE).numpy(), self.fs, fs))


def digest(tensors: Mapping[str, Tensor]) -> str:
    content = (tensors[name].cpu().numpy().tobytes() for name in sorted(tensors))
    return hashlib.sha256(b"".join(content)).hexdigest()


def has_zeroed_bytes(tensors: Mapping[str, Tensor]) -> bool:
    """Format 1 has no digest, so only this shows the usual damage."""
    zeros = ((tensor.flatten() == 0).float()[None] for tensor in tensors.values())
    return any(z.shape[1] >= ZERO_RUN and avg_pool1d(z, ZERO_RUN, 1).max() == 1 for z in zeros)


@dataclass(frozen=True)
class Voice:
    tokens: Tensor  # (frames, streams, layers)
    loudness: Tensor  # (frames,)
    speaker: Tensor  # (size,)
    timbre: Tensor | None = None  # see `tokenizer.timbre`
    adapter: Tensor | None = None  # see `tokenizer.adaptation`
    calibration: Tensor | None = None  # see `FlowMatching.calibrate`
    equalizer: Tensor | None = None  # (n_mels,), what the long-term spectrum lacks after a postnet
    mel: Tensor | None = None  # (frames, size), denoised, for a decoder that `reads_frames`
    register: Tensor | None = None  # the median F0 in Hz, if the tokens hold a relative contour
    rate: Tensor | None = None  # sounds a second
    space: str | None = None  # the `voice_space` of the model that made all of the above
    recording: Recording | None = None

    @property
    def tensors(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}

    @property
    def trust(self) -> float:
        """From 0 to 1. A short reference tells its rate and its calibration poorly."""
        return min(1.0, len(self.tokens) / TRUSTED_FRAMES)

    def prompt(self, frames: int) -> Tensor:
        """Return the run of `frames` tokens that holds the most speech."""
        frames = min(frames, len(self.tokens))
        start = int(self.loudness.unfold(0, frames, 1).sum(1).argmax())
        return self.tokens[start : start + frames]

    def to(self, device: torch.device) -> Self:
        return replace(self, **{name: tensor.to(device) for name, tensor in self.tensors.items()})

    def save(self, path: str | Path) -> None:
        """Write a `.voice` file, which serves as a reference for any model."""
        if Path(path).suffix.lower() != VOICE_ENDING:
            raise InputError(f"{path}: a voice's name must end in {VOICE_ENDING}.")
        self.write(Path(path))

    def write(self, path: Path) -> None:
        tensors = {name: tensor.contiguous() for name, tensor in self.tensors.items()}
        header = {"pgpt_format": str(FORMAT_VERSION), "space": self.space or ""}
        if self.recording is not None:
            tensors |= {"samples": self.recording.samples, "fs": torch.tensor(self.recording.fs)}
        header["sha256"] = digest(tensors)
        with replacing(path) as temporary:
            temporary.write_bytes(safetensors.torch.save(tensors, header))

    @classmethod
    def read(cls, path: Path) -> Self:
        damaged = InputError(f"{path} is not a saved voice, or is damaged.")
        try:
            with safetensors.safe_open(path, "pt") as file:
                header = file.metadata() or {}  # a pack's version covers a voice that has none
                check_format(version := int(header.get("pgpt_format", 1)), path)
                tensors = {name: file.get_tensor(name).clone() for name in list(file.keys())}
            if has_zeroed_bytes(tensors) if version == 1 else digest(tensors) != header["sha256"]:
                raise damaged
            samples = tensors.pop("samples", None)
            recording = None if samples is None else Recording(samples, int(tensors.pop("fs")))
            return cls(**tensors, space=header.get("space") or None, recording=recording)
        except FileNotFoundError as error:
            raise InputError(f"{path}: No such file or directory.") from error
        except (OSError, KeyError, TypeError, safetensors.SafetensorError) as error:
            raise damaged from error
