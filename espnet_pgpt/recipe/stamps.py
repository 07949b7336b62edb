"""What the guard keeps beside its outputs: a record of their inputs, locks and links."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from espnet_pgpt.utils.files import replacing
from espnet_pgpt.utils.ownership import read_record, write_record

STAMP, LOCKS = ".guard.json", ".locks"

EARLIER_STAMP = ".stamp.json"
"""That of releases 0.3.0 to 0.5.0. Where it names an input as we do, it describes it as we do."""

type Inputs = dict[str, Any]
"""Settings and digests by name, in JSON's types. Neither code nor a version is among them."""


@dataclass
class Stamp:
    """`.guard.json`.

    Attributes:
        found: The guard did not make the folder, but found it with these inputs.
        time: When it was made or found.
        sources: The checksum of each input file, by its path.
        left: Describes the files that the command itself updates, as it left them.
        epochs: For a training run, how far it goes.
        accepted: Later inputs, under which the user chose to keep a training run.
    """

    inputs: Inputs
    done: bool = False
    found: bool = False
    time: float = 0.0
    sources: dict[str, str | None] = field(default_factory=dict)
    left: str = ""
    epochs: int = 0
    accepted: list[Inputs] = field(default_factory=list)

    def matches(self, inputs: Inputs) -> bool:
        return inputs == self.inputs or inputs in self.accepted

    def write(self, folder: Path) -> None:
        write_record(folder / STAMP, asdict(self))


def read_stamp(folder: Path) -> Stamp | None:
    record = read_record(folder / STAMP)
    return Stamp(**record) if record else None


@contextmanager
def locked(folder: Path, alone: bool = True) -> Iterator[None]:
    """Lock a folder, alone to write it. Jobs inherit the lock, and the system frees a dead one."""
    (folder.parent / LOCKS).mkdir(parents=True, exist_ok=True)
    with (folder.parent / LOCKS / folder.name).open("ab+") as file:
        os.set_inheritable(file.fileno(), True)
        kind = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
        try:
            fcntl.flock(file, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another run, which is at work in {folder.parent}.", flush=True)
            fcntl.flock(file, kind)
        yield


def link(path: Path, target: Path) -> None:
    with replacing(path) as temporary:
        temporary.symlink_to(os.path.relpath(target, path.parent))
