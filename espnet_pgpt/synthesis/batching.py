"""One thread that speaks for many callers, and batches them where that changes no sample."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from espnet_pgpt.ar.generation import is_batch_invariant
from espnet_pgpt.synthesis.narration import Cue, deliver
from espnet_pgpt.synthesis.speaking import BATCH, finish, generate_top
from espnet_pgpt.synthesis.speech import Speech
from espnet_pgpt.synthesis.synthesizer import Synthesizer
from espnet_pgpt.utils.memory import release_memory


class Order(NamedTuple):
    cue: Cue
    result: Future[Speech]


class Batcher(ThreadPoolExecutor):
    """Speaks cues, the oldest first. Those that wait with the same settings share the AR's steps.

    Other work for the model, such as analysing a voice, takes its turn by `submit`.
    """

    def __init__(self, model: Synthesizer) -> None:
        super().__init__(max_workers=1, thread_name_prefix="synthesis")
        self.model, self.lock, self.waiting = model, threading.Lock(), list[Order]()
        guided = model.decoding.question_guidance or model.decoding.statement_guidance
        rows = 2 * BATCH if guided else BATCH
        self.size = BATCH if self.submit(is_batch_invariant, model.ar, rows).result() else 1

    def speak(self, cue: Cue) -> Future[Speech]:
        """Cancelling the future saves all of its work that has not begun."""
        with self.lock:
            self.waiting.append(order := Order(cue, Future()))
        self.submit(self.speak_batch)
        return order.result

    def take_batch(self) -> list[Order]:
        with self.lock:
            wanted = [order for order in self.waiting if not order.result.cancelled()]
            batch = [o for o in wanted if o.cue.decoding == wanted[0].cue.decoding][: self.size]
            taken = {order.result for order in batch}
            self.waiting = [order for order in wanted if order.result not in taken]
        return batch

    def speak_batch(self) -> None:
        if not (batch := self.take_batch()):
            return
        decoding = batch[0].cue.decoding
        try:
            tops = generate_top(self.model, [order.cue.job for order in batch], decoding)
            for (cue, result), top in zip(batch, tops, strict=True):
                if result.set_running_or_notify_cancel():
                    result.set_result(deliver(finish(self.model, cue.job, top, decoding), cue))
        except Exception as error:
            for _, result in batch:
                if not result.done() and (
                    result.running() or result.set_running_or_notify_cancel()
                ):
                    result.set_exception(error)
        release_memory()
