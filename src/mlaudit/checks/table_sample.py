"""A bounded sample of a table, coded once for the screens and the quick models."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from mlaudit.checks.columns import FEWEST_OF_A_CLASS, dense_ranks, numbers
from mlaudit.checks.words import word_indicators
from mlaudit.core.types import Flags, Ints, Values
from mlaudit.fitting.layout import form_of

_MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 3000, 400, 1_000_000
_MOST_CLASSES = 30
_FEWEST_KEYS = 150
_MOST_SPARSE_COLUMNS = 1000
_FEWEST_TEXTS, _MOST_TEXT_COLUMNS = 20, 10


def largest_classes(truth: Ints) -> Ints:
    """The codes of those that are judged, in order."""
    sizes = np.bincount(truth)
    classes = np.argsort(-sizes, kind="stable")[:_MOST_CLASSES]
    return np.sort(classes[sizes[classes] >= FEWEST_OF_A_CLASS])


def sample_rows(
    truth: Ints, rows: Ints, key: Ints | None, seed: int, most: int = _MOST_ROWS
) -> Ints:
    """About ``most`` of ``rows``, thinning the large classes first. Small keys stay whole."""
    random = np.random.default_rng(seed)
    if key is not None and len(rows) > most:
        _, first, unit = np.unique(key[rows], return_index=True, return_inverse=True)
        chance = _shares_kept(truth[rows], most)[truth[rows][first]].clip(_FEWEST_KEYS / len(first))
        rows = rows[(random.random(len(first)) < chance)[unit]]
        most += most // 4
    if len(rows) > most:
        rows = rows[random.random(len(rows)) < _shares_kept(truth[rows], most)[truth[rows]]]
    return rows


def _shares_kept(truth: Ints, most: int) -> Values:
    sizes = np.bincount(truth)
    quota = most / np.count_nonzero(sizes)
    quota += np.maximum(quota - sizes[sizes > 0], 0).sum() / np.count_nonzero(sizes > quota)
    return np.asarray(quota / sizes.clip(1))


@dataclass(frozen=True, eq=False)
class TableSample:
    rows: Ints
    classes: Ints
    """The table's code for each of the sample's classes."""
    truth: Ints
    """Places in ``classes``."""
    group: Ints | None
    names: list[str]
    codes: Ints
    """A line of dense ranks for each column; 0 is missing."""
    strings: dict[str, pl.Series]
    """The columns whose codes have no order."""

    @classmethod
    def draw(
        cls, table: Any, truth: Ints, rows: Ints, group: Ints | None, seed: int
    ) -> TableSample | None:
        """From a typed table or a matrix. None unless two classes are large enough to judge."""
        width = 1 if form_of(table) == "sparse" else int(np.prod(table.shape[1:]))
        most = int(np.clip(_MOST_CELLS // width, _LEAST_ROWS, _MOST_ROWS))
        rows = rows[np.isin(truth[rows], largest_classes(truth[rows]))]
        rows = sample_rows(truth, rows, group, seed, most)
        return cls.of(table[rows], truth, rows, group)

    @classmethod
    def of(cls, part: Any, truth: Ints, rows: Ints, group: Ints | None) -> TableSample | None:
        """``part`` holds just those ``rows`` of the table."""
        if len(rows) == 0 or len(largest_classes(truth[rows])) < 2:
            return None
        strings = {}
        if isinstance(part, pl.DataFrame):
            names, values = part.columns, numbers(part)
            kinds = zip(names, part.dtypes, strict=True)
            strings = {name: part[name] for name, kind in kinds if kind == pl.String}
        else:
            if form_of(part) == "sparse":
                filled = np.bincount(part.tocsr().indices, minlength=part.shape[1])
                part = part[:, np.argsort(-filled, kind="stable")[:_MOST_SPARSE_COLUMNS]].toarray()
            values = np.asarray(part, dtype=float).reshape(len(rows), -1).T
            values = np.ascontiguousarray(np.where(np.isinf(values), np.nan, values))
            names = [f"x{place}" for place in range(len(values))]
        classes, places = np.unique(truth[rows], return_inverse=True)
        own = None if group is None else np.unique(group[rows], return_inverse=True)[1]
        return cls(rows, classes, places, own, names, dense_ranks(values), strings)

    @cached_property
    def place(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def __getitem__(self, name: str) -> Ints:
        return np.asarray(self.codes[self.place[name]])

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.truth)

    @cached_property
    def targets(self) -> Values:
        """A 0/1 column for each class."""
        return np.eye(len(self.classes), dtype=np.float32)[self.truth]

    @cached_property
    def quantiles(self) -> Values:
        """The codes as shares of the rows, from 0 to 1. Missing cells come first."""
        width = int(self.codes.max()) + 1
        cells = self.codes + width * np.arange(len(self.codes))[:, None]
        sizes = np.bincount(cells.ravel(), minlength=width * len(cells)).reshape(-1, width)
        middles = (sizes.cumsum(axis=1) - sizes / 2) / len(self.rows)
        return np.asarray(middles.astype(np.float32).ravel()[cells])

    @cached_property
    def words(self) -> dict[str, Flags]:
        """For each column of free text, a line for each common word or pair of words."""
        texts = [
            cells
            for name, cells in self.strings.items()
            if self[name].max() >= _FEWEST_TEXTS
            and cells.str.contains(r"\S\s+\S+\s+\S|\p{Han}{5}").sum() >= cells.count() / 5
        ]
        return {cells.name: word_indicators(cells) for cells in texts[:_MOST_TEXT_COLUMNS]}

    @cached_property
    def _residuals(self) -> Values:
        means = self.quantiles @ self.targets / self.sizes.astype(np.float32)
        lines = self.quantiles - means[:, self.truth]
        return np.asarray(lines / np.linalg.norm(lines, axis=1, keepdims=True).clip(1e-3))

    def trials(self, place: int | None = None) -> float:
        """The number of rows that an AUC is worth: that class's against the rest, or the mean."""
        sizes = self.sizes
        if place is not None:
            sizes = np.array([sizes[place], sizes.sum() - sizes[place]])
        return float(2 * len(sizes) / (1 / sizes).sum())

    def folds(self, count: int, group: Ints | None, seed: int) -> Ints:
        """Each row's fold. The groups of each class are dealt out in turn."""
        unit = np.arange(len(self.rows)) if group is None else group
        _, first, unit = np.unique(unit, return_index=True, return_inverse=True)
        order = np.lexsort((np.random.default_rng(seed).random(len(first)), self.truth[first]))
        return np.asarray((order.argsort() % count)[unit])

    def correlations(self, name: str) -> dict[str, float]:
        """The size of the rank correlation of an ordered column with each other, within classes."""
        lines = self._residuals
        found = zip(self.names, np.abs(lines @ lines[self.place[name]]).tolist(), strict=True)
        return {other: size for other, size in found if other != name and other not in self.strings}
