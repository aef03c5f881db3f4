"""Averages of a value for each class."""

from __future__ import annotations

import numpy as np

from mlaudit.core.arithmetic import ratio, weighted_sum
from mlaudit.core.types import Flags, Floats, Values


def counted(support: Values, average: str | None) -> Flags:
    """The classes whose values reach the result: a weighted mean leaves out those of no weight."""
    flags: Flags = support > 0 if average == "weighted" else np.ones(len(support), bool)
    return flags


def mean_over_classes(values: Floats, support: Values, average: str | None) -> float:
    """The macro or weighted mean. It is NaN if any class that counts is."""
    if average != "weighted":
        return float(values.sum() / len(values))
    present = support > 0
    return float(ratio(weighted_sum(support[present], values[present]), support.sum()))
