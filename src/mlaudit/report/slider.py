"""A binary model's confusion matrix, and the counts behind the page's threshold slider."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mlaudit.core.counts import Confusion
from mlaudit.core.formulas import METRICS
from mlaudit.report import text, verdict
from mlaudit.report.blocks import Block, HtmlTemplate
from mlaudit.report.charts import matrix
from mlaudit.report.charts.distribution import distribution
from mlaudit.report.context import BinaryCounts, ReportContext, available
from mlaudit.report.counts import differing_counts

_RATES = ("recall", "precision", "specificity", "npv", "f1")


def panel(report: ReportContext) -> Iterator[Block]:
    """The model at its printed threshold. The slider rewrites it for any other."""
    counts = Confusion.from_cells(matrix.cells(report))
    values = {
        "chart": matrix.confusion(report),
        "distribution": available(report, distribution),
        "rates": {key: float(METRICS[key].of(counts)) for key in _RATES},
        "rule": report.join(*verdict.threshold_sentences(report, report.model)),
        "origin": origin(report),
        "expected": _expectation(report),
    }
    yield HtmlTemplate("threshold.html", values)


def origin(report: ReportContext) -> str:
    """How the rows behind the counts relate to those that chose the threshold."""
    if differing_counts(report):
        return report.say("report.expected.here")
    return verdict.threshold_origin(report, report.model)


def _expectation(report: ReportContext) -> str:
    """The cross-fitted counts, where the quoted rows also chose the threshold."""
    if differing_counts(report) is None:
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
    value = report.shown_threshold
    return {
        "thresholds": [_finite(each) for each in cuts.thresholds],
        "tp": _compact(cuts.tp),
        "fp": _compact(cuts.fp),
        "complete": cuts.complete,
        "low": scale == "low_score",
        "own": math.isnan(value) and (threshold is None or threshold.rule == "predict"),
        "audited": {"cut": cuts.chosen, "threshold": _finite(value)}
        | matrix.binary_counts(report)._asdict(),
        "label": report.say(f"report.slider.scale.{scale}"),
        "rule": report.say(f"report.slider.rule.{scale}", value="{value}"),
    }


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _compact(counts: list[float]) -> list[float]:
    return [int(count) if count == int(count) else count for count in counts]
