"""Decide what one column holds, and convert it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import polars as pl

from mlaudit.core.text import fold_text
from mlaudit.tables.dates import (
    DATETIME,
    may_be_date,
    may_be_serial_dates,
    read_dates,
    resemble_serial_dates,
    starts_with_other_word,
)
from mlaudit.tables.nested import as_text
from mlaudit.tables.numbers import (
    holds_codes,
    is_finite,
    may_be_number,
    plain_numbers,
    read_numbers,
    units_of,
    whole_as_integers,
)
from mlaudit.tables.parsed import Kind, Notation, Parsed
from mlaudit.tables.schema import ColumnType
from mlaudit.tables.spellings import are_numbered_codes, find_spellings, match_spellings
from mlaudit.tables.words import NO_VALUE, SPREADSHEET_ERRORS, is_among, tidy, without_missing

_LONG_COLUMN = 1_000_000
# More words than this are a machine's IDs, whose spellings are compared only if two differ by case.
_MOST_COMPARED = 50_000
_FEW_VALUES = 20
_MOST_CODES = 1000
_SAMPLE = 100
_TRUTH = {"true": "1", "false": "0"}
_ANSWERS = {"yes": "1", "no": "0", "y": "1", "n": "0", "是": "1", "否": "0"}
_FEW_STRAY_WORDS, _FEW_STRAY_ROWS = 3, 10
_DTYPES = {"number": pl.Float64(), "boolean": pl.Boolean(), "date": DATETIME}


@dataclass(frozen=True)
class TypedColumn(Parsed):
    """A whole column as it was read."""

    written: pl.Series | None = None
    """The tidied text of numbers or dates, if some of it was lost or is in doubt."""
    verbatim: pl.Series | None = None
    """The text before spellings were merged or words taken for missing, if that changed any."""
    markers: frozenset[str] = field(default_factory=frozenset)
    """The words that were taken for missing."""


def type_column(cells: pl.Series, notation: Notation, *, compact: bool = False) -> TypedColumn:
    """Type a column on its own evidence. ``compact`` keeps words as an Enum."""
    if cells.null_count() == len(cells):
        return _empty(cells)
    cells = _native(cells)
    typed = _without_parsing(cells, notation.decimal) or _with_signs(cells, notation.decimal)
    typed = typed or _DistinctTexts(cells, compact).inferred(notation)
    if typed.kind == "number" and may_be_serial_dates(typed.values, typed.written):
        text = _DistinctTexts(cells.cast(pl.String), compact)
        return text.as_values(read_dates(text.text, notation))
    if typed.kind == "number" and not compact and resemble_serial_dates(typed.values):
        return replace(typed, notes=typed.notes | {"possible_dates": typed.values.is_not_null()})
    return typed


def read_column(
    cells: pl.Series, like: ColumnType, *, fixed: bool, judge: bool = True
) -> TypedColumn:
    """Read a column as its namesake was read in training.

    With ``fixed``, no cell can change how another is read: cells that contradict the training
    table's notation put the ambiguous ones in doubt. ``judge`` does so with a column that mostly
    holds another type, which one block of a file cannot show.
    """
    cells = _native(cells)
    typed = None
    if like.kind in ("number", "date", "boolean") and not like.notation.percent:
        typed = _without_parsing(cells)
    if (
        not typed
        or typed.kind != like.kind
        or typed.shown.decimal not in (None, like.notation.decimal)
    ):
        if cells.dtype.is_float():
            cells = whole_as_integers(cells.fill_nan(None))
        typed = _DistinctTexts(cells.cast(pl.String), False, like).read(like, fixed, judge)
    if like.kind == "number" and not like.whole:
        return replace(typed, values=typed.values.cast(pl.Float64))
    return typed


def is_another_type(stray_words: int, stray_rows: int, rows: int) -> bool:
    """A few rows that are scored alone must fare as they would among others."""
    many = stray_words > _FEW_STRAY_WORDS or stray_rows >= _FEW_STRAY_ROWS
    return many and 2 * stray_rows > rows


def _without_parsing(cells: pl.Series, decimal: str | None = None) -> TypedColumn | None:
    """A column that came with a type, or holds nothing but plain numbers."""
    if cells.dtype.is_float():
        return _finite(cells)
    if cells.dtype.is_integer():
        return TypedColumn("number", cells)
    if cells.dtype in (pl.Boolean, DATETIME):
        return TypedColumn("boolean" if cells.dtype == pl.Boolean else "date", cells)
    if cells.dtype != pl.String or not (plain := plain_numbers(cells, decimal)):
        return None
    if plain.values.null_count() == len(cells):
        return _empty(cells)
    return TypedColumn("number", whole_as_integers(plain.values), plain.shown)


def _with_signs(cells: pl.Series, decimal: str | None) -> TypedColumn | None:
    """Plain numbers, each in one spelling, with a point or a dash where one is missing."""
    if cells.dtype != pl.String or not any(
        c[-1:].isdecimal() for c in cells.head(8).to_list() if c
    ):
        return None
    signs = is_among(cells, (".", "-")).fill_null(False)
    digits = cells.set(signs, None)
    if not (signs.any() and (typed := _without_parsing(digits, decimal))):
        return None
    gaps = typed.values.is_null()
    if digits.set(gaps, None).n_unique() != typed.values.n_unique():
        return None
    return replace(typed, written=cells.set(gaps & ~signs, None).str.strip_chars())


def _empty(cells: pl.Series, kind: Kind = "number") -> TypedColumn:
    dtype = _DTYPES.get(kind, pl.String())
    return TypedColumn("empty", pl.Series(cells.name, dtype=dtype).clear(len(cells)))


def _native(cells: pl.Series) -> pl.Series:
    """A column of any type as a number, Boolean, Datetime or text."""
    dtype = cells.dtype
    if dtype in (pl.Decimal, pl.Int128, pl.UInt128, pl.Time, pl.Null):
        return cells.cast(pl.String)  # from text, a decimal becomes its nearest double
    if dtype == pl.Float16:
        return cells.cast(pl.Float32)
    if dtype.is_numeric() or dtype.base_type() in (pl.Boolean, pl.String, pl.Categorical, pl.Enum):
        return cells
    if dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    if dtype in (pl.Date, pl.Datetime):
        return cells.cast(DATETIME)
    if dtype == pl.Binary:
        texts = [None if c is None else c.decode(errors="backslashreplace") for c in cells]
    else:
        texts = list(map(as_text, cells.to_list()))
    return pl.Series(cells.name, texts, pl.String)


def _finite(values: pl.Series) -> TypedColumn:
    """NaN is missing; infinity is a stray value, which the user will hear about."""
    if is_finite(values):
        return TypedColumn("number", whole_as_integers(values))
    written = values.fill_nan(None)
    if written.null_count() == len(written):
        return _empty(values)
    infinite = written.is_infinite().fill_null(False)
    if not infinite.any():
        return TypedColumn("number", whole_as_integers(written))
    values = whole_as_integers(written.set(infinite, None))
    return TypedColumn("number", values, notes={"stray_words": infinite}, written=written)


def _differ_beyond_case(words: pl.Series) -> bool:
    return words.str.to_lowercase().n_unique() == words.n_unique()


def _value_counts(cells: pl.Series) -> pl.DataFrame:
    if len(cells) < _LONG_COLUMN:
        return cells.value_counts()
    # ``value_counts`` would list the rows of each value, in eight bytes a row.
    return cells.to_frame().lazy().group_by(cells.name).len().collect(engine="streaming")


class _DistinctTexts:
    """A column of text, worked on through its distinct values."""

    def __init__(self, cells: pl.Series, compact: bool, like: ColumnType | None = None) -> None:
        self.cells = cells
        self.compact = compact
        filled = cells.drop_nulls() if cells.null_count() else cells
        distinct, self.counts = _value_counts(filled.alias("text")).get_columns()
        self.distinct = distinct.cast(pl.String)
        self.tidied = tidy(self.distinct)
        self.text = without_missing(self.tidied, like.levels if like else None)
        self._codes: pl.Series | None = None

    def inferred(self, notation: Notation) -> TypedColumn:
        if self.text.null_count() == len(self.text):
            return replace(_empty(self.cells), notes=self._notes({}))
        if parsed := next(filter(self._mostly_read, self._attempts(notation)), None):
            return self.as_values(parsed)
        notes = {"mixed_units": self.text.is_not_null()} if units_of(self.text)[1:] else {}
        if self.text.n_unique() > max(_FEW_VALUES, self.cells.count() / 2):
            return self._as_words("text", self.text, notes)  # IDs may differ by case alone
        if len(self.text) > _MOST_COMPARED and _differ_beyond_case(self.text.drop_nulls()):
            return self._as_words("category", self.text, notes)
        merged, apart = find_spellings(self._rows())
        text = self.text.replace(merged) if merged else self.text
        notes |= {"spellings_apart": self.text.is_in(apart)} if apart else {}
        return self._as_words("category", text, notes)

    def read(self, like: ColumnType, fixed: bool, judge: bool) -> TypedColumn:
        if self.text.null_count() == len(self.text):
            return _empty(self.cells, like.kind)
        if like.kind in ("category", "text"):
            return self._as_words(like.kind, self._spelt_like(like))
        if like.kind == "date":
            parsed = read_dates(self.text, like.notation, fixed=fixed)
        else:
            words = _TRUTH | _ANSWERS if like.kind == "boolean" else _TRUTH
            parsed = read_numbers(self._as_digits(words), like.notation, fixed=fixed)
        if like.kind == "boolean":
            values = parsed.values.set(~parsed.values.is_between(0, 1).fill_null(True), None)
            parsed = Parsed("boolean", values.cast(pl.Boolean))
        strays = self._strays(parsed.values)
        counts = strays.sum(), self.counts.filter(strays).sum(), self.counts.sum()
        if judge and is_another_type(*map(int, counts)):
            parsed = replace(parsed, doubt=f"tables.unlike_{like.kind}", doubtful=strays)
        return self.as_values(parsed)

    def as_values(self, parsed: Parsed) -> TypedColumn:
        strays = self._strays(parsed.values)
        notes = self._notes(parsed.notes | ({} if parsed.doubt else {"stray_words": strays}))
        values = self._spread(whole_as_integers(parsed.values))
        doubtful = None if parsed.doubt is None else self._rows_of(parsed.doubtful)
        lost = (parsed.values.is_null() & self.text.is_not_null()).any()
        written = None
        if lost or parsed.doubt or parsed.shown.unit or "detection_limits" in notes:
            # The column may yet serve as classes or groups, among which "None" is a value.
            written = self._spread(self._merged(parsed.values))
        # As predictions, 1.10 may yet stand for a class that 1.1 does not.
        may_be_codes = values.dtype.is_float() and len(self.text) <= _MOST_CODES
        errors = is_among(self.tidied, SPREADSHEET_ERRORS)
        verbatim = None
        if may_be_codes or errors.any():
            verbatim = self._column(self.tidied.zip_with(errors, self.text), True)
        typed = TypedColumn(
            parsed.kind, values, parsed.shown, parsed.doubt, doubtful, notes, written, verbatim
        )
        if parsed.two_ways is None or not parsed.two_ways.any():
            return typed
        return replace(typed, two_ways=self._rows_of(parsed.two_ways))

    def _attempts(self, notation: Notation) -> Iterator[Parsed]:
        """The ways worth trying; a look at a few values spares most columns all of them."""
        sample = self.text.drop_nulls().head(_SAMPLE).to_list()
        if any(may_be_number(c) or fold_text(c) in _TRUTH for c in sample) and not self._codes_only:
            digits = self._as_digits(_TRUTH)
            parsed = read_numbers(digits, notation)
            if (parsed.values.is_not_null() & (digits == self.text)).any():
                yield parsed
            else:
                yield Parsed("boolean", parsed.values.cast(pl.Boolean))
        if len(units := units_of(self.text)) == 1:
            yield read_numbers(self.text, replace(notation, unit=units[0]))
        if any(may_be_date(cell) and not starts_with_other_word(cell) for cell in sample):
            yield read_dates(self.text, notation)

    @property
    def _codes_only(self) -> bool:
        few = len(self.text) <= _MOST_CODES
        return holds_codes(self.text) or (few and are_numbered_codes(self._rows()))

    def _as_digits(self, words: dict[str, str]) -> pl.Series:
        folded = self.text.str.normalize("NFKC").str.to_lowercase()
        return folded.replace_strict(words, default=None, return_dtype=pl.String).fill_null(
            self.text
        )

    def _strays(self, values: pl.Series) -> pl.Series:
        unread = values.is_null() & ~is_among(self.text.str.to_lowercase(), NO_VALUE)
        return unread.fill_null(False)

    def _mostly_read(self, parsed: Parsed) -> bool:
        """Whether what failed to read is a few stray words, rather than categories like "3+"."""
        values, limits = parsed.values, parsed.notes.get("detection_limits")
        if limits is not None and limits.any():
            exact = values.filter(~limits).drop_nulls()
            if len(exact) <= _FEW_VALUES // 2 or exact.len() < 2 * limits.sum():
                return False
        read_rows = self.counts.filter(values.is_not_null()).sum()
        strays = self._strays(values)
        stray_rows, words = self.counts.filter(strays).sum(), strays.sum()
        if len(values) - values.null_count() <= _FEW_VALUES // 2:
            return stray_rows <= max(read_rows / 50, read_rows >= 5) and read_rows > 0
        if words <= _FEW_STRAY_WORDS:
            return stray_rows <= read_rows
        return stray_rows <= read_rows / (10 if words <= _FEW_VALUES else 100)

    def _spelt_like(self, like: ColumnType) -> pl.Series:
        text = self.text
        if like.digits:
            number = text.str.extract(r"^([0-9]+)(?:\.0+)?$")
            text = number.str.zfill(like.digits).fill_null(text)
        if like.kind == "text":
            return text
        respelt = match_spellings(text.drop_nulls(), like.levels)
        return text.replace(respelt) if respelt else text

    def _as_words(
        self, kind: Kind, text: pl.Series, notes: dict[str, pl.Series] | None = None
    ) -> TypedColumn:
        compact = self.compact and kind == "category"
        if text is self.distinct and not compact:
            return TypedColumn(kind, self.cells.cast(pl.String), notes=self._notes(notes or {}))
        respelt = text.str.replace_all(r"\s", "") != self.text.str.replace_all(r"\s", "")
        markers = frozenset(self.tidied.filter(self.text.is_null())) - {""}
        verbatim = self.tidied.replace("", None)
        return TypedColumn(
            kind,
            self._column(text, compact),
            notes=self._notes({"spellings_merged": respelt, **(notes or {})}),
            verbatim=self._column(verbatim, True) if markers or respelt.any() else None,
            markers=markers,
        )

    def _merged(self, values: pl.Series) -> pl.Series:
        """A value with one spelling is never merged, so a few such stand in for all of them."""
        first = pl.int_range(len(values), eager=True) < _FEW_VALUES
        looked_at = first | values.is_null() | values.is_duplicated()
        merged = find_spellings(self._rows(looked_at)).merged
        return self.text.replace(merged) if merged else self.text

    def _rows(self, only: pl.Series | None = None) -> Counter[str]:
        """The number of rows that have each text."""
        text, counts = (x if only is None else x.filter(only) for x in (self.text, self.counts))
        rows: Counter[str] = Counter()
        for word, count in zip(text.to_list(), counts.to_list(), strict=True):
            if word is not None:
                rows[word] += count
        return rows

    def _notes(self, notes: dict[str, pl.Series]) -> dict[str, pl.Series]:
        if self.text is not self.tidied:
            notes = {"error_cells": is_among(self.tidied, SPREADSHEET_ERRORS), **notes}
        return {code: self._rows_of(marked) for code, marked in notes.items() if marked.any()}

    def _rows_of(self, marked: pl.Series | None) -> pl.Series:
        assert marked is not None
        return self._spread(marked).fill_null(False)

    def _column(self, text: pl.Series, compact: bool) -> pl.Series:
        if not compact:
            return self._spread(text)
        words = pl.Enum(text.unique().drop_nulls().sort())
        unchanged = text.equals(self.distinct)
        return self.cells.cast(words) if unchanged else self._spread(text.cast(words))

    def _spread(self, by_distinct: pl.Series) -> pl.Series:
        if self._codes is None:
            self._codes = self.cells.cast(pl.Enum(self.distinct)).to_physical()
        return by_distinct.gather(self._codes).alias(self.cells.name)
