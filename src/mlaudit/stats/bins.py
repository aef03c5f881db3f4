"""Cutting a column into bins that the reference sample fixes for all others."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from mlaudit.core.counts import Ranking
from mlaudit.core.predictions import Output, Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.types import Floats, Ints, Values
from mlaudit.stats.sharded_ranking import ShardedRanking
from mlaudit.stats.thresholds import labels_and_scores

GetColumn = Callable[[Predictions], Values]
"""Takes from a shard floats with NaN for missing, or codes with -1."""

_TENTHS = np.arange(1, 10) / 10
_MOST_LEVELS = 20


@dataclass(frozen=True)
class Bins:
    """The last bin is for missing values."""

    column: GetColumn
    edges: Floats | None = None
    """Of numbers: each bin's upper end, which belongs to it. One more bin lies above."""
    levels: Ints | None = None
    """Of codes: those with a bin of their own. One more bin takes all others."""

    @classmethod
    def of(cls, reference: Shards[Predictions], column: GetColumn) -> Bins:
        """Ten bins of equal size, as far as ties allow, or the commonest levels."""
        if not any(reference.collect(_holds_numbers, column)):
            width = max(reference.collect(_highest_code, column)) + 2
            masses = reference.total(_level_masses, column, width)[1:]
            common = np.argsort(-masses, kind="stable")[:_MOST_LEVELS]
            return cls(column, levels=common[masses[common] > 0])
        edges, times = np.unique(_deciles(reference.map(_as_scores, column)), return_counts=True)
        # A value that fills a tenth has a bin to itself, or it would hide the rarer ones under it.
        return cls(column, np.union1d(edges, np.nextafter(edges[times > 1], -np.inf)))

    def __len__(self) -> int:
        return len(self.levels if self.edges is None else self.edges) + 2  # type: ignore[arg-type]

    def assign(self, rows: Predictions) -> Ints:
        values = self.column(rows)
        if self.edges is None:
            assert self.levels is not None
            width = max(values.max(initial=0), self.levels.max(initial=0))
            table = np.full(int(width) + 2, len(self) - 2, np.int8)
            table[self.levels], table[-1] = np.arange(len(self.levels)), len(self) - 1
            return table[values]
        bins: Ints = np.isnan(values) * np.int8(len(self) - 1)
        for edge in self.edges:  # With so few edges, this is quicker than a binary search.
            bins += (values > edge).view(np.int8)
        return bins


def other_column(name: str, rows: Predictions) -> Values:
    return rows.columns[name]


def model_column(name: str, rows: Predictions) -> Values:
    """A model's scores in the user's own units or, without one for each row, its classes."""
    output = rows.outputs[name]
    score = output.decision_score
    return output.predicted if score is None or score.ndim == 2 else output.in_own_units(score)


def _holds_numbers(rows: Predictions, column: GetColumn) -> bool:
    return bool(column(rows).dtype.kind == "f")


def _highest_code(rows: Predictions, column: GetColumn) -> int:
    return int(column(rows).max(initial=0))


def _level_masses(rows: Predictions, column: GetColumn, width: int) -> Values:
    return np.bincount(column(rows).astype(np.intp) + 1, rows.weight, width)


def _as_scores(rows: Predictions, column: GetColumn) -> Predictions:
    values = column(rows)
    scored = Predictions(np.zeros(len(rows), np.int8), {"": Output(scores=values)}, rows.weight)
    return scored.take(~missing) if (missing := np.isnan(values)).any() else scored


def _deciles(scored: Shards[Predictions]) -> Floats:
    """As ``np.quantile`` gives them, and exact over any number of shards."""
    if not (count := scored.total(len)):
        return np.empty(0)
    places = (count - 1) * _TENTHS
    neighbours = np.r_[np.floor(places), np.ceil(places)]
    reached = partial(_scores_at, 1 - (neighbours + 0.5) / count)
    ranking = ShardedRanking(scored, partial(labels_and_scores, ""), reached)
    under, over = np.split(np.max(ranking.summaries, axis=0), 2)
    return np.asarray(under + (over - under) * (places % 1))


def _scores_at(shares: Floats, ranks: Ranking) -> Floats:
    """The first score at which this range has passed each share of the rows, from the top."""
    cells = np.searchsorted(ranks.fp, shares * ranks.negatives)
    passed = cells < len(ranks.fp)
    found = np.full(len(shares), -np.inf)
    found[passed] = ranks.thresholds[cells[passed]]
    return found
