"""`ParallelGPT`: text and a reference recording in, speech out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from espnet_pgpt.data.audio import Samples, check_speech, read_audio, resample, write_audio
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis import pack
from espnet_pgpt.synthesis.synthesizer import REFERENCE_SECONDS, Synthesizer
from espnet_pgpt.synthesis.voice import Voice

type Reference = str | Path | tuple[ArrayLike, int] | Voice | None


@dataclass(frozen=True)
class Speech:
    """Mono float samples at `fs`. `ended` is False if a plain AR ran on and was cut off."""

    samples: Samples
    fs: int
    ended: bool = True

    def save(self, path: str | Path) -> None:
        """Write a .wav, .flac, .ogg or .mp3 file."""
        write_audio(path, self.samples, self.fs)


def find_device(name: str | None) -> torch.device:
    """Return the named device, or else a GPU if there is one."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"Cannot use the device {name!r}: {str(error).splitlines()[0]}") from error
    return device


class ParallelGPT:
    """Zero-shot text-to-speech with a trained pack."""

    def __init__(self, synthesizer: Synthesizer) -> None:
        self.synthesizer = synthesizer
        self.fs = synthesizer.fs

    @classmethod
    def from_pretrained(cls, model: str | Path = pack.STARTER, device: str | None = None) -> Self:
        """Load a pack from a folder, a zip or a Hub name, or else the starter model."""
        target = find_device(device)
        return cls(pack.load(model).to(target))

    def voice(self, ref: Reference) -> Voice:
        """Analyse a file or `(samples, fs)` once, to pass as `ref` to many calls of `say`."""
        ref = self.synthesizer.builtin_voice if ref is None else ref
        if ref is None:
            raise InputError("This model has no built-in voice. Give a reference recording.")
        if isinstance(ref, Voice):
            return ref.to(self.synthesizer.device)
        if isinstance(ref, tuple):
            samples, name = np.asarray(ref[0], dtype=np.float32), "The reference"
            if samples.ndim != 1:
                raise InputError(f"The reference must be mono `(samples,)`, not {samples.shape}.")
            samples = resample(samples[: REFERENCE_SECONDS * ref[1]], ref[1], self.fs)
        else:
            samples, name = read_audio(ref, self.fs, REFERENCE_SECONDS), str(ref)
        check_speech(samples, name)
        return self.synthesizer.listen(torch.tensor(samples))

    def say(self, text: str, ref: Reference = None, seed: int = 0, **decoding: Any) -> Speech:
        """Speak `text` in the voice of `ref`, or else in the model's built-in one.

        `decoding` overrides the pack's `Decoding`.
        """
        settings = self.synthesizer.settings(**decoding)
        texts = self.synthesizer.read(text)
        samples, ended = self.synthesizer.speak(texts, self.voice(ref), settings, seed)
        return Speech(samples.numpy(), self.fs, ended)
