"""Type a file's blocks as the training table was typed, all of them in one notation."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace

import polars as pl

from mlaudit.core.records import Source
from mlaudit.messages import InputError, Message
from mlaudit.tables.cells import TypedColumn, is_another_type, read_column
from mlaudit.tables.parsed import Notation
from mlaudit.tables.schema import Schema
from mlaudit.tables.table import Table

_SIGNS = {"number": "decimal", "date": "date_order"}
_MOST_STRAY_WORDS_KEPT = 10


class FixedTypes:
    """Where training left a column's notation open, the first proof in the file fixes it."""

    def __init__(self, like: Schema, source: Source) -> None:
        like = like if like.shares_notation(source) else like.with_open_decimals()
        self.columns = dict(like.columns)
        self.signs = {name: _SIGNS[c.kind] for name, c in like.columns.items() if c.kind in _SIGNS}
        self.proofs: defaultdict[str, set[str]] = defaultdict(set)
        self.two_ways: dict[str, Message] = {}
        self.strays: dict[str, tuple[Message, set[object]]] = {}
        self.stray_rows: Counter[str] = Counter()
        self.filled_rows: Counter[str] = Counter()

    def __call__(self, table: Table) -> dict[str, TypedColumn]:
        absent = pl.Series(dtype=pl.String).clear(len(table))
        return {
            name: self._read(table.frame.get_column(name, default=absent).alias(name), table)
            for name in self.columns
        }

    @property
    def unsettled(self) -> list[str]:
        """The columns with a cell that nothing so far says how to read."""
        return [name for name in self.two_ways if not self._notation(name)]

    def settle(self, assumed: Notation) -> None:
        """The whole file proved nothing in these columns, so go by the others."""
        for sign in _SIGNS.values():
            proofs = {x for n, own in self.proofs.items() for x in own if self.signs[n] == sign}
            value = proofs.pop() if len(proofs) == 1 else getattr(assumed, sign)
            for name in self.unsettled:
                if self.signs[name] == sign:
                    self._fix(name, value)

    def forget_counts(self) -> None:
        """Before the file is read again."""
        self.stray_rows.clear()
        self.filled_rows.clear()

    def require_same_types(self) -> None:
        """Once all blocks have been read."""
        for name, (message, words) in self.strays.items():
            if is_another_type(len(words), self.stray_rows[name], self.filled_rows[name]):
                raise InputError(message.key, **message.values)

    def _read(self, cells: pl.Series, table: Table) -> TypedColumn:
        name, like = cells.name, self.columns[cells.name]
        if like.kind == "empty":  # The model learned nothing from it.
            return TypedColumn("empty", pl.Series(name, dtype=pl.Float64).clear(len(cells)))
        typed = read_column(cells, like, fixed=True, judge=False)
        self.filled_rows[name] += cells.count()
        if (strays := typed.notes.get("stray_words")) is not None:
            first = table.cell_message(f"tables.unlike_{like.kind}", cells, strays)
            words = self.strays.setdefault(name, (first, set()))[1]
            if len(words) < _MOST_STRAY_WORDS_KEPT:
                words.update(map(str, cells.filter(strays).unique().head(_MOST_STRAY_WORDS_KEPT)))
            self.stray_rows[name] += int(strays.sum())
        if name in self.signs:
            self._check_notation(typed, cells, table)
        return typed

    def _check_notation(self, typed: TypedColumn, cells: pl.Series, table: Table) -> None:
        """A cell that can be read in two ways is refused if any other contradicts the notation."""
        name, sign = cells.name, self.signs[cells.name]
        if proof := getattr(typed.shown, sign):
            self.proofs[name].add(proof)
            self._fix(name, self._notation(name) or proof)
        if typed.two_ways is not None and name not in self.two_ways:
            self.two_ways[name] = table.cell_message(f"predict.other_{sign}", cells, typed.two_ways)
        if name in self.two_ways and self.proofs[name] - {self._notation(name)}:
            raise InputError(self.two_ways[name].key, **self.two_ways[name].values)

    def _notation(self, name: str) -> str | None:
        sign: str | None = getattr(self.columns[name].notation, self.signs[name])
        return sign

    def _fix(self, name: str, value: str | None) -> None:
        column = self.columns[name]
        notation = Notation(value) if column.kind == "number" else Notation(date_order=value)
        self.columns[name] = replace(column, notation=notation.otherwise(column.notation))
