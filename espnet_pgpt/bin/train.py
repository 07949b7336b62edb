"""Train one model with ESPnet's trainer: `train TASK [ESPnet's options]`."""

import pkgutil
import sys

from espnet_pgpt.recipe import legacy, stage

TASKS = {
    "tokenizer": "espnet_pgpt.tasks.tokenizer:TokenizerTask",
    "vocoder": "espnet_pgpt.tasks.vocoder:VocoderTask",
    "ar": "espnet_pgpt.tasks.ar:ARTask",
    "nar": "espnet_pgpt.tasks.nar:NARTask",
    "baseline": "espnet_pgpt.tasks.baseline:BaselineTask",
}


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(f"{__doc__}\nTASK is one of {', '.join(TASKS)}.")
    pkgutil.resolve_name(TASKS[sys.argv[1]]).main(cmd=legacy.with_todays_data(*sys.argv[1:]))


if __name__ == "__main__":
    stage.run(main)
