"""Intervals, tests, thresholds and calibration."""

from mlaudit.core.records import Estimate
from mlaudit.stats.functions import compare, compare_unpaired, interval
from mlaudit.stats.results import Calibration, Comparison, Line, OperatingPoint
from mlaudit.stats.score_functions import band, best_threshold, calibration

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
