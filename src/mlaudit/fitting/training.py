"""How the weights, the groups and the time order reach the parts inside an estimator."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from mlaudit.core.types import Ints
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.parts import parameters
from mlaudit.resampling.folds import Split, Strata, make_blocks, make_folds

_INNER_FOLDS = 5
# Wrappers that hand their parts all of the rows, in order.
_KEEP_ROWS = ("Pipeline", "VotingClassifier", "ColumnTransformer", "FeatureUnion")
_TEST_EVERY_ROW = ("StackingClassifier", "CalibratedClassifierCV", "TargetEncoder")


def weight_keyword(estimator: Any) -> str | None:
    """The keyword that carries sample weights to the classifier, if any does."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = None if _resamples(estimator) else weight_keyword(last)
        return inner and f"{name}__{inner}"
    if type(estimator).__name__.endswith("SearchCV"):
        return weight_keyword(estimator.estimator)
    if type(estimator).__name__ in ("VotingClassifier", "StackingClassifier"):
        members = [member for _, member in estimator.estimators if member != "drop"]
        takes = all(weight_keyword(member) == "sample_weight" for member in members)
    else:
        takes = has_fit_parameter(estimator, "sample_weight")
    return "sample_weight" if takes else None


def inner_splitters(estimator: Any) -> tuple[dict[str, Any], list[str]]:
    """The parts that split rows: those that see all rows, by prefix, and the others' classes."""
    every = parameters(estimator)
    parts = {"": estimator, **{f"{name}__": value for name, value in every.items()}}
    reached, unreached = {}, []
    for prefix, part in parts.items():
        if f"{prefix}cv" not in every or isinstance(every[f"{prefix}cv"], str):
            continue
        around = [parts[outer] for outer in parts if prefix.startswith(outer) and outer != prefix]
        if all(map(_keeps_rows, around)) and _takes_indexes(part):
            reached[prefix] = part
        else:
            unreached.append(type(part).__name__)
    return reached, unreached


@contextmanager
def constrain_inner_splits(estimator: Any, data: Dataset, rows: Ints, seed: int) -> Iterator[None]:
    """While fitting, make a search inside the estimator respect the groups and the time order."""
    if data.group is None and data.time is None:
        yield
        return
    parts = inner_splitters(estimator)[0].values()
    asked = [part.cv for part in parts]
    strata, place = data.strata(rows), np.empty(len(data.truth), np.intp)
    place[rows] = np.arange(len(rows))
    for part in parts:
        folds = _inner_folds(part, strata, seed)
        part.cv = [(place[fold.train], place[fold.test]) for fold in folds]
    yield
    for part, cv in zip(parts, asked, strict=True):
        part.cv = cv


def _inner_folds(part: Any, strata: Strata, seed: int) -> list[Split]:
    rows, count = strata.rows, _INNER_FOLDS
    if isinstance(part.cv, int):
        count = part.cv
    elif hasattr(part.cv, "split"):
        group = None if strata.group is None else strata.group[rows]
        with warnings.catch_warnings(action="ignore"):  # That the splitter ignores the groups.
            pairs = list(part.cv.split(rows, strata.truth[rows], group))
        own = [Split(rows[train], rows[test]) for train, test in pairs]
        if not any(strata.shared_groups(fold) or strata.looks_ahead(fold) for fold in own):
            return own
        count = min(len(own), 2 * _INNER_FOLDS)
    count = max(2, min(count, len(np.unique(strata.units())) - (strata.time is not None)))
    if strata.time is not None and type(part).__name__ in _TEST_EVERY_ROW:
        return make_blocks(strata, count)
    return [fold for fold in make_folds(strata, count, 1, seed) if len(fold.test)]


def _resamples(pipeline: Any) -> bool:
    return any(hasattr(step, "fit_resample") for _, step in getattr(pipeline, "steps", ()))


def _keeps_rows(wrapper: Any) -> bool:
    return type(wrapper).__name__ in _KEEP_ROWS and not _resamples(wrapper)


def _takes_indexes(part: Any) -> bool:
    """Before scikit-learn 1.9, TargetEncoder takes only a number of folds."""
    accepted = getattr(part, "_parameter_constraints", {}).get("cv", ["cv_object"])
    return isinstance(part, BaseEstimator) and "cv_object" in accepted
