"""The trained models in a row: prompt, AR, NAR, flow matching, vocoder."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from espnet_pgpt.ar.generation import generate
from espnet_pgpt.ar.model import ParallelAR
from espnet_pgpt.data.config import build
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.extractor import FeatureExtractor
from espnet_pgpt.nar.model import CoupledNAR
from espnet_pgpt.synthesis.sentences import passages
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.text.encoder import TextEncoder
from espnet_pgpt.tokenizer.model import ParallelTokenizer

REFERENCE_SECONDS = 15
"""How much of a reference recording is used."""

MAX_CHARACTERS = 1_000_000
PEAK = 0.99

type Conf = Mapping[str, Any]


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Draw from `seed` inside the block, and leave the caller's generators as they were."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.default_generators[device.index].manual_seed(seed)
        yield


def length_of(sequence: Tensor) -> Tensor:
    return torch.tensor([len(sequence)], device=sequence.device)


class Synthesizer(nn.Module):
    """Built from a pack's settings.

    Without `nar` the AR's layers are all, and without `vocoder` Griffin-Lim makes the waveform.
    `voice` is the file of the built-in voice, if any. Only fine-tuning reads the `aligner`.
    """

    def __init__(
        self,
        features: Conf,
        text: Conf,
        tokenizer: Conf,
        ar: Conf,
        nar: Conf | None,
        vocoder: Conf | None,
        decoding: Conf,
        voice: str | None,
        aligner: str,
    ) -> None:
        super().__init__()
        self.decoding = Decoding(**decoding)
        self.builtin_voice = Voice.read(Path(voice)) if voice else None
        self.text_encoder = TextEncoder(**text)
        self.extractor = FeatureExtractor(**features)
        self.fs = self.extractor.fs
        self.tokenizer = ParallelTokenizer(self.extractor, **tokenizer)
        shape: Conf = self.tokenizer.token_shape
        self.ar = ParallelAR(len(text["symbols"]), **shape, **ar)
        self.nar = None if nar is None else CoupledNAR(**shape, **nar)
        self.vocoder = None
        if vocoder is not None:
            from espnet_pgpt.tokenizer.vocoder import build_generator  # slow to import

            self.vocoder = build_generator(self.extractor.mel, **vocoder)
        self.eval()

    @property
    def device(self) -> torch.device:
        return self.ar.start.device

    def settings(self, **overrides: Any) -> Decoding:
        return build(lambda **changes: replace(self.decoding, **changes), overrides)

    def read(self, text: str) -> list[list[int]]:
        """Return the symbol ids of each passage of `text`."""
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                f"The text has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}."
            )
        return list(passages(self.text_encoder(text)))

    @torch.no_grad()
    def listen(self, speech: Tensor) -> Voice:
        """Tokenize `(samples,)` at `fs`."""
        features = self.extractor(speech.to(self.device))
        mel = features["mel"]
        loudness = self.tokenizer.stack(mel[None])[0].mean(-1)
        batch = {name: value[None] for name, value in features.items()}
        tokens = self.tokenizer.encode(batch, length_of(loudness))[0]
        speaker = self.tokenizer.embed_speaker(mel[None], length_of(mel))[0][0]
        return Voice(tokens, loudness, speaker)

    def complete(self, tokens: Tensor, voice: Voice) -> Tensor:
        """Add the layers that the AR leaves to the NAR."""
        if self.nar is None:
            return tokens
        prompt = voice.prompt(self.nar.prompt_frames)
        return self.nar.complete(prompt[None], length_of(prompt), tokens[None], length_of(tokens))[
            0
        ]

    @torch.no_grad()
    def render(self, tokens: Tensor, voice: Voice, decoding: Decoding) -> Tensor:
        """Tokens `(frames, streams, layers)` to samples."""
        flow = decoding.flow_steps, decoding.flow_temperature
        mel = self.tokenizer.decode(tokens[None], length_of(tokens), voice.speaker[None], *flow)
        return self.vocode(mel[0])

    @torch.no_grad()
    def vocode(self, mel: Tensor) -> Tensor:
        """A log-mel `(steps, n_mels)` to samples that do not clip."""
        if self.vocoder is None:
            speech = self.extractor.mel.to(mel.device).griffin_lim(mel)
        else:
            speech = self.vocoder(mel.T[None])[0, 0]
        return speech * (PEAK / speech.abs().max().clamp(min=PEAK))

    def speak(
        self, texts: list[list[int]], voice: Voice, decoding: Decoding, seed: int
    ) -> tuple[Tensor, bool]:
        """Return the samples for what `read` gave, and whether every passage came to its end."""
        prompt = voice.prompt(self.ar.prompt_frames)
        sampling = decoding.top_k, decoding.temperature, decoding.stop_threshold
        pieces, ended = [], True
        with seeded(seed, self.device):
            for ids in texts:
                text = torch.tensor(ids, device=self.device)
                top = generate(self.ar, text, prompt, *sampling)
                pieces.append(self.render(self.complete(top.tokens, voice), voice, decoding).cpu())
                ended &= top.ended
        return torch.cat(pieces), ended
