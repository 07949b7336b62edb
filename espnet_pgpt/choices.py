"""The parts that a config or a pack chooses by `type`. See docs/tutorial.md for adding one."""

from collections.abc import Mapping
from typing import Any

from espnet_pgpt.frontend.choices import frontend_choices
from espnet_pgpt.utils.registry import Choices

__all__ = ["ar_choices", "frontend_choices", "nar_choices", "tokenizer_choices", "vocoder_choices"]

tokenizer_choices = Choices(
    "tokenizer",
    {"parallel_tokenizer": "espnet_pgpt.tokenizer.training:TrainableTokenizer"},
    default="parallel_tokenizer",
)
ar_choices = Choices("ar", {"parallel_ar": "espnet_pgpt.ar.model:ParallelAR"}, "parallel_ar")
nar_choices = Choices("nar", {"coupled_nar": "espnet_pgpt.nar.model:CoupledNAR"}, "coupled_nar")
vocoder_choices = Choices(
    "vocoder",
    {
        "hifigan": "espnet_pgpt.vocoder.hifigan:Generator",
        "vocos": "espnet_pgpt.vocoder.vocos:Vocos",
    },
    default="hifigan",
)


def packages(conf: Mapping[str, Any]) -> list[str]:
    """Return the other packages whose classes a pack's settings name."""
    models = tokenizer_choices, ar_choices, nar_choices, vocoder_choices
    found = [table.package(conf[table.name]) for table in models]
    found += map(frontend_choices.package, conf["features"].values())
    return sorted(set(filter(None, found)))
