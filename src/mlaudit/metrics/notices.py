"""Refusals of options, and warnings that point at the caller's own line."""

from __future__ import annotations

import sys
from typing import Any

from mlaudit.messages import InputError, Message, warn


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if not (value is None or isinstance(value, str | int)) or value not in choices:
        raise InputError(
            "metrics.choice", name=name, value=repr(value), choices=list(map(repr, choices))
        )


def warn_caller(key: str, **values: Any) -> None:
    frame, level = sys._getframe(), 2
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warn(key, stacklevel=level, **values)


def warn_undefined(metric: str, cause: str, **values: Any) -> None:
    """Say why the result of a metric, given by its key, is NaN."""
    message = Message(f"metrics.cause.{cause}", **values)
    warn_caller("metrics.undefined", metric=metric, cause=message)
