"""A book as a file a chapter, or as one m4b with chapter marks. A stopped run goes on."""

import itertools
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import soundfile

from espnet_pgpt.data.audio import BLOCK_SAMPLES
from espnet_pgpt.data.containers import open_track
from espnet_pgpt.data.encoders import ChapterMark
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.outputs import read_stamp, writing_speech
from espnet_pgpt.synthesis.row_folder import PENDING, AudioFolder
from espnet_pgpt.synthesis.speech import Speech
from espnet_pgpt.text.documents.document import Document
from espnet_pgpt.text.passages import Passage
from espnet_pgpt.utils import ownership

LONGEST_NAME = 60
CHAPTER = "pgpt chapter "
"""How the stamp of a chapter's file begins."""

type Speak = Callable[[Sequence[Passage], str], Iterable[Speech]]


class Track(NamedTuple):
    """One chapter. Its stamp stands for all that is in its file, and not for its number."""

    title: str
    path: Path
    passages: Sequence[Passage]
    stamp: str


def is_m4b(output: Path) -> bool:
    return output.suffix.lower() == ".m4b"


def is_book(output: Path) -> bool:
    return is_m4b(output) or not output.suffix or output.is_dir()


def digest(*values: object) -> str:
    return ownership.sha256(ascii(values).encode())[:24]


class Book:
    """A document's files. `run` is all but the text that decides the audio.

    The chapters of an m4b wait in a folder beside it.
    """

    def __init__(
        self, document: Document, passages: Sequence[Passage], output: Path, kind: str, run: object
    ) -> None:
        self.document, self.output, self.folder = document, output, output
        if is_m4b(output):
            self.folder, kind = output.with_name(f"{output.name}.chapters"), "flac"
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{self.folder} is a file, and a book needs a folder of that name.")
        self.tags = {"album": document.title, "artist": document.author, "genre": "Audiobook"}
        self.mark = f"{CHAPTER}{digest(document.title, kind)} "
        chapters = [
            (document.chapters[index].title, [replace(passage, chapter=0) for passage in own])
            for index, own in itertools.groupby(passages, lambda passage: passage.chapter)
        ]
        self.tracks = []
        for number, (title, own) in enumerate(chapters, 1):
            words = "-".join(re.findall(r"\w+", title))[:LONGEST_NAME]
            name = f"{number:0{max(2, len(str(len(chapters))))}d}-{words}".rstrip("-")
            title = title or f"Part {number}"
            stamp = self.mark + digest(run, self.tags, title, own)
            self.tracks.append(Track(title, self.folder / f"{name}.{kind}", own, stamp))

    def write(self, speak: Speak, fs: int) -> float:
        """Return the book's length in seconds."""
        with ownership.alone(self.folder / ".book.lock", self.output):
            self.write_chapters(speak, fs)
            seconds = sum(open_track(track.path).seconds for track in self.tracks)
            if is_m4b(self.output):
                self.bind(fs)
        if is_m4b(self.output):
            with suppress(OSError):  # it holds something else
                self.folder.rmdir()
        return seconds

    def earlier_chapters(self) -> dict[Path, str]:
        """Return the stamps of this book's files. Those of any other book are set aside."""
        numbered = [*self.folder.glob("[0-9][0-9]*"), *self.folder.glob(f"{PENDING}/[0-9][0-9]*")]
        stamps = {path: read_stamp(path) for path in numbered}
        ours = [p for p in numbered if CHAPTER in stamps[p] and ownership.is_replaceable(p)]
        others = (path for path in ours if not stamps[path].startswith(self.mark))
        ownership.set_aside(self.folder, (str(path.relative_to(self.folder)) for path in others))
        return {path: stamps[path] for path in ours if path.exists()}

    def write_chapters(self, speak: Speak, fs: int) -> None:
        paths = [track.path for track in self.tracks]
        ownership.check_replaceable(paths)
        earlier = self.earlier_chapters()
        folder = AudioFolder(self.folder, {*paths, *(self.folder / path.name for path in earlier)})
        tracks = [track for track in self.tracks if not folder.keep(track.path, track.stamp)]
        for track in tracks:
            place = folder.place(track.path)
            if same := [p for p in earlier if earlier[p] == track.stamp == read_stamp(p)]:
                with ownership.making(place, sealed=True) as temporary:  # it has a new number
                    shutil.copyfile(same[0], temporary)
                continue
            tags = self.tags | {"title": track.title}
            name = f"chapter {paths.index(track.path) + 1} of {len(paths)}"
            with writing_speech(place, fs, track.stamp, tags=tags) as write:
                for piece in speak(track.passages, name):
                    write(piece.samples)
        folder.finish()

    def bind(self, fs: int) -> None:
        """Join the chapters as an m4b, and then remove their files."""
        paths = [track.path for track in self.tracks]
        ends = list(itertools.accumulate(soundfile.info(path).frames for path in paths))
        marks = list(map(ChapterMark, (track.title for track in self.tracks), [0, *ends], ends))
        tags, cover = self.tags | {"title": self.document.title}, self.document.cover
        with writing_speech(self.output, fs, tags=tags, chapters=marks, cover=cover) as write:
            for path in paths:
                for block in soundfile.blocks(path, BLOCK_SAMPLES, dtype="float32"):
                    write(block)
        for path in filter(ownership.is_replaceable, paths):
            path.unlink()
