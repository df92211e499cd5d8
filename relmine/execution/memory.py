"""Garbage collector and allocator settings for allocation-heavy work."""

import ctypes
import gc
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# `mallopt` values for M_MMAP_THRESHOLD and M_TRIM_THRESHOLD: the maxima of glibc's dynamic ones.
_MALLOC_THRESHOLDS = {-3: 32 << 20, -1: 64 << 20}
_gc_lock = threading.Lock()


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Disable the collector for a block that allocates millions of objects and few cycles."""
    # The collector's state is process-wide, so only one thread at a time changes it.
    owns_lock = gc.isenabled() and _gc_lock.acquire(blocking=False)
    try:
        if owns_lock:
            gc.disable()
        yield
    finally:
        if owns_lock:
            gc.enable()
            _gc_lock.release()


def restore_malloc_thresholds() -> None:
    """Undo Dask's low trim threshold, with which glibc releases and remaps every large array."""
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        for option, size in _MALLOC_THRESHOLDS.items():
            ctypes.CDLL(None).mallopt(option, size)


def release_free_memory() -> None:
    """Collect reference cycles, and return the allocator's free pages to the operating system."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
