"""Copies of a user's model that share nothing with it, and that can be cloned in turn."""

from __future__ import annotations

import copy
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from mlaudit.fitting.parts import booster_of, parts_of, trained_parts


def detached(model: Any) -> Any:
    """A copy as it stands, trained or not, with what ``clone`` would lose or refuse put right."""
    own = _deep_copy(model)
    for part in [] if own is model else list(parts_of(own, stop=_is_frozen)):
        if _is_catboost(part):
            settings = {name: _uncopied(value) for name, value in part.get_params().items()}
            part.__sklearn_clone__ = partial(part.__class__, **settings)
        elif isinstance(part, BaseEstimator) and not _is_frozen(part):
            _freeze_prefit(part)
    return own


def fresh_copy(model: Any) -> Any:
    """Like ``clone``, which hands back the very same object where a part asks for that."""
    cloned = clone(model, safe=False)
    return _deep_copy(cloned) if any(map(_clones_itself, parts_of(cloned))) else cloned


def restrain_boosters(model: Any) -> None:
    """Unless told otherwise, these take every core, and CatBoost writes to the current folder."""
    for part in parts_of(model, stop=_is_frozen):
        if _is_catboost(part) and not part.is_fitted():
            asked = part.get_params()
            part.set_params(thread_count=asked.get("thread_count", 1))
            if not asked.keys() & {"allow_writing_files", "train_dir", "save_snapshot"}:
                part.set_params(allow_writing_files=False)
        elif booster_of(part) == "lightgbm" and (getattr(part, "n_jobs", 1) or -1) < 0:
            part.set_params(n_jobs=1)


def _is_frozen(part: Any) -> bool:
    return isinstance(part, FrozenEstimator)


def _is_catboost(part: Any) -> bool:
    return booster_of(part) == "catboost" and hasattr(part, "fit")


def _clones_itself(part: Any) -> bool:
    usual = BaseEstimator.__sklearn_clone__
    return getattr(type(part), "__sklearn_clone__", usual) is not usual


def _deep_copy(model: Any) -> Any:
    """The model itself if it holds something that cannot be copied, such as a lock."""
    try:
        # A frozen part would answer with the ``__deepcopy__`` of what it wraps, and so thaw.
        frozen = filter(_is_frozen, parts_of(model, stop=_is_frozen))
        memo = {id(part): FrozenEstimator(_deep_copy(part.estimator)) for part in frozen}
        return copy.deepcopy(model, memo)
    except Exception:  # An object's own __reduce__ may raise anything.
        return model


def _freeze_prefit(part: Any) -> None:
    """``cv="prefit"`` and ``prefit=True`` ask for trained members, which ``clone`` would reset."""

    def kept(member: Any) -> Any:
        return (
            member if _is_frozen(member) or not trained_parts(member) else FrozenEstimator(member)
        )

    own = vars(part)
    if own.get("prefit") is True or (isinstance(own.get("cv"), str) and own["cv"] == "prefit"):
        if "estimator" in own:
            part.estimator = kept(part.estimator)
        if "estimators" in own:
            part.estimators = [(name, kept(member)) for name, member in part.estimators]


class _Uncopied:
    """CatBoost's ``get_params`` returns copies, and ``clone`` insists on the very same objects."""

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class _UncopiedList(_Uncopied, list[Any]):
    pass


class _UncopiedDict(_Uncopied, dict[Any, Any]):
    pass


def _uncopied(value: Any) -> Any:
    if isinstance(value, dict):
        return _UncopiedDict(value)
    if isinstance(value, np.ndarray):
        return _UncopiedList(value.tolist())
    return _UncopiedList(value) if isinstance(value, list | tuple) else value
