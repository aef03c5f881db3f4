"""Find the header among a grid's first rows, below any titles and above any units."""

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Sequence
from itertools import compress, takewhile, zip_longest

from mlaudit.core.text import fold_text
from mlaudit.tables.grid import Row, column_of, filled
from mlaudit.tables.names import Header
from mlaudit.tables.words import MISSING, NO_VALUE, SPREADSHEET_ERRORS

# A number, a date or a time.
_FIGURE = re.compile(r"[-+−'($€£¥￥]*[.,]?\d[\d\s.,:/%％'’)年月日元€TZ+-]*([eE][-+]?\d+)?")
_NOTHING = frozenset(
    (*MISSING, *NO_VALUE, *SPREADSHEET_ERRORS, "None", "inf", "-inf", "Inf", "-Inf")
)
# These two are matched against folded text.
_UNIT = re.compile(
    r"[(\[].+[)\]]|(单位|units?) ?:.+|[%‰$€£¥]|°[cf]?"
    r"|([kmcdnμu]?(g|m|l|s|mol|w|wh|v|pa|hz|j|b|cal)|i?u|10\^\d+)[23]?(/\w+)*"
    r"|mmhg|bpm|ppm|lbs?|ft|h|min|sec|yrs?|(year|month|week|day|hour|minute|second|point|unit)s?"
    r"|usd|eur|gbp|cny|rmb|jpy|percent|count|(u?int|float)\d*|integer|double|numeric|number"
    r"|bool(ean)?|[千万亿]?[美欧]?元|[岁年月天次个人件分秒克米]|个月|小时|分钟|千克|公斤|厘米"
)
_IN_PLACE_OF_NUMBER = re.compile(
    r"[<>≤≥~≈]=? ?[-.\d].*|\d+\+|#.+|n\.?[ad]\.?|not .+|unknown|other|error|failed|timeout|pending"
    r"|refused|absent|none|null|missing|blank|empty|[a-z]\d\d+(\.\d+)?|未.{1,2}|不详|其[他它]|缺考|拒答"
)
_RANGE = re.compile(r"\(\d+[-/]\d+\)")
_WHOLE_NUMBER = re.compile(r"[-+]?\d+(\.0)?")
_LETTERS = frozenset(string.ascii_lowercase)
_MOST_ROWS_ABOVE = 100
_MOST_COLUMNS_SEEN = 300
_MOST_NAMES_SEEN = 3000


def is_figure(cell: str) -> bool:
    return _FIGURE.fullmatch(cell) is not None


def telling_names(named: Sequence[str]) -> list[str]:
    """The names that mark a row as the header. A number or a pattern may fit any row."""
    return [name for name in named if not is_figure(name) and "*" not in name]


def count_named(rows: Sequence[Row], named: Sequence[str]) -> int:
    """The most of the named columns that any one row has, among those that may be the header."""
    most, named = 0, named[:_MOST_NAMES_SEEN]
    for row in rows[:_MOST_ROWS_ABOVE]:
        if most == len(named):
            break
        header = Header("", [cell.removeprefix("# ") for cell in row[:_MOST_NAMES_SEEN]])
        most = max(most, sum(bool(header.matches(name)) for name in named))
    return most


class Head:
    """The first rows of a grid, and what the lower of them say about each column."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.used = [at for at, row in enumerate(rows) if any(row)]
        lower = [rows[at] for at in self.used[len(self.used) // 2 :]]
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

        def merit(at: int) -> tuple[int, bool, int]:
            row = self.rows[at]
            _, figures, recurring, _ = self._evidence(at)
            # In a table of words, the empty first title of pandas and R must not favour the data.
            titles = len(set(map(fold_text, filled(row)))) + (not row[0] and not any(self.numeric))
            return count_named([row], named), not (figures or recurring), titles

        return max(above, key=merit) if len(above) > 1 else above[0]

    def first_data_row(self) -> int:
        """Without a header. A row with few cells is data if each of them suits its column."""
        first = self._wide_rows()[0]
        for at in reversed([at for at in self.used if at < first]):
            words, figures, recurring, novel = self._evidence(at)
            if len(self.rows[at]) != self.width or words or novel or not (figures or recurring):
                break
            first = at
        return first

    def rows_of_units(self, header: int) -> list[int]:
        """Rows right under the header that go on describing the columns."""
        under = [at for at in self.used if at > header][:2]
        return list(takewhile(lambda at: self._describes_columns(at, self.rows[header]), under))

    def _describes_columns(self, at: int, titles: Row) -> bool:
        """Words above numbers are not enough: they may be classes, or stand for missing values."""
        row = self.rows[at]
        below = [self.rows[other] for other in self.used if other > at]
        words: dict[int, str] = {}
        for place, (cell, numeric) in enumerate(zip(row, self.numeric, strict=False)):
            if cell in _NOTHING or cell in titles[place : place + 1]:
                continue
            if any(cell in other[place : place + 1] for other in below if other != row):
                return False
            if numeric:
                words[place] = fold_text(cell)
        if not words:
            return row == titles
        if any(_is_value(word) for word in words.values()):
            return False
        has_fractions = [_has_fractions(column_of(below, place)) for place in words]
        others = [word for word in words.values() if not _UNIT.fullmatch(word)]
        if not others:
            # Above whole numbers, a single letter may well be one more code.
            return any(has_fractions) or any(x not in _LETTERS for x in words.values())
        if 2 * len(words) < sum(self.numeric) or len(set(others)) < len(others):
            return False
        # Further headings need two signs, since a row of data can show any one of them.
        is_translation = "".join(row).isascii() != "".join(titles).isascii()
        has_unit = len(others) < len(words)
        return sum(has_fractions) + len(words) // 3 + is_translation + has_unit > 1

    def _wide_rows(self) -> list[int]:
        """Titles and export details fill few of the table's columns."""
        least = min(self.usual_filled, max(2, self.usual_filled // 2 + 1))
        wide = [
            at
            for at in self.used
            if len(filled(row := self.rows[at])) >= least
            # pandas saves a series under an empty title and its name.
            or (at == 0 and len(row) == self.width == 2 and not row[0])
        ]
        return wide[:_MOST_ROWS_ABOVE]

    def _is_data(self, at: int, named: Sequence[str]) -> bool:
        words, figures, recurring, novel = self._evidence(at)
        if at == self.used[0] and not recurring and not figures:
            return False
        return recurring + figures > words + novel and not self._names_column(at, named)

    def _names_column(self, at: int, named: Sequence[str]) -> bool:
        """Columns may be called 2019 and 2020, but the target is then seldom a number too."""
        header = Header("", self.rows[at])
        wanted = {cell for name in telling_names(named) for cell in header.matches(name)}
        # A name that comes again below is a value: the user gave a class in place of a column.
        below = [row for row in self.rows[at + 1 :] if row != self.rows[at]]
        return any(
            cell in wanted and not any(cell in row[place : place + 1] for row in below)
            for place, cell in enumerate(self.rows[at])
        )

    def _evidence(self, at: int) -> tuple[int, int, int, int]:
        """How many of a row's cells are: a word above figures, a figure above figures, a word that
        comes again below, and a new word above a few that repeat."""
        below = [self.rows[other] for other in self.used if other > at]
        # A title that is merged over two rows of headings comes again in the second.
        if below and self._has_only_words(below[0]):
            del below[0]
        words = figures = recurring = novel = 0
        for place, (cell, numeric) in enumerate(zip(self.rows[at], self.numeric, strict=False)):
            if cell in _NOTHING:
                continue
            if numeric:
                figures += is_figure(cell)
                words += not is_figure(cell)
                continue
            under = column_of(below, place)
            # One repeat may be the header again, where two files were joined.
            if under.count(cell) > (len(under) > 20 and self.rows[at] in below):
                recurring += 1
            elif 3 * len(set(under)) <= len(under):
                novel += 1
        return words, figures, recurring, novel

    def _has_only_words(self, row: Row) -> bool:
        """Whether the row has words, and no figures, in the columns of figures."""
        cells = [cell for cell in compress(row, self.numeric) if cell not in _NOTHING]
        return bool(cells) and not any(map(is_figure, cells))


def _is_value(word: str) -> bool:
    if is_figure(word):
        return not _RANGE.fullmatch(word)
    word = word.strip("()[]")
    return _IN_PLACE_OF_NUMBER.fullmatch(word) is not None


def _has_fractions(cells: Sequence[str]) -> bool:
    return any(is_figure(cell) and not _WHOLE_NUMBER.fullmatch(cell) for cell in cells)


def _mostly_figures(cells: Sequence[str]) -> bool:
    values = [cell for cell in cells[:40] if cell not in _NOTHING]
    return bool(values) and sum(map(is_figure, values)) >= 0.7 * len(values)


def _counts_up(row: Row) -> bool:
    """pandas names an array's columns 0, 1, 2..."""
    cells = filled(row)
    return len(cells) > 2 and cells == [str(number) for number in range(len(cells))]
