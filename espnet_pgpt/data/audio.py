"""Reading and writing audio files."""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from espnet_pgpt.data.files import replacing
from espnet_pgpt.errors import InputError

type Samples = NDArray[np.float32]

SILENCE = 1e-4
"""Audio that never moves this far from its mean (-80 dBFS) holds no speech."""


def read_audio(path: str | Path, fs: int, max_seconds: float | None = None) -> Samples:
    """Return a file, or its first `max_seconds`, as mono samples at `fs`."""
    try:
        with Path(path).open("rb") as stream, soundfile.SoundFile(stream) as file:
            frames = -1 if max_seconds is None else round(max_seconds * file.samplerate)
            samples = file.read(frames, dtype="float32", always_2d=True).mean(axis=1)
            return resample(samples, file.samplerate, fs)
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"{path} cannot be read as wav, flac, mp3 or ogg audio: {error.error_string}"
        ) from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


def resample(samples: Samples, source_fs: int, fs: int) -> Samples:
    return samples if source_fs == fs else soxr.resample(samples, source_fs, fs)


def check_speech(samples: Samples, name: str | Path) -> None:
    """Refuse samples that cannot be speech."""
    if len(samples) == 0:
        raise InputError(f"{name} is empty.")
    if not np.isfinite(samples).all():
        raise InputError(f"{name} holds samples that are not numbers.")
    if np.abs(samples - samples.mean()).max() < SILENCE:
        raise InputError(f"{name} is silent.")


def write_audio(path: str | Path, samples: Samples, fs: int) -> None:
    """Write samples in the format that the path's ending names."""
    path = Path(path)
    kind = path.suffix[1:].upper()
    if kind not in {"WAV", "FLAC", "OGG", "MP3"}:
        raise InputError(f"{path}: the name must end in .wav, .flac, .ogg or .mp3.")
    with replacing(path) as temporary, temporary.open("wb") as stream:
        soundfile.write(stream, samples, fs, format=kind)
