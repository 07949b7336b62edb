"""The neural vocoders, by their `type`. Each is imported only for a model that has it."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from torch import Tensor, nn

from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.mel import MelSpectrogram


class Kind(NamedTuple):
    build: Callable[..., nn.Module]  # from `mel` and the rest of a pack's `vocoder` section
    freeze: Callable[[Any], object]  # once its weights are loaded
    run: Callable[[Any, Tensor], Tensor]  # a log-mel `(steps, n_mels)` to its samples


def split_section(section: Mapping[str, Any]) -> tuple[Kind, dict[str, Any]]:
    """Return the kind that a pack's `vocoder` section names, and the settings for its `build`."""
    settings = dict(section)
    match settings.pop("type", "hifigan"):
        case "hifigan":
            from espnet_pgpt.vocoder.hifigan import build_generator, freeze_generator, run_generator

            return Kind(build_generator, freeze_generator, run_generator), settings
        case "vocos":
            from espnet_pgpt.vocoder.vocos import Vocos

            return Kind(Vocos, Vocos.eval, Vocos.forward), settings
        case other:
            raise InputError(f"This release has no vocoder of type {other!r}. Upgrade espnet_pgpt.")


def load_pretrained(
    mel: MelSpectrogram, type: Literal["vocos"], weights: str
) -> tuple[dict[str, Any], nn.Module]:
    """Take a config such as `conf/vocos.yaml`. Return a pack's `vocoder` section, and the model."""
    from espnet_pgpt.vocoder.vocos import read_pretrained

    settings, model = read_pretrained(mel, weights)
    return {"type": type} | settings, model
