"""Rows of text cells with no header yet: what a text file and a worksheet have in common."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from mlaudit.core.records import Source

Row = Sequence[str]
Places = Mapping[int, type[pl.DataType]]
"""The columns to read, each with the type that is worth trying before text."""
HEAD_ROWS = 200
TAIL_ROWS = 20


@dataclass(frozen=True)
class Extent:
    """Where the data is."""

    start: int
    """The rows above it."""
    width: int
    """The cells in a usual row. Any beyond them must be empty."""
    least: int
    """A row with fewer cells than this is short."""


@dataclass(frozen=True)
class Body:
    """The data rows, or a block of them. Positions count from the first data row of the grid."""

    columns: list[pl.Series]
    tail: list[Row]
    """The grid's last rows, with all their cells. Only its last block has them."""
    short: tuple[int, int] | None = None
    """The position of the first short row, and its number of cells."""
    ends_mid_line: bool = False
    uncomputed: Sequence[tuple[int, str]] = ()
    """The position and address of each formula that has no stored value."""
    empty_lines: Sequence[int] = ()
    """The positions of lines that have no cells at all, not even empty ones."""
    start: int = 0
    """The position of its first row."""

    @property
    def end(self) -> int:
        return self.start + len(self.columns[0])


class Grid(Protocol):
    source: Source
    head: list[Row]
    """The first rows, with their cells trimmed."""
    may_name_rows: bool
    """Whether a header one cell short can be R's, which has no name for the row names."""

    def read(self, extent: Extent, places: Sequence[int]) -> Body: ...

    def read_blocks(self, extent: Extent, places: Places) -> Iterator[Body]: ...


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell]


def column_of(rows: Sequence[Row], place: int) -> list[str]:
    """The filled cells at one place in the rows."""
    return [row[place] for row in rows if place < len(row) and row[place]]
