"""What can be seen of a run's needs without building a model, checked all at once."""

import importlib.util
from collections.abc import Iterable, Iterator
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.weights import find_weights
from espnet_pgpt.pack.archive import is_hub_name
from espnet_pgpt.recipe.launcher import runner
from espnet_pgpt.recipe.options import Options
from espnet_pgpt.recipe.settings import is_pretrained, read_settings
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.utils.config import build
from espnet_pgpt.utils.files import read_yaml

TRAINING_STAGES = {"tokenizer": 5, "vocoder": 6, "ar": 9, "nar": 10, "baseline": 12}


def report(problems: Iterable[str]) -> None:
    if found := list(problems):
        raise InputError("\n".join(found))


def unreadable(configs: Iterable[Path]) -> Iterator[str]:
    for config in configs:
        try:
            read_yaml(config)
        except InputError as error:
            yield str(error)


def missing_weights(features_config: Path) -> Iterator[str]:
    for role, conf in read_yaml(features_config).items():
        if "weights" in conf and not Path(conf["weights"]).is_dir():
            filename = "config.json" if conf.get("type") == "wav2vec2" else conf.get("filename")
            try:
                find_weights(conf["weights"], filename, conf.get("sha256"))
            except InputError as error:
                yield f"`{role}` in {features_config}: {error}"


def check_configs(configs: Iterable[Path], features_config: Path | None) -> None:
    report([*unreadable(configs), *(missing_weights(features_config) if features_config else ())])


def training_problems(options: Options) -> Iterator[str]:
    if options.vocoder_args and is_pretrained(options.vocoder_config):
        yield (
            f"{options.vocoder_config} trains nothing, so it takes no --vocoder_args. "
            "For HiFi-GAN, pass --vocoder_config conf/train_vocoder.yaml."
        )
    for task, stage in TRAINING_STAGES.items():
        config, words = getattr(options, f"{task}_config"), getattr(options, f"{task}_args")
        if config and options.stage <= stage <= options.stop_stage:
            settings, _ = read_settings(config, words, bool(options.pretrained))
            for path in (
                Path(value.partition(":")[0]) for value in settings.get("init_param") or ()
            ):
                if not path.exists():
                    yield f"init_param of the {task}: {path} does not exist."
            if options.nar_config and (settings.get("model_conf") or {}).get("all_layers"):
                yield "This AR predicts every layer, so it takes no NAR: pass --nar_config ''."


def decoding_problems(options: Options) -> Iterator[str]:
    if options.inference_config:
        build(Decoding, read_yaml(Path(options.inference_config)), options.inference_config)
    elif not options.pretrained:
        yield "--inference_config may be '' only with --pretrained, whose settings it then takes."


def checks_tokenizer(options: Options) -> bool:
    asked = options.stage <= TRAINING_STAGES["tokenizer"] <= options.stop_stage
    return asked and options.check_tokenizer and not options.pretrained


def scoring_problems(options: Options) -> Iterator[str]:
    if not importlib.util.find_spec("jiwer"):
        yield "Scoring needs espnet_pgpt's `score` extra. Install it, or pass --whisper ''."
    if not Path(options.whisper).is_dir() and not is_hub_name(options.whisper):
        yield f"--whisper: {options.whisper} is neither a folder nor a name on the Hub."


def check_setup(options: Options) -> None:
    first, last = options.stage, options.stop_stage
    if last < 4:
        return
    tasks = [*TRAINING_STAGES, "inference", "baselines"] + ["features"] * (not options.pretrained)
    report(unreadable(Path(c) for task in tasks if (c := getattr(options, f"{task}_config"))))
    problems = [*training_problems(options)]
    if first <= 11 <= last:
        problems += decoding_problems(options)
    if options.whisper and (first <= 12 <= last or checks_tokenizer(options)):
        problems += scoring_problems(options)
    if options.num_nodes > 1 and runner("cuda")[0] == "run.pl":
        problems += [f"--num_nodes {options.num_nodes} needs a scheduler. Choose one in cmd.sh."]
    report(problems)
