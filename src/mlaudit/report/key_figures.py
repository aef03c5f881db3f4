"""The few figures on the page's first screen."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mlaudit.core.counts import Confusion
from mlaudit.core.formulas import METRICS
from mlaudit.report import text
from mlaudit.report.context import BinaryCounts, ReportContext


class KeyFigure(NamedTuple):
    label: str
    text: str
    detail: str
    fill: float | None
    """How full its bar is, from 0 to 1."""


def rates(report: ReportContext, *keys: str) -> dict[str, float]:
    """Metrics of the best model's pooled confusion matrix, so that they agree with its counts."""
    counts = Confusion.from_matrix(np.asarray(report.part.confusion, dtype=float))
    return {key: float(METRICS[key].of(counts)) for key in keys}


def key_figures(report: ReportContext) -> list[KeyFigure]:
    metric = report.record.verdict.metric
    estimate = report.ranked[report.model].metrics[metric]
    traits = METRICS[metric]
    scaled = traits.higher_is_better and traits.highest == 1 and estimate.value >= 0
    label = report.metric(metric)
    if report.ranked[report.model].folds:
        label = report.say("report.key_figure.cross_validated", metric=label)
    figures = [KeyFigure(label, *report.cell(estimate)[:2], estimate.value if scaled else None)]
    details = _counts(report) if report.binary else {"accuracy": "", "balanced_accuracy": ""}
    for key, value in rates(report, *details).items():
        if not math.isnan(value):
            label = report.say(f"report.key_figure.{key}")
            figures.append(KeyFigure(label, text.percent(value), details[key], value))
    return figures


def _counts(report: ReportContext) -> dict[str, str]:
    """Each rate as a part of its whole."""
    tn, fp, fn, tp = BinaryCounts.of(report.part)
    shares = {"recall": (tp, tp + fn), "precision": (tp, tp + fp), "specificity": (tn, tn + fp)}
    return {
        key: report.as_counted(
            report.say("report.key_figure.of", part=text.count(part), whole=text.count(whole))
        )
        for key, (part, whole) in shares.items()
    }
