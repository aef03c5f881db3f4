"""Decide what one column holds, and convert it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import polars as pl

from mlaudit.tables.dates import DATETIME, may_be_date, read_dates
from mlaudit.tables.names import fold_text
from mlaudit.tables.numbers import (
    holds_codes,
    is_finite,
    plain_numbers,
    read_numbers,
    whole_as_integers,
)
from mlaudit.tables.reading import Kind, Reading, Style
from mlaudit.tables.words import NO_VALUE, merge_spellings, tidy

_FEW_VALUES = 20
_SAMPLE = 100
_TRUTH = {"true": 1, "false": 0}


@dataclass(frozen=True)
class Typed:
    kind: Kind
    values: pl.Series
    shown: Style = field(default_factory=Style)
    written: pl.Series | None = None
    """The tidied text, if some of it was lost or is in doubt."""
    strays: pl.Series | None = None
    """The rows whose text is not of this kind, and so became missing."""
    doubt: str | None = None
    doubtful: pl.Series | None = None
    """The rows that ``doubt``, a catalog key, is about."""
    respelt: dict[str, str] = field(default_factory=dict)


def type_column(
    cells: pl.Series, style: Style, like: pl.Series | None = None, *, compact: bool = False
) -> Typed:
    """Type a column on its own evidence, or as ``like`` is. ``compact`` keeps words as an Enum."""
    if cells.null_count() == len(cells):
        return _empty(cells, like)
    kind = None if like is None else kind_of(like)
    if cells.dtype.base_type() not in (pl.String, pl.Categorical, pl.Enum):
        native = _native(cells)
        if native.dtype != pl.String and kind in (None, kind_of(native)):
            return _finite(native) if native.dtype.is_float() else Typed(kind_of(native), native)
        cells = native.cast(pl.String)
    if cells.dtype == pl.String and kind in (None, "number") and (plain := plain_numbers(cells)):
        if plain.values.null_count() == len(cells):
            return _empty(cells, like)
        return Typed("number", whole_as_integers(plain.values), plain.shown)
    return _Text(cells, compact).typed(style, like)


def kind_of(values: pl.Series) -> Kind:
    if values.dtype.is_numeric():
        return "number"
    if values.dtype == pl.Boolean:
        return "boolean"
    return "date" if values.dtype == pl.Datetime else "category"


def _empty(cells: pl.Series, like: pl.Series | None) -> Typed:
    dtype = pl.Float64() if like is None else like.dtype
    return Typed("empty", pl.Series(cells.name, dtype=dtype).clear(len(cells)))


def _native(cells: pl.Series) -> pl.Series:
    """A column that came with a type, as a number, Boolean, Datetime or String."""
    dtype = cells.dtype
    if dtype in (pl.Decimal, pl.Int128, pl.UInt128, pl.Time):
        return cells.cast(pl.String)  # from text, a decimal becomes its nearest double
    if dtype == pl.Float16:
        return cells.cast(pl.Float32)
    if dtype.is_numeric() or dtype == pl.Boolean:
        return cells
    if dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    if dtype in (pl.Date, pl.Datetime):
        return cells.cast(DATETIME)
    if dtype == pl.Binary:
        cells = cells.cast(pl.Binary)
        texts = [None if c is None else c.decode(errors="backslashreplace") for c in cells]
    else:
        texts = [None if cell is None else str(cell) for cell in cells.to_list()]
    return pl.Series(cells.name, texts, pl.String)


def _finite(values: pl.Series) -> Typed:
    """NaN is missing; infinity is a stray value, which the user will hear about."""
    if is_finite(values):
        return Typed("number", whole_as_integers(values))
    written = values.fill_nan(None)
    if written.null_count() == len(written):
        return _empty(values, None)
    infinite = written.is_infinite().fill_null(False)
    if not infinite.any():
        return Typed("number", whole_as_integers(written))
    values = whole_as_integers(written.set(infinite, None))
    return Typed("number", values, written=written, strays=infinite)


class _Text:
    """A column of text, worked on through its distinct values."""

    def __init__(self, cells: pl.Series, compact: bool) -> None:
        self.cells = cells
        self.compact = compact
        tally = cells.alias("text").value_counts()
        distinct, self.counts = (tally.drop_nulls() if cells.null_count() else tally).get_columns()
        self.distinct = distinct.cast(pl.String)
        self.text = tidy(self.distinct)
        self._codes: pl.Series | None = None

    def typed(self, style: Style, like: pl.Series | None) -> Typed:
        if self.text.null_count() == len(self.text):
            return _empty(self.cells, like)
        if like is None:
            fitting = (r for r in self._readings(style) if self._mostly_read(r.values))
            reading = next(fitting, None)
            return self._as_words(None) if reading is None else self._as_values(reading)
        if (kind := kind_of(like)) == "category":
            return self._as_words(like)
        reading = read_dates(self.text, style) if kind == "date" else self._numbers(style)
        if kind == "boolean":
            values = reading.values
            values = values.set(((values != 0) & (values != 1)).fill_null(False), None)
            reading = Reading(kind, values.cast(pl.Boolean))
        strays = self._strays(reading.values)
        if 2 * self.counts.filter(strays).sum() > self.counts.sum():
            reading = replace(reading, doubt=f"tables.unlike_{kind}", doubtful=strays)
        return self._as_values(replace(reading, kind=kind))

    def _readings(self, style: Style) -> Iterator[Reading]:
        """The readings worth trying; a look at a few values spares most columns all of them."""
        sample = self.text.drop_nulls().head(_SAMPLE).to_list()
        if any(_may_be_number(cell) for cell in sample) and not holds_codes(self.text):
            yield self._numbers(style)
        if any(map(may_be_date, sample)):
            yield read_dates(self.text, style)

    def _numbers(self, style: Style) -> Reading:
        folded = self.text.str.normalize("NFKC").str.to_lowercase()
        is_truth = folded.is_in(list(_TRUTH))
        if not is_truth.any():
            return read_numbers(self.text, style)
        reading = read_numbers(folded.replace({k: str(v) for k, v in _TRUTH.items()}), style)
        if (reading.values.is_not_null() & ~is_truth).any():
            return reading
        return Reading("boolean", reading.values.cast(pl.Boolean))

    def _strays(self, values: pl.Series) -> pl.Series:
        unread = values.is_null() & ~self.text.str.to_lowercase().is_in(NO_VALUE)
        return unread.fill_null(False)

    def _mostly_read(self, values: pl.Series) -> bool:
        """Whether what failed to read is a few stray words, rather than categories like "3+"."""
        read_rows = self.counts.filter(values.is_not_null()).sum()
        strays = self._strays(values)
        stray_rows, words = self.counts.filter(strays).sum(), strays.sum()
        if len(values) - values.null_count() <= _FEW_VALUES // 2:
            return stray_rows <= max(read_rows / 50, read_rows >= 5) and read_rows > 0
        if words <= 3:
            return stray_rows <= read_rows
        return stray_rows <= read_rows / (10 if words <= _FEW_VALUES else 100)

    def _as_values(self, reading: Reading) -> Typed:
        values = self._spread(whole_as_integers(reading.values))
        typed = Typed(reading.kind, values, reading.shown)
        if (reading.values.is_null() & self.text.is_not_null()).any() or reading.doubt:
            # The column may yet serve as classes or groups, among which "None" is a value.
            written = self._spread(merge_spellings(self.text, self.counts))
            strays = self._strays(reading.values)
            typed = replace(typed, written=written)
            if strays.any():
                typed = replace(typed, strays=self._spread(strays).fill_null(False))
        if reading.doubt and reading.doubtful is not None:
            doubtful = self._spread(reading.doubtful).fill_null(False)
            typed = replace(typed, doubt=reading.doubt, doubtful=doubtful)
        return typed

    def _as_words(self, like: pl.Series | None) -> Typed:
        text, kind = self.text, _kind_of_words(len(self.text), self.cells.count())
        respelt = {}
        known = [] if like is None else like.unique().drop_nulls().sort().to_list()
        if like is not None:
            kind = _kind_of_words(len(known), like.count())
        if kind == "category":  # IDs may differ by case alone
            text = merge_spellings(text, self.counts, known)
            if text is not self.text:
                pairs = zip(self.text, text, strict=True)
                respelt = dict(sorted((a, b) for a, b in pairs if a and a.split() != b.split()))
        if self.compact and kind == "category":
            text = text.cast(pl.Enum(text.unique().drop_nulls().sort()))
        elif text is self.distinct:
            return Typed(kind, self.cells.cast(pl.String))
        return Typed(kind, self._spread(text), respelt=respelt)

    def _spread(self, by_distinct: pl.Series) -> pl.Series:
        if self._codes is None:
            self._codes = self.cells.cast(pl.Enum(self.distinct)).to_physical()
        return by_distinct.gather(self._codes).alias(self.cells.name)


def _may_be_number(cell: str) -> bool:
    if cell[0].isalpha():
        return fold_text(cell) in _TRUTH
    return cell.rstrip("%％)$€£¥元. ")[-1:].isdecimal()


def _kind_of_words(distinct: int, rows: float) -> Kind:
    return "text" if distinct > max(_FEW_VALUES, rows / 2) else "category"
