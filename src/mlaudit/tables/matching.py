"""Which columns of a new file are the training table's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import ClassVar

import polars as pl

from mlaudit.core.records import Source
from mlaudit.messages import InputError, Message
from mlaudit.tables.build import ReadOptions
from mlaudit.tables.names import Header
from mlaudit.tables.parsed import Notation
from mlaudit.tables.schema import Schema
from mlaudit.tables.table import Table


@dataclass(frozen=True)
class AllColumns(ReadOptions):
    """Reads any file in blocks. ``named`` only helps to find the header."""

    keep_blank: bool = True
    in_blocks: ClassVar[bool] = True

    def name_by_position(self, numbers: list[str]) -> list[str]:
        return numbers

    def choose(self, source: str, names: Sequence[str]) -> dict[int, str]:
        return ReadOptions().choose(source, names)


@dataclass(frozen=True, kw_only=True)
class NewRows(AllColumns):
    """Reads only the model's columns and the IDs, and notes where it found them.

    In JSON Lines each block has keys of its own, so what is absent is known only later.
    """

    like: Schema
    ids: Sequence[str] = ()
    seen: dict[str, str | None] = field(default_factory=dict)
    """The file's columns so far, each with the name that it is read under, if it is read."""
    id_columns: dict[str, str] = field(default_factory=dict)
    """For each of ``ids`` that was found, the file's own spelling."""

    @property
    def usual(self) -> Schema:
        return self.like

    @property
    def may_have_header(self) -> bool:
        return False

    def likely_type(self, column: str, source: Source) -> type[pl.DataType]:
        like = self.like.columns.get(column)
        if (
            not like
            or like.kind != "number"
            or replace(like.notation, date_order=None) != Notation(".")
        ):
            return pl.String
        is_id = column in map(self.seen.get, self.id_columns.values())
        if is_id or not self.like.shares_notation(source):
            return pl.String
        return pl.Int64 if like.whole else pl.Float64

    def choose(self, source: str, names: Sequence[str]) -> dict[int, str]:
        if not self.seen.keys() >= {*names}:
            self._match(source, list(dict.fromkeys([*self.seen, *names])))
        chosen = {place: own for place, name in enumerate(names) if (own := self.seen[name])}
        # Some column has to be read, for the number of rows.
        return chosen or dict.fromkeys(range(len(names))[:1], "")

    @property
    def is_complete(self) -> bool:
        return not self._absent() and self.id_columns.keys() >= {*self.ids}

    def require_columns(self, source: str) -> None:
        header = Header(source, list(self.seen))
        for name in self.ids:
            if name not in self.id_columns:
                header.find(name)
        if absent := self._absent():
            raise absent_error(source, absent, [n for n, own in self.seen.items() if not own])

    def _absent(self) -> list[str]:
        like, found = self.like, set(self.seen.values())
        # A record's fields may come as columns of their own.
        return [
            name
            for name in like.needed
            if name not in found and not found >= like.columns.keys() & like.parts.get(name, [name])
        ]

    def _match(self, source: str, names: list[str]) -> None:
        like, header = self.like, Header(source, names)
        ids = {name: found[0] for name in self.ids if len(found := header.matches(name)) == 1}
        if like.is_numbered or names == [str(place + 1) for place in range(len(names))]:
            known = self._by_position(source, names, ids)
        else:
            known = self._by_name(source, names)
        # In a file without a header, an ID goes by its name in the training table too.
        by_training = Header(source, list(known.values()))
        for name in self.ids:
            if name not in ids and len(found := by_training.matches(name)) == 1:
                ids[name] = next(own for own in known if known[own] == found[0])
        wanted = {*like.needed, *like.columns}
        self.id_columns.update(ids)
        self.seen.update(dict.fromkeys(names))
        self.seen.update({name: f"{name} (ID)" for name in ids.values()})
        self.seen.update({name: own for name, own in known.items() if own in wanted})

    def _by_name(self, source: str, names: list[str]) -> dict[str, str]:
        """From the file's names to the training table's."""
        options = ReadOptions(like=self.like)
        renamed = {names[place]: own for place, own in options.choose(source, names).items()}
        header, parts = Header(source, names), self.like.parts
        for part in (part for name in parts if not header.matches(name) for part in parts[name]):
            renamed |= dict.fromkeys(header.matches(part)[:1], part)
        return renamed

    def _by_position(self, source: str, names: list[str], ids: dict[str, str]) -> dict[str, str]:
        """New rows may have all of the training table's columns, or only those that are used."""
        like = self.like
        # pandas and R put their row names first, under no title.
        given = names[names[0] == "column 1" :]
        others = [name for name in given if name not in ids.values()]
        for own, known in product((given, others), (like.header, like.needed)):
            if len(own) == len(known):
                return dict(zip(own, known, strict=True))
        # The numbers name the same columns if only the last ones, such as the target, are gone.
        if like.delimiter and {*like.needed} <= {*names} and len(names) <= len(like.header):
            return dict(zip(names, names, strict=True))
        key = "predict.width" if like.is_numbered else "predict.no_header"
        raise InputError(key, source=source, count=len(others), needed=len(like.needed))


def require_columns(table: Table, like: Schema) -> None:
    """Of a table that was read whole."""
    header = Header(table.name, table.frame.columns)
    if absent := [name for name in like.columns if len(header.matches(name)) != 1]:
        others = [name for name in header.names if name not in like.columns]
        raise absent_error(table.name, like.select(absent).needed, others)


def absent_error(source: str, absent: Sequence[str], others: Sequence[str]) -> InputError:
    """Every one is named, however many there are, since each has to be added."""
    from difflib import get_close_matches

    header = Header(source, others)
    for name in absent:
        if header.matches(name)[1:] or header.matches(f"{name} (2)"):
            header.find(name)  # It says that the column comes twice.
    # A catalog's list is cut short after a dozen items, and each search reads every other name.
    close = [found for name in absent[:12] for found in get_close_matches(name, others, 1, 0.75)]
    groups = [
        Message("predict.columns", columns=absent[at : at + 12]) for at in range(0, len(absent), 12)
    ]
    key = "predict.misspelt_columns" if close else "predict.absent_columns"
    return InputError(key, source=source, columns=groups, count=len(absent), nearest=close)
