"""The steps by which rows in many shards become one exact ranking, and values get back to them.

Each shard sorts its own rows. The score axis is cut into stretches, and each stretch merges the
shards' tallies, so a heavily tied score travels as one entry per shard and no process holds all
the scores. Values worked out on a stretch retrace that route to reach their rows.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mlaudit.core.counts import Ranking
from mlaudit.core.predictions import Predictions
from mlaudit.core.sorting import sort_order
from mlaudit.core.types import Flags, Floats, Ints, Values

Pick = Callable[[Predictions], tuple[Flags, Floats]]
"""Takes from a shard which rows are positive, and their scores."""
ByClass = tuple[Values, Values]
"""Something for the negatives, then for the positives."""

_SAMPLES_A_SHARD = 512
_FEWEST_SAMPLES_A_STRETCH = 64


class Side(NamedTuple):
    """One class's rows in one shard."""

    order: Ints
    """From the highest score down."""
    bounds: list[int]
    """Where each stretch starts in ``order``."""
    above: list[float]
    """The weight of the rows above each of those places."""


class Sorted(NamedTuple):
    scores: Floats
    weight: Floats | None
    sides: list[Side]


class Entries(NamedTuple):
    """The distinct scores of one class, in one shard, in one stretch."""

    scores: Floats
    rows: Ints | None
    """Rows with each score; None when there are no ties."""
    mass: Floats | None
    squares: Floats | None
    above: float
    total: float


class Route(NamedTuple):
    """The way back to the entries: all shards' negatives, and then all shards' positives."""

    cells: Ints
    starts: Ints
    rows: list[Ints | None]


class Cells(NamedTuple):
    """A stretch's tallies, in as few bytes as hold them."""

    masses: ByClass
    squares: ByClass | None
    """Sums of squared weights; None without weights."""
    above: ByClass
    totals: ByClass

    def ranking(self, thresholds: Floats | None = None) -> Ranking:
        neg, pos = (mass.astype(float, copy=False) for mass in self.masses)
        fp, tp = neg.cumsum(), pos.cumsum()
        fp += self.above[0]
        tp += self.above[1]
        return Ranking(pos, neg, tp, fp, self.totals[1], self.totals[0], thresholds)

    def run_ends(self) -> Flags:
        """Negatives with no positive between them are alike to every metric, and make one run."""
        ends: Flags = self.masses[1] != 0
        ends[:-1] |= ends[1:]
        ends[-1:] = True
        return ends

    def merged(self, ends: Flags) -> Cells:
        kept = np.flatnonzero(ends)

        def merge(negatives: Values, positives: Values) -> ByClass:
            if negatives.dtype.kind == "f":  # a difference of running sums would lose small weights
                return np.add.reduceat(negatives, np.r_[0, kept + 1][:-1]), positives[kept]
            running = negatives.cumsum(dtype=np.int64).take(kept)
            return _narrow(np.diff(running, prepend=0)), positives.take(kept)

        squares = self.squares and merge(*self.squares)
        return Cells(merge(*self.masses), squares, self.above, self.totals)


def sample(rows: Predictions, pick: Pick) -> Floats:
    return pick(rows.take(slice(None, None, len(rows) // _SAMPLES_A_SHARD + 1)))[1].copy()


def cut_points(samples: list[Floats]) -> Floats:
    """Descending. A stretch runs from under one cut down to the next, inclusive."""
    distinct = np.unique(np.concatenate(samples))
    stretches = min(len(samples), len(distinct) // _FEWEST_SAMPLES_A_STRETCH + 1)
    return distinct[np.arange(stretches - 1, 0, -1) * len(distinct) // stretches]


def sort(rows: Predictions, pick: Pick, cuts: Floats) -> Sorted:
    is_positive, scores = pick(rows)
    scores = np.ascontiguousarray(scores)
    sides = []
    for members in np.flatnonzero(~is_positive), np.flatnonzero(is_positive):
        own = scores.take(members)
        rising = sort_order(own)
        under = own.searchsorted(cuts, sorter=rising) if len(cuts) else np.empty(0, int)
        bounds = above = [0, *(len(own) - under).tolist(), len(own)]
        order = members.astype(np.min_scalar_type(-len(scores) - 1)).take(rising[::-1])
        if rows.weight is not None:
            above = np.append(0, rows.weight.take(order).cumsum())[bounds].tolist()
        sides.append(Side(order, bounds, [*above]))
    return Sorted(scores, rows.weight, sides)


def entries(shard: Sorted, stretch: int) -> list[Entries]:
    found = []
    for order, bounds, above in shard.sides:
        rows = order[bounds[stretch] : bounds[stretch + 1]]
        scores, counts = shard.scores.take(rows), None
        mass = None if shard.weight is None else shard.weight.take(rows)
        squares = None if mass is None else mass**2
        if (starts := _run_starts(scores)) is not None:
            scores, counts = scores[starts], _narrow(np.diff(starts, append=len(rows)))
            if mass is not None and squares is not None:
                mass, squares = np.add.reduceat(mass, starts), np.add.reduceat(squares, starts)
        found.append(Entries(scores, counts, mass, squares, above[stretch], above[-1]))
    return found


def join(
    shards: list[list[Entries]], visit: Callable[[Ranking], Any] | None, returns: bool
) -> tuple[Cells, Route | None, Any]:
    """A stretch's runs, its way back, and what ``visit`` made of all its cells and scores."""
    sides = list(zip(*shards, strict=True))
    pieces = [piece for side in sides for piece in side]
    starts = np.cumsum([0, *(len(piece.scores) for piece in pieces)])
    scores = np.concatenate([piece.scores for piece in pieces])
    order = sort_order(scores)[::-1].copy()
    scores = scores.take(order)
    ties = _run_starts(scores)
    is_positive = order >= starts[len(shards)]

    def by_cell(amounts: list[Any] | None) -> ByClass:
        amount = np.int8(1) if amounts is None else np.concatenate(amounts).take(order)
        parts = [~is_positive * amount, is_positive * amount]
        if ties is not None:
            wide = np.result_type(amount, np.int64)
            parts = [_narrow(np.add.reduceat(part, ties, dtype=wide)) for part in parts]
        return parts[0], parts[1]

    squares, amounts = None, None
    if pieces[0].mass is not None:
        squares = by_cell([piece.squares for piece in pieces])
        amounts = [piece.mass for piece in pieces]
    elif any(piece.rows is not None for piece in pieces):
        amounts = [np.ones(len(p.scores), np.int8) if p.rows is None else p.rows for p in pieces]
    above, totals = np.array([[(p.above, p.total) for p in side] for side in sides], float).sum(1).T
    cells = Cells(by_cell(amounts), squares, tuple(above), tuple(totals))
    visited = visit and visit(cells.ranking(scores if ties is None else scores.take(ties)))
    ends, route = cells.run_ends(), None
    if returns:
        runs = ends.cumsum(dtype=np.int32) - ends
        places = np.empty(len(order), np.int32)
        places[order] = runs if ties is None else runs.repeat(np.diff(ties, append=len(order)))
        route = Route(places, starts, [piece.rows for piece in pieces])
    return cells.merged(ends), route, visited


def follow(route: Route, values: ByClass) -> Route:
    """The route with each entry's value in place of its run."""
    split = route.starts[len(route.rows) // 2]
    found = np.empty(len(route.cells))
    for of_runs, part in zip(values, (slice(split), slice(split, None)), strict=True):
        of_runs.take(route.cells[part], out=found[part], mode="clip")
    return route._replace(cells=found)  # type: ignore[arg-type]


def values_for(route: Route, shard: int) -> list[tuple[Values, Ints | None]]:
    values, starts, rows = route
    places = shard, shard + len(rows) // 2
    return [(values[starts[at] : starts[at + 1]], rows[at]) for at in places]


def scatter(shard: Sorted, stretches: list[list[tuple[Values, Ints | None]]]) -> Floats:
    values = np.empty(len(shard.scores))
    for side, pieces in zip(shard.sides, zip(*stretches, strict=True), strict=True):
        values[side.order] = np.concatenate([v if n is None else v.repeat(n) for v, n in pieces])
    return values if shard.weight is None else values * shard.weight


def _run_starts(ordered: Floats) -> Ints | None:
    """Where each run of equal scores starts; None when all differ."""
    differs = ordered[1:] != ordered[:-1]
    return None if differs.all() else np.flatnonzero(np.concatenate([[True], differs]))


def _narrow(counts: Values) -> Values:
    if counts.dtype.kind == "f":
        return counts
    return counts.astype(np.min_scalar_type(-int(counts.max(initial=0)) - 1), copy=False)
