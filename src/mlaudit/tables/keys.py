"""Pair the rows of two tables by a key, which each may spell in its own way."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from mlaudit.core.types import Ints
from mlaudit.messages import InputError
from mlaudit.tables.nested import as_text
from mlaudit.tables.numbers import whole_as_integers
from mlaudit.tables.words import tidy

# As Excel and doubles leave a long number: 1.23457E+18.
_ROUNDED = r"^-?[0-9](\.[0-9]+)?[eE]\+?(1[1-9]|[2-9][0-9])$"


@dataclass(frozen=True)
class Keys:
    """A table's key columns, with the cells as the file has them."""

    source: str
    columns: list[pl.Series]
    row_number: Callable[[int], int]

    def __len__(self) -> int:
        return len(self.columns[0])

    def spelt(self, spelling: Callable[[pl.Series], pl.Series]) -> Keys:
        return replace(self, columns=[spelling(cells) for cells in self.columns])

    @property
    def frame(self) -> pl.DataFrame:
        return pl.DataFrame({str(place): cells for place, cells in enumerate(self.columns)})

    def error(self, message: str, rows: pl.Series, **values: object) -> InputError:
        """About the first of these rows."""
        index = int(rows.arg_true()[0])
        return InputError(
            message,
            source=self.source,
            row=self.row_number(index),
            key=", ".join(str(as_written(cells[index : index + 1])[0]) for cells in self.columns),
            columns=[cells.name for cells in self.columns],
            rows=int(rows.sum()),
            **values,
        )


def match_keys(main: Keys, other: Keys) -> Ints | None:
    """For each of the main table's rows, the other's row; None if they are in the same order.

    Keys are compared as they are, then without padding, then as numbers. A looser spelling counts
    only if it still tells all the rows apart.
    """
    for spelling in _as_stored, as_written, as_number:
        left, right = main.spelt(spelling).frame, other.spelt(spelling).frame
        if len(left) != len(right) or left.dtypes != right.dtypes:
            continue
        if any(map(_has_blanks, (*left, *right))):
            break
        if left.equals(right):
            if _are_distinct(left):
                return None
        elif (order := _permutation(left, right)) is not None:
            return order
    raise _fault(main, other)


def as_written(cells: pl.Series) -> pl.Series:
    """As text, in which a blank is missing."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
        return pl.Series(cells.name, map(as_text, cells.to_list()), pl.String)
    text = _as_stored(cells).cast(pl.String)
    return tidy(text).replace("", None)


def as_number(cells: pl.Series) -> pl.Series:
    """As text in which 007, 7.0 and 7 are the same, and so are a day and its midnight."""
    return (
        as_written(cells)
        .str.replace(r"^(?:\+|(-))?0*([0-9]+(?:\.[0-9]*)?)$", "${1}${2}")
        .str.replace(r"^(-?[0-9]+)(?:\.0*|(\.[0-9]*[1-9])0+)$", "${1}${2}")
        .str.replace(r"^([0-9]{4}-[0-9]{2}-[0-9]{2})[T ]([0-9:]{8})(?:\.0+)?$", "${1} ${2}")
        .str.strip_suffix(" 00:00:00")
    )


def _as_stored(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        cells = whole_as_integers(cells.fill_nan(None))
    if cells.dtype.is_integer() and cells.dtype not in (pl.UInt64, pl.Int128, pl.UInt128):
        return cells.cast(pl.Int64)
    return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells


def _has_blanks(cells: pl.Series) -> bool:
    # Blank text sorts before every visible character.
    return cells.has_nulls() or (cells.dtype == pl.String and not str(cells.min()).strip())


def _are_distinct(keys: pl.DataFrame) -> bool:
    hashes = np.sort(keys.hash_rows().to_numpy())
    return bool((hashes[1:] != hashes[:-1]).all()) or keys.n_unique() == len(keys)


def _permutation(left: pl.DataFrame, right: pl.DataFrame) -> Ints | None:
    """None unless the rows pair up one to one. Sorting hashes is faster than a join."""
    with ThreadPoolExecutor(2) as pool:
        (hashes, ours), (other_hashes, theirs) = pool.map(_by_hash, (left, right))
    if not np.array_equal(hashes, other_hashes):
        return None
    order = np.empty(len(left), np.uint32)
    order[ours] = theirs
    ties = np.flatnonzero(hashes[1:] == hashes[:-1])
    if len(ties := np.union1d(ties, ties + 1)):
        found = _look_up(left[ours[ties]], right[theirs[ties]])
        if not np.array_equal(np.sort(found), np.arange(len(ties))):
            return None
        order[ours[ties]] = theirs[ties][found]
    return order if right[order].equals(left) else None


def _by_hash(keys: pl.DataFrame) -> tuple[Ints, Ints]:
    """The sorted hashes and their rows, which are packed into the low bits to avoid an argsort."""
    bits = len(keys).bit_length()
    packed = keys.hash_rows().to_numpy() << bits
    packed |= np.arange(len(keys), dtype=np.uint32)
    packed.sort()
    return packed >> bits, packed.astype(np.uint32) & (2**bits - 1)


def _look_up(left: pl.DataFrame, right: pl.DataFrame) -> Ints:
    """The right row for each left one, or -1."""
    numbered = right.with_row_index("row")
    found = left.join(numbered, on=left.columns, how="left", maintain_order="left")
    return found.get_column("row").cast(pl.Int32).fill_null(-1).to_numpy()


def _fault(main: Keys, other: Keys) -> InputError:
    for keys in main, other:
        written = keys.spelt(as_written)
        for cells in written.columns:
            if cells.has_nulls():
                return replace(keys, columns=[cells]).error("joins.blank_key", cells.is_null())
        for cells in written.columns:
            if (rounded := cells.str.contains(_ROUNDED)).mean() > 0.5:  # type: ignore[operator]
                return keys.error("joins.rounded_key", rounded)
        frame = written.frame
        if (again := ~frame.to_struct().is_first_distinct()).any():
            at = frame.with_row_index("row").join(frame.filter(again)[:1], on=frame.columns)["row"]
            return keys.error("joins.repeated_key", again, first=keys.row_number(min(at)))
    left, right = main.spelt(as_number).frame, other.spelt(as_number).frame
    if not (_are_distinct(left) and _are_distinct(right)):
        left, right = main.spelt(as_written).frame, other.spelt(as_written).frame
    absent = pl.Series(_look_up(left, right) < 0)
    if absent.all():
        example = ", ".join(other.spelt(as_written).frame.row(0))
        return main.error("joins.no_common_key", absent, other=other.source, example=example)
    if absent.any():
        return main.error("joins.missing_key", absent, other=other.source)
    return other.error("joins.missing_key", pl.Series(_look_up(right, left) < 0), other=main.source)
