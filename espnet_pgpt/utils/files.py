"""Reading users' text, and writing files whole or not at all."""

import os
import re
import shutil
import subprocess
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import yaml
from humanfriendly import format_size

from espnet_pgpt.errors import InputError

MOJIBAKE = re.compile("[\x80-\xff]{4}|[ÂÃ][\x80-\xbf]|â€")
"""What another code page, or damaged UTF-8, looks like in Windows-1252."""


def decode(data: bytes, name: object) -> str:
    """Return text as Notepad and Excel save it: UTF-8, UTF-16 or Windows-1252."""
    if not data.strip(b"\xef\xbb\xbf\xff\xfe"):  # at most a byte order mark
        return ""
    from bs4 import UnicodeDammit  # only a file waits for it

    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text, encoding = found.unicode_markup or "", found.original_encoding or "utf-8"
    is_right = encoding.startswith("utf") or (
        encoding == "windows-1252" and not MOJIBAKE.search(text)
    )
    if not is_right or found.contains_replacement_characters or "\0" in text:
        raise InputError(f"{name} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    return text


@contextmanager
def reading(path: Path) -> Iterator[TextIO]:
    """Open a UTF-8 file, with any line end as `\\n`."""
    try:
        file = path.open(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    try:
        with file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def read_text(path: Path) -> str:
    """Return a whole file that a user may have saved, with any line end as `\\n`."""
    try:
        return re.sub("\r\n?", "\n", decode(path.read_bytes(), path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


def read_yaml(path: Path) -> dict[str, Any]:
    """Return the mapping in a YAML file."""
    try:
        with reading(path) as file:
            content = yaml.load(file.read(), yaml.CSafeLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `name: value` lines.")
    return content


def file_state(path: str | Path) -> tuple[int, int] | None:
    """Stand for a file by its size and time, where reading it would be too slow."""
    with suppress(OSError, ValueError):
        status = Path(path).stat()
        return status.st_size, status.st_mtime_ns
    return None


def count_lines(path: Path) -> int:
    with reading(path) as file:
        return sum(1 for _ in file)


def sorted_lines(lines: Iterable[str], scratch: Path | None = None) -> Iterator[str]:
    """Yield lines in Kaldi's order. What does not fit in memory waits in the folder `scratch`."""
    command = ["sort", "-S", "256M", *(["-T", str(scratch)] if scratch else [])]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        command, env=os.environ | {"LC_ALL": "C"}, encoding="utf-8", **pipes
    ) as sort:
        assert sort.stdin and sort.stdout
        sort.stdin.writelines(f"{line}\n" for line in lines)
        sort.stdin.close()
        yield from (line.removesuffix("\n") for line in sort.stdout)
    if sort.returncode:
        raise InputError(f"Sorting failed. Is there room in {scratch or 'the temporary folder'}?")


def require_space(directory: Path, size: float, purpose: str) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    if (free := shutil.disk_usage(directory).free) < size:
        raise InputError(
            f"{purpose} needs about {format_size(int(size))} in {directory.absolute()}, "
            f"which has {format_size(free)} free."
        )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name[:50]}.{uuid.uuid4().hex[:12]}.part")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[TextIO]:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        yield file


def write_text(path: Path, text: str) -> None:
    with writing(path) as file:
        file.write(text)


def write_yaml(path: Path, content: dict[str, Any]) -> None:
    write_text(path, yaml.safe_dump(content, sort_keys=False, allow_unicode=True))
