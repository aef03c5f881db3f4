"""The settings that an audit records, so that it can be run again."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Any

import numpy as np

from mlaudit.inputs.frames import has_columns
from mlaudit.inputs.joins import joined_tables
from mlaudit.inputs.trained import model_specs

# These change how a run goes, never its result.
_MECHANICS = {"jobs", "cache", "scheduler", "client", "progress", "lang"}
_ROW_BY_ROW = {"by", "score", "low_score", "pred", "proba", "confidence", "id", "label"}
_REPEATABLE = {"models", "drop", "allow", "threshold", *_ROW_BY_ROW}
_FILES = {"data", "test"}


def chosen_options(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that differ from their defaults, under their flags' names.

    Those that no flag could carry, such as arrays and estimators, are listed under ``objects``.
    """
    options: dict[str, Any] = {}
    # Without a table, such a list holds the user's rows, which no audit may record.
    repeatable = _REPEATABLE if has_columns(arguments["data"]) else _REPEATABLE - _ROW_BY_ROW
    for name, parameter in inspect.signature(function).parameters.items():
        value = arguments[name]
        value = value.item() if isinstance(value, np.generic) else value
        value = _rules(value) if name == "threshold" else value
        value = _classes(value) if name == "labels" else value
        listed = isinstance(value, list | tuple)
        if name in _MECHANICS or value is None or (listed and not value):
            continue
        flag = "model" if name == "models" else name
        if name in _FILES and isinstance(value, str | os.PathLike):
            options[flag] = PurePath(value).name
        elif name in _FILE_LISTS and (files := _FILE_LISTS[name](value)):
            options[flag] = files
        elif listed and name in repeatable and all(isinstance(item, str) for item in value):
            options[flag] = list(value)
        elif type(value) not in (str, int, float, bool):
            options.setdefault("objects", []).append(name)
        elif value != parameter.default:
            options[flag] = value
    options.pop("data", None)  # The audit's sources name it.
    return options


def _classes(given: Any) -> Any:
    """As the flag takes them, where a comma can part them."""
    if not isinstance(given, list | tuple) or any(re.search("[,，]", str(c)) for c in given):
        return given
    return ",".join(map(str, given))


def _rules(given: Any) -> Any:
    if isinstance(given, Mapping):
        return [f"{name}={rule}" for name, rule in given.items()]
    if isinstance(given, list | tuple):
        return given[0] if len(given) == 1 else list(map(str, given))
    return given


def _joined_files(join: Any) -> list[str] | None:
    """Without their folders. None if any table came as a frame."""
    from mlaudit.tables.join import stem_of

    tables = joined_tables(join)
    if not all(isinstance(table, str | os.PathLike) for table in tables.values()):
        return None
    return [f"{n}=" * (n != stem_of(path)) + PurePath(path).name for n, path in tables.items()]


def _model_files(fitted: Any) -> list[str] | None:
    """Without their folders, which may name a person. None if any model came as an object."""
    specs = list(model_specs(fitted))
    if not all(isinstance(spec, str | os.PathLike) for _, spec in specs):
        return None
    return [f"{name}=" * (name is not None) + PurePath(spec).name for name, spec in specs]


_FILE_LISTS: dict[str, Callable[[Any], list[str] | None]] = {
    "fitted": _model_files,
    "join": _joined_files,
}
