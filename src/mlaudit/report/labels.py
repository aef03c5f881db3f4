"""What a multilabel audit says of its labels."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from mlaudit.core.records import Estimate
from mlaudit.report import text
from mlaudit.report.blocks import Block, Heading, Paragraph, TableCell, TableRow, TextTable
from mlaudit.report.context import NOTHING, BinaryCounts, ReportContext

_MOST_LISTED = {"html": 200, "markdown": 50, "terminal": 15}


def all_labels(report: ReportContext) -> BinaryCounts:
    return BinaryCounts(*np.sum(report.part.label_counts, axis=0).tolist())


def label_sentences(report: ReportContext) -> list[str]:
    _, fp, fn, tp = all_labels(report)
    facts = {"model": report.model, "rows": report.rows, "count": len(report.classes)}
    facts |= {"caught": text.count(tp), "positives": text.count(tp + fn)}
    facts |= {"recall": text.percent(tp / (tp + fn))}
    facts |= {"precision": text.percent(tp / (tp + fp)) if tp + fp else None}
    key = "no_flags" if not tp + fp else "caught_by_weight" if report.weighted else "caught"
    exact = text.percent(report.part.metrics["accuracy"].value)
    weakest = _weakest_first(report)[0]
    _, alarms, missed, caught = report.part.label_counts[weakest]
    return [
        report.say(f"labels.{key}", **facts),
        report.say("labels.exact", count=len(report.classes), share=exact),
        report.say(
            "labels.weakest",
            label=report.classes[weakest],
            caught=text.count(caught),
            positives=text.count(caught + missed),
            alarms=text.count(alarms),
        ),
        *_about_thresholds(report),
    ]


def _about_thresholds(report: ReportContext) -> Iterator[str]:
    own = report.record.models[report.model].label_thresholds
    if any(each.chosen_on == "cross_fitted" for each in own):
        yield report.say("labels.expected")
    for model in report.contenders:
        thresholds = report.record.models[model].label_thresholds
        pairs = list(zip(report.classes, thresholds, strict=False))
        if replaced := [label for label, threshold in pairs if threshold.replaced]:
            yield report.say("labels.replaced", model=model, labels=replaced)


def by_label(report: ReportContext) -> Iterator[Block]:
    """One model's figures for each label, and then their two averages."""
    part, most, brief = report.part, _MOST_LISTED[report.medium], report.medium == "terminal"
    thresholds = report.record.models[report.model].label_thresholds
    values = [each.value for each in thresholds if each.rule != "predict"]
    keys, labels = list(part.per_class[0]), report.classes
    kept = range(len(labels)) if len(labels) <= most else _weakest_first(report)[:most]

    def figure(found: Estimate) -> TableCell:
        cell = report.cell(found, places=3)
        return TableCell(cell.text) if brief else cell

    rows: list[TableRow] = []
    for at in kept:
        cut = [NOTHING if math.isnan(values[at]) else text.exact(values[at])] if values else []
        figures = (figure(part.per_class[at][key]) for key in keys)
        rows.append([labels[at], text.count(report.sizes[at]), *cut, *figures])
    for average, prefix in ("macro", ""), ("micro", "micro_"):
        figures = (figure(part.metrics[prefix + key]) for key in keys)
        rows.append([report.say(f"labels.{average}"), "", *[""] * bool(values), *figures])
    headers = [report.say("labels.label"), report.size_header]
    headers += [report.say("labels.threshold")] * bool(values)
    yield Heading(report.say("labels.title", model=report.model))
    yield TextTable([*headers, *map(report.metric, keys)], rows, "classes")
    learned = any(each.chosen_on for each in thresholds)
    caption = [
        report.say("labels.weakest_few", shown=most, total=len(labels)) * (len(labels) > most),
        report.say("labels.averages") * (not brief),
        report.say("labels.learned") * learned,
        report.say("chart.confusion.pooled") * report.on_folds,
    ]
    yield Paragraph(report.join(*caption), "caption")


def _weakest_first(report: ReportContext) -> list[int]:
    """By F1. The labels that no row has come last."""
    pairs = zip(report.part.per_class, report.sizes, strict=True)
    f1 = [figures["f1"].value if size else math.inf for figures, size in pairs]
    return sorted(range(len(f1)), key=f1.__getitem__)
