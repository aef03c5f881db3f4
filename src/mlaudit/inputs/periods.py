"""A column of dates as days, and days as named weeks, months, quarters or years."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

from mlaudit.core.text import fold_text
from mlaudit.core.types import Labels
from mlaudit.messages import InputError

if TYPE_CHECKING:
    import polars as pl

    from mlaudit.tables import Table

AUTOMATIC = "auto"
UNITS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: "{}-W{:02}".format(*day.isocalendar()),
    "month": lambda day: f"{day.year}-{day.month:02}",
    "quarter": lambda day: f"{day.year}-Q{(day.month + 2) // 3}",
    "year": lambda day: str(day.year),
}
_SYNONYMS = {"daily": "day", "日": "day", "天": "day", "周": "week", "月": "month"}
_SYNONYMS |= {"季度": "quarter", "年": "year"}
_MARKS = {"季": "q", "季度": "q", "quarter": "q", "周": "w", "wk": "w", "week": "w", "m": ""}
_FEWEST_PERIODS, _MOST_PERIODS = 3, 36
EPOCH = date(1970, 1, 1)


def parse_unit(period: Any) -> str:
    if period is None:
        return AUTOMATIC
    text = fold_text(str(period))
    unit = _SYNONYMS.get(text) or text.removesuffix("s").removesuffix("ly")
    if unit not in UNITS:
        raise InputError("samples.unknown_period", period=period, known=list(UNITS))
    return unit


def read_days(table: Table, name: str) -> Labels | None:
    """Each row's day, counted from 1970. None if the column holds numbers that are no dates."""
    from mlaudit.tables.classes import as_codes

    table.times(name)  # refuses a cell that is empty, ambiguous or a word
    days = as_dates(table.frame.get_column(table.column(name)))
    return None if days is None else as_codes(days.to_physical())


def as_dates(cells: pl.Series, *, years: bool = True) -> pl.Series | None:
    """Dates, or numbers such as 20240315, 202403 and 2024. None for any other column."""
    import polars as pl

    if cells.dtype == pl.Datetime:
        return cells.cast(pl.Date)
    numbers = cells if cells.dtype.is_numeric() else cells.cast(pl.String).cast(int, strict=False)
    if not numbers.dtype.is_integer() or numbers.null_count() > cells.null_count():
        return None
    numbers = numbers.cast(pl.Int64, strict=False)
    for scale, rest in [(1, 0), (100, 1), (10_000, 101)][: 2 + years]:
        if numbers.is_between(19_000_000 // scale, 22_000_000 // scale).all():
            days = (numbers * scale + rest).cast(pl.String).str.to_date("%Y%m%d", strict=False)
            return days if days.null_count() == cells.null_count() else None
    return None


def name_periods(days: Sequence[Any], unit: str) -> tuple[str, list[str]]:
    """The unit, and the name of each day's period. Months are usual, unless too few or too many."""
    dates = [EPOCH + timedelta(day) for day in days]
    if unit == AUTOMATIC:
        count = {each: len(set(map(name, dates))) for each, name in UNITS.items()}
        unit = next((u for u in ("month", "quarter") if count[u] <= _MOST_PERIODS), "year")
        if count["month"] < min(_FEWEST_PERIODS, count["day"]):
            unit = "week" if count["week"] >= _FEWEST_PERIODS else "day"
    return unit, list(map(UNITS[unit], dates))


def period_key(name: str) -> tuple[list[int], str]:
    """A period's numbers, by which it sorts, and the mark of its unit.

    2024-03, 202403 and 2024年3月 have one key, and 2024Q3 has another.
    """
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)?$", r"\1-\2-\3", name.removesuffix(" 00:00:00"))
    words = re.sub(r"[\W\d_年月份日第]", "", fold_text(text))
    return [int(part) for part in re.findall(r"\d+", text)], _MARKS.get(words, words)
