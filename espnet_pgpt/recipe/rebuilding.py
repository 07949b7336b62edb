"""Having a command that writes to a folder by its true name replace what is there.

A new folder stands in the old one's place while the command runs. Then the old one gets its name
back, and the files are swapped in by the rule of `utils.ownership`.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from espnet_pgpt.recipe.inputs import digest
from espnet_pgpt.recipe.stamps import Stamp, read_stamp
from espnet_pgpt.utils import ownership
from espnet_pgpt.utils.ownership import NEW, PRESUMED, files_in, read_manifest, write_manifest

PREVIOUS = ".previous"


def real(folder: Path) -> tuple[Path, Path]:
    """Return where an output lies, perhaps on another disk, and its name while it is replaced."""
    folder = folder.resolve() if folder.is_symlink() else folder
    return folder, folder.with_name(folder.name + PREVIOUS)


def put_back(folder: Path) -> None:
    """Give the old output its name again. What was built waits inside it."""
    folder, previous = real(folder)
    if previous.exists():
        if folder.exists():
            folder.rename(previous / NEW / folder.name)
        previous.rename(folder)


def list_strays(folder: Path) -> set[str]:
    """Return what a killed command left in an unfinished folder, or else the user put there."""
    made = read_manifest(folder)
    files = {name: made.get(name, [PRESUMED]) for name in files_in(folder)}
    write_manifest(folder, files)
    return {name for name in files if PRESUMED in files[name]}


def write_into(folder: Path, stamp: Stamp, command: Callable[[], None]) -> None:
    """List as ours what the command writes, even if it fails."""
    strays = list_strays(folder)
    try:
        command()
    finally:
        files = {
            name: [PRESUMED if name in strays else str(ownership.identity(folder / name))]
            for name in files_in(folder)
        }
        write_manifest(folder, files, digest([stamp.inputs]))


def is_whole(folder: Path, stamp: Stamp) -> bool:
    return ownership.made_from(folder) == digest([stamp.inputs])


def build(folder: Path, begun: Stamp, command: Callable[[], None]) -> None:
    """Go on from what a command with the same inputs left. A failure leaves the old output."""
    folder, previous = real(folder)
    built, old = ownership.staging(folder), read_stamp(folder)
    if (old and not old.done and old.inputs == begun.inputs) or not any(files_in(folder)):
        ownership.discard(folder)
        begun.write(folder)
        return write_into(folder, begun, command)
    if not old or not old.done:
        if old and old.inputs:
            list_strays(folder)
        Stamp({}).write(folder)
    if not (stamp := read_stamp(built)) or stamp.inputs != begun.inputs:
        strays = list_strays(built) if stamp else ()
        ownership.set_aside(folder, (f"{NEW}/{folder.name}/{name}" for name in strays))
        Stamp({}).write(built)  # first, so that no half of it is ever resumed
        ownership.discard(folder)
        (stamp := begun).write(built)
    if not stamp.done:
        try:
            folder.rename(previous)
            (previous / NEW / folder.name).rename(folder)
            write_into(folder, begun, command)
            replace(begun, done=True).write(folder)
        finally:
            put_back(folder)
    ownership.swap(folder)
