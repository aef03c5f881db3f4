"""What the best model gets right and wrong, in sentences with counts."""

from __future__ import annotations

import math

from mlaudit.report import text
from mlaudit.report.context import BinaryCounts, ReportContext


def count_sentences(report: ReportContext) -> list[str]:
    return _binary(report) if report.binary else [_multiclass(report)]


def differing_counts(report: ReportContext) -> BinaryCounts | None:
    """The counts at the printed threshold, where they are not those to expect on new rows."""
    printed, expected = report.counts_at_threshold(report.model), BinaryCounts.of(report.part)
    return None if printed is None or all(map(math.isclose, printed, expected)) else printed


def _tally(report: ReportContext) -> str:
    return "weights" if report.weighted else "counts"


def _multiclass(report: ReportContext) -> str:
    confusion = report.part.confusion
    right = sum(row[index] for index, row in enumerate(confusion))
    return report.say(
        f"verdict.{_tally(report)}.multiclass",
        model=report.model,
        rows=report.rows,
        right=text.count(right),
        share=text.percent(right / sum(map(sum, confusion))),
        classes=len(confusion),
    )


def _binary(report: ReportContext) -> list[str]:
    expected, printed = BinaryCounts.of(report.part), differing_counts(report)
    if printed is None:
        return [_caught(report, expected, report.rows)]
    threshold = report.record.models[report.model].threshold
    assert threshold is not None
    rows = report.rows
    if not math.isnan(threshold.value):
        rows = report.say("verdict.at_threshold", rows=rows, value=text.exact(threshold.value))
    on_new_rows = report.say(f"verdict.{_tally(report)}.expected", **_figures(expected))
    return [_caught(report, printed, rows), on_new_rows]


def _caught(report: ReportContext, counts: BinaryCounts, rows: str) -> str:
    facts = {"model": report.model, "rows": rows, "positive": report.positive}
    if counts.tp + counts.fn == 0:
        return report.say("verdict.no_positives", **facts)
    if counts.tp + counts.fp == 0:
        return report.say("verdict.no_flags", **facts)
    return report.say(f"verdict.{_tally(report)}.binary", **facts, **_figures(counts))


def _figures(counts: BinaryCounts) -> dict[str, object]:
    _, fp, fn, tp = counts
    return {
        "caught": text.count(tp),
        "positives": text.count(tp + fn),
        "alarms": round(fp),
        "recall": text.percent(tp / (tp + fn)),
        "precision": text.percent(tp / (tp + fp)) if tp + fp else None,
    }
