"""The residual vector quantizer of one stream."""

from typing import Any

import torch
from torch import Tensor, nn

from espnet_pgpt.layers.codes import nearest


def search(vectors: Tensor, codebooks: Tensor) -> Tensor:
    """`(n, size)` to tokens `(n, layers)`, several times as fast as `ResidualVQ` finds them."""
    tokens = []
    for book in codebooks:
        tokens.append(nearest(vectors, book))
        vectors = vectors - book[tokens[-1]]
    return torch.stack(tokens, dim=-1)


class FixedRVQ(nn.Module):
    """A trained `ResidualVQ`'s state. That library takes two seconds to import."""

    def __init__(self, size: int, layers: int, codebook_size: int) -> None:
        super().__init__()
        self.num_quantizers = layers
        self.layers = nn.ModuleList(
            nn.ModuleDict({"_codebook": nn.Module()}) for _ in range(layers)
        )
        for layer in self.layers:
            book: Any = layer._codebook
            book.initted = nn.Buffer(torch.tensor(True))
            book.cluster_size = nn.Buffer(torch.ones(1, codebook_size))
            book.embed_avg, book.embed = map(nn.Buffer, torch.randn(2, 1, codebook_size, size))

    @property
    def codebooks(self) -> Tensor:
        return torch.cat([layer.get_buffer("_codebook.embed") for layer in self.layers])


class ResidualQuantizer(nn.Module):
    """Codebooks that start from k-means, follow a moving average and revive dead codes.

    Padding moves no code, and under DDP every rank makes the same update.
    """

    def __init__(self, size: int, layers: int, codebook_size: int, learns: bool = True) -> None:
        super().__init__()
        self.codebook_size = codebook_size
        if not learns:
            self.rvq: Any = FixedRVQ(size, layers, codebook_size)
            return
        from vector_quantize_pytorch import ResidualVQ

        self.rvq = ResidualVQ(
            dim=size,
            num_quantizers=layers,
            codebook_size=codebook_size,
            kmeans_init=True,
            decay=0.97,
            dead_code_threshold_ratio=0.1,
            rotation_trick=False,
            commitment_weight=0.0,
        )

    @torch.no_grad()
    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        """`(batch, frames, size)` to tokens `(batch, frames, layers)`, 0 where padded."""
        tokens = mask.new_zeros((*mask.shape, self.rvq.num_quantizers), dtype=torch.long)
        with torch.autocast(vectors.device.type, enabled=False):
            real = vectors[mask].float()
            learns = self.training and not isinstance(self.rvq, FixedRVQ)
            tokens[mask] = (
                self.rvq(real[None])[1][0] if learns else search(real, self.rvq.codebooks)
            )
        return tokens

    def codes(self, tokens: Tensor) -> Tensor:
        """`(..., any of the first layers)` to their vectors `(..., layers, size)`."""
        return self.rvq.codebooks[torch.arange(tokens.shape[-1], device=tokens.device), tokens]

    def usage(self, tokens: Tensor) -> Tensor:
        """Return each layer's perplexity over `(n, layers)` tokens, as a share of its size."""
        counts = torch.stack([layer.bincount(minlength=self.codebook_size) for layer in tokens.T])
        return torch.special.entr(counts / len(tokens)).sum(-1).exp() / self.codebook_size
