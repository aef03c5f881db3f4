"""How each column of a training table was read, so that any later row is read in the same way."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import polars as pl

from mlaudit.core.records import Source
from mlaudit.tables.parsed import Kind, Notation
from mlaudit.tables.words import MISSING


@dataclass(frozen=True)
class ColumnType:
    kind: Kind
    notation: Notation = field(default_factory=Notation)
    whole: bool = False
    """The numbers were all integers."""
    levels: tuple[str, ...] = ()
    """A category's values. Of text, only those that would otherwise count as missing."""
    digits: int = 0
    """The length of codes that are all digits, which other programs strip of leading zeros."""
    filled: float | None = None
    """The share of the rows that had a value, if that is known."""
    novel: float = 0.0
    """The share of a category's values that came only once, which is how often a new row brings a
    new level (Good 1953)."""

    @classmethod
    def of(cls, values: pl.Series, kind: Kind, notation: Notation) -> ColumnType:
        if kind not in ("category", "text"):
            return cls(kind, notation, values.dtype.is_integer())
        words = values.drop_nulls().unique().cast(pl.String).sort()
        length = len(words[0]) if len(words) and words[0].isdecimal() else 0
        coded = length and (words.str.len_chars() == length).all()
        digits = length if coded and words.str.contains("^[0-9]+$").all() else 0
        levels = words if kind == "category" else words.filter(words.is_in(MISSING))
        return cls(kind, levels=tuple(levels), digits=digits)

    def with_shares(self, values: pl.Series) -> ColumnType:
        filled = values.count()
        once = int(values.drop_nulls().is_unique().sum()) if self.kind == "category" else 0
        return replace(self, filled=filled / max(len(values), 1), novel=once / max(filled, 1))


@dataclass(frozen=True)
class Schema:
    columns: dict[str, ColumnType]
    header: list[str]
    """All columns as the table came, to which a file without a header is matched by position."""
    parts: dict[str, list[str]] = field(default_factory=dict)
    """For each column of lists or records, the columns that it was spread over."""
    has_header: bool = False
    delimiter: str | None = None
    encoding: str | None = None

    def shares_notation(self, source: Source) -> bool:
        """A file that another program wrote may mark its decimals in another way."""
        same = (source.delimiter or ",") == (self.delimiter or ",")
        return same or source.format not in ("text", "excel")

    def with_open_decimals(self) -> Schema:
        columns = {
            name: replace(column, notation=replace(column.notation, decimal=None))
            for name, column in self.columns.items()
        }
        return replace(self, columns=columns)

    def select(self, names: Iterable[str]) -> Schema:
        columns = {name: self.columns[name] for name in names}
        parts = {name: own for name, own in self.parts.items() if columns.keys() & own}
        return replace(self, columns=columns, parts=parts)

    @property
    def needed(self) -> list[str]:
        """The columns that a new table must have."""
        whole = {part: name for name, own in self.parts.items() for part in own}
        return list(dict.fromkeys(whole.get(name, name) for name in self.columns))

    @property
    def is_numbered(self) -> bool:
        """Whether the columns had no names, as in an array or a file without a header."""
        numbers = [str(place + 1) for place in range(len(self.header))]
        return not self.has_header and self.header == numbers
