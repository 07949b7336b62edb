"""The decoding loop: prefill, then a stride of frames a step, for several texts at once.

A matrix product rounds differently in another batch, and a drawn token may then differ. So none
here takes more than one request, except in the back end.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from espnet_pgpt.ar.backends import Backend, new_backend
from espnet_pgpt.ar.model import Condition, ParallelAR
from espnet_pgpt.ar.pointer import Alignment, align
from espnet_pgpt.ar.requests import Request, collate, draw, frame_limits, stride_of
from espnet_pgpt.ar.sampling import Sampler
from espnet_pgpt.utils.channels_last import fast_kernels


@dataclass(frozen=True)
class Generated:
    tokens: Tensor  # (frames, columns, layers)
    durations: Tensor  # frames of each symbol; without the pointer, of the whole text
    ended: bool  # False if the plain AR had to be cut off
    finished: bool  # False while more frames are to come


class Row:
    """One request's way through its segments: the symbols, or for the plain AR the whole text.

    Its `lines` are fed the same tokens. The pointer counts each frame as `speed` frames, and
    encodes their texts unless they come `encoded`.
    """

    def __init__(
        self, model: ParallelAR, request: Request, speed: float = 1.0, encoded: Tensor | None = None
    ) -> None:
        self.model, self.request, self.lines = model, request, request.lines
        limits = frame_limits(model, request)
        self.limits: list[int] = limits.tolist()
        self.spent, self.segment, self.survival = [0] * len(limits), 0, 1.0
        self.skip_full_segments()
        self.uniform, self.heard = draw(model, request, sum(self.limits))
        self.tokens = np.zeros(self.uniform.shape, np.int64)
        self.semantic = None if request.semantic is None else request.semantic.cpu().numpy()
        self.pointed = model.start.new_zeros(len(self.lines), 1, model.config.width)
        if model.pointer is not None:
            with fast_kernels(model.start.device, bfloat16=False):
                self.encoded = (
                    model.encode_text(collate(self.lines)) if encoded is None else encoded
                )
            if request.durations is not None:
                known = align(limits.expand(len(self.lines), -1), max(1, len(self.tokens)))
                known = known._replace(elapsed=(known.elapsed * speed).long())
                self.pointed = model.pointer(self.encoded, known)

    @property
    def finished(self) -> bool:
        return self.segment == len(self.limits)

    def skip_full_segments(self) -> None:
        while not self.finished and self.spent[self.segment] == self.limits[self.segment]:
            self.segment, self.survival = self.segment + 1, 1.0

    def point(self) -> Tensor:
        """Return what the pointer adds to the next frame, while the stop check moves it."""
        if self.model.pointer is None or self.finished:
            return self.pointed
        place = self.request.text.new_tensor([self.segment, self.spent[self.segment], 0])
        alignment = Alignment(*place[:, None, None].expand(-1, len(self.lines), 1))
        return self.model.pointer(self.encoded, alignment)

    def accept(self, first: int, logits: NDArray, samplers: Sequence[Sampler]) -> None:
        """Draw frames from the logits of its `lines`. Guidance moves the last column alone."""
        logits = logits[:, : len(self.tokens) - first]
        own, frames = logits[0], slice(first, first + logits.shape[1])
        if len(logits) > 1:
            own[:, -1] += self.request.guidance * (own[:, -1] - logits[1, :, -1])
        for column, layer in itertools.product(*map(range, self.tokens.shape[1:])):
            place = frames, column, layer
            self.tokens[place] = samplers[column](own[:, column, layer], self.uniform[place], layer)
        if self.semantic is not None:
            self.tokens[frames, 0] = self.semantic[frames, : self.model.depth]
        for _ in own:
            self.skip_full_segments()
            self.spent[self.segment] += 1

    def check_stop(self, hidden: Tensor, threshold: float) -> None:
        self.survival *= float((-self.model.stop_check(hidden.clone())).sigmoid())
        if self.survival <= 1 - threshold:
            self.segment, self.survival = self.segment + 1, 1.0


class Generation:
    """One pass over a batch's frames, which goes as far as it is asked to `run`."""

    def __init__(
        self, rows: Sequence[Row], samplers: Sequence[Sampler], stop_threshold: float
    ) -> None:
        self.model = model = rows[0].model
        self.rows, self.samplers, self.stop_threshold = rows, samplers, stop_threshold
        self.is_timed, self.frames = rows[0].request.durations is not None, 0
        self.stride = stride_of(model, rows[0].request)
        ends = np.cumsum([len(row.lines) for row in rows]).tolist()
        self.lines = list(map(slice, [0, *ends], ends))
        pointed = pad_sequence([line for row in rows for line in row.pointed], batch_first=True)
        self.pointed = pad(pointed, (0, 0, 0, self.stride))
        self.backend = prefill(model, collate([line for row in rows for line in row.lines]))
        # Each line's last tokens, and after their layers whether each column is read back.
        self.last = np.zeros((ends[-1], len(model.dropouts), model.depth + 1), np.int64)
        self.error: BaseException | None = None

    def most_frames(self, row: int) -> int:
        return len(self.rows[row].tokens)

    def step(self) -> None:
        model, frame = self.model, self.frames
        last = torch.from_numpy(self.last).to(self.pointed.device, non_blocking=True)
        x = model.token_embedding(last[..., :-1], last[..., -1]) if frame else model.start
        x = x.unsqueeze(-2)
        if self.stride > 1:
            x = pad(x, (0, 0, 0, self.stride - 1))
        if self.is_timed and model.pointer is not None:
            x = x + self.pointed[:, frame : frame + self.stride]
        else:
            x = x + torch.cat([row.point() for row in self.rows])
        hidden, logits = self.backend.step(x)
        scores = logits.float().cpu().numpy()
        self.frames += self.stride
        for row, lines in zip(self.rows, self.lines, strict=True):
            if row.finished:
                continue
            row.accept(frame, scores[lines], self.samplers)
            if not self.is_timed:
                row.check_stop(hidden[lines.start, 0], self.stop_threshold)
            row.skip_full_segments()
            end = min(self.frames, len(row.tokens)) - 1
            self.last[lines, :, :-1], self.last[lines, :, -1] = row.tokens[end], row.heard[end]

    @torch.inference_mode()
    def run(self, frames: float) -> None:
        """Make at least so many more frames, or all that are left."""
        if self.error is not None:  # it struck another row's caller, in the middle of a step
            raise self.error
        end = self.frames + frames
        try:
            with self.backend.stepping():
                while self.frames < end and not all(row.finished for row in self.rows):
                    self.step()
        except BaseException as error:
            self.error = error
            raise

    def result(self, number: int) -> Generated:
        """Return what has been made of a request, after any `run`."""
        row, like = self.rows[number], self.rows[number].request.text
        ended = self.is_timed or self.model.pointer is not None or row.spent < row.limits
        tokens = like.new_tensor(row.tokens[: sum(row.spent)])
        return Generated(tokens, like.new_tensor(row.spent), ended, row.finished)

    def finish(self) -> list[Generated]:
        self.run(np.inf)
        return [self.result(number) for number in range(len(self.rows))]


def prefill(model: ParallelAR, condition: Condition) -> Backend:
    """Return a back end whose KV cache holds the text and the prompt."""
    backend, (prefix, lengths) = new_backend(model), model.embed_prefix(condition)
    if model.config.prefix and model.config.prompt_first:
        backend.prefill_voices(prefix, lengths, condition.prompt_lengths)
    else:
        backend.prefill(prefix, lengths)
    return backend
