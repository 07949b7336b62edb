"""Making the AR's and the NAR's tokens audible while they train, before there is a pack."""

import argparse
from pathlib import Path

import torch
from torch import Tensor

from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.data.tables import Follower
from espnet_pgpt.layers.sequences import padded
from espnet_pgpt.synthesis.f0 import F0Stream
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.tasks.prompts import PromptedDataset
from espnet_pgpt.tasks.tokenizer import TokenizerTask


def add_audio_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tokenizer", help="Its checkpoint, for audio in TensorBoard")
    parser.add_argument("--recordings", help="The validation set's wav.scp, likewise")


class TokenAudio:
    """The tokenizer's decoder and Griffin-Lim, in the voice of a validation utterance's prompt."""

    def __init__(self, args: argparse.Namespace, dataset: PromptedDataset, key: str) -> None:
        self.tokenizer = tokenizer = TokenizerTask.load_to_run(Path(args.tokenizer))
        other, extractor = dataset.fixed[key], tokenizer.extractor
        self.prompt = torch.tensor(dataset.loader_dict["tokens"][other]).long()
        speech = read_audio(Follower([Path(args.recordings)])[other], extractor.fs)
        heard = extractor(torch.from_numpy(speech), {"mel", "f0"} & {*tokenizer.inputs})
        frames = torch.tensor([len(self.prompt)])
        clean = tokenizer.denoise(tokenizer.stack(heard["mel"][None]), frames)
        self.speaker = tokenizer.speaker_encoder(clean, frames)[0]
        self.memory = tokenizer.remember(self.prompt[None], clean, self.speaker)
        f0 = heard["f0"][None, :, 0] if "f0" in heard else None
        own = tokenizer.conditions(self.prompt[None], frames, self.speaker, f0)
        self.timbre = tokenizer.self_prompted(own, clean)[1]
        self.f0_stream, self.register = F0Stream.of(tokenizer), None
        if self.f0_stream and "f0" in heard:
            self.register = self.f0_stream.register(self.prompt, heard["f0"][:, 0])

    def __call__(self, tokens: Tensor) -> tuple[Tensor, int]:
        """Take `(frames, columns, any of the first layers)`."""
        f0 = self.f0_stream.contour(tokens, self.register)[None] if self.f0_stream else None
        transform = self.tokenizer.extractor.mel
        given = self.tokenizer.conditions(
            *padded([tokens]), self.speaker, f0, self.memory, timbre=self.timbre
        )
        mel = self.tokenizer.decode(given, Decoding.flow_steps, Decoding.flow_temperature)
        return transform.griffin_lim(mel[0]), transform.fs
