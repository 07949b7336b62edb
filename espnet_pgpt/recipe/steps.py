"""A step makes one folder from its inputs, unless some folder already holds the result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from espnet_pgpt.recipe import outputs
from espnet_pgpt.recipe.stamps import STAMP, Inputs, Stamp, as_stored, changes, read_stamp
from espnet_pgpt.utils.files import replacing


class Unmade(Exception):
    """Something was asked of a step that has not run yet."""

    def __init__(self, step: "Step") -> None:
        self.step = step


class Choice(NamedTuple):
    place: Path
    current: bool
    note: str = ""


def is_alias(path: Path) -> bool:
    """Tell a link to a folder beside it from a user's link to another disk."""
    return path.is_symlink() and len(path.readlink().parts) == 1


def followed(path: Path) -> Path:
    return path.parent / path.readlink() if is_alias(path) else path


def aliases(folder: Path) -> list[Path]:
    return sorted(path for path in folder.parent.iterdir() if path != followed(path) == folder)


def link(path: Path, target: Path) -> None:
    with replacing(path) as temporary:
        temporary.symlink_to(target.name)


def family(folder: Path, name: str, below: str = "") -> Callable[[], list[Path]]:
    """Return a lister of every experiment's folder of one kind: `name`, `name_<tag>` and so on."""

    def members() -> list[Path]:
        found = [*folder.glob(name), *sorted(folder.glob(f"{name}[_.]*"))]
        return [path / below for path in found if not is_alias(path)]

    return members


@dataclass(eq=False)
class Step:
    """Output that can be made again. It is built beside the old, and swapped in.

    Attributes:
        names: Where it may go. It takes the first that no other experiment holds.
        inputs: All that decides the output. A function among them is called when it is needed.
        make: Writes the output to the folder given, going on from any part that is there.
        reads: The steps that `make` needs besides those that `inputs` ask.
        siblings: Lists the folders in which another experiment may have made it.
        fits: A further test of such a folder.
        wanted: Whether the step applies, where only an earlier one can tell.
        linked: Its name becomes a link when another experiment's folder is used.
        lenient: Outside the stages asked for, it is used even if it is out of date.
        optional: If it fails, the run goes on without it.
        result: What to point the user to, in the folder.
    """

    title: str
    names: Sequence[Path]
    inputs: Mapping[str, Any]
    make: Callable[[Path], object]
    _: KW_ONLY
    owner: str = ""
    reads: Sequence["Step"] = ()
    siblings: Callable[[], Iterable[Path]] = list
    fits: Callable[[Path], bool] = Path.exists
    wanted: Callable[[], bool] = lambda: True
    linked: bool = False
    lenient: bool = False
    optional: bool = False
    result: str = ""
    stage: int = field(default=0, init=False)
    found: Path | None = field(default=None, init=False)

    @property
    def place(self) -> Path:
        """The folder that holds the output."""
        if self.found is None:
            raise Unmade(self)
        return self.found

    def evaluate(self) -> tuple[Inputs, dict[str, "Step"]]:
        """Return the inputs that are known, and for each other the step that it waits for."""
        known, waiting = {}, {}
        for name, value in self.inputs.items():
            try:
                known[name] = as_stored(value() if callable(value) else value)
            except Unmade as unmade:
                waiting[name] = unmade.step
        return known, waiting

    def home(self) -> Path:
        for name in self.names[:-1]:
            stamp = read_stamp(name) or read_stamp(outputs.staging(name))
            if is_alias(name) or not stamp or stamp.owner == self.owner:
                return name
        return self.names[-1]

    def choose(self, inputs: Inputs) -> Choice:
        """Return the folder that is up to date, or else the one to work in. It writes nothing."""
        places = [place for place in (self.home(), *self.siblings()) if not is_alias(place)]
        for place in places:
            stamp = read_stamp(place)
            whole = stamp and stamp.done and stamp.matches(inputs) and outputs.is_whole(place)
            if whole and self.fits(place):
                return Choice(place, True)
        for place in places:
            if (stamp := read_stamp(outputs.staging(place))) and stamp.matches(inputs):
                return Choice(place, False)
        return Choice(self.home(), False)

    def as_it_stands(self, inputs: Inputs, complete: bool) -> Choice | None:
        """Return what later stages use when this one is not asked for."""
        if complete and (choice := self.choose(inputs)).current:
            return choice
        stamp = read_stamp(place := followed(self.home()))
        if self.lenient and stamp and stamp.done:
            changed = self.differences(stamp, inputs) if stamp.inputs else ["it is out of date"]
            return Choice(place, True, "; ".join(changed))
        return None

    def differences(self, stamp: Stamp, inputs: Inputs) -> list[str]:
        """Say how the inputs that are known differ from the nearest that a folder stands for."""
        unknown = self.inputs.keys() - inputs.keys()
        versions = (
            {name: value for name, value in version.items() if name not in unknown}
            for version in (stamp.inputs, *stamp.accepted)
        )
        return min((list(changes(version, inputs)) for version in versions), key=len)

    def claim(self, place: Path, inputs: Inputs) -> None:
        """Mark `place` as being made from `inputs`, so that no other run starts the same."""
        if is_alias(place):
            place.unlink()
        stamp = read_stamp(outputs.staging(place))
        if not stamp or not stamp.matches(inputs):
            self.discard(place)
            Stamp(inputs, owner=self.owner).write(outputs.staging(place))

    def discard(self, place: Path) -> None:
        (outputs.staging(place) / STAMP).unlink(missing_ok=True)  # so that no half is resumed
        outputs.discard(place)

    def run(self, place: Path, inputs: Inputs) -> None:
        built = outputs.staging(place)
        stamp = read_stamp(built)
        assert stamp is not None
        if not stamp.done:
            self.make(built)
            stamp.done = True
            stamp.write(built)
        outputs.swap(place, begin=lambda: Stamp(inputs, owner=stamp.owner).write(place))
        stamp.write(place)
        self.discard(place)

    def settle(self, place: Path, inputs: Inputs) -> None:
        """Give the experiment its own name for a folder that it shares."""
        home = self.home()
        free = is_alias(home) or not home.exists()
        if self.linked and free and place != followed(home) and place.parent == home.parent:
            link(home, place)


class InPlace(Step):
    """Output of a command that itself keeps the rule for files, such as `local/data.sh`."""

    def claim(self, place: Path, inputs: Inputs) -> None:
        Stamp(inputs, owner=self.owner).write(place)

    def run(self, place: Path, inputs: Inputs) -> None:
        self.make(place)
        Stamp(inputs, True, self.owner).write(place)
