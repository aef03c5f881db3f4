"""The steps by which rows in many shards become one exact ranking, and values get back to them.

Each shard sorts its own rows. The score axis is cut into ranges, and each range merges the
shards' counts, so a heavily tied score travels as one entry per shard and no process holds all
the scores. Values worked out on a range go back the same way to reach their rows.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mlaudit.core.counts import ByClass, Ranking
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.sorting import sort_order
from mlaudit.core.types import Flags, Floats, Ints, Values

GetScores = Callable[[Predictions], tuple[Flags, Floats]]
"""Takes from a shard which rows are positive, and their scores."""
Summarise = Callable[[Ranking], Any]
"""Reduces a score range, complete and with its scores, to something small."""

_SAMPLES_A_SHARD = 512
_FEWEST_SAMPLES_A_RANGE = 64


class SortedClass(NamedTuple):
    """One class's rows in one shard."""

    order: Ints
    """From the highest score down."""
    bounds: list[int]
    """Where each range starts in ``order``."""
    above: list[float]
    """The weight of the rows above each of those places."""


class SortedShard(NamedTuple):
    scores: Floats
    weight: Floats | None
    classes: list[SortedClass]


class DistinctScores(NamedTuple):
    """The distinct scores of one class, in one shard, in one range."""

    scores: Floats
    rows: Ints | None
    """Rows with each score; None when there are no ties."""
    mass: Floats | None
    squares: Floats | None
    above: float
    total: float


class RowMap(NamedTuple):
    """Each distinct score's run: all shards' negatives, and then all shards' positives."""

    cells: Ints
    starts: Ints
    rows: list[Ints | None]


class RangeCounts(NamedTuple):
    """A range's tallies, in as few bytes as hold them."""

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

    def merged(self, ends: Flags) -> RangeCounts:
        kept = np.flatnonzero(ends)

        def merge(negatives: Values, positives: Values) -> ByClass:
            if negatives.dtype.kind == "f":  # a difference of running sums would lose small weights
                return np.add.reduceat(negatives, np.r_[0, kept + 1][:-1]), positives[kept]
            running = negatives.cumsum(dtype=np.int64).take(kept)
            return _narrow(np.diff(running, prepend=0)), positives.take(kept)

        squares = self.squares and merge(*self.squares)
        return RangeCounts(merge(*self.masses), squares, self.above, self.totals)


class ScoreRange(NamedTuple):
    counts: RangeCounts
    row_map: RowMap | None
    summary: Any


def _sample_scores(rows: Predictions, get_scores: GetScores) -> Floats:
    return get_scores(rows.take(slice(None, None, len(rows) // _SAMPLES_A_SHARD + 1)))[1].copy()


def cut_points(rows: Shards[Predictions], get_scores: GetScores) -> Floats:
    """Descending. A range runs from under one cut down to the next, inclusive."""
    if len(rows) == 1:
        return np.empty(0)
    distinct = np.unique(np.concatenate(rows.collect(_sample_scores, get_scores)))
    ranges = min(len(rows), len(distinct) // _FEWEST_SAMPLES_A_RANGE + 1)
    return distinct[np.arange(ranges - 1, 0, -1) * len(distinct) // ranges]


def sort(rows: Predictions, get_scores: GetScores, cuts: Floats) -> SortedShard:
    is_positive, scores = get_scores(rows)
    scores = np.ascontiguousarray(scores)
    classes = []
    for members in np.flatnonzero(~is_positive), np.flatnonzero(is_positive):
        own = scores.take(members)
        rising = sort_order(own)
        under = own.searchsorted(cuts, sorter=rising) if len(cuts) else np.empty(0, int)
        bounds = above = [0, *(len(own) - under).tolist(), len(own)]
        order = members.astype(np.min_scalar_type(-len(scores) - 1)).take(rising[::-1])
        if rows.weight is not None:
            above = np.append(0, rows.weight.take(order).cumsum())[bounds].tolist()
        classes.append(SortedClass(order, bounds, [*above]))
    return SortedShard(scores, rows.weight, classes)


def distinct_scores(shard: SortedShard, index: int) -> list[DistinctScores]:
    found = []
    for order, bounds, above in shard.classes:
        rows = order[bounds[index] : bounds[index + 1]]
        scores, counts = shard.scores.take(rows), None
        mass = None if shard.weight is None else shard.weight.take(rows)
        squares = None if mass is None else mass**2
        if (starts := _run_starts(scores)) is not None:
            scores, counts = scores[starts], _narrow(np.diff(starts, append=len(rows)))
            if mass is not None and squares is not None:
                mass, squares = np.add.reduceat(mass, starts), np.add.reduceat(squares, starts)
        found.append(DistinctScores(scores, counts, mass, squares, above[index], above[-1]))
    return found


def join(
    shards: list[list[DistinctScores]], summarise: Summarise | None, keep_rows: bool
) -> ScoreRange:
    """Merge what every shard holds of one score range."""
    classes = list(zip(*shards, strict=True))
    pieces = [piece for each in classes for piece in each]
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
    above, totals = np.array([[(p.above, p.total) for p in c] for c in classes], float).sum(1).T
    cells = RangeCounts(by_cell(amounts), squares, tuple(above), tuple(totals))
    summary = summarise and summarise(cells.ranking(scores if ties is None else scores.take(ties)))
    ends, row_map = cells.run_ends(), None
    if keep_rows:
        runs = ends.cumsum(dtype=np.int32) - ends
        places = np.empty(len(order), np.int32)
        places[order] = runs if ties is None else runs.repeat(np.diff(ties, append=len(order)))
        row_map = RowMap(places, starts, [piece.rows for piece in pieces])
    return ScoreRange(cells.merged(ends), row_map, summary)


def look_up(row_map: RowMap, values: ByClass) -> RowMap:
    """The map with each entry's value in place of its run."""
    split = row_map.starts[len(row_map.rows) // 2]
    found = np.empty(len(row_map.cells))
    for of_runs, part in zip(values, (slice(split), slice(split, None)), strict=True):
        of_runs.take(row_map.cells[part], out=found[part], mode="clip")
    return row_map._replace(cells=found)  # type: ignore[arg-type]


def values_for(row_map: RowMap, shard: int) -> list[tuple[Values, Ints | None]]:
    values, starts, rows = row_map
    places = shard, shard + len(rows) // 2
    return [(values[starts[at] : starts[at + 1]], rows[at]) for at in places]


def scatter(shard: SortedShard, ranges: list[list[tuple[Values, Ints | None]]]) -> Floats:
    values = np.empty(len(shard.scores))
    for each, pieces in zip(shard.classes, zip(*ranges, strict=True), strict=True):
        values[each.order] = np.concatenate([v if n is None else v.repeat(n) for v, n in pieces])
    return values if shard.weight is None else values * shard.weight


def _run_starts(ordered: Floats) -> Ints | None:
    """Where each run of equal scores starts; None when all differ."""
    differs = ordered[1:] != ordered[:-1]
    return None if differs.all() else np.flatnonzero(np.concatenate([[True], differs]))


def _narrow(counts: Values) -> Values:
    if counts.dtype.kind == "f":
        return counts
    return counts.astype(np.min_scalar_type(-int(counts.max(initial=0)) - 1), copy=False)
