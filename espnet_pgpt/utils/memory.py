"""Keeping a long run's memory from growing, and its upkeep from taking time."""

import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

TRIM = ctypes.CDLL(None).malloc_trim if platform.libc_ver()[0] == "glibc" else None


def release_memory() -> None:
    """glibc keeps the pages of freed tensors and puts new ones elsewhere, which adds gigabytes."""
    if TRIM:
        TRIM(0)


def reuse_memory() -> None:
    """glibc maps fresh pages for each block larger than any freed so far, up to 32 MiB."""
    bytes(2**25 - 2**13)


@contextmanager
def uncollected() -> Iterator[None]:
    """Spare the garbage collector the objects of imports, which stay. They then count as old."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()
        gc.enable()


def keep_kernels(count: int) -> None:
    """oneDNN compiles and keeps some 70 kernels for each length of input.

    It reads these at its first use.
    """
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(count))
    os.environ.setdefault("LRU_CACHE_CAPACITY", "1")
