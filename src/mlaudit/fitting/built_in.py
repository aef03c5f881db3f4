"""The models that can be asked for by name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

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

from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.model import Model
from mlaudit.fitting.preprocessing import Preprocessor
from mlaudit.fitting.reproducibility import fill_seeds

BASELINE = "baseline"
DEFAULTS = (BASELINE, "logistic", "forest", "boosting")
CLASSIFIERS: dict[str, Callable[[], Any]] = {
    BASELINE: lambda: DummyClassifier(strategy="prior"),
    "logistic": lambda: LogisticRegression(max_iter=1000),
    # Leaves are single rows up to 20,000 rows, and beyond that the trees stop growing.
    "forest": lambda: RandomForestClassifier(min_samples_leaf=1 / 20_000),
    # Early stopping would split the rows without regard to groups, time or rare classes.
    "boosting": lambda: HistGradientBoostingClassifier(early_stopping=False, l2_regularization=1),
    "svm": LinearSVC,
    "knn": KNeighborsClassifier,
    "bayes": GaussianNB,
    "tree": lambda: DecisionTreeClassifier(min_samples_leaf=5),
}


def built_in(name: str, data: Dataset, seed: int) -> Model:
    """A built-in model that reads the typed ``data``."""
    estimator = CLASSIFIERS[name]()
    fill_seeds(estimator, seed)
    if name != BASELINE:
        estimator = with_preprocessing(estimator, data)
    return Model(estimator, data, seed, built_in=True)


def with_preprocessing(classifier: Any, data: Dataset) -> Pipeline:
    independent = data.group is None and data.time is None
    dense = issparse(data.features) and not get_tags(classifier).input_tags.sparse
    return Pipeline(
        [("prepare", Preprocessor(data.types, independent, dense)), ("model", classifier)]
    )
