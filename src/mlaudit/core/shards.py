"""Data in pieces, so that one piece of code audits a hundred rows, or a billion on a cluster."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, reduce
from numbers import Integral
from operator import add
from threading import current_thread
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
_THREAD_NAME = "mlaudit-shards"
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
        return Shards(self._run(function, self._calls(args)), self.jobs)

    def drain(self, function: Callable[..., U], *args: Any) -> Shards[U]:
        """Like ``map``, but each piece is let go once used, which halves the peak memory."""
        calls, self.pieces = self._calls(args), []
        return Shards(self._run(function, calls), self.jobs)

    def collect(self, function: Callable[..., U], *args: Any) -> list[U]:
        """Apply ``function`` to each piece and bring back the results, which should be small."""
        return self.map(function, *args).gather()

    def first(self, function: Callable[..., U], *args: Any) -> U:
        """``function`` of the first piece, for what all pieces have in common."""
        return function(self.pieces[0], *args)

    def total(self, function: Callable[..., Any], *args: Any) -> Any:
        """The sum of ``function`` over the pieces, added in order as the results arrive."""
        return reduce(add, self._run(function, self._calls(args)))

    def gather(self) -> list[T]:
        return self.pieces

    def split(self, function: Callable[..., list[U]], counts: list[int], *args: Any) -> Shards[U]:
        """Each piece as the several that ``function`` makes of it, as many as ``counts`` says."""
        return Shards(
            (each for parts in self.collect(function, *args) for each in parts), self.jobs
        )

    def exchange(self, join: Callable[[list[Any]], U], onto: int | Shards[Any]) -> Shards[U]:
        """The pieces are lists, and new piece ``i`` joins item ``i`` of them all.

        ``onto`` is the lists' length, or the shards that the new pieces go with.
        """
        calls = [(list(items),) for items in zip(*self.pieces, strict=True)]
        return Shards(self._run(join, calls), self.jobs)

    def merge(self, groups: list[list[int]], join: Callable[[list[T]], U]) -> Shards[U]:
        """A new piece from each group of pieces, which are given by their places."""
        calls = [([self.pieces[index] for index in group],) for group in groups]
        return Shards(self._run(join, calls), self.jobs)

    def chain(self, parts: Iterable[Shards[U]]) -> Shards[U]:
        """The pieces of all ``parts``, which are held where these are."""
        return Shards((piece for part in parts for piece in part.pieces), self.jobs)

    def _calls(self, args: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        return [
            (piece, *(arg.pieces[index] if isinstance(arg, Shards) else arg for arg in args))
            for index, piece in enumerate(self.pieces)
        ]

    def _run(self, function: Callable[..., Any], calls: list[tuple[Any, ...]]) -> Iterator[Any]:
        def call(index: int) -> Any:
            args, calls[index] = calls[index], ()
            return function(*args)

        # One of the threads that waited for the others could wait for ever.
        if len(calls) == 1 or self.jobs == 1 or current_thread().name.startswith(_THREAD_NAME):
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

    return ThreadPoolExecutor(count, _THREAD_NAME)


def shard(rows: Predictions, jobs: int | None = None) -> Shards[Predictions]:
    return split_rows(Shards([rows], jobs))


def split_rows(rows: Shards[Predictions]) -> Shards[Predictions]:
    """Cut the pieces into views of ``SHARD_ROWS``, or into larger ones when there are very many."""
    lengths = rows.collect(len)
    # Ranking passes something between every two shards, which must stay worth a call.
    size = max(SHARD_ROWS, math.isqrt(sum(lengths) * (SHARD_ROWS // _SHARDS_OF_FIXED_SIZE)))
    return rows.split(_views, [max(math.ceil(length / size), 1) for length in lengths], size)


def _views(rows: Predictions, size: int) -> list[Predictions]:
    if len(rows) <= size:
        return [rows]
    # Once glibc has freed a block this large, it keeps smaller ones for reuse (see mallopt).
    # Otherwise every temporary array has its pages mapped anew, which takes a quarter longer.
    np.empty(_KEPT_BYTES, np.uint8)
    starts = range(0, len(rows), size)
    return [replace(rows.take(slice(at, at + size)), start=rows.start + at) for at in starts]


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
