"""Data in pieces, so that one piece of code audits a hundred rows, or a billion on a cluster."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, reduce
from numbers import Integral
from operator import add
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from mlaudit.core.predictions import Predictions, join_rows
from mlaudit.messages import InputError

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")
U = TypeVar("U")

# Small enough that a shard's temporary arrays stay near the processor's cache.
SHARD_ROWS = 1 << 19
_SHARDS_OF_FIXED_SIZE = 100
# More threads would add memory, and mostly wait for the interpreter's lock.
_MOST_THREADS = 8
_MOST_JOBS = 4096
_KEPT_BYTES = 24 << 20


def read_jobs(jobs: Any) -> int | None:
    """As in scikit-learn, -2 is every core but one. None stands for every core, as -1 does."""
    if jobs is None:
        return None
    if isinstance(jobs, bool) or not isinstance(jobs, Integral) or not jobs:
        raise InputError("fit.jobs", value=jobs)
    count = int(jobs)
    if count < -1:
        from joblib import cpu_count

        return max(1, int(cpu_count()) + 1 + count)
    return None if count == -1 else min(count, _MOST_JOBS)


class Shards(Generic[T]):
    """Pieces held in this process and worked on by threads; ``cluster`` keeps them on workers.

    Extra arguments that are themselves ``Shards`` are passed piece by piece, the others whole.
    """

    def __init__(self, pieces: Iterable[Any], jobs: int | None = None) -> None:
        self.pieces = list(pieces)
        self.jobs = jobs

    def __len__(self) -> int:
        return len(self.pieces)

    def map(self, function: Callable[..., U], *args: Any) -> Shards[U]:
        """Apply ``function`` to each piece and leave the results where the pieces are."""
        return self._like(self._run(function, self._calls(args)))

    def drain(self, function: Callable[..., U], *args: Any) -> Shards[U]:
        """Like ``map``, but each piece is let go once used, which halves the peak memory."""
        calls, self.pieces = self._calls(args), []
        return self._like(self._run(function, calls))

    def collect(self, function: Callable[..., U], *args: Any) -> list[U]:
        """Apply ``function`` to each piece and bring back the results, which should be small."""
        return self.map(function, *args).gather()

    def total(self, function: Callable[..., Any], *args: Any) -> Any:
        """The sum of ``function`` over the pieces, added in order as the results arrive."""
        return reduce(add, self._run(function, self._calls(args)))

    def gather(self) -> list[T]:
        return self.pieces

    def exchange(
        self, cut: Callable[[T, int], Any], join: Callable[[list[Any]], U], count: int
    ) -> Shards[U]:
        """Regroup into ``count`` pieces: new piece ``i`` joins ``cut(piece, i)`` of all pieces."""

        def regroup(index: int) -> U:
            return join([cut(piece, index) for piece in self.pieces])

        return self._like(self._run(regroup, [(index,) for index in range(count)]))

    def merge(self, groups: list[list[int]], join: Callable[[list[T]], U]) -> Shards[U]:
        """A new piece from each group of pieces, which are given by their places."""
        calls = [(join, *(self.pieces[index] for index in group)) for group in groups]
        return self._like(self._run(_call_with_list, calls))

    def chain(self, parts: Iterable[Shards[U]]) -> Shards[U]:
        """The pieces of all ``parts``, which are held where these are."""
        return self._like(piece for part in parts for piece in part.pieces)

    def _like(self, pieces: Iterable[Any]) -> Shards[Any]:
        return Shards(pieces, self.jobs)

    def _calls(self, args: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        return [
            (piece, *(arg.pieces[index] if isinstance(arg, Shards) else arg for arg in args))
            for index, piece in enumerate(self.pieces)
        ]

    def _run(self, function: Callable[..., Any], calls: list[tuple[Any, ...]]) -> Iterator[Any]:
        def call(index: int) -> Any:
            args, calls[index] = calls[index], ()
            return function(*args)

        if len(calls) == 1 or self.jobs == 1:
            yield from map(call, range(len(calls)))
        else:
            count = self.jobs or min(os.cpu_count() or 1, _MOST_THREADS)
            yield from _threads(count, os.getpid()).map(call, range(len(calls)))


@lru_cache(1)
def _threads(count: int, process: int) -> Executor:
    """Kept between calls, since each new thread would hold on to a heap of its own.

    A forked process has none of its parent's threads.
    """
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(count, "mlaudit")


def _call_with_list(function: Callable[[list[Any]], Any], *items: Any) -> Any:
    return function(list(items))


def shard(rows: Predictions, jobs: int | None = None) -> Shards[Predictions]:
    """Cut rows into views of ``SHARD_ROWS``, or into larger ones when there are very many."""
    # Ranking passes something between every two shards, which must stay worth a call.
    size = max(SHARD_ROWS, math.isqrt(len(rows) * (SHARD_ROWS // _SHARDS_OF_FIXED_SIZE)))
    starts = range(0, max(len(rows), 1), size)
    if len(starts) > 1:
        # Once glibc has freed a block this large, it keeps smaller ones for reuse (see mallopt).
        # Otherwise every temporary array has its pages mapped anew, which takes a quarter longer.
        np.empty(_KEPT_BYTES, np.uint8)
    pieces = (replace(rows.take(slice(at, at + size)), start=at) for at in starts)
    return Shards(pieces, jobs)


def compact(rows: Shards[Predictions]) -> Shards[Predictions]:
    """What is left after picking out some rows, in fewer shards. One alone ranks far faster."""
    if len(rows) == 1:
        return rows
    groups: list[list[int]] = []
    room = 0
    for place, size in enumerate(rows.collect(len)):
        if size > max(room, 0):
            groups.append([])
            room = SHARD_ROWS
        if size:
            groups[-1].append(place)
            room -= size
    return rows.merge(groups or [[0]], join_rows)
