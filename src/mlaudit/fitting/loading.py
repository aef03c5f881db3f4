"""Opening a saved model of any release, and the files and modules that hold users' own."""

from __future__ import annotations

import os
import pickle
import sys
from dataclasses import replace
from importlib import import_module, invalidate_caches
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import joblib

from mlaudit.fitting.errors import describe
from mlaudit.fitting.export import AuditedClassifier
from mlaudit.messages import InputError
from mlaudit.tables.parsed import Notation
from mlaudit.tables.schema import ColumnType, Schema

# The classes that 0.1.0's pickles name and that have since gone, with what takes their state.
# No new class may take one of these names.
_FORMER_CLASSES = {
    ("mlaudit.tables.table", "Table"): SimpleNamespace,
    ("mlaudit.tables.table", "Origin"): SimpleNamespace,
    ("mlaudit.tables.reading", "Style"): Notation,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _FORMER_CLASSES.get((module, name)) or super().find_class(module, name)


def load_model(path: str | os.PathLike[str]) -> AuditedClassifier:
    """Open a model that ``--save-model`` wrote, in this release or an earlier one.

    The file is a pickle, and opening a pickle can run any code: load only files that you trust.
    It needs the version of scikit-learn that saved it, and the model's own libraries.

    Args:
        path: The saved model.

    Returns:
        The fitted classifier, with its preprocessing and its threshold.

    Examples:
        >>> import pathlib, pickle, tempfile, mlaudit
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> best = mlaudit.audit_models(X, y, models="logistic", cv=3).best_model()
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "model.pkl")
        ...     _ = path.write_bytes(pickle.dumps(best))
        ...     mlaudit.load_model(path).predict(X[:2]).tolist()
        [0, 0]
    """
    try:
        with open(os.path.expanduser(path), "rb") as file:  # noqa: PTH111, PTH123
            model = _Unpickler(file).load()
    except OSError as error:
        raise InputError("audit.unreadable", path=str(path), cause=error.strerror) from None
    except Exception as error:  # A pickle may raise anything.
        raise InputError("model.not_opened", path=str(path), cause=describe(error)) from error
    if not isinstance(model, AuditedClassifier):
        raise InputError("model.not_saved_model", path=str(path), type=type(model).__name__)
    like: Any = model.layout.like
    if isinstance(like, SimpleNamespace):  # 0.1.0 kept a table of made-up rows for the schema.
        types = {c.name: ColumnType.of(c, like.types[c.name], like.style) for c in like.frame}
        schema = Schema(types, list(types), delimiter=like.origin.delimiter)
        model.layout = replace(model.layout, like=schema)
    return model


def load_file(path: Path) -> Any:
    """Whatever pickle or joblib wrote, compressed or not."""
    _search_current_folder()
    try:
        return joblib.load(path)
    except (ImportError, AttributeError) as error:
        if "'mlaudit." not in str(error):
            raise
    return load_model(path)  # It names classes of an earlier release.


def load_attribute(spec: str) -> Any:
    """What ``module:attr`` names."""
    module, _, attribute = spec.rpartition(":")
    _search_current_folder()
    return attrgetter(attribute)(import_module(module.removesuffix(".py")))


def _search_current_folder() -> None:
    # Last, so that a stray file there hides no library; and for good, as workers need it too.
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    invalidate_caches()
