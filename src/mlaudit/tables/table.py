"""A typed table that remembers where each row came from, so that errors can point at it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mlaudit.core.records import Column, Finding, Source
from mlaudit.core.types import Flags, Floats, Ints, Label, Labels, Values
from mlaudit.messages import InputError, Message
from mlaudit.tables.classes import (
    are_decimal_codes,
    as_classes,
    as_codes,
    fractions,
    markers_that_are_classes,
    with_labels,
)
from mlaudit.tables.names import Header
from mlaudit.tables.parsed import Notation
from mlaudit.tables.schema import ColumnType, Schema
from mlaudit.tables.words import MISSING


class JoinedColumn(NamedTuple):
    """Where the cells of a joined column are in their own file."""

    source: str
    column: str
    first_row: int
    positions: Ints | None
    """By the position of each of the main table's rows; None where they are the same."""


@dataclass(frozen=True, eq=False)
class Table:
    source: Source
    """How it was read. ``record`` adds its rows and columns."""
    frame: pl.DataFrame
    """Numbers, Boolean, Datetime and String (Enum with ``only_named``). Null is missing."""
    types: dict[str, Any]
    """The ``Column.type`` of each column."""
    first_row: int = 0
    """The number that the user's editor shows beside the first data row."""
    positions: Ints | None = None
    """Each kept row's position among the data rows as given; None when all are kept."""
    findings: list[Finding] = field(default_factory=list)
    notations: dict[str, Notation] = field(default_factory=dict)
    written: dict[str, pl.Series] = field(default_factory=dict)
    """The cells as written, for the columns that lost something in being typed."""
    doubts: dict[str, Message] = field(default_factory=dict)
    """Why a column's values in ``frame`` are only a guess, to be refused if they are used."""
    verbatim: dict[str, pl.Series] = field(default_factory=dict)
    """The cells before spellings were merged or words taken for missing, where that changed any."""
    markers: dict[str, frozenset[str]] = field(default_factory=dict)
    """The words that were taken for missing, in each column of words."""
    parts: dict[str, list[str]] = field(default_factory=dict)
    """For each column of lists or records, the columns of ``frame`` that it was spread over."""
    stored: pl.DataFrame = field(default_factory=pl.DataFrame)
    """All rows as the source holds them, before typing; not kept with ``only_named``."""
    value_labels: dict[str, dict[int, str]] = field(default_factory=dict)
    """For each column whose words stand for numbers, as in SPSS, the word for each number."""
    joined: dict[str, dict[str, str]] = field(default_factory=dict)
    """By each joined table's name, its own name for each column and the name that it has here."""
    origins: dict[str, JoinedColumn] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    """Other names of the columns, such as ``STEM.COL``."""

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def given_rows(self) -> int:
        """Counting those that were left out."""
        return len(self) + sum(self.source.left_out.values())

    def __len__(self) -> int:
        return self.frame.height

    def column(self, name: str) -> str:
        """The table's own spelling of the column that the user typed."""
        return self.header.find(name)

    def crossed_columns(self, name: str) -> list[str]:
        """Those of ``A+B``, or else the one column."""
        return self.header.find_all(name)

    def columns(self, name: str) -> list[str]:
        """Like ``column``, but a column of lists or records stands for all of its parts, and a
        pattern for all that fit it."""
        header = self._header_with_wholes
        found = header.expand(name) if header.is_pattern(name) else [header.find(name)]
        if not found:
            raise header.unmatched(name)
        return list(dict.fromkeys(part for own in found for part in self.parts.get(own, [own])))

    @cached_property
    def schema(self) -> Schema:
        columns = {
            name: ColumnType.of(cells, self.types[name], self.notations[name]).with_shares(cells)
            for name, cells in self.frame.to_dict().items()
        }
        source, header = self.source, self.stored.columns
        has_header = source.header_row is not None
        return Schema(columns, header, self.parts, has_header, source.delimiter, source.encoding)

    def row_number(self, index: int) -> int:
        """The number that the user's editor shows beside a kept row."""
        position = index if self.positions is None else self.positions[index]
        return self.first_row + int(position)

    def locate(self, name: str, index: int | None = None) -> dict[str, Any]:
        """The source, column and row at which the user finds a cell, also in a joined table."""
        origin = next(map(self.origins.get, self.header.matches(name)), None)
        source, column, first, own = origin or JoinedColumn(self.name, name, self.first_row, None)
        if index is None:
            return {"source": source, "column": column, "row": None}
        position = self.row_number(index) - self.first_row
        row = first + (position if own is None else int(own[position]))
        return {"source": source, "column": column, "row": row}

    def cell_message(self, key: str, cells: pl.Series, rows: pl.Series) -> Message:
        """A message about the cell in the first of these rows."""
        index = int(rows.arg_true()[0])
        where = {"source": self.name, "row": self.row_number(index), "column": cells.name}
        return Message(
            key, cell=Message("tables.cell", **where), column=cells.name, value=cells[index]
        )

    def blank_rows(self) -> Flags:
        """The rows in which no cell has anything written."""
        as_written = self.written | self.verbatim
        columns = [as_written.get(cells.name, cells) for cells in self.frame]
        if not all(cells.has_nulls() for cells in columns):
            return np.zeros(len(self), bool)
        blank = np.ones(len(self), bool)
        for cells in columns:
            blank &= cells.is_null().to_numpy()
            if not blank.any():
                break
        return blank

    def keep(self, mask: Flags, cause: str) -> Table:
        """The rows where ``mask`` holds. The others are counted under ``cause``."""
        dropped = len(mask) - int(np.count_nonzero(mask))
        if not dropped:
            return self
        kept, left_out = pl.Series(mask), dict(self.source.left_out)
        left_out[cause] = left_out.get(cause, 0) + dropped
        return replace(
            self,
            frame=self.frame.filter(kept),
            positions=np.flatnonzero(mask) if self.positions is None else self.positions[mask],
            source=replace(self.source, left_out=left_out),
            written={name: cells.filter(kept) for name, cells in self.written.items()},
            verbatim={name: cells.filter(kept) for name, cells in self.verbatim.items()},
        )

    def without_cells(self) -> Table:
        """What can still ``locate`` a cell, and takes no memory."""
        empty = self.frame.with_columns(pl.lit(None).alias(name) for name in self.frame.columns)
        return replace(self, frame=empty, stored=self.stored.clear(), written={}, verbatim={})

    def with_classes(self, target: str, hints: Collection[str], binary: bool) -> Table:
        """With the words for missing that are classes, such as NA, back in the ``target``.

        ``binary`` says that the task has two classes. ``hints`` are the words that a model
        predicts or the user named.
        """
        target = self.column(target)
        if not (markers := self.markers.get(target)):
            return self
        cells = self.verbatim[target]
        if binary and self._cells(target).drop_nulls().n_unique() > 1:
            return self
        certain = self.source.format not in ("text", "excel")
        numbers = [n for n in self.stored.columns if self.types.get(n) in ("number", "date")]
        # A file that writes its missing numbers as NA does so with its missing classes.
        text = (self.stored[name] for name in numbers if self.stored[name].dtype == pl.String)
        gaps = {word for each in text for word in each.filter(each.is_in(list(markers)))}
        found = markers_that_are_classes(cells, markers, hints, certain)
        if not (found := [word for word in found if word in hints or word not in gaps]):
            return self
        guessed = [word for word in found if word not in hints and not certain]
        evidence = {"source": self.name, "labels": guessed}
        findings = [Finding("missing_word_as_class", "warning", [target], [], evidence)]
        return replace(
            self,
            frame=self.frame.with_columns(self._with_words(target, found)),
            findings=self.findings + findings * bool(guessed),
        )

    def coded_like(self, target: str, name: str) -> Table:
        """With predicted classes in the target's coding, where only one has value labels."""
        target, name = self.column(target), self.column(name)
        labels, cells = dict(self.value_labels), self.frame.get_column(name)
        if target in labels and cells.dtype.is_integer():
            labels[name] = labels[target]
            cells, kind = with_labels(cells, labels[name]), "category"
        elif labels.pop(name, None) and self.types[target] == "number":
            cells, kind = self._codes(name), "number"
        else:
            return self
        frame, types = self.frame.with_columns(cells), self.types | {name: kind}
        return replace(self, frame=frame, types=types, value_labels=labels)

    def keep_labelled(self, target: str) -> Table:
        """The rows that have a target."""
        target = self.column(target)
        cells = self._cells(target)
        if not (missing := cells.null_count()):
            return self
        labelled = cells.is_not_null().to_numpy()
        first = self.locate(target, int(labelled.argmin()))
        evidence = {"source": first["source"], "rows": missing, "row": first["row"]}
        findings = [*self.findings, Finding("no_target", "note", [target], evidence=evidence)]
        return replace(self, findings=findings).keep(labelled, "no_target")

    def labels(self, name: str, *, like: Sequence[Label] = ()) -> Labels:
        """A column of classes, with each class in one spelling: that of ``like``, if it has one."""
        name = self.column(name)
        cells = self._cells(name)
        if name in self.verbatim and like and isinstance(like[0], str):
            cells = self._with_words(name, [str(label) for label in like])
        elif are_decimal_codes(cells, like):
            cells = cells.cast(pl.String)
        if cells.null_count():
            raise self._error("tables.missing_cell", name, cells.is_null().to_numpy())
        if (measured := fractions(cells)) is not None:
            raise self._error("tables.continuous", name, measured)
        return as_classes(cells, self.locate(name)["source"], like)

    def keys(self, name: str) -> Labels:
        """Any column as codes, with -1 for a missing cell."""
        name = self.column(name)
        if name not in self.written:
            self.require_readable([name])
        return as_codes(self._cells(name))

    def numbers(self, name: str) -> Floats:
        """A column in which every cell must be a finite number. The array may be read-only."""
        name = self.column(name)
        series = self._codes(name)
        if not (series.dtype.is_numeric() or series.dtype == pl.Boolean):
            series = series.cast(pl.String).cast(pl.Float64, strict=False).fill_nan(None)
            series = series.set(series.is_infinite().fill_null(False), None)
        self._require_complete(name, series, "tables.not_a_number")
        return series.cast(pl.Float64).to_numpy()

    def times(self, name: str) -> Values:
        """A column of dates or numbers, as numbers that sort the same way."""
        name = self.column(name)
        series = self._codes(name)
        if self.types[name] not in ("date", "number"):
            series = series.cast(pl.String).cast(pl.Int64, strict=False)
        self._require_complete(name, series, "tables.not_a_time")
        return series.to_physical().to_numpy()

    def require_readable(self, names: Iterable[str]) -> None:
        """Refuse if one of these columns can be read in two ways."""
        for name in names:
            if doubt := self.doubts.get(name):
                raise InputError(doubt.key, **doubt.values)

    def record(self, roles: Mapping[str, str]) -> Source:
        """How the table was read. A feature that can be read in two ways is refused here."""
        self.require_readable(name for name, role in roles.items() if role == "feature")
        columns = [
            Column(name, kind, roles.get(name, "unused"), self._cells(name).null_count())
            if roles.get(name) != "feature"
            else Column(name, kind, "feature", self.frame.get_column(name).null_count())
            for name, kind in self.types.items()
        ]
        return replace(self.source, rows=len(self), columns=columns)

    @cached_property
    def header(self) -> Header:
        return Header(self.name, self.frame.columns, self.aliases)

    @cached_property
    def _header_with_wholes(self) -> Header:
        """It also has the names of the lists and records that were spread."""
        return Header(self.name, [*self.frame.columns, *self.parts], self.aliases)

    def _cells(self, name: str) -> pl.Series:
        return self.written[name] if name in self.written else self.frame.get_column(name)

    def _codes(self, name: str) -> pl.Series:
        """The column, with numbers in place of any value labels."""
        cells = self.frame.get_column(name)
        if not (labels := self.value_labels.get(name)):
            return cells
        digits = cells.replace({word: str(code) for code, word in labels.items()})
        return digits.cast(pl.Int64, strict=False)

    def _with_words(self, name: str, words: Collection[str]) -> pl.Series:
        """The column as text, with these words as they were written."""
        verbatim = self.verbatim[name].cast(pl.String)
        kept = verbatim.is_in(list(words)).fill_null(False)
        return verbatim.zip_with(kept, self._cells(name).cast(pl.String))

    def _as_written(self, name: str, rows: Flags) -> Any:
        """The first of those cells."""
        return self.verbatim.get(name, self._cells(name))[int(rows.argmax())]

    def _require_complete(self, name: str, values: pl.Series, key: str) -> None:
        self.require_readable([name])
        if values.null_count():
            bad = values.is_null().to_numpy()
            is_blank = self._as_written(name, bad) in (None, *MISSING)
            raise self._error("tables.missing_cell" if is_blank else key, name, bad)

    def _error(self, key: str, name: str, rows: Flags) -> InputError:
        cell = Message("tables.cell", **self.locate(name, int(rows.argmax())))
        value = self._as_written(name, rows)
        return InputError(key, cell=cell, value=value, rows=int(np.count_nonzero(rows)))
