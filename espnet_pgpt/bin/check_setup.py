"""Report unreadable configs and missing frozen weights, all at once and before any long work."""

import argparse
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.weights import find_weights
from espnet_pgpt.recipe import stage
from espnet_pgpt.utils.files import read_yaml


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", type=Path, nargs="*")
    parser.add_argument("--features_config", type=Path)
    args = parser.parse_args()
    problems = []
    for config in args.configs:
        try:
            read_yaml(config)
        except InputError as error:
            problems.append(str(error))
    for role, conf in read_yaml(args.features_config).items() if args.features_config else ():
        if "weights" in conf and not Path(conf["weights"]).is_dir():
            filename = "config.json" if conf.get("type") == "wav2vec2" else conf.get("filename")
            try:
                find_weights(conf["weights"], filename)
            except InputError as error:
                problems.append(f"`{role}` in {args.features_config}: {error}")
    if problems:
        raise InputError("\n".join(problems))


if __name__ == "__main__":
    stage.run(main)
