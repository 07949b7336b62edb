"""Settings that users write, and those that training stores.

The typed signature of a class or function is the schema of its section of a config.
"""

import difflib
import inspect
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeAliasType, Union, get_args, get_origin

from espnet_pgpt.constants import check_format
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import read_yaml

EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")
"""PyYAML reads `1e-4` and `4.5e5` as text."""

NAMES = {
    bool: "true or false",
    int: "an integer",
    float: "a number",
    str: "text",
    NoneType: "null",
}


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
        # ESPnet declares some of its flags as integers.
        flag = isinstance(parameter.default, bool) and parameter.annotation is int
        kind = bool if flag else parameter.annotation
        try:
            checked[key] = convert(value, kind)
        except TypeError:
            raise InputError(
                f"`{key}` in `{section}` must be {describe(kind)}, not {value!r}."
            ) from None
    for name, parameter in settings.items():
        if parameter.default is parameter.empty and name not in conf:
            raise InputError(f"`{section}` lacks `{name}`: give {describe(parameter.annotation)}.")
    return checked


def unpack(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    """Split an annotation such as `list[int]` into its outer type and its arguments."""
    if isinstance(kind, TypeAliasType):
        return unpack(kind.__value__)
    outer = get_origin(kind) or kind
    return UnionType if outer is Union else outer, get_args(kind)


def convert(value: Any, kind: Any) -> Any:
    """Return `value` as a `kind` if that keeps its meaning, and else raise `TypeError`."""
    outer, inner = unpack(kind)
    if outer in (Any, inspect.Parameter.empty):
        return value
    if outer is UnionType:
        for option in inner:
            with suppress(TypeError):
                return convert(value, option)
    elif outer is Literal:
        if value in inner:
            return value
    elif outer is bool:
        if value in (False, True):
            return bool(value)
    elif outer in (int, float):
        number = float(value) if isinstance(value, str) and EXPONENT.fullmatch(value) else value
        real = isinstance(number, Real) and not isinstance(number, bool)
        if real and (outer is float or isinstance(number, Integral) or float(number).is_integer()):
            return outer(number)
    elif outer in (Sequence, list, tuple):
        if isinstance(value, list | tuple):
            fixed = outer is tuple and inner and ... not in inner
            kinds = inner if fixed else (inner or (Any,))[:1] * len(value)
            if len(kinds) == len(value):
                return (type(value) if outer is Sequence else outer)(map(convert, value, kinds))
    elif outer in (Mapping, dict):
        if isinstance(value, Mapping):
            keys, values = inner or (Any, Any)
            return {convert(k, keys): convert(v, values) for k, v in value.items()}
    elif isinstance(value, outer):
        return value
    raise TypeError(value)


def describe(kind: Any) -> str:
    """Say what an annotation asks for, in the terms of YAML."""
    outer, inner = unpack(kind)
    if outer is UnionType:
        return ", or ".join(map(describe, inner))
    if outer is Literal:
        return f"one of {', '.join(map(str, inner))}"
    if outer is tuple and inner and ... not in inner:
        return f"a list [{', '.join(map(describe, inner))}]"
    if outer in (Sequence, list, tuple):
        return f"a list [{describe(inner[0])}, ...]" if inner else "a list"
    if outer in (Mapping, dict):
        return f"pairs {{name: {describe(inner[1] if inner else Any)}}}"
    return NAMES.get(outer, "a value")


def read_training_config(checkpoint: Path) -> dict[str, Any]:
    """Return the config that ESPnet saved beside a checkpoint."""
    path = checkpoint.with_name("config.yaml")
    config = read_yaml(path)
    check_format(config.get("pgpt_format"), path)
    return config
