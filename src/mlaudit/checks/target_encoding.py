"""Recognising a column that holds, for each level of some category, the table's own class rate."""

from __future__ import annotations

import numpy as np
from scipy.special import chdtr, expit, logit

from mlaudit.core.types import Flags, Values

# With more rows to a level, a row's own label hardly moves the rate.
_SMALL_LEVEL = 30
_ROUNDING = 0.006
_FEWEST_VALUES, _OBEYING = 8, 0.95
_NO_NOISE, _BY_CHANCE = 0.02, 1e-4


def encodes_class(values: Values, is_class: Flags) -> bool:
    """As a rate, as its log-odds, or as a weight of evidence, which centres them."""
    forms = values, expit(values), expit(values + logit(is_class.mean()))
    return any(_is_rate(form, is_class) for form in forms)


def _is_rate(values: Values, is_class: Flags) -> bool:
    """A rate from other rows would miss these rows' rate by sampling noise, and to either side."""
    known = np.isfinite(values)
    hits = is_class[: len(values)][known]
    value, code, rows = np.unique(values[known], return_inverse=True, return_counts=True)
    count = np.bincount(code[hits], minlength=len(rows))
    mixed = (count > 0) & (count < rows)
    # Levels with the same rate share a value, so the reduced fraction shows a level's size.
    levels = np.gcd(count, rows)[mixed].sum()
    if len(rows) < 3 or not 0 < rows[mixed].sum() <= _SMALL_LEVEL * levels:
        return False
    rate, prior = count / rows, hits.mean()
    if np.abs(value - rate).max() <= _ROUNDING:
        return True
    if _smoothed(value, rate, prior):
        return True
    # A weight of evidence is smoothed a little, towards a half. Pure levels say nothing of that.
    slight = np.abs(value - rate)[mixed].sum() < np.abs(value - 0.5)[mixed].sum() / 2
    if slight and _smoothed(value[mixed], rate[mixed], 0.5):
        return True
    # Scaling leaves the rates on a straight line.
    centred = value - np.average(value, weights=rows)
    line = prior + centred * (rows * centred @ rate) / (rows @ centred**2)
    scatter, freedom = rows @ (rate - line) ** 2 / (prior * (1 - prior)), len(rows) - 2
    return bool(
        freedom > 1 and scatter < _NO_NOISE * freedom and chdtr(freedom, scatter) < _BY_CHANCE
    )


def _smoothed(value: Values, rate: Values, centre: float) -> bool:
    """Whether nearly every value lies between its level's rate and the centre."""
    low, high = np.minimum(rate, centre) - _ROUNDING, np.maximum(rate, centre) + _ROUNDING
    obeying = ((low <= value) & (value <= high))[np.abs(value - centre) > 2 * _ROUNDING]
    return bool(len(obeying) >= _FEWEST_VALUES and obeying.mean() >= _OBEYING)
