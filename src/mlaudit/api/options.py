"""The settings that an audit records, so that it can be run again."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Any

# These change how a run goes, never its result.
_MECHANICS = {"data", "jobs", "cache", "scheduler", "client", "progress"}


def chosen_options(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that differ from their defaults and that a flag could carry."""
    options: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        value = arguments[name]
        value = value.name if isinstance(value, PurePath) else value
        names = isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
        if name in _MECHANICS or parameter.kind is parameter.POSITIONAL_ONLY:
            continue
        if names and value and name not in ("target", "label", "groups", "fold", "time"):
            options[name] = list(value)
        elif type(value) in (str, int, float, bool) and value != parameter.default:
            options[name] = value
    return options
