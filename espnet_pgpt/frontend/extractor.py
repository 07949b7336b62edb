"""Everything fixed that the tokenizer reads from a waveform."""

import io
from collections.abc import Iterable, Mapping
from contextlib import redirect_stderr
from typing import Any

import torch
import torchaudio
from torch import Tensor
from torch.nn.functional import pad

from espnet_pgpt.constants import FRAME_RATE, FRONTEND_FS, count_frames
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.base import Frontend
from espnet_pgpt.frontend.choices import frontend_choices
from espnet_pgpt.frontend.f0 import F0
from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.utils.channels_last import fast_kernels
from espnet_pgpt.utils.config import build

LEVEL = 0.05
"""The RMS that every utterance is brought to, so that no model learns a recording's gain."""

ROLES = ("semantic", "acoustic", "f0", "teacher")


def normalize_level(speech: Tensor) -> Tensor:
    """Scale one utterance to `LEVEL`."""
    return speech * (LEVEL / speech.square().mean().sqrt().clamp(min=1e-6))


def build_frontend(type: str, s3prl: bool = True, **options: Any) -> Frontend:
    """Build a frontend by its name in `frontend_choices`, frozen."""
    with redirect_stderr(io.StringIO()):  # ESPnet reports that flash_attn, unused here, is missing
        if s3prl and type in ("wav2vec2", "beats"):
            from espnet_pgpt.frontend.upstreams import ThroughS3prl

            frontend = build(ThroughS3prl, options, type, type=type)
        else:
            frontend = frontend_choices.build(options | {"type": type}, type)
    return frontend.eval().requires_grad_(False)


class FeatureExtractor:
    """The mel spectrogram and the frontends of a `features.yaml`, by role.

    It is deliberately no `torch.nn.Module`: a model that holds one cannot train it,
    switch it to training mode or write it into a checkpoint.

    Without `s3prl` the pretrained models give the same features, and load seconds sooner.
    """

    def __init__(
        self, mel: Mapping[str, Any], s3prl: bool = True, **frontends: Mapping[str, Any]
    ) -> None:
        if unknown := set(frontends) - set(ROLES):
            raise InputError(f"Unknown feature {min(unknown)!r}: choose from {', '.join(ROLES)}.")
        self.mel = build(MelSpectrogram, mel, "mel")
        self.frontends = {
            role: build(build_frontend, conf, role, s3prl=s3prl) for role, conf in frontends.items()
        }
        if getattr(self.frontends.get("acoustic"), "relative", False):
            self.frontends["f0"] = F0()  # see `Pitch`: the decoder needs the register

    @property
    def fs(self) -> int:
        return self.mel.fs

    def level(self, speech: Tensor) -> Tensor:
        """Bring one utterance to `LEVEL`, and pad it to whole frames."""
        whole = count_frames(len(speech), self.fs) * self.fs // FRAME_RATE
        return pad(normalize_level(speech.float()), (0, whole - len(speech)))

    @torch.no_grad()
    def together(self, speech: Tensor, names: Iterable[str] | None = None) -> dict[str, Tensor]:
        """Return the named features, or all, of unpadded `(batch, samples)` from `level`."""
        names = ["mel", *self.frontends] if names is None else list(names)
        with torch.autocast(speech.device.type, enabled=False):
            features = {"mel": self.mel.to(speech.device)(speech)} if "mel" in names else {}
            narrow = torchaudio.functional.resample(speech, self.fs, FRONTEND_FS)
        for name in (name for name in names if name != "mel"):
            features[name] = self.frontends[name].to(speech.device).together(narrow)
        return features

    def __call__(self, speech: Tensor, names: Iterable[str] | None = None) -> dict[str, Tensor]:
        """Likewise for one utterance `(samples,)` at `fs`, always in float32."""
        with torch.autocast(speech.device.type, enabled=False):
            features = self.together(self.level(speech)[None], names)
        return {name: value[0] for name, value in features.items()}

    def quickly(self, speech: Tensor, bfloat16: bool) -> dict[str, Tensor]:
        """As a call for all features, but the frontends that can take `fast_kernels`."""
        fast = [name for name, frontend in self.frontends.items() if frontend.narrows]
        features = self(speech, [name for name in ["mel", *self.frontends] if name not in fast])
        with fast_kernels(speech.device, bfloat16):
            found = self.together(self.level(speech)[None], fast)
        return features | {name: value[0] for name, value in found.items()}
