"""Training the Parallel Tokenizer."""

import argparse
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from espnet2.tasks.abs_task import optim_classes

from espnet_pgpt.choices import tokenizer_choices
from espnet_pgpt.constants import GRADES, PAUSE, POOR
from espnet_pgpt.data.tables import iter_table
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.extractor import ROLES, FeatureExtractor
from espnet_pgpt.tasks.balance import BalancedSampler, table_of
from espnet_pgpt.tasks.base import Task, yaml_file
from espnet_pgpt.tasks.previews import Speak
from espnet_pgpt.tasks.prompts import Prompting
from espnet_pgpt.text.encoder import TextEncoder
from espnet_pgpt.tokenizer.model import without_learning
from espnet_pgpt.tokenizer.training import TrainableTokenizer
from espnet_pgpt.utils.config import build, read_training_config

ADVERSARIAL_BETAS = (0.5, 0.9)
"""With more momentum, the postnet and its discriminator chase each other in circles."""


class Preprocessor:
    """What the loader's workers do, so that no GPU waits for it: spell the text, and run CAM++."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.features = {k: v for k, v in args.features.items() if k in ("mel", "teacher")}
        self.encoder = TextEncoder(**args.text) if args.model_conf.get("phonetic") else None
        self.grade = vars(args).get("grade")

    @functools.cached_property
    def extractor(self) -> FeatureExtractor:  # an ONNX session cannot be handed to a worker
        return FeatureExtractor(**self.features)

    def __call__(self, key: str, data: dict[str, Any]) -> dict[str, np.ndarray]:
        text = data.pop("text", "")
        data.pop("utt2spk", None)
        if self.grade is not None:
            data.setdefault("grade", np.array([self.grade]))
        if self.encoder is not None:
            try:
                sounds = [n for n in self.encoder(text) if n not in self.encoder.marks]
                data["text"] = np.take(self.encoder.toneless, sounds)
            except InputError:  # the alignment stage lists the utterance with its reason
                data["text"] = np.array([PAUSE])
        if "teacher" in self.features and "speech" in data:
            # It hears the recording that the speaker encoder does.
            speech = torch.from_numpy(data.get("prompt_speech", data["speech"]))
            data["teacher"] = self.extractor(speech, ["teacher"])["teacher"].numpy()
        return data


class TokenizerTask(Task):
    files: ClassVar = {"features": "The recipe's features.yaml"}
    optional_data = ("speech", "mel", *ROLES, "utt2spk", "speaker_id", "text", "grade")

    @classmethod
    def add_task_arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().add_task_arguments(parser)
        parser.add_argument("--speakers", type=int, default=0, help="How many ids speaker_id has")
        parser.add_argument("--text", type=yaml_file, help="The table's text.yaml, for `phonetic`")
        parser.add_argument(
            "--speaker_balance",
            type=float,
            default=0.0,
            help="0 draws every second equally often, and 1 every speaker",
        )
        parser.add_argument(
            "--poor_weight", type=float, default=1.0, help="Multiplies how often grade 2 is drawn"
        )
        parser.add_argument(
            "--grade", type=int, choices=range(GRADES), help="Of a set with no utt2grade; default 0"
        )
        parser.add_argument(
            "--warp", type=float, help="Replaces augmentation.warp, also a fine-tuned pack's"
        )
        parser.set_defaults(unused_parameters=True)  # the streams' are, after `stream_steps`

    @classmethod
    def prompting(cls, args: argparse.Namespace) -> Prompting | None:
        """For a decoder that `reads_frames`, the prompt is another part of the same utterance."""
        attention = (args.model_conf.get("flow") or {}).get("attention")
        if attention is not None or args.model_conf.get("timbre") is not None:
            return None
        return Prompting({"prompt_speech": "speech", "prompt_mel": "mel", "teacher": "teacher"})

    @classmethod
    def build_preprocess_fn(cls, args: argparse.Namespace, train: bool) -> Callable[..., Any]:
        return Preprocessor(args)

    @classmethod
    def build_sequence_iter_factory(
        cls, args: argparse.Namespace, iter_options: Any, mode: str
    ) -> Any:
        factory = super().build_sequence_iter_factory(args, iter_options, mode)
        balanced = mode == "train" and (args.speaker_balance or args.poor_weight != 1)
        if balanced and (speakers := table_of(iter_options, "speaker_id")):
            frames = {k: int(n) for k, n in iter_table(Path(iter_options.shape_files[0]))}
            grades = table_of(iter_options, "grade")
            factors = {key: args.poor_weight for key in grades if int(grades[key]) == POOR}
            factory.sampler = BalancedSampler(
                list(factory.sampler), speakers, args.speaker_balance, frames, factors
            )
        return factory

    @classmethod
    def build_optimizers(
        cls, args: argparse.Namespace, model: TrainableTokenizer
    ) -> list[torch.optim.Optimizer]:
        if model.postnet is None:
            return super().build_optimizers(args, model)
        adversaries = set(model.postnet.parameters())
        groups = [
            {"params": [p for p in model.parameters() if p not in adversaries]},
            {"params": list(model.postnet.parameters()), "betas": ADVERSARIAL_BETAS},
        ]
        return [optim_classes[args.optim](groups, **args.optim_conf)]

    @classmethod
    def build_model(cls, args: argparse.Namespace) -> TrainableTokenizer:
        text = vars(args).get("text")
        if args.model_conf.get("phonetic") and not text:
            raise InputError("`phonetic` needs the transcripts: pass --text, and `text` as data.")
        sizes = {"speakers": args.speakers, "symbols": len(text["symbols"]) if text else 0}
        extractor = build(FeatureExtractor, args.features)
        conf = dict(args.model_conf)
        if (warp := vars(args).get("warp")) is not None:
            conf["augmentation"] = (conf.get("augmentation") or {}) | {"warp": warp}
        return tokenizer_choices.build(conf, "model_conf", extractor=extractor, **sizes)

    @classmethod
    def load_to_run(cls, checkpoint: Path) -> TrainableTokenizer:
        """Load it without S3PRL and the quantizer's library, which take seconds to import."""
        config = read_training_config(checkpoint)
        features, conf = config["features"] | {"s3prl": False}, config["model_conf"]
        return cls.load(checkpoint, features=features, model_conf=without_learning(conf))

    @classmethod
    def build_preview(cls, args: argparse.Namespace, dataset: Any, key: str) -> Speak:
        """Resynthesis from the utterance's own tokens, heard through Griffin-Lim."""
        data = {name: torch.from_numpy(value) for name, value in dataset[key][1].items()}

        def speak(model: TrainableTokenizer) -> tuple[torch.Tensor, int]:
            extractor = model.extractor
            features = extractor(data["speech"], model.inputs) if "speech" in data else data
            return extractor.mel.griffin_lim(model.reconstruct(features)), extractor.fs

        return speak
