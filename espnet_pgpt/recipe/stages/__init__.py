"""The stages that pgpt.sh lists. Each yields its steps by name, and runs none of them."""

import pkgutil
from collections.abc import Sequence

from espnet_pgpt.recipe.experiment import Experiment
from espnet_pgpt.recipe.options import Options


def plan(stages: Sequence[tuple[int, str]], options: Options) -> Experiment:
    """Gather the steps up to `stop_stage`. A stage is named as `module:function`."""
    experiment = Experiment(options)
    for number, stage in stages:
        if number <= options.stop_stage:
            for name, step in pkgutil.resolve_name(f"{__name__}.{stage}")(experiment):
                step.stage, experiment.steps[name] = number, step
    return experiment
