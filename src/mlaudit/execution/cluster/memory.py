"""What Dask has to know of our memory, and a worker's allocator while our tasks run."""

from __future__ import annotations

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from functools import cache
from typing import Any

from dask.sizeof import sizeof

_SAMPLES = 32
# The parameters of glibc's mallopt, and the second one's default.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _USUAL_MMAP_THRESHOLD = -1, -3, 128 << 10
_LARGEST_REUSED = 24 << 20


class Batch(list[Any]):
    """Dask takes our objects for a few bytes each, and would send the rows to and fro."""


def _size(value: Any) -> int:
    """A polars frame counts for nothing, as its cells are dropped as soon as they are read."""
    if is_dataclass(value) and not isinstance(value, type):
        value = vars(value)
    if isinstance(value, dict):
        value = [*{id(each): each for each in value.values()}.values()]
    if not isinstance(value, list | tuple):
        return int(sizeof(value))
    some = value[:: len(value) // _SAMPLES + 1]
    return sum(map(_size, some)) * len(value) // max(len(some), 1)


sizeof.register(Batch, _size)  # type: ignore[no-untyped-call]


@contextmanager
def reusing_freed_memory() -> Iterator[None]:
    """Dask has glibc hand back every freed array at once, which doubles the time of our tasks."""
    usual = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not usual.isdigit() or (libc := _glibc()) is None:
        yield
        return
    libc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_REUSED)
    libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED)
    try:
        yield
    finally:
        libc.mallopt(_M_TRIM_THRESHOLD, int(usual))
        libc.mallopt(_M_MMAP_THRESHOLD, _USUAL_MMAP_THRESHOLD)


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
