"""Find the header among a grid's first rows, below any titles and above any units."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from mlaudit.tables.grid import Row, filled
from mlaudit.tables.names import fold_text
from mlaudit.tables.numbers import MISSING
from mlaudit.tables.words import NO_VALUE

# A number, a date or a time.
_FIGURE = re.compile(r"[-+−'($€£¥￥]*[.,]?\d[\d\s.,:/%％'’)年月日元€TZ+-]*([eE][-+]?\d+)?")
_NOTHING = frozenset((*MISSING, *NO_VALUE, "None", "inf", "-inf", "Inf", "-Inf"))
_MOST_ROWS_ABOVE = 100
_MOST_COLUMNS_SEEN = 300


def is_figure(cell: str) -> bool:
    return _FIGURE.fullmatch(cell) is not None


class Head:
    """The first rows of a grid, and what the lower of them say about each column."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.used = [at for at, row in enumerate(rows) if any(row)]
        lower = [rows[at] for at in self.used[max(1, len(self.used) // 2) :]] or [
            rows[self.used[0]]
        ]
        self.width = Counter(map(len, lower)).most_common(1)[0][0]
        self.usual_filled = sorted(len(filled(row)) for row in lower)[len(lower) // 2]
        columns = zip_longest(*(row[:_MOST_COLUMNS_SEEN] for row in lower), fillvalue="")
        self.numeric = [_mostly_figures(cells) for cells in columns]

    def find_header(self, named: Sequence[str]) -> int | None:
        """The header's row, or None if the table begins with data."""
        above: list[int] = []
        for at in self._wide_rows():
            if self._is_data(at, named) and (above or not _counts_up(self.rows[at])):
                break
            above.append(at)
        if not above:
            return None
        wanted = {fold_text(name) for name in named}

        def merit(at: int) -> tuple[int, int]:
            cells = set(map(fold_text, filled(self.rows[at])))
            return len(wanted & cells), len(cells)

        return max(above, key=merit)

    def first_wide_row(self) -> int:
        return self._wide_rows()[0]

    def rows_of_units(self, header: int) -> list[int]:
        """Rows right under the header that go on describing the columns."""
        found = []
        for at in [at for at in self.used if at > header][:2]:
            words, figures, recurring, _ = self._evidence(at)
            if figures or recurring or 2 * words < sum(self.numeric) or not words:
                break
            found.append(at)
        return found

    def _wide_rows(self) -> list[int]:
        """Titles and export details fill few of the table's columns."""
        least = min(self.usual_filled, max(2, self.usual_filled // 2 + 1))
        wide = [at for at in self.used if len(filled(self.rows[at])) >= least]
        return wide[:_MOST_ROWS_ABOVE]

    def _is_data(self, at: int, named: Sequence[str]) -> bool:
        words, figures, recurring, novel = self._evidence(at)
        if at == self.used[0] and not recurring and not figures:
            return False
        return recurring + figures > words + novel and not self._names_column(at, named)

    def _names_column(self, at: int, named: Sequence[str]) -> bool:
        """Columns may be called 2019 and 2020, but the target is then seldom a number too."""
        wanted = {fold_text(name) for name in named if not is_figure(name)}
        # A name that comes again below is a value: the user gave a class in place of a column.
        below = [row for row in self.rows[at + 1 :] if row != self.rows[at]]
        return any(
            fold_text(cell) in wanted and not any(cell in row[place : place + 1] for row in below)
            for place, cell in enumerate(self.rows[at])
        )

    def _evidence(self, at: int) -> tuple[int, int, int, int]:
        """How many of a row's cells are: a word above figures, a figure above figures, a word that
        comes again below, and a new word above a few that repeat."""
        below = [self.rows[other] for other in self.used if other > at]
        words = figures = recurring = novel = 0
        for place, (cell, numeric) in enumerate(zip(self.rows[at], self.numeric, strict=False)):
            if cell in _NOTHING:
                continue
            if numeric:
                figures += is_figure(cell)
                words += not is_figure(cell)
                continue
            under = [row[place] for row in below if place < len(row) and row[place]]
            # One repeat may be the header again, where two files were joined.
            if under.count(cell) > (len(under) > 20 and self.rows[at] in below):
                recurring += 1
            elif 3 * len(set(under)) <= len(under):
                novel += 1
        return words, figures, recurring, novel


def _mostly_figures(cells: Sequence[str]) -> bool:
    values = [cell for cell in cells[:40] if cell not in _NOTHING]
    return bool(values) and sum(map(is_figure, values)) >= 0.7 * len(values)


def _counts_up(row: Row) -> bool:
    """pandas names an array's columns 0, 1, 2..."""
    cells = filled(row)
    return len(cells) > 2 and cells == [str(number) for number in range(len(cells))]
