"""The options of `run.sh`. Their defaults and their help are in pgpt.sh."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from espnet_pgpt.errors import InputError


@dataclass(frozen=True)
class Options:
    stage: int
    stop_stage: int
    tag: str
    inference_tag: str
    accept_changes: bool
    check_tokenizer: bool
    ngpu: int
    num_nodes: int
    nj: int
    dumpdir: Path
    expdir: Path
    corpus: str
    local_data_opts: str
    pretrained: str
    pretrained_share: float
    train_set: str
    valid_set: str
    test_sets: str
    min_wav_duration: float
    max_wav_duration: float
    token_type: str
    nbpe: int
    cache_features: bool
    split_size: int
    features_config: str
    tokenizer_config: str
    vocoder_config: str
    ar_config: str
    nar_config: str
    inference_config: str
    tokenizer_args: str
    vocoder_args: str
    ar_args: str
    nar_args: str
    ar_checkpoint: str
    nar_checkpoint: str
    vocoder_checkpoint: str
    builtin_voice: str
    pack_dtype: str
    whisper: str
    score_args: str
    baselines: str
    baselines_config: str
    baseline_config: str
    baseline_args: str
    corpus_credit: str
    license: str
    hf_repo: str
    hf_public: bool

    @classmethod
    def parse(cls, words: Iterable[str]) -> Self:
        """Read `name=value` words."""
        given = dict(word.split("=", 1) for word in words)
        return cls(**{f.name: convert(f.name, given[f.name], f.type) for f in fields(cls)})

    def words(self) -> list[str]:
        """Return what `parse` reads."""
        spelt = {k: str(v).lower() if isinstance(v, bool) else v for k, v in vars(self).items()}
        return [f"{name}={value}" for name, value in spelt.items()]

    @property
    def sets(self) -> list[str]:
        """The sets that training reads."""
        return list(dict.fromkeys([self.train_set, self.valid_set]))

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(self.test_sets.split()))

    @property
    def device(self) -> str:
        return "cuda" if self.ngpu else "cpu"


NAME = r"\w[\w.+-]*"
FORMS: list[tuple[tuple[object, ...], str, str]] = [
    (("nj", "num_nodes", "split_size"), "[1-9][0-9]*", "a number from 1 up"),
    (("pretrained_share",), r"0|0?\.[0-9]+|1(\.0*)?", "a number from 0 to 1"),
    ((int,), "[0-9]+", "a whole number"),
    ((float,), r"[0-9]*\.?[0-9]+", "a number"),
    ((bool,), "true|false", "true or false"),
    ((Path,), ".+", "a folder"),
    (("tag", "inference_tag"), f"({NAME})?", "a name of letters, digits and _.+-"),
    (("train_set", "valid_set"), NAME, "the name of a folder in data/"),
    (("test_sets",), rf"\s*({NAME}(\s+|$))*", "names of folders in data/"),
    (("token_type",), "phn|bpe", "phn or bpe"),
    (("pack_dtype",), "float32|float16", "float32 or float16"),
    (("features_config", "tokenizer_config", "ar_config"), ".+", "a file"),
    (("ar_checkpoint", "nar_checkpoint"), ".+", "a file's name"),
]
"""What the options of each name or type must look like."""


def convert(name: str, text: str, kind: Any) -> Any:
    for subjects, pattern, description in FORMS:
        if (name in subjects or kind in subjects) and not re.fullmatch(pattern, text):
            raise InputError(f"--{name} takes {description}, not '{text}'.")
    return text == "true" if kind is bool else kind(text)
