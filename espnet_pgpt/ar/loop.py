"""The decoding loop: prefill, then one frame a step, for several texts at once.

A matrix product rounds differently in another batch, and a drawn token may then differ. So none
here takes more than one request, except in the back end.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from espnet_pgpt.ar.backends import Backend, new_backend
from espnet_pgpt.ar.cursor import Cursor
from espnet_pgpt.ar.guidance import Guide
from espnet_pgpt.ar.model import Condition, ParallelAR
from espnet_pgpt.ar.pointer import Alignment, align
from espnet_pgpt.ar.requests import (
    Request,
    collate,
    draw_history,
    draw_uniform,
    frame_limits,
)
from espnet_pgpt.ar.variants import PointerAR
from espnet_pgpt.layers.sampling import Sampler
from espnet_pgpt.utils.channels_last import fast_kernels

CHECK_FRAMES = 8
"""How often the loop asks whether all is said, which is a host sync on a GPU."""


@dataclass(frozen=True)
class Generated:
    tokens: Tensor  # (frames, streams, layers)
    durations: Tensor  # frames of each symbol; without the pointer, of the whole text
    ended: bool  # False if the plain AR had to be cut off
    finished: bool  # False while more frames are to come


class Generation:
    """One pass over a batch's frames, which goes as far as it is asked to `run`.

    With `speeds`, the pointer counts each frame as so many.
    """

    def __init__(
        self,
        model: ParallelAR,
        requests: Sequence[Request],
        sampler: Sampler,
        stop_threshold: float,
        speeds: Sequence[float] | None = None,
    ) -> None:
        self.model, self.sampler, self.guide = model, sampler, Guide(requests)
        limits = [frame_limits(model, request) for request in requests]
        self.segments, self.limits = list(map(len, limits)), pad_sequence(limits, batch_first=True)
        self.longest = int(self.limits.sum(1).max())
        self.uniform = draw_uniform(requests, (self.longest, model.config.streams, model.depth))
        self.fed_back = draw_history(model, requests, self.uniform)
        given = [request.semantic for request in requests if request.semantic is not None]
        self.semantic = pad_sequence(given)[..., : model.depth] if given else None
        self.encoded = encode_texts(model, requests) if isinstance(model, PointerAR) else None
        self.cursor: Cursor | None = None
        if requests[0].durations is None:
            self.cursor = Cursor(self.limits, stop_threshold)
        elif model.pointer is not None:  # the whole alignment is known
            symbol, elapsed, remaining = align(self.limits, self.longest)
            if speeds is not None:
                elapsed = (elapsed * self.uniform.new_tensor(speeds)[:, None]).long()
            self.pointed = self.point(Alignment(symbol, elapsed, remaining))

        condition = collate([*requests, *self.guide.contrasts])
        self.backend = prefill(model, condition)
        self.history = model.start.expand(len(condition.text), 1, -1)
        self.frames: list[Any] = []  # the tokens of each, by row
        self.error: BaseException | None = None

    def most_frames(self, row: int) -> int:
        return int(self.limits[row].sum())

    def point(self, alignment: Alignment) -> Tensor:
        assert self.model.pointer is not None
        return self.model.pointer(self.encoded, Alignment(*map(self.guide.extend, alignment)))

    def inputs(self, frames: int = 1) -> Tensor:
        """Return those of the next `frames`. Only the first is given any history."""
        x = pad(self.history, (0, 0, 0, frames - 1)) if frames > 1 else self.history
        if self.model.pointer is None:
            return x
        if self.cursor is not None:
            return x + self.point(self.cursor.alignment(frames))
        return x + self.pointed[:, len(self.frames) : len(self.frames) + frames]

    def step(self) -> None:
        hidden, logits = self.guide.mix(*self.backend.step(self.inputs()))
        self.accept(hidden, self.sampler(logits, self.uniform[len(self.frames)]))

    def accept(self, hidden: Tensor, tokens: Tensor) -> None:
        """Add a frame's tokens `(batch, streams, layers)`, and move the pointer."""
        if self.semantic is not None:
            tokens[:, 0] = self.semantic[len(self.frames)]
        parts = self.model.token_embedding(tokens).unflatten(-1, (tokens.shape[1], -1))
        history = self.guide.extend(parts * self.fed_back[len(self.frames)])
        self.history = history.view(len(history), 1, -1)
        self.frames.append(tokens)
        if self.cursor is not None:
            self.cursor.advance(stop_logits(self.model, hidden))

    def is_over(self) -> bool:
        if self.cursor is None or len(self.frames) % CHECK_FRAMES:
            return False
        return bool(self.cursor.finished.all())

    @torch.inference_mode()
    def run(self, frames: int) -> None:
        """Make at least so many more frames, or all that are left."""
        if self.error is not None:  # it struck another row's caller, in the middle of a step
            raise self.error
        end = min(len(self.frames) + frames, self.longest)
        try:
            with self.backend.stepping():
                while len(self.frames) < end and not self.is_over():
                    self.step()
        except BaseException as error:
            self.error = error
            raise

    def tokens(self, row: int) -> Tensor:
        return torch.stack(self.frames)[:, row]

    @torch.inference_mode()
    def result(self, row: int) -> Generated:
        """Return what has been made of a request, after any `run`."""
        limits = self.limits[row, : self.segments[row]]
        if self.cursor is None:
            spent = limits.cumsum(0).clamp(max=len(self.frames)).diff(prepend=limits.new_zeros(1))
            finished, ended = torch.equal(spent, limits), True
        else:
            spent = self.cursor.durations[row, : len(limits)].clone()
            finished = bool(self.cursor.finished[row])
            ended = self.model.pointer is not None or bool(spent[0] < limits[0])
        return Generated(self.tokens(row)[: spent.sum()], spent, ended, finished)

    def finish(self) -> list[Generated]:
        self.run(self.longest)
        return [self.result(row) for row in range(len(self.segments))]


def prefill(model: ParallelAR, condition: Condition) -> Backend:
    """Return a back end whose KV cache holds the text and the prompt."""
    backend = new_backend(model)
    backend.prefill(*model.embed_prefix(condition))
    return backend


def encode_texts(model: PointerAR, requests: Sequence[Request]) -> Tensor:
    """Return what the pointer reads: a row for each request, and then for each contrast."""
    with fast_kernels(model.start.device, bfloat16=False):
        pairs = [model.encode_text(collate([r, *Guide([r]).contrasts])) for r in requests]
    rows = [pair[0] for pair in pairs] + [row for pair in pairs for row in pair[1:]]
    return pad_sequence(rows, batch_first=True)


def stop_logits(model: ParallelAR, hidden: Tensor) -> Tensor:
    """The stop check of each row by itself, `(batch, 1)`."""
    return torch.stack([model.stop_check(row.clone()) for row in hidden.split(1)])
