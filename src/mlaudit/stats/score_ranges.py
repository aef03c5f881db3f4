"""The steps by which rows in many shards become one exact ranking, and values get back to them.

Each shard sorts its own scores. The score axis is cut into ranges, and each range merges the
shards' counts, so a heavily tied score travels as one entry per shard and no process holds all
the scores. Values worked out on a range go back the same way. The rows' order would take much
memory to keep meanwhile, so a shard finds it only when its values have arrived.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mlaudit.core.counts import ByClass
from mlaudit.core.keys import run_edges
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.sorting import sort_order
from mlaudit.core.types import Flags, Floats, Ints, Values
from mlaudit.stats.range_counts import (
    ScoreRange,
    Summarise,
    differences,
    narrow,
    running,
    tally_range,
)

GetScores = Callable[[Predictions], tuple[Flags, Floats]]
"""Takes from a shard which rows are positive, and their scores."""

_SAMPLES_A_SHARD = 512
_FEWEST_SAMPLES_A_RANGE = 64
_MOST_BANDS = 3
_FEWEST_RANGES_A_BAND = 16


class Entries(NamedTuple):
    """The scores of one class, in one shard, in one range, from the highest down."""

    scores: Floats
    rows: Ints | None
    """The rows that each entry stands for; None for one each."""
    mass: Floats | None
    squares: Floats | None
    above: float
    """The weight of this class and shard in higher ranges."""
    total: float


class Sources(NamedTuple):
    """Where a range's entries came from: all shards' negatives, and then all shards' positives."""

    pieces: Ints
    """In the merged order. A piece keeps its own order there, so this places every entry."""
    starts: Ints
    rows: list[Ints | None]


class EntryValues(NamedTuple):
    """What goes back for some ``Entries``.

    Integers must rise as the scores fall. They are kept as steps, which take a byte or two each.
    """

    values: Values
    first: int | None
    """Where the steps start; None if these are the values themselves."""
    rows: Ints | None


def _sample_scores(rows: Predictions, get_scores: GetScores) -> Floats:
    return get_scores(rows.take(slice(None, None, len(rows) // _SAMPLES_A_SHARD + 1)))[1].copy()


def cut_into_bands(rows: Shards[Predictions], get_scores: GetScores) -> list[Floats]:
    """The falling edges of each band of ranges. A range includes its lower edge.

    Bands are ranked one after another, so that the scores are never all copied at once.
    """
    distinct = np.unique(np.concatenate(rows.collect(_sample_scores, get_scores)))
    ranges = min(len(rows), len(distinct) // _FEWEST_SAMPLES_A_RANGE + 1)
    cuts = distinct[np.arange(ranges - 1, 0, -1) * len(distinct) // ranges]
    edges = np.r_[np.nan, cuts, -np.inf]  # no score is at or above NaN
    bands = min(max(ranges // _FEWEST_RANGES_A_BAND, 1), _MOST_BANDS)
    return [edges[a : b + 1] for a, b in pairwise(np.arange(bands + 1) * ranges // bands)]


def sort(rows: Predictions, get_scores: GetScores, edges: Floats) -> list[tuple[Entries, ...]]:
    """For each range of one band, the shard's negatives and positives."""
    is_positive, scores = get_scores(rows)
    scores = np.ascontiguousarray(scores)
    higher = scores >= edges[0]
    inside = (scores >= edges[-1]) ^ higher
    classes = []
    for members in ~is_positive, is_positive:
        chosen = np.flatnonzero(members & inside)
        own, mass = scores.take(chosen), None
        if rows.weight is None:
            own.sort()
            above, total = (float(np.count_nonzero(m)) for m in (members & higher, members))
        else:
            order = sort_order(own)
            own, mass = own.take(order), rows.weight.take(chosen.take(order[::-1]))
            above, total = (rows.weight.compress(m).sum() for m in (members & higher, members))
        classes.append(_cut(own, mass, edges[1:-1], above, total))
    return list(zip(*classes, strict=True))


def _cut(
    rising: Floats, mass: Floats | None, cuts: Floats, above: float, total: float
) -> list[Entries]:
    bounds: Values = np.r_[0, len(rising) - rising.searchsorted(cuts), len(rising)]
    aboves = above + (bounds if mass is None else np.append(0, mass.cumsum())[bounds])
    scores, rows, squares = rising[::-1], None, None if mass is None else mass**2
    edges = run_edges(rising)
    if 0 < 2 * np.count_nonzero(edges[1:]) <= len(rising):
        starts = np.flatnonzero(edges[::-1])
        scores, rows = scores[starts[:-1]], narrow(np.diff(starts))
        if mass is not None and squares is not None:
            mass, squares = (np.add.reduceat(each, starts[:-1]) for each in (mass, squares))
        bounds = starts.searchsorted(bounds)
    return [
        Entries(
            scores[a:b],
            None if rows is None else rows[a:b],
            None if mass is None else mass[a:b],
            None if squares is None else squares[a:b],
            higher,
            total,
        )
        for (a, b), higher in zip(pairwise(bounds.tolist()), aboves.tolist(), strict=False)
    ]


def join(
    shards: list[tuple[Entries, ...]], summarise: Summarise | None, keep_rows: bool
) -> ScoreRange:
    """Merge what every shard holds of one score range."""
    classes = list(zip(*shards, strict=True))
    pieces = [piece for each in classes for piece in each]
    starts = np.cumsum([0, *(len(piece.scores) for piece in pieces)])
    scores = np.concatenate([piece.scores for piece in pieces])
    order = sort_order(scores)[::-1].copy()
    codes = np.arange(len(pieces), dtype=np.min_scalar_type(len(pieces)))
    sources = codes.repeat(np.diff(starts)).take(order)

    def merged(parts: list[Any]) -> Values:
        return np.concatenate(parts).take(order)

    mass = squares = None
    if pieces[0].mass is not None:
        mass, squares = merged([p.mass for p in pieces]), merged([p.squares for p in pieces])
    elif any(piece.rows is not None for piece in pieces):
        mass = merged([_rows(piece.rows, piece.scores) for piece in pieces])
    above, totals = np.array([[(p.above, p.total) for p in c] for c in classes], float).sum(1).T
    kept = Sources(sources, starts, [piece.rows for piece in pieces]) if keep_rows else None
    scores, is_positive = scores.take(order), sources >= len(shards)
    return tally_range(
        scores, is_positive, mass, squares, summarise, kept, tuple(above), tuple(totals)
    )


def look_up(part: ScoreRange, values: ByClass) -> list[list[EntryValues]]:
    """For each shard, what ``values`` gives its negatives and its positives in their runs."""
    sources, starts, rows = part.origin
    # Each entry's run, piece by piece. Within a piece the runs rise, so a sort of values does it.
    bits, shards = len(values[0]).bit_length(), len(rows) // 2
    runs = sources.astype(np.uint32 if len(rows) << bits < 1 << 32 else np.uint64)
    runs <<= bits
    runs |= part.runs(len(sources), runs.dtype)
    runs.sort()
    runs &= (1 << bits) - 1
    found, split = np.empty(len(runs), values[0].dtype), starts[shards]
    for of_runs, own in zip(values, (slice(split), slice(split, None)), strict=True):
        of_runs.take(runs[own], out=found[own], mode="clip")
    firsts: list[Any] = [None] * len(rows)
    if found.dtype.kind == "i" and len(found):
        places = starts[:-1].clip(max=len(found) - 1)
        firsts, found = found[places].tolist(), differences(found)
        found[starts[starts < len(found)]] = 0
        found = narrow(found)
    pieces = [
        EntryValues(found[a:b], first, own)
        for (a, b), first, own in zip(pairwise(starts.tolist()), firsts, rows, strict=True)
    ]
    return [pieces[shard::shards] for shard in range(shards)]


def _by_row(pieces: Sequence[EntryValues]) -> Values:
    """A value for each row of one class, from the highest score down."""
    pieces = [piece for piece in pieces if len(piece.values)] or [
        EntryValues(np.empty(0), None, None)
    ]
    values = np.concatenate([piece.values for piece in pieces])
    if pieces[0].first is not None:
        values, sizes = running(values), np.array([len(piece.values) for piece in pieces])
        values += ([piece.first for piece in pieces] - values[sizes.cumsum() - sizes]).repeat(sizes)
    if all(piece.rows is None for piece in pieces):
        return values
    return values.repeat(np.concatenate([_rows(piece.rows, piece.values) for piece in pieces]))


def _rows(rows: Ints | None, entries: Values) -> Ints:
    return np.ones(len(entries), np.int8) if rows is None else rows


def scatter(
    rows: Predictions,
    get_scores: GetScores,
    ranges: list[list[EntryValues]],
    finish: Callable[[ByClass], ByClass],
) -> Floats:
    """A shard's values in row order."""
    negatives, positives = map(_by_row, zip(*ranges, strict=True))
    is_positive, scores = get_scores(rows)
    found, (negatives, positives) = np.empty(len(scores)), finish((negatives, positives))
    for own, values in (~is_positive, negatives), (is_positive, positives):
        members = np.flatnonzero(own)
        found[members.take(sort_order(scores.take(members)))] = values[::-1]
    return found if rows.weight is None else found * rows.weight
