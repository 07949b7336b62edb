"""Building each model from its config, and then loading the frozen ones."""

import argparse
import pkgutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from espnet_pgpt.choices import frontend_choices
from espnet_pgpt.data.tokens import describe_tokens
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.extractor import FeatureExtractor
from espnet_pgpt.recipe.assemble import pretrained_vocoder
from espnet_pgpt.recipe.preflight import report, trainings
from espnet_pgpt.recipe.unpack import unpack
from espnet_pgpt.tasks import TASKS
from espnet_pgpt.tasks.rehearsal import rehearse
from espnet_pgpt.text.encoder import PHONEMES
from espnet_pgpt.utils.config import build, check
from espnet_pgpt.utils.files import read_yaml, write_yaml

SHAPE = {"streams": 2, "rvq_layers": 3, "codebook_size": 16}
"""Stands for the tokens of a tokenizer that is not built."""


@contextmanager
def blaming(source: object, problems: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # torch and ESPnet refuse a setting with any kind of error
        own = isinstance(error, InputError)
        problems.append(f"{source}: {error if own else f'{type(error).__name__}: {error}'}")


def without_weights(features: dict[str, Any]) -> dict[str, Any]:
    """Put a filterbank in each frozen model's place, so that no mistake waits for a download."""
    frozen = (role for role, conf in features.items() if {"weights", "upstream"} & set(conf or ()))
    return features | {role: {"type": "filterbank"} for role in frozen}


def check_frontends(features: dict[str, Any]) -> None:
    for role, conf in features.items():
        if role != "mel":
            check(*frontend_choices.split(conf), role)


def rehearse_all(args: argparse.Namespace, features: dict[str, Any], folder: Path) -> list[str]:
    """Return what is wrong. `folder` takes the files that earlier stages would have written."""
    files = {name: folder / f"made_up_{name}.yaml" for name in ("features", "text", "tokens")}
    write_yaml(files["features"], without_weights(features))
    write_yaml(files["text"], {"symbols": PHONEMES, "languages": ["en"], "bpemodel": None})
    write_yaml(files["tokens"], describe_tokens(SHAPE, ""))
    problems: list[str] = []
    for name, config, more in trainings(args):
        task = pkgutil.resolve_name(TASKS[name])
        words = ["--config", config]
        for option in {*task.files, *["text"] * (name == "tokenizer")}:
            words += [f"--{option}", str(files[option])]
        if (own := folder / f"{name}.yaml").exists():
            words += ["--model_conf_file", str(own)]
        with blaming(config + f" with --{name}_args '{more}'" * bool(more), problems):
            model = rehearse(task, [*words, *more.split()], args.ngpu)
            if name == "tokenizer":
                write_yaml(files["tokens"], describe_tokens(model.token_shape, ""))
            del model
    return problems


def build_all(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory(prefix=".", dir=".") as scratch:
        config, problems = args.features_config, list[str]()
        if args.pretrained:
            unpack(args.pretrained, Path(scratch))
            config = Path(scratch, "features.yaml")
        features, source = read_yaml(config), args.pretrained or config
        with blaming(source, problems):
            build(FeatureExtractor, without_weights(features), "features")
            if args.frozen:
                check_frontends(features)
        report(problems or rehearse_all(args, features, Path(scratch)))
        if args.pretrained_vocoder:
            with blaming(args.pretrained_vocoder, problems):
                pretrained_vocoder(args.pretrained_vocoder, features["mel"])
        if args.frozen and not problems:
            with blaming(source, problems):  # a pack's were read through S3PRL when it trained
                build(FeatureExtractor, features, "features", s3prl=not args.pretrained)
        report(problems)
