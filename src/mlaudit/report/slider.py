"""The counts behind the page's threshold slider."""

from __future__ import annotations

import math
from typing import Any

from mlaudit.report import text, verdict
from mlaudit.report.charts.curves import MOST_CURVES
from mlaudit.report.context import BinaryCounts, ReportContext


def slider_models(report: ReportContext) -> list[dict[str, Any]]:
    """What the page's script needs of each model in a binary task, the best first."""
    models = []
    for name in dict.fromkeys([report.model, *list(report.contenders)[:MOST_CURVES]]):
        part, threshold = report.quoted[name], report.record.models[name].threshold
        rule = report.join(
            *verdict.threshold_sentences(report, name), verdict.threshold_origin(report, name)
        )
        entry = {
            "id": list(report.record.models).index(name),
            "colour": report.styles[name].colour,
            "name": text.printable(text.shorten(name)),
            "rule": text.printable(rule),
            "audited": BinaryCounts.of(part)._asdict(),
            "threshold": _finite(threshold.value) if threshold else None,
        }
        if cuts := part.cuts:
            entry |= {
                "thresholds": [_finite(value) for value in cuts.thresholds],
                "tp": _compact(cuts.tp),
                "fp": _compact(cuts.fp),
                "chosen": cuts.chosen,
            }
        models.append(entry)
    return models


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _compact(counts: list[float]) -> list[float]:
    return [int(count) if count == int(count) else count for count in counts]
