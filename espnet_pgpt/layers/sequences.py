"""Masks, joins and crops of padded sequences."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import conv1d, pad
from torch.nn.utils.rnn import pad_sequence


def length_mask(lengths: Tensor, size: int) -> Tensor:
    """`(batch,)` to `(batch, size)`."""
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def centred(x: Tensor, mask: Tensor) -> Tensor:
    """Take from each row of `(batch, time, size)` the mean of its real positions."""
    x = x * mask[..., None]
    return x - (x.sum(1) / mask.sum(1, keepdim=True))[:, None]


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Average `(batch, time, ...)` over its real positions and all later axes."""
    means = values.reshape(*mask.shape, -1).mean(-1, dtype=torch.float32)
    return means.where(mask, 0).sum() / mask.sum()  # indexing by the mask would wait for a GPU


def padded(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Return the rows as one batch, and their lengths."""
    lengths = torch.tensor([len(row) for row in rows], device=rows[0].device)
    return pad_sequence(list(rows), batch_first=True), lengths


def join(parts: Sequence[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    """Concatenate `(batch, time, size)` sequences, each with its lengths, and close the gaps."""
    real = torch.cat([length_mask(lengths, part.shape[1]) for part, lengths in parts], dim=1)
    lengths = real.sum(1)
    order = (~real).argsort(dim=1, stable=True)[:, : int(lengths.max())]
    joined = torch.cat([part for part, _ in parts], dim=1)
    joined = joined.gather(1, order[..., None].expand(-1, -1, joined.shape[2]))
    return joined.where(length_mask(lengths, order.shape[1])[..., None], 0), lengths


def take(sequences: Tensor, positions: Tensor) -> Tensor:
    """Return each row at its `positions` `(batch, n)`. One past the end gives the last."""
    rows = torch.arange(len(sequences), device=sequences.device)[:, None]
    return sequences[rows, positions.clamp(max=sequences.shape[1] - 1)]


def window(sequences: Tensor, starts: Tensor, size: int) -> Tensor:
    """Return `size` positions of each row from its start."""
    return take(sequences, starts[:, None] + torch.arange(size, device=starts.device))


def crop_starts(lengths: Tensor, size: int, random: bool) -> Tensor:
    """Return where a crop of `size` begins in each row: anywhere, or so that it is central."""
    slack = (lengths - size).clamp(min=0)
    return (
        (torch.rand(len(slack), device=slack.device) * (slack + 1)).long() if random else slack // 2
    )


def crop(sequences: Tensor, lengths: Tensor, size: int, random: bool) -> tuple[Tensor, Tensor]:
    """Cut each row to at most `size` positions."""
    starts = crop_starts(lengths, size, random)
    return window(sequences, starts, min(size, sequences.shape[1])), lengths.clamp(max=size)


def smooth(rows: Tensor, size: int) -> Tensor:
    """Blur `(rows, n)` along each row by a Hann window of odd `size`."""
    window = torch.hann_window(size + 2, periodic=False, device=rows.device)[1:-1]
    wide = pad(rows[:, None], (size // 2, size // 2), "replicate")
    return conv1d(wide, (window / window.sum())[None, None])[:, 0]


def sinusoids(positions: Tensor, size: int) -> Tensor:
    """`(...)` to `(..., size)`: cosines, then sines, of geometrically spaced rates."""
    rates = 10000 ** -(torch.arange(size // 2, device=positions.device) / (size // 2))
    angles = positions[..., None] * rates
    return torch.cat([angles.cos(), angles.sin()], dim=-1)
