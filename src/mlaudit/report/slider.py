"""A binary model's confusion matrix, and the counts behind the page's threshold slider."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mlaudit.core.counts import Confusion
from mlaudit.core.formulas import METRICS
from mlaudit.report import text, verdict
from mlaudit.report.blocks import Block, HtmlTemplate
from mlaudit.report.charts import matrix
from mlaudit.report.charts.distribution import distribution
from mlaudit.report.context import BinaryCounts, ReportContext, available

_RATES = ("recall", "precision", "specificity", "npv", "f1")


def panel(report: ReportContext) -> Iterator[Block]:
    """The model at its printed threshold. The slider rewrites it for any other."""
    counts = Confusion.from_matrix(np.reshape(matrix.binary_counts(report), (2, 2)))
    rates = {key: float(METRICS[key].of(counts)) for key in _RATES}
    if report.part.unanswered:  # Only the record's own figures allow for those rows.
        rates = {key: report.part.metrics[key].value for key in _RATES}
    values = {
        "chart": matrix.confusion(report),
        "distribution": available(report, distribution),
        "rates": rates,
        "rule": report.join(*verdict.threshold_sentences(report, report.model)),
        "origin": origin(report),
        "expected": expectation(report),
    }
    yield HtmlTemplate("threshold.html", values)


def origin(report: ReportContext) -> str:
    """How the rows behind the counts relate to those that chose the threshold."""
    if report.counts_at_threshold(report.model):
        return report.say("report.expected.here")
    return verdict.threshold_origin(report, report.model)


def expectation(report: ReportContext) -> str:
    """The cross-fitted counts, where the quoted rows also chose the threshold."""
    if report.counts_at_threshold(report.model) is None:
        return ""
    counts = {key: text.count(n) for key, n in BinaryCounts.of(report.part)._asdict().items()}
    return report.say("report.expected.counts", **counts)


def controls(report: ReportContext, models: list[str]) -> list[Block]:
    """One slider for all of ``models``, if any of them has scores."""
    found = {name: _cuts(replace(report, only=name)) for name in models if report.quoted[name].cuts}
    by_id = {list(report.record.models).index(name): cuts for name, cuts in found.items()}
    return [HtmlTemplate("slider.html", {"models": by_id})] if found else []


def _cuts(report: ReportContext) -> dict[str, Any]:
    cuts, threshold = report.part.cuts, report.record.models[report.model].threshold
    assert cuts is not None
    scale = verdict.threshold_scale(threshold) if threshold else "score"
    value = threshold.value if threshold else math.nan
    return {
        "thresholds": [_finite(each) for each in cuts.thresholds],
        "tp": _compact(cuts.tp),
        "fp": _compact(cuts.fp),
        "complete": cuts.complete,
        "low": scale == "low_score",
        "own": threshold is None or threshold.rule == "predict",
        "audited": {"cut": cuts.chosen, "threshold": _finite(value)}
        | matrix.binary_counts(report)._asdict(),
        "label": report.say(f"report.slider.scale.{scale}"),
        "rule": report.say(f"report.slider.rule.{scale}", value="{value}"),
    }


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _compact(counts: list[float]) -> list[float]:
    return [int(count) if count == int(count) else count for count in counts]
