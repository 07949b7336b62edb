"""One token stream: projector, projection, RVQ and decoder."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from espnet_pgpt.frontend.base import Frontend
from espnet_pgpt.layers.sequences import masked_mean
from espnet_pgpt.tokenizer.projector import Projector
from espnet_pgpt.tokenizer.quantizer import ResidualQuantizer

COMMITMENT = 0.25


class Stream(nn.Module):
    """Quantizes the features of its frontends: one in the paper, both in an ablation.

    In training, a `layer_dropout` share of the rows is decoded from fewer layers, so the
    top token stands on its own and the decoder does not lean on the NAR's guesses.
    A `kernel` above 0 adds a layer that sees so many frames to the otherwise linear encoder.
    Without `learns` the codebooks can only be loaded.
    """

    def __init__(
        self,
        frontends: Mapping[str, Frontend],
        width: int = 768,
        code_size: int = 64,
        layers: int = 3,
        codebook_size: int = 1024,
        layer_dropout: float = 0.5,
        kernel: int = 0,
        learns: bool = True,
    ) -> None:
        super().__init__()
        self.width, self.layers, self.layer_dropout = width, layers, layer_dropout
        self.regroups = any(frontend.group > 1 for frontend in frontends.values())
        self.projectors = {
            role: Projector(frontend.size, frontend.group, width)
            for role, frontend in frontends.items()
        }
        for role, projector in self.projectors.items():
            self.add_module(f"{role}_projector", projector)
        size = len(frontends) * width
        self.context = nn.Conv1d(size, size, kernel, padding="same") if kernel else None
        self.projection = nn.Sequential(
            nn.Linear(size, code_size),
            nn.LayerNorm(code_size, elementwise_affine=False),
        )
        self.quantizer = ResidualQuantizer(code_size, layers, codebook_size, learns)
        self.decoder = nn.Sequential(
            nn.Linear(code_size, width), nn.GELU(), nn.Linear(width, width)
        )

    def project(self, features: Mapping[str, Tensor], mask: Tensor) -> Tensor:
        parts = [projector(features[role]) for role, projector in self.projectors.items()]
        frames = torch.cat(parts, dim=-1)
        if self.context is not None:
            frames = frames + gelu(self.context((frames * mask[..., None]).mT).mT)
        return self.projection(frames)

    def encode(self, features: Mapping[str, Tensor], mask: Tensor) -> Tensor:
        """Return tokens `(batch, frames, layers)`."""
        return self.quantizer(self.project(features, mask), mask)

    def decode(self, tokens: Tensor, drop_layers: bool = False) -> Tensor:
        """`(batch, frames, any of the first layers)` to `(batch, frames, width)`."""
        codes = self.quantizer.codes(tokens)
        return self.decoder((self.drop_layers(codes) if drop_layers else codes).sum(-2))

    def forward(
        self, features: Mapping[str, Tensor], mask: Tensor, drop_layers: bool
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the decoded frames, the loss, and the tokens."""
        for role, projector in self.projectors.items():
            projector.standardizer.observe(features[role][projector.row_mask(mask)])
        vectors = self.project(features, mask)
        tokens = self.quantizer(vectors, mask)
        codes = self.quantizer.codes(tokens)
        loss = COMMITMENT * masked_mean((vectors - codes.sum(-2)).square(), mask)
        if drop_layers:
            codes = self.drop_layers(codes)
        decoded = self.decoder(vectors + (codes.sum(-2) - vectors).detach()) * mask[..., None]
        for role, projector in self.projectors.items():
            # The target is the frozen feature. A trained one would collapse to a constant.
            error = projector.restore(decoded) - projector.standardizer(features[role])
            loss = loss + masked_mean(error.square(), projector.row_mask(mask))
        return decoded, loss, tokens

    def drop_layers(self, codes: Tensor) -> Tensor:
        """Zero the last layers of some rows of `(batch, frames, layers, size)`, never the top."""
        depths = torch.randint(1, max(2, self.layers), (len(codes),))
        depths[torch.rand(len(codes)) >= self.layer_dropout] = self.layers
        return codes * (torch.arange(self.layers) < depths[:, None]).to(codes)[:, None, :, None]
