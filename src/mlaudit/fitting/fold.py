"""The one task that every executor runs: fit a model on a split, and predict its test rows."""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline

from mlaudit.core.predictions import Output
from mlaudit.core.types import Ints, Values
from mlaudit.fitting.copying import fresh_copy
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.fitted import Fitted
from mlaudit.fitting.inspection import MOST_COEFFICIENTS, FitDetails, inspect_fit, names_after
from mlaudit.fitting.pairwise import TrainingColumns, is_pairwise
from mlaudit.fitting.parts import transformers_of
from mlaudit.fitting.preprocessing import Preprocessor
from mlaudit.fitting.reproducibility import environment, reproducibly
from mlaudit.fitting.training import constrain_inner_splits, weight_keyword
from mlaudit.resampling.folds import Split


@dataclass(frozen=True)
class Setup:
    """All that shapes a fit, besides the estimator, the data and the split."""

    seed: int
    labels: Values
    """What the estimator is shown for each class."""
    from_zero: bool = False
    """It accepts only the labels 0, 1, 2... with none skipped."""
    unit_weights: bool = False
    """Scale the weights to a mean of 1, so that their unit does not change the regularisation."""
    head: str | None = None
    """A hash of a pipeline's preprocessing: models that have the same share it in each split."""
    libraries: tuple[str, ...] = ()
    config: dict[str, Any] = field(default_factory=get_config)


@dataclass(frozen=True)
class Fit:
    test: Output
    """Its ``scores`` are the decision function's, or None."""
    train_sample: Output | None
    warnings: list[str]
    environment: str
    """Of the process that did the work."""
    details: FitDetails = field(default_factory=FitDetails)


@dataclass(frozen=True)
class _Features:
    train: Any
    tests: list[Any]
    names: list[str] | None
    warnings: list[str] = field(default_factory=list)
    """Of the preprocessing that made them."""
    scales: dict[str, float] = field(default_factory=dict)


# The latest preprocessing done in this process.
_prepared: dict[Hashable, _Features] = {}


def fit_fold(split: Split, setup: Setup, estimator: Any, data: Dataset) -> Fit:
    with reproducibly(setup.seed, setup.config) as noted:
        tests = [data.take(rows) for rows in (split.test, split.train_sample) if rows is not None]
        key = None if setup.head is None else (id(data), split.digest, setup.head)
        fitted, features = _fit(estimator, data, split.train, tests, setup, key)
        if is_plain_pipeline(estimator):  # The test rows have been through its other steps.
            fitted = replace(fitted, estimator=fitted.estimator[-1])
        test, *train_sample = (fitted.output(rows) for rows in features.tests)
    details = inspect_fit(fitted, features.names, features.scales)
    on_train, noted = train_sample[0] if train_sample else None, [*features.warnings, *noted]
    return Fit(test, on_train, noted, environment(setup.libraries), details)


def fit_whole(estimator: Any, data: Dataset, rows: Ints, setup: Setup) -> Fitted:
    """The same fit, but with every step of a pipeline fitted and kept."""
    with reproducibly(setup.seed, setup.config):
        fitted = _fit(estimator, data, rows, [], setup, None)[0]
    if not is_pairwise(estimator):
        return fitted
    steps = [("columns", TrainingColumns.of(data, rows)), ("model", fitted.estimator)]
    return replace(fitted, estimator=Pipeline(steps))


def is_plain_pipeline(estimator: Any) -> bool:
    """A subclass, such as imbalanced-learn's, may do more than run its steps in turn."""
    return type(estimator) is Pipeline and len(estimator.steps) > 1


def forget_preprocessing() -> None:
    _prepared.clear()


def _fit(
    estimator: Any, data: Dataset, rows: Ints, tests: list[Any], setup: Setup, share_as: Hashable
) -> tuple[Fitted, _Features]:
    """Preprocessing is done once for the fits that have the same ``share_as``, unless None."""
    estimator = classifier = fresh_copy(estimator)
    few = math.prod(data.features.shape[1:]) <= MOST_COEFFICIENTS
    features = _Features(data.take(rows), tests, data.columns if few else None)
    if is_pairwise(estimator):
        cut = TrainingColumns.of(data, rows).transform
        features = _Features(cut(features.train), list(map(cut, tests)), None)
    target, codes = _target(data.truth[rows], setup)
    if data.target_as_series:
        import pandas

        target = pandas.Series(target, index=features.train.index)
    weight = None if data.weight is None else data.weight[rows]
    if weight is not None and setup.unit_weights:
        weight = weight / weight.mean()
    with constrain_inner_splits(estimator, data, rows, setup.seed):
        if is_plain_pipeline(estimator):
            classifier = estimator[-1]
            features = _prepared.get(share_as) or _prepare(estimator, features, target, setup)
            if share_as:
                _prepared.clear()
                _prepared[share_as] = features
                # A classifier may write over its input.
                train, tests = copy.deepcopy((features.train, features.tests))
                features = replace(features, train=train, tests=tests)
        keyword = None if weight is None else weight_keyword(classifier)
        classifier.fit(features.train, target, **({keyword: weight} if keyword else {}))
    return Fitted(estimator, codes, len(data.classes)), features


def _target(truth: Ints, setup: Setup) -> tuple[Values, dict[Any, int]]:
    """The label that the estimator is shown for each row, and each such label's class code."""
    present = np.flatnonzero(np.bincount(truth))
    shown = setup.labels[present].tolist()
    if setup.from_zero and set(shown) != set(range(len(shown))):
        shown = range(len(shown))
    codes = dict(zip(shown, present.tolist(), strict=True))
    return np.array(shown)[np.searchsorted(present, truth)], codes


def _prepare(pipeline: Any, features: _Features, target: Any, setup: Setup) -> _Features:
    train, tests = features.train, features.tests
    # Seeded apart, so that the classifier draws the same numbers whether or not this step ran.
    with reproducibly(setup.seed, setup.config) as noted:
        for step in transformers_of(pipeline):
            if hasattr(step, "fit_transform"):
                train = step.fit_transform(train, target)
            else:
                train = step.fit(train, target).transform(train)
            tests = [step.transform(rows) for rows in tests]
    few = features.names is not None and getattr(train, "shape", [0])[-1] <= MOST_COEFFICIENTS
    names = names_after(pipeline.steps[:-1], features.names) if few else None
    scales = pipeline[0].scales() if names and isinstance(pipeline[0], Preprocessor) else {}
    return _Features(train, tests, names, noted, scales)
