"""Check a run's settings, build its models from their configs, and fetch the frozen ones."""

import argparse
from pathlib import Path

from espnet_pgpt.recipe import preflight, program
from espnet_pgpt.tasks import TASKS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    for name in (*TASKS, "inference"):
        add(f"--{name}_config")
        add(f"--{name}_args", default="")
    add("--features_config", type=Path)
    add("--frozen", action="store_true", help="load its frozen models too")
    add("--pretrained", help="the pack to fine-tune, which brings its own features")
    add("--pretrained_vocoder", type=Path, metavar="CONFIG")
    add("--ngpu", type=int, default=0, help="over all nodes")
    add("--whisper")
    add("--license", default="unknown")
    args = parser.parse_args()
    preflight.report(preflight.problems(args))
    if args.frozen or args.pretrained_vocoder or preflight.trainings(args):
        from espnet_pgpt.recipe.rehearsing import build_all  # which takes seconds

        build_all(args)


if __name__ == "__main__":
    program.run(main)
