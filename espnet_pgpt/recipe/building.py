"""The preflight's job: each model is built from its config, and then the frozen ones are loaded."""

import pkgutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from espnet_pgpt.data.tokens import describe_tokens
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.extractor import FRONTENDS, FeatureExtractor
from espnet_pgpt.recipe.assemble import pretrained_vocoder
from espnet_pgpt.recipe.checks import report
from espnet_pgpt.recipe.options import Options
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
            settings = dict(conf)
            if (kind := settings.pop("type", None)) not in FRONTENDS:
                raise InputError(f"The `type` of `{role}` must be one of {', '.join(FRONTENDS)}.")
            check(pkgutil.resolve_name(FRONTENDS[kind]), settings, role)


def rehearse_all(
    options: Options, parts: Collection[str], features: dict[str, Any], folder: Path
) -> list[str]:
    """Return what is wrong. `folder` takes the files that earlier stages would have written."""
    files = {name: folder / f"made_up_{name}.yaml" for name in ("features", "text", "tokens")}
    write_yaml(files["features"], without_weights(features))
    write_yaml(files["text"], {"symbols": PHONEMES, "languages": ["en"], "bpemodel": None})
    write_yaml(files["tokens"], describe_tokens(SHAPE, ""))
    problems: list[str] = []
    for name in (name for name in TASKS if name in parts):
        config, more = getattr(options, f"{name}_config"), getattr(options, f"{name}_args")
        task = pkgutil.resolve_name(TASKS[name])
        words = ["--config", config]
        for option in {*task.files, *["text"] * (name == "tokenizer")}:
            words += [f"--{option}", str(files[option])]
        if (own := folder / f"{name}.yaml").exists():
            words += ["--model_conf_file", str(own)]
        with blaming(config + f" with --{name}_args '{more}'" * bool(more), problems):
            model = rehearse(task, [*words, *more.split()], options.ngpu * options.num_nodes)
            if name == "tokenizer":
                write_yaml(files["tokens"], describe_tokens(model.token_shape, ""))
            del model
    return problems


def build_all(options: Options, parts: Collection[str]) -> None:
    """Check `parts`, which are names of tasks, `features` and `pretrained_vocoder`."""
    with tempfile.TemporaryDirectory(prefix=".", dir=options.expdir) as scratch:
        config, problems = Path(options.features_config), list[str]()
        if options.pretrained:
            unpack(options.pretrained, Path(scratch))
            config = Path(scratch, "features.yaml")
        features, source = read_yaml(config), options.pretrained or config
        with blaming(source, problems):
            build(FeatureExtractor, without_weights(features), "features")
            if "features" in parts:
                check_frontends(features)
        report(problems or rehearse_all(options, parts, features, Path(scratch)))
        if "pretrained_vocoder" in parts:
            with blaming(options.vocoder_config, problems):
                pretrained_vocoder(Path(options.vocoder_config), features["mel"])
        if "features" in parts and not problems:
            with blaming(source, problems):  # a pack's were read through S3PRL when it trained
                build(FeatureExtractor, features, "features", s3prl=not options.pretrained)
        report(problems)
