"""A column's text parsed as one kind of value."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

import polars as pl

Kind = Literal["number", "category", "text", "date", "boolean", "empty"]


@dataclass(frozen=True)
class Notation:
    """How a table writes what could be read in two ways; None where it gives no sign."""

    decimal: str | None = None
    """A point or a comma."""
    date_order: str | None = None
    """dmy, mdy or ymd."""
    percent: bool = False
    """Of one column: its numbers carry a percent sign."""
    unit: str = ""
    """Of one column: what follows its numbers, such as kg."""

    def otherwise(self, other: Notation) -> Notation:
        decimal, order = self.decimal or other.decimal, self.date_order or other.date_order
        return Notation(decimal, order, self.percent or other.percent, self.unit or other.unit)


@dataclass(frozen=True)
class Parsed:
    """Text read as numbers, dates or truth values: null where it is not one."""

    kind: Kind
    values: pl.Series
    shown: Notation = Notation()
    """What these cells prove about the table's notation."""
    doubt: str | None = None
    """The catalog key of an error, if ``values`` is only a guess."""
    doubtful: pl.Series | None = None
    """The cells that could be read another way."""
    notes: dict[str, pl.Series] = field(default_factory=dict)
    """By the code of a finding, the cells that it is about."""
    two_ways: pl.Series | None = field(default=None, kw_only=True)
    """The cells whose value depends on the notation, whether or not that is settled."""
