"""Training the Parallel Tokenizer."""

import argparse
import functools
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch

from espnet_pgpt.constants import PAUSE
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.extractor import ROLES, FeatureExtractor
from espnet_pgpt.tasks.base import Task, yaml_file
from espnet_pgpt.text.encoder import TextEncoder
from espnet_pgpt.tokenizer.model import ParallelTokenizer
from espnet_pgpt.utils.config import build


class Preprocessor:
    """What the loader's workers do, so that no GPU waits for it: spell the text, and run CAM++."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.features = {k: v for k, v in args.features.items() if k in ("mel", "teacher")}
        self.encoder = TextEncoder(**args.text) if args.model_conf.get("phonetic") else None

    @functools.cached_property
    def extractor(self) -> FeatureExtractor:  # an ONNX session cannot be handed to a worker
        return FeatureExtractor(**self.features)

    def __call__(self, key: str, data: dict[str, Any]) -> dict[str, np.ndarray]:
        text = data.pop("text", "")
        if self.encoder is not None:
            try:
                data["text"] = np.array(self.encoder(text))
            except InputError:  # the alignment stage lists the utterance with its reason
                data["text"] = np.array([PAUSE])
        if "teacher" in self.features and "prompt_speech" in data:
            speech = torch.from_numpy(data["prompt_speech"])
            data["prompt_teacher"] = self.extractor(speech, ["teacher"])["teacher"].numpy()
        return data


class TokenizerTask(Task):
    files: ClassVar = {"features": "The recipe's features.yaml"}
    optional_data = (
        *("speech", "prompt_speech"),
        *("mel", "prompt_mel", *ROLES, "prompt_teacher"),
        *("speaker_id", "text"),
    )

    @classmethod
    def add_task_arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().add_task_arguments(parser)
        parser.add_argument("--speakers", type=int, default=0, help="How many ids speaker_id has")
        parser.add_argument("--text", type=yaml_file, help="The table's text.yaml, for `phonetic`")
        parser.set_defaults(unused_parameters=True)  # the streams' are, after `stream_steps`

    @classmethod
    def build_preprocess_fn(cls, args: argparse.Namespace, train: bool) -> Callable[..., Any]:
        return Preprocessor(args)

    @classmethod
    def build_model(cls, args: argparse.Namespace) -> ParallelTokenizer:
        text = vars(args).get("text")
        if args.model_conf.get("phonetic") and not text:
            raise InputError("`phonetic` needs the transcripts: pass --text, and `text` as data.")
        sizes = {"speakers": args.speakers, "symbols": len(text["symbols"]) if text else 0}
        extractor = build(FeatureExtractor, args.features)
        return build(ParallelTokenizer, args.model_conf, extractor=extractor, **sizes)
