"""The decoding loop: prefill, then one frame a step, for several texts at once.

A matrix product rounds differently in another batch, and a drawn token may then differ. So none
here takes more than one request, except in the back end.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from espnet_pgpt.ar.backends import Backend, new_backend
from espnet_pgpt.ar.model import Condition, ParallelAR
from espnet_pgpt.ar.pointer import Alignment
from espnet_pgpt.ar.variants import LookaheadAR, PointerAR
from espnet_pgpt.constants import SPACE
from espnet_pgpt.errors import InputError
from espnet_pgpt.layers.sampling import Sampler
from espnet_pgpt.layers.sequences import padded

MAX_SYMBOL_FRAMES = 40
"""The pointer leaves a symbol after this many frames at the latest."""

MAX_MEAN_FRAMES = 15
"""The plain AR is cut off at this many frames a symbol, several times what speech takes."""

CHECK_FRAMES = 8
"""How often the loop asks whether all is said, which is a host sync on a GPU."""


@dataclass(frozen=True)
class Request:
    """What to say. The same `seed` draws the same numbers, whatever else is in the batch."""

    text: Tensor  # (symbols,)
    prompt: Tensor  # (frames, streams, layers)
    seed: int = 0
    durations: Tensor | None = None  # as in `Generated`; kept as they are, at any speed or pace
    semantic: Tensor | None = None  # (frames, layers), to take in place of the first stream's
    pace: float = 1.0  # multiplies `speed` for this request alone; the plain AR ignores it
    marks: Sequence[int] = ()  # the ids of punctuation, which like `SPACE` lasts no frames
    contrast: Tensor | None = None  # like `text`: what the acoustic stream is guided away from
    guidance: float = 0.0  # how far
    history: Sequence[float] = (1.0, 1.0)  # for each stream, the share of its tokens fed back

    @property
    def timed(self) -> Tensor:
        return ~torch.isin(self.text, self.text.new_tensor([SPACE, *self.marks]))


@dataclass(frozen=True)
class Generated:
    tokens: Tensor  # (frames, streams, layers)
    durations: Tensor  # frames of each symbol; without the pointer, of the whole text
    ended: bool  # False if the plain AR had to be cut off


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
    length, which is steadier than a sampled one. `speed` times the request's `pace` then divides
    those lengths.
    """
    if model.pointer is None and speed != 1:
        raise InputError("This model has no pointer, so its speed cannot be set.")
    if model.pointer is None or requests[0].durations is not None:
        return decode(model, requests, sampler, stop_threshold)

    speeds = [speed * request.pace for request in requests]
    if isinstance(model, LookaheadAR):
        natural = [
            model.predict_durations(collate([r]), stop_threshold)[0] * r.timed for r in requests
        ]
        return decode(model, retime(requests, natural, speeds), sampler, stop_threshold)

    # The stop check gives durations only while it decodes, so another speed takes a second pass.
    results = decode(model, requests, sampler, stop_threshold)
    if set(speeds) == {1}:
        return results
    natural = [result.durations for result in results]
    return decode(model, retime(requests, natural, speeds), sampler, stop_threshold, speeds)


def decode(
    model: ParallelAR,
    requests: Sequence[Request],
    sampler: Sampler,
    stop_threshold: float,
    speeds: Sequence[float] | None = None,
) -> list[Generated]:
    """One pass over the frames. With `speeds`, the pointer counts each frame as so many."""
    guide, forced = Guide(requests), requests[0].durations is not None
    condition = collate([*requests, *guide.contrasts])
    limits = [frame_limits(model, request) for request in requests]
    cursor = Cursor(pad_sequence(limits, batch_first=True), stop_threshold, speeds)
    longest = int(cursor.limits.sum(1).max())
    uniform = draw_uniform(requests, (longest, model.config.streams, model.depth))
    fed_back = draw_history(model, requests, uniform)
    given = [request.semantic for request in requests if request.semantic is not None]
    semantic = pad_sequence(given)[..., : model.depth] if given else None
    encoded = encode_texts(model, requests) if isinstance(model, PointerAR) else None

    backend = prefill(model, condition)
    x, frames = model.start.expand(len(condition.text), 1, -1), []
    with backend.stepping():
        for frame in range(longest):
            if model.pointer is not None:
                x = x + model.pointer(encoded, Alignment(*map(guide.extend, cursor.alignment)))
            hidden, logits = guide.mix(*backend.step(x))
            tokens = sampler(logits, uniform[frame])
            if semantic is not None:
                tokens[:, 0] = semantic[frame]
            frames.append(tokens)
            parts = model.embed_history(tokens).unflatten(-1, (tokens.shape[1], -1))
            x = guide.extend(parts * fed_back[frame]).flatten(1)[:, None]
            cursor.advance(None if forced else stop_logits(model, hidden))
            if (frame + 1) % CHECK_FRAMES == 0 and cursor.finished:
                break

    results = []
    for tokens, spent, limit in zip(torch.stack(frames, 1), cursor.durations, limits, strict=True):
        ended = forced or model.pointer is not None or bool(spent[0] < limit[0])
        results.append(Generated(tokens[: spent.sum()], spent[: len(limit)], ended))
    return results


def prefill(model: ParallelAR, condition: Condition) -> Backend:
    """Return a back end whose KV cache holds the text and the prompt."""
    backend = new_backend(model)
    backend.prefill(*model.embed_prefix(condition))
    return backend


def encode_texts(model: PointerAR, requests: Sequence[Request]) -> Tensor:
    """Return what the pointer reads: a row for each request, and then for each contrast."""
    pairs = [model.encode_text(collate([r, *Guide([r]).contrasts])) for r in requests]
    rows = [pair[0] for pair in pairs] + [row for pair in pairs for row in pair[1:]]
    return pad_sequence(rows, batch_first=True)


def stop_logits(model: ParallelAR, hidden: Tensor) -> Tensor:
    """The stop check of each row by itself, `(batch, 1)`."""
    return torch.stack([model.stop_check(row.clone()) for row in hidden.split(1)])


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


def collate(requests: Sequence[Request]) -> Condition:
    return Condition(*padded([r.text for r in requests]), *padded([r.prompt for r in requests]))


def draw_uniform(requests: Sequence[Request], shape: tuple[int, int, int]) -> Tensor:
    """Return all that the sampler will draw, `(frames, batch, streams, layers)`, from the seeds."""
    draws = [torch.rand(shape, generator=torch.Generator().manual_seed(r.seed)) for r in requests]
    return torch.stack(draws, dim=1).to(requests[0].text.device)


def draw_history(model: ParallelAR, requests: Sequence[Request], uniform: Tensor) -> Tensor:
    """Choose the tokens that the next step reads, `(frames, batch, streams, 1)`.

    It is `history_dropout` kept on at synthesis, as Tacotron keeps its prenet's, so a stream that
    was trained without is always read. The low bits of the sampler's numbers decide, which have
    next to no say in the token.
    """
    rates = list(enumerate(model.history_dropout.rates))
    shares = uniform.new_tensor([[r.history[n] if p else 1 for n, p in rates] for r in requests])
    return (uniform[..., :1] * 2**12).frac() < shares[..., None]


def frame_limits(model: ParallelAR, request: Request) -> Tensor:
    """Return the most frames that each symbol, or else the whole text, may last."""
    if request.durations is not None:
        return request.durations
    if model.pointer is None:
        return request.text.new_tensor([MAX_MEAN_FRAMES * len(request.text)])
    return request.timed * MAX_SYMBOL_FRAMES


def retime(
    requests: Sequence[Request], durations: Sequence[Tensor], speeds: Sequence[float]
) -> list[Request]:
    return [
        replace(request, durations=stretch(natural, 1 / speed))
        for request, natural, speed in zip(requests, durations, speeds, strict=True)
    ]


def stretch(durations: Tensor, factor: float) -> Tensor:
    """Scale durations so that their roundings cancel, and no sound is lost."""
    scaled, owed = [], 0.0
    for frames in durations.tolist():
        owed += frames * factor
        scaled.append(max(1, round(owed)) if frames else 0)
        owed -= scaled[-1]
    return durations.new_tensor(scaled)


class Guide:
    """Classifier-free guidance. A request with a `contrast` gets a second row, at the batch's end,
    which reads that text and follows the first row's tokens.
    """

    def __init__(self, requests: Sequence[Request]) -> None:
        guided = {
            row: replace(request, text=request.contrast)
            for row, request in enumerate(requests)
            if request.contrast is not None
        }
        self.contrasts, self.size = list(guided.values()), len(requests)
        self.rows = requests[0].text.new_tensor(list(guided))
        self.weights = torch.tensor([r.guidance for r in self.contrasts]).to(self.rows.device)

    def extend(self, rows: Tensor) -> Tensor:
        return torch.cat([rows, rows[self.rows]]) if self.contrasts else rows

    def mix(self, hidden: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
        """Return the requests' own rows, with the last stream's logits moved off the contrasts'."""
        if not self.contrasts:
            return hidden, logits
        own, lead = logits[: self.size], logits[self.rows, -1] - logits[self.size :, -1]
        own[self.rows, -1] += (self.weights[:, None, None] * lead).to(own.dtype)
        return hidden[: self.size], own


class Cursor:
    """Moves each row through segments that last at most `limits` `(batch, segments)` frames.

    A segment is a symbol, or for the plain AR the whole text. One with a limit of 0 is passed by.
    The state stays on the device, so a step needs no host sync.
    """

    def __init__(
        self, limits: Tensor, stop_threshold: float, speeds: Sequence[float] | None
    ) -> None:
        self.end, self.stop_threshold = limits.shape[1], stop_threshold
        self.limits = pad(limits, (0, 2))  # a row rests at `end`
        self.spent = torch.zeros_like(self.limits)
        places = torch.arange(self.end + 2, device=limits.device).expand_as(self.limits)
        visited = places.where(self.limits > 0, self.end)
        self.first_from = visited.flip(1).cummin(1).values.flip(1)
        self.index = self.first_from[:, :1]  # (batch, 1), as are the rest
        self.elapsed = torch.zeros_like(self.index)
        self.remaining = self.limits.gather(1, self.index) - 1  # the most frames after this one
        self.survival = torch.ones_like(self.index, dtype=torch.float32)
        self.speeds = None if speeds is None else self.survival.new_tensor(speeds)[:, None]

    @property
    def alignment(self) -> Alignment:
        elapsed = self.elapsed if self.speeds is None else (self.elapsed * self.speeds).long()
        return Alignment(self.index, elapsed, self.remaining)

    @property
    def durations(self) -> Tensor:
        return self.spent[:, : self.end]

    @property
    def finished(self) -> bool:
        return bool((self.index == self.end).all())

    def advance(self, stop_logits: Tensor | None) -> None:
        """Count one frame, given any logits `(batch, 1)` that it is its segment's last."""
        over = self.remaining <= 0
        self.elapsed += 1
        self.spent.scatter_(1, self.index, self.elapsed)
        if stop_logits is not None:
            self.survival *= (-stop_logits).sigmoid()
            over |= self.survival <= 1 - self.stop_threshold
        self.index = self.first_from.gather(1, self.index + over)
        self.elapsed.masked_fill_(over, 0)
        self.survival.masked_fill_(over, 1)
        self.remaining = self.limits.gather(1, self.index).sub_(self.elapsed).sub_(1)
