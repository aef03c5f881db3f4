"""The groups of a subgroup column: its own values, or else periods or quartiles."""

from __future__ import annotations

import re
from collections import Counter
from datetime import date
from typing import Any

import numpy as np

from mlaudit.core.labels import sort_values
from mlaudit.core.types import Label
from mlaudit.inputs.periods import AUTOMATIC, EPOCH, name_periods
from mlaudit.messages import InputError

MOST_SUBGROUPS = 200
_QUANTILES = 4
_MOST_PLAIN, _MOST_UNNAMED_CODES = 10, 30
_MOST_RARE_ROWS, _FEWEST_UNNAMED = 2, 30
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_MOMENT = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?: [\d:.]+)?|((?:19|20)\d\d)([01]\d)([0-3]\d)")
_FIRST_OF_A_MONTH = re.compile(r"(\d{4}-\d\d)-01")
_MONTH = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])")


def name_levels(
    column: str, counts: Counter[Any]
) -> tuple[list[str | None], dict[Label | None, int]]:
    """The groups' names, with None for missing, and each value's group."""
    values = sort_values(value for value in counts if value is not None)
    if (named := _periods(values)) is None:
        named = _quartiles(values, counts) if _are_quantities(column, values) else None
    if named is None and len(values) > MOST_SUBGROUPS:
        raise InputError("rows.many_levels", column=column, count=len(values), most=MOST_SUBGROUPS)
    if named is None and (name_people(values, counts) or _are_persons(column, values, counts)):
        raise InputError("rows.personal_levels", column=column)
    if named is None:
        names: list[str | None] = [str(value) for value in values]
        levels: dict[Label | None, int] = {value: code for code, value in enumerate(values)}
    else:
        codes = {name: code for code, name in enumerate(dict.fromkeys(named))}
        names, levels = list(codes), dict(zip(values, map(codes.__getitem__, named), strict=True))
    if None in counts:
        levels[None] = len(names)
        names.append(None)
    return names, levels


def name_people(values: list[Label], counts: Counter[Any]) -> bool:
    """Email addresses do, and so may a column in which most rows have a rare value."""
    sizes = [counts[value] for value in values]
    rare = [size for size in sizes if size <= _MOST_RARE_ROWS]
    return (len(rare) > _MOST_PLAIN and sum(rare) > sum(sizes) / 2) or holds_addresses(values)


def _are_persons(column: str, values: list[Label], counts: Counter[Any]) -> bool:
    """Under a heading such as ``patient_name``, a few more rows each make no difference."""
    from mlaudit.inputs.identifiers import sounds_like_person

    few = sum(counts[value] < _FEWEST_UNNAMED for value in values)
    return sounds_like_person(column) and few > max(len(values) / 2, _MOST_PLAIN)


def holds_addresses(values: Any) -> bool:
    return any(_EMAIL.search(str(value)) for value in values)


def as_months(values: list[Label]) -> list[str] | None:
    """A month that was written without a day has been read as its first."""
    found = [_FIRST_OF_A_MONTH.fullmatch(str(value)) for value in values]
    return [month[1] for month in found if month] if all(found) else None


def _periods(values: list[Label]) -> list[str] | None:
    """Each date's period; None unless they are dates, and too many to stand alone, or months."""
    dates = []
    for value in values:
        if not (found := _MOMENT.fullmatch(str(value))):
            return None
        try:
            dates.append(date(*map(int, filter(None, found.groups()))))
        except ValueError:
            return None
    if len(dates) <= MOST_SUBGROUPS and (months := as_months(values)):
        return months
    if len(dates) <= _MOST_PLAIN:
        return None
    return name_periods([(day - EPOCH).days for day in dates], AUTOMATIC)[1]


def _are_quantities(column: str, values: list[Label]) -> bool:
    """Ages and amounts are; hospitals 1 to 14, and months such as 202307, are codes."""
    if len(values) <= _MOST_PLAIN or isinstance(values[-1], str):
        return False
    from mlaudit.inputs.identifiers import (
        sounds_like_code,
        sounds_like_period,
        sounds_like_quantity,
    )

    if sounds_like_quantity(column) or any(float(value) % 1 for value in values):
        return True
    if sounds_like_code(column) or all(_MONTH.fullmatch(str(value)) for value in values):
        return False
    return len(values) > (MOST_SUBGROUPS if sounds_like_period(column) else _MOST_UNNAMED_CODES)


def _quartiles(values: list[Label], counts: Counter[Any]) -> list[str]:
    sizes = np.array([counts[value] for value in values])
    quantile = (sizes.cumsum() - sizes / 2) * _QUANTILES // sizes.sum()
    _, starts, lengths = np.unique(quantile, return_index=True, return_counts=True)
    named: list[str] = []
    for start, length in zip(starts.tolist(), lengths.tolist(), strict=True):
        named += [_span(values[start], values[start + length - 1])] * length
    return named


def _span(low: Label, high: Label) -> str:
    """A number as long as a telephone's or an account's is rounded."""
    ends = [
        str(v) if isinstance(v, int) and abs(v) < 1e9 else f"{v:.6g}"
        for v in dict.fromkeys([low, high])
    ]
    return " – ".join(ends)
