"""One token stream: projector, projection, RVQ and decoder."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from espnet_pgpt.frontend.base import Frontend
from espnet_pgpt.layers.sequences import masked_mean
from espnet_pgpt.tokenizer.projector import Projector
from espnet_pgpt.tokenizer.quantizer import ResidualQuantizer

COMMITMENT = 0.25


class Quantized(NamedTuple):
    """What a training step makes of a stream. Frames are `(batch, frames, width)`."""

    tokens: Tensor
    decoded: Tensor
    estimates: list[Tensor]  # the frames that are to hold the features, which `loss` is of
    loss: Tensor


class Stream(nn.Module):
    """Quantizes the features of its frontends: one in the paper, both in an ablation.

    In training, a `layer_dropout` share of the rows is decoded from fewer layers, so the
    top token stands on its own and the decoder does not lean on the NAR's guesses.
    A `kernel` above 0 adds a layer that sees so many frames to the otherwise linear encoder.
    Without `learns` the codebooks can only be loaded.

    With a `given_size`, the stream is residual: it quantizes only what the `given` frames of the
    streams before it leave unexplained. Both frozen models hold the words, so the AR's two heads,
    which sample apart, could otherwise disagree about a frame.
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
        given_size: int = 0,
    ) -> None:
        super().__init__()
        self.width, self.layers, self.layer_dropout = width, layers, layer_dropout
        self.regroups = any(frontend.group > 1 for frontend in frontends.values())
        self.roles = list(frontends)
        for role, frontend in frontends.items():
            self.add_module(f"{role}_projector", Projector(frontend.size, frontend.group, width))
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
        self.predictor = None
        if given_size:
            self.predictor = nn.Sequential(
                nn.Conv1d(given_size, width, 5, padding="same"),
                nn.GELU(),
                nn.Conv1d(width, width, 1),
            )
            self.prediction_input = nn.Linear(width, size)

    @property
    def projectors(self) -> dict[str, Projector]:
        return {role: getattr(self, f"{role}_projector") for role in self.roles}

    def read(
        self, features: Mapping[str, Tensor], mask: Tensor, given: Tensor | None
    ) -> tuple[Mapping[str, Tensor], Tensor | None]:
        """Return the rows to quantize, and what a residual stream predicts of them.

        Such a stream leaves the utterance's mean to the speaker vector.
        """
        if self.predictor is None or given is None:
            return features, None
        rows = {role: own.centre(features[role], mask) for role, own in self.projectors.items()}
        return rows, self.predictor((given.detach() * mask[..., None]).mT).mT * mask[..., None]

    def project(self, rows: Mapping[str, Tensor], mask: Tensor, predicted: Tensor | None) -> Tensor:
        frames = torch.cat([own(rows[role]) for role, own in self.projectors.items()], dim=-1)
        if predicted is not None:
            frames = frames - self.prediction_input(predicted.detach())
        if self.context is not None:
            frames = frames + gelu(self.context((frames * mask[..., None]).mT).mT)
        return self.projection(frames)

    def encode(self, features: Mapping[str, Tensor], mask: Tensor, given: Tensor | None) -> Tensor:
        """Return tokens `(batch, frames, layers)`."""
        rows, predicted = self.read(features, mask, given)
        return self.quantizer(self.project(rows, mask, predicted), mask)

    def decode(self, tokens: Tensor, drop_layers: bool = False) -> Tensor:
        """`(batch, frames, any of the first layers)` to `(batch, frames, width)`."""
        codes = self.quantizer.codes(tokens)
        return self.decoder((self.drop_layers(codes) if drop_layers else codes).sum(-2))

    def forward(
        self, features: Mapping[str, Tensor], mask: Tensor, given: Tensor | None
    ) -> Quantized:
        rows, predicted = self.read(features, mask, given)
        for role, projector in self.projectors.items():
            projector.standardizer.observe(rows[role][projector.row_mask(mask)])
        vectors = self.project(rows, mask, predicted)
        tokens = self.quantizer(vectors, mask)
        codes = self.quantizer.codes(tokens)
        loss = COMMITMENT * masked_mean((vectors - codes.sum(-2)).square(), mask)
        if self.training:
            codes = self.drop_layers(codes)
        decoded = self.decoder(vectors + (codes.sum(-2) - vectors).detach()) * mask[..., None]
        estimates = [decoded] if predicted is None else [predicted, predicted.detach() + decoded]
        for role, projector in self.projectors.items():
            # The target is the frozen feature. A trained one would collapse to a constant.
            target, real = projector.standardizer(rows[role]), projector.row_mask(mask)
            for frames in estimates:
                loss = loss + masked_mean((projector.restore(frames) - target).square(), real)
        return Quantized(tokens, decoded, estimates, loss)

    def drop_layers(self, codes: Tensor) -> Tensor:
        """Zero the last layers of some rows of `(batch, frames, layers, size)`, never the top."""
        depths = torch.randint(1, max(2, self.layers), (len(codes),))
        depths[torch.rand(len(codes)) >= self.layer_dropout] = self.layers
        return codes * (torch.arange(self.layers) < depths[:, None]).to(codes)[:, None, :, None]
