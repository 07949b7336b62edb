"""Train one model with ESPnet's trainer: `train TASK [ESPnet's options]`."""

import pkgutil
import sys

from espnet_pgpt.recipe import legacy, stage
from espnet_pgpt.tasks import TASKS


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(f"{__doc__}\nTASK is one of {', '.join(TASKS)}.")
    pkgutil.resolve_name(TASKS[sys.argv[1]]).main(cmd=legacy.with_todays_data(*sys.argv[1:]))


if __name__ == "__main__":
    stage.run(main)
