"""What can be seen of a run's needs without building a model, checked all at once."""

import argparse
import difflib
import importlib.util
from collections.abc import Iterable, Iterator
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.pack.archive import is_hub_name
from espnet_pgpt.recipe.settings import read_settings
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.tasks import TASKS
from espnet_pgpt.utils.config import build

LICENCES = """
    unknown other afl-3.0 agpl-3.0 apache-2.0 artistic-2.0 bigcode-openrail-m
    bigscience-bloom-rail-1.0 bigscience-openrail-m bsd bsd-2-clause bsd-3-clause bsd-3-clause-clear
    bsl-1.0 c-uda cc cc-by-2.0 cc-by-2.5 cc-by-3.0 cc-by-4.0 cc-by-nc-2.0 cc-by-nc-3.0 cc-by-nc-4.0
    cc-by-nc-nd-3.0 cc-by-nc-nd-4.0 cc-by-nc-sa-2.0 cc-by-nc-sa-3.0 cc-by-nc-sa-4.0 cc-by-nd-4.0
    cc-by-sa-3.0 cc-by-sa-4.0 cc0-1.0 cdla-permissive-1.0 cdla-permissive-2.0 cdla-sharing-1.0
    creativeml-openrail-m ecl-2.0 epl-1.0 epl-2.0 etalab-2.0 eupl-1.1 eupl-1.2 gfdl gpl gpl-2.0
    gpl-3.0 isc lgpl lgpl-2.1 lgpl-3.0 lgpl-lr lppl-1.3c mit mpl-2.0 ms-pl ncsa odbl odc-by ofl-1.1
    openmdw-1.0 openrail openrail++ osl-3.0 pddl postgresql unlicense wtfpl zlib
""".split()
"""The names that the Hub takes in a card, but for those of single vendors' models."""


def report(problems: Iterable[str]) -> None:
    if found := list(problems):
        raise InputError("\n".join(found))


def trainings(args: argparse.Namespace) -> list[tuple[str, str, str]]:
    """Return each task that will train, with its config and the options that override it."""
    named = ((task, vars(args)[f"{task}_config"], vars(args)[f"{task}_args"]) for task in TASKS)
    return [(task, config, words) for task, config, words in named if config]


def problems(args: argparse.Namespace) -> Iterator[str]:
    if args.license not in LICENCES:
        (nearest,) = difflib.get_close_matches(args.license.lower(), LICENCES, 1, 0)
        yield f"--license: the Hub has no `{args.license}`. Did you mean {nearest}, or other?"
    for task, config, words in trainings(args):
        settings = read_settings(Path(config), words)
        for path in (Path(value.partition(":")[0]) for value in settings.get("init_param") or ()):
            if not path.exists():
                yield f"init_param of the {task}: {path} does not exist."
        if args.nar_config and (settings.get("model_conf") or {}).get("all_layers"):
            yield "This AR predicts every layer, so it takes no NAR: pass --nar_config ''."
    if args.inference_config:
        settings = read_settings(Path(args.inference_config), args.inference_args)
        build(Decoding, settings, f"{args.inference_config} {args.inference_args}".strip())
    if args.whisper and not importlib.util.find_spec("jiwer"):
        yield "Scoring needs espnet_pgpt's `score` extra. Install it, or pass --whisper ''."
    if args.whisper and not Path(args.whisper).is_dir() and not is_hub_name(args.whisper):
        yield f"--whisper: {args.whisper} is neither a folder nor a name on the Hub."
