"""Paths for audio that is part of a file, by which a table or a list has it read in place."""

import re
from pathlib import Path
from typing import NamedTuple, Self

MEMBER = re.compile(r"(.+\.tar):(\d+):(\d+)")
SEGMENT = re.compile(r"(.+):(\d+\.\d+)-(\d+\.\d+|inf)")


def tar_member(tar: Path, offset: int, size: int) -> Path:
    """Name the bytes of a file inside an uncompressed tar."""
    return Path(f"{tar}:{offset}:{size}")


class Segment(NamedTuple):
    """A stretch of a recording, in seconds, as a line of Kaldi's `segments` gives it."""

    recording: Path
    start: float
    end: float  # infinite for the recording's end

    @classmethod
    def named(cls, path: str | Path) -> Self | None:
        found = SEGMENT.fullmatch(str(path))
        return cls(Path(found[1]), float(found[2]), float(found[3])) if found else None

    @property
    def path(self) -> Path:
        return Path(f"{self.recording}:{self.start:.3f}-{self.end:.3f}")


def file_of(path: str | Path) -> str:
    """Return the file that holds a tar's member, a segment, or a plain recording."""
    part = MEMBER.fullmatch(str(path)) or SEGMENT.fullmatch(str(path))
    return part[1] if part else str(path)
