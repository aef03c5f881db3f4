"""Refusals of options, and the warning that a metric is undefined."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from mlaudit.core.types import Flags
from mlaudit.messages import InputError, Message, warn


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if not (value is None or isinstance(value, str | int)) or value not in choices:
        raise InputError(
            "metrics.choice", name=name, value=repr(value), choices=list(map(repr, choices))
        )


def label_names(numbers: Iterable[Any]) -> list[Message]:
    """Columns of multilabel input, whose bare numbers could be taken for their values."""
    return [Message("metrics.label_number", number=int(number)) for number in numbers]


def rows_cause(cause: str, rows: Flags) -> Message:
    """Why the flagged rows of multilabel input have no value of their own."""
    count, first = int(np.count_nonzero(rows)), int(rows.argmax())
    return Message(f"metrics.row_cause.{cause}", count=count, position=first)


def warn_undefined(metric: str, cause: str, **values: Any) -> None:
    """Say why the result of a metric, given by its key, is NaN."""
    message = Message(f"metrics.cause.{cause}", **values)
    warn("metrics.undefined", metric=metric, cause=message)
