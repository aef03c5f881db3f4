"""JSON Lines: an object on each line."""

from __future__ import annotations

import json
from typing import IO, Any

import polars as pl

from mlaudit.messages import InputError
from mlaudit.tables.blocks import lines_of
from mlaudit.tables.build import RawTable, Request
from mlaudit.tables.decoding import open_text
from mlaudit.tables.table import Origin


def read_json_lines(file: IO[bytes], name: str, encoding: str, request: Request) -> RawTable:
    with open_text(file, name, encoding) as text:
        # Polars skips blank lines, which would put the row numbers out.
        data = b"".join(b"{}\n" if x.isspace() else x.encode() for x in lines_of(text, name))
    try:
        frame = pl.read_ndjson(data, infer_schema_length=None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        frame = _read_slowly(data.splitlines(), name)
    chosen = request.choose(name, frame.columns)
    columns = [frame.to_series(place).alias(column) for place, column in chosen.items()]
    return RawTable(Origin(name, "jsonl", 1, encoding), columns)


def _read_slowly(lines: list[bytes], name: str) -> pl.DataFrame:
    """Python's parser takes the NaN that Python writes, and shows which line is at fault."""
    records: list[dict[str, Any]] = []
    for row, line in enumerate(lines, 1):
        try:
            records.append({**json.loads(line)})
        except (ValueError, TypeError, RecursionError):
            value = line.decode().strip()
            raise InputError("tables.bad_json", source=name, row=row, value=value) from None
    keys = dict.fromkeys(key for record in records for key in record)
    cells = {key: [None if r.get(key) is None else str(r[key]) for r in records] for key in keys}
    return pl.DataFrame(cells, dict.fromkeys(keys, pl.String))
