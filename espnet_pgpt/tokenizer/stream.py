"""One token stream: projector, projection, RVQ and decoder."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from typeguard import typechecked

from espnet_pgpt.frontend.base import Frontend
from espnet_pgpt.layers.sequences import masked_mean
from espnet_pgpt.tokenizer.projector import Projector
from espnet_pgpt.tokenizer.quantizer import ResidualQuantizer

COMMITMENT = 0.25


class Stream(nn.Module):
    """Quantizes the features of its frontends: one in the paper, both in an ablation.

    In training, a `layer_dropout` share of the rows is decoded from fewer layers, so the
    top token stands on its own and the decoder does not lean on the NAR's guesses.
    """

    @typechecked
    def __init__(
        self,
        frontends: Mapping[str, Frontend],
        width: int = 768,
        code_size: int = 64,
        layers: int = 3,
        codebook_size: int = 1024,
        layer_dropout: float = 0.5,
    ) -> None:
        super().__init__()
        self.width, self.layers, self.layer_dropout = width, layers, layer_dropout
        self.projectors = {
            role: Projector(frontend.size, frontend.group, width)
            for role, frontend in frontends.items()
        }
        for role, projector in self.projectors.items():
            self.add_module(f"{role}_projector", projector)
        self.projection = nn.Sequential(
            nn.Linear(len(frontends) * width, code_size),
            nn.LayerNorm(code_size, elementwise_affine=False),
        )
        self.quantizer = ResidualQuantizer(code_size, layers, codebook_size)
        self.decoder = nn.Sequential(
            nn.Linear(code_size, width), nn.GELU(), nn.Linear(width, width)
        )

    def project(self, features: Mapping[str, Tensor]) -> Tensor:
        frames = [projector(features[role]) for role, projector in self.projectors.items()]
        return self.projection(torch.cat(frames, dim=-1))

    def encode(self, features: Mapping[str, Tensor], mask: Tensor) -> Tensor:
        """Return tokens `(batch, frames, layers)`."""
        return self.quantizer(self.project(features), mask)

    def decode(self, tokens: Tensor) -> Tensor:
        """`(batch, frames, any of the first layers)` to `(batch, frames, width)`."""
        return self.decoder(self.quantizer.codes(tokens).sum(-2))

    def forward(
        self, features: Mapping[str, Tensor], mask: Tensor, drop_layers: bool
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the decoded frames, the loss, and the share of each codebook in use."""
        for role, projector in self.projectors.items():
            projector.standardizer.observe(features[role][projector.row_mask(mask)])
        vectors = self.project(features)
        tokens = self.quantizer(vectors, mask)
        codes = self.quantizer.codes(tokens)
        loss = COMMITMENT * masked_mean((vectors - codes.sum(-2)).square(), mask)
        if drop_layers:
            codes = codes * self.kept_layers(len(codes)).to(codes)[:, None, :, None]
        decoded = self.decoder(vectors + (codes.sum(-2) - vectors).detach()) * mask[..., None]
        for role, projector in self.projectors.items():
            # The target is the frozen feature. A trained one would collapse to a constant.
            error = projector.restore(decoded) - projector.standardizer(features[role])
            loss = loss + masked_mean(error.square(), projector.row_mask(mask))
        return decoded, loss, self.quantizer.usage(tokens[mask])

    def kept_layers(self, rows: int) -> Tensor:
        """Draw a mask `(rows, layers)` that keeps at least the top layer."""
        depths = torch.randint(1, max(2, self.layers), (rows,))
        depths[torch.rand(rows) >= self.layer_dropout] = self.layers
        return torch.arange(self.layers) < depths[:, None]
