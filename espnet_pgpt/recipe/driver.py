"""A whole run of a recipe: the stages that pgpt.sh lists, for one experiment."""

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from espnet_pgpt.recipe.checks import check_setup
from espnet_pgpt.recipe.launcher import JobFailed, call
from espnet_pgpt.recipe.locks import locked
from espnet_pgpt.recipe.migration import adopt
from espnet_pgpt.recipe.options import Options
from espnet_pgpt.recipe.preflight import run_preflight
from espnet_pgpt.recipe.runner import Runner
from espnet_pgpt.recipe.stages import plan

DOWNLOAD = Path("local/download.sh")


def run_stages(stages: Sequence[tuple[int, str]], options: Options) -> None:
    """Run those of the `stages`, given by number and name, that the options ask for."""
    check_setup(options)
    run_preflight(options)
    with locked(options.expdir / "migration"):
        adopt(stages, options)
    if options.stage <= 1 and os.access(DOWNLOAD, os.X_OK):
        with locked(Path("downloads")):  # here, as a cluster's nodes may have no network
            call(DOWNLOAD, options.corpus, *options.local_data_opts.split())
    steps = plan(stages, options).steps.values()
    Runner(list(steps), options.stage, options.expdir).run()


def run_recipe(stages: Sequence[tuple[int, str]], options: Options) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        run_stages(stages, options)
    except JobFailed:
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command goes on from here.")
