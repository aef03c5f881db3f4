"""The quick models with which the checks measure a suspected fault.

Each takes a matrix of numbers, a 0/1 column for each class, and the matrix of the rows to score.
"""

from __future__ import annotations

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from mlaudit.core.types import Values

_TREES = 24
_MOST_TRIED = 12
_LEAST_PENALTY = 10


def forest(train: Values, targets: Values, test: Values, seed: int) -> Values:
    """Extremely randomised trees, grown in full so that they can recognise a row.

    They are grown one by one, since on so few rows an ensemble spends longer on validation.
    """
    train, test = np.asfortranarray(train, np.float32), np.ascontiguousarray(test, np.float32)
    tried = min(train.shape[1] // 3 + 1, _MOST_TRIED)
    tree = ExtraTreeRegressor(max_features=tried, random_state=np.random.RandomState(seed))
    with config_context(skip_parameter_validation=True):
        total = sum(
            tree.fit(train, targets, check_input=False).predict(test, check_input=False)
            for _ in range(_TREES)
        )
    return np.reshape(total, (len(test), -1)) / _TREES


def ridge(train: Values, targets: Values, test: Values) -> Values:
    centre, spread = train.mean(axis=0), train.std(axis=0).clip(0.05)
    train, test = (train - centre) / spread, (test - centre) / spread
    penalty = (_LEAST_PENALTY + train.shape[1] / 2) * np.eye(train.shape[1])
    slopes = np.linalg.solve(train.T @ train + penalty, train.T @ targets)
    return np.asarray(test @ slopes + targets.mean(axis=0))
