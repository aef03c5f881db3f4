"""``target_leak``: a column that gives the answer away."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from mlaudit.checks.scene import LIFT, Scene, binned, cross_table
from mlaudit.core.counts import Ranking
from mlaudit.core.formulas import roc_auc
from mlaudit.core.records import Finding
from mlaudit.core.types import Ints, Values
from mlaudit.fitting.probe import sample_rows
from mlaudit.stats.distributions import quantile
from mlaudit.stats.intervals import wilson

_TELLING = 0.95
_TELLING_ONE = 0.99
"""Higher, since the easiest of several classes is often easy for honest reasons."""
_FOLDS = 5
_MOST_CLASSES = 30
_FEWEST_OF_A_CLASS = 5
_MOST_QUANTILES, _MOST_LEVELS, _ROWS_A_QUANTILE = 64, 500, 8


@dataclass(frozen=True)
class Alone:
    """How well single columns tell the classes apart, on a sample of the training rows."""

    rows: Ints
    classes: Ints
    """The codes of those that are large enough to judge."""
    sizes: Ints
    aucs: dict[str, Values]
    """By column, for each class against the rest."""

    def telling(self) -> dict[str, float]:
        """The columns that give all classes away, with their mean AUC; the strongest first."""
        trials = 2 * len(self.sizes) / (1 / self.sizes).sum() if self.aucs else 0
        means = {name: float(aucs.mean()) for name, aucs in self.aucs.items()}
        order = sorted(means, key=means.__getitem__, reverse=True)
        return {n: means[n] for n in order if means[n] >= _TELLING and self.sure(means[n], trials)}

    def sure(self, auc: float, trials: float) -> bool:
        """Among many columns and few rows, one may reach any AUC by chance."""
        return bool(wilson(auc, trials, quantile(0.005 / len(self.aucs)))[0] > 0.5)


def judge_alone(scene: Scene, names: list[str], group: Ints | None) -> Alone:
    truth, rows = scene.data.truth, scene.plan.training
    sizes = np.bincount(truth[rows])
    classes = np.argsort(-sizes, kind="stable")[:_MOST_CLASSES]
    classes = np.sort(classes[sizes[classes] >= _FEWEST_OF_A_CLASS])
    if len(classes) < 2 or not names:
        return Alone(rows, classes, sizes[classes], {})
    rows = sample_rows(truth, rows[np.isin(truth[rows], classes)], group, scene.probe.seed)
    classes, truth = np.unique(truth[rows], return_inverse=True)
    turn = truth.argsort(kind="stable").argsort() if group is None else group[rows]
    columns = scene.columns[rows, names]
    aucs = {cells.name: _aucs_alone(cells, truth, turn % _FOLDS) for cells in columns}
    return Alone(rows, classes, sizes[classes], aucs)


def target_leak(scene: Scene, group: Ints | None) -> Iterator[Finding]:
    """``group`` keeps related rows in one fold, or a key would pass for a leak."""
    data, names = scene.data, scene.features
    judged = judge_alone(scene, names, group)
    alone = judged.telling()
    if not alone:
        yield from _leak_of_one_class(scene, judged, group)
        return
    vouched = [name for name in alone if name in scene.allowed]
    if vouched:
        yield scene.unless_allowed(
            Finding("target_leak", "note", vouched, [], {"auc": alone[vouched[0]]})
        )
    suspects = [name for name in alone if name not in vouched]
    if not suspects:
        return
    evidence = {"auc": alone[suspects[0]], "column": suspects[0]}
    if len(suspects) == len(names):
        yield Finding("target_leak", "warning", suspects, [], evidence, "only")
        return
    without = scene.probe.cross_validated(data.without(suspects), judged.rows, group, linear=True)
    evidence["without"] = without
    # Several strong columns may be twin leaks, or just an easy task.
    if len(suspects) == 1 and alone[suspects[0]] - without >= LIFT:
        yield Finding("target_leak", "blocking", suspects, [], evidence)
    else:
        yield Finding("target_leak", "warning", suspects, [], evidence, "strong")


def _leak_of_one_class(scene: Scene, judged: Alone, group: Ints | None) -> Iterator[Finding]:
    """Such as a date of death among three outcomes, which a mean over the classes dilutes."""
    suspects = [
        (float(auc), size, name, code)
        for name, aucs in judged.aucs.items()
        for auc, size, code in zip(aucs, judged.sizes, judged.classes, strict=True)
        if auc >= _TELLING_ONE and judged.sure(auc, size)
    ]
    if not suspects or len(judged.aucs) == 1:
        return
    auc, _, name, code = max(suspects, key=lambda one: (one[2] not in scene.allowed, one))
    truth = (scene.data.truth == code).astype(np.intp)
    others = replace(scene.data.without([name]), truth=truth, classes=[0, 1], labels=np.arange(2))
    without = scene.probe.cross_validated(others, judged.rows, group, linear=True)
    if auc - without >= LIFT:
        label = scene.data.classes[code]
        evidence = {"auc": auc, "column": name, "label": label, "without": without}
        finding = Finding("target_leak", "blocking", [name], [], evidence, "one_class")
        yield scene.unless_allowed(finding)


def _aucs_alone(cells: pl.Series, truth: Ints, fold: Ints) -> Values:
    """How well one column tells each class from the rest.

    A row is scored by the class rates of its bin in the other folds or, for numbers, by its order.
    """
    ordered = cells.dtype != pl.String
    bins = min(_MOST_QUANTILES, len(cells) // _ROWS_A_QUANTILE + 2) if ordered else _MOST_LEVELS
    codes = binned(cells, bins)
    counts = cross_table(codes * _FOLDS + fold, truth)
    counts = np.pad(counts, [(0, -len(counts) % _FOLDS), (0, 0)]).reshape(
        -1, _FOLDS, counts.shape[1]
    )
    others = counts.sum(axis=1, keepdims=True) - counts
    prior = np.bincount(truth) / len(truth)
    rates = (others + prior) / (others.sum(axis=2, keepdims=True) + 1)
    hits, rates = (table.reshape(-1, len(prior)).T for table in (counts, rates))
    order = np.argsort(-rates, axis=1, kind="stable")
    best = _aucs(np.take_along_axis(hits, order, axis=1), hits.sum(axis=0)[order])
    if ordered:
        hits = counts.sum(axis=1).T
        rising = _aucs(hits, hits.sum(axis=0))
        best = np.maximum(best, np.maximum(rising, 1 - rising))
    return best


def _aucs(hits: Values, rows: Values) -> Values:
    return roc_auc(Ranking.from_cells(hits, rows - hits))
