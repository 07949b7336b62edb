"""A book as a file a chapter, or as one m4b with chapter marks. A stopped run goes on."""

import hashlib
import itertools
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import soundfile

from espnet_pgpt.data.audio import BLOCK_SAMPLES, write_blocks
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.outputs import (
    check_replaceable,
    checksum_file,
    is_replaceable,
    writing_speech,
)
from espnet_pgpt.synthesis.speech import Speech
from espnet_pgpt.text.documents.document import Document
from espnet_pgpt.text.passages import Passage
from espnet_pgpt.utils.files import replacing, write_text

LONGEST_NAME = 60
BIT_RATE = 48000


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
        with suppress(soundfile.LibsndfileError), soundfile.SoundFile(self.path) as file:
            return file.comment.startswith(self.stamp(run))
        return False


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
    with writing_speech(track.path, fs, track.stamp(run)) as file:
        file.title = track.title[:200]
        for piece in pieces:
            write_blocks(file, piece.samples)


def encode_m4b(tracks: Sequence[Track], title: str, path: Path, fs: int) -> None:
    ends = list(itertools.accumulate(soundfile.info(track.path).frames for track in tracks))
    with av.open(path, "w", "ipod") as container:
        container.metadata.update(title=title, genre="Audiobook")
        stream = container.add_stream("aac", fs, layout="mono", bit_rate=BIT_RATE)
        assert isinstance(stream, av.AudioStream)
        spans = enumerate(zip(tracks, [0, *ends], ends, strict=False))
        tick = Fraction(1, fs)
        container.set_chapters(
            [
                {"id": n, "start": a, "end": b, "time_base": tick, "metadata": {"title": t.title}}
                for n, (t, a, b) in spans
            ]
        )
        done = 0
        for track in tracks:
            for block in soundfile.blocks(track.path, BLOCK_SAMPLES, dtype="float32"):
                frame = av.AudioFrame.from_ndarray(block[None], "fltp", "mono")
                frame.sample_rate, frame.pts, done = fs, done, done + len(block)
                container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def bind_m4b(tracks: Sequence[Track], title: str, output: Path, fs: int) -> None:
    """Join the chapters, and then remove their files. The checksum lies beside it, as a text's."""
    with replacing(output) as temporary:
        encode_m4b(tracks, title, temporary, fs)
        check_replaceable([output])
        versions = filter(Path.exists, (temporary, output))
        write_text(checksum_file(output), "".join(f"{sha256(path)}\n" for path in versions))
    for track in tracks:
        if is_replaceable(track.path):
            track.path.unlink()
    with suppress(OSError):  # it holds something else
        tracks[0].path.parent.rmdir()
