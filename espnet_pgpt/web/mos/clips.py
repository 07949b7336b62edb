"""A listening test's audio, in which nothing but the sound tells the systems apart."""

import io
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import soundfile

from espnet_pgpt.data.audio import Samples, check_speech, read_audio, read_blocks
from espnet_pgpt.data.excerpts import audible, best_excerpts, frames_of, levels
from espnet_pgpt.data.lists import Files, Row
from espnet_pgpt.errors import InputError

FS = 48000
"""Of every clip, so that no header names a system and none loses bandwidth."""

SPEECH_LEVEL = -26
"""Decibels from full scale, over the frames that hold speech."""

MAX_SECONDS = 60
TAG = "A clip of a blind listening test. It may be synthetic speech."


@dataclass
class Sentence:
    """A row's audio as FLAC, by system. One with any `missing` system is not rated."""

    id: str
    prompt: bytes = b""
    clips: dict[str, bytes] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)


def anonymize(samples: Samples) -> bytes:
    """Return FLAC at `SPEECH_LEVEL`, or as far below as keeps it from clipping."""
    samples = np.pad(samples - samples.mean(), (0, FS // 50))  # so that it has a whole frame
    frames = frames_of(samples, FS)
    rms = np.sqrt(np.square(frames[audible(levels(frames))]).mean())
    gain = min(10 ** (SPEECH_LEVEL / 20) / rms, 0.99 / np.abs(samples).max())
    with soundfile.SoundFile(flac := io.BytesIO(), "w", FS, 1, format="FLAC") as file:
        file.comment = TAG
        file.write(samples * gain)
    return flac.getvalue()


def read_clip(path: Path | None) -> bytes:
    if path is None:
        raise InputError("The list gives it no target wav.")
    samples = read_audio(path, FS, MAX_SECONDS)
    check_speech(samples, path)
    return anonymize(samples)


def draw_sentences(
    rows: Sequence[Row], systems: Mapping[str, Files], count: int, seed: int, skip_missing: bool
) -> Iterator[Sentence]:
    """Yield rows at random, until `count` of them have a clip of every system."""
    drawn = 0
    for place in random.Random(seed).sample(range(len(rows)), len(rows)):
        row, sentence = rows[place], Sentence(rows[place].id)
        for name, files in systems.items():
            try:
                sentence.clips[name] = read_clip(files[place])
            except InputError as error:
                if not skip_missing:
                    raise InputError(
                        f"{name} has no clip of {row.id}. {error} Supply it, or give "
                        "--skip-missing to rate only the sentences that every system has."
                    ) from error
                sentence.missing.append(name)
        if not sentence.missing:
            excerpt = best_excerpts(read_blocks(row.prompt, FS), FS, str(row.prompt))[0]
            sentence.prompt = anonymize(excerpt)
            drawn += 1
        yield sentence
        if drawn == count:
            return
    if not drawn:
        raise InputError("No sentence has a clip of every system. Each folder needs <id>.wav.")
