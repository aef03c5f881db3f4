"""What the audits' arguments may be, for editors and type checkers. Nothing imports this to run."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol, TypeAlias

from numpy.typing import ArrayLike


class Shaped(Protocol):
    """A pandas, polars or Dask frame or series, or a sparse matrix."""

    @property
    def shape(self) -> tuple[object, ...]: ...


class LazyFrame(Protocol):
    @property
    def collect(self) -> Callable[..., object]: ...


class Estimator(Protocol):
    @property
    def fit(self) -> Callable[..., object]: ...


class Splitter(Protocol):
    @property
    def get_n_splits(self) -> Callable[..., int]: ...


Data: TypeAlias = str | os.PathLike[str] | Shaped | LazyFrame | ArrayLike | Sequence[object]
Column: TypeAlias = str | int | Shaped | ArrayLike | Sequence[object]
"""A column's name, or its values."""
Columns: TypeAlias = Column | Mapping[str, Column]
"""One column or matrix, a list of names, or several columns by names of your own."""
Model: TypeAlias = str | Estimator | Callable[[], Estimator]
Models: TypeAlias = Model | Sequence[Model] | Mapping[str, Model]
Folds: TypeAlias = int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]]
