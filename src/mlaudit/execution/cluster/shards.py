"""``Shards`` that are held on Dask workers, so the same statistics run where the rows are."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from itertools import accumulate, chain, groupby, islice, pairwise
from operator import add, itemgetter
from typing import Any, TypeVar

from distributed import Future, KilledWorker

from mlaudit.core.shards import Shards
from mlaudit.execution.cluster.memory import Batch, reusing_freed_memory
from mlaudit.messages import InputError

T = TypeVar("T")
U = TypeVar("U")

_MOST_FETCHED = 16


class ClusterShards(Shards[T]):
    """Each future is a *batch*, a list of pieces: tasks must be few, and pieces small.

    Batches that a dying worker takes with it are recomputed by Dask from their recipes.
    """

    def __init__(self, batches: Iterable[Any], sizes: Iterable[int], client: Any) -> None:
        super().__init__(())
        self.batches, self.sizes, self.client = list(batches), list(sizes), client

    @classmethod
    def of(cls, pieces: Sequence[Any], client: Any) -> Shards[Any]:
        """Of futures or small values, each in a batch of its own."""
        batches = _submit(client, _listed, [(piece,) for piece in pieces])
        return cls(batches, [1] * len(pieces), client)

    def __len__(self) -> int:
        return sum(self.sizes)

    def map(self, function: Callable[..., U], *args: Any) -> Shards[U]:
        return self._like(self._on_batches(list, function, args), self.sizes)

    def drain(self, function: Callable[..., U], *args: Any) -> Shards[U]:
        found, self.batches = self.map(function, *args), []
        return found

    def first(self, function: Callable[..., U], *args: Any) -> U:
        return self.merge([[0]], itemgetter(0)).collect(function, *args)[0]

    def total(self, function: Callable[..., Any], *args: Any) -> Any:
        sums = self._on_batches(_sum, function, args)
        while len(sums) > _MOST_FETCHED:
            parts = [sums[at : at + _MOST_FETCHED] for at in range(0, len(sums), _MOST_FETCHED)]
            sums = _submit(self.client, _sum_of, parts)
        return _sum(self._fetch(sums))

    def gather(self) -> list[T]:
        return [*chain(*self._fetch(self.batches))]

    def split(self, function: Callable[..., list[U]], counts: list[int], *args: Any) -> Shards[U]:
        sizes = [sum(counts[place]) for place in _slices(self.sizes)]
        return self._like(self._on_batches(_flattened, function, args), sizes)

    def exchange(self, join: Callable[[list[Any]], U], onto: int | Shards[Any]) -> Shards[U]:
        if isinstance(onto, ClusterShards):
            sizes = onto.sizes
        else:
            count, batches = onto if isinstance(onto, int) else len(onto), len(self.batches)
            sizes = [size for at in range(batches) if (size := (count + at) // batches)]
        # The cuts run beside their batches, so that only what they select travels.
        calls = [(batch, place) for place in _slices(sizes) for batch in self.batches]
        cuts = iter(_submit(self.client, _cut, calls))
        joins = [(join, *islice(cuts, len(self.batches))) for _ in sizes]
        return self._like(_submit(self.client, _join_cuts, joins), sizes)

    def merge(self, groups: list[list[int]], join: Callable[[list[T]], U]) -> Shards[U]:
        places = [(batch, at) for batch, size in enumerate(self.sizes) for at in range(size)]
        calls: list[tuple[Any, ...]] = []
        for _, found in groupby(groups, lambda group: places[group[0]][0]):
            own = list(found)
            wanted = groupby((places[piece] for piece in chain(*own)), lambda place: place[0])
            picks = [(self.batches[batch], [at for _, at in each]) for batch, each in wanted]
            calls.append((join, [*map(len, own)], *_submit(self.client, _pick, picks)))
        sizes = [len(call[1]) for call in calls]
        return self._like(_submit(self.client, _join_picks, calls), sizes)

    def chain(self, parts: Iterable[Shards[U]]) -> Shards[U]:
        held = [part for part in parts if isinstance(part, ClusterShards)]
        return self._like(chain(*(p.batches for p in held)), chain(*(p.sizes for p in held)))

    def _like(self, batches: Iterable[Any], sizes: Iterable[int]) -> Shards[Any]:
        return ClusterShards(batches, sizes, self.client)

    def _on_batches(
        self, finish: Callable[..., Any], function: Callable[..., Any], args: tuple[Any, ...]
    ) -> list[Any]:
        """``finish`` of each batch's results. Shards that go together are batched alike."""

        def by_batch(arg: Any) -> list[Any]:
            if isinstance(arg, ClusterShards):
                assert arg.sizes == self.sizes
                return arg.batches
            if isinstance(arg, Shards):
                return [arg.pieces[place] for place in _slices(self.sizes)]
            return [[arg] * size for size in self.sizes]

        calls = zip(*map(by_batch, (self, *args)), strict=True)
        return _submit(self.client, partial(_apply, finish, function), calls)

    def _fetch(self, futures: list[Any]) -> list[Any]:
        try:
            return [*self.client.gather(futures)]
        except KilledWorker:
            raise InputError("cluster.workers_died") from None


def _slices(sizes: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


def _submit(client: Any, function: Callable[..., Any], calls: Iterable[Iterable[Any]]) -> list[Any]:
    # Dask would look inside tuples, dicts and dataclasses for tasks, and rebuild them.
    sealed = [[arg if isinstance(arg, Future) else _Sealed(arg) for arg in call] for call in calls]
    with warnings.catch_warnings():
        # The codes of a million groups have to reach the workers, whatever the user does.
        warnings.filterwarnings("ignore", "Sending large graph")
        return [*client.map(partial(_unseal, function), sealed, key="mlaudit", pure=False)]


class _Sealed:
    def __init__(self, value: Any) -> None:
        self.value = value


def _unseal(function: Callable[..., Any], args: list[Any]) -> Any:
    with reusing_freed_memory():
        found = function(*(arg.value if isinstance(arg, _Sealed) else arg for arg in args))
    return Batch(found) if type(found) is list else found


def _apply(finish: Callable[..., Any], function: Callable[..., Any], *columns: list[Any]) -> Any:
    return finish(map(function, *columns))


def _listed(piece: Any) -> list[Any]:
    return [piece]


def _flattened(lists: Iterable[list[Any]]) -> list[Any]:
    return [*chain.from_iterable(lists)]


def _sum(values: Iterable[Any]) -> Any:
    return reduce(add, values)


def _sum_of(*values: Any) -> Any:
    return _sum(values)


def _cut(batch: list[list[Any]], place: slice) -> list[list[Any]]:
    return [piece[place] for piece in batch]


def _join_cuts(join: Callable[[list[Any]], U], *cuts: list[list[Any]]) -> list[U]:
    return [join(list(items)) for items in zip(*chain(*cuts), strict=True)]


def _pick(batch: list[Any], places: list[int]) -> list[Any]:
    return [batch[place] for place in places]


def _join_picks(join: Callable[[list[Any]], U], sizes: list[int], *picks: list[Any]) -> list[U]:
    pieces = _flattened(picks)
    return [join(pieces[place]) for place in _slices(sizes)]
