"""Speculative decoding, for an AR whose step is the reading of its weights."""

from typing import Any

from espnet_pgpt.ar.loop import Generation

DRAFT_FRAMES = 5
"""The most frames in a speculative step. So many cost at most twice what one does."""


class Speculation(Generation):
    """Makes several frames of a single request in a step, on ONNX Runtime.

    A frame whose history is dropped does not depend on the tokens before it, so a run of them
    shares one step. It guesses that the symbol goes on, and drops the frames after one that ends.
    """

    backend: Any  # ONNX Runtime's, which is slow to import

    def draft_size(self) -> int:
        frame = len(self.frames)
        heard = self.fed_back[frame : min(frame + DRAFT_FRAMES, self.longest)].flatten(1).any(1)
        return [*heard[:-1].tolist(), True].index(True) + 1

    def step(self) -> None:
        frame, size = len(self.frames), self.draft_size()
        hidden, logits = self.backend.draft(self.inputs(size))
        tokens = self.sampler(logits, self.uniform[frame : frame + size, 0])
        for state, own in zip(hidden.split(1), tokens.split(1), strict=True):
            self.accept(state, own)
            if self.cursor is not None and not self.cursor.elapsed:
                break
        self.backend.rewind(frame + size - len(self.frames))

    def is_over(self) -> bool:
        return self.cursor is not None and bool(self.cursor.finished)
