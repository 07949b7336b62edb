"""Building an S3PRL upstream without running code from its checkpoint.

Left alone, S3PRL unpickles some checkpoints in full, and passes settings that it finds in
others, such as `conv_feature_layers`, to `eval`.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import torch
from torch.serialization import load, safe_globals

from espnet_pgpt.errors import InputError

HARMLESS = re.compile(r"[\d\s\[\](),+*]+|self\.[\w.\[\]]+|torchaudio\.compliance\.kaldi\.\w+")
"""What S3PRL has cause to evaluate: layer sizes, its own modules, and a kind of Kaldi features."""


def load_weights_only(path: Any, *_: Any, **__: Any) -> Any:
    try:
        with safe_globals([argparse.Namespace]):  # the settings of older upstreams
            return load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # the unpickler's depend on the bytes
        raise InputError(
            f"{path} is damaged, or holds more than weights. If it is a download, delete it "
            "and run again."
        ) from error


def evaluate_harmless(text: object) -> Any:
    if not (isinstance(text, str) and HARMLESS.fullmatch(text)):
        raise InputError(f"Its checkpoint has code in place of a setting: {text!r:.80}.")
    caller = sys._getframe(1)
    return eval(text, caller.f_globals, caller.f_locals)


@contextmanager
def running_no_code() -> Iterator[None]:
    """Guard `torch.load`, and `eval` in the upstreams' modules, which `s3prl.hub` has imported."""
    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(torch, "load", load_weights_only))
        for name, module in list(sys.modules.items()):
            if name.startswith("s3prl.upstream."):
                guard = mock.patch.object(module, "eval", evaluate_harmless, create=True)
                stack.enter_context(guard)
        yield
