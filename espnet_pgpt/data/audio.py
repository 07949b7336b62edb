"""Reading and writing audio files."""

import io
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from espnet_pgpt.data.containers import decoding, open_container, open_track
from espnet_pgpt.data.locations import MEMBER, Segment
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import replacing

type Samples = NDArray[np.float32]

SILENCE = 1e-4
"""Audio that never moves this far from its mean (-80 dBFS) holds no speech."""

ENDINGS = {".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".aac", ".webm", ".aif", ".aiff"}
"""By which recordings are found in a folder."""

RARER_ENDINGS = {".mp4", ".m4v", ".mov", ".mkv", ".3gp", ".wmv", ".m4b", ".mka", ".oga", ".wma"}
RARER_ENDINGS |= {".w64", ".caf", ".aifc", ".sph", ".amr"}
"""Videos and other formats, of which a folder may also hold a converted copy."""

BLOCK_SAMPLES = 2**16

LONGEST_SEGMENT, OVERSHOOT = 600, 0.5
"""In seconds. By the second a segment may outlast its recording, as in Kaldi."""


@dataclass(frozen=True)
class Upload:
    """An open file with no path, to be read once. Messages call it by `name`."""

    name: str
    file: Any

    def __str__(self) -> str:
        return self.name


def to_wav(segment: Segment) -> io.BytesIO:
    track, start = open_track(segment.recording), segment.start
    end = max(start, track.seconds) if math.isinf(segment.end) else segment.end
    if end - start > LONGEST_SEGMENT:
        raise InputError(f"{segment.path} lasts more than {LONGEST_SEGMENT} seconds.")
    samples = track.read(start, end)
    if end - start - len(samples) / track.fs > OVERSHOOT:
        raise InputError(f"{segment.path} goes past the recording's end.")
    soundfile.write(wav := io.BytesIO(), samples.clip(-1, 1), track.fs, "PCM_24", format="WAV")
    wav.seek(0)
    return wav


def open_audio(path: str | Path | Upload) -> io.BufferedIOBase:
    if isinstance(path, Upload):
        return path.file
    if segment := Segment.named(path):
        return to_wav(segment)
    if not (member := MEMBER.fullmatch(str(path))):
        return Path(path).open("rb")
    with Path(member[1]).open("rb") as tar:
        tar.seek(int(member[2]))
        return io.BytesIO(tar.read(int(member[3])))


def read_blocks(path: str | Path | Upload, fs: int) -> Iterator[Samples]:
    """Yield a file a few seconds at a time, as mono samples at `fs`."""
    with decoding(path), open_audio(path) as file, open_container(file, path) as container:
        to_float, resampler = av.AudioResampler("fltp", frame_size=BLOCK_SAMPLES), None
        for frame in itertools.chain(container.decode(audio=0), [None]):  # None flushes
            for block in to_float.resample(frame):
                resampler = resampler or soxr.ResampleStream(block.sample_rate, fs, 1)
                mono = block.to_ndarray().mean(axis=0, dtype=np.float32)
                yield mono if block.sample_rate == fs else resampler.resample_chunk(mono)
        if resampler:
            yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def read_audio(path: str | Path | Upload, fs: int, max_seconds: float | None = None) -> Samples:
    """Return a file, or its first `max_seconds`, as mono samples at `fs`."""
    limit = None if max_seconds is None else round(max_seconds * fs)
    blocks, length = [np.zeros(0, np.float32)], 0
    for block in read_blocks(path, fs):
        blocks.append(block)
        length += len(block)
        if limit is not None and length >= limit:
            break
    return np.concatenate(blocks)[:limit]


def duration(path: Path) -> float:
    """Return the seconds of a segment, or those that a file's header gives."""
    if (segment := Segment.named(path)) and math.isfinite(segment.end):
        return segment.end - segment.start
    with decoding(path), open_audio(path) as file, open_container(file, path) as container:
        return (container.duration or 0) / av.time_base


def is_recording(path: Path) -> bool:
    """Tell a recording from a table: by its ending, or else by whether it opens as one."""
    try:
        return path.suffix.lower() in ENDINGS | RARER_ENDINGS or bool(open_track(path))
    except InputError:
        return False


def resample(samples: Samples, source_fs: int, fs: int) -> Samples:
    return samples if source_fs == fs else soxr.resample(samples, source_fs, fs)


def is_silent(samples: Samples) -> bool:
    return bool(np.abs(samples - samples.mean()).max() < SILENCE)


def check_speech(samples: Samples, name: str | Path) -> None:
    """Refuse samples that cannot be speech."""
    if len(samples) == 0:
        raise InputError(f"{name} is empty.")
    if not np.isfinite(samples).all():
        raise InputError(f"{name} holds samples that are not numbers.")
    if is_silent(samples):
        raise InputError(f"{name} is silent.")


def write_audio(path: Path, samples: Samples, fs: int) -> None:
    """Write a file whole or not at all, over any other. It is not for users' paths."""
    soundfile.write(encoded := io.BytesIO(), samples, fs, format=path.suffix[1:])
    with replacing(path) as temporary:
        temporary.write_bytes(encoded.getvalue())
