"""``synthetic_rows``: rows that SMOTE or ADASYN put on the line between two others."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mlaudit.checks.context import CheckContext, check
from mlaudit.checks.points import Points, in_batches, squared_distances
from mlaudit.checks.sample import largest_classes
from mlaudit.core.records import Finding
from mlaudit.core.types import Flags, Ints, Values

_FEWEST_VALUES = 8
_FIRST_PROBES, _PROBES, _ANCHORS = 24, 150, 3
_LEAST_SHARE, _FEWEST_FOUND, _TIMES_COMMONER = 0.06, 6, 5
_LEAST_TOLERANCE, _LEAST_UNIT = 1e-3, 0.05
"""In standard deviations."""
_BY_CHANCE = 0.5


@check
def synthetic_rows(context: CheckContext) -> Iterator[Finding]:
    if (training := context.training) is None or (points := training.repairs.points) is None:
        return
    data, random = training.data, np.random.default_rng(training.seed)
    used = points.is_number & (points.distinct >= _FEWEST_VALUES)
    classes = largest_classes(data.truth)
    if used.sum() < 2 or len(classes) < 2:
        return
    members = {code: np.flatnonzero(data.truth == code) for code in classes}

    def probe(code: int, most: int, start: int = 0) -> Flags:
        rows = members[code]
        probes = random.permutation(np.flatnonzero(rows >= start))[:most]
        return _between(points, used, rows, probes) if len(probes) else np.zeros(0, bool)

    first = {code: probe(code, _FIRST_PROBES).mean() for code in classes}
    likeliest, plainest = max(first, key=first.__getitem__), min(first, key=first.__getitem__)
    if not first[likeliest]:
        return
    # Oversampling leaves the largest class alone. What lines up in every class is natural.
    found, usual = probe(likeliest, _PROBES), probe(plainest, _PROBES).mean()
    if found.sum() < _FEWEST_FOUND or found.mean() < _LEAST_SHARE + _TIMES_COMMONER * usual:
        return
    target = context.study.task.target
    column = target if target and data.types else points.names[int(used.argmax())]
    evidence = {"column": column, "label": data.classes[likeliest], "share": float(found.mean())}
    finding = Finding("synthetic_rows", "blocking", [column], [], evidence)
    if data.test_features is not None:
        tested = probe(likeliest, _PROBES, data.own_rows)
        if tested.sum() <= len(tested) * found.mean() / _TIMES_COMMONER:
            finding = Finding("synthetic_rows", "warning", [column], [], evidence, "training")
    yield training.unless_allowed(finding)


def _between(points: Points, used: Flags, rows: Ints, probes: Ints) -> Flags:
    """Whether each probe, a place in ``rows``, lies between two of them, to within rounding.

    One end is among its nearest neighbours. The other may be any row, since the oversampler may
    have measured distance in other units.
    """
    tolerance = 1.1 * points.usual_step[used].clip(_LEAST_TOLERANCE)
    unit = tolerance.clip(_LEAST_UNIT)  # Coarse columns count for less.
    lines = points.values.take(rows, axis=1)[used] / unit[:, None]
    lengths = np.einsum("ij,ij->j", lines, lines)
    tolerance, step = tolerance / unit, points.finest_step[used] / unit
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
            hit |= _chance(own - start, end - start, tolerance, step) < _BY_CHANCE / len(rows)
        found.append(hit)
    return np.concatenate(found)


def _chance(offset: Values, span: Values, tolerance: Values, step: Values) -> Values:
    """That a point in the box of two others is this near their line; 1 if it is not on it."""
    weighted = span / tolerance**2
    along = (weighted * offset).sum(axis=1) / (weighted * span).sum(axis=1).clip(1e-12)
    miss = np.abs(offset - along[:, None] * span)
    on_line = (miss <= tolerance).all(axis=1) & (along > 0) & (along < 1)
    # A point near either end is near every line from that end.
    room = np.abs(span) * 2 * np.minimum(along, 1 - along)[:, None]
    chances = np.sort((np.maximum(2 * miss, step) / room.clip(1e-12)).clip(max=1), axis=1)
    return np.where(on_line, chances[:, 1:].prod(axis=1), 1)  # One column fixes the place.
