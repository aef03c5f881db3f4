"""Quick models that measure what a suspected fault does to the score."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from mlaudit.core.formulas import roc_auc
from mlaudit.core.predictions import join_outputs
from mlaudit.core.sorting import tally_ranking
from mlaudit.core.types import Ints, Values
from mlaudit.execution.runner import Runner
from mlaudit.fitting.built_in import with_preprocessing
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.model import Model
from mlaudit.fitting.proxies import proxy_classifiers
from mlaudit.resampling.folds import Split, Strata, make_folds

MOST_ROWS = 5000
_FOLDS = 5
# On fewer rows one set of folds is too noisy, so there are up to three.
_ROWS_FOR_ONE_REPEAT = 1500
_FEWEST_OF_A_CLASS = 5


def sample_rows(truth: Ints, rows: Ints, key: Ints | None, seed: int) -> Ints:
    """About ``MOST_ROWS`` of ``rows``, in whole keys, thinning the large classes first."""
    if len(rows) <= MOST_ROWS:
        return rows
    _, first, unit = np.unique(
        rows if key is None else key[rows], return_index=True, return_inverse=True
    )
    sizes = np.bincount(truth[rows])
    quota = MOST_ROWS / np.count_nonzero(sizes)
    quota += np.maximum(quota - sizes[sizes > 0], 0).sum() / np.count_nonzero(sizes > quota)
    drawn = np.random.default_rng(seed).random(len(first)) * sizes[truth[rows][first]] < quota
    return rows[drawn[unit]] if drawn.sum() >= 2 * _FOLDS else rows


@dataclass(frozen=True)
class ProxyModel:
    runner: Runner
    seed: int

    def cross_validated(
        self, data: Dataset, rows: Ints, group: Ints | None, linear: bool = False
    ) -> float:
        """A small forest's AUC over folds of ``rows``, or a ``linear`` model's if higher."""
        strata = Strata(data.truth, group).among(rows)
        if min(len(np.unique(strata.units())), np.bincount(data.truth[rows]).max()) < _FOLDS:
            return math.nan
        repeats = min(_ROWS_FOR_ONE_REPEAT // len(rows) + 1, 3)
        folds = make_folds(strata, _FOLDS, repeats, self.seed)
        return self.score(replace(data, group=group, time=None), folds, linear)

    def score(self, data: Dataset, splits: list[Split], linear: bool = False) -> float:
        """NaN if the rows are too few to fit on."""
        classifiers = proxy_classifiers(self.seed, linear)
        models = {
            str(index): Model(with_preprocessing(one, data), data, self.seed, built_in=True)
            for index, one in enumerate(classifiers)
        }
        splits = [split for split in splits if len(split.train) and len(split.test)]
        if not splits:
            return math.nan
        truth = data.truth[np.concatenate([split.test for split in splits])]
        fewest = _FEWEST_OF_A_CLASS * (splits[-1].repeat + 1)
        scores = [
            _macro_auc(truth, join_outputs([fit.test for fit in fits]).probabilities, fewest)
            for fits in self.runner.run(models, splits).values()
            if isinstance(fits, list)
        ]
        return max(scores, default=math.nan)


def _macro_auc(truth: Ints, probabilities: Values, fewest: int) -> float:
    """Over the classes that have enough rows to be more than noise."""
    if probabilities.ndim == 1:
        probabilities = np.column_stack([-probabilities, probabilities])
    codes = np.flatnonzero(np.bincount(truth) >= fewest)
    if len(codes) < 2:
        return math.nan
    return float(np.mean([roc_auc(tally_ranking(truth == c, probabilities[:, c])) for c in codes]))
