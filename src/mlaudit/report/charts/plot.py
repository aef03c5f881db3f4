"""The charts that ``Audit.plot`` offers, by kind."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from mlaudit.messages import InputError
from mlaudit.report.charts import curves, intervals, matrix, samples
from mlaudit.report.charts.distribution import distribution
from mlaudit.report.context import ReportContext

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mlaudit.audit.record import Record
    from mlaudit.report.charts.shapes import Chart

CHARTS: dict[str, Callable[[ReportContext], Chart]] = {
    "leaderboard": intervals.leaderboard,
    "folds": intervals.folds,
    "differences": intervals.differences,
    "roc": curves.roc,
    "pr": curves.pr,
    "confusion": matrix.confusion,
    "distribution": distribution,
    "calibration": curves.calibration,
    "gains": curves.gains,
    "lift": curves.lift,
    "decision": curves.decision,
    "ks": samples.ks,
    "samples": samples.over_time,
    "psi": samples.psi_over_time,
    "drift": samples.drift,
    "subgroups": intervals.subgroups,
    "importance": intervals.importance,
    "learning_curve": curves.learning_curve,
}
_BEST_MODEL_ONLY = ("importance", "learning_curve")


def plot(
    record: Record, kind: str, *, ax: Axes | None = None, lang: str = "en", model: str | None = None
) -> Axes:
    """Draw one of the report's charts with matplotlib, on ``ax`` or a new figure.

    ``model`` picks one model. Without it, curves overlay all models and the confusion matrix is
    the best model's.
    """
    verdict = record.verdict
    if kind not in CHARTS:
        raise InputError("chart.unknown", kind=kind, kinds=", ".join(CHARTS))
    if model is not None and model not in verdict.ranking:
        raise InputError("chart.unknown_model", model=model, models=verdict.ranking)
    if model not in (None, verdict.best) and kind in _BEST_MODEL_ONLY:
        raise InputError("chart.best_only", kind=kind, best=verdict.best)
    chart = CHARTS[kind](ReportContext(record, lang, only=model))

    from mlaudit.report.charts.figure import draw

    return draw(chart, ax, lang)
