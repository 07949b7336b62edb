"""The trained models in a row: prompt, AR, NAR, flow matching, vocoder."""

import functools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from espnet_pgpt.ar.variants import build_ar
from espnet_pgpt.frontend.extractor import FeatureExtractor
from espnet_pgpt.layers.channels_last import HAS_ONEDNN, ChannelsLast
from espnet_pgpt.layers.sampling import Sampler
from espnet_pgpt.layers.sequences import padded
from espnet_pgpt.nar.model import CoupledNAR
from espnet_pgpt.synthesis.precision import choose, prepare
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.synthesis.tune import Tune
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.text.encoder import TextEncoder
from espnet_pgpt.tokenizer.model import ParallelTokenizer
from espnet_pgpt.utils.config import build
from espnet_pgpt.utils.memory import release_memory
from espnet_pgpt.utils.weights import fingerprint
from espnet_pgpt.vocoder.source_filter import source_filter

PEAK = 0.99
FADE_SECONDS = 0.005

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

    Without `nar` the AR's layers are all. Without `vocoder` the waveform is made by
    `source_filter` if the tokens hold the pitch, and else by Griffin-Lim.
    `voice` is the built-in voice's file, if any. Conversion and fine-tuning read the `aligner`.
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
        with np.load(aligner) as stored:
            self.aligner_counts = torch.from_numpy(stored["counts"])
        self.text_encoder = TextEncoder(**text)
        self.extractor = FeatureExtractor(**features, s3prl=False)
        self.fs = self.extractor.fs
        stream = {**(tokenizer.get("stream") or {}), "learns": False}
        self.tokenizer = ParallelTokenizer(self.extractor, **{**tokenizer, "stream": stream})
        shape: Conf = self.tokenizer.token_shape
        self.ar = build_ar(ar, symbols=len(text["symbols"]), **shape)
        self.nar = None if nar is None else build(CoupledNAR, nar, "nar", **shape)
        self.vocoder = None
        if vocoder is not None:
            from espnet_pgpt.vocoder.hifigan import build_generator  # slow to import

            self.vocoder = build_generator(self.extractor.mel, **vocoder)
        self.precision: str | None = None
        self.eval()

    def set_precision(self, precision: str = "auto") -> None:
        """Call it once, when the weights are loaded and on their device."""
        self.precision = choose(precision, self.ar, self.device)
        prepare(self.ar, self.precision)
        if self.vocoder is not None:
            from espnet_pgpt.vocoder.hifigan import freeze_generator

            freeze_generator(self.vocoder)

    @contextmanager
    def quickly(self) -> Iterator[None]:
        """Run the layers that take whole passages in the chosen precision and the best layout."""
        narrowed = "bfloat16" in (self.precision or "")
        if "int8" in (self.precision or ""):  # a large model, with gigabytes of heap to wander in
            release_memory()
        with (
            torch.autocast(self.device.type, torch.bfloat16) if narrowed else nullcontext(),
            ChannelsLast() if self.device.type == "cpu" and HAS_ONEDNN else nullcontext(),
        ):
            yield

    @property
    def device(self) -> torch.device:
        return self.ar.start.device

    def settings(self, **overrides: Any) -> Decoding:
        return build(Decoding, vars(self.decoding) | overrides, "decoding")

    def sampler(self, decoding: Decoding) -> Sampler:
        return Sampler(decoding.top_k, decoding.temperature, decoding.spread, self.tokenizer.codes)

    @functools.cached_property
    def tune(self) -> Tune | None:
        return Tune.of(self.tokenizer)

    @functools.cached_property
    def voice_space(self) -> str:
        """A digest of the weights that a `Voice` comes from, without which it means nothing."""
        return fingerprint([self.tokenizer])

    @torch.no_grad()
    def tokenize(self, speech: Tensor) -> tuple[Tensor, Tensor]:
        """Return the tokens and the log-mel of `(samples,)` at `fs`, each as a batch of one."""
        features = self.extractor(speech.to(self.device))
        batch = {name: value[None] for name, value in features.items()}
        frames = length_of(features["mel"]) // self.extractor.mel.steps_per_frame
        return self.tokenizer.encode(batch, frames), batch["mel"]

    @torch.no_grad()
    def embed_speaker(self, speech: Tensor) -> Tensor:
        """Return the speaker vector alone, for which no frozen model runs."""
        mel = self.extractor(speech.to(self.device), ["mel"])["mel"]
        return self.tokenizer.embed_speaker(mel[None], length_of(mel))[0][0]

    @torch.no_grad()
    def listen(self, speech: Tensor) -> Voice:
        tokens, mel = self.tokenize(speech)
        loudness = self.tokenizer.stack(mel)[0].mean(-1)
        speaker = self.tokenizer.embed_speaker(mel, length_of(mel[0]))[0]
        calibration = self.tokenizer.calibrate(tokens[..., : self.ar.depth], speaker, mel)
        return Voice(tokens[0], loudness, speaker[0], calibration, self.voice_space)

    def transpose(self, top: Tensor, voice: Voice, decoding: Decoding) -> Tensor:
        """Move the AR's tune into the voice's range, if asked to and if top tokens hold it."""
        if not decoding.transpose or self.tune is None or self.ar.depth > 1:
            return top
        return self.tune.transpose(top, voice)

    def complete(self, tokens: Tensor, voice: Voice, decoding: Decoding) -> Tensor:
        """Add the layers that the AR leaves to the NAR."""
        if self.nar is None:
            return tokens
        prompt = voice.prompt(self.nar.prompt_frames)
        codes = self.tokenizer.codes if decoding.typical_nar else None
        with self.quickly():
            return self.nar.complete(*padded([prompt]), *padded([tokens]), codes)[0]

    @torch.no_grad()
    def render(self, tokens: Tensor, voice: Voice, decoding: Decoding) -> Tensor:
        """Tokens `(frames, streams, layers)` to samples."""
        fit = voice.calibration
        with self.quickly():
            mel = self.tokenizer.decode(
                tokens[None],
                length_of(tokens),
                voice.speaker[None],
                steps=decoding.flow_steps,
                temperature=decoding.flow_temperature,
                calibration=None if fit is None else decoding.calibration * fit,
            )
        return self.vocode(mel[0], tokens)

    @torch.no_grad()
    def vocode(self, mel: Tensor, tokens: Tensor) -> Tensor:
        """A log-mel `(steps, n_mels)` to samples that do not clip, nor click at a join."""
        transform = self.extractor.mel.to(mel.device)
        if self.vocoder is not None:
            from espnet_pgpt.vocoder.hifigan import run_generator

            with self.quickly():
                speech = run_generator(self.vocoder, mel)
        elif self.tune is not None:
            speech = source_filter(transform, mel, 2 ** self.tune.read(tokens))
        else:
            speech = transform.griffin_lim(mel)
        time = torch.arange(len(speech), device=speech.device)
        speech = speech * (time.minimum(time.flip(0)) / (FADE_SECONDS * self.fs)).clamp(max=1)
        return speech * (PEAK / speech.abs().max().clamp(min=PEAK))
