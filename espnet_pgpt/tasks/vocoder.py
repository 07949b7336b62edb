"""Training HiFi-GAN."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from espnet2.tasks.abs_task import optim_classes
from espnet2.train.gan_trainer import GANTrainerOptions
from espnet2.utils.build_dataclass import build_dataclass
from torch.nn.functional import pad

from espnet_pgpt.constants import VOCODER_UTTERANCES
from espnet_pgpt.frontend.extractor import normalize_level
from espnet_pgpt.frontend.mel import MelSpectrogram
from espnet_pgpt.tasks.base import Task
from espnet_pgpt.tasks.previews import Speak
from espnet_pgpt.tasks.trainer import GANTrainer
from espnet_pgpt.utils.config import build
from espnet_pgpt.vocoder.hifigan import HiFiGAN


@dataclass(frozen=True)
class Segments:
    """Cuts `frames` of an utterance, at the level that the decoder's mels have, with their mel.

    That is the tokenizer's predicted `mel` for a `predicted_share` of the examples, and for all
    in validation. A true one is taken with its context, as the generator will meet it.
    """

    transform: MelSpectrogram
    frames: int
    predicted_share: float
    train: bool

    def __call__(self, key: str, data: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        hop, steps = self.transform.hop_length, self.frames * self.transform.steps_per_frame
        speech = normalize_level(torch.from_numpy(data["speech"]))
        slack = len(speech) // hop - steps
        start = int(torch.randint(max(slack, 0) + 1, ())) if self.train else max(slack, 0) // 2
        margin = -(-self.transform.n_fft // (2 * hop))
        speech = pad(speech, (margin * hop, (margin + max(0, -slack)) * hop))
        speech = speech[start * hop :][: (steps + 2 * margin) * hop]
        wanted = not self.train or torch.rand(()) < self.predicted_share
        if "mel" in data and wanted and slack >= 0:
            mel = data["mel"][start : start + steps]
        else:
            mel = self.transform(speech)[margin:-margin].numpy()
        return {"speech": speech[margin * hop : -margin * hop].numpy(), "mel": mel}


@dataclass
class VocoderOptions(GANTrainerOptions):
    mel_epochs: int


class VocoderTrainer(GANTrainer):
    """Leaves the discriminators out of the first `mel_epochs`."""

    @classmethod
    def build_options(cls, args: argparse.Namespace) -> VocoderOptions:
        return build_dataclass(VocoderOptions, args)

    @classmethod
    def train_one_epoch(cls, **arguments: Any) -> bool:
        model = getattr(arguments["model"], "module", arguments["model"])
        model.adversarial = arguments["reporter"].get_epoch() > arguments["options"].mel_epochs
        return super().train_one_epoch(**arguments)


class VocoderTask(Task):
    trainer = VocoderTrainer
    num_optimizers = 2
    files: ClassVar = {"features": "The recipe's features.yaml"}
    required_data = ("speech",)
    optional_data = ("mel",)

    @classmethod
    def add_task_arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().add_task_arguments(parser)
        add = parser.add_argument
        add("--segment_frames", type=int, default=24, help="An example's length")
        add("--mel_epochs", type=int, default=0, help="The first epochs have the mel loss alone")
        add("--predicted_share", type=float, default=0.0, help="Of the mels, the tokenizer's")
        add("--max_utterances", type=int, default=VOCODER_UTTERANCES, help="With predicted mels")
        parser.set_defaults(
            unused_parameters=True,  # each turn leaves the other side's unused
            best_model_criterion=[("valid", "mel_loss", "min")],
            cudnn_deterministic=False,  # ESPnet's advice for GANs
            cudnn_benchmark=True,  # every batch has one shape
        )

    @classmethod
    def build_preprocess_fn(cls, args: argparse.Namespace, train: bool) -> Callable[..., Any]:
        mel = build(MelSpectrogram, args.features["mel"], "mel")
        return Segments(mel, args.segment_frames, args.predicted_share, train)

    @classmethod
    def build_preview(cls, args: argparse.Namespace, dataset: Any, key: str) -> Speak:
        """The whole utterance, from its predicted mel if there is one."""
        data = {name: torch.tensor(table[key]) for name, table in dataset.loader_dict.items()}

        def speak(model: HiFiGAN) -> tuple[torch.Tensor, int]:
            mel = data["mel"] if "mel" in data else model.mel(normalize_level(data["speech"]))
            return model.generator(mel.float().T[None])[0, 0], model.mel.fs

        return speak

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
