"""Excel workbooks, old and new."""

from __future__ import annotations

import zipfile
from collections.abc import Sequence
from typing import IO

import fastexcel
import polars as pl

from mlaudit.core.records import Finding
from mlaudit.messages import InputError
from mlaudit.tables.grid import HEAD_ROWS, TAIL_ROWS, Body, Extent, Row, filled
from mlaudit.tables.names import fold_text
from mlaudit.tables.source import check_unpacked_size
from mlaudit.tables.table import Origin


class Worksheet:
    may_name_rows = False

    def __init__(self, book: fastexcel.ExcelReader, name: str, sheet: str) -> None:
        self.book, self.sheet = book, sheet
        self.origin = Origin(name, "excel", sheet=sheet)
        loaded = self._load("string")
        self.is_visible = loaded.visible == "visible"
        self.text = loaded.to_polars() if loaded.width else pl.DataFrame()
        self.head = _rows(self.text.head(HEAD_ROWS))

    def read(self, extent: Extent, places: Sequence[int]) -> Body:
        numbers = self._load("float").to_polars()
        columns = [
            _exact(self.text.to_series(place), numbers.to_series(place))[extent.start :]
            for place in places
        ]
        return Body(columns, _rows(self.text[extent.start :].tail(TAIL_ROWS)))

    def _load(self, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
        try:
            return self.book.load_sheet(self.sheet, header_row=None, skip_rows=0, dtypes=dtype)
        except fastexcel.FastExcelError:
            raise InputError("tables.bad_workbook", source=self.origin.name) from None


def open_sheet(
    file: IO[bytes], name: str, sheet: str | int | None, named: Sequence[str]
) -> tuple[Worksheet, list[Finding]]:
    """The sheet asked for; otherwise the first that has the named columns, or any table at all."""
    book = _open_book(file, name)
    titles = book.sheet_names
    if sheet is not None:
        return Worksheet(book, name, _find_title(titles, sheet, name)), []
    wanted = {fold_text(column) for column in named}
    best, best_rank = None, None
    for title in titles:
        found = Worksheet(book, name, title)
        is_table = sum(len(filled(row)) > 1 for row in found.head) > 1
        has_columns = any(wanted <= set(map(fold_text, row)) for row in found.head)
        rank = (is_table, has_columns, found.is_visible)
        if best_rank is None or rank > best_rank:
            best, best_rank = found, rank
        if all(rank):
            break
    if best is None:
        raise InputError("tables.empty", source=name)
    evidence = {"source": name, "sheet": best.sheet, "sheets": titles}
    return best, [Finding("sheet_chosen", "note", evidence=evidence)] if len(titles) > 1 else []


def _open_book(file: IO[bytes], name: str) -> fastexcel.ExcelReader:
    try:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                check_unpacked_size(sum(part.file_size for part in archive.infolist()), name)
        file.seek(0)
        return fastexcel.read_excel(file.read())
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise InputError("tables.bad_workbook", source=name) from None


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
