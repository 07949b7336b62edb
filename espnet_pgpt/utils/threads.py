"""Giving each core a job of its own, which beats splitting small operations between them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import threadpoolctl
import torch

OPENMP = threadpoolctl.ThreadpoolController().select(user_api="openmp")


@contextmanager
def one_core() -> Iterator[None]:
    """OpenMP's limit is this thread's alone. `torch.set_num_threads` would reach new ones too."""
    torch.get_num_threads()  # torch sets a thread's count when first asked
    with OPENMP.limit(limits=1):
        yield


def side_by_side[T, R](work: Callable[[T], R], items: Iterable[T], cores: int) -> Iterator[R]:
    """As `map`. It runs only a little ahead of its reader, and stops when that does."""
    if cores == 1:
        yield from map(work, items)
        return
    pool, begun = ThreadPoolExecutor(cores), deque[Future[R]]()
    try:
        for item in items:
            begun.append(pool.submit(one_core()(work), item))
            if len(begun) > 2 * cores:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
