"""What a user's model is made of: parts that are already trained, and references to columns."""

from __future__ import annotations

import dis
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from mlaudit.fitting.payloads import is_own

BOOSTERS = ("lightgbm", "xgboost", "catboost")
_SEVERAL = (list, tuple, set, dict, np.ndarray)
_ONLY_DATA = ("builtins", "numpy", "scipy", "pandas", "polars", "pyarrow", "logging", "threading")
# Any fit sets these, also one that learns nothing from the rows.
_NOT_LEARNED = ("n_features_in_", "feature_names_in_", "classes_")
_STARTING_MODELS = ("init_model", "xgb_model")
_ABOUT_COLUMNS = re.compile(r"feature|col(umn)?s?(_|$)|monoton|interaction_c|metric_params")
_NAMES_A_COLUMN = re.compile(r"(^|_)(col|column|feature)(_name|_index|_idx)?$|constraints$")


def library_of(part: Any) -> str:
    return type(part).__module__.partition(".")[0]


def booster_of(part: Any) -> str | None:
    """The boosting library that its class comes from, or inherits from."""
    libraries = (kind.__module__.partition(".")[0] for kind in type(part).__mro__)
    return next((name for name in libraries if name in BOOSTERS), None)


def parameters(estimator: Any) -> dict[str, Any]:
    """All parameters, those of nested estimators included; none for a plain object."""
    return dict(estimator.get_params()) if hasattr(estimator, "get_params") else {}


def transformers_of(pipeline: Any) -> list[Any]:
    """A pipeline's steps before the last, without those that are switched off."""
    return [step for _, step in pipeline.steps[:-1] if step not in (None, "passthrough")]


def parts_of(model: Any, stop: Callable[[Any], bool] = lambda part: False) -> Iterator[Any]:
    """Every object that the model holds or refers to, but not the insides of those to ``stop`` at.

    ``get_params`` would miss search grids, plain objects, bound methods and closures.
    """
    seen, waiting = {}, [model]
    while waiting:
        part = waiting.pop()
        if id(part) not in seen and not isinstance(part, str | int | float | ModuleType):
            seen[id(part)] = part
            yield part
            waiting += () if stop(part) else _held_by(part)


def trained_parts(model: Any) -> list[str]:
    """The class of each part that holds what an earlier fit learned."""
    trained = filter(_is_trained, parts_of(model, stop=_is_trained))
    return [type(p.estimator if isinstance(p, FrozenEstimator) else p).__name__ for p in trained]


def refers_to_columns(model: Any) -> bool:
    """Whether a parameter, or a value that a search will try, picks out or lists columns."""
    return any(
        (_ABOUT_COLUMNS.search(name) and isinstance(value, _SEVERAL) and len(value))
        or (_NAMES_A_COLUMN.search(name) and isinstance(value, str | int) and value != "auto")
        for name, value in settings_of(model)
    )


def settings_of(model: Any) -> Iterator[tuple[str, Any]]:
    """Each part's parameters by their own names, and each value in a search's grid."""
    for part in parts_of(model):
        if isinstance(part, type) or not hasattr(type(part), "fit"):
            continue
        own = part.get_params(deep=False) if booster_of(part) else _attributes(part)
        yield from own.items()
        grids = own.get("param_grid") or own.get("param_distributions") or ()
        for grid in [grids] if isinstance(grids, Mapping) else grids:
            for name, values in grid.items() if isinstance(grid, Mapping) else ():
                tried = values if isinstance(values, _SEVERAL) else ()
                yield from ((name.rpartition("__")[2], value) for value in tried)


def _attributes(part: Any) -> dict[str, Any]:
    return dict(getattr(part, "__dict__", {}))


def _held_by(part: Any) -> list[Any]:
    if isinstance(part, dict):
        return list(part.values())
    if isinstance(part, list | tuple | set | frozenset):
        return list(part)
    if isinstance(part, np.ndarray):
        return list(part.flat) if part.dtype == object else []
    if isinstance(part, MethodType):
        return [part.__self__, part.__func__]
    if isinstance(part, partial):
        return [part.func, part.args, part.keywords]
    if isinstance(part, FunctionType | type):
        module = part.__module__
        if module != "__main__" and not is_own(sys.modules.get(module)):
            return []
        if isinstance(part, type):
            return [*vars(part).values(), *part.__bases__]
        held = [part.__globals__.get(name) for name in _globals_read(part.__code__)]
        for cell in part.__closure__ or ():
            with suppress(ValueError):  # A variable of the enclosing function is not yet set.
                held.append(cell.cell_contents)
        return [*held, part.__defaults__, part.__kwdefaults__]
    return [] if library_of(part) in _ONLY_DATA else [type(part), *_attributes(part).values()]


def _globals_read(code: CodeType) -> Iterator[str]:
    """``inspect.getclosurevars`` would take ``self.model`` for a use of a global ``model``."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_read(inner)


def _is_trained(part: Any) -> bool:
    library, attributes = library_of(part), _attributes(part)
    if isinstance(part, FrozenEstimator):
        return True
    if library in BOOSTERS and type(part).__name__ == "Booster":
        return True
    if not hasattr(type(part), "fit"):
        return False
    if booster := booster_of(part):
        return bool(part.is_fitted() if booster == "catboost" else part.__sklearn_is_fitted__())
    if any(isinstance(attributes.get(name), str | os.PathLike) for name in _STARTING_MODELS):
        return True
    # Outside scikit-learn's conventions, learned state may go by any name.
    conventional = hasattr(part, "get_params")
    state = [
        name
        for name, value in attributes.items()
        if name not in _NOT_LEARNED
        and not name.startswith("__")
        and not _is_blank(value)
        and (name.endswith("_") or not (conventional or isinstance(value, str | int)))
    ]
    if not state or library == "sklearn":
        return bool(state)
    try:
        asked = inspect.signature(type(part)).parameters.keys() & attributes.keys()
        fresh = _attributes(type(part)(**{name: attributes[name] for name in asked}))
    except Exception:  # The constructor's arguments cannot be told from its attributes.
        return any(name.endswith("_") for name in state)
    return any(_is_blank(fresh.get(name)) for name in state)


def _is_blank(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biuf" and not value.any()
    return value is None or (isinstance(value, int | float | list | tuple | dict) and not value)
