"""Training the Coupled NAR."""

import argparse
from typing import ClassVar

from espnet_pgpt.data.tokens import token_shape
from espnet_pgpt.nar.model import CoupledNAR
from espnet_pgpt.tasks.base import Task
from espnet_pgpt.tasks.prompts import Prompting, token_prompting
from espnet_pgpt.utils.config import build


class NARTask(Task):
    files: ClassVar = {"tokens": "The token dump's tokens.yaml"}
    required_data = ("tokens", "utt2spk")

    @classmethod
    def prompting(cls, args: argparse.Namespace) -> Prompting:
        return token_prompting(args.model_conf)

    @classmethod
    def build_model(cls, args: argparse.Namespace) -> CoupledNAR:
        return build(CoupledNAR, args.model_conf, "model_conf", **token_shape(args.tokens))
