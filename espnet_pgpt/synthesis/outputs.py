"""Writing results without losing a user's file.

A file is replaced or removed only if we wrote it and it has not changed since. Audio has its
checksum in its comment tag, so it may be moved alone. Text has it in a hidden file beside it.
"""

import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import soundfile

from espnet_pgpt.data.audio import Samples, encoding, write_blocks
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import replacing, write_text
from espnet_pgpt.utils.progress import announce

DIGITS = 32
UNSEALED = "pgpt-sha256:" + "0" * DIGITS
SEAL = re.compile(rb"pgpt-sha256:([0-9a-f]{%d})" % DIGITS)
HEAD_BYTES = 2**17
"""The comment tag lies within so many, and in Ogg so does all of its page."""

OGG_CRC = slice(22, 26)
OGG_POLYNOMIAL = 0x104C11DB7

EARLIER = "from-0.2.0"
"""The subfolder for what that release wrote. It kept no checksums, so any of it may be edited."""


def with_seal(head: bytes, seal: re.Match[bytes], digits: bytes) -> bytes:
    """Return a file's head with other digits in its seal. An Ogg page then needs a new CRC."""
    head = head[: seal.start(1)] + digits + head[seal.end(1) :]
    if not head.startswith(b"OggS"):
        return head
    start = head.rindex(b"OggS", 0, seal.start())
    segments = head[start + 27 : start + 27 + head[start + 26]]
    end = start + 27 + len(segments) + sum(segments)
    page, crc = bytearray(head[start:end]), 0
    page[OGG_CRC] = bytes(4)
    for byte in page:
        crc ^= byte << 24
        for _ in range(8):
            crc = crc << 1 ^ (OGG_POLYNOMIAL if crc >> 31 else 0)
    page[OGG_CRC] = crc.to_bytes(4, "little")
    return head[:start] + page + head[end:]


def sealed_head(file: BinaryIO) -> bytes | None:
    """Return the head as it is with the right checksum, or None if it has no place for one."""
    file.seek(0)
    if not (seal := SEAL.search(head := file.read(HEAD_BYTES))):
        return None
    digest = hashlib.sha256(with_seal(head, seal, b"0" * DIGITS))
    while block := file.read(HEAD_BYTES):
        digest.update(block)
    return with_seal(head, seal, digest.hexdigest()[:DIGITS].encode())


def checksum_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.sha256")


def is_replaceable(path: Path) -> bool:
    """Tell whether `path` holds nothing, or what we wrote. We make no links."""
    if not path.is_file() or path.is_symlink():
        return not path.exists(follow_symlinks=False)
    with path.open("rb") as file:
        head, beside = file.read(HEAD_BYTES), checksum_file(path)
        if not head or head == sealed_head(file):
            return True
        if not beside.is_file():
            return False
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest().encode() in beside.read_bytes()


def check_replaceable(paths: Iterable[Path]) -> None:
    if theirs := [path for path in paths if not is_replaceable(path)]:
        more = f" The same holds for {len(theirs) - 1} more." if theirs[1:] else ""
        raise InputError(
            f"Will not replace {theirs[0]}: pgpt did not write it, or it has changed since.{more} "
            "Choose another output, or move or delete what is there."
        )


@contextmanager
def writing_speech(path: Path, fs: int, comment: str = "") -> Iterator[soundfile.SoundFile]:
    """Yield a mono file, in the format that its ending names, that appears whole or not at all."""
    check_replaceable([path])
    with replacing(path) as temporary:
        with encoding(temporary, path, fs) as audio:
            audio.comment = f"{comment} {UNSEALED}".lstrip()
            yield audio
        with temporary.open("r+b") as file:
            head = sealed_head(file) or b""
            file.seek(0)
            file.write(head)
        check_replaceable([path])  # a long text takes long enough for a file to appear


def save_speech(path: Path, samples: Samples, fs: int, comment: str = "") -> None:
    with writing_speech(path, fs, comment) as file:
        write_blocks(file, samples)


def save_text(path: Path, text: str) -> None:
    check_replaceable([path])
    # The old checksum stays beside the new, so that a kill between the two writes does no harm.
    versions = [text.encode(), *([path.read_bytes()] if path.exists() else [])]
    write_text(checksum_file(path), "".join(f"{hashlib.sha256(v).hexdigest()}\n" for v in versions))
    with replacing(path) as temporary:
        temporary.write_bytes(versions[0])


def set_aside(path: Path, directory: Path) -> None:
    """Move a file under `directory` to its place in `EARLIER`, where it replaces nothing."""
    folders = (directory / (f"{EARLIER}.{n}" if n else EARLIER) for n in itertools.count())
    places = (folder / path.relative_to(directory) for folder in folders)
    place = next(place for place in places if not place.exists(follow_symlinks=False))
    if not (directory / EARLIER).exists():
        announce(f"What release 0.2.0 wrote goes to {directory / EARLIER}, which you may delete")
    place.parent.mkdir(parents=True, exist_ok=True)
    path.rename(place)
