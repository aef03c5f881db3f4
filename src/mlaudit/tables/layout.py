"""Pick the table out of a grid: name its columns, and set aside titles, totals and notes."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from mlaudit.core.records import Finding
from mlaudit.messages import InputError
from mlaudit.tables.build import RawTable, Request
from mlaudit.tables.grid import Body, Extent, Grid, Row, filled
from mlaudit.tables.header import Head, is_figure
from mlaudit.tables.names import fold_text, unique_names
from mlaudit.tables.numbers import decimal_mark
from mlaudit.tables.reading import Style
from mlaudit.tables.write import FORMULA_START

_TOTAL = re.compile(
    r"((grand|sub) ?)?totals?|sum|summe|gesamt|合 ?计|总 ?计|小 ?计|总和|汇总|合計|總計"
)
_GUARD = re.compile(f"^'(?={FORMULA_START})")


def lay_out(grid: Grid, request: Request) -> RawTable:
    source = grid.origin.name
    if not any(map(any, grid.head)):
        raise InputError("tables.empty", source=source)
    head = Head(grid.head)
    header, titles, findings = _titles(grid, head, request)
    start = head.first_wide_row() if header is None else header + 1
    if header is not None and (units := head.rows_of_units(header)):
        start = units[-1] + 1
        findings.append(
            _rows_skipped(source, "units", [at + 1 for at in units], grid.head[units[0]])
        )
    least = max(place for place, title in enumerate(titles) if title) + 1
    # Columns without a title count only if the header has room for them.
    spare = head.width > len(titles) and not any(any(r[len(titles) :]) for r in grid.head[start:])
    extent = Extent(start, head.width if spare else len(titles), least)

    names = unique_names([title or f"column {place + 1}" for place, title in enumerate(titles)])
    chosen = request.choose(source, names)
    body = grid.read(extent, list(chosen))
    footer = _footer(body, extent, grid.head[start:])
    rows = len(body.columns[0])
    if body.short and body.short[0] not in footer:
        position, cells = body.short
        key = "tables.truncated" if position == rows - 1 else "tables.short_row"
        raise InputError(key, source=source, row=start + position + 1, cells=cells, columns=least)
    if footer:
        first = body.tail[footer[0] - rows]
        findings.append(_rows_skipped(source, "footer", [start + at + 1 for at in footer], first))

    columns = [
        cells.alias(name)
        for (place, name), cells in zip(chosen.items(), body.columns, strict=True)
        if titles[place] or name in request.named or not _is_filler(cells, place, titles)
    ]
    header_row = None if header is None else header + 1
    origin = replace(grid.origin, first_row=start + 1, header_row=header_row)
    mark = decimal_mark(cell for row in grid.head[start:] for cell in row)
    return RawTable(origin, columns, findings, footer, Style(mark or _usual_mark(grid, start)))


def _titles(
    grid: Grid, head: Head, request: Request
) -> tuple[int | None, list[str], list[Finding]]:
    """The header's row and the columns' titles, of which some may be empty."""
    source, known = grid.origin.name, request.known_columns
    if request.no_header and not request.may_have_header:
        return None, _numbered(grid, head), []
    header = head.find_header(request.named)
    if header is None:
        if len(known) == len(_numbered(grid, head)):
            finding = Finding("columns_by_position", "note", evidence={"source": source})
            return None, known, [] if request.no_header else [finding]
        at = head.first_wide_row()
        raise InputError("tables.no_header", source=source, row=at + 1, cells=grid.head[at][:3])
    titles = [_tidy_title(cell) for cell in grid.head[header]]
    titles[0] = titles[0].removeprefix("# ")  # as numpy.savetxt writes it
    below = [row for row in grid.head[header + 1 :] if len(row) == head.width]
    has_row_names = len({row[0] for row in below}) == len(below) and any(r[-1] for r in below)
    if grid.may_name_rows and head.width == len(titles) + 1 and has_row_names:
        titles.insert(0, "")
    return header, titles, []


def _numbered(grid: Grid, head: Head) -> list[str]:
    width = head.width
    while width > 1 and not any(row[width - 1] for row in grid.head if len(row) >= width):
        width -= 1
    return [str(number + 1) for number in range(width)]


def _tidy_title(cell: str) -> str:
    title = " ".join(_GUARD.sub("", cell).replace("\ufeff", "").split())
    return unicodedata.normalize("NFC", title)


def _usual_mark(grid: Grid, start: int) -> str | None:
    """Where 1,234 or 1.234 is all the evidence there is, go by who writes such files."""
    delimiter = grid.origin.delimiter
    if delimiter in (None, ","):
        return "."
    has_commas = any("," in cell and is_figure(cell) for row in grid.head[start:] for cell in row)
    return None if delimiter == ";" or has_commas else "."


def _is_filler(cells: pl.Series, place: int, titles: Sequence[str]) -> bool:
    """Whether a column without a title is empty, or holds the row names that R and pandas add."""
    values = cells.cast(pl.String).str.strip_chars().replace("", None).drop_nulls()
    return values.is_empty() or (not any(titles[:place]) and values.n_unique() == len(values))


def _footer(body: Body, extent: Extent, head: Sequence[Row]) -> list[int]:
    """The positions of the totals and notes under the data."""
    tail, offset = body.tail, len(body.columns[0]) - len(body.tail)
    above = head[: max(offset, len(head) // 2)]
    first = len(tail)
    for at in reversed(range(len(tail))):
        row = tail[at]
        if not any(row):
            continue
        is_total = _is_total(row, above)
        if not (is_total or _is_note(row, extent.least, above)):
            break
        # A row that lost its end looks like a note too, so a note has to be set apart somehow.
        is_cut_off = body.ends_mid_line and at == len(tail) - 1
        is_apart = at > 0 and not any(tail[at - 1])
        if is_total or is_apart or (len(row) == 1 < extent.least and not is_cut_off):
            first = at
    return [offset + at for at in range(first, len(tail)) if any(tail[at])]


def _is_total(row: Row, above: Sequence[Row]) -> bool:
    word, *others = filled(row)
    return (
        _TOTAL.fullmatch(fold_text(word).rstrip(":")) is not None
        and all(is_figure(cell) or not cell.strip("-—/") for cell in others)
        and not _comes_above(row, above)
    )


def _is_note(row: Row, columns: int, above: Sequence[Row]) -> bool:
    cells = filled(row)
    is_sparse = len(cells) == 1 < columns or len(row) <= 2 < columns
    return is_sparse and not is_figure(cells[0]) and not _comes_above(row, above)


def _comes_above(row: Row, above: Sequence[Row]) -> bool:
    """Whether the row's first word is an ordinary value of its column."""
    place = next(place for place, cell in enumerate(row) if cell)
    return any(other[place : place + 1] == row[place : place + 1] for other in above)


def _rows_skipped(source: str, variant: str, rows: list[int], first: Row) -> Finding:
    evidence = {"source": source, "rows": rows, "value": filled(first)[0][:40]}
    return Finding("rows_skipped", "note", evidence=evidence, variant=variant)
