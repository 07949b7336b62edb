"""Training the Parallel Tokenizer."""

import argparse
from typing import ClassVar

from espnet_pgpt.data.config import build
from espnet_pgpt.frontend.extractor import ROLES, FeatureExtractor
from espnet_pgpt.tasks.base import Task
from espnet_pgpt.tokenizer.model import ParallelTokenizer


class TokenizerTask(Task):
    files: ClassVar = {"features": "The recipe's features.yaml"}
    optional_data = (
        *("speech", "prompt_speech"),
        *("mel", "prompt_mel", *ROLES, "prompt_teacher"),
        "speaker_id",
    )

    @classmethod
    def add_task_arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().add_task_arguments(parser)
        parser.add_argument("--speakers", type=int, default=0, help="How many ids speaker_id has")
        parser.set_defaults(unused_parameters=True)  # the streams' are, after `stream_steps`

    @classmethod
    def build_model(cls, args: argparse.Namespace) -> ParallelTokenizer:
        extractor = build(FeatureExtractor, args.features)
        return build(
            ParallelTokenizer, args.model_conf, extractor=extractor, speakers=args.speakers
        )
