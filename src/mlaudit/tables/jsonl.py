"""JSON Lines: an object on each line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import IO, Any, TextIO

import polars as pl

from mlaudit.core.records import Source
from mlaudit.messages import InputError
from mlaudit.tables import blocks
from mlaudit.tables.blocks import lines_of
from mlaudit.tables.build import RawTable, ReadOptions
from mlaudit.tables.decoding import open_text
from mlaudit.tables.limits import block_scale
from mlaudit.tables.words import encodable

CONSTANTS = {"NaN": None, "Infinity": "inf", "-Infinity": "-inf"}
_ODD_START = re.compile(rb"\n[^{]")
_REWRITTEN = r"^-?[0-9]+[.e][-+0-9e]+$|^-?[0-9]{19,}$"


def is_json_lines(text: TextIO) -> bool:
    """Of text that begins with a brace: whether its lines are objects, or one spans them all."""
    first, second = (next(filter(str.strip, text), "") for _ in range(2))
    return bool(second) and (second[0] == "{" or _is_whole(first))


def _is_whole(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def read_json_lines(
    file: IO[bytes], name: str, encoding: str, options: ReadOptions
) -> Iterator[RawTable]:
    source, first_row = Source(name, "jsonl", encoding=encoding), 1
    with open_text(file, name, encoding) as text:
        size = block_scale(len(options.known_columns)) * blocks.BLOCK_CHARACTERS
        pieces = _whole_lines(text, name, size)
        while data := b"".join(islice(pieces, 1 if options.in_blocks else None)):
            data, empty = _without_blanks(data)
            yield replace(read_lines(data, source, first_row, options), empty_lines=empty)
            first_row += data.count(b"\n")


def _whole_lines(text: TextIO, name: str, size: int) -> Iterator[bytes]:
    while piece := text.read(size - 1) + next(lines_of(text, name), ""):
        yield piece.encode()


def _without_blanks(data: bytes) -> tuple[bytes, list[int]]:
    """Polars skips blank lines, which would put the row numbers out. Also gives their positions."""
    if data.startswith(b"{") and not _ODD_START.search(data):
        return data, []
    lines = data.splitlines(keepends=True)
    empty = [position for position, line in enumerate(lines) if line.decode().isspace()]
    for position in empty:
        lines[position] = b"{}\n"
    return b"".join(lines), empty


def read_lines(data: bytes, source: Source, first_row: int, options: ReadOptions) -> RawTable:
    """None of the lines may be blank."""
    name = source.name
    if (frame := _parse(data)) is not None:
        chosen = options.choose(name, keys := frame.columns)
        columns = [frame.to_series(place) for place in chosen]
    else:
        records = _parse_slowly(data, name, first_row)
        keys = list(dict.fromkeys(key for record in records for key in record))
        chosen = options.choose(name, [encodable(key) for key in keys])
        columns = [_column([record.get(keys[place]) for record in records]) for place in chosen]
    columns = [
        # As in a text file, whole numbers too long for 64 bits stay as written.
        (cells.cast(pl.String) if cells.dtype == pl.Int128 else cells).alias(column)
        for cells, column in zip(columns, chosen.values(), strict=True)
    ]
    if options.in_blocks and not columns:  # Rows that have none of the keys are still rows.
        rows = len(data.splitlines())
        columns = [pl.repeat(None, rows, dtype=pl.String, eager=True).alias("")]
    key_of = {column: keys[place] for place, column in chosen.items()}

    def as_written(cells: pl.Series) -> pl.Series:
        """The number 1.10 has become 1.1 by now, even among words."""
        plain = not cells.dtype.is_nested()
        if plain and not (text := cells.cast(pl.String)).str.contains(_REWRITTEN).any():
            return text
        records = _parse_slowly(data, name, first_row, numbers=str if plain else None)
        values = [record.get(key_of[cells.name]) for record in records]
        return pl.Series([None if x is None else _as_text(x) for x in values], dtype=pl.String)

    return RawTable(source, columns, first_row, as_written=as_written)


def _parse(data: bytes) -> pl.DataFrame | None:
    try:
        return pl.read_ndjson(data, infer_schema_length=None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None


def _parse_slowly(
    data: bytes, name: str, first_row: int, numbers: type[str] | None = None
) -> list[dict[str, Any]]:
    """Python's parser takes the NaN that Python writes, and shows which line is at fault."""
    decoder = json.JSONDecoder(
        parse_float=numbers, parse_constant=CONSTANTS.get, object_pairs_hook=_first_of_each
    )
    records = []
    for row, line in enumerate(data.splitlines(), first_row):
        try:
            records.append({**decoder.decode(line.decode())})
        except (ValueError, TypeError, RecursionError):
            value = line.decode().strip()
            raise InputError("tables.bad_json", source=name, row=row, value=value) from None
    return records


def _first_of_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of a repeated key, polars keeps the first value."""
    return dict(pairs) | dict(reversed(pairs))


def _column(values: list[Any]) -> pl.Series:
    """Polars types each key alone, so that an odd value in one key does not change the others."""
    frame = _parse("\n".join(json.dumps({"key": value}) for value in values).encode())
    if frame is not None:
        return frame.to_series()
    return pl.Series([None if x is None else _as_text(x) for x in values], dtype=pl.String)


def _as_text(value: Any) -> str:
    return encodable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
