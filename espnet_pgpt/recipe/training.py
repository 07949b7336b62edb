"""The rule for training: a run is resumed or reused, and never restarted or overwritten."""

import os
import re
import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe.stamps import STAMP, Inputs, Stamp, read_stamp
from espnet_pgpt.recipe.steps import Choice, Step, aliases, followed, is_alias, link

CHECKPOINT, UNRECORDED = "checkpoint.pth", "unrecorded"


class Conflict(InputError):
    """A trained model is in the way."""


def has_weights(folder: Path) -> bool:
    return any(map(Path.exists, folder.glob("*.pth")))


def last_epoch(folder: Path) -> int:
    found = (re.fullmatch(r"(\d+)epoch\.pth", path.name) for path in folder.glob("*.pth"))
    return max((int(match[1]) for match in found if match), default=0)


def copy_run(source: Path, target: Path) -> None:
    """Copy a run but for its stamp. Weights are hard-linked: the trainer never writes into them."""
    target.mkdir(exist_ok=True)
    for path in sorted(source.glob("[!.]*")):
        copy = target / path.name
        if path.suffix == ".pth" and not path.is_symlink():
            with suppress(OSError):  # a file system with no hard links
                copy.hardlink_to(path)
        if path.is_file() and not os.path.lexists(copy):
            shutil.copy2(path, copy, follow_symlinks=False)


def keep_finished(folder: Path, epochs: int) -> Path:
    """Copy a finished run that is about to train on to `<folder>.epoch<n>`."""
    kept = folder.with_name(f"{folder.name}.epoch{epochs}")
    while kept.exists():
        kept = kept.with_name(f"{kept.name}+")
    copy_run(folder, kept)
    return kept


@dataclass(eq=False, kw_only=True)
class Training(Step):
    """A training run, which works in its own folder. Its length is not among its inputs.

    Attributes:
        accept: Keep a run whose inputs have changed, and go on with it.
        binding: The inputs without which the weights mean nothing. No change to them is accepted.
        renews: Whether training anew voids the models that learn from this one's output.
        evidence: Tells what it can of the inputs of a run that has no stamp.
    """

    max_epoch: Callable[[], int]
    accept: bool = False
    binding: Collection[str] = ()
    renews: bool = False
    evidence: Callable[[Path], Stamp] = lambda _: Stamp({})
    linked: bool = True

    @property
    def epochs(self) -> int:
        return self.max_epoch()

    def own(self, inputs: Inputs) -> tuple[Path, Stamp | None]:
        """Return the experiment's folder, and its stamp if it holds any weights."""
        place = followed(self.home())
        if not has_weights(place):
            return self.home(), None
        if not (stamp := read_stamp(place)):
            stamp = self.evidence(place)
            stamp.inputs = inputs | stamp.inputs | {UNRECORDED: True}
        return place, stamp

    def differences(self, stamp: Stamp, inputs: Inputs) -> list[str]:
        unknown = "nothing records what data it learnt from"
        lines = super().differences(stamp, inputs)
        return [unknown if line.startswith(UNRECORDED) else line for line in lines]

    def check(self, inputs: Inputs, void: Collection[str] = ()) -> None:
        """Stop if the experiment's run is from other inputs. Those in `void` will change."""
        place, stamp = self.own(inputs)
        if not stamp:
            return
        lines = self.differences(stamp, inputs) + [f"{n}: would be made anew" for n in void]
        fixed = {name: inputs[name] for name in self.binding if name in inputs}
        acceptable = not void and all(stamp.inputs.get(n) == v for n, v in fixed.items())
        if lines and not (self.accept and acceptable):
            ways = ["Take the change back.", "Pass a new --tag NAME, to train beside it."]
            ways += ["Pass --accept_changes true, to keep it and go on with it."] * acceptable
            shared = "".join(f" {path} links to it." for path in aliases(self.home()))
            ways += [f"Delete {self.home()}, to train it anew.{shared}"]
            raise Conflict(
                f"{place} was trained from other inputs, and is left as it is."
                + "".join(f"\n  {line}" for line in lines)
                + "\nThe ways forward:"
                + "".join(f"\n  {way}" for way in ways)
            )

    def runs(self, inputs: Inputs) -> dict[Path, Stamp]:
        """Return every run from these inputs, of any length, with the experiment's own first."""
        place, own = self.own(inputs)
        others = ((sibling, read_stamp(sibling)) for sibling in self.siblings())
        runs = {place: own} if own else {}
        for sibling, stamp in others:
            if stamp and stamp.matches(inputs) and (has_weights(sibling) or not stamp.done):
                runs.setdefault(sibling, stamp)
        return runs

    def choose(self, inputs: Inputs) -> Choice:
        self.check(inputs)
        place, own = self.own(inputs)
        exact = {p: stamp for p, stamp in self.runs(inputs).items() if stamp.epochs == self.epochs}
        if finished := [path for path, stamp in exact.items() if stamp.done]:
            return Choice(finished[0], True)
        if own and own.done and own.epochs > self.epochs:
            return Choice(place, True, f"it has {own.epochs} epochs")
        if not (own and place == self.home()):
            place = next(iter(exact), self.home())
        if not is_alias(place) and has_weights(place) and not (place / CHECKPOINT).exists():
            raise Conflict(
                f"{place} cannot train on, as its {CHECKPOINT} is gone. Put that back, "
                "or pass a new --tag NAME, or delete the folder to train it anew."
            )
        return Choice(place, False)

    def as_it_stands(self, inputs: Inputs, complete: bool) -> Choice | None:
        place, own = self.own(inputs)
        if own and own.done:
            return Choice(place, True, "; ".join(self.differences(own, inputs)))
        runs = self.runs(inputs) if complete and not own else {}
        finished = (p for p, stamp in runs.items() if stamp.done and stamp.epochs == self.epochs)
        return next((Choice(path, True) for path in finished), None)

    def start(self, inputs: Inputs) -> Path | None:
        """Return the longest finished run that a new one can go on from."""
        shorter = {
            path: stamp.epochs
            for path, stamp in self.runs(inputs).items()
            if stamp.done and stamp.epochs < self.epochs and (path / CHECKPOINT).exists()
        }
        return max(shorter, key=shorter.__getitem__, default=None)

    def begins_anew(self, inputs: Inputs) -> bool:
        return not any(map(has_weights, self.runs(inputs)))

    def claim(self, place: Path, inputs: Inputs) -> None:
        if is_alias(place) or not has_weights(place):
            source = self.start(inputs)
            stamp = self.runs(inputs)[source] if source else Stamp(inputs)
            (place if is_alias(place) else place / STAMP).unlink(missing_ok=True)
            if source:
                copy_run(source, place)
        elif (stamp := self.runs(inputs)[place]).done:
            stamp.write(kept := keep_finished(place, stamp.epochs))
            for path in aliases(place):
                link(path, kept)
        replace(stamp.accepting(inputs), done=False, epochs=self.epochs).write(place)

    def run(self, place: Path, inputs: Inputs) -> None:
        self.make(place)
        if not has_weights(place):
            raise InputError(f"Training wrote no weights to {place}. Check its options.")
        stamp = read_stamp(place)
        assert stamp is not None
        replace(stamp, done=True, epochs=max(stamp.epochs, last_epoch(place))).write(place)

    def settle(self, place: Path, inputs: Inputs) -> None:
        if not (stamp := self.runs(inputs)[place]).matches(inputs):
            stamp.accepting(inputs).write(place)
        super().settle(place, inputs)
