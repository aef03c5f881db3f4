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
        {at: (found.value, *bounds(found, each)) for at, found in groups.items()}
        for each in (tail, tail / max(len(rivals) - 1, 1))
    )
    ratios = {}
    for at, value in values.items():
        others = [rival for rival in rivals if rival != at]
        own, wide_own = np.array(plain[at]), np.array(wide[at])
        theirs, wide_theirs = (np.reshape([e[o] for o in others], (-1, 3)).T for e in (plain, wide))
        most = 1.0 if at in rivals else np.inf
        low = np.nanmin(_lower_bound(own, theirs), initial=most)
        high = np.nanmin(1 / _lower_bound(wide_theirs, wide_own), initial=most)
        ratio = value / highest
        ratios[at] = Estimate(ratio, min(float(low), ratio), max(float(high), ratio), "mover")
    return ratios


def _lower_bound(top: Values, bottom: Values) -> Values:
    """Of a ratio, from each figure with its low and high ends (Donner and Zou 2012)."""
    (a, low, _), (b, _, high) = top, bottom
    reach, product = low * (2 * a - low), a * b
    root = np.sqrt(np.maximum(product**2 - reach * high * (2 * b - high), 0))
    return np.where(reach > 0, reach / (product + root), 0.0)
