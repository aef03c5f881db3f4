"""The rows that a model is fitted and tested on, in the form that it reads."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from mlaudit.core.types import Floats, Ints, Label, Values
from mlaudit.fitting.parcels import Parcel, digest_of, pack
from mlaudit.fitting.splits import Strata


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

    def take(self, rows: Ints) -> Any:
        """The features of rows that all lie in one of the two tables."""
        if rows[0] < self.own_rows:
            return take_rows(self.features, rows)
        return take_rows(self.outside, rows - self.own_rows)

    def strata(self, rows: Ints) -> Strata:
        ranks = np.argsort(sorted(range(len(self.classes)), key=self.classes.__getitem__))
        return Strata(ranks[self.truth], self.group, self.time).among(rows)

    @cached_property
    def parcel(self) -> Parcel | None:
        return pack(self)

    @cached_property
    def digest(self) -> str:
        """Of all that a fit can see."""
        return digest_of(*self.__getstate__().values())

    def forget_parcel(self) -> None:
        """It is as large as the data, and an audit keeps its data for a later refit."""
        vars(self).pop("parcel", None)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def take_rows(features: Any, rows: Ints) -> Any:
    return _safe_indexing(features, rows)
