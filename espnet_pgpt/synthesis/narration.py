"""Passages to speech as their document asks: its pauses, and SSML's voices and prosody."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import NamedTuple

import numpy as np
import torch

from espnet_pgpt.ar.loop import Generation
from espnet_pgpt.constants import count_frames
from espnet_pgpt.data.audio import Samples, resample
from espnet_pgpt.data.tempo import change_tempo
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.pitch import REGISTER
from espnet_pgpt.synthesis.rendering import limit
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.synthesis.speaking import Job, begin_top, finish, nth_seed, speak, speak_chunks
from espnet_pgpt.synthesis.speech import Speech, Timed
from espnet_pgpt.synthesis.streaming import can_chunk, prebuffered
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.text.documents.ssml import LIMITS
from espnet_pgpt.text.passages import Passage

POINTER_SPEEDS = 0.5, 2.0
"""Beyond these, durations are unlike any in training, and cannot go below a frame."""

type Voices = Mapping[str | None, Voice]
"""By the names that SSML gives them. None is the voice of all other text."""


class Cue(NamedTuple):
    job: Job
    decoding: Decoding
    faster: float  # how many times as fast its speech is played, which raises its F0
    tempo: float  # and how many times as fast it is then made by time stretching


def has_f0(model: Synthesizer) -> bool:
    return model.f0_stream is not None


def amplify(samples: Samples, volume: float) -> Samples:
    if volume <= 1:
        return samples * np.float32(volume)
    return limit(torch.from_numpy(samples) * volume).numpy()


def restyle(passages: Sequence[Passage], pitch: float, volume: float) -> list[Passage]:
    """Multiply each passage's own pitch and volume, as a `<prosody>` around them all would."""
    for name, factor in (("pitch", pitch), ("volume", volume)):
        least, most = LIMITS[name]
        if not isinstance(factor, Real) or not least <= factor <= most:
            raise InputError(f"{name} must be a factor from {least:g} to {most:g}, not {factor!r}.")
    return [
        replace(
            p, style=replace(p.style, pitch=p.style.pitch * pitch, volume=p.style.volume * volume)
        )
        for p in passages
    ]


def deliver(speech: Speech, cue: Cue, begins: bool = True) -> Speech:
    """Give speech its cue's speed, and its passage's volume and silences.

    A chunk gets the silence before if it `begins` the passage, and that after if it ends it.
    """
    passage, faster = cue.job.passage, cue.faster * cue.tempo
    lead = passage.lead if begins else 0.0

    def moved(times: Sequence[Timed]) -> tuple[Timed, ...]:
        return tuple(Timed(t, a / faster, b / faster).later(lead) for t, a, b in times)

    fs, sentences = speech.fs, moved(speech.sentences)
    samples = change_tempo(resample(speech.samples, round(fs * cue.faster), fs), fs, cue.tempo)
    samples = amplify(samples, passage.style.volume)
    before, after = round(lead * fs), 0
    if sentences and passage.pause:
        after = max(0, round((sentences[-1].end + passage.pause) * fs) - before - len(samples))
    return Speech(
        np.pad(samples, (before, after)), fs, speech.ended, moved(speech.words), sentences
    )


def cue(
    model: Synthesizer, passages: Sequence[Passage], voices: Voices, seed: int, decoding: Decoding
) -> list[Cue]:
    """Pitch scales the F0 contour. A model without one speaks slower, and is then played faster.

    The pointer gives as much of the speed as it can, and time stretching the rest.
    """
    cues, (slowest, fastest) = [], (1.0, 1.0) if model.ar.pointer is None else POINTER_SPEEDS
    for number, passage in enumerate(passages):
        style, faster = passage.style, 1.0
        if (voice := voices.get(style.voice)) is None:
            raise InputError(f"The SSML asks for the voice {style.voice!r}, which was not given.")
        if not has_f0(model):
            faster = style.pitch
        elif style.pitch != 1:
            own = voice.speaker.new_tensor(REGISTER) if voice.register is None else voice.register
            voice = replace(voice, register=own * style.pitch)
        speed = decoding.speed * style.rate / faster
        settings = replace(decoding, speed=min(max(speed, slowest), fastest))
        job = Job(passage, voice, nth_seed(seed, number))
        cues.append(Cue(job, settings, faster, speed / settings.speed))
    return cues


def perform(model: Synthesizer, cues: Sequence[Cue]) -> Iterator[Speech]:
    """Yield each cue's speech, in order. Neighbours of one speed share a batch."""
    for decoding, neighbours in itertools.groupby(cues, lambda own: own.decoding):
        group = list(neighbours)
        yield from map(deliver, speak(model, [own.job for own in group], decoding), group)


def perform_live(
    model: Synthesizer, cue: Cue, generation: Generation, row: int, given: int
) -> Iterator[Speech]:
    """Yield the speech of a cue, which is a `generation`'s `row`, after `given` frames of others.

    It comes in chunks, unless it is to be resampled or stretched, or the model cannot.
    """
    if cue.faster != 1 or cue.tempo != 1 or not can_chunk(model, cue.decoding.transpose):
        yield deliver(finish(model, cue.job, generation.finish()[row], cue.decoding), cue)
        return
    pieces = speak_chunks(model, cue.job, generation, row, cue.decoding, given)
    for number, piece in enumerate(pieces if given else prebuffered(pieces)):
        yield deliver(piece, cue, begins=not number)


def narrate(model: Synthesizer, cues: Sequence[Cue], chunked: bool) -> Iterator[Speech]:
    """Yield chunks as soon as they can be made, or else passages, of which the first goes alone."""
    if not chunked:
        yield from itertools.chain(perform(model, cues[:1]), perform(model, cues[1:]))
        return
    samples = 0
    for own in cues:
        generation = begin_top(model, [own.job], own.decoding)
        for piece in perform_live(model, own, generation, 0, count_frames(samples, model.fs)):
            samples += len(piece.samples)
            yield piece
