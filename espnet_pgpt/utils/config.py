"""Settings that users write, and those that training stores."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from typeguard import TypeCheckError

from espnet_pgpt.constants import check_format
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import read_yaml


def build[T](factory: Callable[..., T], conf: Mapping[str, Any], **given: Any) -> T:
    """Call `factory`, and report a misspelt, missing or mistyped setting at any depth."""
    try:
        return factory(**conf, **given)
    except TypeCheckError as error:
        raise InputError(f"Check the config: {error}.") from error
    except TypeError as error:
        if re.search("unexpected keyword argument|required positional argument", str(error)):
            raise InputError(f"Check the config: {error}.") from error
        raise


def read_training_config(checkpoint: Path) -> dict[str, Any]:
    """Return the config that ESPnet saved beside a checkpoint."""
    path = checkpoint.with_name("config.yaml")
    config = read_yaml(path)
    check_format(config.get("pgpt_format"), path)
    return config
