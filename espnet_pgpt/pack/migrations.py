"""Bringing what earlier releases stored up to date."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from espnet_pgpt.errors import InputError
from espnet_pgpt.pack.archive import CARRIER_PATH

VOICE_MAKERS = {
    "1fc89552457aab8ab04196001ebcccca1debb03e5cb6059aeac6256918a1911e": "starter_format1",
}
"""The bundled packs that saved voices of format 1, by those voices' `space`."""


def migrate_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return a pack's `config.yaml` as this release writes it.

    The first packs named their carrier without a slash, which ESPnet cannot find on the Hub.
    """
    tts_conf = {**config["tts_conf"], "carrier": CARRIER_PATH}
    return {**config, "bpemodel": CARRIER_PATH, "tts_conf": tts_conf}


def maker_of_voice(space: str) -> Path:
    """Return the pack whose decoder can give a voice of format 1 the recording that it lacks."""
    if space not in VOICE_MAKERS:
        raise InputError(
            "The voice was saved by release 0.2.0 with another model. Use it with that model, or "
            "save it again from its recording: a new voice works with every model."
        )
    return Path(__file__).parents[1] / VOICE_MAKERS[space]
