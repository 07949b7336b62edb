"""Passages to speech as their document asks: its pauses, and SSML's voices and prosody."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from espnet_pgpt.data.audio import Samples, resample
from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.pitch import REGISTER
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.synthesis.speaking import Job, nth_seed, speak
from espnet_pgpt.synthesis.speech import Speech, Timed
from espnet_pgpt.synthesis.synthesizer import PEAK, Synthesizer
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.text.passages import Passage

KNEE = 0.7
"""Samples that a raised volume takes above this are compressed, so that none clips."""

type Voices = Mapping[str | None, Voice]
"""By the names that SSML gives them. None is the voice of all other text."""


def has_f0(model: Synthesizer) -> bool:
    return model.f0_stream is not None


def amplify(samples: Samples, volume: float) -> Samples:
    if volume <= 1:
        return samples * np.float32(volume)
    size, room = np.abs(samples) * volume, PEAK - KNEE
    limited = np.minimum(size, KNEE + room * np.tanh((size - KNEE).clip(0) / room))
    return np.copysign(limited, samples).astype(np.float32)


def deliver(speech: Speech, passage: Passage, faster: float) -> Speech:
    """Play speech so many times `faster`, at its passage's volume, with its silences."""

    def moved(times: Sequence[Timed]) -> tuple[Timed, ...]:
        return tuple(Timed(t, a / faster, b / faster).later(passage.lead) for t, a, b in times)

    fs, sentences = speech.fs, moved(speech.sentences)
    samples = amplify(resample(speech.samples, round(fs * faster), fs), passage.style.volume)
    before = round(passage.lead * fs)
    after = round((sentences[-1].end + passage.pause) * fs) - before - len(samples)
    samples = np.pad(samples, (before, max(0, after) if passage.pause else 0))
    return Speech(samples, fs, speech.ended, moved(speech.words), sentences)


def narrate(
    model: Synthesizer, passages: Sequence[Passage], voices: Voices, seed: int, decoding: Decoding
) -> Iterator[Speech]:
    """Return each passage's speech, in order. Bad input raises before the first.

    Pitch scales the F0 contour. A model without one speaks slower, and is then played faster.
    """
    resamples = not has_f0(model)
    jobs = []
    for number, passage in enumerate(passages):
        style = passage.style
        if (voice := voices.get(style.voice)) is None:
            raise InputError(f"The SSML asks for the voice {style.voice!r}, which was not given.")
        if style.pitch != 1 and not resamples:
            register = (
                voice.speaker.new_tensor(REGISTER) if voice.register is None else voice.register
            )
            voice = replace(voice, register=register * style.pitch)
        faster = style.pitch if resamples else 1.0
        settings = replace(decoding, speed=decoding.speed * style.rate / faster)
        jobs.append((Job(passage, voice, nth_seed(seed, number)), settings, faster))

    def spoken() -> Iterator[Speech]:
        for part in (jobs[:1], jobs[1:]):  # the first goes alone, so that it is heard soon
            for (settings, faster), group in itertools.groupby(part, key=lambda job: job[1:]):
                run = [job for job, *_ in group]
                for job, speech in zip(run, speak(model, run, settings), strict=True):
                    yield deliver(speech, job.passage, faster)

    return spoken()
