"""The guard of an ESPnet training run, which is resumed or shared, and never begun again."""

import os
import re
import shutil
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe.guard import Choice, Guard, outputs
from espnet_pgpt.recipe.inputs import described, digest
from espnet_pgpt.recipe.settings import read_settings, split_epochs
from espnet_pgpt.recipe.stamps import Inputs, Stamp, link, read_stamp
from espnet_pgpt.utils.files import read_yaml

CHECKPOINT = "checkpoint.pth"


def has_weights(folder: Path) -> bool:
    return any(map(Path.exists, folder.glob("*.pth")))


def last_epoch(folder: Path) -> int:
    found = (re.fullmatch(r"(\d+)epoch\.pth", path.name) for path in folder.glob("*.pth"))
    return max((int(match[1]) for match in found if match), default=0)


def has_ended(folder: Path, epochs: int) -> bool:
    """ESPnet averages its best epochs last of all, also when `patience` ends the run."""
    if not (checkpoint := folder / CHECKPOINT).exists():
        return True
    since = 0 if last_epoch(folder) >= epochs else checkpoint.stat().st_mtime
    return any(path.lstat().st_mtime > since for path in folder.glob("*.ave.pth"))


def copy_run(source: Path, target: Path, stamp: Stamp) -> None:
    """Copy a run, whole or not at all. Weights are hard-linked, as no trainer writes into them."""
    shutil.rmtree(partial := target.with_name(f".{target.name}.part"), ignore_errors=True)
    stamp.write(partial)
    for path in source.glob("[!.]*"):
        copy = partial / path.name
        if path.suffix == ".pth" and not path.is_symlink():
            with suppress(OSError):  # a file system with no hard links
                copy.hardlink_to(path)
        if path.is_file() and not os.path.lexists(copy):
            shutil.copy2(path, copy, follow_symlinks=False)
    partial.rename(target)


def spare_name(folder: Path, epochs: int) -> Path:
    kept = folder.with_name(f"{folder.name}.epoch{epochs}")
    while os.path.lexists(kept):
        kept = kept.with_name(f"{kept.name}+")
    return kept


class RunGuard(Guard):
    """Only the settings and the declared inputs count. A run's length is not among them."""

    def describe(self) -> Inputs:
        given = read_settings(self.args.trains, self.args.overrides, self.args.ignore)
        settings, self.epochs = split_epochs(given)
        self.binding = [name for name, *_ in self.args.binding]
        return self.reading.declarations() | {"settings": described(settings)}

    def turn(self) -> str:
        return digest([self.inputs, self.epochs])

    def evidence(self, folder: Path) -> Stamp:
        """Tell what a run that has no stamp of ours learnt from, as far as its files say."""
        stored = described(read_yaml(path)) if (path := folder / "config.yaml").exists() else {}
        bound = {name: stored[name] for name in self.binding if stored.get(name)}
        settings = {name: stored.get(name, own) for name, own in self.inputs["settings"].items()}
        epochs = stored.get("max_epoch", 0)
        stamp = self.earlier(folder) or Stamp({}, has_ended(folder, epochs), epochs=epochs)
        return replace(
            stamp,
            inputs=self.inputs | {"settings": settings} | stamp.inputs | bound,
            accepted=[self.inputs | inputs | bound for inputs in stamp.accepted],
            found=True,
        )

    def own(self) -> tuple[Path, Stamp | None]:
        """Return the experiment's folder, and its stamp if it holds any weights."""
        place = self.followed(self.home)
        if not has_weights(place):
            return self.home, None
        return place, read_stamp(place) or self.evidence(place)

    def aliases(self) -> list[Path]:
        return [p for p in outputs(self.args.share) if p != self.followed(p) == self.home]

    def check(self) -> str:
        """Stop if the experiment's run is from other inputs. Describe the user's own, if it is."""
        place, stamp = self.own()
        if not stamp:
            return ""
        lines = self.differences(stamp)
        bound = {name: stamp.inputs[name] for name in self.binding if name in stamp.inputs}
        acceptable = all(self.inputs[name] == value for name, value in bound.items())
        if self.args.accept and acceptable:
            return ""
        if stamp.done and acceptable and not any(map(Path.exists, place.glob(".*.json"))):
            length = [f"max_epoch: was {stamp.epochs}"] * (stamp.epochs != self.epochs)
            return "; ".join(["it is your own", *lines, *length]) if lines or length else ""
        if lines:
            self.check_upstream()  # inputs that are missing have not changed
            ways = ["Take the change back.", "Pass a new --tag NAME, to train beside it."]
            ways += ["Pass --accept_changes true, to keep it and go on with it."] * acceptable
            shared = "".join(f" {path} links to it." for path in self.aliases())
            ways += [f"Delete {self.home}, to train it anew.{shared}"]
            raise InputError(
                f"{place} was trained from other inputs, and is left as it is."
                + "".join(f"\n  {line}" for line in lines)
                + "\nThe ways forward:"
                + "".join(f"\n  {way}" for way in ways)
            )
        return ""

    def runs(self) -> dict[Path, Stamp]:
        """Return every run from these inputs, of any length, with the experiment's own first."""
        place, own = self.own()
        others = {path: stamp for path, stamp in self.siblings().items() if has_weights(path)}
        return ({place: own} if own else {}) | others

    def choose(self) -> Choice:
        place, own = self.own()
        if own and self.args.skip:
            causes = self.differences(own) + ["it is unfinished"] * (not own.done)
            return Choice(place, not causes, "; ".join(causes), usable=True)
        if foreign := self.check():
            return Choice(place, True, foreign, usable=True)
        exact = {path: stamp for path, stamp in self.runs().items() if stamp.epochs == self.epochs}
        if finished := [path for path, stamp in exact.items() if stamp.done]:
            return Choice(finished[0], True)
        if own and own.done and own.epochs > self.epochs:
            return Choice(place, True, f"it has {own.epochs} epochs")
        if not (own and place == self.home):
            place = next(iter(exact), self.home)
        if own and not (self.followed(place) / CHECKPOINT).exists():
            raise InputError(
                f"{place} cannot train on, as its {CHECKPOINT} is gone. Put that back, "
                "or pass a new --tag NAME, or delete the folder to train it anew."
            )
        return Choice(place, False)

    def accepting(self, stamp: Stamp) -> Stamp:
        """Have a stamp stand for today's inputs too."""
        if stamp.matches(self.inputs):
            return stamp
        return replace(stamp, accepted=[*stamp.accepted, self.inputs])

    def keep(self, choice: Choice) -> None:
        if not choice.usable:
            stamp = self.accepting(self.runs()[choice.place])
            if stamp != read_stamp(choice.place):
                with suppress(OSError):  # it may be somebody else's
                    stamp.write(choice.place)

    def relink(self, kept: Path) -> None:
        for path in self.aliases():
            link(path, kept)

    def make_way(self) -> None:
        """Free the experiment's name. What its folder holds is kept under another."""
        if self.followed(self.home) != self.home:
            self.home.unlink()
        elif self.home.exists():
            self.lock(self.home)
            if stamp := self.own()[1]:
                self.accepting(stamp).write(self.home)
            self.relink(kept := spare_name(self.home, last_epoch(self.home)))
            self.home.rename(kept)

    def share(self, place: Path) -> None:
        if place != self.home == self.followed(self.home):
            self.make_way()
        super().share(place)

    def make(self, place: Path) -> None:
        runs, own = self.runs(), self.own()[0]
        shorter = {
            path: stamp.epochs
            for path, stamp in runs.items()
            if (stamp.done or path == own) and (path / CHECKPOINT).exists()
            if stamp.epochs < self.epochs
        }
        source = place if place in runs else max(shorter, key=shorter.__getitem__, default=None)
        old = self.accepting(runs[source]) if source else Stamp(self.inputs)
        stamp = replace(old, done=False, found=False, epochs=self.epochs)
        if source and source != place:
            self.make_way()
            copy_run(source, place, stamp)
        elif old.done:
            copy_run(place, kept := spare_name(place, old.epochs), old)
            self.relink(kept)
        self.share(place)
        stamp.write(place)
        self.call()
        if not has_weights(place):
            raise InputError(f"Training wrote no weights to {place}. Check its options.")
        epochs = max(stamp.epochs, last_epoch(place))
        replace(stamp, done=True, epochs=epochs, time=time.time()).write(place)

    def run(self) -> None:
        """With no command, it only says whether the run is in the way."""
        if self.args.commands:
            return super().run()
        self.inputs = self.describe()
        self.check()
