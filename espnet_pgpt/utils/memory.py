"""Keeping a long run's memory from growing."""

import ctypes
import os
import platform

TRIM = ctypes.CDLL(None).malloc_trim if platform.libc_ver()[0] == "glibc" else None


def release_memory() -> None:
    """glibc keeps the pages of freed tensors and puts new ones elsewhere, which adds gigabytes."""
    if TRIM:
        TRIM(0)


def keep_few_kernels() -> None:
    """oneDNN caches kernels for each length of input, and whole sentences seldom have the same.

    It reads these at its first use.
    """
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "1")
