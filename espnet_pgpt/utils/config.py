"""Settings that users write, and those that training stores.

The typed signature of a class or function is the schema of its section of a config.
"""

import difflib
import functools
import inspect
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from espnet_pgpt.constants import check_format
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import read_yaml

EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d{1,2}")
"""PyYAML reads `4.5e5` as text."""


def build[T](
    factory: Callable[..., T], conf: Mapping[str, Any] | None, section: str = "", /, **given: Any
) -> T:
    """Call `factory` with a user's `conf`, once it is checked, and with what the code has `given`.

    Errors name the `section` of the config, or else the factory.
    """
    return factory(**check(factory, conf, section or factory.__name__, given), **given)


def check(
    factory: Callable[..., Any],
    conf: Mapping[str, Any] | None,
    section: str,
    given: Collection[str] = (),
) -> dict[str, Any]:
    """Return `conf` in the types that `factory` declares, or name its first wrong setting."""
    conf = {} if conf is None else conf
    if not isinstance(conf, Mapping):
        raise InputError(f"`{section}` must be `name: value` pairs, not {conf!r}.")
    parameters = inspect.signature(factory, eval_str=True).parameters.values()
    others = next((p for p in parameters if p.kind is p.VAR_KEYWORD), None)
    named = (p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
    settings = {p.name: p for p in named if p.name not in given}
    checked = {}
    for key, value in conf.items():
        if key in given:
            raise InputError(f"`{key}` in `{section}` follows from other settings: remove it.")
        parameter = settings.get(key, others)
        if parameter is None or not isinstance(key, str):
            nearest = difflib.get_close_matches(str(key).lower(), settings, n=1)
            hint = f"Did you mean `{nearest[0]}`?" if nearest else f"It has {', '.join(settings)}."
            raise InputError(f"Unknown setting `{key}` in `{section}`. {hint}")
        checked[key] = convert(value, parameter, f"`{key}` in `{section}`")
    for name, parameter in settings.items():
        if parameter.default is parameter.empty and name not in conf:
            raise InputError(f"`{section}` lacks `{name}`.")
    return checked


@functools.cache
def validator(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(tuple[kind], config={"arbitrary_types_allowed": True})


def convert(value: Any, parameter: inspect.Parameter, name: str) -> Any:
    """Return `value` in the parameter's type, if that keeps its meaning."""
    kind = Any if parameter.annotation is parameter.empty else parameter.annotation
    if isinstance(parameter.default, bool) and kind is int:  # as ESPnet declares some flags
        kind = bool
    if kind is int and isinstance(value, str) and EXPONENT.fullmatch(value):
        value = float(value)
    if kind in (int, float) and isinstance(value, bool):
        raise InputError(f"{name} should be a number, not {value}.")
    try:
        return validator(kind).validate_python((value,))[0]
    except ValidationError as error:
        first = error.errors()[0]
        wanted = first["msg"].removeprefix("Input ").partition(", unable")[0].partition(", got")[0]
        joint = " " if wanted.startswith("should") else ": "
        raise InputError(f"{name}{joint}{wanted}, not {first['input']!r}.") from None


def read_training_config(checkpoint: Path) -> dict[str, Any]:
    """Return the config that ESPnet saved beside a checkpoint."""
    path = checkpoint.with_name("config.yaml")
    config = read_yaml(path)
    check_format(config.get("pgpt_format"), path)
    return config
