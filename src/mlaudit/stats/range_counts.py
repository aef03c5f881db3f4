"""One range of the score axis, tallied in as few bytes as hold it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mlaudit.core.counts import ByClass, Ranking
from mlaudit.core.keys import run_edges
from mlaudit.core.types import Flags, Floats, Ints, Values

Summarise = Callable[[Ranking], Any]
"""Reduces a score range, complete and with its scores, to something small."""


class RangeCounts(NamedTuple):
    masses: ByClass
    squares: ByClass | None
    """Sums of squared weights; None without weights."""
    above: ByClass
    totals: ByClass

    def ranking(self, thresholds: Floats | None = None) -> Ranking:
        neg, pos = (mass.astype(float, copy=False) for mass in self.masses)
        fp, tp = (running(mass).astype(float, copy=False) for mass in self.masses)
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
            return narrow(differences(running(negatives).take(kept))), positives.take(kept)

        squares = self.squares and merge(*self.squares)
        return RangeCounts(merge(*self.masses), squares, self.above, self.totals)


class ScoreRange(NamedTuple):
    counts: RangeCounts
    """With a cell for each run."""
    summary: Any
    origin: Any = None
    """Whatever leads from the entries back to their rows, if that was asked for."""
    run_starts: Values = None
    """Then also a bit for each entry, set where a later run starts."""

    def runs(self, entries: int, dtype: Any = np.intp) -> Ints:
        """Each entry's cell in ``counts``."""
        return np.unpackbits(self.run_starts, count=entries).cumsum(dtype=dtype)


def tally_range(
    scores: Floats,
    is_positive: Flags,
    mass: Values | None,
    squares: Floats | None,
    summarise: Summarise | None,
    origin: Any,
    above: ByClass = (0, 0),
    totals: ByClass | None = None,
) -> ScoreRange:
    """Of entries in order of falling score. Without ``totals``, this is the only range."""
    edges = run_edges(scores)[:-1]
    ties = None if edges.all() else np.flatnonzero(edges)

    def by_cell(amount: Values) -> ByClass:
        negatives, positives = ~is_positive * amount, is_positive * amount
        if ties is None:
            return negatives, positives
        if amount.dtype.kind == "f":
            return np.add.reduceat(negatives, ties), np.add.reduceat(positives, ties)
        ends = np.append(ties[1:], len(scores)) - 1
        negatives, positives = (running(each).take(ends) for each in (negatives, positives))
        return narrow(differences(negatives)), narrow(differences(positives))

    masses = by_cell(np.int8(1) if mass is None else mass)
    totals = totals or (masses[0].sum(dtype=float), masses[1].sum(dtype=float))
    cells = RangeCounts(masses, None if squares is None else by_cell(squares), above, totals)
    summary = summarise and summarise(cells.ranking(scores if ties is None else scores.take(ties)))
    ends = cells.run_ends()
    if origin is None:
        return ScoreRange(cells.merged(ends), summary)
    starts = np.zeros(len(scores), bool)
    starts[slice(1, None) if ties is None else ties[1:]] = ends[:-1]
    return ScoreRange(cells.merged(ends), summary, origin, np.packbits(starts))


def narrow(counts: Values) -> Values:
    return counts.astype(np.min_scalar_type(-int(counts.max(initial=0)) - 1), copy=False)


def running(counts: Values) -> Values:
    """Integers add up several times faster than floats, and faster still if widened first."""
    wide = counts.astype(float if counts.dtype.kind == "f" else np.int64)
    return np.add.accumulate(wide, out=wide)


def differences(totals: Ints) -> Ints:
    steps = totals.copy()
    steps[1:] -= totals[:-1]
    return steps
