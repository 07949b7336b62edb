"""From requests to top tokens: the choice of a decoding loop, and the passes that it makes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from espnet_pgpt.ar.backends import new_backend
from espnet_pgpt.ar.loop import Generated, Generation
from espnet_pgpt.ar.model import ParallelAR
from espnet_pgpt.ar.numpy_loop import NumpyGeneration
from espnet_pgpt.ar.requests import Request, collate, retime
from espnet_pgpt.ar.speculation import Speculation
from espnet_pgpt.ar.variants import LookaheadAR
from espnet_pgpt.errors import InputError
from espnet_pgpt.layers.sampling import Sampler
from espnet_pgpt.utils.channels_last import fast_kernels


def generate(
    model: ParallelAR,
    requests: Sequence[Request],
    sampler: Sampler,
    stop_threshold: float = 0.5,
    speed: float = 1.0,
) -> list[Generated]:
    """Speak each request to its end."""
    return begin(model, requests, sampler, stop_threshold, speed).finish()


@torch.inference_mode()
def begin(
    model: ParallelAR,
    requests: Sequence[Request],
    sampler: Sampler,
    stop_threshold: float = 0.5,
    speed: float = 1.0,
) -> Generation:
    """Prefill for the requests. All of them bring `durations`, or none; likewise `semantic`.

    A segment ends once it is over with probability `stop_threshold`. At 0.5 that is its median
    length, which is steadier than a sampled one. `speed` times the request's `pace` then divides
    those lengths.
    """
    if model.pointer is None and speed != 1:
        raise InputError("This model has no pointer, so its speed cannot be set.")
    if model.pointer is None or requests[0].durations is not None:
        return start(model, requests, sampler, stop_threshold)

    speeds = [speed * request.pace for request in requests]
    if isinstance(model, LookaheadAR):
        with fast_kernels(model.start.device, bfloat16=False):
            natural = [
                model.predict_durations(collate([r]), stop_threshold)[0] * r.timed for r in requests
            ]
        return start(model, retime(requests, natural, speeds), sampler, stop_threshold)

    # The stop check gives durations only while it decodes, so another speed takes a second pass.
    first = start(model, requests, sampler, stop_threshold)
    if set(speeds) == {1}:
        return first
    natural = [result.durations for result in first.finish()]
    return start(model, retime(requests, natural, speeds), sampler, stop_threshold, speeds)


def start(
    model: ParallelAR,
    requests: Sequence[Request],
    sampler: Sampler,
    stop_threshold: float,
    speeds: Sequence[float] | None = None,
) -> Generation:
    """Begin one pass, with the fastest loop that can make it."""
    first = requests[0]
    kind: type[Generation] = Generation
    if model.exported is not None and model.exported.is_quantized:
        kind = Speculation if len(requests) == 1 and first.contrast is None else Generation
    elif model.exported is not None and isinstance(sampler, Sampler) and model.depth == 1:
        is_timed = model.pointer is not None and first.durations is not None
        kind = NumpyGeneration if is_timed and first.semantic is None else Generation
    return kind(model, requests, sampler, stop_threshold, speeds)


@torch.inference_mode()
def is_batch_invariant(model: ParallelAR, rows: int) -> bool:
    """Tell whether a step gives a row the same bits alone as in any batch of up to `rows`.

    Kernels are chosen by the machine and the shapes, and not by the values, so a trial tells.
    """
    generator, device = torch.Generator().manual_seed(0), model.start.device
    x = torch.randn(rows, rows + 3, model.config.width, generator=generator).to(device)
    lengths = torch.arange(1, rows + 1, device=device)

    def steps(batch: slice) -> Tensor:
        backend = new_backend(model)
        backend.prefill(x[batch, : batch.stop], lengths[batch])
        with backend.stepping():
            results = [backend.step(step) for step in x[batch, rows:].split(1, 1)]
        return torch.cat([part.flatten(1) for result in results for part in result], dim=1)

    alone = torch.cat([steps(slice(row, row + 1)) for row in range(rows)])
    return all(torch.equal(steps(slice(size)), alone[:size]) for size in range(2, rows + 1))
