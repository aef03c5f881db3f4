"""Pick the table out of a grid: name its columns, and set aside titles, totals and notes."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from mlaudit.core.records import Finding
from mlaudit.messages import InputError
from mlaudit.tables.build import RawTable, ReadOptions
from mlaudit.tables.footer import find_footer
from mlaudit.tables.grid import Body, Extent, Grid
from mlaudit.tables.header import Head, is_figure
from mlaudit.tables.names import unique_names
from mlaudit.tables.numbers import decimal_mark
from mlaudit.tables.parsed import Notation
from mlaudit.tables.words import FORMULA_START

_GUARD = re.compile(f"^'(?={FORMULA_START})")


def extract_table(grid: Grid, options: ReadOptions) -> Iterator[RawTable]:
    """The table in one piece or, with ``options.in_blocks``, in several."""
    source = grid.source.name
    if not any(map(any, grid.head)):
        raise InputError("tables.empty", source=source)
    head = Head(grid.head)
    header, titles, findings = _titles(grid, head, options)
    start = head.first_data_row() if header is None else header + 1
    if header is None and options.one_column and head.width == 1:
        start = 0  # An empty first line is a missing cell.
    if header is not None and (units := head.rows_of_units(header)):
        start = units[-1] + 1
        findings.append(_rows_skipped(source, "units", [at + 1 for at in units]))
    least = max(place for place, title in enumerate(titles) if title) + 1
    # Columns without a title count only if the header has room for them.
    spare = head.width > len(titles) and not any(any(r[len(titles) :]) for r in grid.head[start:])
    extent = Extent(start, head.width if spare else len(titles), least)

    names = unique_names([title or f"column {place + 1}" for place, title in enumerate(titles)])
    chosen = options.choose(source, names)
    found = replace(grid.source, header_row=None if header is None else header + 1)
    mark = decimal_mark(cell for row in grid.head[start:] for cell in row)
    notation = Notation(mark or _usual_mark(grid, start))
    if options.in_blocks:
        types = {place: options.likely_type(own, found) for place, own in chosen.items()}
        bodies = grid.read_blocks(extent, types)
    else:
        bodies = iter([grid.read(extent, list(chosen))])
    for body in bodies:
        footer = find_footer(body, extent, grid.head[start:])
        _check_rows(body, extent, footer, source)
        if footer:
            findings.append(_rows_skipped(source, "footer", [start + at + 1 for at in footer]))
        columns = [
            cells.alias(name)
            for (place, name), cells in zip(chosen.items(), body.columns, strict=True)
            if titles[place]
            or name in options.named
            or options.in_blocks
            or not _is_filler(cells, place, titles)
        ]
        empty_lines = _no_cases(body, extent, footer) if options.every_line else body.empty_lines
        footer, empty_lines = ([at - body.start for at in each] for each in (footer, empty_lines))
        first_row = start + body.start + 1
        yield RawTable(found, columns, first_row, findings, footer, notation, empty_lines)
        findings = []


def _check_rows(body: Body, extent: Extent, footer: Sequence[int], source: str) -> None:
    if body.short and body.short[0] not in footer:
        position, cells = body.short
        key = "tables.truncated" if body.tail and position == body.end - 1 else "tables.short_row"
        row = extent.start + position + 1
        raise InputError(key, source=source, row=row, cells=cells, columns=extent.least)
    if cells_left := [cell for position, cell in body.uncomputed if position not in footer]:
        raise InputError("tables.uncomputed", source=source, cell=cells_left[0])


def _no_cases(body: Body, extent: Extent, footer: Sequence[int]) -> list[int]:
    """The blank rows that need no prediction: empty lines, and those that set the footer apart.

    In a single column, an empty line is how a missing cell is written.
    """
    tail = enumerate(body.tail, body.end - len(body.tail))
    last = max((at for at, row in tail if any(row) and at not in footer), default=body.end)
    under_data = range(last + 1, body.end) if footer else ()
    return [*(body.empty_lines if extent.width > 1 else ()), *under_data]


def _titles(
    grid: Grid, head: Head, options: ReadOptions
) -> tuple[int | None, list[str], list[Finding]]:
    """The header's row and the columns' titles, of which some may be empty."""
    source = grid.source.name
    if options.no_header and not options.may_have_header:
        return None, _numbered(grid, head), []
    header = head.find_header(options.named)
    if header is None:
        if known := options.name_by_position(_numbered(grid, head)):
            finding = Finding("columns_by_position", "note", evidence={"source": source})
            return None, known, [] if options.no_header else [finding]
        at = head.first_data_row()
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
    delimiter = grid.source.delimiter
    if delimiter in (None, ","):
        return "."
    has_commas = any("," in cell and is_figure(cell) for row in grid.head[start:] for cell in row)
    return None if delimiter == ";" or has_commas else "."


def _is_filler(cells: pl.Series, place: int, titles: Sequence[str]) -> bool:
    """Whether a column without a title is empty, or holds the row names that R and pandas add."""
    values = cells.cast(pl.String).str.strip_chars().replace("", None).drop_nulls()
    return values.is_empty() or (not any(titles[:place]) and values.n_unique() == len(values))


def _rows_skipped(source: str, variant: str, rows: list[int]) -> Finding:
    evidence = {"source": source, "rows": rows}
    return Finding("rows_skipped", "note", evidence=evidence, variant=variant)
