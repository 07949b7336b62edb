"""Training the Coupled NAR."""

import argparse
from typing import Any, ClassVar

import torch

from espnet_pgpt.choices import nar_choices
from espnet_pgpt.data.tokens import token_shape
from espnet_pgpt.layers.sequences import padded
from espnet_pgpt.nar.model import CoupledNAR
from espnet_pgpt.tasks.base import Task
from espnet_pgpt.tasks.previews import Speak
from espnet_pgpt.tasks.prompts import Prompting, token_prompting
from espnet_pgpt.tasks.token_audio import TokenAudio, add_audio_arguments


class NARTask(Task):
    files: ClassVar = {"tokens": "The token dump's tokens.yaml"}
    required_data = ("tokens", "utt2spk")

    @classmethod
    def add_task_arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().add_task_arguments(parser)
        add_audio_arguments(parser)

    @classmethod
    def prompting(cls, args: argparse.Namespace) -> Prompting:
        return token_prompting(args.model_conf)

    @classmethod
    def build_model(cls, args: argparse.Namespace) -> CoupledNAR:
        return nar_choices.build(args.model_conf, "model_conf", **token_shape(args.tokens))

    @classmethod
    def build_preview(cls, args: argparse.Namespace, dataset: Any, key: str) -> Speak | None:
        """The utterance's true top tokens, with the layers that the NAR adds."""
        if not args.tokenizer:
            return None
        audio = TokenAudio(args, dataset, key)
        top = torch.tensor(dataset.loader_dict["tokens"][key][..., :1]).long()

        def speak(model: CoupledNAR) -> tuple[torch.Tensor, int]:
            prompt = audio.prompt[: model.prompt_frames]
            return audio(model.complete(*padded([prompt]), *padded([top]))[0])

        return speak
