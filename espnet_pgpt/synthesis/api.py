"""`ParallelGPT`: text and a reference recording in, speech out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from espnet_pgpt.constants import FRAME_RATE, VOICE_ENDING
from espnet_pgpt.data.audio import Samples, Upload, read_blocks, resample
from espnet_pgpt.data.excerpts import EXCERPT_SECONDS, best_excerpts, pieces
from espnet_pgpt.data.vad import holds_speech
from espnet_pgpt.errors import InputError
from espnet_pgpt.pack.archive import STARTER
from espnet_pgpt.synthesis.conversion import convert
from espnet_pgpt.synthesis.first_voices import recover_recording
from espnet_pgpt.synthesis.loading import load
from espnet_pgpt.synthesis.narration import cue, cue_plans, narrate, rehearse, restyle
from espnet_pgpt.synthesis.plans import Plan, check_plans
from espnet_pgpt.synthesis.rendering import Renderer
from espnet_pgpt.synthesis.speaking import nth_seed, time_words
from espnet_pgpt.synthesis.speech import Speech, Timed
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.synthesis.tokens import Tokens, check_tokens
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.text.documents.document import Document
from espnet_pgpt.text.encoder import between_pauses
from espnet_pgpt.text.passages import Passage, pronounce, read_passages
from espnet_pgpt.utils.hardware import find_device

type Audio = str | Path | Upload | tuple[ArrayLike, int]
type Reference = Audio | Voice | None
type Script = str | Document | Plan | Sequence[Plan]

ALIGNED_MINUTES = 10
"""The aligner's memory grows with the square of the length, to about 0.6 GB."""


def blocks_of(audio: Audio, fs: int, role: str) -> tuple[Iterable[Samples], int, str]:
    """Return a file or `(samples, fs)` as the functions of `excerpts` take it."""
    if not isinstance(audio, tuple):
        return read_blocks(audio, fs), fs, str(audio)
    given = np.asarray(audio[0])
    samples = given.astype(np.float32)
    if given.dtype.kind in "iu":
        samples /= np.iinfo(given.dtype).max
    if samples.ndim == 2 and min(samples.shape) <= 8:
        samples = samples.mean(axis=int(np.argmin(samples.shape)))
    if samples.ndim != 1:
        raise InputError(f"{role} must be `(samples,)` or have channels, not {given.shape}.")
    return [resample(samples, audio[1], fs)], fs, role


class ParallelGPT:
    """Zero-shot text-to-speech with a trained pack.

    Audio is a file or `(samples, fs)`. A `ref` may also be a `Voice` or its file, or None for
    the model's built-in voice. Keywords in `decoding` override the pack's `Decoding`.
    Any number of threads may share one.
    """

    def __init__(self, synthesizer: Synthesizer) -> None:
        self.synthesizer = synthesizer
        self.fs = synthesizer.fs

    @classmethod
    def from_pretrained(
        cls, model: str | Path = STARTER, device: str | None = None, precision: str = "auto"
    ) -> Self:
        """Load a pack from a folder, a zip or a Hub name, or else the starter model."""
        return cls(load(model, precision, find_device(device)))

    def voice(self, ref: Reference) -> Voice:
        """Analyse a reference once, to `save` it or to pass it to many calls."""
        ref = self.synthesizer.builtin_voice if ref is None else ref
        if ref is None:
            raise InputError("This model has no built-in voice. Give a reference recording.")
        if isinstance(ref, str | Path) and Path(ref).suffix.lower() == VOICE_ENDING:
            ref = Voice.read(Path(ref))
        if not isinstance(ref, Voice):
            blocks, fs, name = blocks_of(ref, self.fs, "The reference")
            best, *more = best_excerpts(blocks, fs, name)
            if not holds_speech(best, fs):
                raise InputError(f"{name} holds no speech. Give a few seconds of someone talking.")
            spoken = [best, *(piece for piece in more if holds_speech(piece, fs))]
            return self.synthesizer.listen(*map(torch.from_numpy, spoken))
        if ref.space and ref.space != self.synthesizer.voice_space:
            recording = ref.recording or recover_recording(ref)
            return self.synthesizer.listen(recording.at(self.fs))
        return ref.to(self.synthesizer.device)

    def read(self, text: str | Document) -> list[Passage]:
        """Return the passages in which `text` will be spoken."""
        return read_passages(text, self.synthesizer.text_encoder)

    def pronounce(self, text: str | Document) -> list[tuple[str, list[str]]]:
        """Return each word as it will be spoken, with its phonemes. No audio is made."""
        return pronounce(text, self.synthesizer.text_encoder)

    def cast(
        self,
        passages: Sequence[Passage],
        ref: Reference,
        voices: Mapping[str, Reference] | None,
        given_only: bool = False,
    ) -> dict[str | None, Voice]:
        """Analyse the references that the passages name, or only those that are not None."""
        names = {passage.style.voice for passage in passages}
        refs = [(None, ref), *(voices or {}).items()]
        return {
            name: self.voice(own)
            for name, own in refs
            if name in names and not (given_only and own is None)
        }

    def plan(
        self,
        text: str | Document,
        ref: Reference = None,
        seed: int = 0,
        voices: Mapping[str, Reference] | None = None,
        **decoding: Any,
    ) -> list[Plan]:
        """Return each sentence's durations, F0 and volume, to edit and then give to `say`.

        SSML's prosody is not in them. It applies on top, as do `say`'s speed, pitch and volume.
        """
        if "speed" in decoding:
            raise InputError(
                "A plan has the natural speed. Give the speed to `say`, with the plan."
            )
        settings, passages = self.synthesizer.settings(**decoding), self.read(text)
        cast = self.cast(passages, ref, voices)
        return list(rehearse(self.synthesizer, passages, cast, seed, settings))

    def stream(
        self,
        text: Script,
        ref: Reference = None,
        seed: int = 0,
        voices: Mapping[str, Reference] | None = None,
        pitch: float = 1.0,
        volume: float = 1.0,
        chunked: bool = True,
        **decoding: Any,
    ) -> Iterator[Speech]:
        """Yield speech while it is being made. Bad input raises before the first piece.

        Unless `chunked`, the pieces are whole sentences, and join to exactly what `say` gives.
        """
        model, settings = self.synthesizer, self.synthesizer.settings(**decoding)
        if isinstance(text, str | Document):
            passages = restyle(self.read(text), pitch, volume)
            cues = cue(model, passages, self.cast(passages, ref, voices), seed, settings)
        else:
            plans = check_plans(text, model)
            passages = restyle([plan.passage for plan in plans], pitch, volume)
            cast = self.cast(passages, ref, voices, given_only=True)
            cues = cue_plans(model, plans, passages, cast, seed, settings)
        return narrate(model, cues, chunked)

    def say(
        self,
        text: Script,
        ref: Reference = None,
        seed: int = 0,
        voices: Mapping[str, Reference] | None = None,
        pitch: float = 1.0,
        volume: float = 1.0,
        **decoding: Any,
    ) -> Speech:
        """Speak `text` in the voice of `ref`. `voices` holds those that its SSML names.

        `pitch` and `volume` are factors, on the F0 and on the amplitude.
        A `Plan` keeps its voice, unless another is given.
        """
        return Speech.join(self.stream(text, ref, seed, voices, pitch, volume, False, **decoding))

    def convert_stream(
        self,
        source: Audio,
        ref: Reference = None,
        seed: int = 0,
        keep_intonation: bool = False,
        **decoding: Any,
    ) -> Iterator[Speech]:
        """Yield what `convert` gives, up to 15 seconds at a time."""
        settings = self.synthesizer.settings(**decoding)
        if settings.speed != self.synthesizer.decoding.speed:
            raise InputError("Conversion keeps the source's timing, so it takes no speed.")
        if keep_intonation and self.synthesizer.f0_stream is None:
            raise InputError("This model's tokens hold no F0, so it cannot keep an intonation.")
        voice, (blocks, fs, name) = self.voice(ref), blocks_of(source, self.fs, "The source")
        parts = pieces(blocks, fs, name)
        return convert(self.synthesizer, parts, name, voice, settings, seed, keep_intonation)

    def convert(
        self,
        source: Audio,
        ref: Reference = None,
        seed: int = 0,
        keep_intonation: bool = False,
        **decoding: Any,
    ) -> Speech:
        """Say what `source` says, with its timing, in the voice of `ref`.

        With `keep_intonation` it has the source's F0 contour, moved to that voice's height.
        """
        return Speech.join(self.convert_stream(source, ref, seed, keep_intonation, **decoding))

    def align(self, audio: Audio, text: str | Document) -> tuple[Timed, ...]:
        """Return when each word of `text` is said in `audio`, by the pack's aligner."""
        from espnet_pgpt.align.hmm import Aligner  # which brings numba

        model, words = self.synthesizer, [word for own in self.read(text) for word in own.words]
        parts = []
        for part in pieces(*blocks_of(audio, self.fs, "The audio")):
            parts.append(torch.from_numpy(part))
            if sum(map(len, parts)) > 60 * ALIGNED_MINUTES * self.fs:
                raise InputError(f"Up to {ALIGNED_MINUTES} minutes are aligned. Give it in parts.")
        top = torch.cat([model.analyse(part).tokens[:, 0, 0] for part in parts]).cpu().numpy()
        aligner = Aligner.from_counts(model.aligner_counts.numpy())
        ids, marks = np.array(between_pauses(words)), model.text_encoder.marks
        return time_words(words, aligner.align(ids, top, model.least_fit, marks)[1].tolist())

    @property
    def fingerprint(self) -> str:
        """That of its tokenizer, as in a token dump's `tokens.yaml`."""
        return self.synthesizer.tokenizer.fingerprint

    def encode(self, audio: Audio) -> Tokens:
        """Return tokens `(frames, columns, layers)`, at 50 frames a second."""
        parts = map(torch.from_numpy, pieces(*blocks_of(audio, self.fs, "The audio")))
        tokens = torch.cat([self.synthesizer.analyse(part).tokens for part in parts])
        return Tokens(tokens.cpu().numpy(), self.fingerprint)

    def decode(
        self, tokens: ArrayLike, ref: Reference = None, seed: int = 0, **decoding: Any
    ) -> Speech:
        """Turn what `encode` gives, or only its first layers, into speech in the voice of `ref`."""
        model, given = self.synthesizer, check_tokens(tokens, self.synthesizer.tokenizer)
        voice, settings = self.voice(ref), model.settings(**{"residual": 1.0} | decoding)
        runs = (
            torch.tensor(given, device=model.device).long().split(4 * EXCERPT_SECONDS * FRAME_RATE)
        )
        renderers = (Renderer(model, voice, settings, nth_seed(seed, n)) for n in range(len(runs)))
        samples = torch.cat(list(map(Renderer.render, renderers, runs))).cpu()
        return Speech(samples.numpy(), self.fs)
