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
from mlaudit.core.sorting import tally_ranking
from mlaudit.stats import score_ranges
from mlaudit.stats.score_ranges import GetScores, RangeCounts, RowMap, ScoreRange, Summarise

T = TypeVar("T")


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
        if len(rows) == 1 and not keep_rows:
            self._ranges = rows.map(_one_range, get_scores, summarise)
        else:
            cuts = score_ranges.cut_points(rows, get_scores)
            self._sorted = rows.map(score_ranges.sort, get_scores, cuts)
            join = partial(score_ranges.join, summarise=summarise, keep_rows=keep_rows)
            self._ranges = self._sorted.exchange(score_ranges.distinct_scores, join, len(cuts) + 1)
        self.summaries = self._ranges.collect(attrgetter("summary")) if summarise else []

    def collect(self, function: Callable[..., T], *args: Any) -> list[T]:
        """``function(ranking, squares, *args)`` of each score range.

        ``squares`` holds each cell's sums of squared weights.
        """
        return self._ranges.collect(_apply, function, *args)

    def to_rows(self, function: Callable[..., ByClass], *args: Any, last: bool) -> Shards[Any]:
        """Give each row its weight times what ``function`` gives its class in its cell.

        Each piece is the call that puts a shard's values in row order.
        The ``last`` use of a ranking frees its memory on the way.
        """
        kind = type(self._sorted)
        apply: Callable[..., Shards[Any]] = kind.drain if last else kind.map
        row_maps = apply(self._ranges, _values_by_entry, function, *args)
        arrived = row_maps.exchange(score_ranges.values_for, list, len(self._sorted))
        return apply(self._sorted, partial(partial, score_ranges.scatter), arrived)


def _one_range(rows: Predictions, get_scores: GetScores, summarise: Summarise | None) -> ScoreRange:
    """With one shard, no weights and no way back, a plain sort of the values is enough."""
    if rows.weight is not None or not len(rows):
        shard = score_ranges.sort(rows, get_scores, np.empty(0))
        return score_ranges.join([score_ranges.distinct_scores(shard, 0)], summarise, False)
    ranks = tally_ranking(*get_scores(rows), complete=True)
    cells = RangeCounts((ranks.neg, ranks.pos), None, (0, 0), (ranks.negatives, ranks.positives))
    return ScoreRange(cells.merged(cells.run_ends()), None, summarise and summarise(ranks))


def _apply(part: ScoreRange, function: Callable[..., T], *args: Any) -> T:
    cells = part.counts
    ranks = cells.ranking()
    return function(ranks, cells.squares or (ranks.neg, ranks.pos), *args)


def _values_by_entry(part: ScoreRange, function: Callable[..., ByClass], *args: Any) -> RowMap:
    assert part.row_map is not None
    return score_ranges.look_up(part.row_map, _apply(part, function, *args))
