"""A JSON document that holds a table: a list of rows, rows by their keys, or columns by name."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, Any

from mlaudit.core.records import Source
from mlaudit.messages import InputError
from mlaudit.tables.build import RawTable, ReadOptions
from mlaudit.tables.decoding import open_text
from mlaudit.tables.jsonl import CONSTANTS, read_lines
from mlaudit.tables.names import Header, unique_names

Records = list[dict[str, Any]]
_SPACE = re.compile(r"\s*")
_SAMPLE = 200


class _Repeats(dict[str, Any]):
    """An object in which a key comes twice. If the keys are rows, none of them may be lost."""

    pairs: list[tuple[str, Any]]


def read_document(
    file: IO[bytes], name: str, encoding: str, options: ReadOptions
) -> Iterator[RawTable]:
    with open_text(file, name, encoding) as text:
        values = _parse(text.read(), name)
    records = _Shapes(name, options).records(values[0] if len(values) == 1 else values)
    if not any(records):
        raise InputError("tables.no_rows", source=name)
    lines = "\n".join(map(json.dumps, records)).encode()
    yield read_lines(lines, Source(name, "json", encoding=encoding), 1, options)


def _parse(text: str, name: str) -> list[Any]:
    """jq writes one value after another."""
    decoder = json.JSONDecoder(parse_constant=CONSTANTS.get, object_pairs_hook=_as_object)
    values, end, text = [], 0, text.rstrip("\x1a")
    try:
        while (end := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            value, end = decoder.raw_decode(text, end)
            values.append(value)
    except json.JSONDecodeError as error:
        if not (rest := text[error.pos : error.pos + 40].strip()) or error.msg.startswith("Unterm"):
            raise InputError("tables.json_cut_short", source=name, row=error.lineno) from None
        where = {"row": error.lineno, "place": error.colno, "value": rest.partition("\n")[0]}
        raise InputError("tables.bad_document", source=name, **where) from None
    except (RecursionError, ValueError):
        raise InputError("tables.no_json_table", source=name) from None
    return values


def _as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) == len(pairs):
        return found
    repeats = _Repeats(found | dict(reversed(pairs)))  # The first counts, as in JSON Lines.
    repeats.pairs = pairs
    return repeats


def _pairs(value: dict[str, Any]) -> list[tuple[str, Any]]:
    return value.pairs if isinstance(value, _Repeats) else [*value.items()]


def _all(values: Any, kind: Any) -> bool:
    return all(isinstance(value, kind) for value in values)


class _Shapes:
    """The columns that the user named settle what the shape alone leaves open."""

    def __init__(self, source: str, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self.named = [*options.named, *options.known_columns]

    def records(self, value: Any) -> Records:
        return self._of_list(value) if isinstance(value, list) else self._of_object(value)

    def _of_list(self, rows: list[Any], names: Sequence[Any] = ()) -> Records:
        if any(isinstance(row, dict) for row in rows):
            for number, row in enumerate(rows, 1):
                if not isinstance(row, dict | None):
                    where = {"source": self.source, "row": number}
                    raise InputError("tables.not_a_record", **where, value=json.dumps(row))
            return [row or {} for row in rows]
        if not (rows and _all(rows, list)):
            return [{"1": cell} for cell in rows]
        if not (names or self.options.no_header) and self._is_header(rows[0], rows[1:]):
            names, *rows = rows
        titles = unique_names([str(name) for name in names or range(1, len(rows[0]) + 1)])
        for number, row in enumerate(rows, 1):
            if len(row) != len(titles):
                counts = {"row": number, "cells": len(row), "columns": len(titles)}
                raise InputError("tables.uneven_rows", source=self.source, **counts)
        return [dict(zip(titles, row, strict=True)) for row in rows]

    def _is_header(self, first: list[Any], rows: list[Any]) -> bool:
        has_numbers = not all(_all(row, str | None) for row in rows[:_SAMPLE])
        return _all(first, str) and (has_numbers or self._hits(first) > 0)

    def _of_object(self, whole: dict[str, Any]) -> Records:
        values = [*whole.values()]
        names, rows = whole.get("columns"), whole.get("data")
        if isinstance(names, list) and isinstance(rows, list):  # pandas' "split"
            records, index = self._of_list(rows, names), whole.get("index")
            if not isinstance(index, list) or len(index) != len(records):
                return records
            return self._keyed([*zip(map(str, index), records, strict=True)], is_index=True)
        tables = {key: value for key, value in whole.items() if self._holds_rows(value)}
        if (inner := self._wrapped(whole, tables)) is not None:
            return self.records(inner)
        if _all(values, dict | None) and any(values):
            outer, fields = self._hits(whole), _fields(values)
            # As pandas writes by default, with an object for each column.
            if (outer, len(fields)) > (self._hits(fields), len(whole)):
                return self._keyed(self._transposed(whole), is_index=True)
            return self._keyed([(key, value or {}) for key, value in _pairs(whole)])
        if not self._hits(whole):
            return self._keyed([(key, {"value": value}) for key, value in _pairs(whole)])
        columns = {key: value for key, value in whole.items() if isinstance(value, list)}
        like = self.options.like
        if self._hits(columns) < self._hits(whole) or (like and like.parts.keys() & columns):
            return [whole]  # JSON Lines that has one line
        return self._of_columns(columns)

    def _of_columns(self, lists: dict[str, list[Any]]) -> Records:
        """A list of another length, such as the classes' names, is no column unless it is named."""
        found = {key for keys in self._found(lists) for key in keys}
        first, *others = [key for key in lists if key in found]
        rows = len(lists[first])
        for key in others:
            if len(lists[key]) != rows:
                counts = {
                    "column": key,
                    "rows": len(lists[key]),
                    "other": first,
                    "other_rows": rows,
                }
                raise InputError("tables.uneven_columns", source=self.source, **counts)
        columns = {key: cells for key, cells in lists.items() if len(cells) == rows}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _holds_rows(self, value: Any) -> bool:
        rows = [*value.values()] if isinstance(value, dict) else value
        return isinstance(rows, list) and bool(rows) and _all(rows[:_SAMPLE], dict)

    def _wrapped(self, whole: dict[str, Any], tables: dict[str, Any]) -> Any:
        """The rows within an object that also has settings or totals, if there are such."""
        if not tables or len(whole) > _SAMPLE:
            return None
        hits = {
            key: self._hits(_fields(rows.values() if isinstance(rows, dict) else rows))
            for key, rows in tables.items()
        }
        most = max(hits.values())
        inner = _fields([value for value in whole.values() if isinstance(value, dict)])
        others = max(self._hits(whole), self._hits(inner))
        if most < others or (most == others and (most or len(tables) == len(whole) > 1)):
            return None
        best = [key for key in tables if hits[key] == most]
        if len(best) > 1 and most:
            raise InputError("tables.several_tables", source=self.source, tables=best)
        return max((tables[key] for key in best), key=len)

    def _transposed(self, whole: dict[str, Any]) -> list[tuple[str, Any]]:
        columns = {name: cells or {} for name, cells in whole.items()}
        for cells in columns.values():
            if isinstance(cells, _Repeats):
                seen = [key for key, _ in cells.pairs]
                key = next(k for k, first in zip(seen, [*cells, None], strict=False) if k != first)
                raise InputError("tables.json_key_twice", source=self.source, key=key)
        keys = list(dict.fromkeys(key for cells in columns.values() for key in cells))
        return [(key, {name: cells.get(key) for name, cells in columns.items()}) for key in keys]

    def _keyed(self, rows: list[tuple[str, Any]], is_index: bool = False) -> Records:
        """The keys are a column, under the name of the ID that the rows themselves lack."""
        header = Header("", _fields([row for _, row in rows]))
        absent = [key for key in self.options.keys if not header.behind(key)]
        if is_index and not absent and all(key == str(at) for at, (key, _) in enumerate(rows)):
            return [row for _, row in rows]
        name = absent[0] if absent else "key"
        if header.matches(name):
            return [row for _, row in rows]
        return [{name: key} | row for key, row in rows]

    def _hits(self, names: Any) -> int:
        return sum(map(bool, self._found(names)))

    def _found(self, names: Any) -> list[list[str]]:
        """For each named column, those of ``names`` that it needs."""
        header = Header("", [*names])
        # In rows that are keyed by number, the column called 1 is no sign.
        named = (name for name in self.named if not name.isdecimal() and name[:1] != "*")
        return [header.behind(name) for name in named]


def _fields(rows: Any) -> list[str]:
    return list(dict.fromkeys(key for row in islice(rows, _SAMPLE) for key in row or ()))
