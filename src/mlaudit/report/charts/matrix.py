"""The confusion matrix."""

from __future__ import annotations

import numpy as np

from mlaudit.core.counts import Cells, Confusion
from mlaudit.messages import InputError
from mlaudit.report import text
from mlaudit.report.charts.shapes import MatrixChart
from mlaudit.report.context import BinaryCounts, ReportContext

MOST_CLASSES = 32


def binary_counts(report: ReportContext) -> BinaryCounts:
    """What the printed threshold gives on the quoted rows."""
    return report.counts_at_threshold(report.model) or BinaryCounts.of(report.part)


def cells(report: ReportContext) -> Cells:
    """``Part.cells``, at the printed threshold."""
    if not report.binary:
        return report.cells
    matrix = report.cells.matrix().astype(float)
    matrix[:, :2] = np.reshape(binary_counts(report), (2, 2))
    return Cells.from_matrix(matrix)


def confusion(report: ReportContext) -> MatrixChart:
    if report.record.task.multilabel:
        raise InputError("multilabel.no_matrix")
    filled, sizes = cells(report), np.array(report.sizes)
    _, alarms, misses = Confusion.from_cells(filled)
    errors = alarms + misses
    kept = np.sort(np.argsort(-errors, kind="stable")[:MOST_CLASSES])
    counts, every_class = filled.matrix(kept)[:, :-1], report.classes
    classes = columns = [every_class[index] for index in kept]
    terms = [
        [report.say(f"report.outcome.{key}.term") for key in row]
        for row in (("tn", "fp"), ("fn", "tp"))
    ]
    if blank := report.part.unanswered:
        counts = np.column_stack([counts, np.take(blank, kept)])
        columns = [*classes, report.say("chart.confusion.unanswered")]
        terms = [[*row, columns[-1]] for row in terms]
    shares = counts / np.where(sizes > 0, sizes, 1)[kept, None]
    caption = [
        report.say("chart.on_rows", rows=report.rows),
        report.say("chart.confusion.pooled") if report.on_folds else "",
        report.weights_caption,
        report.say("chart.confusion.shading") if not report.binary else "",
        report.say("chart.confusion.blank") if blank else "",
    ]
    if len(kept) < len(sizes):
        caption.append(report.say("chart.confusion.cropped", shown=len(kept), total=len(sizes)))
    return MatrixChart(
        report.say("chart.confusion.title", model=report.short_name(report.model)),
        report.join(*caption),
        report.say("chart.confusion.x"),
        report.say("chart.confusion.y"),
        classes,
        columns,
        [[text.count(value) for value in row] for row in counts.tolist()],
        shares.tolist(),
        report.say("report.total"),
        [text.count(size) for size in sizes[kept].tolist()],
        terms if report.binary else [],
    )
