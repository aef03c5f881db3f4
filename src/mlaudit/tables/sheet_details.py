"""What fastexcel reads as blank: merged cells, error cells and formulas without a value."""

from __future__ import annotations

import io
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree

Cell = tuple[int, int]
"""A row and a column of the sheet, from 0."""

_ADDRESS = re.compile(r"([A-Z]+)([0-9]+)")
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+[0-9]+):([A-Z]+[0-9]+)["']""")
_FORMULA = (b"<f>", b"<f ", b":f>", b":f ")
_NO_VALUE = rb"[f/]>\s*<(/(\w+:)?c>|(\w+:)?v( ?/>|>%s</))"
_OVERLAP = 200


@dataclass
class SheetDetails:
    merged: set[tuple[Cell, int]] = field(default_factory=set)
    """The first cell and the last row of each merged range."""
    errors: dict[Cell, str] = field(default_factory=dict)
    uncomputed: list[Cell] = field(default_factory=list)


def read_details(content: bytes, sheet: str) -> SheetDetails:
    if not content.startswith(b"PK"):
        return _read_xls(content, sheet)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {part.lower().replace("\\", "/"): part for part in archive.namelist()}
        if "xl/workbook.xml" not in parts:
            return SheetDetails()
        book = ElementTree.fromstring(archive.read(parts["xl/workbook.xml"]))
        links = ElementTree.fromstring(archive.read(parts["xl/_rels/workbook.xml.rels"]))
        targets = {link.get("Id"): link.get("Target", "").lower() for link in links}
        entry = next(x for x in book.iterfind(".//{*}sheet") if x.get("name") == sheet)
        target = next(targets[value] for key, value in entry.items() if key.endswith("}id"))
        # XlsxWriter stores 0 for every formula, and asks Excel to compute them on opening.
        zero_is_unset = any(x.get("fullCalcOnLoad") in ("1", "true") for x in book)
        with archive.open(parts["xl/" + target.lstrip("/").removeprefix("xl/")]) as xml:
            return _read_xlsx(xml, zero_is_unset)


def column_number(letters: str) -> int:
    """A is 1."""
    return sum((ord(x) - ord("@")) * int(26**power) for power, x in enumerate(reversed(letters)))


def address_of(cell: Cell) -> str:
    letters, number = "", cell[1] + 1
    while number:
        number, letter = divmod(number - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{cell[0] + 1}"


def _cell_at(address: str) -> Cell:
    ((letters, row),) = _ADDRESS.findall(address.upper())
    return int(row) - 1, column_number(letters) - 1


def _read_xlsx(xml: IO[bytes], zero_is_unset: bool) -> SheetDetails:
    """Parsing is slow, so the bytes are searched first for anything that calls for it."""
    details, must_parse, chunk = SheetDetails(), False, b""
    no_value = re.compile(_NO_VALUE % (b"0?" if zero_is_unset else b""))
    while more := xml.read(2**22):
        chunk = chunk[-_OVERLAP:] + more
        for first, last in _MERGED.findall(chunk):
            details.merged.add((_cell_at(first.decode()), _cell_at(last.decode())[0]))
        must_parse = must_parse or b't="e"' in chunk or b"t='e'" in chunk
        if not must_parse and any(tag in chunk for tag in _FORMULA):
            must_parse = no_value.search(chunk) is not None
    if must_parse:
        xml.seek(0)
        _parse_cells(xml, details, zero_is_unset)
    return details


def _parse_cells(xml: IO[bytes], details: SheetDetails, zero_is_unset: bool) -> None:
    zeros: defaultdict[int, list[Cell]] = defaultdict(list)
    computed, row = set(), -1
    for _, element in ElementTree.iterparse(xml):
        if not element.tag.endswith("}row"):
            continue
        space = element.tag.removesuffix("row")
        # A row or a cell without an address follows the one before it.
        row, known, steps = int(element.get("r", row + 2)) - 1, "A1", -1
        for cell in element:
            known, steps = (address, 0) if (address := cell.get("r")) else (known, steps + 1)
            kind = cell.get("t")
            if kind != "e" and (kind == "inlineStr" or cell.find(space + "f") is None):
                continue
            column, value = _cell_at(known)[1] + steps, cell.findtext(space + "v")
            if kind == "e" and value:
                details.errors[row, column] = value
            if value is None or not (value or kind == "str"):
                details.uncomputed.append((row, column))
            elif value == "0" and kind in (None, "n") and zero_is_unset:
                zeros[column].append((row, column))
            else:
                computed.add(column)
        element.clear()
    details.uncomputed += [cell for column in zeros.keys() - computed for cell in zeros[column]]


def _read_xls(content: bytes, name: str) -> SheetDetails:
    import xlrd

    options = {"formatting_info": True, "on_demand": True, "ragged_rows": True}
    with xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), **options) as book:
        sheet = book.sheet_by_name(name)
    merged = {((top, left), end - 1) for top, end, left, _ in sheet.merged_cells}
    errors = {
        (row, column): xlrd.error_text_from_code[sheet.cell_value(row, column)]
        for row in range(sheet.nrows)
        for column, kind in enumerate(sheet.row_types(row))
        if kind == xlrd.XL_CELL_ERROR
    }
    return SheetDetails(merged, errors)
