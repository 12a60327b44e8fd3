"""The memory that a process really holds."""

import ctypes
import gc
import platform

import psutil


def megabytes():
    gc.collect()
    if platform.libc_ver()[0] == "glibc":  # It keeps tens of freed megabytes, which would pass for growth.
        ctypes.CDLL(None).malloc_trim(0)
    return psutil.Process().memory_info().rss / 1e6


def report(cache, path, *, progress):
    """A job for a worker. It yields nothing, since a view would try to draw that."""
    path.write_text(str(megabytes()))
    yield from ()
