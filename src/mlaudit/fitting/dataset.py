"""The rows that a model is fitted and tested on, in the form that it reads."""

from __future__ import annotations

import warnings
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from sklearn.model_selection import PredefinedSplit
from sklearn.utils import _safe_indexing

from mlaudit.core.types import Floats, Ints, Label, Values
from mlaudit.fitting.layout import Layout
from mlaudit.fitting.payloads import Payload, digest_of, pack
from mlaudit.fitting.reproducibility import seeded
from mlaudit.resampling.folds import Strata


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """The arrays run over the rows of ``features`` and then on over those of ``test_features``."""

    features: Any
    """A frame, an array or a sparse matrix."""
    test_features: Any = None
    layout: Layout
    """How rows are put into the form of ``features``."""
    truth: Ints
    classes: list[Label]
    labels: Values
    """Each class as the user's own data spells it."""
    position: Ints
    """Where each row stood in its table, as given."""
    given_rows: int
    """How many rows the training table had, counting those left out."""
    weight: Floats | None = None
    group: Ints | None = None
    time: Ints | None = None
    target_as_series: bool = False

    @property
    def types(self) -> dict[str, str] | None:
        """The columns' types, when the features are a table typed by mlaudit."""
        like = self.layout.like if self.layout.typed else None
        return None if like is None else {name: each.kind for name, each in like.columns.items()}

    @property
    def tables(self) -> list[Any]:
        return [table for table in (self.features, self.test_features) if table is not None]

    @property
    def own_rows(self) -> int:
        return int(self.features.shape[0])

    @property
    def columns(self) -> list[str]:
        """A matrix's columns are called x0, x1..., as in scikit-learn."""
        if hasattr(type(self.features), "columns"):
            return [str(name) for name in self.features.columns]
        shape = self.features.shape
        return [f"x{place}" for place in range(shape[1] if len(shape) == 2 else 0)]

    def as_frame(self, features: Any) -> pl.DataFrame:
        """Of ``features`` or ``test_features``, when they are a typed table or a dense array."""
        if isinstance(features, pl.DataFrame):
            return features
        flat = np.asarray(features, dtype=float).reshape(len(features), -1)
        names = [f"x{place}" for place in range(flat.shape[1])]
        return pl.DataFrame(flat, names, orient="row", nan_to_null=True)

    def without(self, columns: Collection[str]) -> Dataset:
        """Likewise for typed tables and dense arrays."""
        if self.layout.like is None:
            layout = self.layout
            own, *test = (self.as_frame(table).drop(columns).to_numpy() for table in self.tables)
        else:
            kept = [name for name in self.columns if name not in columns]
            layout = Layout("polars", kept, self.layout.like.select(kept))
            own, *test = (table[kept] for table in self.tables)
        return replace(self, features=own, test_features=test[0] if test else None, layout=layout)

    def take(self, rows: Ints) -> Any:
        """The features of rows that all lie in one of the two tables."""
        if rows[0] < self.own_rows:
            return take_rows(self.features, rows)
        return take_rows(self.test_features, rows - self.own_rows)

    def strata(self, rows: Ints | None = None) -> Strata:
        """Of the training table's rows, unless others are given."""
        rows = np.arange(self.own_rows) if rows is None else rows
        ranks = np.argsort(sorted(range(len(self.classes)), key=self.classes.__getitem__))
        return Strata(ranks[self.truth], self.group, self.time).among(rows)

    def user_folds(self, cv: Any, rows: Ints, seed: int) -> list[tuple[Ints, Ints]]:
        """The training and test rows of the user's splitter, or of ready-made indexes."""
        with seeded(seed), warnings.catch_warnings(action="ignore"):
            if hasattr(cv, "split") and not isinstance(cv, PredefinedSplit):
                group, place = None if self.group is None else self.group[rows], rows
                pairs = cv.split(self.take(rows), self.labels[self.truth[rows]], group)
            else:
                # Indexes count the rows as the user gave them, with those held or left out.
                pairs = cv.split() if hasattr(cv, "split") else cv
                place = np.full(self.given_rows, -1)
                place[self.position[rows]] = rows
            placed = [(place[np.asarray(train)], place[np.asarray(test)]) for train, test in pairs]
        return [(train[train >= 0], test[test >= 0]) for train, test in placed]

    @cached_property
    def payload(self) -> Payload | None:
        return pack(self)

    @cached_property
    def digest(self) -> str:
        """Of all that a fit can see."""
        return digest_of(*self.__getstate__().values())

    def forget_payload(self) -> None:
        """It is as large as the data, and an audit keeps its data for a later refit."""
        vars(self).pop("payload", None)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def take_rows(features: Any, rows: Ints) -> Any:
    # scikit-learn goes by way of narwhals, which looks at every column.
    return features[rows] if isinstance(features, pl.DataFrame) else _safe_indexing(features, rows)
