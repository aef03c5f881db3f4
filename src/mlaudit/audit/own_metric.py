"""The user's own function or scorer as a metric, with traits that are found by trying it."""

from __future__ import annotations

import inspect
import math
import re
import threading
import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from mlaudit.core.counts import Cells, ClassScores
from mlaudit.core.formulas import METRICS
from mlaudit.core.metric import Metric
from mlaudit.core.records import Task
from mlaudit.core.types import Floats, Ints, Values
from mlaudit.messages import InputError
from mlaudit.stats.groups import GOLDEN_RATIO
from mlaudit.stats.validation import metric_key

# The jackknife takes a call for each pair of classes, and the bootstrap 200 in all.
_MOST_CLASSES_FOR_JACKKNIFE = 15
_MOST_ROWS_WRITTEN_OUT = 20_000
# A metric of scores may rest on a few of the rows, such as the highest ones.
_SHARE_OF_ROWS_FOR_SCORES = 0.5
# Subgroups are measured on threads, for which neither the function nor the warning filter is made.
_ONE_CALL = threading.Lock()


@dataclass(frozen=True)
class OwnFunction:
    name: str
    function: Callable[..., Any]
    output: str
    """The field of a model's ``Output`` that it is given."""
    keywords: dict[str, Any] = field(default_factory=dict)
    sign: int | None = None
    """A scorer's, which is -1 where lower is better."""
    scikit_learn: bool = False
    """It takes the scores of the class that sorts last, unless it has a ``pos_label``."""


def read_own_function(given: Any) -> OwnFunction:
    """From a function, a ``make_scorer`` scorer, or ``module:attr`` for either."""
    if isinstance(given, str):
        from mlaudit.fitting.loading import load_attribute

        try:
            given = load_attribute(given)
        except Exception as error:  # Importing runs the user's code.
            raise InputError("own_metric.not_loaded", spec=given, cause=repr(error)) from error
    if not callable(given):
        raise InputError("own_metric.not_a_function", kind=type(given).__name__)
    # A scorer can be called only on a model, and has no public view of its parts.
    is_scorer = hasattr(given, "_score_func")
    function, keywords = (given._score_func, given._kwargs) if is_scorer else (given, {})
    while isinstance(function, partial):
        if function.args:
            raise InputError("own_metric.bound_arguments")
        keywords = function.keywords | keywords
        function = function.func
    name = re.sub(r"\W", "", getattr(function, "__name__", type(function).__name__))
    library = getattr(function, "__module__", "").partition(".")[0] in ("sklearn", "mlaudit")
    if is_scorer:
        methods = np.ravel(given._response_method).tolist()
        output = {("predict",): "predicted", ("predict_proba",): "probabilities"}.get(
            tuple(methods), "scores"
        )
    else:
        output = _output_of(function, name if library else None)
    sign = given._sign if is_scorer else None
    name = "custom" if name == "lambda" else name
    return OwnFunction(name, function, output, dict(keywords), sign, is_scorer or library)


def own_metric(own: OwnFunction, task: Task, weighted: bool, taken: Collection[str]) -> Metric:
    """Perfect and wholly wrong answers show which way is better, and whether it has a range."""
    formula = OwnFormula(own, task)
    if weighted and not _takes(own.function, "sample_weight", or_any=True):
        raise InputError("own_metric.no_weights", name=own.name)
    classes = len(task.classes)
    even = np.arange(classes).repeat(10 if classes < 100 else 2)
    uneven = np.append(even, np.zeros(len(even), int))
    best, worst = (
        [formula.tried(y, (y + off) % classes) for y in (even, uneven)] for off in (0, 1)
    )
    if len({*best, *worst}) == 1 and {*formula.signature()} == {*best}:
        raise InputError("own_metric.constant", name=own.name, classes=task.classes)
    higher = best[0] > worst[0] if abs(best[0] - worst[0]) > 0 else own.sign != -1
    if own.sign is not None and higher != (own.sign == 1):
        raise InputError("own_metric.direction", name=own.name, flag=higher)
    mixed = (even + (np.arange(len(even)) % 3 == 0)) % classes
    once, twice = (formula.tried(np.tile(even, n), np.tile(mixed, n)) for n in (1, 2))
    total = bool(once) and math.isclose(twice, 2 * once, rel_tol=0.01)
    lowest, highest = (-math.inf, math.inf) if total else _range(best, worst)
    in_cells = own.output == "predicted" and not task.multilabel
    jackknife = in_cells and classes <= _MOST_CLASSES_FOR_JACKKNIFE
    share = 1.0 if in_cells else _SHARE_OF_ROWS_FOR_SCORES
    return Metric(
        f"own_{own.name}" if own.name in taken else own.name,
        formula,
        Cells if in_cells else ClassScores,
        reads=own.output,
        higher_is_better=higher,
        lowest=lowest,
        highest=highest,
        method=None if jackknife else "bootstrap",
        prior_size=lambda sizes: float(sizes.min() if classes == 2 else sizes.sum() / 2) * share,
        pooled=total,
        total=total,
    )


def _range(best: list[float], worst: list[float]) -> tuple[float, float]:
    """The usual ones, if perfect answers reach the same end whatever the classes' shares."""
    if np.allclose(best, 1) and np.allclose(worst, 0):
        return 0.0, 1.0
    if np.allclose(best, 1) and -1 - 1e-9 <= min(worst) <= max(worst) < 0:
        return -1.0, 1.0
    if np.allclose(best, 0, atol=1e-3) and np.allclose(worst, 1, atol=1e-3):
        return 0.0, 1.0
    return -math.inf, math.inf


class OwnFormula:
    """Calls the function on the user's own labels."""

    def __init__(self, own: OwnFunction, task: Task) -> None:
        self.own, self.keywords, self.multilabel = own, dict(own.keywords), task.multilabel
        classes = task.classes
        no_answer = "" if isinstance(classes[0], str) else min(classes) - 1  # type: ignore[operator]
        self.classes, self.answers = np.array(classes), np.array([*classes, no_answer])
        self.order = np.argsort(self.classes)
        of_one_class = (
            self.keywords.get("average", "binary") == "binary" or own.output != "predicted"
        )
        if task.positive is not None and of_one_class and _takes(own.function, "pos_label"):
            self.keywords.setdefault("pos_label", task.positive)
        scored = self.keywords.get("pos_label", max(classes) if own.scikit_learn else task.positive)
        self.flipped = scored != task.positive

    def __call__(self, given: Cells | ClassScores) -> float:
        if isinstance(given, ClassScores):
            return self._call(*given)
        many = given.mass.sum() > _MOST_ROWS_WRITTEN_OUT
        if given.mass.dtype.kind == "f" or (many and self._weights_count_as_rows):
            return self._call(given.truth, given.predicted, given.mass.astype(float))
        return self._written_out(given)

    def _written_out(self, cells: Cells) -> float:
        return self._call(cells.truth.repeat(cells.mass), cells.predicted.repeat(cells.mass), None)

    @cached_property
    def _weights_count_as_rows(self) -> bool:
        """Then one weighted row can stand for a cell's many. A function may ignore its weights."""
        if not _takes(self.own.function, "sample_weight"):
            return False
        classes = len(self.classes)
        truth = np.arange(classes).repeat(2)
        predicted = (truth + np.arange(len(truth)) % 2) % classes
        mass = 2 + (np.arange(1, len(truth) + 1) * GOLDEN_RATIO % 1 * 4000 / classes).astype(int)
        with suppress(InputError):
            plain = self._written_out(Cells(truth, predicted, mass, classes))
            return math.isclose(self._call(truth, predicted, mass * 1.0), plain, rel_tol=1e-12)
        return False

    def signature(self) -> list[float]:
        """Its values on fixed, uneven answers, which tell it from another of the same name."""
        classes = len(self.classes)
        truth = np.append(np.arange(classes).repeat(2), np.arange(200) ** 2 // 7 % (2 * classes))
        truth[truth >= classes] = 0
        noise = np.arange(len(truth) * classes).reshape(-1, classes) ** 2 * GOLDEN_RATIO % 1 + 0.01
        hits = truth[:, None] == np.arange(classes)
        return [self._of_shares(truth, noise + gap * hits) for gap in (0.2, 0.5)]

    def tried(self, truth: Ints, predicted: Ints) -> float:
        return self._of_shares(truth, (predicted[:, None] == np.arange(len(self.classes))) + 1e-6)

    def _of_shares(self, truth: Ints, weights: Floats) -> float:
        """With the kind of answer that it reads made from a weight for each row and class."""
        shares, predicted = weights / weights.sum(axis=1, keepdims=True), weights.argmax(axis=1)
        if self.multilabel:
            truth, predicted = (
                np.eye(len(self.classes), dtype=np.int8)[c] for c in (truth, predicted)
            )
        elif len(self.classes) == 2:
            shares = shares[:, 1]
        return self._call(truth, predicted if self.own.output == "predicted" else shares, None)

    def _call(self, truth: Ints, answers: Values, weight: Floats | None) -> float:
        own, classes = self.own, len(self.classes)
        if self.multilabel:
            given = answers.copy()
        elif own.output == "predicted":
            answered = self.answers if answers.max(initial=0) == classes else self.classes
            given = answered[answers]
        elif answers.ndim == 2:
            given = answers[:, self.order]
        else:
            given = (own.output == "probabilities") - answers if self.flipped else answers.copy()
        true = truth.copy() if self.multilabel else self.classes[truth]
        keywords = self.keywords | ({} if weight is None else {"sample_weight": weight})
        try:
            with _ONE_CALL, warnings.catch_warnings(action="ignore"):
                value = float(own.function(true, given, **keywords))
        except ZeroDivisionError:
            return math.nan
        except Exception as error:
            present = truth.any(axis=0).sum() if self.multilabel else len(np.unique(truth))
            if present < classes:  # as in a small fold or group
                return math.nan
            raise InputError("own_metric.failed", name=own.name, cause=repr(error)) from error
        return value if math.isfinite(value) else math.nan


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except (TypeError, ValueError):  # a compiled function may not say
        return {}


def _takes(function: Callable[..., Any], name: str, or_any: bool = False) -> bool:
    parameters = _parameters(function)
    return name in parameters or (
        or_any and any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    )


def _output_of(function: Callable[..., Any], known_name: str | None) -> str:
    """Predicted classes, unless its name or that of its second argument asks for more."""
    with suppress(InputError):
        if known_name:
            return METRICS[metric_key(known_name)].output
    second = [*_parameters(function), "", ""][1].lower()
    return "probabilities" if "prob" in second else "scores" if "score" in second else "predicted"
