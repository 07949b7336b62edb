"""What synthesis returns: samples, and when each word is said."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from espnet_pgpt.data.audio import Samples
from espnet_pgpt.synthesis.outputs import save_speech


class Timed(NamedTuple):
    """A piece of text, and when it is said, in seconds."""

    text: str
    start: float
    end: float

    def later(self, seconds: float) -> "Timed":
        return Timed(self.text, self.start + seconds, self.end + seconds)


@dataclass(frozen=True)
class Speech:
    """Mono float samples at `fs`.

    Attributes:
        ended: False if a plain AR ran on and was cut off.
        words: As they are said, so `$5` is two. A plain AR gives none.
        sentences: As they were written. A long one comes in parts.
    """

    samples: Samples
    fs: int
    ended: bool = True
    words: tuple[Timed, ...] = ()
    sentences: tuple[Timed, ...] = ()

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.fs

    @classmethod
    def join(cls, pieces: Iterable[Self]) -> Self:
        parts, start = list(pieces), 0.0
        words: list[Timed] = []
        sentences: list[Timed] = []
        for part in parts:
            words += (word.later(start) for word in part.words)
            sentences += (sentence.later(start) for sentence in part.sentences)
            start += part.seconds
        samples = np.concatenate([part.samples for part in parts])
        ended = all(part.ended for part in parts)
        return cls(samples, parts[0].fs, ended, tuple(words), tuple(sentences))

    def save(self, path: str | Path) -> None:
        """Write the format that the name ends in. It replaces only an unchanged output of ours."""
        save_speech(Path(path), self.samples, self.fs)


def subtitles(sentences: Iterable[Timed]) -> str:
    """Return SubRip text. A word joiner after `<`, `{` and `--` keeps them from being markup."""

    def stamp(seconds: float) -> str:
        whole, thousandths = divmod(round(1000 * seconds), 1000)
        return f"{whole // 3600:02d}:{whole // 60 % 60:02d}:{whole % 60:02d},{thousandths:03d}"

    cues = []
    for number, (text, start, end) in enumerate(sentences, 1):
        for mark in ("<", "{", "--"):
            text = text.replace(mark, f"{mark}\u2060")
        cues.append(f"{number}\n{stamp(start)} --> {stamp(end)}\n{text}\n\n")
    return "".join(cues)
