"""Passages to speech: several at a time, or one chunk by chunk."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from espnet_pgpt.ar.generation import begin
from espnet_pgpt.ar.loop import Generated, Generation
from espnet_pgpt.ar.requests import MAX_SYMBOL_FRAMES, Request
from espnet_pgpt.constants import FRAME_RATE, HAN
from espnet_pgpt.synthesis.f0 import SMOOTHING_FRAMES
from espnet_pgpt.synthesis.prosody import Job, fit_f0, intone, planned_durations
from espnet_pgpt.synthesis.rendering import Frames, Renderer
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.synthesis.speech import Speech, Timed
from espnet_pgpt.synthesis.streaming import chunk_size, chunks
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.text.marks import EXCLAMATION, PERIOD, QUESTION, WH_QUESTION
from espnet_pgpt.text.passages import Passage, Words, places
from espnet_pgpt.utils.threads import side_by_side

BATCH = 8

LEAD_FRAMES = 8
"""The most silence before a passage. Training's recordings have more than a reader leaves."""

SENTENCE_FRAMES, CLAUSE_FRAMES = 22, 6
"""The most silence after a passage that ends a sentence, and after one that does not."""

QUOTE_FRAMES = 12
"""The most after a question or an exclamation whose sentence goes on, as with "he asked"."""

TRANSPOSED_FRAMES = 180
"""Fitting the F0 needs all of a passage's tokens, so in chunks only one so short waits for it.

A longer one's relative F0 stays near the register, and near the AR's usual span, by itself.
"""


def nth_seed(seed: int, index: int) -> int:
    """Give each piece of a long job its own. torch's generator reads only 32 bits."""
    return (seed + index * 0x9E3779B1) % 2**32


def plan(passages: Sequence[Passage], voice: Voice, seed: int) -> list[Job]:
    return [Job(passage, voice, nth_seed(seed, n)) for n, passage in enumerate(passages)]


def request_for(model: Synthesizer, job: Job, decoding: Decoding) -> Request:
    """A yes-no question is contrasted with the same words as a statement, and the reverse."""
    text, ids = torch.tensor(job.passage.ids, device=model.device), model.text_encoder.ids
    contrast, guidance = None, 0.0
    for own, other, weight in (
        (PERIOD, QUESTION, decoding.statement_guidance),
        (QUESTION, PERIOD, decoding.question_guidance),
    ):
        if weight and other in ids and ids.get(own) in job.passage.ids:
            contrast, guidance = text.masked_fill(text == ids[own], ids[other]), weight
    cries = {ids.get(mark) for mark in (QUESTION, WH_QUESTION, EXCLAMATION)}
    longest = [QUOTE_FRAMES if own in cries else MAX_SYMBOL_FRAMES for own in job.passage.ids[:-2]]
    has_tones = any(re.match(f"[{HAN}]", word) for word, _ in job.passage.words)
    return Request(
        text,
        job.voice.prompt(model.ar.prompt_frames),
        job.seed,
        durations=planned_durations(job, job.plan, decoding).to(model.device) if job.plan else None,
        pace=model.pace(job.voice, decoding),
        rates=job.rates,
        longest=[MAX_SYMBOL_FRAMES, *longest, MAX_SYMBOL_FRAMES],
        marks=model.text_encoder.marks,
        contrast=contrast,
        guidance=guidance,
        history=decoding.history,
        f0_history=decoding.f0_history,
        f0_share=decoding.tone_spread if has_tones else 1.0,
        stride=decoding.stride,
    )


def begin_top(model: Synthesizer, jobs: Sequence[Job], decoding: Decoding) -> Generation:
    requests = [request_for(model, job, decoding) for job in jobs]
    samplers = model.samplers(decoding)
    return begin(model.ar, requests, samplers, decoding.stop_threshold, decoding.speed)


def generate_top(model: Synthesizer, jobs: Sequence[Job], decoding: Decoding) -> list[Generated]:
    return begin_top(model, jobs, decoding).finish()


def time_words(words: Words, durations: list[int]) -> tuple[Timed, ...]:
    starts = [frames / FRAME_RATE for frames in itertools.accumulate(durations, initial=0)]
    return tuple(Timed(text, starts[own.start], starts[own.stop]) for text, own in places(words))


def trim(model: Synthesizer, job: Job, top: Generated, decoding: Decoding) -> Generated:
    """Shorten the silence at each end of what the AR has made so far."""
    if model.ar.pointer is None or job.plan:
        return top
    durations = top.durations.tolist()
    start = max(0, durations[0] - round(LEAD_FRAMES / decoding.speed))
    durations[0] -= start
    tail = SENTENCE_FRAMES if job.passage.ends_sentence else CLAUSE_FRAMES
    durations[-1] = min(durations[-1], round(tail / decoding.speed))
    tokens = top.tokens[start : start + sum(durations)]
    return replace(top, tokens=tokens, durations=torch.tensor(durations))


def describe(model: Synthesizer, job: Job, top: Generated, samples: Tensor) -> Speech:
    """Give samples the times that their passage's trimmed tokens tell."""
    words = time_words(job.passage.words, top.durations.tolist()) if model.ar.pointer else ()
    span = (words[0].start, words[-1].end) if words else (0.0, len(top.tokens) / FRAME_RATE)
    sentence = Timed(job.passage.text, *span)
    return Speech(samples.cpu().numpy(), model.fs, top.ended, words, (sentence,))


def finish(model: Synthesizer, job: Job, top: Generated, decoding: Decoding) -> Speech:
    """Take top tokens through the NAR, the decoder and the vocoder."""
    top = trim(model, job, top, decoding)
    tokens, f0, volume = intone(model, job, top, decoding, fit_f0(model, job, top, decoding))
    model.trim_heap()
    tokens = model.complete(tokens, job.voice, decoding)
    model.trim_heap()
    samples = Renderer(model, job.voice, decoding, job.seed).render(tokens, f0, volume)
    return describe(model, job, top, samples)


def speak_chunks(
    model: Synthesizer, job: Job, generation: Generation, row: int, decoding: Decoding, given: int
) -> Iterator[Speech]:
    """Yield the speech of a `generation`'s `row` as it runs. `given` frames went before it.

    A word comes with the chunk in which it ends, and the sentence with the last.
    """
    fits = decoding.transpose or decoding.f0_span
    ahead = max(TRANSPOSED_FRAMES, chunk_size(given, model.is_small))
    is_short = fits and generation.most_frames(row) <= ahead
    generation.run(ahead if is_short else 1)
    top = trim(model, job, generation.result(row), decoding)
    fit = fit_f0(model, job, top if is_short else replace(top, finished=False), decoding)

    def read(frames: int) -> Frames:
        nonlocal top
        needed = frames + SMOOTHING_FRAMES // 2
        while len(top.tokens) < needed and not top.finished:
            generation.run(needed - len(top.tokens))
            top = trim(model, job, generation.result(row), decoding)
        # Other rows may have run it further, and a longer contour would round otherwise.
        durations = top.durations.cumsum(0).clamp(max=needed).diff(prepend=top.durations[:1] * 0)
        own = replace(top, tokens=top.tokens[:needed], durations=durations)
        return intone(model, job, own, decoding, fit).first(frames)

    renderer, sent, told = Renderer(model, job.voice, decoding, job.seed), 0, 0
    for samples, is_last in chunks(renderer, read, given):
        so_far, start = describe(model, job, top, samples), sent / model.fs
        sent += len(samples)
        words = [word for word in so_far.words[told:] if is_last or word.end <= sent / model.fs]
        told += len(words)
        yield replace(
            so_far,
            ended=so_far.ended or not is_last,
            words=tuple(word.later(-start) for word in words),
            sentences=(so_far.sentences[0].later(-start),) if is_last else (),
        )


def speak(model: Synthesizer, jobs: Sequence[Job], decoding: Decoding) -> Iterator[Speech]:
    """Yield each job's speech, in order. A small model gives each core its own."""

    def together(batch: Sequence[Job]) -> Iterator[Speech]:
        for job, top in zip(batch, generate_top(model, batch, decoding), strict=True):
            yield finish(model, job, top, decoding)

    if (cores := min(model.cores, len(jobs))) > 1:
        return side_by_side(lambda job: next(together([job])), jobs, cores)
    return itertools.chain.from_iterable(map(together, itertools.batched(jobs, BATCH)))
