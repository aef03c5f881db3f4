"""ARFF, as Weka and OpenML write it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import arff
import polars as pl

from mlaudit.core.records import Source
from mlaudit.messages import InputError
from mlaudit.tables.blocks import lines_of
from mlaudit.tables.build import RawTable, ReadOptions
from mlaudit.tables.decoding import open_text
from mlaudit.tables.names import unique_names
from mlaudit.tables.numbers import plain_numbers
from mlaudit.tables.parsed import Notation
from mlaudit.tables.typed import blocks_of

_ATTRIBUTE = re.compile(
    r"""@attribute\s+(?:(['"])((?:\\.|[^\\])*?)\1|([^\s{]+))\s*"""
    r"(?:(\{.*\})\s*(?:%.*)?|(numeric|real|integer|string|date)\b(.*))",
    re.IGNORECASE,
)
_DATE_ORDERS = {"dmy": r"\W*d+\W+M+\W+y", "mdy": r"\W*M+\W+d+\W+y", "ymd": r"\W*yy\W+M+\W+d"}
_NUMERIC = ("numeric", "real", "integer")


class _Lines:
    """The file's lines, with the header rewritten for liac-arff.

    It knows no dates, rounds long whole numbers and trips over some quoted names, so it is given
    numbered attributes that are either nominal or text.
    """

    def __init__(self, lines: Iterator[str]) -> None:
        self.lines = lines
        self.number, self.line = 0, ""
        self.names: list[str] = []
        self.numeric: list[bool] = []
        self.date_orders: set[str] = set()

    def __iter__(self) -> Iterator[str]:
        in_header = True
        for line in self.lines:
            self.number, self.line = self.number + 1, line.strip()
            in_header &= not self.line.lower().startswith("@data")
            yield self._plain(self.line) if in_header else self.line

    def _plain(self, line: str) -> str:
        if line.lower().startswith("@relation"):
            return "@relation table"
        if not line.lower().startswith("@attribute"):
            return line
        if (found := _ATTRIBUTE.fullmatch(line)) is None:
            raise ValueError(line)
        self.names.append(found[3] or re.sub(r"\\(.)", r"\1", found[2]))
        self.numeric.append((found[5] or "").lower() in _NUMERIC)
        self.date_orders |= {
            x for x, form in _DATE_ORDERS.items() if re.match(form, found[6] or "")
        }
        return f"@attribute a{len(self.names)} {found[4] or 'string'}"


def read_arff(
    file: IO[bytes], name: str, encoding: str, options: ReadOptions
) -> Iterator[RawTable]:
    rows: list[list[str | None]] = []
    first_row, comments = 0, []
    with open_text(file, name, encoding) as text:
        lines = _Lines(lines_of(text, name))
        try:
            for row in arff.load(lines, return_type=arff.DENSE_GEN)["data"]:
                first_row = first_row or lines.number
                while first_row + len(rows) < lines.number:  # Comments keep their row numbers.
                    comments.append(len(rows))
                    rows.append([None] * len(row))
                rows.append(row)
        except (InputError, UnicodeError):
            raise
        except (arff.ArffException, ValueError, IndexError, TypeError) as error:
            key = "tables.arff_value" if type(error) is arff.BadNominalValue else "tables.bad_arff"
            raise InputError(key, source=name, row=lines.number, value=lines.line) from None
    if not rows:
        raise InputError("tables.no_rows", source=name)
    columns = []
    for own, numeric, values in zip(
        unique_names(lines.names), lines.numeric, zip(*rows, strict=True), strict=True
    ):
        cells = pl.Series(own, values, pl.String)
        columns.append(plain.values if numeric and (plain := plain_numbers(cells)) else cells)
    notation = Notation(".", lines.date_orders.pop() if len(lines.date_orders) == 1 else None)
    for raw in blocks_of(
        columns, Source(name, "arff", encoding=encoding), options, first_row, comments
    ):
        yield replace(raw, notation=notation)
