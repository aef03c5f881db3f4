"""One model's scores in order, over any number of shards."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from mlaudit.core.counts import Ranking
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.sorting import tally_ranking
from mlaudit.stats import stretches
from mlaudit.stats.stretches import ByClass, Cells, Pick, Route

T = TypeVar("T")
Visit = Callable[[Ranking], Any]
Stretch = tuple[Cells, Route | None, Any]


class Ranked:
    """The ranking is held as stretches, from the top down, in which runs of negatives are merged.

    ``visit`` sees each stretch before that, complete and with its scores, and what it returns is in
    ``visited``. ``returns`` keeps what ``to_rows`` needs.
    """

    def __init__(
        self,
        rows: Shards[Predictions],
        pick: Pick,
        visit: Visit | None = None,
        returns: bool = False,
    ) -> None:
        if len(rows) == 1 and not returns:
            self._stretches = rows.map(_whole, pick, visit)
        else:
            cuts = (
                stretches.cut_points(rows.collect(stretches.sample, pick)) if len(rows) > 1 else ()
            )
            self._sorted = rows.map(stretches.sort, pick, cuts)
            join = partial(stretches.join, visit=visit, returns=returns)
            self._stretches = self._sorted.exchange(stretches.entries, join, len(cuts) + 1)
        self.visited = self._stretches.collect(itemgetter(2)) if visit else []

    def collect(self, function: Callable[..., T], *args: Any) -> list[T]:
        """``function(ranking, squares, *args)`` of each stretch.

        ``squares`` holds each cell's sums of squared weights.
        """
        return self._stretches.collect(_apply, function, *args)

    def to_rows(self, function: Callable[..., ByClass], *args: Any, last: bool) -> Shards[Any]:
        """Give each row its weight times what ``function`` gives its class in its cell.

        Each piece is the call that puts a shard's values in row order.
        The ``last`` use of a ranking frees its memory on the way.
        """
        apply: Callable[..., Shards[Any]] = (
            type(self._sorted).drain if last else type(self._sorted).map
        )
        routes = apply(self._stretches, _send, function, *args)
        arrived = routes.exchange(stretches.values_for, list, len(self._sorted))
        return apply(self._sorted, partial(partial, stretches.scatter), arrived)


def _whole(rows: Predictions, pick: Pick, visit: Visit | None) -> Stretch:
    """With one shard, no weights and no way back, a plain sort of the values is enough."""
    if rows.weight is not None or not len(rows):
        shard = stretches.sort(rows, pick, np.empty(0))
        return stretches.join([stretches.entries(shard, 0)], visit, returns=False)
    ranks = tally_ranking(*pick(rows), complete=True)
    cells = Cells((ranks.neg, ranks.pos), None, (0, 0), (ranks.negatives, ranks.positives))
    return cells.merged(cells.run_ends()), None, visit and visit(ranks)


def _apply(stretch: Stretch, function: Callable[..., T], *args: Any) -> T:
    cells = stretch[0]
    ranks = cells.ranking()
    return function(ranks, cells.squares or (ranks.neg, ranks.pos), *args)


def _send(stretch: Stretch, function: Callable[..., ByClass], *args: Any) -> Route:
    assert stretch[1] is not None
    return stretches.follow(stretch[1], _apply(stretch, function, *args))
