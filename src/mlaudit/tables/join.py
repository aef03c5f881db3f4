"""Several tables as one, with the main table's rows in their order."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from mlaudit.core.types import Ints
from mlaudit.messages import InputError
from mlaudit.tables.build import RawTable, ReadOptions
from mlaudit.tables.delimiter import parse_delimiter
from mlaudit.tables.frames import read_frame
from mlaudit.tables.keys import match_keys
from mlaudit.tables.lines import NameTest, match_lines
from mlaudit.tables.members import Member, MemberOptions, own_names, read_member
from mlaudit.tables.names import Header
from mlaudit.tables.read import Reader, open_table
from mlaudit.tables.schema import Schema
from mlaudit.tables.source import source_name
from mlaudit.tables.table import JoinedColumn, Table

_FILES_AT_ONCE = 4
_ENDING = re.compile(r"(?<=.)(\.[a-z][a-z0-9]{0,7})?(\.gz|\.zip)?$", re.IGNORECASE)


def stem_of(source: str | os.PathLike[str]) -> str:
    return _ENDING.sub("", source_name(source), count=1)


def join_tables(
    main: Any, others: Mapping[str, Any], sounds_like_key: NameTest, **reading: Any
) -> Table:
    """Files or frames, matched by ``keys`` or else line by line. ``others`` are by name.

    Lines must agree in a column whose name ``sounds_like_key``. The keywords are the fields of
    ``ReadOptions``.
    """
    options = ReadOptions(**reading)
    with ExitStack() as stack, ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        members = _read_members(main, others, options, stack, pool)
        names, aliases = _name_columns(members)
        _check_names(members, names, aliases, options.named)
        if not options.keys:
            members = match_lines(members, sounds_like_key)
    first, *joined = members
    table = _renamed(first.table, names[0])
    for member, own in zip(joined, names[1:], strict=True):
        order = match_keys(first.keys, member.keys) if first.keys and member.keys else None
        table = _with_columns(table, member, own, order)
    return replace(table, aliases={a: n for a, n in aliases.items() if n in table.types})


def _read_members(
    main: Any, others: Mapping[str, Any], options: ReadOptions, stack: ExitStack, pool: Executor
) -> list[Member]:
    is_file = isinstance(main, str | os.PathLike)
    stem = stem_of(main) if is_file else "data"
    shown = {
        name: source_name(source) if isinstance(source, str | os.PathLike) else name
        for name, source in others.items()
    }
    title = source_name(main) if is_file else stem
    copies = Counter([title, *shown.values()])
    given = _member_options(options, "" if stem in others else stem, options.named)
    read = _reader(main, title, stack)
    members = [pool.submit(read_member, read, given, keep_keys=True)]
    # The others wait only for the main table's header, which says what is left for them.
    members[0].add_done_callback(lambda _: given.has_seen.set())
    given.has_seen.wait()
    header = Header(title, [*given.seen])
    named = [name for name in options.named if not header.matches(name)]
    stems = Header("", [stem, *others])
    bare = [name for name in named if not stems.behind(name)]
    delimiter = options.delimiter and parse_delimiter(options.delimiter)
    hints = Schema({}, [], {}, True, delimiter, options.encoding)
    for name, source in others.items():
        own = _member_options(options, name, named)
        titles = [*bare, *(n for n in own.named if n not in named and n not in options.keys)]
        has_header = any(not title.isdecimal() and "*" not in title for title in titles)
        own = replace(own, encoding=None, delimiter=None, sheet=None, hints=hints)
        own = replace(own, no_header=options.no_header and not has_header)
        title = shown[name] if copies[shown[name]] == 1 else f"{name}={shown[name]}"
        members.append(pool.submit(read_member, _reader(source, title, stack), own, False))
    return [member.result() for member in members]


def _member_options(options: ReadOptions, stem: str, named: Sequence[str]) -> MemberOptions:
    own, whole = own_names(stem, named)
    time = options.local_time and options.local_time.removeprefix(f"{stem}.")
    given: dict[str, Any] = vars(options) | {"named": [*own, *options.keys], "local_time": time}
    return MemberOptions(**given, stem=stem, whole=whole)


def _reader(source: Any, name: str, stack: ExitStack) -> Reader:
    if isinstance(source, str | os.PathLike):
        return stack.enter_context(open_table(source, name))
    return partial(_frame_blocks, source, name)


def _frame_blocks(frame: Any, name: str, options: ReadOptions) -> Iterator[RawTable]:
    yield read_frame(frame, name, options)


def _name_columns(members: Sequence[Member]) -> tuple[list[dict[str, str]], dict[str, str]]:
    """Each table's columns under their joined names, and the other names that they go by."""
    own = [_all_columns(member, is_main=member is members[0]) for member in members]
    headers = [Header("", columns) for columns in own]
    names: list[dict[str, str]] = []
    aliases: dict[str, str] = {}
    for member, columns in zip(members, own, strict=True):
        stem, is_main = member.stem, member is members[0]
        numbered = member.table.source.header_row is None and member.header[:1] == ["1"]
        renamed = {}
        for column in columns:
            shared = sum(bool(h.matches(column) or h.holders(column)) for h in headers) > 1
            renamed[column] = column if is_main or not (shared or numbered) else f"{stem}.{column}"
        if stem and len(lone := member.own_columns) == 1:
            if numbered and not any(header.matches(stem) for header in headers):
                renamed[lone[0]] = stem
            aliases.setdefault(stem, renamed[lone[0]])
        for column, name in renamed.items():
            aliases.setdefault(f"{stem}.{column}" if stem else column, name)
            if is_main:
                aliases[column] = name
        names.append(renamed)
    name, count = Counter(name for each in names for name in each.values()).most_common(1)[0]
    if count > 1:
        raise InputError("joins.name_taken", column=name)
    return names, aliases


def _all_columns(member: Member, is_main: bool) -> list[str]:
    columns = dict.fromkeys([*member.header, *member.table.frame.columns])
    keys = [cells.name for cells in member.keys.columns] if member.keys and not is_main else []
    return [column for column in columns if column not in keys]


def _check_names(
    members: Sequence[Member],
    names: Sequence[dict[str, str]],
    aliases: dict[str, str],
    named: Sequence[str],
) -> None:
    sources = " + ".join(member.table.name for member in members)
    header = Header(sources, [name for each in names for name in each.values()], aliases)
    for name in named:
        if not header.matches(name):
            meant = [own[found] for own in names for found in Header("", [*own]).matches(name)]
            if len(meant) > 1:
                raise InputError("joins.which_column", column=name, columns=meant)
            for member, own in zip(members, names, strict=True):
                if member.stem == name:
                    where = {"source": member.table.name, "name": name}
                    raise InputError("joins.several_columns", **where, columns=[*own.values()])
        if header.is_pattern(name):
            header.require(name)
        else:
            header.find_all(name)


def _renamed(table: Table, names: Mapping[str, str]) -> Table:
    """With only these columns."""

    def by_name(values: Mapping[str, Any]) -> dict[str, Any]:
        return {names[name]: value for name, value in values.items() if name in names}

    def cells_by_name(columns: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
        return {name: cells.alias(name) for name, cells in by_name(columns).items()}

    findings = [
        replace(finding, columns=[names[name] for name in finding.columns])
        for finding in table.findings
        if all(name in names for name in finding.columns)
    ]
    return replace(
        table,
        frame=pl.DataFrame(cells_by_name(table.frame.to_dict())),
        stored=pl.DataFrame(cells_by_name(table.stored.to_dict())),
        written=cells_by_name(table.written),
        verbatim=cells_by_name(table.verbatim),
        types=by_name(table.types),
        notations=by_name(table.notations),
        doubts=by_name(table.doubts),
        markers=by_name(table.markers),
        value_labels=by_name(table.value_labels),
        parts={n: [names[p] for p in own if p in names] for n, own in by_name(table.parts).items()},
        findings=findings,
    )


def _with_columns(table: Table, member: Member, names: dict[str, str], order: Ints | None) -> Table:
    other = _renamed(member.table, names)
    positions = _positions(table, member.table, order)

    def ordered(columns: Mapping[str, pl.Series], rows: Ints | None) -> dict[str, pl.Series]:
        return {name: c if rows is None else c.gather(rows) for name, c in columns.items()}

    own = {column: name for column, name in names.items() if name in other.types}
    origins = {n: JoinedColumn(other.name, c, other.first_row, positions) for c, n in own.items()}
    sources = [*(table.source.joined or ()), replace(other.source, rows=len(table))]
    return replace(
        table,
        frame=table.frame.hstack([*ordered(other.frame.to_dict(), order).values()]),
        stored=table.stored.hstack([*ordered(other.stored.to_dict(), positions).values()]),
        written=table.written | ordered(other.written, order),
        verbatim=table.verbatim | ordered(other.verbatim, order),
        types=table.types | other.types,
        notations=table.notations | other.notations,
        doubts=table.doubts | other.doubts,
        markers=table.markers | other.markers,
        value_labels=table.value_labels | other.value_labels,
        parts=table.parts | other.parts,
        findings=table.findings + other.findings,
        origins=table.origins | origins,
        joined=table.joined | {member.stem: own},
        source=replace(table.source, joined=sources),
    )


def _positions(table: Table, other: Table, order: Ints | None) -> Ints | None:
    """For each of the main table's rows as given, its partner's position; 0 if it has none."""
    if table.positions is None and other.positions is None:
        return order
    partners = np.arange(len(other)) if other.positions is None else other.positions
    positions = np.zeros(table.given_rows, np.int64)
    kept = slice(None) if table.positions is None else table.positions
    positions[kept] = partners if order is None else partners[order]
    return positions
