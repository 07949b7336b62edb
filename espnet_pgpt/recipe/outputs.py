"""The rule for files: delete or overwrite only what we made, and nobody has changed since.

A folder's new content is built in `.new` inside it, and then swapped in file by file.
`.made.json` lists what was put there. Any other file is the user's, and is never moved.
"""

import itertools
import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe.digests import file_digest
from espnet_pgpt.utils.files import read_text, write_text
from espnet_pgpt.utils.progress import announce

NEW, MANIFEST, VERSION = ".new", ".made.json", 1

MARKS = re.compile(r"\.(stamp\.json|made\.json|done|.*\.part)")
"""The files that record work, and are no part of its result."""

PRESUMED = "presumed"
"""Marks a file that is ours by its name, but may have been edited. It is set aside, not deleted."""

type Manifest = dict[str, list[str]]
"""Each file's identity. While a swap is under way it has two."""


def staging(folder: Path) -> Path:
    return folder / NEW / folder.name


def published(path: Path) -> Path:
    """Return where a path will be after the swap, for the tables that name other files."""
    if NEW not in path.parts:
        return path
    place = path.parts.index(NEW)
    return Path(*path.parts[:place], *path.parts[place + 2 :])


def read_record(path: Path) -> dict | None:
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


def write_record(path: Path, record: dict) -> None:
    write_text(path, json.dumps({"version": VERSION} | record, indent=1) + "\n")


def read_manifest(folder: Path) -> Manifest:
    return (read_record(folder / MANIFEST) or {}).get("files", {})


def write_manifest(folder: Path, files: Manifest) -> None:
    write_record(folder / MANIFEST, {"files": files})


def identity(path: Path) -> str | None:
    """A Kaldi archive goes by its size, as a feature cache is too large to read."""
    if path.is_symlink() or path.is_dir():
        return "not a file"
    if not path.exists():
        return None
    return f"{path.stat().st_size} bytes" if path.suffix == ".ark" else file_digest(path)


def files_in(folder: Path) -> Iterator[str]:
    for parent, folders, files in folder.walk():
        folders[:] = (name for name in folders if not name.startswith("."))
        yield from (str(parent.relative_to(folder) / n) for n in files if not MARKS.fullmatch(n))


def is_whole(folder: Path) -> bool:
    """Tell whether all that was made is still there. Logs need not be."""
    return all((folder / n).exists() for n in read_manifest(folder) if not n.endswith(".log"))


def discard(folder: Path) -> None:
    """Delete what was being built for `folder`."""
    if (folder / NEW).exists():
        shutil.rmtree(folder / NEW)


def remove_empty(folder: Path, names: Iterable[str]) -> None:
    parents = {parent for name in names for parent in Path(name).parents[:-1]}
    for parent in sorted(parents, reverse=True):
        with suppress(OSError):
            (folder / parent).rmdir()


def set_aside(folder: Path, names: Iterable[str]) -> None:
    """Move files to `<folder>.old<n>`."""
    if names := list(names):
        places = (folder.with_name(f"{folder.name}.old{n}") for n in itertools.count(1))
        kept = next(place for place in places if not place.exists())
        for name in names:
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(folder / name, kept / name)
        remove_empty(folder, names)
        announce(f"The earlier files of {folder} are in {kept}, which you may delete.")


def swap(folder: Path, advice: str = "", begin: Callable[[], object] = lambda: None) -> None:
    """Put what was built in the place of what was made before. After a kill, call it again.

    A user's edit stays if the file is built as it was before. If not, nothing is touched.
    `begin` is called before the first change.
    """
    built, made = staging(folder), read_manifest(folder)
    if not (built / MANIFEST).exists():
        write_manifest(built, {n: [str(identity(built / n))] for n in files_in(built)})
    new = read_manifest(built)
    found = {name: identity(folder / name) for name in made | new}
    presumed = {n for n in made if PRESUMED in made[n] and (folder / n).is_file()}
    ours = {n for n in found if found[n] is None or found[n] in made.get(n, ())} | presumed
    same = {n for n in new if new[n] == [found[n]] and not n.endswith(".ark")}
    edited = {n for n in new.keys() - ours - same if new[n][0] in made.get(n, ())}
    if clashes := sorted(new.keys() - ours - same - edited):
        raise InputError(
            f"{folder / clashes[0]} is not as the recipe left it, or is not the recipe's"
            + (f", and likewise {len(clashes) - 1} more files" if clashes[1:] else "")
            + f". Nothing was replaced, and the new version is {built / clashes[0]}. "
            f"Move yours away and run again{advice}."
        )
    begin()
    set_aside(folder, sorted(presumed - same))
    before = {name: [str(found[name])] for name in (ours | same) - (presumed - same)}
    before |= {name: new[name] for name in edited}
    write_manifest(folder, {n: [*before.get(n, ()), *new.get(n, ())] for n in before | new})
    for name in sorted(new.keys() - same - edited):
        if (built / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(built / name, folder / name)
    for name in (obsolete := ours - new.keys()):
        (folder / name).unlink(missing_ok=True)
    remove_empty(folder, obsolete)
    write_manifest(folder, new)


@contextmanager
def building(folder: Path, advice: str = "") -> Iterator[Path]:
    """Yield an empty folder, whose files replace those made in `folder` if the block succeeds."""
    discard(folder)
    staging(folder).mkdir(parents=True)
    yield staging(folder)
    swap(folder, advice)
    discard(folder)
