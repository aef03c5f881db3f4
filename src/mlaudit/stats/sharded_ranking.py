"""One model's scores in order, over any number of shards."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np

from mlaudit.core.counts import ByClass
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.sorting import sort_order, tally_ranking
from mlaudit.core.types import Floats
from mlaudit.stats import score_ranges
from mlaudit.stats.range_counts import RangeCounts, ScoreRange, Summarise, tally_range
from mlaudit.stats.score_ranges import EntryValues, GetScores

T = TypeVar("T")
Finish = Callable[[ByClass], ByClass]


class ShardedRanking:
    """The ranking is held as score ranges, from the top down, with runs of negatives merged.

    ``summarise`` sees each range before that, and its results are in ``summaries``. ``keep_rows``
    keeps what ``to_rows`` needs.
    """

    def __init__(
        self,
        rows: Shards[Predictions],
        get_scores: GetScores,
        summarise: Summarise | None = None,
        keep_rows: bool = False,
    ) -> None:
        self._rows, self._get_scores = rows, get_scores
        if len(rows) == 1:
            self._ranges = rows.map(_one_range, get_scores, summarise, keep_rows)
        else:
            join = partial(score_ranges.join, summarise=summarise, keep_rows=keep_rows)
            self._ranges = rows.chain(
                rows.map(score_ranges.sort, get_scores, band).exchange(join, len(band) - 1)
                for band in score_ranges.cut_into_bands(rows, get_scores)
            )
        self.summaries = self._ranges.collect(attrgetter("summary")) if summarise else []

    def collect(self, function: Callable[..., T], *args: Any) -> list[T]:
        """``function(ranking, squares, *args)`` of each score range.

        ``squares`` holds each cell's sums of squared weights.
        """
        return self._ranges.collect(_apply, function, *args)

    def to_rows(
        self, function: Callable[..., ByClass], *args: Any, finish: Finish, last: bool
    ) -> Shards[Any]:
        """Give each row its weight times ``finish`` of what ``function`` gives its class and cell.

        A piece may be the call that puts its values in row order. The ``last``
        use of a ranking frees its memory on the way.
        """
        apply: Callable[..., Shards[Any]] = self._ranges.drain if last else self._ranges.map
        if len(self._rows) == 1:
            return apply(_values_by_row, self._rows, finish, function, *args)
        arrived = apply(_values_by_shard, function, *args).exchange(list, self._rows)
        # A cluster that is short of memory would spill the rows again with each call.
        later = type(self._rows) is Shards
        scatter = partial(partial, score_ranges.scatter) if later else score_ranges.scatter
        return self._rows.map(scatter, self._get_scores, arrived, finish)


def _one_range(
    rows: Predictions, get_scores: GetScores, summarise: Summarise | None, keep_rows: bool
) -> ScoreRange:
    is_positive, scores = get_scores(rows)
    if len(rows) and rows.weight is None and not keep_rows:  # A sort of the values is enough.
        ranks = tally_ranking(is_positive, scores, complete=True)
        totals = ranks.negatives, ranks.positives
        cells = RangeCounts((ranks.neg, ranks.pos), None, (0, 0), totals)
        return ScoreRange(cells.merged(cells.run_ends()), summarise and summarise(ranks))
    scores = np.ascontiguousarray(scores)
    order = sort_order(scores)[::-1].copy()
    is_positive, mass = is_positive[order], None if rows.weight is None else rows.weight[order]
    origin = (order, is_positive) if keep_rows else None
    squares = None if mass is None else mass**2
    return tally_range(scores.take(order), is_positive, mass, squares, summarise, origin)


def _apply(part: ScoreRange, function: Callable[..., T], *args: Any) -> T:
    cells = part.counts
    ranks = cells.ranking()
    return function(ranks, cells.squares or (ranks.neg, ranks.pos), *args)


def _values_by_row(part: ScoreRange, rows: Predictions, finish: Finish, *call: Any) -> Floats:
    order, is_positive = part.origin
    values, found = np.stack(finish(_apply(part, *call)), axis=1), np.empty(len(order))
    found[order] = values.take(2 * part.runs(len(order)) + is_positive)
    return found if rows.weight is None else found * rows.weight


def _values_by_shard(part: ScoreRange, *call: Any) -> list[list[EntryValues]]:
    return score_ranges.look_up(part, _apply(part, *call))
