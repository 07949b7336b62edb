"""ESPnet's table of classes by name, which other installed packages extend by entry points."""

from collections import UserDict
from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from espnet2.train.class_choices import ClassChoices

from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.config import build

INSTALLED = entry_points()


class LazyClasses(UserDict[str, Any]):
    """Imports a class when it is asked for, as each brings its own libraries."""

    def __getitem__(self, name: str) -> type:
        found = self.data[name]
        return found.load() if isinstance(found, EntryPoint) else found


class Choices(ClassChoices):
    """Our classes, each as `module:Class`, and those of the entry points `espnet_pgpt.<name>`."""

    def __init__(self, name: str, classes: Mapping[str, str], default: str | None = None) -> None:
        super().__init__(name, {}, default=default)
        group = f"espnet_pgpt.{name}"
        own = (EntryPoint(key, place, group) for key, place in classes.items())
        self.classes = LazyClasses(
            {p.name.lower(): p for p in (*INSTALLED.select(group=group), *own)}
        )

    def split(self, conf: Mapping[str, Any] | None) -> tuple[Any, dict[str, Any]]:
        """Return the class that a section names by `type`, and the section's other settings."""
        settings = dict(conf or {})
        name = str(settings.pop("type", self.default)).lower()
        if name not in self.classes:
            raise InputError(
                f"Unknown {self.name} type {name!r}: choose from {', '.join(self.classes)}, "
                "or install the package that has it."
            )
        return self.classes[name], settings

    def build(self, conf: Mapping[str, Any] | None, section: str = "", /, **given: Any) -> Any:
        """Build a section's class from its settings, and from what the code has `given`."""
        return build(*self.split(conf), section or self.name, **given)

    def package(self, conf: Mapping[str, Any] | None) -> str | None:
        """Return the installed package that a section's class comes from, unless it is ours."""
        found = self.classes.data.get(str((conf or {}).get("type")).lower())
        return found.dist.name if isinstance(found, EntryPoint) and found.dist else None
