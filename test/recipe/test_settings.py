import argparse

from espnet2.utils.nested_dict_action import NestedDictAction
from hypothesis import given
from hypothesis import strategies as st

from espnet_pgpt.recipe.settings import update

KEYS = st.lists(st.sampled_from("ab"), min_size=1, max_size=3).map(".".join)
VALUES = st.sampled_from(["1", "0.5", "true", "null", "[[x],[y]]", "{a:1}", "text"])
WORDS = st.builds("{}={}".format, KEYS, VALUES) | st.just("{'a':2}")


@given(st.lists(WORDS, max_size=5))
def test_overrides_are_read_as_espnet_reads_them(words):
    parser, section = argparse.ArgumentParser(), {"a": {"b": 0}}
    parser.add_argument("--model_conf", action=NestedDictAction, default=section)
    for word in words:
        section = update(section, word)
    assert section == parser.parse_args([f"--model_conf={word}" for word in words]).model_conf
