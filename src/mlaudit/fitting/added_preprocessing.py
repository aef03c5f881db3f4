"""Preprocessing for a user's model that turns out unable to read the table."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from mlaudit.core.records import Failure
from mlaudit.fitting.built_in import with_preprocessing
from mlaudit.fitting.column_encoder import ColumnEncoder
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.layout import form_of
from mlaudit.fitting.model import Model
from mlaudit.fitting.pairwise import is_pairwise
from mlaudit.fitting.parts import BOOSTERS, parameters, refers_to_columns, trained_parts

# What libraries raise over a cell that they cannot read.
_BAD_CELL = ("ValueError", "TypeError", "CatBoostError", "LightGBMError", "XGBoostError")


def needs_preprocessing(model: Model, failure: Failure, typed: Dataset) -> bool:
    """Whether the table may be what it failed on."""
    estimator = model.estimator
    if model.built_in or not _is_bare(estimator) or is_pairwise(estimator):
        return False
    if trained_parts(estimator):  # They know the columns only as they were.
        return False
    if failure.kind != "raised":
        return failure.kind == "not_finite" and _has_missing(typed)
    if _has_missing(typed) or {*(typed.types or {}).values()} - {"number", "boolean"}:
        # The first gap or word may turn up only in a later fold, or in the hold-out.
        return failure.fold == 1 or failure.cause.startswith(_BAD_CELL)
    # LightGBM and XGBoost also refuse some column names.
    return failure.fold == 1 and model.free_of_user_code and bool(typed.types)


def preprocessed(model: Model, typed: Dataset) -> Model:
    estimator = model.estimator
    if not refers_to_columns(estimator):
        return Model(with_preprocessing(estimator, typed), typed, model.seed, preprocessing="usual")
    takes_missing = not model.libraries.isdisjoint(BOOSTERS) or (
        model.free_of_user_code and get_tags(estimator).input_tags.allow_nan
    )
    steps = [("prepare", ColumnEncoder(fill=not takes_missing)), ("model", estimator)]
    return replace(model, estimator=Pipeline(steps), preprocessing="in_place")


def _is_bare(estimator: Any) -> bool:
    """Whether it has no preprocessing of its own."""
    parts = [estimator, *parameters(estimator).values()]
    return not any(hasattr(part, "steps") for part in parts)


def _has_missing(typed: Dataset) -> bool:
    if typed.types is not None:
        return any(column.has_nulls() for table in typed.tables for column in table)
    cells = (one.data if form_of(one) == "sparse" else np.asarray(one) for one in typed.tables)
    return not all(np.isfinite(values).all() for values in cells)
