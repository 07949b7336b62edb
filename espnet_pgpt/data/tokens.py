"""`tokens.yaml`, which says what a token dump holds and which codebooks made it."""

from collections.abc import Mapping
from typing import Any

from espnet_pgpt.constants import check_format

TOKEN_FORMAT = 1
"""A dump's own version. Later formats changed nothing in it."""


def describe_tokens(shape: Mapping[str, int], fingerprint: str) -> dict[str, Any]:
    return {"pgpt_format": TOKEN_FORMAT, "shape": dict(shape), "fingerprint": fingerprint}


def token_shape(description: Mapping[str, Any]) -> dict[str, Any]:
    """Return the dump's `streams`, `rvq_layers` and `codebook_size`."""
    check_format(description.get("pgpt_format"), "The token dump")
    return description["shape"]
