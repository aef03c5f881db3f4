"""``target_leak``: a column that gives the answer away."""

from __future__ import annotations

from collections.abc import Iterator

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
_FOLDS = 5
_MOST_CLASSES = 30
_FEWEST_OF_A_CLASS = 5
_MOST_QUANTILES, _MOST_LEVELS, _ROWS_A_QUANTILE = 64, 500, 8


def target_leak(scene: Scene, group: Ints | None) -> Iterator[Finding]:
    """``group`` keeps related rows in one fold, or a key would pass for a leak."""
    data, names = scene.data, scene.features
    sizes = np.bincount(data.truth[scene.plan.training])
    classes = np.argsort(-sizes, kind="stable")[:_MOST_CLASSES]
    classes = classes[sizes[classes] >= _FEWEST_OF_A_CLASS]
    if len(classes) < 2 or not names:
        return
    rows = scene.plan.training[np.isin(data.truth[scene.plan.training], classes)]
    rows = sample_rows(data.truth, rows, group, scene.probe.seed)
    truth = np.unique(data.truth[rows], return_inverse=True)[1]
    turn = truth.argsort(kind="stable").argsort() if group is None else group[rows]
    alone = {
        cells.name: auc_alone(cells, truth, turn % _FOLDS) for cells in scene.columns[rows, names]
    }
    # Among many columns and few rows, one may reach any AUC by chance.
    z = quantile(0.005 / len(names))
    trials = 2 * len(classes) / (1 / sizes[classes]).sum()
    telling = [n for n, auc in alone.items() if auc >= _TELLING and wilson(auc, trials, z)[0] > 0.5]
    telling.sort(key=alone.__getitem__, reverse=True)
    vouched = [name for name in telling if name in scene.allowed]
    if vouched:
        yield scene.unless_allowed(
            Finding("target_leak", "note", vouched, [], {"auc": alone[vouched[0]]})
        )
    suspects = [name for name in telling if name not in vouched]
    if not suspects:
        return
    evidence = {"auc": alone[suspects[0]], "column": suspects[0]}
    if len(suspects) == len(names):
        yield Finding("target_leak", "warning", suspects, [], evidence, "only")
        return
    without = scene.probe.cross_validated(data.without(suspects), rows, group, linear=True)
    evidence["without"] = without
    # Several strong columns may be twin leaks, or just an easy task.
    if len(suspects) == 1 and alone[suspects[0]] - without >= LIFT:
        yield Finding("target_leak", "blocking", suspects, [], evidence)
    else:
        yield Finding("target_leak", "warning", suspects, [], evidence, "strong")


def auc_alone(cells: pl.Series, truth: Ints, fold: Ints) -> float:
    """How well one column tells each class from the rest, averaged over the classes.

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
    return float(best.mean())


def _aucs(hits: Values, rows: Values) -> Values:
    return roc_auc(Ranking.from_cells(hits, rows - hits))
