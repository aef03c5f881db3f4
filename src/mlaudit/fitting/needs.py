"""What a trained estimator shows of the columns that it was trained on."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from mlaudit.core.arrays import is_missing
from mlaudit.core.types import Values
from mlaudit.fitting.inspection import names_after
from mlaudit.fitting.parts import booster_of, library_of

_WRAPPERS = ("FixedThresholdClassifier", "TunedThresholdClassifierCV", "SelfTrainingClassifier")
_ENSEMBLES = ("VotingClassifier", "StackingClassifier", "OneVsRestClassifier")
# They hand their columns to a model of any kind, or never look at them.
_ANY_INPUT = ("DummyClassifier", "BaggingClassifier", "DictVectorizer", "MissingIndicator")
_FILLS_WORDS = ("most_frequent", "constant")


@dataclass(frozen=True, eq=False)
class Need:
    """What one column must hold. By default nothing is known."""

    numbers: bool = False
    text: bool = False
    levels: Values = None
    """The values that it had in training."""
    categorical: bool = False
    """It must be of pandas' type ``category``."""

    @property
    def known(self) -> bool:
        return self.numbers or self.text or self.categorical or self.levels is not None


def unwrapped(estimator: Any) -> Any:
    """The estimator that answers for a search or a frozen one."""
    while isinstance(estimator, FrozenEstimator) or hasattr(estimator, "best_estimator_"):
        frozen = isinstance(estimator, FrozenEstimator)
        estimator = estimator.estimator if frozen else estimator.best_estimator_
    return estimator


def takes_text(estimator: Any) -> bool:
    """Whether it reads one column of documents, rather than a table."""
    return hasattr(_first_step(estimator), "build_analyzer")


def input_columns(estimator: Any) -> tuple[list[str] | None, int | None]:
    """Their names and their number, as far as it kept them."""
    first = _first_step(estimator)
    names, width = getattr(first, "feature_names_in_", None), getattr(first, "n_features_in_", None)
    if (library := booster_of(first)) == "lightgbm":
        names = getattr(first, "booster_", first).feature_name()
        if names == [f"Column_{place}" for place in range(len(names))]:
            return None, len(names)
    elif library == "xgboost":
        booster = _xgboost(first)
        names, width = booster.feature_names, booster.num_features()
    elif library == "catboost":
        names = first.feature_names_
    if names is not None:
        return [str(name) for name in names], len(names)
    return None, 1 if takes_text(first) else width


def column_needs(step: Any, names: list[str], later: dict[str, Need]) -> dict[str, Need]:
    """For each of its columns that it uses. ``later`` is what is needed of the step's output."""
    step = unwrapped(step)
    anything = dict.fromkeys(names, Need())
    if isinstance(step, Pipeline):
        steps = [each for each in step.steps if not hasattr(each[1], "fit_resample")]
        for place in reversed(range(len(steps))):
            own = names_after(steps[:place], names)
            try:
                later = {} if own is None else column_needs(steps[place][1], own, later)
            except (ValueError, IndexError):  # An earlier step misnames its output.
                later = dict.fromkeys(own or (), Need())
        return later
    if isinstance(step, ColumnTransformer):
        return _of_transformers(step, names, later)
    if members := _members(step):
        return _merged([column_needs(member, names, {}) for member in members])
    if _passes_on(step):
        return {name: later.get(name, Need()) for name in names}
    if booster_of(step):
        return _of_booster(step, names)
    if library_of(step) != "sklearn" or type(step).__name__ in _ANY_INPUT:
        return anything
    if isinstance(getattr(step, "estimator", None), Pipeline):
        return anything
    if hasattr(step, "categories_"):
        return {name: Need(levels=own) for name, own in zip(names, step.categories_, strict=True)}
    if takes_text(step):
        return dict.fromkeys(names, Need(text=True))
    if isinstance(step, FunctionTransformer) or getattr(step, "strategy", "") in _FILLS_WORDS:
        return anything
    if (encoder := getattr(step, "_preprocessor", None)) is not None:  # histogram boosting's
        inner = column_needs(encoder, names, {})
        return {name: Need(need.levels is None, levels=need.levels) for name, need in inner.items()}
    return dict.fromkeys(names, Need(numbers=True))


def _first_step(estimator: Any) -> Any:
    estimator = unwrapped(estimator)
    if isinstance(estimator, Pipeline):
        steps = (step for _, step in estimator.steps if step not in (None, "passthrough"))
        return _first_step(next(steps))
    return _first_step(members[0]) if (members := _members(estimator)) else estimator


def _members(step: Any) -> list[Any]:
    """The trained parts to which it hands all of its columns."""
    kind = type(step).__name__
    if isinstance(step, FeatureUnion):
        return [part for _, part in step.transformer_list if part != "drop"]
    if kind == "CalibratedClassifierCV":
        return [each.estimator for each in step.calibrated_classifiers_]
    if kind in _WRAPPERS:
        return [getattr(step, "estimator_", step.estimator)]
    return list(step.estimators_) if kind in _ENSEMBLES else []


def _passes_on(step: Any) -> bool:
    if isinstance(step, SimpleImputer):
        return step.strategy in _FILLS_WORDS and is_missing(step.missing_values)
    if isinstance(step, FunctionTransformer):
        return step.func is None
    return step is None or isinstance(step, str)


def _of_transformers(step: Any, names: list[str], later: dict[str, Need]) -> dict[str, Need]:
    found = []
    for title, part, _ in step.transformers_:
        own = [names[place] for place in step._transformer_to_input_indices[title]]
        if own and part != "drop":
            after = {name.removeprefix(f"{title}__"): need for name, need in later.items()}
            found.append(column_needs(part, own, after))
    return _merged(found)


def _merged(found: list[dict[str, Need]]) -> dict[str, Need]:
    """Parts that were trained on different folds know different levels."""
    merged: dict[str, Need] = {}
    for name, need in (item for needs in found for item in needs.items()):
        known = merged.setdefault(name, need)
        if known.levels is not None and need.levels is not None:
            levels = [*dict.fromkeys([*known.levels, *need.levels])]
            dtype = np.result_type(known.levels, need.levels)
            merged[name] = replace(known, levels=np.array(levels, dtype))
        elif need.categorical:
            merged[name] = need
        elif not known.categorical:
            merged[name] = Need(known.numbers or need.numbers, known.text or need.text)
    return merged


def _xgboost(model: Any) -> Any:
    return model.get_booster() if hasattr(model, "get_booster") else model


def _of_booster(model: Any, names: list[str]) -> dict[str, Need]:
    needs = dict.fromkeys(names, Need(numbers=True))
    if booster_of(model) == "catboost":
        words = [*model.get_cat_feature_indices(), *model.get_text_feature_indices()]
        return needs | {names[place]: Need() for place in words}
    if booster_of(model) == "lightgbm":
        booster = getattr(model, "booster_", model)
        places = sorted(booster.params.get("categorical_column", ()))
        if not (known := booster.pandas_categorical):
            return needs
        if len(places) != len(known):  # It does not record which columns were ordered categories.
            return dict.fromkeys(names, Need())
        levels = dict(zip(places, known, strict=True))
    else:
        booster = _xgboost(model)
        kinds = booster.feature_types or ()
        levels = {place: None for place, kind in enumerate(kinds) if kind == "c"}
        if levels and booster.feature_names is None:  # An array holds the codes themselves.
            return needs
        with suppress(Exception):  # It keeps them from version 3.1, and shows them through pyarrow.
            stored = booster.get_categories(export_to_arrow=True).to_arrow() if levels else []
            levels = {place: stored[place][1].to_pylist() for place in levels}
    return needs | {
        names[place]: Need(levels=None if own is None else np.array(own, object), categorical=True)
        for place, own in levels.items()
    }
