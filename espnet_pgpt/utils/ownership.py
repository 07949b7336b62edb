"""The rule for files: delete or overwrite only what we made, and nobody has changed since.

The new is built beside the old, and then swapped in. What we made is known by its checksum. A
folder lists those of its files in `.made.json`, with the inputs that they were made from. A file
that stands alone has its own: in its seal, as its name, or in a hidden file beside it.
"""

import errno
import fcntl
import hashlib
import itertools
import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import read_text, replacing, write_text
from espnet_pgpt.utils.progress import announce
from espnet_pgpt.utils.seal import is_intact, seal_file

NEW, MANIFEST, INPUTS, VERSION, DIGITS = ".new", ".made.json", "inputs.json", 1, 20

MARKS = re.compile(r"\.((guard|stamp|made)\.json|done|.*\.part|.*\.lock)")
"""The files that record work, and are no part of its result."""

PRESUMED = "presumed"
"""Marks a file that is ours by its name, but may have been edited. It is set aside, not deleted."""

type Manifest = Mapping[str, Sequence[str]]
"""Each file's identity. While a swap is under way it has two."""


class Plan(NamedTuple):
    """What a swap does, by the files' names."""

    put: set[str]
    remove: set[str]
    edited: set[str]  # the user's edits of what is built as it was before, which stay
    clashes: set[str]  # the user's files in the place of new ones, which forbid the swap


def plan_swap(made: Manifest, found: Mapping[str, str | None], new: Mapping[str, str]) -> Plan:
    """Apply the rule to identities: those that we left, those now there, and those just built."""
    ours = {n for n in {*made, *new} if found.get(n) in (None, new.get(n), *made.get(n, ()))}
    edited = {n for n in new.keys() - ours if new[n] in made.get(n, ())}
    return Plan(ours & new.keys(), ours - new.keys(), edited, new.keys() - ours - edited)


def refusal(theirs: Collection[object], advice: str) -> InputError:
    first, *rest = sorted(map(str, theirs))
    more = f" The same holds for {len(rest)} more." if rest else ""
    return InputError(
        f"Will not replace {first}: pgpt did not write it, or it has changed since.{more} {advice}"
    )


def sha256(content: Path | bytes) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def alone(lock: Path, output: object) -> Iterator[None]:
    """Refuse to begin while another run holds the file `lock`. The system frees a dead run's."""
    absent = [folder for folder in lock.parents if not folder.exists()]
    lock.parent.mkdir(parents=True, exist_ok=True)
    with lock.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.path.samestat(os.fstat(file.fileno()), lock.stat()):
                raise BlockingIOError  # its holder removed it, and a third run made another
        except (BlockingIOError, FileNotFoundError):
            raise InputError(
                f"Another run is writing {output}. Wait for it, or choose another output."
            ) from None
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)
            with suppress(OSError):  # unless the run wrote nothing
                for folder in absent:
                    folder.rmdir()


# Files that stand alone


def checksum_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.sha256")


def content_name(content: Path | bytes, ending: str) -> str:
    """Return the name that makes a file its own checksum."""
    return sha256(content)[:DIGITS] + ending


def has_content_name(path: Path) -> bool:
    is_plain = path.is_file() and not path.is_symlink() and len(path.stem) == DIGITS
    return is_plain and path.name == content_name(path, path.suffix)


def is_replaceable(path: Path) -> bool:
    """Tell whether `path` holds nothing, or what we wrote. We make no links."""
    if not path.is_file() or path.is_symlink():
        return not path.exists(follow_symlinks=False)
    with path.open("rb") as file:
        if not path.stat().st_size or is_intact(file):
            return True
    if (beside := checksum_file(path)).is_file():
        return sha256(path).encode() in beside.read_bytes()
    return has_content_name(path)


def check_replaceable(paths: Iterable[Path]) -> None:
    if theirs := {path for path in paths if not is_replaceable(path)}:
        raise refusal(theirs, "Choose another output, or move or delete what is there.")


@contextmanager
def making(path: Path, sealed: bool = False) -> Iterator[Path]:
    """Yield a temporary path that replaces `path`, if the block succeeds and the rule allows it.

    A `sealed` file must have `seal.UNSEALED` among its tags. It stays ours wherever it is moved.
    """
    check_replaceable([path])
    try:
        with replacing(path) as temporary:
            yield temporary
            if sealed:
                seal_file(temporary)
            check_replaceable([path])  # the block may take long enough for a file to appear
            if not sealed and path.name != content_name(temporary, path.suffix):
                # The old checksum stays too, so that a kill before the swap does no harm.
                versions = filter(Path.exists, [temporary, path])
                write_text(checksum_file(path), "".join(f"{sha256(v)}\n" for v in versions))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS):
            raise
        raise InputError(f"Cannot write {path}: {os.strerror(error.errno)}.") from error


def save_text(path: Path, text: str) -> None:
    with making(path) as temporary:
        temporary.write_bytes(text.encode())


def swap_files(old: Collection[Path], new: Mapping[Path, Path]) -> None:
    """Delete the `old` files, and only then give each place in `new` the file that waits for it."""
    check_replaceable([*old, *new])
    for path in {*old, *new}:
        path.unlink(missing_ok=True)
    for path, waiting in new.items():
        waiting.rename(path)


# Folders


def read_record(path: Path) -> dict[str, Any] | None:
    """Return what `write_record` took, if the file is there."""
    if not path.is_file():
        return None
    try:
        record = json.loads(read_text(path))
        if record.pop("version") <= VERSION:
            return record
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged. Delete it, and run again.") from error
    raise InputError(f"{path} is from a later release. Upgrade espnet_pgpt.")


def write_record(path: Path, record: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({"version": VERSION, **record}, indent=1) + "\n")


def read_manifest(folder: Path) -> Manifest:
    return (read_record(folder / MANIFEST) or {}).get("files", {})


def write_manifest(folder: Path, files: Manifest, inputs: Any = None) -> None:
    write_record(folder / MANIFEST, {"inputs": inputs, "files": files})


def identity(path: Path) -> str | None:
    """A Kaldi archive goes by its size, as a feature cache is too large to read."""
    if path.is_symlink() or path.is_dir():
        return "not a file"
    if not path.exists():
        return None
    if path.suffix == ".ark":
        return f"{path.stat().st_size} bytes"
    return f"sha256:{sha256(path)[:DIGITS]}"


def files_in(folder: Path) -> Iterator[str]:
    for parent, folders, files in folder.walk():
        folders[:] = (name for name in folders if not name.startswith("."))
        yield from (str(parent.relative_to(folder) / n) for n in files if not MARKS.fullmatch(n))


def record(folder: Path, names: Iterable[str], inputs: Any = None) -> None:
    """Note these files as ours as they now stand, and as all that was made from `inputs`."""
    write_manifest(folder, {name: [str(identity(folder / name))] for name in names}, inputs)


def made_from(folder: Path) -> Any:
    """Return a folder's inputs, or None if its swap did not end or a file is gone. Logs may be."""
    made = read_record(folder / MANIFEST) or {}
    whole = all((folder / n).exists() for n in made.get("files", ()) if not n.endswith(".log"))
    return made.get("inputs") if whole else None


def staging(folder: Path) -> Path:
    return folder / NEW / folder.name


def published(path: Path) -> Path:
    """Return where a path will be after the swap, for the tables that name other files."""
    if NEW not in path.parts:
        return path
    place = path.parts.index(NEW)
    return Path(*path.parts[:place], *path.parts[place + 2 :])


def discard(folder: Path) -> None:
    """Delete what was being built for `folder`."""
    if (folder / NEW).exists():
        (folder / NEW / INPUTS).unlink(missing_ok=True)  # first, so that no half is resumed
        shutil.rmtree(folder / NEW)


def remove_empty(folder: Path, names: Iterable[str]) -> None:
    parents = {parent for name in names for parent in Path(name).parents[:-1]}
    for parent in sorted(parents, reverse=True):
        with suppress(OSError):
            (folder / parent).rmdir()


def set_aside(folder: Path, names: Iterable[str]) -> None:
    """Move files to `<folder>.old<n>`."""
    if names := list(names):
        whole = folder if folder.name.strip(".") else folder.resolve()
        places = (whole.with_name(f"{whole.name}.old{n}") for n in itertools.count(1))
        kept = next(place for place in places if not place.exists())
        for name in names:
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(folder / name, kept / name)
        remove_empty(folder, names)
        announce(f"The earlier files of {folder} are in {kept}, which you may delete.")


def swap(folder: Path, advice: str = "") -> None:
    """Put what was built in the place of what was made before: all of it, or else nothing."""
    built, made = staging(folder), read_manifest(folder)
    manifest = read_record(built / MANIFEST) or {}
    new = {name: own for name, (own,) in manifest["files"].items()}
    found = {name: identity(folder / name) for name in {*made, *new}}
    presumed = {n for n in made if PRESUMED in made[n] and found[n] not in (None, new.get(n))}
    plan = plan_swap(made, found | dict.fromkeys(presumed), new)
    if plan.clashes:
        raise refusal(
            [folder / name for name in plan.clashes],
            f"The new version is in {built}. Move yours away and run again{advice}.",
        )
    # Until the last line the folder has no inputs, and its old files and its new are both ours.
    write_manifest(folder, {n: [*made.get(n, ()), *filter(None, [new.get(n)])] for n in found})
    set_aside(folder, sorted(presumed))
    for name in plan.remove:
        (folder / name).unlink(missing_ok=True)
    remove_empty(folder, plan.remove)
    for name in sorted(plan.put):
        differs = found[name] != new[name] or name.endswith(".ark")
        if differs and (built / name).exists(follow_symlinks=False):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(built / name, folder / name)
    write_record(folder / MANIFEST, manifest)
    discard(folder)


@contextmanager
def building(folder: Path, advice: str = "", inputs: Any = None) -> Iterator[Path]:
    """Yield a folder whose files replace those made in `folder`, if the block succeeds.

    It is empty, unless a run with the same `inputs` (in JSON's types) stopped in the block.
    """
    built, same = staging(folder), read_record(folder / NEW / INPUTS) == {"inputs": inputs}
    if inputs is None or not same or (built / MANIFEST).exists():
        discard(folder)
        write_record(folder / NEW / INPUTS, {"inputs": inputs})
    built.mkdir(exist_ok=True)
    yield built
    record(built, files_in(built), inputs)
    swap(folder, advice)
