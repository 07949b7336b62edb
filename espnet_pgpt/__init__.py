"""Parallel GPT, zero-shot text-to-speech, as an ESPnet plugin."""

import os
from typing import TYPE_CHECKING, Any

from espnet_pgpt.constants import VERSION
from espnet_pgpt.errors import InputError

if TYPE_CHECKING:
    from espnet_pgpt.synthesis.api import ParallelGPT
    from espnet_pgpt.synthesis.tokens import Tokens

__all__ = ["InputError", "ParallelGPT", "Tokens", "register"]
__version__ = VERSION

# ONNX Runtime reports to Microsoft, unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def register() -> None:
    """Add our classes to ESPnet's and S3PRL's tables, so that stock `Text2Speech` loads a pack."""
    from espnet2.tasks.tts import tts_choices

    from espnet_pgpt.frontend.upstreams import register_upstreams
    from espnet_pgpt.synthesis.espnet_tts import ParallelGPTTTS
    from espnet_pgpt.tasks.base import register_training

    register_training()
    register_upstreams()
    tts_choices.classes["parallel_gpt"] = ParallelGPTTTS


def __getattr__(name: str) -> Any:
    if name in ("ParallelGPT", "Tokens"):  # imported on first use, as they bring torch
        from espnet_pgpt.synthesis import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
