"""How well single columns tell the classes apart."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mlaudit.checks.columns import binned
from mlaudit.checks.table_sample import TableSample
from mlaudit.core.counts import Ranking
from mlaudit.core.formulas import roc_auc
from mlaudit.core.types import Ints, Values
from mlaudit.stats.distributions import quantile
from mlaudit.stats.intervals import wilson

TELLING = 0.95
_FOLDS = 5
_MOST_QUANTILES, _MOST_LEVELS, _ROWS_A_QUANTILE = 64, 500, 8
_MOST_COLUMNS = 60


@dataclass(frozen=True)
class ColumnScores:
    sample: TableSample
    aucs: dict[str, Values]
    """By column, for each class against the rest. Of a wide table, only the likeliest columns."""

    @classmethod
    def of(cls, sample: TableSample) -> ColumnScores:
        fold = sample.folds(_FOLDS, sample.group, 0)
        return cls(sample, {name: _aucs_alone(sample, name, fold) for name in _likeliest(sample)})

    def telling(self) -> dict[str, float]:
        """The columns that give all classes away, with their mean AUC; the strongest first."""
        return {n: auc for n, auc in self.ranked().items() if auc >= TELLING and self.sure(auc)}

    def ranked(self, place: int | None = None) -> dict[str, float]:
        """Each column's AUC for the class at that ``place``, or its mean; the strongest first."""
        aucs = {name: of_class(own, place) for name, own in self.aucs.items()}
        return dict(sorted(aucs.items(), key=lambda item: -item[1]))

    def sure(self, auc: float, place: int | None = None) -> bool:
        """Among many columns and few rows, one may reach any AUC by chance."""
        trials = self.sample.trials() if place is None else self.sample.sizes[place]
        return bool(wilson(auc, trials, quantile(0.005 / len(self.sample.names)))[0] > 0.5)


def of_class(aucs: Values, place: int | None) -> float:
    """That class's AUC, or the mean over the classes."""
    return float(aucs.mean() if place is None else aucs[place])


def _likeliest(sample: TableSample) -> list[str]:
    """The categories, and the numbers whose order or gaps go most with some class."""
    if len(sample.names) - len(sample.strings) <= _MOST_COLUMNS:
        return sample.names
    centred = sample.targets - sample.targets.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0)
    strength = np.zeros(len(sample.names))
    for lines in sample.quantiles, (sample.codes == 0).astype(np.float32):
        own = np.abs(lines @ centred).max(axis=1) / lines.std(axis=1).clip(1e-3)
        strength = np.maximum(strength, own)
    best = np.sort(np.argsort(-strength, kind="stable")[:_MOST_COLUMNS])
    return list(dict.fromkeys([*(sample.names[place] for place in best), *sample.strings]))


def _aucs_alone(sample: TableSample, name: str, fold: Ints) -> Values:
    """A row is scored by the class rates of its bin in the other folds, or by a number's order."""
    codes, classes = sample[name], len(sample.classes)

    def counted(bins: Ints) -> Values:
        cells = (bins * _FOLDS + fold) * classes + sample.truth
        size = (int(bins.max()) + 1) * _FOLDS * classes
        return np.bincount(cells, minlength=size).reshape(-1, _FOLDS, classes) * 1.0

    if name in sample.strings:
        return _by_rates(counted(binned(codes, _MOST_LEVELS, ordered=False)))
    bins = min(_MOST_QUANTILES, len(codes) // _ROWS_A_QUANTILE + 2)
    counts = counted(binned(codes, bins, ordered=True))
    hits = counts.sum(axis=1).T
    rising = _aucs(hits, hits.sum(axis=0))
    found = [rising, 1 - rising, _by_rates(counts)]
    if bins < codes.max() <= min(_MOST_LEVELS, len(codes) / 4):  # Its values may be codes.
        found.append(_by_rates(counted(codes)))
    return np.asarray(np.max(found, axis=0))


def _by_rates(counts: Values) -> Values:
    """From the rows of each bin, fold and class."""
    others = counts.sum(axis=1, keepdims=True) - counts
    prior = counts.sum(axis=(0, 1)) / counts.sum()
    rates = (others + prior) / (others.sum(axis=2, keepdims=True) + 1)
    hits, rates = (table.reshape(-1, len(prior)).T for table in (counts, rates))
    order = np.argsort(-rates, axis=1, kind="stable")
    return _aucs(np.take_along_axis(hits, order, axis=1), hits.sum(axis=0)[order])


def _aucs(hits: Values, rows: Values) -> Values:
    return roc_auc(Ranking.from_cells(hits, rows - hits))
