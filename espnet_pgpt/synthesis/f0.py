"""The F0 that tokens hold: reading, transposing and vocoding it."""

import math

import torch
from torch import Tensor

from espnet_pgpt.frontend.f0 import REGISTER, token_octaves
from espnet_pgpt.frontend.pitch import Pitch
from espnet_pgpt.layers.sequences import smooth
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.tokenizer.model import ParallelTokenizer
from espnet_pgpt.vocoder.source_filter import Source, match_mel, source_filter

SMOOTHING_FRAMES = 5
WIDEST = 2.5
"""The most that a contour is widened, and the most that it strays, in the voice's deviations."""

DRIFT_FRAMES = 151
"""Change slower than this is the AR wandering off, and most of it is taken out."""


def middle_and_deviation(octaves: Tensor) -> tuple[Tensor, Tensor]:
    low, middle, high = octaves.quantile(octaves.new_tensor([0.16, 0.5, 0.84]))
    return middle, ((high - low) / 2).clamp(min=0.01)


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

    def contour(self, tokens: Tensor, register: Tensor | None) -> Tensor:
        """Return each frame's F0 in Hz. Relative tokens need the voice's `register`."""
        return 2 ** self.read(tokens) * (1 if register is None else register / REGISTER)

    def transpose(self, tokens: Tensor, voice: Voice, is_question: bool = False) -> Tensor:
        """Give top tokens the median of the voice's F0 and, if they are absolute, its range.

        A question's relative contour stays, as centring it would undo a short one's rise.
        """
        if self.relative and is_question:
            return tokens
        own = smooth(self.read(tokens)[None], SMOOTHING_FRAMES)
        if self.relative:
            moved = own[0] - own.median() + math.log2(REGISTER)
        else:
            moved = self.fit_range((own - 0.7 * smooth(own, DRIFT_FRAMES))[0], voice)
        result = tokens[..., :1].clone()
        result[:, self.stream, 0] = (moved[:, None] - self.octaves.to(moved)).abs().argmin(1)
        return result

    def fit_range(self, octaves: Tensor, voice: Voice) -> Tensor:
        middle, deviation = middle_and_deviation(octaves)
        spoken = voice.loudness >= voice.loudness.median()
        height, width = middle_and_deviation(self.read(voice.tokens)[spoken])
        moved = (octaves - middle) * (width / deviation).clamp(max=WIDEST)
        return height + WIDEST * width * (moved / (WIDEST * width)).tanh()

    def vocode(self, mel: Tensor, source: Source) -> Tensor:
        """A log-mel to samples, with no weights. Only a postnet's mel has harmonics to match."""
        transform = self.transform.to(mel.device)
        return (match_mel if self.sharp else source_filter)(transform, mel, source)
