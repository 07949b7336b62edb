"""From requests to top tokens: their durations first, where those can be known, then the loop."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from espnet_pgpt.ar.backends import new_backend
from espnet_pgpt.ar.loop import Generated, Generation, Row
from espnet_pgpt.ar.model import ParallelAR
from espnet_pgpt.ar.requests import Request, collate, frame_limits, stretch
from espnet_pgpt.ar.sampling import Sampler
from espnet_pgpt.errors import InputError
from espnet_pgpt.utils.channels_last import fast_kernels


@torch.inference_mode()
def begin(
    model: ParallelAR,
    requests: Sequence[Request],
    samplers: Sequence[Sampler],
    stop_threshold: float = 0.5,
    speed: float = 1.0,
) -> Generation:
    """Prefill for the requests, with a sampler for each column. All bring `durations`, or none.

    A segment ends once it is over with probability `stop_threshold`. At 0.5 that is its median
    length, which is steadier than a sampled one. `speed` times the request's `pace` then divides
    those lengths.
    """

    def start(rows: Sequence[Row]) -> Generation:
        return Generation(rows, samplers, stop_threshold)

    if model.pointer is None and speed != 1:
        raise InputError("This model has no pointer, so its speed cannot be set.")
    if model.pointer is None or requests[0].durations is not None:
        return start([Row(model, request) for request in requests])
    speeds = [speed * request.pace for request in requests]
    if (planner := model.pointer.planner) is not None:
        with fast_kernels(model.start.device, bfloat16=False):
            encoded = [model.encode_text(collate(request.lines)) for request in requests]
            natural = [
                planner.durations(x[:1], stop_threshold)[0].minimum(frame_limits(model, request))
                for x, request in zip(encoded, requests, strict=True)
            ]
    else:  # The stop check gives durations only as it decodes, so a speed takes a second pass.
        first = start([Row(model, request) for request in requests])
        if set(speeds).union(*(request.rates for request in requests)) == {1}:
            return first
        encoded = [row.encoded for row in first.rows]
        natural = [result.durations for result in first.finish()]
    rows = []
    for request, durations, own, x in zip(requests, natural, speeds, encoded, strict=True):
        timed = replace(request, durations=stretch(durations, 1 / own, request.rates))
        rows.append(Row(model, timed, own if planner is None else 1.0, x))
    return start(rows)


def generate(
    model: ParallelAR,
    requests: Sequence[Request],
    samplers: Sequence[Sampler],
    stop_threshold: float = 0.5,
    speed: float = 1.0,
) -> list[Generated]:
    """Speak each request to its end."""
    return begin(model, requests, samplers, stop_threshold, speed).finish()


@torch.inference_mode()
def is_batch_invariant(model: ParallelAR, rows: int, stride: int = 1) -> bool:
    """Tell whether a step gives a row the same bits alone as in any batch of up to `rows`.

    Kernels are chosen by the machine and the shapes, and not by the values, so a trial tells.
    """
    generator, device = torch.Generator().manual_seed(0), model.start.device
    x = torch.randn(rows, rows + 3 * stride, model.config.width, generator=generator).to(device)
    shape = rows, len(model.dropouts), model.depth
    tokens = torch.randint(model.config.codebook_size, shape, generator=generator).to(device)
    lengths = torch.arange(1, rows + 1, device=device)

    def steps(batch: slice) -> Tensor:
        backend, history = new_backend(model), model.token_embedding(tokens[batch])[:, None]
        backend.prefill(x[batch, : batch.stop], lengths[batch])
        with backend.stepping():
            results = [backend.step(history + step) for step in x[batch, rows:].split(stride, 1)]
        return torch.cat([part.flatten(1) for result in results for part in result], dim=1)

    alone = torch.cat([steps(slice(row, row + 1)) for row in range(rows)])
    return all(torch.equal(steps(slice(size)), alone[:size]) for size in range(2, rows + 1))
