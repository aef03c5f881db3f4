"""``Shards`` whose pieces are Dask futures, so the same statistics run where the rows are."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import add
from typing import Any, TypeVar

from distributed import Future, KilledWorker

from mlaudit.core.shards import Shards
from mlaudit.messages import InputError

T = TypeVar("T")
U = TypeVar("U")


class ClusterShards(Shards[T]):
    """Pieces that a dying worker takes with it are recomputed by Dask from their recipes."""

    def __init__(self, futures: Iterable[Any], client: Any) -> None:
        super().__init__(futures)
        self.client = client

    def gather(self) -> list[T]:
        return self._fetch(self.pieces)

    def total(self, function: Callable[..., Any], *args: Any) -> Any:
        sums = self.map(function, *args).pieces
        while len(sums) > 1:
            odd = sums[-1:] if len(sums) % 2 else []
            sums = [*self._run(add, list(zip(sums[::2], sums[1::2], strict=False))), *odd]
        return self._fetch(sums)[0]

    def exchange(
        self, cut: Callable[[T, int], Any], join: Callable[[list[Any]], U], count: int
    ) -> Shards[U]:
        # The cuts run beside their pieces, so that only what they select travels.
        cuts = self._run(cut, [(piece, index) for index in range(count) for piece in self.pieces])
        size = len(self.pieces)
        groups = [[*range(index * size, (index + 1) * size)] for index in range(count)]
        return self._like(cuts).merge(groups, join)

    def _like(self, pieces: Iterable[Any]) -> Shards[Any]:
        return ClusterShards(pieces, self.client)

    def _run(self, function: Callable[..., Any], calls: list[tuple[Any, ...]]) -> Iterator[Any]:
        # Dask would look inside tuples, dicts and dataclasses for tasks, and rebuild them.
        sealed = [
            [arg if isinstance(arg, Future) else _Sealed(arg) for arg in call] for call in calls
        ]
        yield from self.client.map(partial(_unseal, function), sealed, key="mlaudit", pure=False)

    def _fetch(self, futures: list[Any]) -> list[Any]:
        try:
            return [*self.client.gather(futures)]
        except KilledWorker:
            raise InputError("cluster.workers_died") from None


class _Sealed:
    def __init__(self, value: Any) -> None:
        self.value = value


def _unseal(function: Callable[..., Any], args: list[Any]) -> Any:
    return function(*(arg.value if isinstance(arg, _Sealed) else arg for arg in args))
