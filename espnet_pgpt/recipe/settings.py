"""What a config and its overrides say, without the seconds that ESPnet's parser takes."""

import functools
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.files import read_yaml

DEFAULT_EPOCHS = 40
"""ESPnet's."""

HARMLESS = re.compile(
    r"num_workers|(valid_)?max_cache_\w+|log_\w+|num_att_plot|wandb_\w+|cudnn_\w+|dist_\w+"
    r"|use_(tensorboard|matplotlib|wandb|amp|tf32)|create_graph_in_tensorboard|detect_anomaly"
    r"|unused_parameters|gradient_as_bucket_view|keep_nbest_models|valid_batch_(size|bins|type)"
)
"""The options for loading, logging and hardware. Changing one does not make another run."""

RESERVED = ("resume", "output_dir", "config", "ngpu")


def scalar(text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(
            f"Cannot read the value {text}. Write it as YAML, with no spaces."
        ) from error


def overrides(words: list[str]) -> list[tuple[str, list[str]]]:
    """Return each `--name` with the words that follow it."""
    found: list[tuple[str, list[str]]] = []
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            found.append((name, [value] if equals else []))
        elif found:
            found[-1][1].append(word)
        else:
            raise InputError(f"`{' '.join(words)}` must begin with an option, such as --max_epoch.")
    return found


def update(section: Any, text: str) -> dict[str, Any]:
    """Apply `a.b=value` or a whole mapping, as ESPnet's `NestedDictAction` does."""
    section = dict(section) if isinstance(section, dict) else {}
    path, equals, value = text.partition("=")
    if not equals:
        return section | (given if isinstance(given := scalar(text), dict) else {text: None})
    key, dot, rest = path.partition(".")
    return section | {key: update(section.get(key), f"{rest}={value}") if dot else scalar(value)}


def read_settings(config: Path, arguments: str, replaced: Collection[str] = ()) -> dict[str, Any]:
    """Return a config's values, but for the `replaced`, after the options that override them."""
    settings = {name: value for name, value in read_yaml(config).items() if name not in replaced}
    for name, words in overrides(arguments.split()):
        if name in RESERVED:
            raise InputError(f"The recipe sets --{name} itself. Take it out of `{arguments}`.")
        if name.endswith("_conf"):
            settings[name] = functools.reduce(update, words, settings.get(name))
        elif name in ("init_param", "freeze_param", "best_model_criterion"):
            settings[name] = words
        else:
            settings[name] = scalar(words[0]) if len(words) == 1 else [*map(scalar, words)]
    return settings


def split_epochs(settings: dict[str, Any]) -> tuple[dict[str, Any], int]:
    """Return the settings that decide what is learnt, and `max_epoch`."""
    if not isinstance(epochs := settings.pop("max_epoch", DEFAULT_EPOCHS), int):
        raise InputError(f"max_epoch takes a whole number, not {epochs!r}.")
    return {k: v for k, v in settings.items() if not HARMLESS.fullmatch(str(k))}, epochs
