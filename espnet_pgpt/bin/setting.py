"""Print a config's value, or nothing if it is off: `setting CONFIG OVERRIDES a.b [DEFAULT]`."""

import sys
from pathlib import Path
from typing import Any

from espnet_pgpt.recipe import program
from espnet_pgpt.recipe.settings import read_settings


def main() -> None:
    config, overrides, name, default = [*sys.argv[1:], ""][:4]
    value: Any = read_settings(Path(config), overrides)
    for key in name.split("."):
        value = value.get(key, default) if isinstance(value, dict) else default
    print(dict(sorted(value.items())) if isinstance(value, dict) else value or "")


if __name__ == "__main__":
    program.run(main)
