"""The models that can be asked for by name. Their settings follow the table's size alone."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags

from mlaudit.fitting.blend import Blend
from mlaudit.fitting.boosting import WeightedHistGradientBoostingClassifier
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.model import Model
from mlaudit.fitting.preprocessing import Preprocessor
from mlaudit.fitting.reproducibility import fill_seeds
from mlaudit.fitting.screening import ScreenedClassifier
from mlaudit.fitting.splines import SplineClassifier

BASELINE, BLEND = "baseline", "blend"
# The default models, each with the most classes at which it is worth its time and memory.
_MOST_CLASSES = {"logistic": math.inf, "splines": 200, "forest": math.inf, "boosting": 50}
DEFAULTS = (BASELINE, *_MOST_CLASSES, BLEND)

_FOREST_TREES, _FEWEST_TREES, _MOST_ROWS_IN_A_TREE = 50, 10, 15_000
_MOST_TREE_BYTES = 60_000_000
_MOST_BOOSTED_TREES, _FEWEST_ROUNDS = 1000, 30
# Boosting scans every column at every node, so on a table with several times more columns than
# its rows can make use of, it gets only the most promising.
_FEWEST_KEPT, _KEPT_FOR_A_CLASS, _TIMES_WIDER = 500, 50, 4


class Size(NamedTuple):
    rows: int
    classes: int
    columns: int = 0
    """Of a dense table. The preprocessing narrows a sparse matrix itself."""
    weighted: bool = False

    @classmethod
    def of(cls, data: Dataset) -> Size:
        columns = 0 if issparse(data.features) else math.prod(data.features.shape[1:])
        return cls(data.own_rows, len(data.classes), columns, data.weight is not None)

    def scaled(self, *values: float) -> float:
        """From the values for 100, 1,000, 10,000, 100,000 and 300,000 rows."""
        return float(np.interp(math.log10(self.rows), (2, 3, 4, 5, 5.5), values))


def _most_leaves(size: Size) -> int:
    """In all of a model's trees. A node stores a share for each class, beside its own 64 bytes."""
    return _MOST_TREE_BYTES // (2 * (64 + 8 * size.classes))


def _tree(size: Size) -> Any:
    leaves = _most_leaves(size)
    bound = leaves if leaves < size.rows / 5 else None
    return DecisionTreeClassifier(min_samples_leaf=5, max_leaf_nodes=bound)


def _forest(size: Size) -> Any:
    share = min(0.6, _MOST_ROWS_IN_A_TREE / size.rows) if size.rows > 200 else None
    leaf = round(size.scaled(1, 3, 3, 5, 5))
    room = _most_leaves(size)
    # Where not all leaves fit, fewer trees keep enough of them to tell the classes apart.
    trees = int(np.clip(room // (4 * size.classes), _FEWEST_TREES, _FOREST_TREES))
    leaves = max(room // trees, 2)
    return RandomForestClassifier(
        trees,
        min_samples_leaf=leaf,
        max_samples=share,
        max_leaf_nodes=leaves if leaves < _MOST_ROWS_IN_A_TREE / leaf else None,
    )


def _boosting(size: Size) -> Any:
    wanted = round(size.scaled(50, 50, 70, 130, 150))
    # A round grows one tree for each class.
    rounds = min(wanted, max(_MOST_BOOSTED_TREES // size.classes, _FEWEST_ROUNDS))
    rate = size.scaled(0.08, 0.1, 0.13, 0.13, 0.15) * wanted / rounds
    kind = (
        WeightedHistGradientBoostingClassifier if size.weighted else HistGradientBoostingClassifier
    )
    boosting = kind(
        max_iter=rounds,
        learning_rate=round(min(rate, 0.2), 3),
        max_leaf_nodes=round(size.scaled(4, 10, 22, 40, 48)),
        max_features=round(size.scaled(0.3, 0.3, 0.3, 0.6, 0.7), 2),
        max_bins=round(size.scaled(63, 127, 255, 255, 255)),
        min_samples_leaf=round(size.scaled(3, 8, 8, 20, 20)),
        l2_regularization=round(size.scaled(1, 6, 10, 10, 10), 1),
        # Early stopping would split the rows without regard to groups, time or rare classes.
        early_stopping=False,
    )
    keep = max(_FEWEST_KEPT, size.rows, _KEPT_FOR_A_CLASS * size.classes)
    return ScreenedClassifier(boosting, keep) if size.columns > _TIMES_WIDER * keep else boosting


CLASSIFIERS: dict[str, Callable[[Size], Any]] = {
    BASELINE: lambda size: DummyClassifier(strategy="prior"),
    "logistic": lambda size: LogisticRegression(max_iter=1000),
    "splines": lambda size: SplineClassifier(),
    "forest": _forest,
    "boosting": _boosting,
    "svm": lambda size: LinearSVC(),
    "knn": lambda size: KNeighborsClassifier(),
    "bayes": lambda size: GaussianNB(),
    "tree": _tree,
}
NAMES = (*CLASSIFIERS, BLEND)


def blend_members(classes: int) -> list[str]:
    """The default models for so many classes, apart from the baseline and the blend itself."""
    return [name for name, most in _MOST_CLASSES.items() if classes <= most]


def built_in(name: str, data: Dataset, seed: int) -> Model:
    """A built-in model that reads the typed ``data``."""
    if name == BLEND:
        names = blend_members(len(data.classes))
        estimator = _blend({each: built_in(each, data, seed).estimator for each in names}, data)
    else:
        estimator = CLASSIFIERS[name](Size.of(data))
        fill_seeds(estimator, seed)
        if name != BASELINE:
            estimator = with_preprocessing(estimator, data)
    return Model(estimator, data, seed, built_in=True)


def _blend(pipelines: dict[str, Pipeline], data: Dataset) -> Any:
    if issparse(data.features):  # Each member prepares a sparse matrix in its own way.
        return Blend(pipelines)
    return with_preprocessing(Blend({name: steps[-1] for name, steps in pipelines.items()}), data)


def with_preprocessing(classifier: Any, data: Dataset) -> Pipeline:
    independent = data.group is None and data.time is None
    dense = issparse(data.features) and not get_tags(classifier).input_tags.sparse
    return Pipeline(
        [("prepare", Preprocessor(data.types, independent, dense)), ("model", classifier)]
    )
