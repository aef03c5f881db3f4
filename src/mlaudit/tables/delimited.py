"""Delimited text: find the delimiter, and read the columns a block at a time."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from itertools import islice
from typing import IO

import polars as pl

from mlaudit.core.records import Source
from mlaudit.messages import InputError
from mlaudit.tables.blocks import BLOCK_CHARACTERS, Blocks, lines_of, split_rows
from mlaudit.tables.decoding import open_text
from mlaudit.tables.delimiter import find_delimiter
from mlaudit.tables.grid import HEAD_ROWS, Body, Extent, Row
from mlaudit.tables.numbers import plain_numbers

_CONTROL = re.compile("[\x01-\x08\x0e-\x19]")
_FEWEST_HEAD_LINES = 30
# With more columns than this, a block has too few rows to be worth converting alone.
_NARROW = 100


class DelimitedText:
    def __init__(
        self, file: IO[bytes], name: str, encoding: str, delimiter: str | None, named: Sequence[str]
    ) -> None:
        self.file, self.encoding = file, encoding
        lines, size = [], 0
        with open_text(file, name, encoding) as text:
            for line in islice(lines_of(text, name), 2 * HEAD_ROWS):
                lines.append(line)
                size += len(line)
                if size > BLOCK_CHARACTERS * (1 if len(lines) > _FEWEST_HEAD_LINES else 8):
                    break
            has_more = bool(text.read(1))
        start = "".join(lines[:HEAD_ROWS])[:4096].replace(delimiter or ",", ",")
        if len(_CONTROL.findall(start)) > len(start) / 100 or start.count("\0") > len(start) / 3:
            raise InputError("tables.not_text", source=name)
        try:
            self.delimiter = delimiter or find_delimiter(lines, name, named)
            rows = list(split_rows(lines, self.delimiter))
        except csv.Error:
            raise InputError("tables.not_text", source=name) from None
        whole = rows[: -1 if has_more and len(rows) > 2 else None]  # the last may be cut off
        self.head: list[Row] = [[cell.strip() for cell in row] for row in whole[:HEAD_ROWS]]
        self.source = Source(name, "text", encoding=encoding, delimiter=self.delimiter)
        # With commas, rows wider than the header may instead have unquoted decimal commas.
        self.may_name_rows = self.delimiter != "," or any(x.startswith('"') for x in lines[1:3])

    def read(
        self, extent: Extent, places: Sequence[int], as_text: frozenset[int] = frozenset()
    ) -> Body:
        """In a long file, plain numbers are converted block by block, which saves memory."""
        schema = {str(place): pl.String for place in range(extent.width)}
        parts: list[list[pl.Series]] = [[] for _ in places]
        with open_text(self.file, self.source.name, self.encoding) as text:
            blocks = Blocks(text, self.source.name, self.delimiter, extent)
            for count, block in enumerate(blocks):
                frame = pl.read_csv(
                    block,
                    has_header=False,
                    separator=blocks.separator,
                    schema=schema,
                    columns=list(places),
                    raise_if_empty=False,
                )
                for place, part, cells in zip(places, parts, frame, strict=True):
                    part.append(cells)
                    if count and place not in as_text and len(places) < _NARROW:
                        _convert_latest(part)
        mixed = {
            place
            for place, part in zip(places, parts, strict=True)
            if len({cells.dtype == pl.String for cells in part}) > 1
        }
        if mixed:
            parts.clear()
            return self.read(extent, places, frozenset(mixed) | as_text)
        columns = [_joined(parts.pop(0)) for _ in places]
        tail: list[Row] = [[cell.strip() for cell in row] for row in blocks.tail]
        return Body(columns, tail, blocks.short, blocks.ends_mid_line, (), blocks.empty_lines)


def _convert_latest(part: list[pl.Series]) -> None:
    """The first block waits for the second, so that a short file is typed in one piece."""
    for at in (0, 1) if len(part) == 2 else (-1,):
        if at and part[at - 1].dtype == pl.String:
            return
        if plain := plain_numbers(part[at]):
            part[at] = plain.values


def _joined(part: list[pl.Series]) -> pl.Series:
    if len(part) < 2:
        return part[0] if part else pl.Series(dtype=pl.String)
    if any(cells.dtype == pl.Float64 for cells in part):
        part = [cells.cast(pl.Float64) for cells in part]
    return pl.concat(part, rechunk=part[0].dtype != pl.String)
