"""Refusals of options, and the warning that a metric is undefined."""

from __future__ import annotations

from typing import Any

from mlaudit.messages import InputError, Message, warn


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if not (value is None or isinstance(value, str | int)) or value not in choices:
        raise InputError(
            "metrics.choice", name=name, value=repr(value), choices=list(map(repr, choices))
        )


def warn_undefined(metric: str, cause: str, **values: Any) -> None:
    """Say why the result of a metric, given by its key, is NaN."""
    message = Message(f"metrics.cause.{cause}", **values)
    warn("metrics.undefined", metric=metric, cause=message)
