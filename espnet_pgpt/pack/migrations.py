"""Bringing what earlier releases stored up to date."""

from collections.abc import Mapping
from typing import Any

from espnet_pgpt.pack.archive import CARRIER_PATH


def migrate_config(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return a pack's `config.yaml` as this release writes it.

    The first packs named their carrier without a slash, which ESPnet cannot find on the Hub.
    """
    tts_conf = {**config["tts_conf"], "carrier": CARRIER_PATH}
    return {**config, "bpemodel": CARRIER_PATH, "tts_conf": tts_conf}
