"""The arguments of ``mlaudit.stats``, checked and coded."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mlaudit.core.arrays import as_scores, as_weights, check_aligned, check_probabilities
from mlaudit.core.counts import BinCounts, Cells, ClassScores, Confusion, Forecast, Ranking
from mlaudit.core.formulas import METRICS
from mlaudit.core.labels import choose_positive, decode, encode, recode, take_rows, unite
from mlaudit.core.metric import Metric
from mlaudit.core.predictions import Output, Predictions, lead, like_probabilities
from mlaudit.core.registry import Metrics
from mlaudit.core.shards import Shards
from mlaudit.core.types import Flags, Label, Labels
from mlaudit.messages import InputError, warn
from mlaudit.stats.sample import Sample
from mlaudit.stats.thresholds import as_stored

MetricLike = str | Callable[..., float]
Classes = tuple[Label, ...]
_OF_OUTPUT = {"predicted": Confusion, "scores": Ranking, "probabilities": Forecast}
_MOST_CLASSES_FOR_JACKKNIFE = 100


def metric_key(name: str, known: Any = None) -> str:
    """Our key for a metric's name, as this package or scikit-learn spells it."""
    known = known or [key for key, metric in METRICS.items() if _stands_alone(metric)]
    key = str(name).strip().lower().replace("-", "_").replace(" ", "_").removesuffix("_score")
    if found := re.fullmatch(r"top_?([1-9]\d{0,5})(?:_accuracy)?", key):
        return f"top_{found[1]}_accuracy"
    if key not in METRICS:
        key = next((metric.key for metric in METRICS.values() if key in metric.aliases), key)
    if key not in known:
        raise InputError(
            "stats.metric_unknown", name=name, known=", ".join(known).replace("_k_", "_K_")
        )
    return key


def _stands_alone(metric: Metric) -> bool:
    return metric.needs is not BinCounts and not (
        metric.micro_of and metric.only_for == "multilabel"
    )


def check_ordered(key: str, classes: Sequence[Label]) -> None:
    """The alphabet is no order for grades such as low, medium and high."""
    if len(classes) > 2 and isinstance(classes[0], str):
        raise InputError("stats.unordered", metric=key, classes=list(classes))


def check_top_k(metric: Metric, classes: Sequence[Label]) -> None:
    if metric.needs is ClassScores and isinstance(metric.formula, partial):
        k = check_count(metric.formula.keywords["k"], "k", 1, 10**6)
        if len(classes) <= max(k, 2):
            raise InputError("stats.top_k", k=k, count=len(classes))


def for_classes(metric: Metric, classes: Sequence[Label]) -> Metric:
    """The jackknife calls a formula once for each cell, which is too often for many classes."""
    many = metric.needs is Cells and len(classes) > _MOST_CLASSES_FOR_JACKKNIFE
    return metric._replace(method="bootstrap") if many else metric


def check_level(level: Any) -> float:
    if not isinstance(level, numbers.Real) or not 0.5 < float(level) < 1:
        raise InputError("stats.level", level=level)
    return float(level)


def check_count(value: Any, what: str, least: int, most: int) -> int:
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise InputError("stats.count", what=what, value=value, least=least, most=most)
    return int(value)


def check_seed(seed: Any) -> int:
    return check_count(seed, "seed", 0, 2**32 - 1)


class ValidatedInput(NamedTuple):
    """Rows of one or two models, ready to be measured."""

    rows: Predictions
    sample: Sample
    classes: Classes
    y_true: Any
    given: dict[str, Any]
    """Like ``y_true``, as the caller gave them, which is how a metric function takes them."""
    kept: Flags | None
    """The rows of weight above zero, if any row lacks it."""


def validate(
    metric: MetricLike,
    y_true: Any,
    given: dict[str, Any],
    positive: Label | None,
    weight: Any,
    groups: Any,
    labels: Any = None,
    threshold: float | None = None,
    options: Mapping[str, Any] | None = None,
) -> ValidatedInput:
    """``given`` maps each model's argument name to its labels, scores or probabilities."""
    check_aligned(y_true=y_true, **given, weight=weight, groups=groups)
    if threshold is not None and (not isinstance(threshold, numbers.Real) or math.isnan(threshold)):
        raise InputError("stats.threshold_number", threshold=threshold)
    weights = None if weight is None else as_weights(weight, "weight")
    kept = None if weights is None or weights.all() else weights > 0
    if kept is not None and not kept.any():
        raise InputError("stats.no_weight")

    def keep(values: Any) -> Any:
        return values if kept is None else values[kept]

    def coded(values: Any, what: str) -> Labels:
        column = encode(values, what)
        return column if kept is None else take_rows(column, kept)

    truth = coded(y_true, "y_true")
    group = None if groups is None else coded(groups, "groups").codes
    classes, outputs = truth.classes, {}
    needs = _OF_OUTPUT[METRICS[metric].output] if isinstance(metric, str) else Confusion
    if threshold is not None and needs is not Confusion:
        warn("stats.threshold_unused", metric=metric)
    if threshold is not None or needs is not Confusion:
        binary_only = needs is Confusion or METRICS[str(metric)].binary_only
        listed = _listed(labels, classes)
        classes = _order_classes(classes, listed, positive, binary_only, symmetric=False)
        for what, values in given.items():
            scores = keep(as_scores(values, what, columns_allowed=True))
            outputs[what] = _score_output(scores, what, needs, classes, listed, threshold)
    elif isinstance(metric, str):
        truth, *columns = unite(truth, *(coded(v, what) for what, v in given.items()))
        traits = METRICS[metric]
        listed = _listed(labels, truth.classes)
        if traits.only_for == "ordered" and labels is None:
            check_ordered(metric, listed)
        symmetric = not traits.per_class and traits.only_for != "options"
        classes = _order_classes(
            truth.classes, listed, positive, traits.binary_only, symmetric=symmetric
        )
        for what, column in zip(given, columns, strict=True):
            outputs[what] = Output(recode(column, classes).codes)
    elif positive is not None or labels is not None:
        name = "labels" if positive is None else "positive"
        raise InputError("stats.function_setting", name=name)
    rows = Predictions(recode(truth, classes).codes, outputs, keep(weights), group)
    metrics = Metrics()
    if isinstance(metric, str) and METRICS[metric].closed_form:
        settings = dict(options or {})
        for option, value in settings.items():
            if METRICS[metric].stakes and np.ndim(value):  # an amount for each row
                check_aligned(y_true=y_true, **{option: value})
                rows.amounts[option], settings[option] = keep(as_weights(value, option)), option
        metrics[metric] = for_classes(METRICS[metric].with_options(**settings), classes)
        check_top_k(metrics[metric], classes)
    sample = Sample(Shards([rows]), max(len(classes), 2), metrics)
    return ValidatedInput(rows, sample, classes, y_true, given, kept)


def _listed(labels: Any, found: Classes) -> Classes:
    return found if labels is None else decode(encode(labels, "labels"))


def _order_classes(
    found: Classes, classes: Classes, positive: Any, binary_only: bool, *, symmetric: bool
) -> Classes:
    """The classes; when there are two, the negative one first."""
    if not set(found) <= set(classes) or len(set(classes)) < len(classes):
        raise InputError("stats.labels", found=found, labels=classes)
    if len(classes) > 2:
        if positive is not None or binary_only:
            raise InputError("stats.two_classes", classes=classes)
        return classes
    chosen = choose_positive(sorted(classes), positive)
    if chosen is None and len(classes) < 2:  # the one class present may be the negative one
        chosen = positive
    if chosen is not None:
        return next((label for label in classes if label != chosen), math.nan), chosen
    if positive is None and symmetric:
        return classes
    raise InputError("stats.positive", classes=classes, positive=positive)


def _score_output(
    scores: Any, what: str, needs: type, classes: Classes, listed: Classes, threshold: float | None
) -> Output:
    """The columns of ``scores``, if it has any, are in the order of ``listed``."""
    if needs is Ranking and scores.dtype.kind in "iu" and np.abs(scores, dtype=float).max() > 2**53:
        scores = np.unique(scores, return_inverse=True)[1].reshape(scores.shape)  # floats would tie
    scores = scores.astype(float, copy=False)
    if needs is Forecast:
        check_probabilities(scores, what)
    columns = 1 if scores.ndim == 1 else scores.shape[1]
    if columns != len(listed) and (columns > 1 or len(classes) > 2):
        raise InputError("stats.columns", what=what, columns=columns, classes=listed)
    if columns == 2:
        column = listed.index(classes[1])
        plain = needs is Forecast or like_probabilities(scores)
        scores = scores[:, column] if plain else lead(scores, column)
    if needs is Ranking or needs is Forecast:
        return Output(None, scores, scores if needs is Forecast else None)
    assert threshold is not None
    return Output((scores >= as_stored(scores, threshold)).view(np.uint8))
