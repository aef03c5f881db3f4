"""Tell the totals and notes under a table from its last rows of data."""

from __future__ import annotations

import re
from collections.abc import Sequence

from mlaudit.core.text import fold_text
from mlaudit.tables.grid import Body, Extent, Row, column_of, filled
from mlaudit.tables.header import is_figure

_TOTAL = re.compile(
    r"((grand|sub) ?)?totals?|sum|summe|gesamt|合 ?计|总 ?计|小 ?计|总和|汇总|合計|總計"
)
_PLAIN_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?")


def find_footer(body: Body, extent: Extent, head: Sequence[Row]) -> list[int]:
    """The positions of the totals and notes under the data."""
    tail, offset = body.tail, body.end - len(body.tail)
    first = len(tail)
    for at in reversed(range(len(tail))):
        row = tail[at]
        if not any(row):
            continue
        # In a sorted table, the last class is not among the first rows.
        above = [*head[:offset], *(x for x in tail[:at] if x != row and len(filled(x)) > 1)]
        is_total = _is_total(row, above)
        if not (is_total or _is_note(row, extent.least)) or _has_usual_word(row, above):
            break
        # A row that lost its end looks like a note too, so a note has to be set apart somehow.
        is_cut_off = body.ends_mid_line and at == len(tail) - 1
        is_apart = at > 0 and not any(tail[at - 1])
        if is_total or is_apart or (len(row) == 1 < extent.least and not is_cut_off):
            first = at
    return [offset + at for at in range(first, len(tail)) if any(tail[at])]


def _is_total(row: Row, above: Sequence[Row]) -> bool:
    word, *others = filled(row)
    data = [other for other in above if not _begins_with_total(other)]
    return (
        _begins_with_total(row)
        and all(is_figure(cell) or not cell.strip("-—/") for cell in others)
        and not (others and _is_ordinary(row, row.index(word), data))
    )


def _begins_with_total(row: Row) -> bool:
    return _TOTAL.fullmatch(fold_text(next(filter(None, row), "")).rstrip(":")) is not None


def _is_ordinary(row: Row, word_place: int, above: Sequence[Row]) -> bool:
    """Whether a row is like the others in all but a word, so that "sum" is a class or a name."""
    for place, cell in enumerate(row):
        cells = column_of(above, place)
        if place == word_place:
            if all(map(is_figure, cells)):
                return False
        elif not (_is_within(cell, cells) if cell else len(cells) < len(above) / 2):
            return False
    return True


def _is_within(cell: str, cells: Sequence[str]) -> bool:
    numbers = [float(x.replace(",", ".")) for x in cells if _PLAIN_NUMBER.fullmatch(x)]
    if not (numbers and _PLAIN_NUMBER.fullmatch(cell)):
        return False
    number = float(cell.replace(",", "."))
    is_mean = not number.is_integer() and all(map(float.is_integer, numbers))
    # A sum is far beyond its terms, while one more case may be a little beyond them.
    return not is_mean and abs(number) < min(1.5 * max(map(abs, numbers)), sum(map(abs, numbers)))


def _is_note(row: Row, columns: int) -> bool:
    cells = filled(row)
    return (len(cells) == 1 < columns or len(row) <= 2 < columns) and not is_figure(cells[0])


def _has_usual_word(row: Row, above: Sequence[Row]) -> bool:
    """Whether a word in the row is an ordinary value of its column."""
    return any(
        cell in column_of(above, place)
        for place, cell in enumerate(row)
        if cell.strip("-—/") and not is_figure(cell)
    )
