"""Passages to speech, several at a time."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import torch

from espnet_pgpt.ar.generation import Generated, Request, generate
from espnet_pgpt.constants import FRAME_RATE
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.synthesis.speech import Speech, Timed
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.text.marks import PERIOD, QUESTION
from espnet_pgpt.text.passages import Passage

BATCH = 8

LEAD_FRAMES = 8
"""The most silence before a passage. Training's recordings have more than a reader leaves."""

SENTENCE_FRAMES, CLAUSE_FRAMES = 22, 6
"""The most silence after a passage that ends a sentence, and after one that does not."""


@dataclass(frozen=True)
class Job:
    passage: Passage
    voice: Voice
    seed: int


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
    return Request(
        text,
        job.voice.prompt(model.ar.prompt_frames),
        job.seed,
        pace=model.pace(job.voice, decoding),
        marks=model.text_encoder.marks,
        contrast=contrast,
        guidance=guidance,
        history=decoding.history,
    )


def generate_top(model: Synthesizer, jobs: Sequence[Job], decoding: Decoding) -> list[Generated]:
    requests, sampler = [request_for(model, job, decoding) for job in jobs], model.sampler(decoding)
    return generate(model.ar, requests, sampler, decoding.stop_threshold, decoding.speed)


def time_words(passage: Passage, durations: list[int]) -> tuple[Timed, ...]:
    starts = [frames / FRAME_RATE for frames in itertools.accumulate(durations, initial=0)]
    words, place = [], 1
    for text, ids in passage.words:
        words.append(Timed(text, starts[place], starts[place + len(ids) - 1]))
        place += len(ids)
    return tuple(words)


def finish(model: Synthesizer, job: Job, top: Generated, decoding: Decoding) -> Speech:
    """Take top tokens through the NAR, the flow and the vocoder."""
    tokens, durations = top.tokens, top.durations.tolist()
    words: tuple[Timed, ...] = ()
    if model.ar.pointer is not None:
        start = max(0, durations[0] - round(LEAD_FRAMES / decoding.speed))
        durations[0] -= start
        tail = SENTENCE_FRAMES if job.passage.ends_sentence else CLAUSE_FRAMES
        durations[-1] = min(durations[-1], round(tail / decoding.speed))
        tokens, words = tokens[start : start + sum(durations)], time_words(job.passage, durations)
    is_question = model.text_encoder.ids.get(QUESTION) in job.passage.ids
    tokens = model.transpose(tokens, job.voice, decoding, is_question)
    tokens = model.complete(tokens, job.voice, decoding)
    samples = model.render(tokens, job.voice, decoding, model.generator(job.seed))
    span = (words[0].start, words[-1].end) if words else (0.0, len(tokens) / FRAME_RATE)
    sentence = Timed(job.passage.text, *span)
    return Speech(samples.cpu().numpy(), model.fs, top.ended, words, (sentence,))


def speak(model: Synthesizer, jobs: Iterable[Job], decoding: Decoding) -> Iterator[Speech]:
    """Yield each job's speech, in order."""
    for batch in itertools.batched(jobs, BATCH):
        for job, top in zip(batch, generate_top(model, batch, decoding), strict=True):
            yield finish(model, job, top, decoding)
