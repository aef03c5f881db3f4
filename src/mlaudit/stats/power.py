"""How many rows it would take to reveal a gap."""

from __future__ import annotations

import math
from typing import NamedTuple

from mlaudit.core.metric import Metric
from mlaudit.stats.distributions import quantile

# Four times in five is promised. The rest allows for the error in the present interval's width.
_POWER = 0.87
_GAPS = (0.02, 0.01, 0.005, 0.002, 0.001, 0.0005, 0.0002, 0.0001)
_LEAST_GROWTH = 1.5
_MOST_ROWS = 10**10


class RowsNeeded(NamedTuple):
    rows: int | None = None
    gap: float | None = None


def unit_of(metric: Metric, size: float) -> float:
    """What stands for 1 in a metric that has units of its own, such as a cost."""
    if math.isfinite(metric.span) or not 1 < size < math.inf:
        return 1.0
    return float(10 ** math.ceil(math.log10(size)))


def rows_needed(
    rows: int, reach: float, tail: float, *, room: float = math.inf, unit: float = 1.0
) -> RowsNeeded:
    """The largest round gap that takes clearly more rows than there are, and how many it takes.

    The gap now seen is mostly noise, so it has no say. ``reach`` is how far a bound that misses
    with probability ``tail`` now lies from its estimate. A gap must be under ``room``.
    """
    revealed = reach * (1 + quantile(1 - _POWER) / quantile(tail))
    for gap in (unit * gap for gap in _GAPS):
        needed = rows * (revealed / gap) ** 2
        if gap < room - 1e-12 and _LEAST_GROWTH * rows <= needed < _MOST_ROWS:
            return RowsNeeded(int(float(f"{needed:.2g}")), gap)
    return RowsNeeded()
