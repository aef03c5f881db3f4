"""Rows as points, for the checks that look for rows made from other rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from mlaudit.checks.columns import as_enum, numbers, spread_rows
from mlaudit.core.types import Flags, Ints, Values
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.layout import form_of

_MOST_COLUMNS, _MOST_GLANCED_COLUMNS, _GLANCED_ROWS = 24, 200, 2000
_MOST_PAIRS = 2_000_000


@dataclass(frozen=True)
class Points:
    """Both tables' rows in the columns with the most distinct values. Arrays run over columns."""

    names: list[str]
    values: Values
    """A line for each column, in standard deviations from its mean. Missing cells are 0."""
    is_number: Flags
    distinct: Ints
    finest_step: Values
    usual_step: Values
    """The median gap between neighbouring values."""
    ordered: Values
    """A sample of each line of ``values``, sorted."""

    @classmethod
    def of(cls, data: Dataset) -> Points | None:
        """None for a sparse matrix, or when no column varies."""
        if form_of(data.features) == "sparse":
            return None
        names = data.columns or [
            f"x{n}" for n in range(np.prod(data.features.shape[1:], dtype=int))
        ]
        places = spread_rows(len(names), _MOST_GLANCED_COLUMNS)
        frame = _columns(data, places)
        glance = np.sort(numbers(frame[spread_rows(len(frame), _GLANCED_ROWS)]), axis=1)
        steps = [gaps[gaps > 0] for gaps in np.diff(glance, axis=1)]
        distinct = np.array([len(gaps) + 1 for gaps in steps])
        is_number = np.array([kind.is_numeric() for kind in frame.dtypes])
        # Copies may have been given free text, or a running number, of their own.
        whole = ~(glance > np.floor(glance)).any(axis=1)
        own = (distinct > glance.shape[1] * 0.99) & whole & (is_number.sum() > 2)
        kept = np.flatnonzero((distinct > 1) & ~own)
        kept = kept[np.lexsort((-distinct[kept], ~is_number[kept]))][:_MOST_COLUMNS]
        if not len(kept):
            return None
        frame = frame[:, kept.tolist()]
        values = numbers(frame.with_columns(as_enum(c) for c in frame if c.dtype == pl.String))
        spread = np.empty(len(kept))
        for place, line in enumerate(values):
            missing = np.isnan(line)
            size = np.abs(line[~missing]).max()  # Squares of huge numbers would overflow.
            line /= size
            line -= line[~missing].mean()
            line[missing] = 0
            line /= (deviation := line.std())
            spread[place] = size * deviation
        return cls(
            [names[place] for place in places[kept]],
            values,
            is_number[kept],
            distinct[kept],
            np.array([steps[place].min() for place in kept]) / spread,
            np.array([np.median(steps[place]) for place in kept]) / spread,
            np.sort(values[:, spread_rows(len(frame), _GLANCED_ROWS)], axis=1),
        )


def in_batches(probes: Ints, rows: int) -> list[Ints]:
    """Batches whose distances to that many rows fit in memory."""
    return np.array_split(probes, min(len(probes), len(probes) * rows // _MOST_PAIRS + 1))


def squared_distances(lines: Values, lengths: Values, probes: Ints) -> Values:
    """From each probe to every point, given a line for each column and the squared lengths."""
    distances = (-2 * lines[:, probes].T) @ lines
    distances += lengths
    distances += lengths[probes, None]
    return np.asarray(distances)


def _columns(data: Dataset, places: Ints) -> pl.DataFrame:
    parts = [
        table[:, places.tolist()]
        if isinstance(table, pl.DataFrame)
        else data.as_frame(np.asarray(table).reshape(len(table), -1)[:, places])
        for table in data.tables
    ]
    return pl.concat(parts, how="vertical_relaxed")
