"""What one fit arrived at: the parameters that a search chose, and a linear model's weights."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from mlaudit.fitting.fitted import Fitted

MOST_COEFFICIENTS = 20_000
_MOST_CLASSES = 10
# Their coefficients are for pairs of classes.
_ONE_AGAINST_ONE = ("SVC", "NuSVC")


@dataclass(frozen=True)
class FitDetails:
    """Plain JSON, so that the cache can keep it."""

    searched: dict[str, str] = field(default_factory=dict)
    features: list[str] = field(default_factory=list)
    coefficients: list[list[float]] = field(default_factory=list)
    """For the positive class, or else for each class: one for each feature, then the intercept."""
    scales: list[float] = field(default_factory=list)
    """What the built-in preprocessing divided each feature by."""
    penalty: str | None = None


class FinalStep(NamedTuple):
    classifier: Any
    features: list[str] | None
    """The names of the columns that it sees; None if a step does not give them."""
    searched: dict[str, Any]


def final_step(estimator: Any, names: list[str] | None) -> FinalStep:
    """Looks inside the pipelines and searches of an estimator fitted on columns ``names``."""
    searched: dict[str, Any] = {}
    while isinstance(estimator, Pipeline) or hasattr(estimator, "best_estimator_"):
        if isinstance(estimator, Pipeline):
            estimator, names = estimator[-1], names_after(estimator.steps[:-1], names)
        else:
            searched |= estimator.best_params_
            estimator = estimator.best_estimator_
    return FinalStep(estimator, names, searched)


def inspect_fit(fitted: Fitted, names: list[str] | None, scales: dict[str, float]) -> FitDetails:
    details = FitDetails()
    # These are conventions, which a user's class need not follow.
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        classifier, names, searched = final_step(fitted.estimator, names)
        details = FitDetails({key: _as_text(value) for key, value in searched.items()})
        if names is not None and (rows := _coefficients(classifier, fitted, len(names))):
            steps = [scales.get(name, 1.0) for name in names] if scales else []
            details = FitDetails(details.searched, names, rows, steps, _penalty(classifier))
    return details


def names_after(steps: Sequence[tuple[str, Any]], names: Any) -> list[str] | None:
    """The names of the columns that a pipeline's fitted steps give; None if one cannot tell."""
    try:
        for _, step in steps:
            if hasattr(step, "transform"):
                own = getattr(step, "feature_names_in_", None)
                names = step.get_feature_names_out(names if own is None else own)
        return [str(name) for name in names]
    except Exception:  # Few steps outside scikit-learn name their output.
        return None


def _coefficients(model: Any, fitted: Fitted, features: int) -> list[list[float]] | None:
    binary = fitted.classes == 2
    if not binary and (fitted.classes > _MOST_CLASSES or type(model).__name__ in _ONE_AGAINST_ONE):
        return None
    weights = np.atleast_2d(
        model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
    )
    shape = (1 if binary else fitted.classes, features)
    if weights.shape != shape or weights.size > MOST_COEFFICIENTS:
        return None
    rows = np.column_stack([weights, np.broadcast_to(model.intercept_, len(weights))])
    codes = [fitted.codes[label] for label in model.classes_.tolist()]
    rows = (rows if codes[1] else -rows) if binary else rows[np.argsort(codes)]
    return list(rows.tolist()) if np.isfinite(rows).all() else None


def _penalty(model: Any) -> str | None:
    """Such as ``L2, C=1``; empty for none, and None when unknown."""
    own = vars(model)
    key = next((key for key in ("C_", "C", "alpha_", "alpha") if key in own), None)
    if key is None:
        return None
    strength = float(np.mean(own[key]))
    kind, share = own.get("penalty", "l2"), own.get("l1_ratio_", own.get("l1_ratio"))
    if kind is None or strength in (0, math.inf):
        return ""
    if kind not in ("l1", "l2"):  # Logistic regression now says it by the share of L1 alone.
        share = float(np.mean([each or 0 for each in np.ravel(share)]))
        kind = {0: "l2", 1: "l1"}.get(share)  # type: ignore[call-overload]
    named = kind.upper() if kind else f"L1 + L2, l1_ratio={share:g}"
    return f"{named}, {key.rstrip('_')}={strength:.4g}"


def _as_text(value: Any) -> str:
    """Never with an address in memory, which would differ from run to run."""
    if isinstance(value, float | np.floating):
        return f"{value:.4g}"
    text = str(value) if isinstance(value, Real | str) else " ".join(repr(value).split())
    return getattr(value, "__name__", type(value).__name__) if " at 0x" in text else text[:200]
