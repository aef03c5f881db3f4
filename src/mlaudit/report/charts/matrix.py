"""The confusion matrix, and the pairs of classes that it shows to be mixed up."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlaudit.report import text
from mlaudit.report.charts.shapes import Matrix
from mlaudit.report.view import View

MOST_CLASSES = 32
_MOST_PAIRS = 8


class Mixup(NamedTuple):
    true: str
    predicted: str
    rows: str
    share: str
    """Of all the rows of the true class."""


def confusion(view: View) -> Matrix:
    matrix = np.asarray(view.part.confusion, dtype=float)
    sizes = matrix.sum(axis=1, keepdims=True)
    errors = matrix.sum(axis=0) + sizes[:, 0] - 2 * matrix.diagonal()
    kept = np.sort(np.argsort(-errors, kind="stable")[:MOST_CLASSES])
    counts = matrix[np.ix_(kept, kept)]
    shares = counts / np.where(sizes > 0, sizes, 1)[kept]
    caption = [
        view.say("chart.on_rows", rows=view.rows),
        view.say("chart.confusion.pooled") if view.on_folds else "",
        view.say("chart.confusion.weighted") if view.weighted else "",
        view.say("chart.confusion.shading") if not view.binary else "",
    ]
    if len(kept) < len(matrix):
        caption.append(view.say("chart.confusion.cropped", shown=len(kept), total=len(matrix)))
    names = [
        [view.say(f"report.outcome.{key}.term") for key in row]
        for row in (("tn", "fp"), ("fn", "tp"))
    ]
    return Matrix(
        view.say("chart.confusion.title", model=view.model),
        view.join(caption),
        view.say("chart.confusion.x"),
        view.say("chart.confusion.y"),
        [view.classes[index] for index in kept],
        [[text.count(value) for value in row] for row in counts.tolist()],
        shares.tolist(),
        names if view.binary else [],
    )


def mixups(view: View) -> list[Mixup]:
    """The commonest errors, most first."""
    matrix = np.array(view.part.confusion, dtype=float)
    sizes = matrix.sum(axis=1)
    np.fill_diagonal(matrix, 0)
    true, predicted = np.nonzero(matrix)
    counts = matrix[true, predicted]
    return [
        Mixup(
            view.classes[true[index]],
            view.classes[predicted[index]],
            text.count(counts[index]),
            text.percent(counts[index] / sizes[true[index]]),
        )
        for index in np.argsort(-counts, kind="stable")[:_MOST_PAIRS]
    ]
