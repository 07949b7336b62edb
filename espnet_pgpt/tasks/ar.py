"""Training the Parallel AR."""

import argparse
from typing import Any, ClassVar

import torch

from espnet_pgpt.ar.generation import generate
from espnet_pgpt.ar.model import ParallelAR
from espnet_pgpt.ar.requests import Request
from espnet_pgpt.choices import ar_choices
from espnet_pgpt.data.tokens import token_shape
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.tasks.balance import BalancedSampler, table_of
from espnet_pgpt.tasks.base import Task
from espnet_pgpt.tasks.previews import Speak
from espnet_pgpt.tasks.prompts import Prompting, token_prompting
from espnet_pgpt.tasks.token_audio import TokenAudio, add_audio_arguments
from espnet_pgpt.text.encoder import TextEncoder
from espnet_pgpt.text.marks import MARKS, QUESTION


class ARTask(Task):
    files: ClassVar = {"tokens": "The token dump's tokens.yaml", "text": "The table's text.yaml"}
    required_data = ("text", "durations", "tokens", "utt2spk")

    @classmethod
    def add_task_arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().add_task_arguments(parser)
        add_audio_arguments(parser)
        parser.add_argument(
            "--question_balance",
            type=float,
            default=0.0,
            help="at 0 every utterance is equally likely, and at 1 half are yes-no questions",
        )

    @classmethod
    def build_sequence_iter_factory(
        cls, args: argparse.Namespace, iter_options: Any, mode: str
    ) -> Any:
        factory = super().build_sequence_iter_factory(args, iter_options, mode)
        if mode == "train" and args.question_balance and QUESTION in args.text["symbols"]:
            mark = str(args.text["symbols"].index(QUESTION))
            asks = {key: mark in ids.split() for key, ids in table_of(iter_options, "text").items()}
            factory.sampler = BalancedSampler(list(factory.sampler), asks, args.question_balance)
        return factory

    @classmethod
    def prompting(cls, args: argparse.Namespace) -> Prompting:
        return token_prompting(args.model_conf)

    @classmethod
    def build_model(cls, args: argparse.Namespace) -> ParallelAR:
        symbols = len(args.text["symbols"])
        model = ar_choices.build(
            args.model_conf, "model_conf", symbols=symbols, **token_shape(args.tokens)
        )
        if args.model_conf.get("tones"):
            model.text_embedding.toneless.copy_(torch.tensor(TextEncoder(**args.text).toneless))
        return model

    @classmethod
    def build_preview(cls, args: argparse.Namespace, dataset: Any, key: str) -> Speak | None:
        """The utterance's text, spoken freely and decoded from the layers that the AR gives."""
        if not args.tokenizer:
            return None
        audio, text = TokenAudio(args, dataset, key), torch.tensor(dataset.loader_dict["text"][key])
        marks = [index for index, symbol in enumerate(args.text["symbols"]) if symbol in MARKS]

        def speak(model: ParallelAR) -> tuple[torch.Tensor, int]:
            request = Request(text, audio.prompt[: model.prompt_frames], marks=marks)
            (said,) = generate(model, [request], Decoding().samplers(audio.tokenizer))
            return audio(said.tokens)

        return speak
