"""Giving freed memory back to the system."""

import ctypes
import platform

TRIM = ctypes.CDLL(None).malloc_trim if platform.libc_ver()[0] == "glibc" else None


def release_memory() -> None:
    """glibc keeps the pages of freed tensors and puts new ones elsewhere, which adds gigabytes."""
    if TRIM:
        TRIM(0)
