"""The residual vector quantizer of one stream."""

import torch
from torch import Tensor, nn
from vector_quantize_pytorch import ResidualVQ


class ResidualQuantizer(nn.Module):
    """Codebooks that start from k-means, follow a moving average and revive dead codes.

    Padding moves no code, and under DDP every rank makes the same update.
    """

    def __init__(self, size: int, layers: int, codebook_size: int) -> None:
        super().__init__()
        self.codebook_size = codebook_size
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
            tokens[mask] = self.rvq(vectors[mask][None].float())[1][0]
        return tokens

    def codes(self, tokens: Tensor) -> Tensor:
        """`(..., any of the first layers)` to their vectors `(..., layers, size)`."""
        return self.rvq.codebooks[torch.arange(tokens.shape[-1], device=tokens.device), tokens]

    def usage(self, tokens: Tensor) -> Tensor:
        """Return each layer's perplexity over `(n, layers)` tokens, as a share of its size."""
        counts = torch.stack([layer.bincount(minlength=self.codebook_size) for layer in tokens.T])
        return torch.special.entr(counts / len(tokens)).sum(-1).exp() / self.codebook_size
