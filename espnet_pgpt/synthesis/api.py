"""`ParallelGPT`: text and a reference recording in, speech out."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from espnet_pgpt.constants import FRAME_RATE, VOICE_ENDING
from espnet_pgpt.data.audio import Samples, Upload, read_blocks, resample
from espnet_pgpt.data.excerpts import EXCERPT_SECONDS, best_excerpt, pieces
from espnet_pgpt.data.vad import holds_speech
from espnet_pgpt.errors import InputError
from espnet_pgpt.pack.archive import STARTER
from espnet_pgpt.synthesis.conversion import convert
from espnet_pgpt.synthesis.loading import load, recover_recording
from espnet_pgpt.synthesis.narration import cue, narrate, restyle
from espnet_pgpt.synthesis.rendering import Renderer
from espnet_pgpt.synthesis.speaking import nth_seed
from espnet_pgpt.synthesis.speech import Speech
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.synthesis.tokens import Tokens, check_tokens
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.text.documents.document import Document
from espnet_pgpt.text.passages import Passage, pronounce, read_passages
from espnet_pgpt.utils.hardware import find_device

type Audio = str | Path | Upload | tuple[ArrayLike, int]
type Reference = Audio | Voice | None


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
            if not holds_speech(excerpt := best_excerpt(blocks, fs, name), fs):
                raise InputError(f"{name} holds no speech. Give a few seconds of someone talking.")
            return self.synthesizer.listen(torch.from_numpy(excerpt))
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

    def stream(
        self,
        text: str | Document,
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
        settings = self.synthesizer.settings(**decoding)
        passages = restyle(self.read(text), pitch, volume)
        refs = [(None, ref), *(voices or {}).items()]
        names = {passage.style.voice for passage in passages}
        cast = {name: self.voice(own) for name, own in refs if name in names}
        cues = cue(self.synthesizer, passages, cast, seed, settings)
        return narrate(self.synthesizer, cues, chunked)

    def say(
        self,
        text: str | Document,
        ref: Reference = None,
        seed: int = 0,
        voices: Mapping[str, Reference] | None = None,
        pitch: float = 1.0,
        volume: float = 1.0,
        **decoding: Any,
    ) -> Speech:
        """Speak `text` in the voice of `ref`. `voices` holds those that its SSML names.

        `pitch` and `volume` are factors, on the F0 and on the amplitude.
        """
        return Speech.join(self.stream(text, ref, seed, voices, pitch, volume, False, **decoding))

    def convert_stream(
        self, source: Audio, ref: Reference = None, seed: int = 0, **decoding: Any
    ) -> Iterator[Speech]:
        """Yield what `convert` gives, up to 15 seconds at a time."""
        settings = self.synthesizer.settings(**decoding)
        if settings.speed != self.synthesizer.decoding.speed:
            raise InputError("Conversion keeps the source's timing, so it takes no speed.")
        voice, (blocks, fs, name) = self.voice(ref), blocks_of(source, self.fs, "The source")
        return convert(self.synthesizer, pieces(blocks, fs, name), name, voice, settings, seed)

    def convert(
        self, source: Audio, ref: Reference = None, seed: int = 0, **decoding: Any
    ) -> Speech:
        """Say what `source` says, with its timing, in the voice of `ref`."""
        return Speech.join(self.convert_stream(source, ref, seed, **decoding))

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
        voice, settings = self.voice(ref), model.settings(**decoding)
        runs = (
            torch.tensor(given, device=model.device).long().split(4 * EXCERPT_SECONDS * FRAME_RATE)
        )
        renderers = (Renderer(model, voice, settings, nth_seed(seed, n)) for n in range(len(runs)))
        samples = torch.cat(list(map(Renderer.render, renderers, runs))).cpu()
        return Speech(samples.numpy(), self.fs)
