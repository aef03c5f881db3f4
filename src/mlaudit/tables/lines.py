"""Pair the rows of two tables line by line, unless something in them says otherwise."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl

from mlaudit.core.records import Finding
from mlaudit.messages import InputError, Message
from mlaudit.tables.keys import as_number
from mlaudit.tables.members import Member
from mlaudit.tables.names import Header

NameTest = Callable[[str], bool]
# Shares of the rows. Classes and groups repeat far more than a key does.
_DISTINCT, _SHARED = 0.5, 0.9
_FEWEST_ROWS = 10


def match_lines(members: Sequence[Member], sounds_like_key: NameTest) -> list[Member]:
    """The tables with equally many rows, the main one first."""
    main, *others = members
    for other in others:
        _refuse_evident_key(main, other, sounds_like_key)
    rows = min(len(member.table) for member in members)
    shortest = next(member for member in members if len(member.table) == rows)
    matched = []
    for member in members:
        # Spreadsheets save empty rows under the data.
        if len(member.table) > rows and not member.table.blank_rows()[rows:].all():
            raise _unequal(member, shortest)
        table = member.table.keep(np.arange(len(member.table)) < rows, "blank")
        if member.doubtful_title and all(other.doubtful_title for other in members):
            note = Finding("first_line_as_header", "note", evidence={"source": table.name})
            table = replace(table, findings=[*table.findings, note])
        matched.append(replace(member, table=table))
    return matched


def _unequal(longer: Member, shorter: Member) -> InputError:
    rows, fewer = len(longer.table), len(shorter.table)
    remedy = Message("joins.remedy.key")
    if shorter.doubtful_title and rows == fewer + 1:
        remedy = Message("joins.remedy.header", title=shorter.doubtful_title)
    elif (blank := longer.table.blank_rows()).sum() == rows - fewer:
        remedy = Message("joins.remedy.blank", row=longer.table.row_number(int(blank.argmax())))
    sources = {"source": longer.table.name, "other": shorter.table.name}
    row = longer.table.row_number(fewer)
    return InputError("joins.lengths", **sources, rows=rows, fewer=fewer, row=row, remedy=remedy)


def _refuse_evident_key(main: Member, other: Member, sounds_like_key: NameTest) -> None:
    if not (pairs := _possible_keys(main, other, sounds_like_key)):
        return
    ours, theirs = main.cells([a for a, _ in pairs]), other.cells([b for _, b in pairs])
    for a, b in pairs:
        if a not in ours or b not in theirs or _agree(ours[a], theirs[b]):
            continue
        same_name = bool(Header("", [b]).matches(a))
        is_called_key = same_name and sounds_like_key(a)
        if not all(_may_be_key(cells, is_called_key) for cells in (ours[a], theirs[b])):
            continue
        left, right = as_number(ours[a]), as_number(theirs[b])
        fewer, more = sorted((left, right), key=len)
        shared = fewer.is_in(more.implode()).sum() / len(fewer)
        if _agree(left, right) or not (is_called_key or shared >= _SHARED):
            continue
        at = int(left[: len(fewer)].ne_missing(right[: len(fewer)]).arg_true()[0])
        here, there = main.table.locate(a, at), other.table.locate(b, at)
        raise InputError(
            "joins.other_order" if same_name else "joins.other_order_and_name",
            cell=Message("tables.cell", **here),
            other=Message("tables.cell", **there),
            key=left[at] or "",
            other_key=right[at] or "",
            column=a,
        )


def _possible_keys(main: Member, other: Member, sounds_like_key: NameTest) -> list[tuple[str, str]]:
    """The columns of the same name, and any two that come first or are called a key."""
    if len(main.header) < 2 or len(other.header) < 2:
        return []
    ours, theirs = Header("", main.header), Header("", other.header)
    pairs = [(a, b) for a in main.header for b in theirs.matches(a)]
    likely = [[h[0], *filter(sounds_like_key, h[1:])] for h in (main.header, other.header)]
    pairs += product(likely[0], likely[1])
    # The true and the predicted classes are meant to differ.
    named = {found for name in other.options.named for found in theirs.matches(name)}
    used, also_used = main.options.wanted(ours), other.options.wanted(theirs)
    return [
        (a, b)
        for a, b in dict.fromkeys(pairs)
        if not (b in named or (a in used and b in also_used))
    ]


def _agree(left: pl.Series, right: pl.Series) -> bool:
    rows = min(len(left), len(right))
    return left.dtype == right.dtype and left[:rows].equals(right[:rows])


def _may_be_key(cells: pl.Series, is_called_key: bool) -> bool:
    if cells.dtype.is_nested():
        return False
    has_fractions = as_number(cells.head(100)).str.contains(r"^-?[0-9]*[.,][0-9]+(e.*)?$").any()
    many = len(cells) >= _FEWEST_ROWS and cells.n_unique() >= _DISTINCT * len(cells)
    return is_called_key or (many and not has_fractions)
