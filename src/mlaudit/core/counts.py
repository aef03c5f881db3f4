"""What a metric is computed from.

The last axis runs over classes or score cells. Any axes before it hold independent tallies
(bootstrap replicates, candidate thresholds), and every formula broadcasts over them.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mlaudit.core.types import Floats, Ints, Values

_ROUNDING = 1e-12

ByClass = tuple[Values, Values]
"""Something for the negatives, then for the positives."""
Cost = float | str
"""What an error costs, or the name of the column that says so for each row."""


class Confusion(NamedTuple):
    """Hits, false alarms and misses of each class against the rest.

    In a binary audit the negative class comes first and the positive class second. A row with no
    answer is a miss of its own class, and nobody's false alarm.
    """

    tp: Values
    fp: Values
    fn: Values

    @classmethod
    def from_matrix(cls, matrix: Values) -> Confusion:
        """From a matrix whose rows are true classes and whose columns are predicted ones.

        A further column holds the rows that got no answer.
        """
        if matrix.shape[-1] > matrix.shape[-2]:
            tp, fp, fn = cls.from_matrix(matrix[..., :-1])
            return cls(tp, fp, fn + matrix[..., -1])
        tp = np.diagonal(matrix, axis1=-2, axis2=-1)
        if matrix.shape[-1] == 2:  # NumPy is slow to sum along such short axes
            fp = np.diagonal(matrix[..., ::-1, :], axis1=-2, axis2=-1)
            return cls(tp, fp, fp[..., ::-1])
        if matrix.dtype.kind != "f":
            return cls(tp, matrix.sum(axis=-2) - tp, matrix.sum(axis=-1) - tp)
        # Sums of weights do not cancel exactly, so subtracting would leave a little in empty cells.
        errors = matrix * ~np.eye(matrix.shape[-1], dtype=bool)
        return cls(tp, errors.sum(axis=-2), errors.sum(axis=-1))

    @classmethod
    def from_cells(cls, cells: Cells) -> Confusion:
        truth, predicted, mass, classes = cells
        errors = mass * (truth != predicted)
        sums = (truth, mass - errors), (predicted, errors), (truth, errors)
        return cls(*(np.bincount(*each, classes + 1)[:-1] for each in sums))

    @classmethod
    def from_binary(cls, tp: Values, fp: Values, fn: Values, tn: Values) -> Confusion:
        return cls(np.stack([tn, tp], -1), np.stack([fn, fp], -1), np.stack([fp, fn], -1))

    @property
    def actual(self) -> Values:
        return self.tp + self.fn

    @property
    def flagged(self) -> Values:
        return self.tp + self.fp

    @property
    def negatives(self) -> Values:
        return _others(self.actual)

    @property
    def unflagged(self) -> Values:
        """The rows that were given another class."""
        return _others(self.flagged)

    @property
    def unanswered(self) -> Values:
        """Of all classes together, on an axis of length 1."""
        misses = self.fn.sum(axis=-1, keepdims=True)
        rest = misses - self.fp.sum(axis=-1, keepdims=True)
        return rest if rest.dtype.kind == "i" else rest * (rest.real > _ROUNDING * misses.real)


def _others(sizes: Values) -> Values:
    return sizes[..., ::-1] if sizes.shape[-1] == 2 else sizes.sum(axis=-1, keepdims=True) - sizes


class Ranking(NamedTuple):
    """Rows tallied into cells of equal score, from the highest score down.

    A cell without a positive may be left out, since ``fp`` still counts its rows; a *complete*
    ranking leaves none out. A ranking may also be one score range of a longer one, with the
    whole's running and grand totals. The areas of the ranges then add up to the area of the whole.
    """

    pos: Values
    """Positives in the cell."""
    neg: Values
    """Negatives in the cell."""
    tp: Values
    """Positives in the cell or above it."""
    fp: Values
    """Negatives in the cell or above it."""
    positives: Values
    """All positives; has no cell axis."""
    negatives: Values
    thresholds: Values = None
    """Each cell's score, where the caller needs it; otherwise None."""

    @classmethod
    def from_cells(cls, pos: Values, neg: Values, thresholds: Values | None = None) -> Ranking:
        """A whole, complete ranking."""
        tp, fp = pos.cumsum(axis=-1), neg.cumsum(axis=-1)
        return cls(pos, neg, tp, fp, tp[..., -1], fp[..., -1], thresholds)


class Forecast(NamedTuple):
    """True classes with their predicted probabilities, row by row."""

    truth: Ints
    probabilities: Floats
    """One column per class, or a vector with the probability of class 1."""


class ClassScores(NamedTuple):
    """True classes with their scores, row by row."""

    truth: Ints
    scores: Floats
    """One column per class, or a vector that is higher for class 1."""
    weight: Floats | None = None


class Decisions(NamedTuple):
    """True and predicted classes, row by row. With several labels, each has a column."""

    truth: Ints
    predicted: Ints
    amounts: Mapping[str, Floats] = {}


class Cells(NamedTuple):
    """The cells of a confusion matrix that hold rows."""

    truth: Ints
    predicted: Ints
    """``classes`` stands for no answer."""
    mass: Values
    """Whole counts of rows, or else sums of weights."""
    classes: int

    @classmethod
    def from_matrix(cls, matrix: Values) -> Cells:
        truth, predicted = np.nonzero(matrix)
        return cls(truth, predicted, matrix[truth, predicted], len(matrix))

    def where(self, chosen: Values) -> Cells:
        return Cells(self.truth[chosen], self.predicted[chosen], self.mass[chosen], self.classes)

    @property
    def answered(self) -> Cells:
        return self.where(self.predicted < self.classes)

    @property
    def sizes(self) -> Values:
        """Of the true classes."""
        return np.bincount(self.truth, self.mass, self.classes).astype(self.mass.dtype)

    def matrix(self, kept: Ints | None = None) -> Values:
        """Of all classes or those ``kept``, with a last column for the rows that got no answer."""
        size = self.classes if kept is None else len(kept)
        place = np.full(self.classes + 1, -1)
        place[slice(-1) if kept is None else kept], place[-1] = np.arange(size), size
        truth, predicted = place[self.truth], place[self.predicted]
        shown = (truth >= 0) & (predicted >= 0)
        matrix = np.zeros((size, size + 1), self.mass.dtype)
        matrix[truth[shown], predicted[shown]] = self.mass[shown]
        return matrix


class BinCounts(NamedTuple):
    """The rows of two samples in the same bins."""

    reference: Values
    other: Values


def error_costs(truth: Ints, amounts: Mapping[str, Floats], fp: Cost, fn: Cost) -> Floats:
    """What it would cost to get each row wrong."""
    of_negative, of_positive = (amounts[c] if isinstance(c, str) else float(c) for c in (fp, fn))
    return np.where(truth == 1, of_positive, of_negative)
