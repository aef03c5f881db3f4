"""Which character parts the cells of a text file."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from mlaudit.messages import InputError
from mlaudit.tables.blocks import split_rows
from mlaudit.tables.grid import Row
from mlaudit.tables.header import count_named, is_figure, telling_names

_USUAL = "\t;|,"
_SPELT = {"tab": "\t", "\\t": "\t", "space": " "}
_NUMBER_WITH_COMMA = re.compile(r"[^\d,]*(\d[\d. ]*,\d+|\d{1,3}(,\d{3})+(\.\d+)?)[^,]*")


def parse_delimiter(given: str) -> str:
    """The character that the user means."""
    delimiter = _SPELT.get(given.lower(), given) if isinstance(given, str) else ""
    if len(delimiter) != 1 or delimiter in '"\r\n\0':
        raise InputError("tables.bad_delimiter", delimiter=str(given))
    return delimiter


def find_delimiter(
    lines: Sequence[str], source: str, named: Sequence[str], usual: str | None = None
) -> str:
    """The one that yields the named columns, and cuts the most lines into equally many cells.

    The training table's, which is ``usual``, may be any character, and settles a tie.
    """
    names = telling_names(named)
    half = sum(not line.isspace() for line in lines) / 2
    if usual and usual not in f"{_USUAL} ":
        split = list(split_rows(lines, usual))
        if _agreeing_rows(split) > half and (not names or count_named(split, names)):
            return usual
    present = [mark for mark in _USUAL if any(mark in line for line in lines)]
    rows = {mark: list(split_rows(lines, mark)) for mark in [*present, " "]}
    agreeing = {mark: _agreeing_rows(split) for mark, split in rows.items()}
    marks = [mark for mark in present if agreeing[mark]]
    if agreeing[" "] > half:
        if not any(agreeing[mark] >= half or mark in lines[0] for mark in marks):
            return " "
        found = {mark: count_named(rows[mark], names) for mark in [*marks, " "]}
        if found.pop(" ") == len(names) and names and not any(found.values()):
            return " "
    if len(marks) < 2:
        return marks[0] if marks else ","
    merit = {
        mark: (count_named(rows[mark], names), agreeing[mark], -_stray_quotes(rows[mark]))
        for mark in marks
    }
    best = [mark for mark in marks if merit[mark] == max(merit.values())]
    return _break_tie({mark: rows[mark] for mark in best}, source, usual)


def is_prose(lines: Sequence[str], delimiter: str, named: Sequence[str]) -> bool:
    """Whether what looks like a delimiter is only the spaces or commas within lines of words."""
    rows = [row for row in split_rows(lines, delimiter) if row]
    if count_named(rows[:1], telling_names(named)):
        return False
    has_words = not all(is_figure(cell) for row in rows for cell in row if cell)
    return (delimiter == " " and has_words) or 2 * _agreeing_rows(rows) < len(rows)


def _break_tie(rows: dict[str, list[Row]], source: str, usual: str | None) -> str:
    first, *others = rows
    if not others or first == "\t":  # cells seldom hold tabs
        return first
    cells = {mark: [cell.strip() for row in split for cell in row] for mark, split in rows.items()}
    with_commas = [cell for cell in cells[first] if "," in cell and is_figure(cell)]
    if others == [","] and with_commas and all(map(_NUMBER_WITH_COMMA.fullmatch, with_commas)):
        return first
    with_figures = [mark for mark in rows if any(map(is_figure, cells[mark]))]
    if len(with_figures) == 1:
        return with_figures[0]
    if usual and usual in rows:
        return usual
    raise InputError("tables.which_delimiter", source=source, delimiters=list(rows))


def _agreeing_rows(rows: Sequence[Row]) -> int:
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _stray_quotes(rows: Sequence[Row]) -> int:
    """A wrong delimiter cuts through quoted cells."""
    return sum(cell.count('"') for row in rows for cell in row)
