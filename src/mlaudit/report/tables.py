"""Tables of figures, already in words, with their headings and captions."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from mlaudit.report import text
from mlaudit.report.blocks import Block, Heading, Paragraph, TableCell, TableRow, TextTable
from mlaudit.report.charts.matrix import MOST_CLASSES
from mlaudit.report.charts.shapes import MOST_CURVES, IntervalChart, MatrixChart
from mlaudit.report.context import ReportContext

if TYPE_CHECKING:
    from mlaudit.core.records import Estimate

_MOST_PAIRS = 8
_MODELS_TO_A_TABLE = 6
_EVERYDAY = (
    "roc_auc", "average_precision", "accuracy", "balanced_accuracy", "precision", "recall",
    "specificity", "f1", "brier", "log_loss",
)  # fmt: skip


def as_text(report: ReportContext, table: TextTable | IntervalChart) -> list[list[str]]:
    """The header and the rows, for a medium that has neither small print nor charts."""
    if isinstance(table, IntervalChart):
        rows = [[row.name, *map(report.inline, row.cells), row.tag] for row in table.rows]
        return [[table.subject, *table.headers, ""], *rows]
    rows = [[name.text, *map(report.inline, cells)] for name, *cells in table.rows]
    return [[header.text for header in table.headers], *rows]


def all_metrics(report: ReportContext) -> Iterator[Block]:
    """Every metric with its meaning, for a few models at a time so that a page can hold them."""
    yield Paragraph(_metrics_caption(report), "caption")
    models = list(report.quoted)[:MOST_CURVES]
    for start in range(0, len(models), _MODELS_TO_A_TABLE):
        yield _metric_table(report, models[start : start + _MODELS_TO_A_TABLE])


def _metric_table(report: ReportContext, models: list[str]) -> TextTable:
    deciding = report.record.verdict.metric
    keys = dict.fromkeys([deciding, *_EVERYDAY, *report.part.metrics])
    rows = []
    traits = report.record.metrics
    shown = {deciding, *_also_listed(report)}
    for key in (k for k in keys if k in report.part.metrics and (traits[k].listed or k in shown)):
        found = [report.quoted[name].metrics.get(key) for name in models]
        if all(each and str(each.reason).startswith("needs_") for each in found):
            continue  # No model has that kind of output.
        cells = [_explained(report, each) for each in found]
        rows.append([TableCell(report.metric(key), report.say(f"metric.{key}.meaning")), *cells])
    headers = [report.short_name(name) for name in models]
    return TextTable([report.say("report.metric"), *headers], rows, "metrics")


def _also_listed(report: ReportContext) -> Iterator[str]:
    """The metrics that a run with no options leaves out, where this one has a use for them."""
    task = report.record.task
    if any(part.unanswered for part in report.quoted.values()):
        yield from ("answer_rate", "answered_accuracy")
    if task.prevalence is not None:
        yield "diagnostic_odds_ratio"
    if task.multilabel:
        yield "micro_f1"


def _explained(report: ReportContext, estimate: Estimate | None) -> TableCell:
    if estimate is None:
        return TableCell(report.say("word.undefined"))
    cell = report.cell(estimate)
    if math.isnan(estimate.value):
        return TableCell(
            cell.text, report.say(f"reason.{estimate.reason}") if estimate.reason else ""
        )
    return cell._replace(text=cell.text + "†") if estimate.pooled and report.on_folds else cell


def _metrics_caption(report: ReportContext) -> str:
    """Which rows the figures come from, and how they were averaged."""
    estimates = [each for part in report.quoted.values() for each in part.metrics.values()]
    pooled = any(each.pooled and not math.isnan(each.value) for each in estimates)
    total, most = len(report.quoted), MOST_CURVES
    unanswered = any(part.unanswered for part in report.quoted.values())
    averaged = "labels.metrics" if report.record.task.multilabel else "report.metrics.macro"
    return report.join(
        report.say("report.metrics.intro", level=report.level),
        report.say("chart.on_rows", rows=report.rows),
        report.cross_fitted,
        report.say("report.metrics.unanswered") * (report.binary and unanswered),
        report.say("report.metrics.means") if report.on_folds else "",
        report.say("report.metrics.pooled") if report.on_folds and pooled else "",
        report.say(averaged) if not report.binary else "",
        report.say("chart.best_few", shown=most, total=total) if total > most else "",
    )


def by_class(report: ReportContext) -> Iterator[Block]:
    """The best model's figures for each class; of very many classes, those with the lowest F1."""
    if not (figures := report.part.per_class):
        return
    kept = list(range(len(figures)))
    caption = report.say("report.classes.caption")
    if len(figures) > MOST_CLASSES:
        f1 = [each["f1"].value for each in figures]
        kept = sorted(kept, key=lambda i: math.inf if math.isnan(f1[i]) else f1[i])[:MOST_CLASSES]
        caption = report.say("report.classes.worst", shown=MOST_CLASSES, total=len(figures))
    keys = [key for key in figures[0] if any(not math.isnan(c[key].value) for c in figures)]
    rows: list[TableRow] = []
    classes, sizes = report.classes, report.sizes
    for index in kept:
        cells = [report.cell(figures[index][key]) for key in keys]
        rows.append([classes[index], text.count(sizes[index]), *cells])
    headers = [report.say("report.class"), report.size_header, *map(report.metric, keys)]
    yield Heading(report.say("report.classes.title"))
    yield TextTable(headers, rows, "classes")
    yield Paragraph(caption, "caption")


def confused_pairs(report: ReportContext) -> Iterator[Block]:
    """The commonest errors, most first, each with its share of the true class."""
    cells, classes, sizes = report.cells.answered, report.classes, report.sizes
    errors = cells.where(cells.truth != cells.predicted)
    commonest = errors.where(np.argsort(-errors.mass, kind="stable")[:_MOST_PAIRS])
    rows = []
    for true, predicted, count in zip(*commonest[:3], strict=True):
        figures = text.count(count), text.percent(count / sizes[true])
        rows.append([classes[true], classes[predicted], *figures])
    if rows:
        headers = [report.say("chart.confusion.y"), report.say("report.confused.taken_for")]
        headers += [report.size_header, report.say("report.confused.share")]
        yield Heading(report.say("report.confused.title"))
        yield TextTable(headers, rows, "mixups")


def binary_confusion(report: ReportContext, chart: MatrixChart) -> TextTable:
    predicted = (report.say("report.predicted_as", label=label) for label in chart.classes)
    rows = [
        [
            report.say("report.truly", label=label),
            *map(report.labelled, terms[:2], counts),
            *counts[2:],
        ]
        for label, terms, counts in zip(chart.classes, chart.names, chart.counts, strict=True)
    ]
    return TextTable(["", *predicted, *chart.columns[2:]], rows)


def calibration(report: ReportContext) -> TextTable:
    """Each model's calibration and losses, above those of always predicting the classes' shares."""
    lines, losses = ("slope", "intercept", "in_the_large"), ("brier", "log_loss")
    rows: list[TableRow] = []
    baseline = []
    for name, part in list(report.contenders.items())[:MOST_CURVES]:
        if found := part.calibration:
            estimates = [*(getattr(found, key) for key in lines), *map(part.metrics.get, losses)]
            rows.append(
                [report.short_name(name), *(_explained(report, each) for each in estimates)]
            )
            baseline = [text.number(found.baseline_brier), text.number(found.baseline_log_loss)]
    if rows:
        rows.append([report.say("report.calibration.baseline"), *["–"] * len(lines), *baseline])
    keys = [f"report.calibration.{line}" for line in lines]
    headers = [
        *(TableCell(report.say(key), report.say(f"{key}_meaning")) for key in keys),
        *(TableCell(report.metric(key), report.say("report.calibration.lower")) for key in losses),
    ]
    return TextTable([report.say("report.model"), *headers], rows)
