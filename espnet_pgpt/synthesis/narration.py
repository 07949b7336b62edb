"""Passages to speech as their document asks: its pauses, and SSML's voices and prosody."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import NamedTuple

import numpy as np

from espnet_pgpt.data.audio import Samples, resample
from espnet_pgpt.data.tempo import change_tempo
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.pitch import REGISTER
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.synthesis.speaking import Job, nth_seed, speak
from espnet_pgpt.synthesis.speech import Speech, Timed
from espnet_pgpt.synthesis.synthesizer import PEAK, Synthesizer
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.text.documents.ssml import LIMITS
from espnet_pgpt.text.passages import Passage

KNEE = 0.7
"""Samples that a raised volume takes above this are compressed, so that none clips."""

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
    size, room = np.abs(samples) * volume, PEAK - KNEE
    limited = np.minimum(size, KNEE + room * np.tanh((size - KNEE).clip(0) / room))
    return np.copysign(limited, samples).astype(np.float32)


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


def deliver(speech: Speech, cue: Cue) -> Speech:
    """Give speech its cue's speed, and its passage's volume and silences."""
    passage, faster = cue.job.passage, cue.faster * cue.tempo

    def moved(times: Sequence[Timed]) -> tuple[Timed, ...]:
        return tuple(Timed(t, a / faster, b / faster).later(passage.lead) for t, a, b in times)

    fs, sentences = speech.fs, moved(speech.sentences)
    samples = change_tempo(resample(speech.samples, round(fs * cue.faster), fs), fs, cue.tempo)
    samples = amplify(samples, passage.style.volume)
    before = round(passage.lead * fs)
    after = round((sentences[-1].end + passage.pause) * fs) - before - len(samples)
    samples = np.pad(samples, (before, max(0, after) if passage.pause else 0))
    return Speech(samples, fs, speech.ended, moved(speech.words), sentences)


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


def narrate(
    model: Synthesizer, passages: Sequence[Passage], voices: Voices, seed: int, decoding: Decoding
) -> Iterator[Speech]:
    """Bad input raises before the first passage, which goes alone so that it is heard soon."""
    cues = cue(model, passages, voices, seed, decoding)
    return itertools.chain(perform(model, cues[:1]), perform(model, cues[1:]))
