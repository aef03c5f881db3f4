"""A model that was trained before the audit, used as it is.

``load`` opens one. ``features`` takes its columns from a table, and ``output`` gives its answers.
"""

from __future__ import annotations

import os
import re
import sys
import warnings
from collections.abc import Collection
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from sklearn.base import RegressorMixin, is_classifier, is_regressor
from sklearn.exceptions import InconsistentVersionWarning, NotFittedError
from sklearn.utils.validation import check_is_fitted

from mlaudit.core.labels import decode, encode
from mlaudit.core.predictions import Output
from mlaudit.core.types import Label
from mlaudit.fitting.answers import (
    answers,
    booster_classes,
    is_native_booster,
    offers_probabilities,
    refusal,
)
from mlaudit.fitting.errors import describe
from mlaudit.fitting.export import AuditedClassifier
from mlaudit.fitting.inspection import final_step
from mlaudit.fitting.layout import Layout
from mlaudit.fitting.loading import load_attribute, load_file
from mlaudit.fitting.needs import Need, column_needs, input_columns, unwrapped
from mlaudit.fitting.parts import booster_of, library_of
from mlaudit.fitting.trained_features import Prepared, prepare
from mlaudit.messages import InputError, Message
from mlaudit.tables import Table
from mlaudit.tables.source import source_name

_FEW_ROWS = 20
_ATTRIBUTE = re.compile(r"[\w.-]{2,}:[\w.]+|\w:\w+")
_SUFFIXES = re.compile(r"(?<=.)(\.[A-Za-z]\w*)?(\.(gz|bz2|xz|lzma|z|lz4))?$")


@dataclass(frozen=True, eq=False)
class Trained:
    name: str
    """Its file's stem, its attribute or its class, unless the user gave another."""
    estimator: Any
    classes: list[Label] | None
    """None for a plain object that does not list them."""
    shown: dict[Any, int]
    """From each of the estimator's own labels to its place in ``classes``."""
    names: list[str] | None = None
    """Of the columns that it was trained on; None if it kept none."""
    width: int | None = None
    """How many those were; None if it does not say."""
    needs: dict[str, Need] = field(default_factory=dict)
    """For the columns that it uses, which are called x0, x1... if they had no names."""
    layout: Layout | None = None
    """Like the next two, only a model that mlaudit saved has it."""
    positive: Label | None = None
    threshold: float | None = None
    saved_with: str | None = None
    """The version of scikit-learn that pickled it, if that is not the one running."""

    @property
    def columns(self) -> list[str] | None:
        """Those that a table must have; None if it takes them by their order."""
        return self.names and [name for name in self.names if name in self.needs]

    @property
    def classifier(self) -> Any:
        """The last step."""
        return _classifier(self.estimator)

    @property
    def has_probabilities(self) -> bool:
        return offers_probabilities(self.estimator)

    def features(self, table: Table, frame: Any = None, others: Collection[str] = ()) -> Prepared:
        """The table's kept rows as the model reads them.

        ``table`` must not have been read with ``only_named``. ``frame`` is the user's own frame
        that it was made from, if any. A model that has no ``columns`` gets all but the ``others``.
        """
        return prepare(self, table, frame, others)

    def output(self, features: Any, codes: list[int] | None = None, count: int = 0) -> Output:
        """Its answers, in terms of ``classes``, or with these ``codes`` among ``count`` classes.

        With two classes, the vectors are for the code 1. A model that gives only probabilities
        then has no ``predicted``.
        """
        assert self.classes is not None
        codes = codes or [*range(len(self.classes))]
        coded = {label: codes[place] for label, place in self.shown.items()}
        try:
            output = answers(self.estimator, features, coded, count or len(codes))
        except NotFittedError:
            raise InputError("trained.unfitted", name=self.name) from None
        except (Exception, SystemExit) as error:  # The user's model may raise anything.
            cause = _cause(error, self.saved_with)
            raise InputError("trained.failed", name=self.name, cause=cause) from error
        if self.threshold is None or (score := output.decision_score) is None:
            return output
        if codes[1] == 0:  # The threshold is on the other class's score.
            return replace(output, predicted=1 - np.asarray(self.output(features).predicted))
        return replace(output, predicted=(score >= self.threshold).astype(np.int16))

    def refusal(self, features: Any) -> BaseException | None:
        """What it raises on the first few rows, if anything."""
        return refusal(self.estimator, features[:_FEW_ROWS])

    def with_classes(self, classes: list[Label]) -> Trained:
        """For one that does not list them: the class of each column of its probabilities."""
        return replace(self, classes=classes, shown={c: place for place, c in enumerate(classes)})


def load(spec: Any, name: str | None = None) -> Trained:
    """From a pickle or joblib file, ``module:attr`` or the object itself.

    Opening a file runs its code, so ``spec`` must be what the user named as a model.
    """
    model, saved_with = spec, None
    if isinstance(spec, str | os.PathLike):
        model, stem, saved_with = _open(spec)
        name = name or stem
    saved = model if isinstance(model, AuditedClassifier) else None
    estimator = unwrapped(model if saved is None else getattr(saved, "estimator_", saved.estimator))
    name = name or type(_classifier(estimator)).__name__
    try:
        _check_classifier(name, estimator)
        found = _foreign(name, estimator) if saved is None else _saved(name, estimator, saved)
    except InputError:
        raise
    except NotFittedError:
        raise InputError("trained.unfitted", name=name) from None
    except Exception as error:  # Its attributes may be those of another version.
        raise InputError("trained.failed", name=name, cause=_cause(error, saved_with)) from error
    return replace(found, saved_with=saved_with)


def _open(spec: str | os.PathLike[str]) -> tuple[Any, str, str | None]:
    """The object, a name for it, and the other version of scikit-learn that saved it."""
    text = os.path.expanduser(spec)  # noqa: PTH111
    is_file = os.path.isfile(text)  # noqa: PTH113 (pathlib raises if the name is too long)
    if not is_file and not _ATTRIBUTE.fullmatch(text):
        raise InputError("trained.no_file", path=os.fspath(spec))
    failure = None
    # Standard output may be carrying the audit's JSON.
    with redirect_stdout(sys.stderr), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model = load_file(Path(text)) if is_file else load_attribute(text)
            if (
                not is_file
                and callable(model)
                and (isinstance(model, type) or not _predicts(model))
            ):
                model = model()
        except (Exception, SystemExit) as error:  # A pickle or a module may raise anything.
            failure = error
    versions = (w.message for w in caught if isinstance(w.message, InconsistentVersionWarning))
    saved_with = next((each.original_sklearn_version for each in versions), None)
    if isinstance(failure, InputError):
        raise failure
    if failure is not None:
        key = "trained.not_opened" if is_file else "trained.not_imported"
        raise InputError(key, path=os.fspath(spec), cause=_cause(failure, saved_with)) from failure
    stem = _SUFFIXES.sub("", source_name(text)) if is_file else text.rpartition(":")[2]
    return model, stem, saved_with


def _cause(error: BaseException, saved_with: str | None) -> Message | str:
    if saved_with is None:
        return describe(error)
    versions = {"saved": saved_with, "running": sklearn.__version__}
    return Message("trained.other_version", cause=describe(error), **versions)


def _classifier(estimator: Any) -> Any:
    while (last := unwrapped(final_step(estimator, None).classifier)) is not estimator:
        estimator = last
    return estimator


def _predicts(model: Any) -> bool:
    return bool({"predict", "predict_proba"} & {*dir(model), *dir(type(_classifier(model)))})


def _check_classifier(name: str, estimator: Any) -> None:
    last = _classifier(estimator)
    kind = type(last).__name__
    if isinstance(last, type) or not _predicts(last):
        raise InputError("trained.not_a_model", name=name, type=kind)
    known = library_of(last) == "sklearn" or booster_of(last)
    if known and hasattr(last, "fit"):
        if is_regressor(last) or not (is_classifier(last) or booster_of(last) == "catboost"):
            raise InputError("trained.not_a_classifier", name=name, type=kind)
        check_is_fitted(last)
    elif isinstance(last, RegressorMixin):
        raise InputError("trained.not_a_classifier", name=name, type=kind)


def _foreign(name: str, estimator: Any) -> Trained:
    own = getattr(estimator, "classes_", None)
    last = _classifier(estimator)
    if is_native_booster(last):
        if not (count := booster_classes(last)):
            raise InputError("trained.not_a_classifier", name=name, type=type(last).__name__)
        own = range(count)
    if own is not None and len(own) and np.ndim(own[0]):
        raise InputError("trained.several_labels", name=name)
    labels = [] if own is None else np.asarray(own).tolist()
    classes = None if own is None else list(decode(encode(labels, "classes_")))
    shown = {label: place for place, label in enumerate(labels)}
    return _with_columns(Trained(name, estimator, classes, shown))


def _saved(name: str, estimator: Any, saved: AuditedClassifier) -> Trained:
    classes, layout = list(decode(encode(saved.labels, "classes_"))), saved.layout
    positive = classes[1] if len(classes) == 2 else None
    found = Trained(name, estimator, classes, saved.codes_)
    found = replace(found, layout=layout, positive=positive, threshold=saved.threshold)
    if layout.like is None:
        return _with_columns(found)
    names = layout.like.needed
    return replace(found, names=names, width=len(names), needs=dict.fromkeys(names, Need()))


def _with_columns(model: Trained) -> Trained:
    names, width = input_columns(model.estimator)
    keys = names or [f"x{place}" for place in range(width or 0)]
    needs = column_needs(model.estimator, keys, {}) if keys else {}
    return replace(model, names=names, width=width, needs=needs)
