"""Read one of the tables that are to be joined, whose named columns may be in another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from threading import Event

import polars as pl

from mlaudit.messages import InputError
from mlaudit.tables.build import RawTable, ReadOptions, build_table
from mlaudit.tables.header import is_figure
from mlaudit.tables.keys import Keys, as_written
from mlaudit.tables.names import Header
from mlaudit.tables.nested import spread
from mlaudit.tables.read import Reader
from mlaudit.tables.schema import Schema
from mlaudit.tables.table import Table


@dataclass(frozen=True)
class MemberOptions(ReadOptions):
    stem: str = ""
    whole: bool = False
    """The user named the table itself, which stands for its only column."""
    hints: Schema | None = None
    """The encoding and delimiter that were given for the main table."""
    seen: list[str] = field(default_factory=list)
    """The table's header, once it has been read."""
    has_seen: Event = field(default_factory=Event)

    @property
    def every_line(self) -> bool:
        return True

    @property
    def one_column(self) -> bool:
        numbers = {name for name in self.named if name.isdecimal()}
        return not self.keys and (self.whole or numbers == {"1"})

    @property
    def usual(self) -> Schema | None:
        return self.hints

    def is_unique(self, column: str) -> bool:
        names = Header("", [column])
        is_time = bool(names.matches(self.local_time or ""))
        return len(self.keys) == 1 and bool(names.matches(self.keys[0])) and not is_time

    def name_by_position(self, numbers: list[str]) -> list[str]:
        return numbers

    def wanted(self, header: Header) -> set[str]:
        keys = {found for key in self.keys for found in header.require(key)}
        named = {found for name in self.named for found in header.behind(name)}
        others = {*header.names} - keys
        return keys | named | (others if self.whole and len(others) == 1 else set())

    def choose(self, source: str, names: Sequence[str]) -> dict[int, str]:
        self.seen[:] = names
        self.has_seen.set()
        return super().choose(source, names)


@dataclass(frozen=True)
class Member:
    stem: str
    table: Table
    header: list[str]
    """All of its columns, of which ``table`` may have only some."""
    keys: Keys | None
    read: Reader
    options: MemberOptions

    @property
    def own_columns(self) -> list[str]:
        """The header without the key."""
        keys = [cells.name for cells in self.keys.columns] if self.keys else []
        return [name for name in self.header if name not in keys]

    @property
    def doubtful_title(self) -> str | None:
        """The first line of a single column, if only its looks say that it is a header."""
        if len(self.header) > 1 or self.table.source.header_row is None:
            return None
        header = Header("", self.header)
        return None if any(map(header.matches, self.options.named)) else self.header[0]

    def cells(self, names: Sequence[str]) -> dict[str, pl.Series]:
        """Those of these columns that it has, untyped, for the rows of ``table``."""
        options = replace(self.options, named=[*self.options.named, *names], seen=[])
        [raw] = self.read(replace(options, only_named=True))
        wanted = set(names)
        return {c.name: _kept(c, self.table) for c in raw.columns if c.name in wanted}


def own_names(stem: str, named: Sequence[str]) -> tuple[list[str], bool]:
    """What the names mean within one table, and whether one of them is the table's own."""
    own, whole, table = [], False, Header("", [stem])
    for name in dict.fromkeys(part for each in named for part in (each, *each.split("+"))):
        own.append(name)
        whole |= _fits(table, name)
        for place in (place for place, sign in enumerate(name) if sign == "."):
            own += [name[place + 1 :]] * _fits(table, name[:place])
        if table.is_pattern(name) and name.endswith("*") and table.expand(name):
            own.append("*")
    return list(dict.fromkeys(own)), whole


def _fits(table: Header, name: str) -> bool:
    return bool(table.matches(name) or (table.is_pattern(name) and table.expand(name)))


def read_member(read: Reader, options: MemberOptions, keep_keys: bool) -> Member:
    [raw] = read(options)
    header = [*options.seen]
    raw = replace(raw, findings=[f for f in raw.findings if f.code != "columns_by_position"])
    key_cells = [_key_cells(raw, key) for key in options.keys]
    names = {cells.name for cells in key_cells}
    if not keep_keys and (others := [cells for cells in raw.columns if cells.name not in names]):
        raw = replace(raw, columns=others)
    own_keys = options.keys if keep_keys else ()
    table = build_table(raw, replace(options, keys=own_keys, keep_blank=True))
    member = Member(options.stem, table, header, None, read, options)
    if key_cells:
        return _with_keys(member, [_kept(cells, table) for cells in key_cells])
    if (title := member.doubtful_title) and (is_figure(title) or title in _words(table)):
        return read_member(read, replace(options, no_header=True), keep_keys)
    return member


def _words(table: Table) -> pl.Series:
    return table.frame.to_series().unique().cast(pl.String)


def _key_cells(raw: RawTable, key: str) -> pl.Series:
    columns = {cells.name: cells for cells in raw.columns}
    for holder in Header(raw.source.name, [*columns]).holders(key):
        columns = {part.name: part for part in spread(columns[holder]) or ()} | columns
    cells = columns[Header(raw.source.name, [*columns]).find(key)]
    return raw.as_written(cells).alias(cells.name) if raw.as_written else cells


def _kept(cells: pl.Series, table: Table) -> pl.Series:
    return cells if table.positions is None else cells.gather(table.positions)


def _with_keys(member: Member, columns: list[pl.Series]) -> Member:
    """A row that has neither a key nor anything else is no row."""
    table = member.table
    if all(cells.has_nulls() for cells in table.frame):
        blank = table.blank_rows()
        for cells in columns:
            blank[blank] = as_written(cells.filter(blank)).is_null().to_numpy()
        if blank.all():
            raise InputError("tables.no_rows", source=table.name)
        table, columns = table.keep(~blank, "blank"), [cells.filter(~blank) for cells in columns]
    return replace(member, table=table, keys=Keys(table.name, columns, table.row_number))
