"""Writing results without losing a user's file.

A file is replaced or removed only if we wrote it and it has not changed since. Audio has its
checksum in its comment tag, so it may be moved alone. Text has it in a hidden file beside it.
"""

import functools
import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from espnet_pgpt.constants import FORMATS
from espnet_pgpt.data.audio import Samples, encoding, write_blocks
from espnet_pgpt.data.encoders import FILE_FORMATS, ChapterMark, Encoder
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import replacing, write_text
from espnet_pgpt.utils.progress import announce
from espnet_pgpt.utils.seal import UNSEALED, is_intact, read_tags, seal_file

SYNTHETIC = "Synthetic speech, made by espnet_pgpt."
"""How the comment tag begins."""

LONGEST_TAG = 200

EARLIER = "from-0.2.0"
"""The subfolder for what that release wrote. It kept no checksums, so any of it may be edited."""

type Write = Callable[[Samples], None]


def has_stamp(path: Path, stamp: str) -> bool:
    """Tell whether speech was written to `path` with this in its comment."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return stamp.encode() in read_tags(file)[1]


def checksum_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.sha256")


def is_replaceable(path: Path) -> bool:
    """Tell whether `path` holds nothing, or what we wrote. We make no links."""
    if not path.is_file() or path.is_symlink():
        return not path.exists(follow_symlinks=False)
    with path.open("rb") as file:
        beside = checksum_file(path)
        if not path.stat().st_size or is_intact(file):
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


def audio_format(path: Path) -> str:
    if (kind := path.suffix[1:].lower()) not in (*FORMATS, "m4b"):
        raise InputError(f"{path}: the name must end in one of .{', .'.join(FORMATS)}.")
    return kind


@contextmanager
def writer(
    target: Path, name: Path, fs: int, tags: dict[str, str], chapters: Sequence[ChapterMark]
) -> Iterator[Write]:
    if kind := FILE_FORMATS.get(audio_format(name)):
        with closing(Encoder(target, kind, fs, tags, chapters=chapters)) as encoder:
            yield encoder.write
        return
    with encoding(target, name, fs) as file:
        for tag, value in tags.items():
            setattr(file, tag, value)
        yield functools.partial(write_blocks, file)


@contextmanager
def writing_speech(
    path: Path,
    fs: int,
    stamp: str = "",
    chapters: Sequence[ChapterMark] = (),
    synthetic: bool = True,
    **tags: str,
) -> Iterator[Write]:
    """Yield what writes samples to a file that appears whole or not at all.

    Its ending names its format. Only a copy of a recording is not `synthetic`.
    """
    check_replaceable([path])
    comment = " ".join(filter(None, [SYNTHETIC * synthetic, stamp, UNSEALED]))
    tags = {"comment": comment} | {tag: text[:LONGEST_TAG] for tag, text in tags.items() if text}
    with replacing(path) as temporary:
        with writer(temporary, path, fs, tags, chapters) as write:
            yield write
        seal_file(temporary)
        check_replaceable([path])  # a long text takes long enough for a file to appear


def save_speech(
    path: Path, samples: Samples, fs: int, stamp: str = "", synthetic: bool = True
) -> None:
    with writing_speech(path, fs, stamp, synthetic=synthetic) as write:
        write(samples)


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
