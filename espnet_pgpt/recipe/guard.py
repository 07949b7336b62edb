"""Running commands unless their output is current. The guard knows no stage.

A folder that it has not seen is the user's own, and is used.
"""

import argparse
import fnmatch
import glob
import itertools
import os
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe import jobs, rebuilding
from espnet_pgpt.recipe.inputs import (
    Reading,
    changes,
    checksum,
    described,
    digest,
    overlaps,
    watched,
)
from espnet_pgpt.recipe.stamps import EARLIER_STAMP, Inputs, Stamp, link, locked, read_stamp
from espnet_pgpt.utils.ownership import read_manifest, read_record, write_record


class Choice(NamedTuple):
    """The folder that is current, or else the one to work in. `usable` is as it stands."""

    place: Path
    current: bool
    cause: str = ""
    usable: bool = False


def outputs(pattern: str) -> list[Path]:
    """List the folders of a glob, but for those that hold another's earlier files."""
    paths = map(Path, sorted(glob.glob(pattern)))  # noqa: PTH207
    return [p for p in paths if p.suffix.rstrip("0123456789") not in (".old", rebuilding.PREVIOUS)]


def holds(folder: Path, unfinished: bool) -> bool:
    """Tell whether none of the files that a folder was made from has changed since."""
    stamp = read_stamp(folder) or Stamp({}, done=True)
    same = (checksum(Path(path)) in (known, None) for path, known in stamp.sources.items())
    return (stamp.done or unfinished) and all(same)


def key(folder: Path) -> str:
    return digest([(read_stamp(folder) or Stamp({})).inputs])


class Guard:
    """Takes the options of `bin.guard`. In the `ledger`, a run's guards leave word for the next."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.home, self.held = args, args.output, ExitStack()
        self.reading, self.inputs, self.taken = Reading(args), dict[str, Any](), set[Path]()
        self.ledger: dict[str, Any] = (args.ledger and read_record(args.ledger)) or {}
        paths = [*self.reading.declared, *self.reading.named]
        self.upstream = {
            Path(name): entry
            for name, entry in self.ledger.items()
            if Path(name) != self.home and overlaps(Path(name), paths)
        }

    def describe(self) -> Inputs:
        if self.args.always:
            return {}
        return self.reading.declarations() | {"commands": self.reading.options()}

    def followed(self, path: Path) -> Path:
        """Follow a link to another experiment's folder, but not the user's own to another disk."""
        if path.is_symlink() and not path.readlink().is_absolute():
            target = os.path.normpath(path.parent / path.readlink())
            if fnmatch.fnmatch(target, os.path.normpath(self.args.share)):
                return Path(target)
        return path

    def siblings(self) -> dict[Path, Stamp]:
        """Return every experiment's folder that is from these inputs."""
        stamps = {p: read_stamp(p) for p in outputs(self.args.share) if self.followed(p) == p}
        return {path: s for path, s in stamps.items() if s and s.matches(self.inputs)}

    def earlier(self, folder: Path) -> Stamp | None:
        """Return what an earlier release's stamp says of today's inputs."""
        if not (record := read_record(folder / EARLIER_STAMP)):
            return None
        first, *accepted = (
            {name: described(value) for name, value in inputs.items() if name in self.inputs}
            for inputs in (record["inputs"], *record["accepted"])
        )
        return Stamp(first, record["done"], found=True, epochs=record["epochs"], accepted=accepted)

    def differences(self, stamp: Stamp) -> list[str]:
        """Compare with the nearest inputs that a folder stands for, by the names that both have."""
        versions = (
            {name: version.get(name, value) for name, value in self.inputs.items()}
            for version in (stamp.inputs, *stamp.accepted)
        )
        return min(([*changes(version, self.inputs)] for version in versions), key=len)

    def made_at(self, folder: Path) -> float | None:
        """Return the time of a folder's result, if it has one."""
        pattern = self.args.result or "[!.]*"
        results = filter(Path.exists, () if self.args.always else folder.glob(pattern))
        return next((path.stat().st_mtime for path in results), None)

    def made_since(self, made: float, known: Inputs) -> list[str]:
        """Name the inputs that are newer than an unseen output, unless they are `known`."""
        files = (paths for name, paths in self.reading.files.items() if name not in known)
        paths = [*self.reading.named, *itertools.chain(*files)]
        later = (path for path, entry in self.upstream.items() if entry["time"] > made)
        return [f"{path} was made after it" for path in later if overlaps(path, paths)]

    def is_current(self, folder: Path, stamp: Stamp) -> bool:
        if stamp.found or self.args.in_place:
            whole = not self.args.result or self.made_at(folder) is not None
        else:
            whole = rebuilding.is_whole(folder, stamp)
        same = stamp.matches(self.inputs) and stamp.left == watched(*self.args.updates)
        return stamp.done and whole and same and not self.args.always

    def choose(self) -> Choice:
        place = self.followed(self.home)
        stamp, made = read_stamp(place), self.made_at(place)
        if stamp and self.is_current(place, stamp):
            return Choice(place, True)
        causes = []
        if unseen := not stamp or (stamp.found and made is not None and made > stamp.time):
            stamp = self.earlier(place)
            causes = self.made_since(made, stamp.inputs if stamp else {}) if made else []
        if stamp:
            causes += self.differences(stamp) if stamp.done else ["it is unfinished"]
            causes += ["it is an earlier release's"] * (stamp.found and not stamp.inputs)
        usable = made is not None and (not stamp or stamp.done)
        ours = self.args.in_place or read_manifest(place) or (stamp and not stamp.found)
        if usable and ((unseen and not causes) or (not ours and self.args.accept)):
            return Choice(place, True, "found")
        cause = "; ".join(causes or ["a file is missing or has changed"]) if stamp or made else ""
        if usable and not ours and place == self.home and not self.args.skip:
            raise InputError(
                f"{place} is your own, and is left as it is. But {cause}.\n"
                "Move it away to have it made again, or pass --accept_changes true to use it."
            )
        if place != self.home or not place.exists():
            for sibling, other in self.siblings().items():
                if not other.found and self.is_current(sibling, other):
                    return Choice(sibling, True)
        return Choice(self.home, False, cause, usable and self.args.lenient)

    def finish(self, place: Path, stamp: Stamp) -> None:
        replace(stamp, done=True, time=time.time(), left=watched(*self.args.updates)).write(place)

    def keep(self, choice: Choice) -> None:
        """Note the inputs with which a folder was found, so that a later change shows."""
        if choice.cause:
            with suppress(OSError):  # it may be somebody else's
                stamp = Stamp(self.inputs, found=True, sources=self.reading.sources())
                self.finish(choice.place, stamp)

    def call(self) -> None:
        for command in self.args.commands:
            jobs.call(command)

    def make(self, place: Path) -> None:
        self.share(place)
        stamp = Stamp(self.inputs, sources=self.reading.sources())
        if self.args.in_place:
            stamp.write(place)
            self.call()
        else:
            rebuilding.build(place, stamp, self.call)
        self.finish(place, stamp)

    def share(self, place: Path) -> None:
        """Make the output's name lead to `place`."""
        if place == self.home != self.followed(self.home):
            self.home.unlink()
        elif place != self.followed(self.home):
            link(self.home, place)

    def lock(self, folder: Path, alone: bool = True) -> None:
        if folder not in self.taken:
            self.held.enter_context(locked(folder, alone))
            self.taken.add(folder)

    def note(self, problem: str = "") -> None:
        stamp = read_stamp(self.home)
        entry = {
            "problem": problem,
            "place": str(self.followed(self.home)),
            "key": key(self.home) if self.args.share else None,
            "time": stamp.time if stamp and not stamp.found else 0,
        }
        if self.args.ledger:
            write_record(self.args.ledger, self.ledger | {str(self.home): entry})

    def check_upstream(self) -> None:
        for path, entry in self.upstream.items():
            if entry["problem"]:
                advice = "Run the earlier stages first, with the same options."
                raise InputError(f"{path} is {entry['problem']}. {advice}")
            if entry["key"] not in (None, key(path)):
                raise InputError(f"Another run has changed {path}. Run the same command again.")

    def find(self) -> None:
        """Find the output of a stage that is not asked for. Only one that needs it will stop."""
        place, current, cause, usable = self.choose()
        if current:
            self.share(place)
        elif usable:
            print(f"Using {self.home} as it stands ({cause}).", flush=True)
        self.note("" if current or usable else f"out of date ({cause})" if cause else "missing")

    def work(self) -> None:
        self.note("unfinished")
        # A run with the same inputs under another name goes first, and this one shares its output.
        self.lock(self.home.with_name(self.turn().replace(":", "_")))
        while not (choice := self.choose()).current and choice.place not in self.taken:
            self.check_upstream()
            self.lock(choice.place)
            rebuilding.put_back(choice.place)
        title = f"{self.args.title} ({self.home})"
        if choice.current:
            self.keep(choice)
            self.share(choice.place)
            shared = f", in {choice.place}" * (choice.place != self.home)
            print(f"{title}: up to date{shared}" + f" ({choice.cause})" * bool(choice.cause))
        else:
            print(title, flush=True)
            start = time.monotonic()
            self.make(choice.place)
            print(f"  done in {timedelta(seconds=round(time.monotonic() - start))}")
        self.note()

    def turn(self) -> str:
        return digest([self.inputs])

    def run(self) -> None:
        with self.held:
            if rebuilding.real(self.home)[1].exists():  # another run is at it, or was killed
                with locked(self.home):
                    rebuilding.put_back(self.home)
            for entry in () if self.args.skip else self.upstream.values():
                self.lock(Path(entry["place"]), alone=False)
            self.inputs = self.describe()
            return self.find() if self.args.skip else self.work()
