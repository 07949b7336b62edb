"""A passage's samples chunk by chunk, while the AR is still speaking it.

The NAR, the decoder and the vocoder run on a window around each chunk. What each made of the frames
before the chunk is kept, and what it made of those after is made again with the next.
"""

from collections.abc import Callable, Iterator
from time import perf_counter

import torch
from torch import Tensor

from espnet_pgpt.constants import FRAME_RATE, count_frames
from espnet_pgpt.synthesis.mastering import Master
from espnet_pgpt.synthesis.rendering import Frames, Renderer
from espnet_pgpt.synthesis.speech import Speech
from espnet_pgpt.synthesis.synthesizer import Synthesizer

FIRST_FRAMES = 24
GROWTH, SMALL_GROWTH, GROWING_FRAMES = 0.5, 8.0, 384
"""A chunk is up to so many times what went before it, of which so many frames count.

A longer one wastes less on context, and a small model has it ready long before it is due.
"""

AHEAD_FRAMES = 72

CONTEXT_FRAMES, LOOKAHEAD_FRAMES = 24, 12
"""A window starts on a multiple of 8 frames, where the postnet's and Vocos's strides fall."""

CROSSFADE_FRAMES = 1

OVERHEAD_FRAMES = (CONTEXT_FRAMES + LOOKAHEAD_FRAMES) / 2
"""What a chunk takes beyond its own frames. The AR, about half of the work, repeats none."""


def can_chunk(model: Synthesizer, transposes: bool) -> bool:
    """Griffin-Lim from random phases needs a whole passage, as does fitting an absolute F0."""
    f0 = model.f0_stream
    if f0 is not None and transposes and not f0.relative:
        return False
    return model.vocoder is not None or (f0 is not None and f0.sharp)


def is_ahead(model: Synthesizer, given: int) -> bool:
    """After so many frames, a small model's chunks would each hold a passage anyway."""
    return model.shares_cores and given >= AHEAD_FRAMES


def chunk_size(given: int, small: bool) -> int:
    """Return the frames of the chunk that follows so many. It has few sizes, as each compiles."""
    most = (SMALL_GROWTH if small else GROWTH) * min(given, GROWING_FRAMES)
    return FIRST_FRAMES << max(0, int(most / FIRST_FRAMES + 0.5).bit_length() - 1)


def chunks(
    renderer: Renderer, read: Callable[[int], Frames], given: int
) -> Iterator[tuple[Tensor, bool]]:
    """Yield each chunk's samples, and whether it is the last. `given` frames went before them.

    `read` gives so many of the passage's first frames, with top tokens, or all if it has fewer.
    """
    model, voice, hop = renderer.model, renderer.voice, renderer.hop
    steps, fade = renderer.transform.steps_per_frame, CROSSFADE_FRAMES * hop
    tokens = torch.zeros(0, dtype=torch.long, device=model.device)
    mel = overlap = tokens.float()
    done, is_last, master = 0, False, Master(model.fs, renderer.decoding.loudness)
    while not is_last:
        start, end = max(0, done - CONTEXT_FRAMES), done + chunk_size(given + done, model.is_small)
        tail = (end - done) // 2 if model.is_small else LOOKAHEAD_FRAMES  # not worth a chunk
        frames = read(end + tail + 1)
        if is_last := len(frames.tokens) <= end + tail:
            end = len(frames.tokens)
        (top, f0, volume), context = frames.first(end + LOOKAHEAD_FRAMES), done - start
        completed = model.complete(top[start:], voice, renderer.decoding)
        tokens = torch.cat([tokens[:done], completed[context:]])
        mel = torch.cat(
            [mel[: done * steps], renderer.decode(tokens, f0, start)[context * steps :]]
        )
        samples = renderer.vocode(mel[start * steps :], f0, start).float()
        first, last = context * hop, (end - start) * hop
        own = samples[first : first + len(overlap)]
        own.copy_(overlap.lerp(own, torch.linspace(0, 1, len(own), device=own.device)))
        yield master(samples, volume[start:], first, last), is_last
        done, overlap = end, samples[last : last + fade]


def would_wait(given: int, pace: float, small: bool) -> bool:
    """Tell whether playback that began now, with `given` frames, would catch up with synthesis.

    `pace` is the frames that are played while one, with no overhead, is made.
    """
    buffered, size = float(given), 0
    while size < chunk_size(GROWING_FRAMES, small):
        size = chunk_size(given, small)
        buffered -= (size + OVERHEAD_FRAMES) * pace
        if buffered < 0:
            return True
        buffered, given = buffered + size, given + size
    return False


def prebuffered(pieces: Iterator[Speech], small: bool) -> Iterator[Speech]:
    """Hold the first chunks back until playback, once begun, will not have to wait for more."""
    held, given, start = list[Speech](), 0, perf_counter()
    for piece in pieces:
        held.append(piece)
        given += (frames := count_frames(len(piece.samples), piece.fs))
        previous, start = start, perf_counter()
        if not would_wait(
            given, FRAME_RATE * (start - previous) / (frames + OVERHEAD_FRAMES), small
        ):
            break
    yield from held
    yield from pieces
