"""An audio file's seal: a checksum of the whole file, in its own comment tag."""

import hashlib
import mmap
import re
from os import SEEK_END
from pathlib import Path
from typing import BinaryIO

DIGITS = 32
UNSEALED = "pgpt-sha256:" + "0" * DIGITS
SEAL = re.compile(rb"pgpt-sha256:([0-9a-f]{%d})" % DIGITS)
TAG_BYTES = 2**17
"""The comment tag lies within so many, and in Ogg so does all of its page."""

OGG_CRC = slice(22, 26)
OGG_POLYNOMIAL = 0x104C11DB7


def with_seal(tags: bytes, seal: re.Match[bytes], digits: bytes) -> bytes:
    """Return the tags with other digits in their seal. An Ogg page then needs a new CRC."""
    tags = tags[: seal.start(1)] + digits + tags[seal.end(1) :]
    if not tags.startswith(b"OggS"):
        return tags
    start = tags.rindex(b"OggS", 0, seal.start())
    segments = tags[start + 27 : start + 27 + tags[start + 26]]
    end = start + 27 + len(segments) + sum(segments)
    page, crc = bytearray(tags[start:end]), 0
    page[OGG_CRC] = bytes(4)
    for byte in page:
        crc ^= byte << 24
        for _ in range(8):
            crc = crc << 1 ^ (OGG_POLYNOMIAL if crc >> 31 else 0)
    page[OGG_CRC] = crc.to_bytes(4, "little")
    return tags[:start] + page + tags[end:]


def read_tags(file: BinaryIO) -> tuple[int, bytes]:
    """Return the bytes in which the tags lie, after their place.

    An MP4 file has them last, but for its cover and its chapters.
    """
    start = 0
    file.seek(4)
    if file.read(4) == b"ftyp":
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            start = max(0, min(len(content) - TAG_BYTES, content.rfind(b"pgpt-sha256:")))
    file.seek(start)
    return start, file.read(TAG_BYTES)


def sealed_tags(file: BinaryIO) -> tuple[int, bytes] | None:
    """Return `read_tags` as it is with the right checksum, or None if it has no place for one."""
    start, tags = read_tags(file)
    if not (seal := SEAL.search(tags)):
        return None
    digest = hashlib.sha256(with_seal(tags, seal, b"0" * DIGITS))
    for first, end in ((0, start), (start + len(tags), file.seek(0, SEEK_END))):
        file.seek(first)
        for place in range(first, end, TAG_BYTES):
            digest.update(file.read(min(TAG_BYTES, end - place)))
    return start, with_seal(tags, seal, digest.hexdigest()[:DIGITS].encode())


def seal_file(path: Path) -> None:
    """Fill in the checksum of a file whose comment has `UNSEALED`."""
    with path.open("r+b") as file:
        start, tags = sealed_tags(file) or (0, b"")
        file.seek(start)
        file.write(tags)


def is_intact(file: BinaryIO) -> bool:
    return read_tags(file) == sealed_tags(file)
