"""The metrics by key. Import ``METRICS`` from ``core.formulas``, which fills it."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypeVar

from mlaudit.core.counts import ClassScores, Decisions, Forecast
from mlaudit.core.metric import Metric

Formula = TypeVar("Formula", bound=Callable[..., Any])


class Metrics(dict[str, Metric]):
    """By key. Any built-in metric can be looked up too, and ``top_K_accuracy`` for every K."""

    def __missing__(self, key: str) -> Metric:
        if found := TOP_K.fullmatch(key):
            return METRICS["top_k_accuracy"].with_options(k=int(found[1]))._replace(key=key)
        if self is METRICS:
            raise KeyError(key)
        return METRICS[key]


METRICS = Metrics()
TOP_K = re.compile(r"top_([1-9]\d{0,5})_accuracy")


def metric(**traits: Any) -> Callable[[Formula], Formula]:
    """Register a formula under its own name, with these fields of ``Metric``."""
    if traits["needs"] in (Forecast, Decisions, ClassScores):  # A mean of losses, one for each row.
        traits = {"higher_is_better": False, "needs_every_class": False, **traits}

    def register(formula: Formula) -> Formula:
        METRICS[formula.__name__] = Metric(formula.__name__, formula, **traits)
        return formula

    return register
