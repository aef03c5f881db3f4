"""Each group's figure as a ratio to the highest group's."""

from __future__ import annotations

import numpy as np

from mlaudit.core.records import Estimate
from mlaudit.core.types import Values
from mlaudit.stats.intervals import Measurement, bounds


@np.errstate(divide="ignore", invalid="ignore")
def ratios_to_highest(
    groups: dict[int, Measurement], rivals: list[int], level: float
) -> dict[int, Estimate]:
    """The highest is one of ``rivals``. Empty if that is zero.

    The group that looks highest may only be lucky. So each bound is the least of the bounds
    against each rival, and the upper ones have Bonferroni's correction, as in Hsu's (1984)
    comparisons with the best.
    """
    values = {at: found.value for at, found in groups.items()}
    if not (highest := max(values[at] for at in rivals)):
        return {}
    tail = (1 - level) / 2
    plain, wide = (
        np.array([(found.value, *bounds(found, each)) for found in groups.values()]).T
        for each in (tail, tail / max(len(rivals) - 1, 1))
    )
    # A line for each group and a column for each rival. Against itself, a group has exactly 1.
    itself = np.array([*groups])[:, None] == rivals
    theirs = itself.argmax(axis=0)
    lows, highs = (
        np.fmin.reduce(np.where(itself, 1.0, each), axis=1, initial=np.inf).tolist()
        for each in (
            _lower_bound(plain[..., None], plain[:, theirs]),
            1 / _lower_bound(wide[:, theirs], wide[..., None]),
        )
    )
    ratios = (value / highest for value in values.values())
    return {
        at: Estimate(ratio, min(low, ratio), max(high, ratio), "mover")
        for at, ratio, low, high in zip(groups, ratios, lows, highs, strict=True)
    }


def _lower_bound(top: Values, bottom: Values) -> Values:
    """Of a ratio, from each figure with its low and high ends (Donner and Zou 2012)."""
    (a, low, _), (b, _, high) = top, bottom
    reach, product = low * (2 * a - low), a * b
    root = np.sqrt(np.maximum(product**2 - reach * high * (2 * b - high), 0))
    return np.where(reach > 0, reach / (product + root), 0.0)
