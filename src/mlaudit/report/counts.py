"""What the best model gets right and wrong, in sentences with counts."""

from __future__ import annotations

import math

import numpy as np

from mlaudit.core.arithmetic import ratio
from mlaudit.core.registry import TOP_K
from mlaudit.report import text
from mlaudit.report.context import BinaryCounts, ReportContext
from mlaudit.report.labels import label_sentences

_FEWEST_OF_A_CLASS, _WEAK = 10, 0.6


def count_sentences(report: ReportContext) -> list[str]:
    """The counts, and then the figures that the options ask for."""
    if report.record.task.multilabel:
        return label_sentences(report)
    counts = (
        _binary(report)
        if report.binary
        else [_multiclass(report), *_weakest(report), *_near_misses(report)]
    )
    return [
        *counts,
        *_answers(report),
        *_cost(report),
        *_at_prevalence(report),
        *_own_metric(report),
    ]


def differing_counts(report: ReportContext) -> BinaryCounts | None:
    """The counts at the printed threshold, where they are not those to expect on new rows."""
    printed, expected = report.counts_at_threshold(report.model), BinaryCounts.of(report.part)
    return None if printed is None or all(map(math.isclose, printed, expected)) else printed


def totals(report: ReportContext) -> tuple[float, float, float]:
    """The rows that were classified rightly, those that got an answer, and all."""
    counts = report.counts
    return counts.tp.sum(), counts.flagged.sum(), counts.actual.sum()


def _unit(report: ReportContext) -> str:
    return "weights" if report.weighted else "counts"


def _multiclass(report: ReportContext) -> str:
    right, _, rows = totals(report)
    return report.say(
        f"verdict.{_unit(report)}.multiclass",
        model=report.model,
        rows=report.rows,
        right=text.count(right),
        share=text.percent(right / rows),
        classes=len(report.record.task.classes),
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
    on_new_rows = report.say(f"verdict.{_unit(report)}.expected", **_figures(report, expected))
    return [_caught(report, printed, rows), on_new_rows]


def _caught(report: ReportContext, counts: BinaryCounts, rows: str) -> str:
    facts = {"model": report.model, "rows": rows, "positive": report.positive}
    if report.sizes[1] == 0:
        return report.say("verdict.no_positives", **facts)
    if counts.tp + counts.fp == 0:
        return report.say("verdict.no_flags", **facts)
    return report.say(f"verdict.{_unit(report)}.binary", **facts, **_figures(report, counts))


def _figures(report: ReportContext, counts: BinaryCounts) -> dict[str, object]:
    tp, fp, positives = counts.tp, counts.fp, report.sizes[1]
    return {
        "caught": text.count(tp),
        "positives": text.count(positives),
        "alarms": round(fp),
        "recall": text.percent(tp / positives),
        "precision": text.percent(tp / (tp + fp)) if tp + fp else None,
    }


def _weakest(report: ReportContext) -> list[str]:
    """A class that the overall share would hide."""
    right, sizes = report.counts.tp, np.array(report.sizes)
    task, every = report.record.task, ratio(right, sizes)
    rows = (
        np.multiply(task.class_counts, report.part.rows / task.rows) if report.weighted else sizes
    )
    recalls = np.where((rows >= _FEWEST_OF_A_CLASS) & (sizes > 0), every, np.inf)
    if not recalls.min() < _WEAK * right.sum() / sizes.sum():
        return []
    label, share = report.classes[recalls.argmin()], text.percent(recalls.min())
    key = "weakest_large" if (every < recalls.min()).any() else "weakest"
    return [report.say(f"verdict.also.{key}", label=label, share=share, rows=_FEWEST_OF_A_CLASS)]


def _near_misses(report: ReportContext) -> list[str]:
    """For the metrics that give credit to an answer that is nearly right."""
    key, part = report.record.verdict.metric, report.part
    if top := TOP_K.fullmatch(key):
        share = text.percent(part.metrics[key].value)
        return [report.say("verdict.also.top_k", k=top[1], share=share)]
    if report.record.metrics[key].only_for != "ordered":
        return []
    truth, predicted, mass, _ = report.cells.answered
    near = mass[np.abs(truth - predicted) <= 1].sum()
    return [report.say("verdict.also.near", share=text.percent(near / sum(report.sizes)))]


def _answers(report: ReportContext) -> list[str]:
    if not report.part.unanswered:
        return []
    right, answered, rows = totals(report)
    shares = {"rate": text.percent(answered / rows), "overall": text.percent(right / rows)}
    of_answered = text.percent(right / answered) if answered else None
    return [report.say("verdict.also.answered", answered=of_answered, **shares)]


def _cost(report: ReportContext) -> list[str]:
    costs = {
        error: report.say("verdict.also.column", column=cost)
        if isinstance(cost, str)
        else report.say("verdict.also.amount", value=cost)
        for error, cost in report.record.costs.items()
    }
    if not costs:
        return []
    value = report.cell(report.part.metrics["cost"]).text
    key = "expected_cost" if differing_counts(report) else "cost"
    return [report.say(f"verdict.also.{key}", value=value, **costs)]


def _own_metric(report: ReportContext) -> list[str]:
    """Say that it was given classes, since a function meant for scores accepts those too."""
    own = report.record.own_metric
    scored = own is not None and own.reads == "predicted" and report.part.roc is not None
    return [report.say("own_metric.given_classes", key=report.record.verdict.metric)] * scored


def _at_prevalence(report: ReportContext) -> list[str]:
    def with_interval(key: str) -> str | None:
        found = report.part.metrics[f"{key}_at_prevalence"]
        return None if math.isnan(found.value) else report.inline(report.percentage(found))

    if (prevalence := report.record.task.prevalence) is None:
        return []
    figures = {key: with_interval(key) for key in ("ppv", "npv")}
    return [report.say("verdict.also.prevalence", prevalence=f"{prevalence * 100:g}%", **figures)]
