"""What a model raised, as an audit records it."""

from __future__ import annotations

import re

from mlaudit.core.records import Failure

_LONGEST_TEXT = 300
# Clock times, folders, addresses, stack traces and dumps of the data: none belongs in an audit.
_NOISE = re.compile(
    r"\[\d\d:\d\d:\d\d\] |(?<![\w:/])(?:[A-Za-z]:)?(?:[/\\][\w.@+-]+)+[/\\](?=\w)| at 0x[0-9a-f]+"
    r"|(?:Stack trace:|array=|Below are more details).*"
)


class NotFiniteError(ValueError):
    """The method that is its argument returned NaN or infinity."""


def failure_of(error: BaseException) -> Failure:
    if isinstance(error, NotFiniteError):
        return Failure("not_finite", None, str(error))
    return Failure("raised", None, describe(error))


def describe(error: BaseException) -> str:
    """An exception or warning as one short line that is the same on every run."""
    text = _NOISE.sub("", " ".join(str(error).split())).strip()
    short = text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"
    return f"{type(error).__name__}: {short}" if short else type(error).__name__
