"""What the checks of a table share: coding and crossing its columns."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mlaudit.core.types import Ints, Values
from mlaudit.resampling.splits import Splits

LIFT = 0.05
"""The least gain in AUC from a fault that counts as changing the result."""
FEWEST_OF_A_CLASS = 5

_GLANCE = 200


def spread_rows(count: int, most: int) -> Ints:
    """Up to ``most`` of that many rows. They are drawn at random, as a file may have a period."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def numbers(frame: pl.DataFrame) -> Values:
    """A line for each column, with NaN for what is missing. Words are numbered in sorted order."""
    coded = [
        pl.nth(place).rank("dense") if kind == pl.String else pl.nth(place).to_physical()
        for place, kind in enumerate(frame.dtypes)
        if not kind.is_numeric()
    ]
    frame = frame.with_columns(coded) if coded else frame
    values = np.array(frame.to_numpy().T, dtype=float, order="C")
    values[np.isinf(values)] = np.nan
    return values


def possible_keys(frame: pl.DataFrame, distinct: float = 0) -> list[str]:
    """Columns of words or whole numbers in which that share of a few rows is ``distinct``."""
    if frame.is_empty():
        return []
    values = np.sort(numbers(frame[spread_rows(len(frame), _GLANCE)]), axis=1)
    whole = ~(values > np.floor(values)).any(axis=1)
    varied = (np.diff(values, axis=1) > 0).sum(axis=1) + 1 >= distinct * values.shape[1]
    varied |= (np.abs(values) > 2**53).any(axis=1)  # Floats cannot tell these apart.
    columns = zip(frame.columns, frame.dtypes, whole & varied, strict=True)
    return [name for name, kind, fit in columns if fit and (kind == pl.String or kind.is_numeric())]


def as_enum(words: pl.Series) -> pl.Series:
    """Numbers a long column in sorted order several times sooner than ranking its words does."""
    return words.cast(pl.Enum(words.unique().drop_nulls().sort()))


def ranks(cells: pl.Series) -> Values:
    """Equal cells get equal codes from 0, in sorted order; missing ones get -1."""
    codes = as_enum(cells).to_physical() if cells.dtype == pl.String else cells.rank("dense") - 1
    return codes.cast(pl.Int64).fill_null(-1).to_numpy()


def dense_ranks(values: Values) -> Values:
    """For each line of a matrix, codes from 1 in sorted order; 0 is missing."""
    order = values.argsort(axis=1)
    rises = np.diff(np.take_along_axis(values, order, axis=1), axis=1, prepend=-np.inf) > 0
    codes = np.empty(values.shape, np.int32)
    np.put_along_axis(codes, order, rises.cumsum(axis=1, dtype=np.int32), axis=1)
    return np.where(np.isnan(values), 0, codes)


def binned(codes: Ints, bins: int, ordered: bool) -> Values:
    """Dense ranks as quantiles, or as the commonest levels and a rest; 0 is still missing."""
    sizes = np.bincount(codes)[1:]
    if not ordered:
        common = np.argsort(-sizes, kind="stable")[:bins]
        common = common[sizes[common] > 1]
        table = np.full(len(sizes), len(common))
        table[common] = np.arange(len(common))
    elif len(sizes) > bins:
        table = (sizes.cumsum() - sizes // 2 - 1) * bins // sizes.sum()
    else:
        return codes
    return np.append(0, table + 1)[codes]


def cross_table(first: Ints, second: Ints) -> Values:
    width = int(second.max()) + 1
    cells = first.astype(np.int64) * width + second
    return np.bincount(cells, minlength=(int(first.max()) + 1) * width).reshape(-1, width) * 1.0


class Agreement(NamedTuple):
    excess: float
    """How far rows of one key agree in class: 0 is as by chance, and 1 is always."""
    noise: float
    """The standard error of that, were it 0."""
    share: float
    """The largest share of any class's rows whose key occurs again."""


def class_agreement(key: Ints, truth: Ints) -> Agreement:
    """``key`` holds codes from 0."""
    sizes = np.bincount(key)
    cell = key.astype(np.int64) * (int(truth.max()) + 1) + truth
    _, cell, alike = np.unique(cell, return_inverse=True, return_counts=True)
    repeated = sizes[key] > 1
    totals = np.bincount(truth)
    repeats = np.bincount(truth[repeated], minlength=len(totals))
    agreeing = np.bincount(
        truth[repeated], ((alike[cell] - 1) / (sizes[key] - 1).clip(1))[repeated], len(totals)
    )
    judged = (repeats >= 10) & (totals < len(truth))
    if not judged.any():
        return Agreement(0.0, 1.0, 0.0)
    chance = totals[judged] / len(truth)
    excess = (agreeing[judged] / repeats[judged] - chance) / (1 - chance)
    noise = np.sqrt(2 * np.sum(1 / (sizes[key][repeated] - 1))) / np.count_nonzero(repeated)
    return Agreement(excess.mean(), noise, (repeats[judged] / totals[judged]).max())


def linked(first: Ints, second: Ints, size: int) -> Ints:
    """For each of ``size`` items, the lowest item that a chain of those pairs links it to."""
    links = coo_array((np.ones(len(first)), (first, second)), (size, size))
    _, lowest, part = np.unique(connected_components(links, directed=False)[1], True, True)
    return np.asarray(lowest[part])


def crossing(key: Ints, splits: Splits) -> float:
    """The share of the first folds' test rows whose key is also among their training rows."""
    seen = [np.isin(key[fold.test], key[fold.train], kind="table") for fold in splits.folds[:10]]
    return float(np.concatenate(seen).mean())
