"""A book as a file a chapter, or as one m4b with chapter marks. A stopped run goes on."""

import hashlib
import itertools
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import soundfile

from espnet_pgpt.data.audio import BLOCK_SAMPLES
from espnet_pgpt.data.encoders import ChapterMark
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.outputs import (
    check_replaceable,
    has_stamp,
    is_replaceable,
    writing_speech,
)
from espnet_pgpt.synthesis.speech import Speech
from espnet_pgpt.text.documents.document import Document
from espnet_pgpt.text.passages import Passage

LONGEST_NAME = 60


class Track(NamedTuple):
    """One chapter."""

    title: str
    path: Path
    passages: Sequence[Passage]

    def stamp(self, run: object) -> str:
        """Return a digest of all that decides the audio."""
        digest = hashlib.sha256(ascii((run, self.passages)).encode())
        return f"pgpt chapter {digest.hexdigest()[:32]}"

    def is_done(self, run: object) -> bool:
        return has_stamp(self.path, self.stamp(run))


def is_m4b(output: Path) -> bool:
    return output.suffix.lower() == ".m4b"


def is_book(output: Path) -> bool:
    return is_m4b(output) or not output.suffix or output.is_dir()


def plan_tracks(
    document: Document, passages: Sequence[Passage], output: Path, ending: str
) -> list[Track]:
    """Name each chapter's file. Those of an m4b wait in a folder beside it."""
    folder = output.with_name(f"{output.name}.chapters") if is_m4b(output) else output
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a book needs a folder of that name.")
    # An EPUB's file with no title continues the chapter before it.
    titled = (number * bool(chapter.title) for number, chapter in enumerate(document.chapters))
    starts = list(itertools.accumulate(titled, max))
    chapters = [
        (n, list(own)) for n, own in itertools.groupby(passages, lambda p: starts[p.chapter])
    ]
    tracks = []
    for number, (index, own) in enumerate(chapters, 1):
        title = document.chapters[index].title
        words = "-".join(re.findall(r"\w+", title))[:LONGEST_NAME]
        name = f"{number:0{max(2, len(str(len(chapters))))}d}-{words}".rstrip("-")
        path = folder / f"{name}.{'flac' if is_m4b(output) else ending}"
        tracks.append(Track(title or f"Part {number}", path, own))
    check_replaceable([*(track.path for track in tracks), *[output] * is_m4b(output)])
    return tracks


def write_track(track: Track, run: object, pieces: Iterable[Speech], fs: int) -> None:
    with writing_speech(track.path, fs, track.stamp(run), title=track.title) as write:
        for piece in pieces:
            write(piece.samples)


def bind_m4b(tracks: Sequence[Track], title: str, output: Path, fs: int) -> None:
    """Join the chapters, and then remove their files."""
    ends = list(itertools.accumulate(soundfile.info(track.path).frames for track in tracks))
    marks = list(map(ChapterMark, (track.title for track in tracks), [0, *ends], ends))
    with writing_speech(output, fs, chapters=marks, title=title, genre="Audiobook") as write:
        for track in tracks:
            for block in soundfile.blocks(track.path, BLOCK_SAMPLES, dtype="float32"):
                write(block)
    for track in tracks:
        if is_replaceable(track.path):
            track.path.unlink()
    with suppress(OSError):  # it holds something else
        tracks[0].path.parent.rmdir()
