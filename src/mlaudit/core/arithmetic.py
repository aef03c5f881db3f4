"""Division and sums of products, as every formula and statistic does them."""

from __future__ import annotations

from typing import Any

import numpy as np

from mlaudit.core.types import Values


def ratio(top: Any, bottom: Any) -> Values:
    """``top / bottom``, and NaN where that is undefined."""
    if not getattr(bottom, "ndim", 0):
        return top / bottom if bottom else top * np.float64("nan")
    if np.count_nonzero(bottom) < bottom.size:
        bottom = np.where(bottom == 0, np.nan, bottom)
    return top / bottom


def weighted_sum(weights: Values, values: Values) -> Values:
    """Along the last axis, in floats: products of counts can overflow 64-bit integers."""
    # Not BLAS, whose sums vary with the number of threads.
    dtype = np.result_type(weights, values, float)
    return np.einsum("...i,...i->...", weights, values, dtype=dtype)
