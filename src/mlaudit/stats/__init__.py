"""Intervals, tests, thresholds and calibration."""

from mlaudit.core.records import Estimate
from mlaudit.stats.functions import (
    band,
    best_threshold,
    calibration,
    compare,
    compare_unpaired,
    interval,
)
from mlaudit.stats.results import Calibration, Comparison, Line, OperatingPoint

__all__ = [
    "Calibration",
    "Comparison",
    "Estimate",
    "Line",
    "OperatingPoint",
    "band",
    "best_threshold",
    "calibration",
    "compare",
    "compare_unpaired",
    "interval",
]
