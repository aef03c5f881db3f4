"""Whether rows lie on the segment between two others, where SMOTE and ADASYN put them."""

from __future__ import annotations

import numpy as np

from mlaudit.checks.points import Points, in_batches, squared_distances
from mlaudit.core.types import Flags, Ints, Values

_ANCHORS = 3
_LEAST_TOLERANCE, _LEAST_UNIT = 1e-3, 0.05
"""In standard deviations."""
_BY_CHANCE = 0.5


def lie_between(points: Points, used: Flags, rows: Ints, probes: Ints) -> Flags:
    """Whether each probe, a place in ``rows``, lies between two of them, to within rounding.

    One end is among its nearest neighbours. The other may be any row, since the oversampler may
    have measured distance in other units.
    """
    tolerance = 1.1 * points.usual_step[used].clip(_LEAST_TOLERANCE)
    unit = tolerance.clip(_LEAST_UNIT)  # Coarse columns count for less.
    lines = points.values.take(rows, axis=1)[used] / unit[:, None]
    lengths = np.einsum("ij,ij->j", lines, lines)
    tolerance, step = tolerance / unit, points.finest_step[used] / unit
    ordered = points.ordered[used] / unit[:, None]
    found = []
    for batch in in_batches(probes, len(rows)):
        distances = squared_distances(lines, lengths, batch)
        distances[distances < 1e-8] = np.inf
        inverse = 1 / np.sqrt(distances)
        own, hit = lines[:, batch].T, np.zeros(len(batch), bool)
        for _ in range(_ANCHORS):
            near = distances.argmin(axis=1)
            distances[np.arange(len(batch)), near] = np.inf
            start = lines[:, near].T
            cosines = (own - start) @ lines
            cosines -= ((own - start) * own).sum(axis=1, keepdims=True)
            cosines *= inverse
            end = lines[:, cosines.argmax(axis=1)].T
            hit |= _chance(own, start, end, tolerance, step, ordered) < _BY_CHANCE / len(rows)
        found.append(hit)
    return np.concatenate(found)


def _chance(
    own: Values, start: Values, end: Values, tolerance: Values, step: Values, ordered: Values
) -> Values:
    """That a point in the box of two others is this near their line; 1 if it is not on it."""
    offset, span = own - start, end - start
    weighted = span / tolerance**2
    along = (weighted * offset).sum(axis=1) / (weighted * span).sum(axis=1).clip(1e-12)
    miss = np.abs(offset - along[:, None] * span)
    on_line = (miss <= tolerance).all(axis=1) & (along > 0) & (along < 1)
    # A point near either end is near every line from that end.
    room = np.abs(span) * 2 * np.minimum(along, 1 - along)[:, None]
    chances = np.maximum(2 * miss, step) / room.clip(1e-12)
    # A round number, or any other value that many rows share, is likelier than its width says.
    sharing = _count(ordered, own - miss, own + miss) - 1
    within = _count(ordered, np.minimum(start, end), np.maximum(start, end)).clip(1)
    chances = np.sort(np.maximum(chances, sharing / within).clip(max=1), axis=1)
    return np.where(on_line, chances[:, 1:].prod(axis=1), 1)  # One column fixes the place.


def _count(ordered: Values, low: Values, high: Values) -> Values:
    """How many of each column's sorted values lie within the bounds."""
    columns = zip(ordered, low.T - 1e-9, high.T + 1e-9, strict=True)
    return np.column_stack([line.searchsorted(b) - line.searchsorted(a) for line, a, b in columns])
