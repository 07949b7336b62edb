"""Writing speech to a user's path: tagged as synthetic, sealed, and whole or not at all."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from espnet_pgpt.constants import FORMATS
from espnet_pgpt.data.audio import Samples
from espnet_pgpt.data.encoders import (
    FILE_FORMATS,
    TITLED_FORMATS,
    ChapterMark,
    CheckedFile,
    Encoder,
    SoundFileEncoder,
)
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.ownership import making
from espnet_pgpt.utils.seal import UNSEALED, read_tags

SYNTHETIC = "Synthetic speech, made by espnet_pgpt."
"""How the comment tag begins. A stamp may follow, which says what was spoken, and then the seal."""

STAMP = re.compile(rb" (pgpt [ -~]{1,99}?) pgpt-sha256:")
LONGEST_TAG = 200

type Write = Callable[[Samples], None]


def read_stamp(path: Path) -> str:
    """Return the stamp with which speech was written to `path`, if any."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        found = STAMP.search(read_tags(file)[1])
    return found[1].decode() if found else ""


def audio_format(path: Path) -> str:
    if (kind := path.suffix[1:].lower()) not in (*FORMATS, "m4b"):
        raise InputError(f"{path}: the name must end in one of .{', .'.join(FORMATS)}.")
    return kind


@contextmanager
def writing_speech(
    path: Path,
    fs: int,
    stamp: str = "",
    synthetic: bool = True,
    tags: Mapping[str, str] = {},
    chapters: Sequence[ChapterMark] = (),
    cover: bytes = b"",
) -> Iterator[Write]:
    """Yield what writes samples to a file, in the format that its ending names.

    Only a copy of a recording is not `synthetic`. `chapters` and `cover` are for an m4b.
    """
    kind, by_ffmpeg = audio_format(path), TITLED_FORMATS if tags else FILE_FORMATS
    comment = " ".join(filter(None, [SYNTHETIC * synthetic, stamp, UNSEALED]))
    tags = {"comment": comment} | {tag: text[:LONGEST_TAG] for tag, text in tags.items() if text}
    with making(path, sealed=True) as temporary, CheckedFile(temporary, "w+") as file:
        encoder = (
            Encoder(file, by_ffmpeg[kind], fs, tags, None, chapters, cover)
            if kind in by_ffmpeg
            else SoundFileEncoder(file, kind, fs, tags)
        )

        def write(samples: Samples) -> None:
            encoder.write(samples)
            file.check()

        with closing(encoder):
            yield write
        file.check()


def save_speech(
    path: Path, samples: Samples, fs: int, stamp: str = "", synthetic: bool = True
) -> None:
    with writing_speech(path, fs, stamp, synthetic) as write:
        write(samples)
