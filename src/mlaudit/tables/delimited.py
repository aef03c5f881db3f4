"""Delimited text: find the delimiter, and read the columns a block at a time."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import IO

import polars as pl

from mlaudit.core.records import Source
from mlaudit.messages import InputError
from mlaudit.tables.blocks import BLOCK_CHARACTERS, Blocks, lines_of, split_rows
from mlaudit.tables.build import ReadOptions
from mlaudit.tables.decoding import open_text
from mlaudit.tables.delimiter import find_delimiter, is_prose
from mlaudit.tables.grid import HEAD_ROWS, TAIL_ROWS, Body, Extent, Places, Row
from mlaudit.tables.limits import block_scale
from mlaudit.tables.numbers import is_finite, plain_numbers

_CONTROL = re.compile("[\x01-\x08\x0e-\x19]")
_FEWEST_HEAD_LINES = 30
# With more columns than this, a block has too few rows to be worth converting alone.
_NARROW = 100


class DelimitedText:
    def __init__(self, file: IO[bytes], name: str, encoding: str, options: ReadOptions) -> None:
        self.file, self.encoding, delimiter = file, encoding, options.delimiter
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
            usual = options.usual.delimiter if options.usual else None
            self.delimiter = delimiter or find_delimiter(lines, name, options.named, usual)
            if (
                options.one_column
                and not delimiter
                and is_prose(lines, self.delimiter, options.named)
            ):
                self.delimiter = "\t"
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
        parts: list[list[pl.Series]] = [[] for _ in places]
        empty_lines: list[int] = []
        bodies = self.read_blocks(extent, dict.fromkeys(places, pl.String))
        for count, body in enumerate(bodies):
            empty_lines += body.empty_lines
            for place, part, cells in zip(places, parts, body.columns, strict=True):
                part.append(cells)
                if count and place not in as_text and len(places) < _NARROW:
                    _convert_latest(part)
        mixed = {
            place
            for place, part in zip(places, parts, strict=True)
            if len(places) < _NARROW and len({cells.dtype == pl.String for cells in part}) > 1
        }
        if mixed:
            parts.clear()
            return self.read(extent, places, frozenset(mixed) | as_text)
        columns = [_joined(parts.pop(0)) for _ in places]
        return replace(body, columns=columns, empty_lines=empty_lines, start=0)

    def read_blocks(self, extent: Extent, places: Places) -> Iterator[Body]:
        """Each block waits for the next, so that the last one holds all of the tail."""
        held, start = pl.DataFrame(schema={str(place): pl.String for place in places}), 0
        with open_text(self.file, self.source.name, self.encoding) as text:
            blocks = Blocks(text, self.source.name, self.delimiter, extent)
            for block in blocks.read(block_scale(len(places))):
                frame, places = _parse(block, blocks, places)
                if len(held) and len(frame) >= TAIL_ROWS:
                    yield _body(held, start, blocks, [])
                    held, start = frame, start + len(held)
                else:
                    held = pl.concat([held, frame], how="vertical_relaxed") if len(held) else frame
        yield _body(held, start, blocks, [[cell.strip() for cell in row] for row in blocks.tail])


def _parse(block: bytes, blocks: Blocks, places: Places) -> tuple[pl.DataFrame, Places]:
    """With the types to try on the next block: text, once a cell has been no plain number."""
    schema = {str(place): places.get(place, pl.String) for place in range(blocks.extent.width)}
    as_text = dict.fromkeys(places, pl.String)
    try:
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=blocks.separator,
            schema=schema,
            columns=list(places),
            raise_if_empty=False,
        )
    except pl.exceptions.ComputeError:
        if places == as_text:
            raise
    else:
        if places == as_text or all(is_finite(cells) for cells in frame if cells.dtype.is_float()):
            return frame, places
    return _parse(block, blocks, as_text)


def _body(frame: pl.DataFrame, start: int, blocks: Blocks, tail: list[Row]) -> Body:
    """``blocks`` may have read on past these rows."""
    end = start + len(frame)
    empty_lines = [position for position in blocks.empty_lines if position < end]
    del blocks.empty_lines[: len(empty_lines)]
    short = blocks.short if blocks.short and blocks.short[0] < end else None
    return Body(frame.get_columns(), tail, short, blocks.ends_mid_line, (), empty_lines, start)


def _convert_latest(part: list[pl.Series]) -> None:
    """The first block waits for the second, so that a short file is typed in one piece."""
    for at in (0, 1) if len(part) == 2 else (-1,):
        if at and part[at - 1].dtype == pl.String:
            return
        if plain := plain_numbers(part[at]):
            part[at] = plain.values


def _joined(part: list[pl.Series]) -> pl.Series:
    if len(part) < 2:
        return part[0]
    is_text = part[0].dtype == pl.String
    if not is_text and any(cells.dtype == pl.Float64 for cells in part):
        part = [cells.cast(pl.Float64) for cells in part]
    return pl.concat(part, rechunk=not is_text)
