"""The ``models`` argument, in all its forms, as named estimators and built-in names."""

from __future__ import annotations

import os
import re
import sys
from collections import Counter
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from mlaudit.fitting.built_in import BASELINE, BLEND, DEFAULTS, NAMES, blend_members
from mlaudit.fitting.copying import detached, fresh_copy, restrain_boosters
from mlaudit.fitting.errors import describe
from mlaudit.fitting.loading import load_attribute
from mlaudit.fitting.parts import BOOSTERS, trained_parts
from mlaudit.fitting.reproducibility import fill_seeds
from mlaudit.fitting.screening import ScreenedClassifier
from mlaudit.messages import InputError

# Families of classifiers, by module, from the simplest to explain and run.
_FAMILIES = (
    ("sklearn.dummy",),
    ("sklearn.linear_model", "sklearn.discriminant_analysis"),
    ("sklearn.naive_bayes",),
    ("mlaudit.fitting.splines",),
    ("sklearn.tree",),
    ("sklearn.svm",),
    ("sklearn.neighbors",),
    ("sklearn.ensemble._forest", "sklearn.ensemble._bagging"),
    ("sklearn.ensemble", *BOOSTERS, "mlaudit.fitting.boosting", "mlaudit.fitting.screening"),
    ("sklearn.neural_network",),
    ("mlaudit.fitting.blend",),
)
_FILE = re.compile(r"(?i)\.(pkl|pickle|joblib|sav)(\.\w+)?$")


@dataclass(frozen=True)
class Choice:
    model: Any
    """A built-in model's name, or a seeded copy of the user's estimator."""
    prefitted: list[str] = field(default_factory=list)
    """The classes of the parts that stay as they were trained before the audit."""
    refitted: bool = False
    """It came with trained parts that the copy has forgotten."""

    @property
    def built_in(self) -> str | None:
        return self.model if isinstance(self.model, str) else None


def choose(models: Any, seed: int) -> dict[str, Choice]:
    if models is None:
        models = DEFAULTS
    if isinstance(models, Mapping):
        chosen = {str(name): _resolve(spec, seed) for name, spec in models.items()}
    else:
        chosen = {}
        for spec in models if isinstance(models, list | tuple) else [models]:
            if not (isinstance(spec, str) and spec in chosen and spec in NAMES):
                choice = _resolve(spec, seed)
                name = spec if isinstance(spec, str) else description(choice.model)
                chosen[unused_name(name.rpartition(":")[2], chosen)] = choice
    if not chosen:
        raise InputError("model.none")
    built_in = [choice.built_in for choice in chosen.values() if choice.built_in]
    if built_in and BASELINE not in built_in:
        return {unused_name(BASELINE, chosen): Choice(BASELINE), **chosen}
    return chosen


def default_choices(classes: int) -> dict[str, Choice]:
    return {name: Choice(name) for name in (BASELINE, *blend_members(classes), BLEND)}


def description(estimator: Any) -> str:
    classifier = _classifier(estimator)
    if isinstance(classifier, ScreenedClassifier):
        return f"ScreenedClassifier({description(classifier.estimator)}, keep={classifier.keep})"
    return type(classifier).__name__


def complexity(estimator: Any) -> float | None:
    module = type(_classifier(estimator)).__module__
    return next((rank for rank, family in enumerate(_FAMILIES) if module.startswith(family)), None)


def _classifier(estimator: Any) -> Any:
    if isinstance(estimator, Pipeline):
        return _classifier(estimator.steps[-1][1])
    if isinstance(estimator, FrozenEstimator) or type(estimator).__name__.endswith("SearchCV"):
        return _classifier(estimator.estimator)
    return estimator


def unused_name(name: str, taken: Mapping[str, Any]) -> str:
    numbered = (f"{name}_{number}" for number in range(2, len(taken) + 3))
    return next(free for free in (name, *numbered) if free not in taken)


def _resolve(spec: Any, seed: int) -> Choice:
    if isinstance(spec, os.PathLike) or (isinstance(spec, str) and _names_a_file(spec)):
        raise InputError("trained.not_for_models", path=os.fspath(spec))
    if isinstance(spec, str) and ":" not in spec:
        if spec not in NAMES:
            raise InputError("model.unknown", name=spec, known=list(NAMES))
        return Choice(spec)
    name = spec if isinstance(spec, str) else getattr(spec, "__name__", type(spec).__name__)
    try:
        # Standard output may be carrying the audit's JSON.
        with redirect_stdout(sys.stderr):
            estimator = load_attribute(spec) if isinstance(spec, str) else spec
            if isinstance(estimator, type) or (callable(estimator) and not _can_fit(estimator)):
                estimator = estimator()
            estimator = detached(estimator)
            trained = Counter(trained_parts(estimator))
            estimator = fresh_copy(estimator)
            kept = Counter(trained_parts(estimator))
        restrain_boosters(estimator)
        fill_seeds(estimator, seed)
        regressor = hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)
    except (Exception, SystemExit) as error:  # The user's module may raise anything.
        raise InputError("model.not_loaded", name=name, cause=describe(error)) from error
    if regressor or not _can_fit(estimator):
        raise InputError("model.not_a_classifier", name=name, type=description(estimator))
    return Choice(estimator, sorted(kept), bool(trained - kept))


def _names_a_file(spec: str) -> bool:
    """Told without opening it, since that would run its code."""
    return spec not in NAMES and (os.path.isfile(spec) or bool(_FILE.search(spec)))  # noqa: PTH113


def _can_fit(estimator: Any) -> bool:
    # By dir, since an unfitted ensemble may hide the predict that it will have.
    return {"fit", "predict"} <= {*dir(estimator), *dir(type(_classifier(estimator)))}
