"""`tokens.yaml`, which says what a token dump holds and which codebooks made it."""

from collections.abc import Mapping
from typing import Any

from espnet_pgpt.constants import check_format

PLAIN_FORMAT, F0_FORMAT = 1, 4
"""A dump's version is the first that could read it."""


def describe_tokens(shape: Mapping[str, int], fingerprint: str) -> dict[str, Any]:
    version = F0_FORMAT if shape.get("f0") else PLAIN_FORMAT
    return {"pgpt_format": version, "shape": dict(shape), "fingerprint": fingerprint}


def token_shape(description: Mapping[str, Any]) -> dict[str, Any]:
    """Return the dump's `streams`, `rvq_layers` and `codebook_size`, and any `f0`."""
    check_format(description.get("pgpt_format"), "The token dump")
    return description["shape"]
