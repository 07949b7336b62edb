"""The F0 that tokens hold: reading, transposing and vocoding it."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from espnet_pgpt.frontend.f0 import REGISTER, token_octaves
from espnet_pgpt.frontend.pitch import Pitch
from espnet_pgpt.layers.sequences import smooth
from espnet_pgpt.synthesis.settings import Decoding
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.tokenizer.model import ParallelTokenizer
from espnet_pgpt.vocoder.source_filter import Source, match_mel, source_filter

SMOOTHING_FRAMES = 5
WIDEST = 2.5
"""The most that a contour is widened or narrowed."""

REACH, BLIND_REACH = 2.0, 0.8
"""The most that it strays from its median, in the voice's spans, and if its own is not known."""

USUAL_SPAN = 7.5 / 12
"""A reader's, in octaves. A short reference's is drawn toward it."""

UNHEARD = 1.15
"""A contour spans so much more than is heard, as some of its extremes fall on unvoiced frames."""

TELLING_FRAMES = 50
"""So many frames tell as much of a sentence's span as the AR's usual one does."""

DRIFT_FRAMES = 151
"""Change slower than this is the AR wandering off, and most of it is taken out."""


def middle_and_span(octaves: Tensor) -> tuple[float, float]:
    """Return the median, and the distance from the 10th to the 90th percentile."""
    low, middle, high = octaves.quantile(octaves.new_tensor([0.1, 0.5, 0.9])).tolist()
    return middle, max(high - low, 0.02)


def voiced(voice: Voice) -> Tensor:
    """Tell which of the reference's frames are loud enough to trust their F0."""
    return voice.loudness >= voice.loudness.quantile(0.3, interpolation="lower")


class Transposition(NamedTuple):
    """Moves a log2 F0 from `middle` to `height`, and scales it. It strays by at most `reach`."""

    middle: float
    height: float
    scale: float = 1.0
    reach: float = 100.0

    def __call__(self, octaves: Tensor) -> Tensor:
        return self.height + self.reach * ((octaves - self.middle) * self.scale / self.reach).tanh()


@torch.no_grad()
def learnt_octaves(tokenizer: ParallelTokenizer, frontend: Pitch) -> Tensor:
    """Return the log2 F0 of each top token of an acoustic stream that quantizes `Pitch`."""
    module, device = tokenizer.streams["acoustic"], tokenizer.steps.device
    projector = module.projectors["acoustic"]
    tokens = torch.arange(module.quantizer.codebook_size, device=device)[None, :, None]
    rows = projector.standardizer.inverse(projector.restore(module.decode(tokens)))[0]
    return frontend.to(device).invert(rows).log2()


class F0Stream:
    """Knows the log2 F0, `octaves`, of each top token in the column `stream`."""

    def __init__(
        self, tokenizer: ParallelTokenizer, stream: int, octaves: Tensor, relative: bool
    ) -> None:
        self.stream, self.octaves, self.relative = stream, octaves, relative
        self.transform, self.sharp = tokenizer.extractor.mel, tokenizer.postnet is not None

    @classmethod
    def of(cls, tokenizer: ParallelTokenizer) -> "F0Stream | None":
        names, frontend = tokenizer.names, tokenizer.extractor.frontends.get("acoustic")
        if tokenizer.has_f0:
            octaves = token_octaves(tokenizer.token_shape["codebook_size"]) + math.log2(REGISTER)
            return cls(tokenizer, len(names), octaves.to(tokenizer.steps.device), relative=True)
        if "acoustic" not in names or not isinstance(frontend, Pitch):
            return None
        octaves = learnt_octaves(tokenizer, frontend)
        return cls(tokenizer, names.index("acoustic"), octaves, frontend.relative)

    def read(self, tokens: Tensor) -> Tensor:
        """`(frames, streams, layers)` to each frame's log2 F0."""
        return self.octaves.to(tokens.device)[tokens[:, self.stream, 0]]

    def register(self, tokens: Tensor, f0: Tensor) -> Tensor:
        """Return the median F0 that a recording's relative tokens leave out of its true `f0`."""
        return REGISTER * 2 ** (f0.log2() - self.read(tokens)).median()

    def contour(
        self, tokens: Tensor, register: Tensor | None, fit: Transposition | None = None
    ) -> Tensor:
        """Return each frame's F0 in Hz. Relative tokens need the voice's `register`."""
        octaves = self.read(tokens) if fit is None else fit(self.steady(tokens))
        return 2**octaves * (1 if register is None else register / REGISTER)

    def write(self, top: Tensor, f0: Tensor, register: Tensor | None) -> Tensor:
        """Give top tokens the nearest contour to `f0`, so that the NAR and the decoder agree."""
        octaves = (f0 if register is None else f0 * REGISTER / register).log2()
        result = top.clone()
        result[:, self.stream] = (octaves[:, None] - self.octaves.to(f0)).abs().argmin(1, True)
        return result

    def steady(self, tokens: Tensor) -> Tensor:
        own = smooth(self.read(tokens)[None], SMOOTHING_FRAMES)
        return (own if self.relative else own - 0.7 * smooth(own, DRIFT_FRAMES))[0]

    def fit(
        self, sounds: Tensor | None, voice: Voice, decoding: Decoding, is_question: bool = False
    ) -> Transposition | None:
        """Return what gives the `steady` F0 of a sentence's `sounds` the voice's median and span.

        They are None if a stream cannot wait for them. A question's relative contour is not
        centred, as that would undo a short one's rise.
        """
        if not decoding.transpose and not (self.relative and decoding.f0_span):
            return None
        height, span = middle_and_span(self.read(voice.tokens)[voiced(voice)])
        if sounds is None:
            middle, own, frames = math.log2(REGISTER), 0.0, 0
        else:
            (middle, own), frames = middle_and_span(sounds), len(sounds)
        if self.relative:
            height = math.log2(REGISTER) if decoding.transpose and not is_question else middle
            if decoding.f0_span is None:
                return Transposition(middle, height)
            own += (decoding.f0_span / 12 - own) * TELLING_FRAMES / (TELLING_FRAMES + frames)
            span = UNHEARD * (USUAL_SPAN + voice.trust * (span - USUAL_SPAN))
        scale = min(max(span / own, 1 / WIDEST), WIDEST)
        return Transposition(middle, height, scale, span * (REACH if frames else BLIND_REACH))

    def vocode(
        self, mel: Tensor, source: Source, rounds: int = Decoding.griffin_lim_rounds
    ) -> Tensor:
        """A log-mel to samples, with no weights. Only a postnet's mel has harmonics to match."""
        transform = self.transform.to(mel.device)
        if self.sharp:
            return match_mel(transform, mel, source, rounds)
        return source_filter(transform, mel, source)
