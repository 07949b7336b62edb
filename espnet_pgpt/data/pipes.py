"""Commands in a `wav.scp`, such as `sph2pipe -f wav a.sph |`. Each runs once, into a file.

Nothing else runs one: to the readers of audio, lists and packs, a path is only a path.
"""

import hashlib
import itertools
import os
import re
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from espnet_pgpt.data.tables import is_pipe, iter_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import file_state, read_text, replacing, write_text
from espnet_pgpt.utils.progress import progress

NOT_RUN = (126, 127)
"""A shell's status for a program that it cannot start, or cannot find."""


def words_of(command: str) -> list[str]:
    return ["".join(parts) for parts in re.findall(r"""'([^']*)'|"([^"]*)"|([^\s|]+)""", command)]


def failure(audio: Path) -> str | None:
    """Return why the pipe that should have written `audio` did not."""
    note = audio.with_suffix(".failed")
    return read_text(note) if audio.suffix == ".piped" and note.exists() else None


@dataclass(frozen=True)
class Pipes:
    """The pipes of `table`. They run in `cwd`, and `store` keeps their output."""

    table: Path
    store: Path
    cwd: Path = Path()

    def __iter__(self) -> Iterator[str]:
        return (entry for _, entry in iter_table(self.table) if is_pipe(entry))

    def locate(self, entry: str) -> Path:
        """Return an entry's file. A pipe's gets another name when a file that it names changes."""
        if not is_pipe(entry):
            return Path(entry)
        paths = (self.cwd / word for word in words_of(entry))
        states = [file_state(path) for path in paths if os.path.isfile(path)]  # noqa: PTH113
        name = hashlib.sha256(ascii((entry, states)).encode()).hexdigest()
        return self.store / name[:2] / f"{name[2:24]}.piped"

    def run_all(self) -> None:
        count = sum(1 for _ in self)
        with ThreadPoolExecutor() as pool, progress(count, "pipes", hide=not count) as bar:
            for batch in itertools.batched(self, 256):
                bar.update(len([*pool.map(self.run, batch)]))

    def run(self, entry: str) -> None:
        """A command that fails costs only its own utterances, unless its program is missing."""
        if (target := self.locate(entry)).exists():
            return
        shell = ["bash", "-o", "pipefail", "-c", entry.removesuffix("|")]
        streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        try:
            with replacing(target) as temporary, temporary.open("wb") as file:
                subprocess.run(shell, cwd=self.cwd, stdout=file, check=True, **streams)  # type: ignore[call-overload]
        except subprocess.CalledProcessError as error:
            said = " ".join(error.stderr.decode(errors="replace").split())[-300:]
            reason = f"`{entry}` ended with status {error.returncode}. {said}".strip()
            if error.returncode in NOT_RUN:
                advice = "Install the program, or add its folder to PATH in path.sh."
                raise InputError(f"{self.table}: {reason}\n{advice}") from error
            write_text(target.with_suffix(".failed"), reason)
        else:
            target.with_suffix(".failed").unlink(missing_ok=True)
