"""Passages to speech as their document asks: its pauses, and SSML's voices and prosody."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import NamedTuple

from espnet_pgpt.ar.loop import Generation
from espnet_pgpt.constants import count_frames
from espnet_pgpt.data.audio import resample
from espnet_pgpt.data.tempo import change_tempo
from espnet_pgpt.errors import InputError
from espnet_pgpt.synthesis.mastering import with_room_tone
from espnet_pgpt.synthesis.plans import Plan
from espnet_pgpt.synthesis.prosody import Job, fit_f0, intone
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.synthesis.speaking import (
    begin_top,
    finish,
    generate_top,
    nth_seed,
    speak,
    speak_chunks,
    trim,
)
from espnet_pgpt.synthesis.speech import Speech, Timed
from espnet_pgpt.synthesis.streaming import can_chunk, is_ahead, prebuffered
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.text.documents.document import PLAIN, Style
from espnet_pgpt.text.documents.ssml import LIMITS
from espnet_pgpt.text.marks import COMMA, EXCLAMATION
from espnet_pgpt.text.passages import Passage

POINTER_SPEEDS = 0.5, 2.0
"""Beyond these, durations are unlike any in training, and cannot go below a frame."""

EMPHASIS = Style(rate=0.85, pitch=2 ** (2.5 / 12), volume=10 ** (2.5 / 20))
"""A moderate one. Another level is a power of it."""

type Voices = Mapping[str | None, Voice]
"""By the names that SSML gives them. None is the voice of all other text."""


class Cue(NamedTuple):
    job: Job
    decoding: Decoding
    faster: float  # how many times as fast its speech is played, which raises its F0
    tempo: float  # and how many times as fast it is then made by time stretching


def has_f0(model: Synthesizer) -> bool:
    return model.f0_stream is not None


def scaled(style: Style, by: Style, power: float = 1.0) -> Style:
    if by == PLAIN or not power:
        return style
    factors = {name: getattr(style, name) * getattr(by, name) ** power for name in LIMITS}
    return replace(style, **factors)


def restyle(passages: Sequence[Passage], pitch: float, volume: float) -> list[Passage]:
    """Multiply each word's own pitch and volume, as a `<prosody>` around them all would."""
    for name, factor in (("pitch", pitch), ("volume", volume)):
        least, most = LIMITS[name]
        if not isinstance(factor, Real) or not least <= factor <= most:
            raise InputError(f"{name} must be a factor from {least:g} to {most:g}, not {factor!r}.")
    by = Style(pitch=pitch, volume=volume)
    return [replace(p, styles=[scaled(style, by) for style in p.styles]) for p in passages]


def deliver(speech: Speech, cue: Cue, begins: bool = True) -> Speech:
    """Give speech its cue's speed, and its passage's pauses.

    A chunk gets the silence before if it `begins` the passage, and that after if it ends it.
    """
    passage, faster = cue.job.passage, cue.faster * cue.tempo
    lead = passage.lead if begins else 0.0

    def moved(times: Sequence[Timed]) -> tuple[Timed, ...]:
        return tuple(Timed(t, a / faster, b / faster).later(lead) for t, a, b in times)

    fs, sentences = speech.fs, moved(speech.sentences)
    samples = change_tempo(resample(speech.samples, round(fs * cue.faster), fs), fs, cue.tempo)
    before, after = round(lead * fs), 0
    if sentences and passage.pause:
        after = max(0, round((sentences[-1].end + passage.pause) * fs) - before - len(samples))
    samples = with_room_tone(samples, fs, before, after, cue.job.seed)
    return Speech(samples, fs, speech.ended, moved(speech.words), sentences)


def cast(
    model: Synthesizer, passages: Sequence[Passage], voices: Voices
) -> Iterator[tuple[Passage, Voice]]:
    """Yield each passage with its voice. It is cut where the model cannot restyle a word alone."""

    def whole(style: Style) -> object:
        if model.ar.pointer is None:
            return replace(style, emphasis=0)
        return has_f0(model) or style.pitch

    for passage in passages:
        if (voice := voices.get(name := passage.style.voice)) is None:
            raise InputError(f"The SSML asks for the voice {name!r}, which was not given.")
        yield from ((part, voice) for part in passage.cut(whole))


def accent(model: Synthesizer, passage: Passage, exclamation: float) -> Passage:
    """Turn emphasis into factors, and raise the words of an exclamation by so many semitones."""
    if model.ar.pointer is None:
        return passage
    cry = Style(pitch=2 ** (exclamation / 12), volume=2 ** (exclamation / 12))
    stress, cry = (own if has_f0(model) else replace(own, pitch=1.0) for own in (EMPHASIS, cry))
    encoder, styles, exclaims = model.text_encoder, list[Style](), False
    for (_, ids), style in zip(passage.words[::-1], passage.styles[::-1], strict=True):
        if ids[-2] in encoder.marks and (mark := encoder.symbols[ids[-2]]) != COMMA:
            exclaims = mark == EXCLAMATION
        styles.append(scaled(scaled(style, stress, style.emphasis), cry, exclaims))
    return replace(passage, styles=styles[::-1])


def cue_one(model: Synthesizer, job: Job, decoding: Decoding) -> Cue:
    """Pitch scales the F0 contour. A model without one speaks slower, and is then played faster.

    The pointer gives as much of the speed as it can, and time stretching the rest.
    """
    passage = accent(model, job.passage, 0.0 if job.plan else decoding.exclamation)
    style, (slowest, fastest) = passage.style, POINTER_SPEEDS if model.ar.pointer else (1.0, 1.0)
    faster = 1.0 if has_f0(model) else style.pitch
    speed = decoding.speed * style.rate / faster
    settings = replace(decoding, speed=min(max(speed, slowest), fastest))
    return Cue(replace(job, passage=passage), settings, faster, speed / settings.speed)


def cue(
    model: Synthesizer, passages: Sequence[Passage], voices: Voices, seed: int, decoding: Decoding
) -> list[Cue]:
    parts = enumerate(cast(model, passages, voices))
    return [cue_one(model, Job(*part, nth_seed(seed, n)), decoding) for n, part in parts]


def cue_plans(
    model: Synthesizer,
    plans: Sequence[Plan],
    passages: Sequence[Passage],
    voices: Voices,
    seed: int,
    decoding: Decoding,
) -> list[Cue]:
    """`passages` are the plans' own, restyled. Each plan has its own voice, unless `voices` do."""
    jobs = (
        Job(passage, voices.get(passage.style.voice, plan.voice), nth_seed(seed, n), plan)
        for n, (plan, passage) in enumerate(zip(plans, passages, strict=True))
    )
    return [cue_one(model, job, decoding) for job in jobs]


def rehearse(
    model: Synthesizer, passages: Sequence[Passage], voices: Voices, seed: int, decoding: Decoding
) -> Iterator[Plan]:
    """Yield what the AR makes of each passage in a plain style, at its natural speed."""
    if model.ar.pointer is None:
        raise InputError("This model has no pointer, so it has no durations to plan.")
    decoding = replace(decoding, speed=1.0)
    for number, (passage, voice) in enumerate(cast(model, passages, voices)):
        plain = replace(passage, styles=[PLAIN] * len(passage.words))
        job = cue_one(model, Job(plain, voice, nth_seed(seed, number)), decoding).job
        top = trim(model, job, generate_top(model, [job], decoding)[0], decoding)
        frames = intone(model, job, top, decoding, fit_f0(model, job, top, decoding))
        yield Plan(model, passage, voice, top.durations, frames)


def perform(model: Synthesizer, cues: Sequence[Cue]) -> Iterator[Speech]:
    """Yield each cue's speech, in order. Neighbours of one speed share a batch."""
    for decoding, neighbours in itertools.groupby(cues, lambda own: own.decoding):
        group = list(neighbours)
        yield from map(deliver, speak(model, [own.job for own in group], decoding), group)


def perform_live(
    model: Synthesizer, cue: Cue, generation: Generation, row: int, given: int
) -> Iterator[Speech]:
    """Yield the speech of a cue, which is a `generation`'s `row`, after `given` frames of others.

    It comes in chunks, unless it is to be resampled or stretched, or the model cannot or need not.
    """
    is_plain = cue.faster == cue.tempo == 1 and can_chunk(model, cue.decoding.transpose)
    if not is_plain or is_ahead(model, given):
        yield deliver(finish(model, cue.job, generation.finish()[row], cue.decoding), cue)
        return
    pieces = speak_chunks(model, cue.job, generation, row, cue.decoding, given)
    for number, piece in enumerate(pieces if given else prebuffered(pieces, model.is_small)):
        yield deliver(piece, cue, begins=not number)


def narrate(model: Synthesizer, cues: Sequence[Cue], chunked: bool) -> Iterator[Speech]:
    """Yield chunks as soon as they can be made, or else passages. No batch holds up the first."""
    if not chunked:
        alone = not model.shares_cores
        yield from itertools.chain(perform(model, cues[:alone]), perform(model, cues[alone:]))
        return
    samples = 0
    for number, own in enumerate(cues):
        if is_ahead(model, given := count_frames(samples, model.fs)):
            yield from perform(model, cues[number:])
            return
        for piece in perform_live(model, own, begin_top(model, [own.job], own.decoding), 0, given):
            samples += len(piece.samples)
            yield piece
