"""What can be done with an acoustic stream whose tokens are pitches."""

import torch
from torch import Tensor

from espnet_pgpt.frontend.pitch import Pitch
from espnet_pgpt.layers.sequences import smooth
from espnet_pgpt.synthesis.voice import Voice
from espnet_pgpt.tokenizer.model import ParallelTokenizer

SMOOTHING_FRAMES = 5
WIDEST = 2.5
"""The most that a tune is widened, and the most that it strays, in the voice's deviations."""

DRIFT_FRAMES = 151
"""Change slower than this is the AR wandering off, and most of it is taken out."""


def middle_and_deviation(octaves: Tensor) -> tuple[Tensor, Tensor]:
    low, middle, high = octaves.quantile(octaves.new_tensor([0.16, 0.5, 0.84]))
    return middle, ((high - low) / 2).clamp(min=0.01)


class Tune:
    """Reads the pitch of each top token of the `stream` that quantizes `Pitch`."""

    def __init__(self, tokenizer: ParallelTokenizer, stream: int) -> None:
        module, frontend = tokenizer.streams["acoustic"], tokenizer.extractor.frontends["acoustic"]
        assert isinstance(frontend, Pitch)
        projector, device = module.projectors["acoustic"], tokenizer.steps.device
        tokens = torch.arange(module.quantizer.codebook_size, device=device)[None, :, None]
        with torch.no_grad():
            rows = projector.standardizer.inverse(projector.restore(module.decode(tokens)))[0]
        self.stream, self.octaves = stream, frontend.to(device).invert(rows).log2()

    @classmethod
    def of(cls, tokenizer: ParallelTokenizer) -> "Tune | None":
        names, frontend = list(tokenizer.streams), tokenizer.extractor.frontends.get("acoustic")
        tuned = "acoustic" in names and isinstance(frontend, Pitch)
        return cls(tokenizer, names.index("acoustic")) if tuned else None

    def read(self, tokens: Tensor) -> Tensor:
        """`(frames, streams, layers)` to each frame's pitch in octaves."""
        return self.octaves.to(tokens.device)[tokens[:, self.stream, 0]]

    def transpose(self, tokens: Tensor, voice: Voice) -> Tensor:
        """Give top tokens the height and the range of the voice's pitch."""
        own = smooth(self.read(tokens)[None], SMOOTHING_FRAMES)
        own = (own - 0.7 * smooth(own, DRIFT_FRAMES))[0]
        middle, deviation = middle_and_deviation(own)
        spoken = voice.loudness >= voice.loudness.median()
        height, width = middle_and_deviation(self.read(voice.tokens)[spoken])
        moved = (own - middle) * (width / deviation).clamp(max=WIDEST)
        moved = height + WIDEST * width * (moved / (WIDEST * width)).tanh()
        result = tokens[..., :1].clone()
        result[:, self.stream, 0] = (moved[:, None] - self.octaves.to(moved)).abs().argmin(1)
        return result
