"""Training HiFi-GAN."""

import argparse
import functools
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch
from espnet2.tasks.abs_task import optim_classes

from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.frontend.extractor import normalize_level
from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.tasks.base import Task
from espnet_pgpt.tasks.trainer import GANTrainer
from espnet_pgpt.utils.config import build
from espnet_pgpt.vocoder.hifigan import HiFiGAN


def cut_segment(
    key: str, data: dict[str, np.ndarray], samples: int, random: bool
) -> dict[str, np.ndarray]:
    """Bring an utterance to the level that the flow's mels have, and keep one segment."""
    speech = normalize_level(torch.from_numpy(data["speech"])).numpy()
    speech = np.pad(speech, (0, max(0, samples - len(speech))))
    slack = len(speech) - samples
    start = int(torch.randint(slack + 1, ())) if random else slack // 2
    return {"speech": speech[start : start + samples]}


class VocoderTask(Task):
    trainer = GANTrainer
    num_optimizers = 2
    files: ClassVar = {"features": "The recipe's features.yaml"}
    required_data = ("speech",)

    @classmethod
    def add_task_arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().add_task_arguments(parser)
        parser.add_argument("--segment_frames", type=int, default=24, help="An example's length")
        # Each turn leaves the other side's parameters unused.
        parser.set_defaults(
            unused_parameters=True, best_model_criterion=[("valid", "mel_loss", "min")]
        )

    @classmethod
    def build_preprocess_fn(cls, args: argparse.Namespace, train: bool) -> Callable[..., Any]:
        samples = args.segment_frames * MelSpectrogram(**args.features["mel"]).fs // FRAME_RATE
        return functools.partial(cut_segment, samples=samples, random=train)

    @classmethod
    def build_model(cls, args: argparse.Namespace) -> HiFiGAN:
        return build(HiFiGAN, args.model_conf, mel=build(MelSpectrogram, args.features["mel"]))

    @classmethod
    def build_optimizers(
        cls, args: argparse.Namespace, model: HiFiGAN
    ) -> list[torch.optim.Optimizer]:
        return [
            optim_classes[args.optim](model.generator.parameters(), **args.optim_conf),
            optim_classes[args.optim2](model.discriminator.parameters(), **args.optim2_conf),
        ]
