"""The few figures on the page's first screen."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from mlaudit.core.formulas import METRICS
from mlaudit.report import text
from mlaudit.report.context import BinaryCounts, ReportContext
from mlaudit.report.counts import differing_counts, totals
from mlaudit.report.labels import all_labels


class KeyFigure(NamedTuple):
    label: str
    text: str
    detail: str
    fill: float | None
    """How full its bar is, from 0 to 1."""


def key_figures(report: ReportContext) -> list[KeyFigure]:
    """The plain rates, and then the metric that ranked the models."""
    if report.record.task.multilabel:
        return [*_over_labels(report), _deciding(report)]
    details = _details(report)
    # Of the pooled confusion matrix, so that they agree with its counts.
    rates = {key: float(METRICS[key].of(report.counts)) for key in details}
    plain = [
        KeyFigure(report.say(f"report.key_figure.{key}"), text.percent(value), details[key], value)
        for key, value in rates.items()
        if not math.isnan(value)
    ]
    return [*plain, _deciding(report)]


def _over_labels(report: ReportContext) -> Iterator[KeyFigure]:
    _, fp, fn, tp = all_labels(report)
    for key, whole in ("recall", tp + fn), ("precision", tp + fp):
        if whole:
            of = report.say("report.key_figure.of", part=text.count(tp), whole=text.count(whole))
            label = report.say(f"labels.key_figure.{key}")
            yield KeyFigure(label, text.percent(tp / whole), report.as_counted(of), tp / whole)
    exact = report.part.metrics["accuracy"].value
    yield KeyFigure(report.say("labels.key_figure.exact"), text.percent(exact), "", exact)


def _deciding(report: ReportContext) -> KeyFigure:
    metric, part = report.record.verdict.metric, report.ranked[report.model]
    estimate, traits = part.metrics[metric], report.record.metrics[metric]
    label = report.metric(metric)
    if part.folds:
        label = report.say("report.key_figure.cross_validated", metric=label)
    if not traits.higher_is_better:
        label = report.say("report.aside", text=label, detail=report.say("verdict.lower_is_better"))
    scaled = traits.higher_is_better and traits.highest == 1 and estimate.value >= 0
    return KeyFigure(label, *report.cell(estimate)[:2], estimate.value if scaled else None)


def _details(report: ReportContext) -> dict[str, str]:
    """The rates to show, each as a part of its whole."""
    part, printed = report.part, differing_counts(report) if report.binary else None
    right, answered, rows = totals(report)
    shares = {"accuracy": (right, rows)}
    if report.binary:
        tn, fp, _, tp = printed or BinaryCounts.of(part)
        negatives, positives = report.sizes
        shares = {"recall": (tp, positives), "precision": (tp, tp + fp)}
        shares["specificity"] = tn, negatives
    if part.unanswered:
        shares["answer_rate"] = answered, rows
        shares |= {} if report.binary else {"answered_accuracy": (right, answered)}
    key = "report.key_figure.expected" if printed else "report.key_figure.of"
    details = {
        metric: report.as_counted(report.say(key, part=text.count(some), whole=text.count(whole)))
        for metric, (some, whole) in shares.items()
    }
    return details if report.binary or part.unanswered else details | {"balanced_accuracy": ""}
