"""From named columns of raw cells, whatever their source, to a typed ``Table``."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
import polars as pl

from mlaudit.core.records import Finding, Source
from mlaudit.messages import InputError
from mlaudit.tables.cells import TypedColumn, read_column, type_column
from mlaudit.tables.dates import without_zone
from mlaudit.tables.fields import with_all_fields, with_named_fields
from mlaudit.tables.limits import LONGEST_CELL, check_width
from mlaudit.tables.names import Header, safe_name
from mlaudit.tables.numbers import proves_no_mark
from mlaudit.tables.parsed import Notation
from mlaudit.tables.schema import Schema
from mlaudit.tables.table import Table

_WARNINGS = ("stray_words", "error_cells", "mixed_units")
# In the columns of ``scores``, the other things that are noted are errors.
_OF_NAMED_COLUMNS = ("spellings_merged", "spellings_apart", "detection_limits")


@dataclass(frozen=True)
class ReadOptions:
    """What to read from a table, and how."""

    named: Sequence[str] = ()
    """The columns that the user referred to. They must exist, and help to find the header."""
    only_named: bool = False
    either_copy: bool = False
    """A name that the file has several times is clear enough, if those columns are the same."""
    keys: Sequence[str] = ()
    """The columns that identify a case."""
    coded: Sequence[str] = ()
    """The columns that keep their numbers, where the file also has labels for those."""
    local_time: str | None = None
    """A column whose times stay as their clocks showed them, and are not put into UTC."""
    like: Schema | None = None
    """Name and read the columns as the training table's were."""
    keep_blank: bool = False
    """Keep the rows in which every cell is missing, since each needs its prediction."""
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | int | None = None
    no_header: bool = False
    in_blocks: ClassVar[bool] = False
    """Whether the rows are read a block at a time."""

    @property
    def every_line(self) -> bool:
        """Whether rows pair up with something else by their order, so that blank ones count."""
        return self.in_blocks

    @property
    def one_column(self) -> bool:
        """Whether the user speaks of the file as a single column, which has a cell on each line."""
        return False

    @property
    def usual(self) -> Schema | None:
        """A table whose encoding and delimiter this one is likely to share."""
        return None

    @property
    def known_columns(self) -> list[str]:
        """The training table's, which a file without a header is matched to by position."""
        return [] if self.like is None else self.like.header

    @property
    def may_have_header(self) -> bool:
        """``no_header`` is about the test table only where the training table has a header."""
        return self.like is not None and self.like.has_header

    def is_unique(self, column: str) -> bool:
        """Whether no cell of a column can come twice, so that its words are no categories."""
        return False

    def takes_words(self, column: str) -> bool | None:
        """Whether a column's value labels replace its numbers; None leaves that to the file."""
        if self.like and column in self.like.columns:
            return self.like.columns[column].kind in ("category", "text")
        return False if column in self.coded or self.in_blocks else None

    def likely_type(self, column: str, source: Source) -> type[pl.DataType]:
        """Parsing a text file's numbers at once is faster than by way of text."""
        return pl.String

    def name_by_position(self, numbers: list[str]) -> list[str]:
        """Names for the numbered columns of a file without a header; none if they are unknown."""
        return self.known_columns if len(self.known_columns) == len(numbers) else []

    def wanted(self, header: Header) -> set[str]:
        """The columns that the named ones need."""
        copies = header.copies if self.either_copy else lambda _: []
        return {found for name in self.named for found in copies(name) or header.require(name)}

    def choose(self, source: str, names: Sequence[str]) -> dict[int, str]:
        """The places of the columns to read, and the name that each will have."""
        check_width(source, len(names))
        header = Header(source, names)
        wanted = self.wanted(header)
        renamed: dict[str, str] = {}
        for name in self.known_columns:
            if len(found := header.matches(name)) == 1 and renamed.get(found[0]) != found[0]:
                renamed[found[0]] = name
        return {
            place: renamed.get(name, safe_name(name))
            for place, name in enumerate(names)
            if name in wanted or not (self.only_named and wanted)
        }


@dataclass(frozen=True)
class RawTable:
    source: Source
    columns: list[pl.Series]
    first_row: int
    """The number that the user's editor shows beside the first data row."""
    findings: list[Finding] = field(default_factory=list)
    footer: Sequence[int] = ()
    """The positions of rows that are totals or notes."""
    notation: Notation = field(default_factory=lambda: Notation(decimal="."))
    """What to assume where no column proves otherwise."""
    empty_lines: Sequence[int] = ()
    as_written: Callable[[pl.Series], pl.Series] | None = None
    """Gives one of ``columns`` as the file spells it, in a format whose parser rewrites cells."""
    value_labels: dict[str, dict[int, str]] = field(default_factory=dict)


def build_table(
    raw: RawTable,
    options: ReadOptions,
    type_columns: Callable[[Table], dict[str, TypedColumn]] | None = None,
) -> Table:
    """``type_columns`` takes the place of typing the columns on this table's own evidence."""
    source, like = raw.source, options.like
    if not raw.columns or len(raw.columns[0]) == len(raw.footer):
        raise InputError("tables.no_rows", source=source.name)
    stored = pl.DataFrame(raw.columns)
    table = Table(source, stored, {}, raw.first_row, findings=raw.findings)
    table = replace(table, value_labels=raw.value_labels)
    if raw.footer:
        is_data = np.ones(len(table), bool)
        is_data[list(raw.footer)] = False
        table = table.keep(is_data, "no_target")
    if source.format not in ("text", "excel", "frame"):
        _check_cell_lengths(table)
    if not options.only_named:
        table = replace(with_all_fields(table, options), stored=stored)
    table = with_named_fields(table, options)

    for name in Header(source.name, table.frame.columns).matches(options.local_time or ""):
        table = replace(table, frame=table.frame.with_columns(without_zone(table.frame[name])))
    if type_columns:
        typed, notation = type_columns(table), raw.notation
    else:
        typed, notation = _type_columns(table, raw.notation, options)
    table = replace(
        table,
        frame=pl.DataFrame([column.values for column in typed.values()]),
        types={name: column.kind for name, column in typed.items()},
        notations={name: column.shown.otherwise(notation) for name, column in typed.items()},
        written={n: column.written for n, column in typed.items() if column.written is not None},
        verbatim={n: column.verbatim for n, column in typed.items() if column.verbatim is not None},
        markers={name: column.markers for name, column in typed.items() if column.markers},
    )
    table = _with_equal_copies(table, options.named) if options.either_copy else table
    findings = [
        _finding(table, name, code, rows)
        for name, column in typed.items()
        for code, rows in column.notes.items()
        if (code in _OF_NAMED_COLUMNS or not options.only_named)
        and (like is None or name in like.columns)
    ]
    doubts = {
        name: table.cell_message(column.doubt, table.written[name], column.doubtful)
        for name, column in typed.items()
        if column.doubt and column.doubtful is not None
    }
    table = replace(table, findings=[*table.findings, *findings], doubts=table.doubts | doubts)
    if source.format == "frame" or options.keep_blank:
        if not raw.empty_lines:
            return table
        positions = np.arange(len(table)) if table.positions is None else table.positions
        return table.keep(~np.isin(positions, raw.empty_lines), "blank")
    if (blank := table.blank_rows()).all():
        raise InputError("tables.no_rows", source=table.name)
    return table.keep(~blank, "blank") if blank.any() else table


def _with_equal_copies(table: Table, names: Sequence[str]) -> Table:
    aliases = dict(table.aliases)
    for name in names:
        copies = [table.frame.get_column(each) for each in table.header.copies(name)]
        if copies and all(copies[0].equals(other) for other in copies[1:]):
            aliases[name] = copies[0].name
    return replace(table, aliases=aliases)


def _type_columns(
    table: Table, assumed: Notation, options: ReadOptions
) -> tuple[dict[str, TypedColumn], Notation]:
    """Type each column alone; then those that were in doubt, with the others' evidence."""
    like, source = options.like, table.source
    if like and source.format == "text" and not like.shares_notation(source):
        like = like.with_open_decimals()
    known = {} if like is None else {n: c for n, c in like.columns.items() if c.kind != "empty"}

    def typed_in(notation: Notation, cells: pl.Series) -> TypedColumn:
        if (column := known.get(cells.name)) is None and cells.name in table.value_labels:
            return TypedColumn("category", cells)  # Even "1 year" and "N/A" are only labels.
        if column is None and cells.dtype == pl.String and options.is_unique(cells.name):
            return TypedColumn("text", cells)
        if column is None:
            return type_column(cells, notation, compact=options.only_named)
        column = replace(column, notation=column.notation.otherwise(notation))
        return read_column(cells, column, fixed=source.format == "frame")

    columns = table.frame.get_columns()
    alone = {c.name: typed_in(Notation(), c) for c in columns if like or not proves_no_mark(c)}
    shown = [column.shown for column in alone.values()]
    notation = Notation(_agreed([s.decimal for s in shown]), _agreed([s.date_order for s in shown]))
    notation = notation.otherwise(assumed)
    settled = {name: column for name, column in alone.items() if not column.doubt}
    return {c.name: settled.get(c.name) or typed_in(notation, c) for c in columns}, notation


def _agreed(signs: list[str | None]) -> str | None:
    seen = set(signs) - {None}
    return seen.pop() if len(seen) == 1 else None


def _check_cell_lengths(table: Table) -> None:
    for cells in table.frame:
        if cells.dtype == pl.String and (long := cells.str.len_bytes() > LONGEST_CELL).any():
            row = table.row_number(int(long.arg_true()[0]))
            raise InputError("tables.long_cell", source=table.name, row=row, most=LONGEST_CELL)


def _finding(table: Table, name: str, code: str, rows: pl.Series) -> Finding:
    """It names the row and never the cell, which may identify a person."""
    at = rows.arg_true()
    evidence = {"source": table.name, "rows": len(at), "row": table.row_number(int(at[0]))}
    variant = {"stray_words": table.types[name], "spellings_merged": "rows"}.get(code)
    return Finding(code, "warning" if code in _WARNINGS else "note", [name], [], evidence, variant)
