import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.config import build

type Weights = Mapping[str, float] | None


@dataclass
class Settings:
    width: int
    dropout: float = 0.0
    causal: bool = False
    streams: Sequence[Sequence[str]] = ()
    band: tuple[float, float] = (0.0, 1.0)
    steps: list[int] = field(default_factory=list)
    weights: Weights = None
    window: Literal["hann", "povey"] = "hann"


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("dropout", "1", 1.0),
        ("dropout", "1e-4", 0.0001),
        ("width", "4.5e5", 450000),
        ("causal", "yes", True),
        ("causal", "1", True),
        ("streams", "[[a], [b, c]]", [["a"], ["b", "c"]]),
        ("band", "[50, 1e3]", (50.0, 1000.0)),
        ("weights", "{mel: 5e-1}", {"mel": 0.5}),
        ("weights", "null", None),
        ("window", "povey", "povey"),
    ],
)
def test_values_pass_as_yaml_gives_them(key, typed, value):
    found = getattr(build(Settings, {"width": 8, key: yaml.safe_load(typed)}), key)
    assert repr(found) == repr(value)


def test_numpy_scalars_are_numbers():
    conf = {"width": np.int64(8), "dropout": np.float32(0.5), "causal": np.True_}
    assert repr(build(Settings, conf)) == repr(Settings(8, 0.5, True))


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("widht: 8", "Unknown setting `widht` in `ar`. Did you mean `width`?"),
        ("WIDTH: 8", "Did you mean `width`?"),
        ("3: 8", "Unknown setting `3` in `ar`. It has width, dropout, causal"),
        ("", "`ar` lacks `width`."),
        ("[8]", "`ar` must be `name: value` pairs, not [8]."),
        ("width: 8.5", "`width` in `ar` should be a valid integer, not 8.5."),
        ("width: yes", "a number, not True"),
        ("width:", "integer, not None"),
        ("dropout: 0,1", "number, not '0,1'"),
        ("causal: flase", "boolean, not 'flase'"),
        ("streams: [a, b]", "Sequence value, not 'a'"),
        ("steps: [1, 2, x]", "integer, not 'x'"),
        ("band: [1]", "`band` in `ar`: Field required"),
        ("weights: {mel: high}", "number, not 'high'"),
        ("window: han", "should be 'hann' or 'povey'"),
    ],
)
def test_a_wrong_setting_is_named(typed, message):
    with pytest.raises(InputError, match=re.escape(message)):
        build(Settings, yaml.safe_load(typed), "ar")


def test_what_the_code_gives_is_no_setting():
    assert build(Settings, None, width=8) == Settings(8)
    with pytest.raises(InputError, match="`width` in `Settings` follows from other settings"):
        build(Settings, {"width": 4}, width=8)


def test_open_keywords_are_checked_by_their_annotation():
    def total(*_, **parts: int):
        return sum(parts.values())

    assert build(total, {"a": 1, "b": 2}) == 3
    with pytest.raises(InputError, match="`b` in `total` should be a valid integer"):
        build(total, {"a": 1, "b": "two"})


def test_a_fault_in_the_factory_is_not_blamed_on_the_config():
    with pytest.raises(TypeError, match="unexpected keyword"):
        build(lambda: Settings(widht=8), {})


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)


@given(st.sampled_from(list(Settings.__annotations__)), VALUES)
def test_any_value_is_refused_by_name_or_taken_for_good(key, value):
    try:
        settings = build(Settings, {"width": 8, key: value})
    except InputError as error:
        assert f"`{key}`" in str(error)
    else:
        assert repr(build(Settings, vars(settings))) == repr(settings)
