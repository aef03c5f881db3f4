"""Cut delimited text into blocks of whole, regular rows, which polars parses without surprises.

Polars pads short rows and, when it reads only some columns, overlooks long ones. So each block's
shape is checked here first. One that is not regular goes through the ``csv`` module, which is
slower but tolerant, and can say which row is wrong.
"""

from __future__ import annotations

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TextIO

import numpy as np

from mlaudit.core.types import Ints
from mlaudit.messages import InputError
from mlaudit.tables.grid import TAIL_ROWS, Extent, Row
from mlaudit.tables.limits import LONGEST_CELL, LONGEST_LINE

BLOCK_CHARACTERS = 2**22
_QUOTE, _NEWLINE = b'"\n'


def lines_of(text: TextIO, name: str) -> Iterator[str]:
    while line := text.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE:
            raise InputError("tables.long_line", source=name, most=LONGEST_LINE)
        yield line


def split_rows(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Iterator[Row]:
    # The module's own limit is global, and lower than ours.
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


class Blocks:
    """One pass over the data rows. It notes the last of them, and the first short one."""

    def __init__(self, text: TextIO, name: str, delimiter: str, extent: Extent) -> None:
        self.text, self.name, self.delimiter, self.extent = text, name, delimiter, extent
        # In the blocks. Polars takes only a single byte.
        self.separator = delimiter if delimiter.isascii() else ","
        self.lines = lines_of(text, name)
        self.rows = 0
        self.tail: deque[Row] = deque(maxlen=TAIL_ROWS)
        self.short: tuple[int, int] | None = None
        self.ends_mid_line = False
        self.empty_lines: list[int] = []

    def read(self, scale: int) -> Iterator[bytes]:
        """The blocks, at that many times their usual size."""
        size = scale * BLOCK_CHARACTERS
        deque(islice(split_rows(self.lines, self.delimiter), self.extent.start), maxlen=0)
        while block := self.text.read(size) + next(self.lines, ""):
            self.ends_mid_line = not block.endswith("\n")
            if len(block) < size and not (block := block.rstrip(" \n\x1a")):
                return
            block += "" if block.endswith("\n") else "\n"
            data = block.encode()
            if (ends := self._row_ends(data)) is None:
                yield self._rewrite(block)
                continue
            self.rows += len(ends)
            last = data[ends[-TAIL_ROWS - 1] + 1 :] if len(ends) > TAIL_ROWS else data
            self.tail.extend(split_rows(io.StringIO(last.decode()), self.delimiter))
            yield data

    def _row_ends(self, data: bytes) -> Ints | None:
        """Where each row ends, if all have the usual width and quotes only surround whole cells."""
        if self.delimiter == " " or self.delimiter != self.separator:
            return None
        raw = np.frombuffer(data, np.uint8)
        is_end = (raw == ord(self.delimiter)) | (raw == _NEWLINE)
        if b'"' in data:
            is_quote = raw == _QUOTE
            quotes = np.flatnonzero(is_quote)
            beside = np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])
            if len(quotes) % 2 or not (is_end[beside] | is_quote[beside]).all():
                return None
            is_end &= ~np.logical_xor.accumulate(is_quote)
        ends = np.flatnonzero(is_end)
        row_ends = np.flatnonzero(raw[ends] == _NEWLINE)
        regular = (np.diff(row_ends, prepend=-1) == self.extent.width).all()
        return ends[row_ends] if regular and np.diff(ends, prepend=0).max() < LONGEST_CELL else None

    def _rewrite(self, block: str) -> bytes:
        """The block's rows in regular form; the last may run on past the block, inside quotes."""
        own = io.StringIO(block).readlines()
        lines = iter(own)
        padded = re.compile(f'" +(?=[{re.escape(self.delimiter)}\n])')
        tidied = (
            padded.sub('"', line) if '" ' in line else line for line in chain(lines, self.lines)
        )
        rewritten = io.StringIO()
        write = csv.writer(rewritten, delimiter=self.separator, lineterminator="\n").writerow
        reader = split_rows(tidied, self.delimiter, strict=True)
        width = self.extent.width
        try:
            for row in reader:
                self.tail.append(row)
                write(row if len(row) == width else self._fit(row))
                if sum(map(len, row)) > LONGEST_CELL < max(map(len, row), default=0):
                    raise self._error("tables.long_cell", most=LONGEST_CELL)
                self.rows += 1
                if reader.line_num >= len(own):  # type: ignore[attr-defined]
                    break
        except csv.Error:
            raise self._error("tables.bad_quotes") from None
        return rewritten.getvalue().encode()

    def _fit(self, row: Row) -> Row:
        width, least = self.extent.width, self.extent.least
        if extra := [cell for cell in row[width:] if cell.strip()]:
            details = {"cells": len(row), "columns": least, "delimiter": self.delimiter}
            raise self._error("tables.long_row", value=extra[0], **details)
        if len(row) <= 1 and not "".join(row).strip():
            self.empty_lines.append(self.rows)
        if len(row) < least and self.short is None and any(map(str.strip, row)):
            self.short = (self.rows, len(row))
        return [*row[:width], *[""] * (width - len(row))]

    def _error(self, key: str, **values: object) -> InputError:
        return InputError(key, source=self.name, row=self.extent.start + self.rows + 1, **values)
