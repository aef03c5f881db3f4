"""Tell a file's format from its content, and read it."""

from __future__ import annotations

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from os import PathLike
from typing import IO, Any

from mlaudit.messages import InputError
from mlaudit.tables import arrow, statistical
from mlaudit.tables.blocks import lines_of
from mlaudit.tables.build import RawTable, ReadOptions, build_table
from mlaudit.tables.decoding import find_encoding, open_text
from mlaudit.tables.delimited import DelimitedText
from mlaudit.tables.delimiter import parse_delimiter
from mlaudit.tables.documents import read_document
from mlaudit.tables.jsonl import is_json_lines, read_json_lines
from mlaudit.tables.layout import extract_table
from mlaudit.tables.parquet import MAGIC, parquet_blocks, parquet_files
from mlaudit.tables.source import STANDARD_INPUT, open_source, peek, source_name
from mlaudit.tables.table import Table

Reader = Callable[[ReadOptions], Iterator[RawTable]]
TextReader = Callable[[IO[bytes], str, str, ReadOptions], Iterator[RawTable]]
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_OBJECT = re.compile(r'\s*\{\s*["}]')
_JSON_LIST = re.compile(
    r'\s*\[\s*([{\[\]]|(([-+.\deE]+|"[^"]*"|true|false|null|NaN)\s*[,\]]\s*){2})'
)
_WRAPPED_JSON = re.compile(r'\s*((?:```|//|/\*).*\n)(?:\s*//.*\n)*\s*(\[\s*[{\[]|\{\s*")')
_ARFF = re.compile(r"\s*@relation\s", re.IGNORECASE)
_START_BYTES = 32
_OTHER_TEXT = re.compile(r"\s*(%PDF|<[?!]|<html|<table|\{\\rtf)", re.IGNORECASE)


def read_table(source: str | PathLike[str], **reading: Any) -> Table:
    """Read a table in any of the formats. ``"-"`` is standard input.

    The keywords are the fields of ``ReadOptions``.
    """
    options = ReadOptions(**reading)
    with open_table(source) as read:
        [raw] = read(options)
    return build_table(raw, options)


@contextmanager
def open_table(source: str | PathLike[str], name: str | None = None) -> Iterator[Reader]:
    """Gives a function that reads the table from its start, each time that it is called."""
    name = name or source_name(source)
    if source != STANDARD_INPUT and (parts := parquet_files(source)):
        yield lambda options: parquet_blocks(parts, name, _checked(options))
        return
    with open_source(source, name) as file, ExitStack() as passes:

        def read(options: ReadOptions) -> Iterator[RawTable]:
            passes.close()  # An unfinished pass still holds the file.
            return passes.enter_context(closing(_read_file(file, name, _checked(options))))

        yield read


def _checked(options: ReadOptions) -> ReadOptions:
    if options.delimiter is None:
        return options
    return replace(options, delimiter=parse_delimiter(options.delimiter))


def _read_file(file: IO[bytes], name: str, options: ReadOptions) -> Generator[RawTable]:
    start = peek(file, _START_BYTES)
    if not start:
        raise InputError("tables.empty", source=name)
    if start.startswith(MAGIC):
        yield from parquet_blocks(file, name, options)
    elif start.startswith(arrow.MAGICS):
        yield from arrow.read_arrow(file, name, options)
    elif format := statistical.find_format(start):
        yield from statistical.read_statistical(file, name, format, options)
    elif start.startswith(_WORKBOOKS):
        from mlaudit.tables.workbook import open_sheet

        worksheet, findings = open_sheet(file, name, options.sheet, options.named)
        [raw] = extract_table(worksheet, options)
        yield replace(raw, findings=[*findings, *raw.findings])
    else:
        yield from _read_text(file, name, options)


def _read_text(file: IO[bytes], name: str, options: ReadOptions) -> Iterator[RawTable]:
    encoding = find_encoding(file, name, options.encoding, options.usual)
    with open_text(file, name, encoding) as text:
        opening = text.read(1024)
        text.seek(0)
        if opening.lstrip()[:1] in "%@" and _is_arff(lines_of(text, name)):
            from mlaudit.tables.arff import read_arff

            read: TextReader | None = read_arff
        elif _JSON_OBJECT.match(opening):
            read = read_json_lines if is_json_lines(text) else read_document
        else:
            read = read_document if _JSON_LIST.match(opening) else None
    if read:
        return read(file, name, encoding, options)
    if wrapped := _WRAPPED_JSON.match(opening):
        raise InputError("tables.wrapped_json", source=name, value=wrapped[1].strip())
    if _OTHER_TEXT.match(opening):
        raise InputError("tables.other_format", source=name, value=opening.strip()[:12])
    return extract_table(DelimitedText(file, name, encoding, options), options)


def _is_arff(lines: Iterator[str]) -> bool:
    first = next((line for line in lines if line.strip()[:1] not in "%"), "")
    return _ARFF.match(first) is not None
