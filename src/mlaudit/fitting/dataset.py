"""The rows that a model is fitted and tested on, in the form that it reads."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import _safe_indexing

from mlaudit.core.types import Floats, Ints, Label, Values
from mlaudit.fitting.payloads import Payload, digest_of, pack
from mlaudit.resampling.folds import Strata

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Dataset:
    """The arrays run over the rows of ``features`` and then on over those of ``outside``."""

    features: Any
    """A frame, an array or a sparse matrix."""
    outside: Any
    """The test table's features, or None."""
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
    types: dict[str, str] | None = None
    """The columns' types, when the features are a table typed by mlaudit."""
    levels: int = 0
    """The number of different values in all columns of words together."""
    target_as_series: bool = False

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
        """Of ``features`` or ``outside``, when they are a typed table or a dense array."""
        import polars as pl

        if isinstance(features, pl.DataFrame):
            return features
        flat = np.asarray(features, dtype=float).reshape(len(features), -1)
        names = [f"x{place}" for place in range(flat.shape[1])]
        return pl.DataFrame(flat, names, orient="row", nan_to_null=True)

    def without(self, columns: Collection[str]) -> Dataset:
        """Likewise for typed tables and dense arrays."""

        def less(table: Any) -> Any:
            if table is None or self.types is not None:
                return table if table is None else table.drop(columns, strict=False)
            return self.as_frame(table).drop(columns).to_numpy()

        types = self.types and {n: kind for n, kind in self.types.items() if n not in columns}
        return replace(self, features=less(self.features), outside=less(self.outside), types=types)

    def take(self, rows: Ints) -> Any:
        """The features of rows that all lie in one of the two tables."""
        if rows[0] < self.own_rows:
            return take_rows(self.features, rows)
        return take_rows(self.outside, rows - self.own_rows)

    def strata(self, rows: Ints) -> Strata:
        ranks = np.argsort(sorted(range(len(self.classes)), key=self.classes.__getitem__))
        return Strata(ranks[self.truth], self.group, self.time).among(rows)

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
    return _safe_indexing(features, rows)
