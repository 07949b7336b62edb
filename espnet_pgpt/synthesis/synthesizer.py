"""The trained models in a row: prompt, AR, NAR, flow matching, vocoder."""

import functools
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Generator, Tensor, nn

from espnet_pgpt.align.rate import speaking_rate, time_sounds
from espnet_pgpt.ar.model import ParallelAR
from espnet_pgpt.ar.sampling import Sampler
from espnet_pgpt.choices import ar_choices, nar_choices, tokenizer_choices, vocoder_choices
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.base import Frontend
from espnet_pgpt.frontend.extractor import FeatureExtractor
from espnet_pgpt.layers.sequences import padded
from espnet_pgpt.nar.model import CoupledNAR
from espnet_pgpt.synthesis.f0 import F0Stream
from espnet_pgpt.synthesis.precision import is_small, narrow, narrow_frontend, prepare, weight_bits
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.synthesis.voice import Recording, Voice
from espnet_pgpt.text.encoder import TextEncoder
from espnet_pgpt.tokenizer.adaptation import adapt, unpack
from espnet_pgpt.tokenizer.attention import Memory
from espnet_pgpt.tokenizer.flow import Conditions
from espnet_pgpt.tokenizer.model import ParallelTokenizer, bucket, without_learning
from espnet_pgpt.utils.channels_last import fast_kernels
from espnet_pgpt.utils.config import build
from espnet_pgpt.utils.memory import keep_kernels, release_memory, reuse_memory
from espnet_pgpt.utils.weights import Read, fingerprint, in_memory

MAX_PACE = 1.4
MOST_CORES = 4
"""More would only wait for Python's lock."""

KERNELS, SMALL_KERNELS = 256, 1024
BUCKET_FRAMES = 48

type Conf = Mapping[str, Any]


def length_of(sequence: Tensor) -> Tensor:
    return torch.tensor([len(sequence)], device=sequence.device)


class Analysis(NamedTuple):
    """One recording, as the tokenizer reads it."""

    tokens: Tensor  # (frames, streams, layers)
    mel: Tensor  # (steps, n_mels)
    register: Tensor | None  # its median F0 in Hz, if its tokens hold a relative contour


class Synthesizer(nn.Module):
    """Built from a pack's settings.

    Without `nar` the AR's layers are all. Without `vocoder` the waveform is made by
    `F0Stream` if the tokens hold the F0, and else by Griffin-Lim.
    `voice` is the built-in voice's file, if any. Conversion and fine-tuning read the `aligner`.
    `packages` hold those of its parts that are not ours.
    `frontends` are built already, and join those of `features`.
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
        packages: Sequence[str] = (),
        frontends: Mapping[str, Frontend] | None = None,
    ) -> None:
        super().__init__()
        for name in (name for name in packages if not any(distributions(name=name))):
            raise InputError(f"It has a part from the package {name!r}. Install that first.")
        self.decoding = build(Decoding, decoding, "decoding")
        self.builtin_voice = Voice.read(Path(voice)) if voice else None
        with np.load(aligner) as stored:
            self.aligner_counts = torch.from_numpy(stored["counts"])
            self.corpus_rate = float(stored.get("rate", 0))
            self.sound_lengths = stored.get("lengths", 1.0)
            self.least_fit = float(stored.get("least_fit", -np.inf))
        self.text_encoder = TextEncoder(**text)
        self.extractor = build(FeatureExtractor, features, "features", s3prl=False)
        self.extractor.frontends |= frontends or {}
        self.fs = self.extractor.fs
        self.tokenizer: ParallelTokenizer = tokenizer_choices.build(
            without_learning(tokenizer), extractor=self.extractor
        )
        shape: Conf = self.tokenizer.token_shape
        self.ar: ParallelAR = ar_choices.build(ar, symbols=len(text["symbols"]), **shape)
        self.nar: CoupledNAR | None = None if nar is None else nar_choices.build(nar, **shape)
        self.vocoder: Any = None
        if vocoder is not None:
            self.vocoder = vocoder_choices.build(vocoder, mel=self.extractor.mel)
        self.precision: str | None = None
        self.is_small = is_small(self.ar)
        self.eval()

    def set_precision(self, precision: str = "auto", read: Read = in_memory) -> None:
        """Call it once, on the model's device. Each part is narrowed before the next is `read`."""
        keep_kernels(SMALL_KERNELS if self.is_small else KERNELS)
        self.precision = prepare(self.ar, precision, read)
        if self.is_narrowed:
            for frontend in self.extractor.frontends.values():
                narrow_frontend(frontend)
            read(self.tokenizer)
            _ = self.voice_space  # of the stored weights, so that a voice serves any precision
            narrow(self.tokenizer.flow, read)
            if self.nar is not None:
                narrow(self.nar, read)
            release_memory()
        read(self)
        if self.vocoder is not None:
            self.vocoder.freeze()
        if self.is_small:
            reuse_memory()

    def quickly(self, convolves: bool = False) -> AbstractContextManager[object]:
        """Run the layers that take whole passages in the chosen precision and the best layout.

        In bfloat16 the layout matters only to a model that `convolves` in one dimension.
        """
        if self.is_narrowed and not convolves:
            return torch.autocast(self.device.type, torch.bfloat16)
        return fast_kernels(self.device, self.is_narrowed)

    def bucketed(self, frames: Tensor) -> Tensor:
        """Repeat the last up to one of few lengths, where compiling a length's kernels is slow."""
        if not (self.shares_cores and self.is_narrowed):
            return frames
        return frames[torch.arange(bucket(len(frames), BUCKET_FRAMES)).clamp(max=len(frames) - 1)]

    def trim_heap(self) -> None:
        """A large model has gigabytes of heap to wander in. A small one would only lose time."""
        if weight_bits(self.precision or "") and not self.is_small:
            release_memory()

    @property
    def is_narrowed(self) -> bool:
        return "bfloat16" in (self.precision or "")

    @property
    def shares_cores(self) -> bool:
        """Whether passages are best spoken side by side, each on one core."""
        return self.is_small and self.device.type == "cpu"

    @property
    def cores(self) -> int:
        """How many jobs it takes side by side."""
        return min(torch.get_num_threads(), MOST_CORES) if self.shares_cores else 1

    @property
    def device(self) -> torch.device:
        return self.ar.start.device

    def generator(self, seed: int) -> Generator:
        """Return one job's source of noise. Nothing here draws from torch's global generator."""
        return Generator(self.device).manual_seed(seed)

    def settings(self, **overrides: Any) -> Decoding:
        return build(Decoding, vars(self.decoding) | overrides, "decoding")

    def samplers(self, decoding: Decoding) -> list[Sampler]:
        return decoding.samplers(self.tokenizer)

    @functools.cached_property
    def f0_stream(self) -> F0Stream | None:
        return F0Stream.of(self.tokenizer)

    @functools.cached_property
    def voice_space(self) -> str:
        """A digest of the weights that a `Voice` comes from, without which it means nothing."""
        return fingerprint([self.tokenizer])

    @torch.no_grad()
    def analyse(self, speech: Tensor) -> Analysis:
        """Take `(samples,)` at `fs`."""
        features = self.extractor.quickly(speech.to(self.device), self.is_narrowed)
        tokens, register = self.tokenizer.tokenize(features), None
        if self.f0_stream is not None and self.f0_stream.relative:
            register = self.f0_stream.register(tokens, features["f0"][:, 0])
        release_memory()
        return Analysis(tokens, features["mel"], register)

    @torch.no_grad()
    def embed_speaker(self, speech: Tensor) -> Tensor:
        """Return the speaker vector alone, for which no frozen model runs."""
        mel = self.extractor(speech.to(self.device), ["mel"])["mel"]
        return self.tokenizer.embed_speaker(mel[None], length_of(mel))[0][0]

    @torch.no_grad()
    def hear(self, speech: Tensor) -> Analysis:
        """Analyse a piece of a reference, and give it back a fundamental that it has lost.

        The frozen models get it without its noise, by which they would mishear the sounds.
        """
        tokenizer, speech = self.tokenizer, self.extractor.level(speech.to(self.device))
        mel = (transform := self.extractor.mel.to(self.device))(speech)
        if tokenizer.denoiser is not None:
            speech = transform.filter(
                speech, (tokenizer.clean(mel, False) - mel).clamp(max=0).exp()
            )
        own = self.analyse(speech)._replace(mel=mel)
        if tokenizer.harmonics is None or (f0 := self.f0(own.tokens, own.register)) is None:
            return own
        return own._replace(mel=tokenizer.harmonics.restore(mel, f0))

    @torch.no_grad()
    def listen(self, speech: Tensor, *more: Tensor) -> Voice:
        """The voice keeps `speech`, which prompts the models. It is fitted to any `more` too."""
        tokenizer, pieces = self.tokenizer, [self.hear(piece) for piece in (speech, *more)]
        tokens, mel, register = pieces[0]
        stacked = (tokenizer.stack(tokenizer.clean(piece.mel)[None]) for piece in pieces)
        cleaned = list(map(tokenizer.mel_standardizer, stacked))
        clean, tops = torch.cat(cleaned, dim=1), [p.tokens[:, 0, 0].cpu().numpy() for p in pieces]
        speaker = tokenizer.speaker_encoder(clean, length_of(clean[0]))[0][0]
        counts = self.aligner_counts.numpy()
        rate = self.corpus_rate and speaking_rate(*time_sounds(counts, tops), self.sound_lengths)
        voice = Voice(
            tokens,
            loudness=tokenizer.stack(mel[None])[0].mean(-1),
            speaker=speaker,
            mel=cleaned[0][0].half() if tokenizer.reads_frames else None,
            register=register,
            rate=speaker.new_tensor(rate) if rate else None,
            space=self.voice_space,
            recording=Recording.of(speech, self.fs),
        )
        return self.fit(voice, pieces, clean)

    def fit(self, voice: Voice, pieces: Sequence[Analysis], clean: Tensor) -> Voice:
        """Fit the decoder to the `clean` mel of all pieces: timbre, adapter, ridge, equalizer.

        A residual stream is left out, as it would explain what is the voice's own.
        The flow is sampled as in the postnet's training: `voice_space` covers no `Decoding`.
        """
        tokenizer, tokens = self.tokenizer, torch.cat([piece.tokens for piece in pieces])
        contours = [f0 for p in pieces if (f0 := self.f0(p.tokens, p.register)) is not None]
        f0 = torch.cat(contours) if contours else None
        with self.quickly():
            memory = self.remember(voice)
            given = self.conditions(tokens[..., : self.ar.depth], voice, memory, 0.0, f0)
            own, timbre = tokenizer.self_prompted(given, clean)
        voice = replace(voice, timbre=None if timbre is None else timbre[0].contiguous())
        if steps := tokenizer.adaptation_steps:
            adapter = adapt(tokenizer.flow, own, clean, steps, self.is_narrowed)
            voice, own = replace(voice, adapter=adapter), self.adapted(own, adapter, 1.0)
        with self.quickly():
            voice = replace(voice, calibration=tokenizer.flow.calibrate(own, clean))
            if tokenizer.postnet is None:
                return voice
            noise = torch.randn_like(clean.tile(2), generator=self.generator(0))
            steps, prompted = tokenizer.postnet.flow_steps, own._replace(memory=memory)
            made = tokenizer.decode(prompted, steps, 1.0, voice.calibration, noise)[0]
        true = tokenizer.unstack(tokenizer.mel_standardizer.inverse(clean))[0]
        return replace(voice, equalizer=true.logsumexp(0) - made.logsumexp(0))

    def adapted(self, given: Conditions, adapter: Tensor | None, share: float) -> Conditions:
        if adapter is None or not share:
            return given
        return given._replace(adapter=unpack(self.tokenizer.flow, adapter * share**0.5))

    def pace(self, voice: Voice, decoding: Decoding) -> float:
        """Return how much faster than the training corpus the voice speaks."""
        if voice.rate is None or not self.corpus_rate:
            return 1.0
        weight = decoding.pace * voice.trust**2
        return float((voice.rate / self.corpus_rate).clamp(1 / MAX_PACE, MAX_PACE) ** weight)

    def complete(self, tokens: Tensor, voice: Voice, decoding: Decoding) -> Tensor:
        """Add the layers that the AR leaves to the NAR."""
        if self.nar is None:
            return tokens
        prompt = voice.prompt(self.nar.prompt_frames)
        codes = self.tokenizer.codes if decoding.typical_nar else None
        with self.quickly():
            given = *padded([prompt]), *padded([self.bucketed(tokens)])
            return self.nar.complete(*given, codes)[0, : len(tokens)]

    def f0(self, tokens: Tensor, register: Tensor | None) -> Tensor | None:
        return None if self.f0_stream is None else self.f0_stream.contour(tokens, register)

    def remember(self, voice: Voice) -> Memory | None:
        """Encode the reference, for a decoder that attends to it."""
        if voice.mel is None or self.tokenizer.flow.attention is None:
            return None
        mel = voice.mel[None].float()
        return self.tokenizer.remember(voice.tokens[None], mel, voice.speaker[None])

    def conditions(
        self,
        tokens: Tensor,
        voice: Voice,
        memory: Memory | None,
        residual: float = 1.0,
        f0: Tensor | None = None,
    ) -> Conditions:
        """Return what the decoder takes to say `tokens` in `voice`, as a batch of one."""
        f0 = self.f0(tokens, voice.register) if f0 is None else f0
        return self.tokenizer.conditions(
            *padded([tokens]),
            voice.speaker[None],
            None if f0 is None else f0[None],
            memory,
            residual,
            None if voice.timbre is None else voice.timbre[None],
        )
