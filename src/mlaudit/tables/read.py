"""Tell a file's format from its content, and read it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import IO

from mlaudit.messages import InputError
from mlaudit.tables.build import RawTable, Request, build_table
from mlaudit.tables.decoding import find_encoding, open_text
from mlaudit.tables.delimited import DelimitedText
from mlaudit.tables.delimiter import parse_delimiter
from mlaudit.tables.jsonl import read_json_lines
from mlaudit.tables.layout import lay_out
from mlaudit.tables.parquet import MAGIC, parquet_files, read_parquet
from mlaudit.tables.schema import Schema
from mlaudit.tables.source import STANDARD_INPUT, open_source, peek, source_name
from mlaudit.tables.table import Table

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_LINES = re.compile(r'\s*\{\s*"')
_OTHER_TEXT = re.compile(r"\s*(%PDF|<[?!]|<html|<table|\[\s*[{\[]|\{\\rtf)", re.IGNORECASE)


def read_table(
    source: str | PathLike[str],
    *,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
    no_header: bool = False,
    named: Sequence[str] = (),
    only_named: bool = False,
    like: Schema | None = None,
) -> Table:
    """Read delimited text, a workbook, Parquet or JSON Lines. ``"-"`` is standard input.

    ``named`` are the columns that the user referred to: they must exist, and they help to find the
    header. ``only_named`` reads no others. With ``like``, columns are named and typed as there.
    """
    request = Request(named, only_named, like, no_header)
    name = source_name(source)
    delimiter = None if delimiter is None else parse_delimiter(delimiter)
    if source != STANDARD_INPUT and (parts := parquet_files(source)):
        return build_table(read_parquet(parts, name, request), request)
    with open_source(source, name) as file:
        raw = _read_file(file, name, encoding, delimiter, sheet, request)
    return build_table(raw, request)


def _read_file(
    file: IO[bytes],
    name: str,
    encoding: str | None,
    delimiter: str | None,
    sheet: str | int | None,
    request: Request,
) -> RawTable:
    start = peek(file, len(MAGIC))
    if not start:
        raise InputError("tables.empty", source=name)
    if start.startswith(MAGIC):
        return read_parquet(file, name, request)
    if start.startswith(_WORKBOOKS):
        from mlaudit.tables.workbook import open_sheet

        worksheet, findings = open_sheet(file, name, sheet, request.named)
        raw = lay_out(worksheet, request)
        return replace(raw, findings=[*findings, *raw.findings])
    encoding = find_encoding(file, name, encoding)
    with open_text(file, name, encoding) as text:
        opening = text.read(1024)
    if _JSON_LINES.match(opening):
        return read_json_lines(file, name, encoding, request)
    if _OTHER_TEXT.match(opening):
        raise InputError("tables.other_format", source=name, value=opening.strip()[:12])
    return lay_out(DelimitedText(file, name, encoding, delimiter, request.named), request)
