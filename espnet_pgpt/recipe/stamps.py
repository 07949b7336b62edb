"""A folder's record of what it was made from."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from espnet_pgpt.recipe.digests import PREFIX
from espnet_pgpt.recipe.outputs import read_record, write_record

STAMP = ".stamp.json"

type Inputs = dict[str, Any]
"""Settings and digests by name, in JSON's types. Neither code nor a version is among them."""


@dataclass
class Stamp:
    """`.stamp.json`.

    Attributes:
        owner: The experiment that made it.
        epochs: For a training run, how far it goes.
        accepted: Later inputs, under which the user chose to keep a training run.
    """

    inputs: Inputs
    done: bool = False
    owner: str = ""
    epochs: int = 0
    accepted: list[Inputs] = field(default_factory=list)

    def matches(self, inputs: Inputs) -> bool:
        return inputs == self.inputs or inputs in self.accepted

    def accepting(self, inputs: Inputs) -> "Stamp":
        return self if self.matches(inputs) else replace(self, accepted=[*self.accepted, inputs])

    def write(self, folder: Path) -> None:
        write_record(folder / STAMP, asdict(self))


def read_stamp(folder: Path) -> Stamp | None:
    record = read_record(folder / STAMP)
    return Stamp(**record) if record else None


def as_stored(value: Any) -> Any:
    return json.loads(json.dumps(value, default=str))


def changes(old: Mapping[str, Any], new: Mapping[str, Any], within: str = "") -> Iterator[str]:
    """Yield a line for each value that differs, at any depth."""
    for key in {**old, **new}:
        name, before, now = within + key, old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(now, dict):
            yield from changes(before, now, "" if name == "settings" else f"{name}.")
        elif before != now or (key in old) != (key in new):
            shown = [json.dumps(side[key]) if key in side else "not set" for side in (old, new)]
            opaque = PREFIX in "".join(shown)
            yield f"{name}: changed" if opaque else f"{name}: was {shown[0]}, is now {shown[1]}"
