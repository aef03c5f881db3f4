"""Numbers as people write them: 1,234.5 and 1.234,5 and 12%. Each becomes the nearest double."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from mlaudit.tables.parsed import Notation, Parsed
from mlaudit.tables.words import MISSING, NO_VALUE, is_among

_LARGEST_EXACT = 2**53
_SAMPLE = 64
_MONEY = r"(?:US|HK|NT|[RCA])?\$|[€£¥₹₩₽]|USD|EUR|GBP|CNY|RMB|JPY|CHF|INR|CAD|AUD|HKD|BRL"
_CURRENCY = rf"^([+-]?)(?:{_MONEY}) ?| ?(?:{_MONEY}|元)$"
_WITH_UNIT = r"^[<>≤≥]?[-+]?[0-9][0-9.,]* ?([\p{L}°][\p{L}°²³/]{0,9})$"
_FEWEST_AMOUNTS = 11
# What a laboratory writes for a value beyond what it can measure, and a survey for its top band.
_LIMIT = r"^(<=|>=|[<>≤≥]) ?|\+$"
_PADDED = r"\.[0-9]*[1-9]0+\s*$"
# 007 is a code; so is a run of digits that a double would round.
_CODE = r"^(0[0-9]+|[0-9]{19,})$"


def _grammar(decimal: str) -> str:
    group = "[, '’]" if decimal == "." else "[. '’]"
    indian = r"[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}|" if decimal == "." else ""
    whole = rf"({indian}[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+|[0-9]+)"
    return rf"^[+-]?({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?%?$"


_GRAMMARS = {decimal: _grammar(decimal) for decimal in ".,"}
_FRACTION = re.compile(r"[+-]?[0-9]*([.,])[0-9]+([eE][+-]?[0-9]+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark in the first cell that proves one: 0.5 and 12,25 do, but 1.234 does not."""
    for cell in cells:
        if cell.isdecimal():
            continue
        if (fraction := _FRACTION.fullmatch(cell)) and not _THOUSANDS.fullmatch(cell):
            return fraction[1]
    return None


def proves_no_mark(cells: pl.Series) -> bool:
    """Whether every number is like 1.234, as measurements are that were saved to three places."""
    if cells.dtype != pl.String or not any(
        map(_THOUSANDS.fullmatch, filter(None, cells.head(4).to_list()))
    ):
        return False
    others = cells.filter(~cells.str.contains(f"^{_THOUSANDS.pattern}$"))
    return all(cell in MISSING or cell in NO_VALUE or cell.isdecimal() for cell in others.unique())


def may_be_number(cell: str) -> bool:
    bare = re.sub(_CURRENCY, "", cell).rstrip("%％)万亿元+-. ")
    return not bare[:1].isalpha() and bare[-1:].isdecimal() and ":" not in bare


def units_of(text: pl.Series) -> list[str]:
    """The units, such as kg, if nearly all of many distinct cells are a number and a unit."""
    if text.count() < _FEWEST_AMOUNTS or not text.head(_SAMPLE).str.contains(_WITH_UNIT).any():
        return []
    units = text.str.extract(_WITH_UNIT).drop_nulls()
    return units.unique().to_list() if len(units) >= 0.9 * text.count() else []


def plain_numbers(text: pl.Series, decimal: str | None = None) -> Parsed | None:
    """The quick route, for a column of nothing but missing cells and numbers beyond doubt.

    ``decimal`` is the table's mark, if that is settled.
    """
    sample = [cell.strip() for cell in text.head(_SAMPLE).to_list() if cell]
    if not all(cell[-1:].isdecimal() or cell in MISSING for cell in sample):
        return None
    assumed = decimal if decimal and any(decimal in cell for cell in sample) else None
    if not (mark := decimal_mark(sample) or assumed):
        values = _cast_all(text, pl.Int64)
        if values is None or text.str.contains(r"^\s*0[0-9]").any():
            return None
        return Parsed("number", values)
    if mark == ",":
        if text.str.contains(".", literal=True).any():
            return None
        text = text.str.replace(",", ".", literal=True)
    values = _cast_all(text, pl.Float64)
    if values is None or not is_finite(values) or _may_be_codes(text, sample):
        return None
    return Parsed("number", values, Notation(decimal=mark))


def _may_be_codes(text: pl.Series, sample: list[str]) -> bool:
    """Among few values, or ones that are not padded alike, 1.10 may be something other than 1.1."""
    if 10 * len(set(sample)) > 9 * len(sample) or not text.str.contains(_PADDED).any():
        return False
    places = text.str.len_bytes() - text.str.find(".", literal=True)
    return 3 * len(set(sample)) < len(sample) or places.drop_nulls().n_unique() > 1


def _cast_all(text: pl.Series, dtype: type[pl.DataType]) -> pl.Series | None:
    values = text.cast(dtype, strict=False)
    if _loses_nothing(text, values):
        return values
    text = text.str.strip_chars()
    values = text.cast(dtype, strict=False)
    return values if _loses_nothing(text, values) else None


def _loses_nothing(text: pl.Series, values: pl.Series) -> bool:
    unread = values.null_count() - text.null_count()
    return not unread or unread == is_among(text, MISSING).sum()


def is_finite(values: pl.Series) -> bool:
    """Whether floats are all finite; a sum finds out without making an array."""
    return math.isfinite(values.sum()) or bool(values.is_finite().all())


def whole_as_integers(values: pl.Series) -> pl.Series:
    """12.0 is 12, so that a column's type does not depend on the program that saved it."""
    if not values.dtype.is_float():
        return values
    if not all(value is None or value.is_integer() for value in values.head(_SAMPLE).to_list()):
        return values
    whole = (values == values.floor()) & (values.abs() < _LARGEST_EXACT)
    return values.cast(pl.Int64) if whole.all() else values


def holds_codes(text: pl.Series) -> bool:
    """Whether the cells are digits that would lose something as numbers, like postcodes."""
    codes = text.filter(text.str.contains(_CODE))
    lossy = codes.str.starts_with("0") | codes.cast(pl.Int64, strict=False).is_null()
    return bool(lossy.any()) and not text.str.contains(r"^[+-]?[0-9]*[.,][0-9]+$").any()


def read_numbers(text: pl.Series, notation: Notation, *, fixed: bool = False) -> Parsed:
    """Read trimmed text in the convention that it proves or, if ``fixed``, only in ``notation``."""
    text = text.str.strip_suffix(notation.unit).str.strip_chars() if notation.unit else text
    text = text.str.normalize("NFKC").str.replace_many(["−", "–", " %"], ["-", "-", "%"])
    limited = text.str.contains(_LIMIT)
    side = text.str.contains("^>[^=]").cast(pl.Int8) - text.str.contains("^<[^=]").cast(pl.Int8)
    currency = text.str.extract(f"({_MONEY}|元)").replace(["元", "CNY", "RMB"], "¥")
    text = (
        text.str.replace(_LIMIT, "")
        .str.replace(rf"^({_MONEY})? ?\((.+)\)$", "-${1}${2}")
        .str.replace(r"^(.+[.,][0-9]+)-$", "-${1}")
        .str.replace(_CURRENCY, "${1}")
        .str.replace_many(["万", "亿"], ["e4", "e8"])
    )
    point, comma = _convert(text, "."), _convert(text, ",")
    points = (point.is_not_null() & comma.is_null()).sum()
    commas = (comma.is_not_null() & point.is_null()).sum()
    shown = None if points == commas else "." if points > commas else ","
    decimal = shown or notation.decimal
    first, second = (comma, point) if decimal == "," else (point, comma)
    values = first.fill_null(second)
    read = values.is_not_null()

    percent = text.str.ends_with("%") & read
    unsettled = decimal is None or (fixed and notation.decimal not in (None, decimal))
    doubts = {
        "tables.ambiguous_number": (point != comma) & unsettled,
        "tables.ambiguous_percent": ~percent
        & (values.abs() > 1)
        & (notation.percent or percent.any()),
        "tables.mixed_currencies": read & (currency != currency.filter(read).min()) & (not fixed)
        if currency.count()
        else read.clear(),
    }
    doubt = next((key for key, cells in doubts.items() if cells.any()), None)

    integers = text.cast(pl.Int64, strict=False)
    if (beyond := (read & (side != 0)).fill_null(False)).any():
        # The very next number keeps the order, and claims nothing about the distance.
        toward = side.fill_null(0).to_numpy() * np.finfo(float).max
        values = pl.Series(np.nextafter(values.to_numpy(), toward)).zip_with(beyond, values)
    elif integers.null_count() == values.null_count():
        values = integers  # exact beyond 2 ** 53
    notes = {"detection_limits": (limited & read).fill_null(False)}
    found = Notation(shown, percent=bool(percent.any()), unit=notation.unit)
    doubtful = doubts.get(doubt or "")
    return Parsed("number", values, found, doubt, doubtful, notes, two_ways=point != comma)


def _convert(text: pl.Series, decimal: str) -> pl.Series:
    """Rewrite the digits and parse once: dividing a percentage by 100 would round twice."""
    group = "," if decimal == "." else "."
    digits = text.str.replace_many(
        [group, " ", "'", "’", decimal, "%"], ["", "", "", "", ".", "e-2"]
    )
    values = digits.cast(pl.Float64, strict=False)
    valid = text.str.contains(_GRAMMARS[decimal]) & values.is_finite()
    return values.set(~valid.fill_null(False), None)
