"""One exact ranking of rows that are spread over shards, and the way back from it to the rows.

Each shard sorts its own rows. The score axis is cut into stretches, and each stretch merges the
shards' tallies, so a heavily tied score travels as one entry per shard and no process holds all
the scores. Values worked out per cell then retrace that route to reach their rows.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mlaudit.core.counts import Ranking
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.sorting import sort_order, tally_ranking
from mlaudit.core.types import Flags, Floats, Ints, Values

T = TypeVar("T")
Pick = Callable[[Predictions], tuple[Flags, Floats]]
"""Takes from a shard which rows are positive, and their scores."""
ByClass = tuple[Values, Values]
"""Something for the negatives, then for the positives."""

_SAMPLES_PER_SHARD = 512


class _Sorted(NamedTuple):
    scores: Floats
    weight: Floats | None
    orders: ByClass
    """Each class's rows, from the highest score down."""
    bounds: ByClass
    """Where each stretch starts in ``orders``."""


class _Entries(NamedTuple):
    """The distinct scores of one class, in one shard, in one stretch."""

    scores: Floats
    rows: Ints | None
    """Rows with each score; None when there are no ties."""
    mass: Floats | None
    squares: Floats | None


class _Route(NamedTuple):
    """How a stretch's cells lead back to entries: all negatives' by shard, then all positives'."""

    cells: Ints
    starts: Ints
    rows: list[Ints | None]


class _Stretch(NamedTuple):
    thresholds: Floats
    masses: ByClass
    squares: ByClass
    route: _Route | None


class Ranked:
    """``returns`` keeps what ``to_rows`` needs."""

    def __init__(self, rows: Shards[Predictions], pick: Pick, *, returns: bool = False) -> None:
        self._whole = None
        if len(rows) == 1 and not returns:
            self._whole = rows.map(_rank_whole, pick)
            return
        cuts = _cut_points(rows.collect(_sample, pick), len(rows))
        self._sorted = rows.map(_sort, pick, cuts)
        join = _join_with_route if returns else _join
        self._stretches = self._sorted.exchange(_entries, join, len(cuts) + 1)
        sums = np.array(self._stretches.collect(_sums))
        running = np.concatenate([sums[:1] * 0, sums.cumsum(axis=0)])
        self._offsets = self._stretches.each([(above, running[-1]) for above in running[:-1]])

    def each(self, values: list[T]) -> Shards[T]:
        """An argument for ``collect`` or ``to_rows`` that differs by stretch."""
        return Shards(values)

    def collect(self, function: Callable[..., T], *args: Any) -> list[T]:
        """``function(ranking, squares, *args)`` of each stretch, from the top down.

        ``squares`` holds each cell's sums of squared weights.
        """
        if self._whole is not None:
            return self._whole.collect(_apply_to_whole, function, *args)
        return self._stretches.collect(_apply, self._offsets, function, *args)

    def to_rows(self, function: Callable[..., ByClass], *args: Any) -> Shards[Floats]:
        """Give each row its weight times what ``function`` gives its class in its cell."""
        return self._send(self._stretches.map, function, args)

    def finish_to_rows(self, function: Callable[..., ByClass], *args: Any) -> Shards[Floats]:
        """The same, as the last use of this ranking, whose memory is freed on the way."""
        return self._send(self._stretches.drain, function, args)

    def _send(
        self, apply: Callable[..., Shards[Any]], function: Any, args: tuple[Any, ...]
    ) -> Shards[Floats]:
        answers = apply(_answer, self._offsets, function, *args)
        return answers.exchange(_answers_for, list, len(self._sorted)).drain(_scatter, self._sorted)


def _sample(rows: Predictions, pick: Pick) -> Floats:
    return pick(rows.take(slice(None, None, len(rows) // _SAMPLES_PER_SHARD + 1)))[1].copy()


def _cut_points(samples: list[Floats], stretches: int) -> Floats:
    """Descending. A stretch runs from under one cut down to the next, inclusive."""
    distinct = np.unique(np.concatenate(samples))
    stretches = min(stretches, len(distinct) // (_SAMPLES_PER_SHARD // 8) + 1)
    return distinct[np.arange(stretches - 1, 0, -1) * len(distinct) // stretches]


def _sort(rows: Predictions, pick: Pick, cuts: Floats) -> _Sorted:
    is_positive, scores = pick(rows)
    scores = np.ascontiguousarray(scores)
    orders, bounds = [], []
    for members in np.flatnonzero(~is_positive), np.flatnonzero(is_positive):
        own = scores[members]
        order = sort_order(own)
        under = np.searchsorted(own[order], cuts) if len(cuts) else np.empty(0, int)
        bounds.append([0, *(len(own) - under).tolist(), len(own)])
        orders.append(members[order[::-1]].astype(np.min_scalar_type(-len(scores) - 1)))
    return _Sorted(scores, rows.weight, (orders[0], orders[1]), (bounds[0], bounds[1]))


def _entries(shard: _Sorted, stretch: int) -> list[_Entries]:
    entries = []
    for order, bounds in zip(shard.orders, shard.bounds, strict=True):
        rows = order[bounds[stretch] : bounds[stretch + 1]]
        scores = shard.scores.take(rows)
        mass = None if shard.weight is None else shard.weight.take(rows)
        squares = None if mass is None else mass**2
        starts = _run_starts(scores)
        if starts is None:
            entries.append(_Entries(scores, None, mass, squares))
            continue
        if mass is not None and squares is not None:
            mass, squares = np.add.reduceat(mass, starts), np.add.reduceat(squares, starts)
        entries.append(_Entries(scores[starts], np.diff(starts, append=len(rows)), mass, squares))
    return entries


def _run_starts(ordered: Floats) -> Ints | None:
    """Where each run of equal scores starts; None when all differ."""
    differs = ordered[1:] != ordered[:-1]
    return None if differs.all() else np.flatnonzero(np.concatenate([[True], differs]))


def _join(shards: list[list[_Entries]], returns: bool = False) -> _Stretch:
    pieces = [entries[side] for side in (0, 1) for entries in shards]
    starts = np.cumsum([0, *(len(piece.scores) for piece in pieces)])
    first_positive = starts[len(shards)]
    scores = np.concatenate([piece.scores for piece in pieces])
    order = sort_order(scores)[::-1]
    scores = scores[order]
    runs = _run_starts(scores)
    is_positive = order >= first_positive

    def by_cell(amounts: list[Any] | None) -> ByClass:
        amount = np.uint8(1) if amounts is None else np.concatenate(amounts)[order]
        sides = ~is_positive * amount, is_positive * amount
        if runs is None:
            return sides
        kind = np.result_type(amount, np.int64)
        return _narrow(np.add.reduceat(sides[0], runs, dtype=kind)), _narrow(
            np.add.reduceat(sides[1], runs, dtype=kind)
        )

    if pieces[0].mass is not None:
        masses = by_cell([piece.mass for piece in pieces])
        squares = by_cell([piece.squares for piece in pieces])
    elif all(piece.rows is None for piece in pieces):
        masses = squares = by_cell(None)
    else:
        counts = [np.ones(len(p.scores), np.uint8) if p.rows is None else p.rows for p in pieces]
        negatives, positives = by_cell(counts)
        masses = squares = _narrow(negatives), _narrow(positives)
    route = None
    if returns:
        cells = np.empty(len(order), np.int32)
        ranks = np.arange(len(order) if runs is None else len(runs), dtype=np.int32)
        cells[order] = ranks if runs is None else ranks.repeat(np.diff(runs, append=len(order)))
        route = _Route(cells, starts, [None if p.rows is None else _narrow(p.rows) for p in pieces])
    return _Stretch(scores if runs is None else scores[runs], masses, squares, route)


def _join_with_route(shards: list[list[_Entries]]) -> _Stretch:
    return _join(shards, returns=True)


def _narrow(counts: Values) -> Values:
    """Counts are kept in as few bytes as hold them, and widened again for arithmetic."""
    if counts.dtype.kind == "f":
        return counts
    return counts.astype(np.min_scalar_type(-int(counts.max(initial=0)) - 1), copy=False)


def _sums(stretch: _Stretch) -> list[float]:
    # The same additions as in _apply, so that the last running total equals the grand total.
    return [
        float(mass.cumsum()[-1] if mass.dtype.kind == "f" and len(mass) else mass.sum())
        for mass in stretch.masses
    ]


def _apply(stretch: _Stretch, offsets: Any, function: Callable[..., T], *args: Any) -> T:
    (fp_above, tp_above), (negatives, positives) = offsets
    neg, pos = (mass.astype(float, copy=False) for mass in stretch.masses)
    tp, fp = pos.cumsum(), neg.cumsum()
    tp += tp_above
    fp += fp_above
    ranking = Ranking(pos, neg, tp, fp, positives, negatives, stretch.thresholds)
    return function(
        ranking, (neg, pos) if stretch.squares is stretch.masses else stretch.squares, *args
    )


def _rank_whole(rows: Predictions, pick: Pick) -> tuple[Ranking, ByClass]:
    if rows.weight is None and len(rows):
        ranking = tally_ranking(*pick(rows), complete=True)
        return ranking, (ranking.neg, ranking.pos)
    stretch = _join([_entries(_sort(rows, pick, np.empty(0)), 0)])
    return _apply(stretch, ((0, 0), np.array(_sums(stretch))), lambda *whole: whole)


def _apply_to_whole(whole: tuple[Ranking, ByClass], function: Callable[..., T], *args: Any) -> T:
    return function(*whole, *args)


def _answer(stretch: _Stretch, offsets: Any, function: Any, *args: Any) -> tuple[Floats, Any, Any]:
    assert stretch.route is not None
    cells, starts, rows = stretch.route
    for_negatives, for_positives = _apply(stretch, offsets, function, *args)
    split = starts[len(rows) // 2]
    values = np.concatenate([for_negatives.take(cells[:split]), for_positives.take(cells[split:])])
    return values, starts, rows


def _answers_for(answer: tuple[Floats, Any, Any], shard: int) -> list[tuple[Floats, Any]]:
    values, starts, rows = answer
    return [
        (values[starts[at] : starts[at + 1]], rows[at]) for at in (shard, shard + len(rows) // 2)
    ]


def _scatter(answers: list[list[tuple[Floats, Any]]], shard: _Sorted) -> Floats:
    values = np.empty(len(shard.scores))
    for order, pieces in zip(shard.orders, zip(*answers, strict=True), strict=True):
        values[order] = np.concatenate([v if n is None else v.repeat(n) for v, n in pieces])
    return values if shard.weight is None else values * shard.weight
