"""Tokens to samples in one voice: the decoder, then the vocoder."""

import functools
from typing import NamedTuple

import torch
from torch import Tensor

from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.synthesis.mastering import Master
from espnet_pgpt.synthesis.postfilters import gate, match
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.utils.randomness import Noise
from espnet_pgpt.vocoder.source_filter import Source


class Frames(NamedTuple):
    """What is rendered of a passage."""

    tokens: Tensor  # (frames, columns, layers)
    f0: Tensor | None  # in Hz, if the model has any
    volume: Tensor  # factors on the amplitude

    def first(self, count: int) -> "Frames":
        f0 = None if self.f0 is None else self.f0[:count]
        return Frames(self.tokens[:count], f0, self.volume[:count])


class Renderer:
    """Renders one passage, whole or from any `start` frame on.

    A frame gets the same noise in whichever span it lies, so overlapping spans agree.
    """

    def __init__(self, model: Synthesizer, voice: Voice, decoding: Decoding, seed: int) -> None:
        self.model, self.voice, self.decoding = model, voice, decoding
        self.transform, self.generator = model.extractor.mel, model.generator(seed)
        self.size = self.transform.n_mels * self.transform.steps_per_frame
        self.hop = model.fs // FRAME_RATE
        self.noise = Noise(2 * self.size + self.hop, self.generator)
        with torch.no_grad(), model.quickly():
            self.memory = model.remember(voice)

    def render(
        self, tokens: Tensor, f0: Tensor | None = None, volume: Tensor | None = None
    ) -> Tensor:
        """All of a passage's `Frames` to its samples. The F0 is by default the tokens' own."""
        f0 = self.model.f0(tokens, self.voice.register) if f0 is None else f0
        return self.polish(self.vocode(self.decode(tokens, f0), f0), volume)

    @torch.no_grad()
    def decode(self, tokens: Tensor, f0: Tensor | None, start: int = 0) -> Tensor:
        """Return the log-mel `(steps, n_mels)` from frame `start` on."""
        model, voice, decoding = self.model, self.voice, self.decoding
        steps = (len(tokens) - start) * self.transform.steps_per_frame
        tokens, f0 = (
            model.bucketed(tokens[start:]),
            None if f0 is None else model.bucketed(f0[start:]),
        )
        share = decoding.calibration * voice.trust
        fit = None if voice.calibration is None else share * voice.calibration
        noise = self.noise.rows(start, len(tokens))[None, :, : 2 * self.size]
        with model.quickly():
            given = model.conditions(tokens, voice, self.memory, decoding.residual, f0)
            given = model.adapted(given, voice.adapter, share)
            sampling = decoding.flow_steps, decoding.flow_temperature
            mel = model.tokenizer.decode(given, *sampling, fit, noise)[0, :steps]
        mel = mel if voice.equalizer is None else mel + share * voice.equalizer
        if self.reference is None:
            return mel
        if weight := share * decoding.matching:
            mel = match(mel, self.reference, weight)
        return gate(mel, self.reference, decoding.gate) if decoding.gate else mel

    @torch.no_grad()
    def vocode(self, mel: Tensor, f0: Tensor | None, start: int = 0) -> Tensor:
        """`mel` begins at frame `start`, and `f0` at the passage's first."""
        model = self.model
        if model.vocoder is not None:
            with model.quickly(convolves=True):
                return model.vocoder.vocode(mel)
        if model.f0_stream is None or f0 is None:
            return self.transform.to(mel.device).griffin_lim(mel, generator=self.generator)
        noise = self.noise.rows(start, len(f0) - start)[:, 2 * self.size :].flatten()
        cycles = float(f0[:start].cpu().double().sum()) / FRAME_RATE
        source = Source(f0[start:], noise, cycles, self.reference)
        return model.f0_stream.vocode(mel, source, self.decoding.griffin_lim_rounds)

    @functools.cached_property
    def reference(self) -> Tensor | None:
        """The voice's log-mel."""
        tokenizer, mel = self.model.tokenizer, self.voice.mel
        if mel is None:
            return None
        return tokenizer.unstack(tokenizer.mel_standardizer.inverse(mel[None].float()))[0]

    def polish(self, samples: Tensor, volume: Tensor | None = None) -> Tensor:
        return Master(self.model.fs, self.decoding.loudness)(samples, volume)
