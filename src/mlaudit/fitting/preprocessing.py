"""The built-in preprocessing: any table, array or sparse matrix into numbers, learned in fit."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    StandardScaler,
    TargetEncoder,
)

from mlaudit.core.types import Floats, Values
from mlaudit.fitting.encoders import LevelEncoder, NumberEncoder
from mlaudit.fitting.layout import form_of

# Categories and words become dense columns, so their number is capped: for each column of the
# table, for all of them together, and in a long table by the memory that they take.
_MOST_LEVELS, _MOST_WORDS, _LEAST_WIDTH = 64, 300, 8
_MOST_COLUMNS, _MOST_CELLS = 1000, 50_000_000
_RARE_LEVEL_ROWS, _RARE_WORD_ROWS = 3, 5
_MOST_TARGET_ENCODED_CLASSES = 20
_MOST_DENSIFIED = 300
_CALENDAR = ("time", "month", "weekday", "hour")
# Chinese has no spaces, so each of its characters is a word.
_WORD = r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]{2,}"


class Preprocessor(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Imputes, scales and encodes.

    ``types`` names the columns to use and gives their types; it is None for a matrix.
    ``independent_rows`` allows steps that split the rows at random.
    ``dense`` says that the classifier cannot take a sparse matrix.
    """

    def __init__(
        self,
        types: dict[str, str] | None = None,
        independent_rows: bool = True,
        dense: bool = False,
    ) -> None:
        self.types = types
        self.independent_rows = independent_rows
        self.dense = dense

    def fit(self, features: Any, target: Any) -> Self:
        self.fit_transform(features, target)
        return self

    def fit_transform(self, features: Any, target: Any) -> Any:
        if self.types is not None:
            self.steps_ = self._for_table(self.types, features, target)
        elif form_of(features) == "sparse":
            self.steps_ = self._for_sparse(*features.shape)
        else:
            self.steps_ = _for_numbers(_flat)
        self.n_features_in_ = math.prod(features.shape[1:])
        with config_context(transform_output="default"):
            return self.steps_.fit_transform(features, target)

    def transform(self, features: Any) -> Any:
        with config_context(transform_output="default"):
            return self.steps_.transform(features)

    def get_feature_names_out(self, input_features: Any = None) -> Values:
        """Such as ``age=(missing)``, ``city=Paris``, ``joined (month)`` or ``note: late``."""
        if isinstance(self.steps_, _ByColumn):
            return np.array(self.steps_.get_feature_names_out(), dtype=object)
        if input_features is None:
            input_features = [f"x{place}" for place in range(self.n_features_in_)]
        return np.array(_names_after(self.steps_, list(input_features)), dtype=object)

    def scales(self) -> dict[str, float]:
        """For each standardised column, how many of its own units make one step."""
        parts = self.steps_.parts if isinstance(self.steps_, _ByColumn) else [(self.steps_, None)]
        return {
            name: float(scale)
            for steps, names in parts
            if isinstance(steps[-1], StandardScaler)
            for name, scale in zip(
                _names_after(steps, names) if names else self.get_feature_names_out(),
                steps[-1].scale_,
                strict=True,
            )
        }

    def _for_table(self, types: dict[str, str], frame: pl.DataFrame, target: Any) -> Any:
        def of_type(*kinds: str) -> list[str]:
            return [name for name, kind in types.items() if kind in kinds]

        texts, categories = of_type("text"), of_type("category")
        room = min(_MOST_COLUMNS, _MOST_CELLS // len(frame))
        width = max(_LEAST_WIDTH, room // max(1, len(categories) + len(texts)))
        most_levels = min(width, _MOST_LEVELS)
        parts = [
            (_for_numbers(_numbers), of_type("number", "boolean")),
            (_for_numbers(_calendar), of_type("date")),
            (make_pipeline(LevelEncoder(most_levels, _RARE_LEVEL_ROWS)), categories),
        ]
        if self.independent_rows and len(np.unique(target)) <= _MOST_TARGET_ENCODED_CLASSES:
            crowded = [name for name in categories if frame[name].n_unique() > most_levels]
            parts.append((_after(_levels, TargetEncoder(), StandardScaler()), crowded))
        for name in texts:
            words = TfidfVectorizer(
                token_pattern=_WORD,
                min_df=min(_RARE_WORD_ROWS, len(frame)),
                max_features=min(width, _MOST_WORDS),
            )
            parts.append((_after(_documents, words, FunctionTransformer(_dense)), [name]))
        return _ByColumn([(steps, names) for steps, names in parts if names])

    def _for_sparse(self, rows: int, columns: int) -> Any:
        steps = [MaxAbsScaler()]
        if self.dense:
            most = max(_LEAST_WIDTH, min(_MOST_DENSIFIED, _MOST_CELLS // rows))
            steps += [SelectKBest(_relevance, k=min(columns, most)), FunctionTransformer(_dense)]
        return _after(_finite_sparse, *steps)


@dataclass
class _ByColumn:
    """Like ``ColumnTransformer``, whose checks take longer than the work on a short table."""

    parts: list[tuple[Any, list[str]]]

    def fit_transform(self, frame: pl.DataFrame, target: Any) -> Floats:
        return np.hstack([steps.fit_transform(frame[names], target) for steps, names in self.parts])

    def transform(self, frame: pl.DataFrame) -> Floats:
        return np.hstack([steps.transform(frame[names]) for steps, names in self.parts])

    def get_feature_names_out(self) -> list[str]:
        return [name for steps, names in self.parts for name in _names_after(steps, names)]


def _names_after(steps: Any, names: list[str]) -> list[str]:
    for _, step in steps.steps:
        if isinstance(step, FunctionTransformer):
            if step.func is _calendar:
                names = [f"{name} ({part})" for name in names for part in _CALENDAR]
        elif isinstance(step, TfidfVectorizer):
            names = [f"{names[0]}: {word}" for word in step.get_feature_names_out()]
        elif isinstance(step, TargetEncoder):
            names = [f"{name} (rate)" for name in step.get_feature_names_out(names)]
        else:
            names = list(step.get_feature_names_out(names))
    return names


def _after(convert: Any, *steps: Any) -> Any:
    return make_pipeline(FunctionTransformer(convert), *steps)


def _for_numbers(convert: Any) -> Any:
    return _after(convert, NumberEncoder(), StandardScaler())


# Saved models name the functions below, so they keep their names and their behaviour.


def _flat(array: Any) -> Floats:
    numbers = np.asarray(array, dtype=float).reshape(len(array), -1)
    return np.where(np.isinf(numbers), np.nan, numbers)


def _numbers(frame: pl.DataFrame) -> Floats:
    if set(frame.dtypes) - {pl.Float64, pl.Int64}:  # On many columns, casting is most of the work.
        frame = frame.cast(pl.Float64)
    return _flat(frame.to_numpy())


def _calendar(frame: pl.DataFrame) -> Floats:
    parts = [
        part.cast(float).to_numpy()
        for dates in (column.dt for column in frame)
        for part in (dates.epoch("s"), dates.month(), dates.weekday(), dates.hour())
    ]
    return np.column_stack(parts)


def _levels(frame: pl.DataFrame) -> Values:
    return np.column_stack([column.cast(str).fill_null("").to_numpy() for column in frame])


def _documents(frame: pl.DataFrame) -> list[str]:
    # One word that every row has, since a vocabulary may not be empty.
    return [f"__ {text or ''}" for text in frame.to_series()]


def _finite_sparse(matrix: Any) -> Any:
    matrix = matrix.tocsr().astype(float)
    matrix.data[~np.isfinite(matrix.data)] = 0
    return matrix


def _relevance(matrix: Any, target: Any) -> Floats:
    used = np.flatnonzero(abs(matrix).sum(axis=0))
    scores = np.zeros(matrix.shape[1])
    scores[used] = f_classif(matrix[:, used], target)[0]
    return scores


def _dense(matrix: Any) -> Values:
    return matrix.toarray()
