"""Report unreadable configs and missing frozen weights, all at once and before any long work."""

from collections.abc import Iterable
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.weights import find_weights
from espnet_pgpt.utils.files import read_yaml


def check_configs(configs: Iterable[Path], features_config: Path | None) -> None:
    problems = []
    for config in configs:
        try:
            read_yaml(config)
        except InputError as error:
            problems.append(str(error))
    for role, conf in read_yaml(features_config).items() if features_config else ():
        if "weights" in conf and not Path(conf["weights"]).is_dir():
            filename = "config.json" if conf.get("type") == "wav2vec2" else conf.get("filename")
            try:
                find_weights(conf["weights"], filename)
            except InputError as error:
                problems.append(f"`{role}` in {features_config}: {error}")
    if problems:
        raise InputError("\n".join(problems))
