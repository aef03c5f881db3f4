"""The confusion matrix."""

from __future__ import annotations

import numpy as np

from mlaudit.report import text
from mlaudit.report.charts.shapes import MatrixChart
from mlaudit.report.context import ReportContext

MOST_CLASSES = 32


def confusion(report: ReportContext) -> MatrixChart:
    matrix = np.asarray(report.part.confusion, dtype=float)
    sizes = matrix.sum(axis=1, keepdims=True)
    errors = matrix.sum(axis=0) + sizes[:, 0] - 2 * matrix.diagonal()
    kept = np.sort(np.argsort(-errors, kind="stable")[:MOST_CLASSES])
    counts = matrix[np.ix_(kept, kept)]
    shares = counts / np.where(sizes > 0, sizes, 1)[kept]
    caption = [
        report.say("chart.on_rows", rows=report.rows),
        report.say("chart.confusion.pooled") if report.on_folds else "",
        report.say("chart.confusion.weighted") if report.weighted else "",
        report.say("chart.confusion.shading") if not report.binary else "",
    ]
    if len(kept) < len(matrix):
        caption.append(report.say("chart.confusion.cropped", shown=len(kept), total=len(matrix)))
    names = [
        [report.say(f"report.outcome.{key}.term") for key in row]
        for row in (("tn", "fp"), ("fn", "tp"))
    ]
    return MatrixChart(
        report.say("chart.confusion.title", model=report.model),
        report.join(*caption),
        report.say("chart.confusion.x"),
        report.say("chart.confusion.y"),
        [report.classes[index] for index in kept],
        [[text.count(value) for value in row] for row in counts.tolist()],
        shares.tolist(),
        names if report.binary else [],
    )
