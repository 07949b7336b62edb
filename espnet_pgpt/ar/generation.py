"""Sampling from the Parallel AR, a frame at a time, for several texts at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from espnet_pgpt.ar.cursor import Cursor
from espnet_pgpt.ar.model import ParallelAR
from espnet_pgpt.constants import SPACE
from espnet_pgpt.errors import InputError
from espnet_pgpt.layers.sampling import Sampler
from espnet_pgpt.layers.sequences import padded

MAX_SYMBOL_FRAMES = 40
"""The pointer leaves a symbol after this many frames at the latest."""

MAX_MEAN_FRAMES = 15
"""The plain AR is cut off at this many frames a symbol, several times what speech takes."""

CHECK_FRAMES = 8
"""How often the loop asks whether all is said, for which it must wait on a GPU."""


@dataclass(frozen=True)
class Request:
    """What to say. The same `seed` draws the same numbers, whatever else is in the batch."""

    text: Tensor  # (symbols,)
    prompt: Tensor  # (frames, streams, layers)
    seed: int = 0
    durations: Tensor | None = None  # as in `Generated`, to overrule the stop check
    semantic: Tensor | None = None  # (frames, layers), to take in place of the first stream's


@dataclass(frozen=True)
class Generated:
    tokens: Tensor  # (frames, streams, layers)
    durations: Tensor  # frames of each symbol; without the pointer, of the whole text
    ended: bool  # False if the plain AR had to be cut off


@contextmanager
def one_thread() -> Iterator[None]:
    """Leave the cores to ONNX Runtime, with whose threads torch's idle ones would compete."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def frame_limits(model: ParallelAR, request: Request) -> Tensor:
    """Return the most frames that each symbol, or else the whole text, may last."""
    if request.durations is not None:
        return request.durations
    if model.pointer is None:
        return request.text.new_tensor([MAX_MEAN_FRAMES * len(request.text)])
    return (request.text != SPACE) * MAX_SYMBOL_FRAMES


def stretch(durations: Tensor, factor: float) -> Tensor:
    """Scale durations so that their roundings cancel, and no sound is lost."""
    scaled, owed = [], 0.0
    for frames in durations.tolist():
        owed += frames * factor
        scaled.append(max(1, round(owed)) if frames else 0)
        owed -= scaled[-1]
    return durations.new_tensor(scaled)


def read_inputs(requests: Sequence[Request]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    return *padded([r.text for r in requests]), *padded([r.prompt for r in requests])


@torch.inference_mode()
def generate(
    model: ParallelAR,
    requests: Sequence[Request],
    sampler: Sampler,
    stop_threshold: float = 0.5,
    speed: float = 1.0,
) -> list[Generated]:
    """Speak each request. All of them bring `durations`, or none; likewise `semantic`.

    A segment ends once it is over with probability `stop_threshold`. At 0.5 that is its median
    length, which is steadier than a sampled one. `speed` then divides those lengths.
    """
    if model.pointer is None and speed != 1:
        raise InputError("This model has no pointer, so its speed cannot be set.")
    if requests[0].durations is not None or not (model.lookahead or speed != 1):
        return run(model, requests, sampler, stop_threshold)
    if model.pointer is not None and model.lookahead:
        planned = model.pointer.durations(model.context(*read_inputs(requests)), stop_threshold)
        natural = [
            d[: len(r.text)] * (r.text != SPACE) for r, d in zip(requests, planned, strict=True)
        ]
    else:
        natural = [result.durations for result in run(model, requests, sampler, stop_threshold)]
    timed = [
        replace(r, durations=stretch(d, 1 / speed)) for r, d in zip(requests, natural, strict=True)
    ]
    return run(model, timed, sampler, stop_threshold, pace=1 if model.lookahead else speed)


def run(
    model: ParallelAR,
    requests: Sequence[Request],
    sampler: Sampler,
    stop_threshold: float,
    pace: float = 1.0,
) -> list[Generated]:
    """The loop over frames. The pointer counts each as `pace` frames."""
    inputs = read_inputs(requests)
    limits = [frame_limits(model, request) for request in requests]
    forced = requests[0].durations is not None
    stop_check = None if forced else model.stop_check
    cursor = Cursor(pad_sequence(limits, batch_first=True), stop_threshold)
    context = None if model.pointer is None else model.context(*inputs)
    longest = int(cursor.limits.sum(1).max())
    shape = (longest, len(model.heads.heads), model.depth)
    draws = [torch.rand(shape, generator=torch.Generator().manual_seed(r.seed)) for r in requests]
    uniform = torch.stack(draws, dim=1).to(model.start.device)
    given = [request.semantic for request in requests if request.semantic is not None]
    semantic = pad_sequence(given)[..., : model.depth] if given else None

    step = model.begin(*inputs)
    previous, frames = model.start.expand(len(requests), 1, -1), []
    with one_thread() if model.steps else nullcontext():
        for frame in range(longest):
            if model.pointer is not None:
                elapsed = cursor.elapsed if pace == 1 else (cursor.elapsed * pace).long()
                previous = previous + model.pointer(context, cursor.index, elapsed, cursor.left)
            hidden, logits = step(previous)
            frames.append(sampler(logits, uniform[frame]))
            if semantic is not None:
                frames[-1][:, 0] = semantic[frame]
            previous = model.recall(frames[-1])[:, None]
            cursor.step(None if stop_check is None else stop_check(hidden)[:, None])
            if (frame + 1) % CHECK_FRAMES == 0 and cursor.finished:
                break
    results = []
    for tokens, spent, limit in zip(torch.stack(frames, 1), cursor.durations, limits, strict=True):
        ended = forced or model.pointer is not None or bool(spent[0] < limit[0])
        results.append(Generated(tokens[: spent.sum()], spent[: len(limit)], ended))
    return results
