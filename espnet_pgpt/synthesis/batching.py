"""One thread that speaks for many callers, and batches them where that changes no sample."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from espnet_pgpt.ar.generation import is_batch_invariant
from espnet_pgpt.synthesis.narration import Cue, perform_live
from espnet_pgpt.synthesis.speaking import BATCH, begin_top
from espnet_pgpt.synthesis.speech import Speech
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.utils.memory import release_memory


@dataclass(eq=False)
class Order:
    cue: Cue
    given: int  # the frames that its caller has had before it
    pieces: Iterator[Speech] | None = None  # once the AR has begun it


class Batcher(ThreadPoolExecutor):
    """Callers take turns chunk by chunk. Orders that wait with the same settings share AR steps.

    Other work for the model, such as analysing a voice, takes its turn by `submit`.
    """

    def __init__(self, model: Synthesizer) -> None:
        super().__init__(max_workers=1, thread_name_prefix="synthesis")
        self.model, self.lock, self.waiting = model, threading.Lock(), list[Order]()
        guided = model.decoding.question_guidance or model.decoding.statement_guidance
        rows = 2 * BATCH if guided else BATCH
        trial = self.submit(is_batch_invariant, model.ar, rows, model.decoding.stride)
        self.size = BATCH if trial.result() else 1

    @contextmanager
    def order(self, cue: Cue, given: int = 0) -> Iterator[Order]:
        """Leaving the block saves all of the order's work that has not begun."""
        with self.lock:
            self.waiting.append(order := Order(cue, given))
        try:
            yield order
        finally:
            with self.lock, suppress(ValueError):
                self.waiting.remove(order)

    def next_piece(self, order: Order) -> Future[Speech]:
        """The piece that has `sentences` is the order's last."""
        return self.submit(self.make_piece, order)

    def make_piece(self, order: Order) -> Speech:
        piece = next(order.pieces or self.begin(order))
        if piece.sentences:
            release_memory()
        return piece

    def begin(self, order: Order) -> Iterator[Speech]:
        """Begin the AR for an order, and for those that can share its steps."""
        decoding = order.cue.decoding
        with self.lock:
            others = [o for o in self.waiting if o is not order and o.cue.decoding == decoding]
        batch = [order, *others][: self.size]
        generation = begin_top(self.model, [own.cue.job for own in batch], decoding)
        with self.lock:
            self.waiting = [own for own in self.waiting if own not in batch]
        for row, own in enumerate(batch):
            own.pieces = perform_live(self.model, own.cue, generation, row, own.given)
        assert order.pieces is not None
        return order.pieces
