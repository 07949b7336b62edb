"""All that synthesis takes from a reference recording."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d

from espnet_pgpt.constants import FORMAT_VERSION, VOICE_ENDING, check_format
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import replacing


@dataclass(frozen=True)
class Voice:
    tokens: Tensor  # (frames, streams, layers)
    loudness: Tensor  # (frames,)
    speaker: Tensor  # (size,)
    calibration: Tensor | None = None  # see `FlowMatching.calibrate`
    space: str | None = None  # the `voice_space` of the model that made it

    @property
    def tensors(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}

    def prompt(self, frames: int) -> Tensor:
        """Return the run of `frames` tokens that holds the most speech."""
        frames = min(frames, len(self.tokens))
        start = int(avg_pool1d(self.loudness[None], frames, stride=1).argmax())
        return self.tokens[start : start + frames]

    def to(self, device: torch.device) -> Self:
        return replace(self, **{name: tensor.to(device) for name, tensor in self.tensors.items()})

    def save(self, path: str | Path) -> None:
        """Write a `.voice` file, which serves as a reference for the same model."""
        if Path(path).suffix.lower() != VOICE_ENDING:
            raise InputError(f"{path}: a voice's name must end in {VOICE_ENDING}.")
        self.write(Path(path))

    def write(self, path: Path) -> None:
        tensors = {name: tensor.contiguous() for name, tensor in self.tensors.items()}
        header = {"pgpt_format": str(FORMAT_VERSION), "space": self.space or ""}
        with replacing(path) as temporary:
            temporary.write_bytes(safetensors.torch.save(tensors, header))

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with safetensors.safe_open(path, "pt") as file:
                header = file.metadata() or {}  # a pack's version covers a voice that has none
                check_format(int(header.get("pgpt_format", FORMAT_VERSION)), path)
                tensors = {name: file.get_tensor(name).clone() for name in list(file.keys())}
            return cls(**tensors, space=header.get("space") or None)
        except FileNotFoundError as error:
            raise InputError(f"{path}: No such file or directory.") from error
        except (OSError, TypeError, safetensors.SafetensorError) as error:
            raise InputError(f"{path} is not a saved voice, or is damaged.") from error
