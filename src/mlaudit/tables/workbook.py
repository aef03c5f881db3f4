"""Excel workbooks, old and new."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import IO

import fastexcel
import numpy as np
import polars as pl

from mlaudit.core.records import Finding, Source
from mlaudit.core.text import fold_text
from mlaudit.core.types import Ints
from mlaudit.messages import InputError
from mlaudit.tables.grid import HEAD_ROWS, TAIL_ROWS, Body, Extent, Places, Row, filled
from mlaudit.tables.limits import MOST_SHEET_CELLS, check_unpacked_size
from mlaudit.tables.names import Header
from mlaudit.tables.sheet_details import SheetDetails, address_of, column_number, read_details

_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^>/]*>')


class Worksheet:
    may_name_rows = False

    def __init__(self, book: fastexcel.ExcelReader, content: bytes, name: str, sheet: str) -> None:
        self.book, self.sheet = book, sheet
        self.source = Source(name, "excel", sheet=sheet)
        loaded = self._load("string")
        self.is_visible = loaded.visible == "visible"
        self.text = loaded.to_polars() if loaded.width else pl.DataFrame()
        # fastexcel leaves out the empty columns on the left.
        self.left = loaded.selected_columns[0].absolute_index if loaded.width else 0
        try:
            self.details = read_details(content, sheet) if loaded.width else SheetDetails()
        except Exception:  # the parsers raise all kinds on a damaged file
            raise InputError("tables.bad_workbook", source=name) from None
        self.text = self._fill_merged(self._with_errors(self.text))
        self.head = _rows(self.text.head(HEAD_ROWS))

    def read(self, extent: Extent, places: Sequence[int]) -> Body:
        numbers = self._fill_merged(self._load("float").to_polars())
        columns = [
            _exact(self.text.to_series(place), numbers.to_series(place))[extent.start :]
            for place in places
        ]
        wanted = {place + self.left for place in places}
        uncomputed = [
            (row - extent.start, address_of((row, column)))
            for row, column in sorted(self.details.uncomputed)
            if column in wanted and row >= extent.start
        ]
        tail = _rows(self.text[extent.start :].tail(TAIL_ROWS))
        return Body(columns, tail, uncomputed=uncomputed)

    def read_blocks(self, extent: Extent, places: Places) -> Iterator[Body]:
        """The sheet is in memory already."""
        yield self.read(extent, list(places))

    def _with_errors(self, text: pl.DataFrame) -> pl.DataFrame:
        errors: defaultdict[int, dict[int, str]] = defaultdict(dict)
        for (row, column), error in self.details.errors.items():
            if row < text.height and 0 <= column - self.left < text.width:
                errors[column - self.left][row] = error
        return text.with_columns(
            text.to_series(place).scatter(list(cells), list(cells.values()))
            for place, cells in errors.items()
        )

    def _fill_merged(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Downwards only: what is merged across columns is a title or a remark, not their value."""
        sources: defaultdict[int, Ints] = defaultdict(lambda: np.arange(cells.height))
        for (top, column), bottom in self.details.merged:
            if top < bottom and 0 <= column - self.left < cells.width:
                sources[column - self.left][top : bottom + 1] = top
        return cells.with_columns(
            cells.to_series(place).gather(rows) for place, rows in sources.items()
        )

    def _load(self, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
        try:
            return self.book.load_sheet(self.sheet, header_row=None, skip_rows=0, dtypes=dtype)
        except fastexcel.FastExcelError:
            raise InputError("tables.bad_workbook", source=self.source.name) from None


def open_sheet(
    file: IO[bytes], name: str, sheet: str | int | None, named: Sequence[str]
) -> tuple[Worksheet, list[Finding]]:
    """The sheet asked for; otherwise the first that has the named columns, or any table at all."""
    content = file.read()
    book = _open_book(content, name)
    titles = book.sheet_names
    if sheet is not None:
        return Worksheet(book, content, name, _find_title(titles, sheet, name)), []
    best, best_rank = None, None
    for title in titles:
        found = Worksheet(book, content, name, title)
        is_table = sum(len(filled(row)) > 1 for row in found.head) > 1
        has_columns = any(all(map(Header("", row).behind, named)) for row in found.head)
        rank = (is_table, has_columns, found.is_visible)
        if best_rank is None or rank > best_rank:
            best, best_rank = found, rank
        if all(rank):
            break
    if best is None:
        raise InputError("tables.empty", source=name)
    evidence = {"source": name, "sheet": best.sheet, "sheets": titles}
    return best, [Finding("sheet_chosen", "note", evidence=evidence)] if len(titles) > 1 else []


def _open_book(content: bytes, name: str) -> fastexcel.ExcelReader:
    file = io.BytesIO(content)
    try:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                check_unpacked_size(sum(part.file_size for part in archive.infolist()), name)
                for part in archive.namelist():
                    if part.startswith("xl/worksheets/") and part.endswith(".xml"):
                        with archive.open(part) as xml:
                            _check_span(xml, name)
        return fastexcel.read_excel(content)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError):
        raise InputError("tables.bad_workbook", source=name) from None


def _check_span(xml: IO[bytes], name: str) -> None:
    """fastexcel allots every cell up to the furthest filled one, so a stray can exhaust memory."""
    chunk = xml.read(2**22)
    if (stated := _DIMENSION.search(chunk)) and _span([stated.groups()]) <= MOST_SHEET_CELLS:
        return
    # The stated range also covers cells that are only formatted.
    corners = []
    while chunk:
        if cells := _FILLED_CELL.findall(chunk):
            corners += [cells[-1], max(cells, key=lambda cell: (len(cell[0]), cell[0]))]
            if (count := _span(corners)) > MOST_SHEET_CELLS:
                most = MOST_SHEET_CELLS
                raise InputError("tables.too_many_cells", source=name, count=count, most=most)
        chunk = xml.read(2**22)


def _span(cells: Sequence[tuple[bytes, ...]]) -> int:
    columns = max(column_number(letters.decode()) for letters, _ in cells)
    return columns * max(int(row) for _, row in cells)


def _find_title(titles: Sequence[str], sheet: str | int, name: str) -> str:
    """A sheet by its name, or else by its number, counted from 1."""
    known = {str(number): title for number, title in enumerate(titles, 1)}
    known |= {fold_text(title): title for title in titles}
    if (title := known.get(fold_text(str(sheet)))) is None:
        raise InputError("tables.unknown_sheet", source=name, sheet=sheet, sheets=titles)
    return title


def _rows(text: pl.DataFrame) -> list[Row]:
    return [[(cell or "").strip() for cell in row] for row in text.rows()]


def _exact(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, fastexcel rounds a number to nine decimals; put the lost digits back."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text) if rounded.any() else text
