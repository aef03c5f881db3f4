"""``synthetic_rows``: the traces that oversampling leaves in a table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc

from mlaudit.checks.columns import LIFT, dense_ranks
from mlaudit.checks.context import CheckContext, Training, check
from mlaudit.checks.points import Points
from mlaudit.checks.proxy import ProxyModels, auc_noise
from mlaudit.checks.segments import lie_between
from mlaudit.checks.table_sample import TableSample, largest_classes, sample_rows
from mlaudit.core.records import Finding
from mlaudit.core.types import Flags, Ints

_FEWEST_VALUES = 8
_FIRST_PROBES, _PROBES = 24, 200
_LEAST_SHARE, _TIMES_COMMONER = 0.06, 4
_CHANCE_SHARE, _SURE = 0.03, 1e-4
_FEWEST_ROWS, _LONE, _SHARED, _OFF_GRID = 30, 0.05, 0.6, 0.15
_BALANCED = 0.85


class _Trace(NamedTuple):
    variant: str | None
    code: int
    """Of the class that was oversampled."""
    evidence: dict[str, Any]
    scored: bool
    """Such rows are among those that the quoted figures come from."""


@check
def synthetic_rows(context: CheckContext) -> Iterator[Finding]:
    if (training := context.training) is None or (points := training.repairs.points) is None:
        return
    data, target = training.data, context.study.task.target
    if len(largest_classes(data.truth)) < 2:
        return
    if (
        trace := _on_segments(training, points)
        or _off_grid(training, points)
        or _appended(training)
    ):
        # The finding is about rows, but ``--allow`` needs a column.
        column = target if target and data.types else points.names[0]
        evidence = {"column": column, "label": data.classes[trace.code], **trace.evidence}
        finding = Finding("synthetic_rows", "blocking", [column], [], evidence, trace.variant)
        if not trace.scored:
            finding = replace(finding, severity="warning", variant="training")
        yield training.unless_allowed(finding)


def _on_segments(training: Training, points: Points) -> _Trace | None:
    data, random = training.data, np.random.default_rng(training.seed)
    used = points.is_number & (points.distinct >= _FEWEST_VALUES)
    if used.sum() < 2:
        return None
    members = {code: np.flatnonzero(data.truth == code) for code in largest_classes(data.truth)}

    def probe(code: int, most: int, start: int = 0) -> Flags:
        rows = members[code]
        probes = random.permutation(np.flatnonzero(rows >= start))[:most]
        return lie_between(points, used, rows, probes) if len(probes) else np.zeros(0, bool)

    first = {code: probe(code, _FIRST_PROBES).mean() for code in members}
    likeliest, plainest = max(first, key=first.__getitem__), min(first, key=first.__getitem__)
    if not first[likeliest] or _BALANCED**2 * len(members[likeliest]) > len(members[plainest]):
        return None
    # Oversampling leaves the largest class alone. What lines up in every class is natural.
    found, usual = probe(likeliest, _PROBES), probe(plainest, _PROBES).mean()
    by_chance = bdtrc(found.sum() - 1, len(found), _CHANCE_SHARE)
    if by_chance > _SURE or found.mean() < _LEAST_SHARE + _TIMES_COMMONER * usual:
        return None
    tested = found if data.test_features is None else probe(likeliest, _PROBES, data.own_rows)
    return _Trace(None, likeliest, {"share": float(found.mean())}, _also_in(tested, found))


def _off_grid(training: Training, points: Points) -> _Trace | None:
    """Values of their own, in several columns where another class has only a few recurring ones."""
    data = training.data
    large = np.flatnonzero(np.isin(data.truth, largest_classes(data.truth)))
    rows = sample_rows(data.truth, large, None, training.seed, 2000)
    codes = dense_ranks(points.values[:, rows][points.is_number])
    if len(codes) < 2:
        return None
    # Copies would make any value recur.
    distinct = np.unique(codes, axis=1, return_index=True)[1]
    rows, codes = rows[distinct], codes[:, distinct]
    truth, classes = data.truth[rows], len(data.classes)
    lone = np.array([np.bincount(line)[line] == 1 for line in codes])
    on_grid = np.array([_on_grid(line, truth, classes) for line in codes])
    plain = int(on_grid.sum(axis=0).argmax())
    marked = lone[on_grid[:, plain]].sum(axis=0) >= 2
    counts = np.bincount(truth, marked, classes)
    shares = counts * (counts >= _FEWEST_ROWS) / np.bincount(truth, minlength=classes).clip(1)
    if shares[code := int(shares.argmax())] < _OFF_GRID + _TIMES_COMMONER * shares[plain]:
        return None
    found = marked[truth == code]
    tested = found if data.test_features is None else found[rows[truth == code] >= data.own_rows]
    return _Trace("off_grid", code, {"share": float(shares[code])}, _also_in(tested, found))


def _on_grid(codes: Ints, truth: Ints, classes: int) -> Flags:
    """For each class, whether its values recur, and are those that recur in the others too."""
    sizes = np.bincount(codes)
    recurring = sizes[codes] > 1
    # Without the usual value, or a column that is mostly 0 would pass for a grid.
    judged = np.bincount(truth, codes != sizes.argmax(), classes)
    found = (judged >= _FEWEST_ROWS) & (np.bincount(truth, ~recurring, classes) <= _LONE * judged)
    for code in np.flatnonzero(found):
        shared = np.isin(codes[recurring & (truth != code)], codes[truth == code], kind="table")
        found[code] = shared.sum() > _SHARED * len(shared)
    return np.asarray(found)


def _appended(training: Training) -> _Trace | None:
    """Runs of one class that end a mixed file, even out the classes and lift the score."""
    data = training.data
    truth = data.truth[: data.own_rows]
    starts = np.r_[0, np.flatnonzero(np.diff(truth)) + 1, len(truth)]
    runs = int(np.max(np.flatnonzero(np.diff(starts) < _FEWEST_ROWS), initial=-1)) + 1
    head, code = int(starts[runs]), int(truth[-1])
    if not 0 < head < len(truth):
        return None
    before, after = np.bincount(truth[:head], minlength=code + 1), np.bincount(truth)
    mixed = runs >= (head - before @ before / head) / 2  # Half the runs of a random order.
    if not (mixed and 0 < before[code] < _BALANCED * after[code] >= _BALANCED**2 * after.max()):
        return None
    aucs = []
    for rows in np.arange(len(truth)), np.arange(head):
        sample = TableSample.draw(data.features, data.truth, rows, data.group, training.seed)
        if sample is None:
            return None
        proxy = ProxyModels(sample, training.seed)
        aucs.append(proxy.forest_auc(proxy.folds))
    if not aucs[0] - aucs[1] >= max(LIFT, auc_noise(before[code])):
        return None
    evidence = {"rows": len(truth) - head, "auc": aucs[0], "without": aucs[1]}
    evidence["share"] = float(1 - before[code] / after[code])
    return _Trace("appended", code, evidence, data.test_features is None)


def _also_in(tested: Flags, found: Flags) -> bool:
    return bool(tested.sum() > len(tested) * found.mean() / _TIMES_COMMONER)
