"""Training the Parallel AR."""

import argparse
from typing import ClassVar

from espnet_pgpt.ar.model import ParallelAR
from espnet_pgpt.ar.variants import build_ar
from espnet_pgpt.data.tokens import token_shape
from espnet_pgpt.tasks.base import Task


class ARTask(Task):
    files: ClassVar = {"tokens": "The token dump's tokens.yaml", "text": "The table's text.yaml"}
    required_data = ("text", "durations", "tokens", "prompt")

    @classmethod
    def build_model(cls, args: argparse.Namespace) -> ParallelAR:
        symbols = len(args.text["symbols"])
        return build_ar(args.model_conf, "model_conf", symbols=symbols, **token_shape(args.tokens))
