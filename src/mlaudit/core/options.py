"""Handing an audit's arguments to the steps that use them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from mlaudit.messages import say

P = ParamSpec("P")
T = TypeVar("T")

Arguments = Mapping[str, Any]
"""Those of ``audit_models`` or ``audit_scores``, by name."""

# What scikit-learn's users type first.
_OUR_KEYWORDS = {
    "random_state": "seed",
    "n_jobs": "jobs",
    "scoring": "metric",
    "pos_label": "positive",
    "sample_weight": "weight",
    "n_splits": "cv",
    "n_repeats": "repeats",
    "language": "lang",
}


def options_for(kind: type, arguments: Arguments) -> dict[str, Any]:
    """The arguments that a step's dataclass of options has a field for."""
    return {field.name: arguments[field.name] for field in fields(kind) if field.name in arguments}


def naming_our_keywords(function: Callable[P, T]) -> Callable[P, T]:
    """For a keyword of scikit-learn's, the ``TypeError`` names the one to use here."""

    @wraps(function)
    def call(*args: P.args, **keywords: P.kwargs) -> T:
        for given in keywords.keys() & _OUR_KEYWORDS:
            if (ours := _OUR_KEYWORDS[given]) in inspect.signature(function).parameters:
                name = function.__name__
                raise TypeError(say("audit.other_keyword", "en", name=name, given=given, ours=ours))
        return function(*args, **keywords)

    return call
