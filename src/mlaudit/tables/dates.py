"""Dates in their usual spellings. Day and month are never guessed."""

from __future__ import annotations

import re
from datetime import datetime

import polars as pl

from mlaudit.tables.parsed import Notation, Parsed

DATETIME = pl.Datetime("us")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_MONTH_ENDING = "(?:r?uary|t?ember|ober|ust|ch|il|e|y|t)?"
_DATE_LIKE = re.compile(rf"\d\s*[-/.年]\s*\d|\d\W*{_MONTH}|{_MONTH}[a-z]*\W+\d", re.IGNORECASE)
_WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[ ,.]+|\s*(星期|周)[一二三四五六日天]"
_OTHER_WORD = re.compile(rf"(?!{_MONTH}|mon|tue|wed|thu|fri|sat|sun)[a-z]", re.IGNORECASE)
_DATE_AND_TIME = (
    r"^(?P<date>.+?)(?:[t ,:日]+(?P<before>上午|下午)?\s*"
    r"(?P<hour>[01]?[0-9]|2[0-3])[:时点](?P<minute>[0-5][0-9])分?"
    r"(?::?(?P<second>[0-5][0-9](?:\.[0-9]+)?)秒?)?\s*(?P<after>am|pm)?"
    r"\s*(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?)?$"
)
_ZONE = r"(?i)(:[0-9]{2}(?:\.[0-9]+)?(?:\s*[ap]m)?)\s*(?:utc|gmt)?[+-][0-9]{2}(?::?[0-9]{2})?\s*$"
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]{1,6})?Z?$"
_VERSION_OR_NUMBER = r"^([0-9]\.[0-9]+|[0-9]{1,2}\.[0-9])\.[0-9]{2}$|^[0-9]+[., ][0-9]+$"
_YEAR_FIRST = r"^[0-9]{4}-"
_YEAR_LAST = r"-[0-9]{4}$"
_ORDERS = {"dmy": "%d-%m-{}", "mdy": "%m-%d-{}", "ymd": "{}-%m-%d"}
# Spreadsheets count days from this one. Their numbers for 1950 to 2099 are taken for dates.
_DAY_ZERO, _FIRST_DAY, _LAST_DAY = datetime(1899, 12, 30), 18_264, 73_050
_RECENT_DAYS = 32_874, 51_135
_DATE_NAME = re.compile(r"(?<![A-Za-z])(?i:date|dob|birthda(te|y))(?![a-z])|Date(?![a-z])|日期")


def may_be_date(cell: str) -> bool:
    return len(cell) < 60 and bool(_DATE_LIKE.search(cell))


def starts_with_other_word(cell: str) -> bool:
    """Such as the ID p12-3. Only a month or a weekday can begin a date."""
    return bool(_OTHER_WORD.match(cell))


def may_be_serial_dates(numbers: pl.Series, written: pl.Series | None) -> bool:
    """Whether numbers are a spreadsheet's days, going by their name or the dates among them."""
    if not (named := _DATE_NAME.search(numbers.name)) and written is None:
        return False
    if not numbers.cast(pl.Float64).is_between(_FIRST_DAY, _LAST_DAY).all():
        return False
    if named or written is None:
        return True
    others = written.filter(numbers.is_null()).drop_nulls().cast(pl.String)
    return len(others) > 1 and not read_dates(others, Notation()).values.has_nulls()


def resemble_serial_dates(numbers: pl.Series) -> bool:
    """Whether they all lie among a spreadsheet's days from 1990 to 2039."""
    first, last = _RECENT_DAYS
    if not first <= (numbers[0] or numbers[-1] or first) <= last:
        return False
    return numbers.cast(pl.Float64).is_between(first, last).all() and numbers.n_unique() > 10


def read_dates(text: pl.Series, notation: Notation, *, fixed: bool = False) -> Parsed:
    """Read trimmed text as moments, in UTC if they name a zone. ``fixed`` keeps to ``notation``."""
    if (moments := _iso_moments(text)) is not None:
        return Parsed("date", moments)
    tidy = text.str.normalize("NFKC").str.to_lowercase().str.replace(_WEEKDAY, "")
    parts = tidy.str.extract_groups(_DATE_AND_TIME).struct.unnest()
    dates = _with_dashes(parts.get_column("date"))
    certain = _certain_dates(dates)
    orders = filter(None, [*_possible_orders(dates), notation.date_order])
    readings = {order: _with_either_year(dates, _ORDERS[order]) for order in orders}
    fewest_failures = min(days.null_count() for days in readings.values())
    fitting = [order for order, days in readings.items() if days.null_count() == fewest_failures]
    shown = fitting[0] if len(fitting) == 1 else None
    order = shown or (notation.date_order if notation.date_order in fitting else None)
    order = notation.date_order if fixed and notation.date_order else order
    days = readings[order or fitting[0]]
    # 13/01 beside 01/13 means that the column mixes orders, and then 01/02 may be either.
    rivals = [
        other
        for other in readings.values()
        if order is None or (other.is_not_null() & days.is_null()).any()
    ]
    differs = pl.repeat(False, len(text), eager=True)
    for other in rivals:
        differs |= (other != days).fill_null(False)
        days = days.fill_null(other)
    values = certain.fill_null(days).cast(DATETIME) + _time_of_day(parts)
    doubt = "tables.ambiguous_date" if differs.any() else None
    serial = _serial_dates(text)
    notes = {"serial_dates": serial.is_not_null()}
    values, two_ways = serial.fill_null(values), readings["dmy"] != readings["mdy"]
    if "ymd" in readings:
        two_ways |= readings["dmy"] != readings["ymd"]
    return Parsed("date", values, Notation(None, shown), doubt, differs, notes, two_ways=two_ways)


def without_zone(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Datetime:
        return cells.dt.replace_time_zone(None)
    if cells.dtype.base_type() in (pl.String, pl.Categorical, pl.Enum):
        return cells.cast(pl.String).str.replace(_ZONE, "${1}")
    return cells


def _iso_moments(text: pl.Series) -> pl.Series | None:
    """The quick route for the timestamps of a log, which are all distinct."""
    if not text.str.contains(_ISO).all():
        return None
    plain = text.str.replace("T", " ", literal=True).str.strip_suffix("Z")
    return plain.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False, cache=False)


def _serial_dates(text: pl.Series) -> pl.Series:
    days = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    days = days.set(~days.is_between(_FIRST_DAY, _LAST_DAY).fill_null(True), None)
    since = ((days * 86_400).round() * 1e6).cast(pl.Int64).cast(pl.Duration("us"))
    return pl.select(pl.lit(_DAY_ZERO, DATETIME) + since).to_series()


def _with_dashes(dates: pl.Series) -> pl.Series:
    """Bring 2024年3月1日, 1st March, 2024 and 01MAR2024 to three parts between dashes."""
    return (
        dates.str.replace(_VERSION_OR_NUMBER, "")
        .str.replace(r"([0-9])(st|nd|rd|th)\b", "${1}")
        .str.replace(f"({_MONTH}){_MONTH_ENDING}", "-${1}-")
        .str.replace_all(r"[-/., 年月日号]+", "-")
        .str.strip_chars("-")
        .str.replace(rf"^({_MONTH})-([0-9]{{4}})$", "1-${1}-${2}")
        .str.replace(r"^((?:19|20)[0-9]{2}-[0-9]{1,2})$", "${1}-1")
    )


def _certain_dates(dates: pl.Series) -> pl.Series:
    """Those with the year first, or with the month as a word."""
    days = _parse(dates, "%Y-%m-%d", _YEAR_FIRST)
    if dates.str.contains(_MONTH).any():
        days = days.fill_null(_parse(dates, "%Y-%b-%d", _YEAR_FIRST))
        for form in ("%d-%b-{}", "%b-%d-{}"):
            days = days.fill_null(_with_either_year(dates, form))
    return days


def _possible_orders(dates: pl.Series) -> list[str]:
    """In 24/03/01 the year may come first, if the last part varies as a day would.

    So it may if the months vary and the first part keeps to a few years in a row.
    """
    short = dates.str.extract_groups(r"^([0-9]{2})-([0-9]{1,2})-([0-9]{1,2})$").struct.unnest()
    firsts, months, lasts = (sorted(map(int, part.drop_nulls().unique())) for part in short)
    like_years = len(months) > 2 and firsts[-1] - firsts[0] < min(len(firsts), 6) and firsts[0] > 12
    return (
        list(_ORDERS)
        if len(lasts) > len(firsts) or (like_years and firsts[-1] < 30)
        else ["dmy", "mdy"]
    )


def _with_either_year(dates: pl.Series, form: str) -> pl.Series:
    short = _parse(dates, form.format("%y"), r"^[^-]{1,3}-[^-]{1,3}-[0-9]{2}$")
    return short.fill_null(_parse(dates, form.format("%Y"), _YEAR_LAST))


def _parse(dates: pl.Series, form: str, shape: str) -> pl.Series:
    shaped = dates.set(~dates.str.contains(shape).fill_null(False), None)
    return shaped.str.to_date(form, strict=False, cache=False)


def _time_of_day(parts: pl.DataFrame) -> pl.Series:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    half = pl.coalesce("before", "after")
    afternoon = 12 * half.is_in(["pm", "下午"]).cast(pl.Int8)
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + afternoon)
    zone = 60 * number("zone_hour") + number("zone_minute")
    minutes = 60 * hour + number("minute") - pl.when(sign="-").then(-zone).otherwise(zone)
    micros = ((60 * minutes + number("second")) * 1e6).round().cast(pl.Int64)
    return parts.select(micros.cast(pl.Duration("us"))).to_series()
