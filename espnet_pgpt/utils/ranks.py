"""What makes a step under DDP see the whole batch. In a single process, these change nothing.

Every rank must make the same calls, in the same order.
"""

import torch
from torch import Tensor, distributed
from torch.distributed.nn.functional import all_reduce
from torch.nn.functional import pad


def sum_over_ranks(values: Tensor) -> Tensor:
    """The gradient goes back to every rank."""
    return all_reduce(values) if distributed.is_initialized() else values


def rows_of_all_ranks(rows: Tensor) -> Tensor:
    """Return this rank's `(rows, ...)`, and after them the others', which may be more or fewer."""
    if not distributed.is_initialized():
        return rows
    rank, ranks = distributed.get_rank(), distributed.get_world_size()
    own = torch.arange(ranks, device=rows.device) == rank
    counts = sum_over_ranks(own * len(rows)).tolist()
    before, after = sum(counts[:rank]), sum(counts[rank + 1 :])
    return sum_over_ranks(pad(rows, (0, 0) * (rows.ndim - 1) + (before, after))).roll(-before, 0)
