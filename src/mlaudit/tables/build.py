"""From named columns of raw cells, whatever their source, to a typed ``Table``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from mlaudit.core.records import Finding
from mlaudit.messages import InputError, Message
from mlaudit.tables.cells import Typed, type_column
from mlaudit.tables.limits import LONGEST_CELL, MOST_COLUMNS
from mlaudit.tables.names import Header, safe_name
from mlaudit.tables.reading import Style
from mlaudit.tables.table import Origin, Table

_EXAMPLES = 3


@dataclass(frozen=True)
class Request:
    """What the caller asked for; see ``read_table``."""

    named: Sequence[str] = ()
    only_named: bool = False
    like: Table | None = None
    no_header: bool = False

    @property
    def known_columns(self) -> list[str]:
        """The training table's, which a file without a header is matched to by position."""
        return [] if self.like is None else self.like.frame.columns

    @property
    def may_have_header(self) -> bool:
        """``no_header`` is about the test table only where the training table has a header."""
        return self.like is not None and self.like.origin.header_row is not None

    def choose(self, source: str, names: Sequence[str]) -> dict[int, str]:
        """The places of the columns to read, and the name that each will have."""
        if len(names) > MOST_COLUMNS:
            count = len(names)
            raise InputError("tables.too_wide", source=source, count=count, most=MOST_COLUMNS)
        header = Header(source, names)
        wanted = {header.find(name) for name in self.named}
        renamed: dict[str, str] = {}
        for name in self.like.frame.columns if self.like is not None else ():
            if len(found := header.matches(name)) == 1 and renamed.get(found[0]) != found[0]:
                renamed[found[0]] = name
        return {
            place: renamed.get(name, safe_name(name))
            for place, name in enumerate(names)
            if name in wanted or not (self.only_named and wanted)
        }


@dataclass(frozen=True)
class RawTable:
    origin: Origin
    columns: list[pl.Series]
    findings: list[Finding] = field(default_factory=list)
    footer: Sequence[int] = ()
    """The positions of rows that are totals or notes."""
    style: Style = field(default_factory=lambda: Style(decimal="."))
    """What to assume where no column proves otherwise."""


def build_table(raw: RawTable, request: Request) -> Table:
    origin, like = raw.origin, request.like
    if not raw.columns or len(raw.columns[0]) == len(raw.footer):
        raise InputError("tables.no_rows", source=origin.name)
    table = Table(origin, pl.DataFrame(raw.columns), {}, findings=raw.findings)
    if raw.footer:
        is_data = np.ones(len(table), bool)
        is_data[list(raw.footer)] = False
        table = table.keep(is_data, "no_target")
    if origin.format in ("parquet", "jsonl"):
        _check_cell_lengths(table)

    typed, style = _type_columns(table.frame, raw.style, request)
    table = replace(
        table,
        frame=pl.DataFrame([column.values for column in typed.values()]),
        types={name: column.kind for name, column in typed.items()},
        style=style,
        written={n: column.written for n, column in typed.items() if column.written is not None},
    )
    findings = [] if request.only_named else _findings(table, typed)
    if like is not None:
        findings = [finding for finding in findings if finding.columns[0] in like.types]
    doubts = {
        name: Message(column.doubt, **_first_cell(table, name, column.doubtful))
        for name, column in typed.items()
        if column.doubt and column.doubtful is not None
    }
    table = replace(table, findings=[*table.findings, *findings], doubts=doubts)
    return table if origin.format == "frame" else _without_blank_rows(table)


def _type_columns(
    frame: pl.DataFrame, assumed: Style, request: Request
) -> tuple[dict[str, Typed], Style]:
    """Type each column alone; then those that were in doubt, with the others' evidence."""
    like = request.like
    models = {} if like is None else {s.name: s for s in like.frame if s.null_count() < len(s)}

    def typed_in(style: Style, cells: pl.Series) -> Typed:
        return type_column(cells, style, models.get(cells.name), compact=request.only_named)

    typed = {cells.name: typed_in(Style(), cells) for cells in frame}
    shown = [column.shown for column in typed.values()]
    style = Style(_agreed([s.decimal for s in shown]), _agreed([s.date_order for s in shown]))
    style = style.otherwise(assumed).otherwise(Style() if like is None else like.style)
    for name, column in typed.items():
        if column.doubt:
            typed[name] = typed_in(style, frame.get_column(name))
    return typed, style


def _agreed(signs: list[str | None]) -> str | None:
    seen = set(signs) - {None}
    return seen.pop() if len(seen) == 1 else None


def _check_cell_lengths(table: Table) -> None:
    for cells in table.frame:
        if cells.dtype == pl.String and (long := cells.str.len_bytes() > LONGEST_CELL).any():
            row = table.row_number(int(long.arg_true()[0]))
            raise InputError("tables.long_cell", source=table.name, row=row, most=LONGEST_CELL)


def _without_blank_rows(table: Table) -> Table:
    columns = [table.written.get(cells.name, cells) for cells in table.frame]
    if not all(cells.null_count() for cells in columns):
        return table
    filled = np.zeros(len(table), bool)
    for cells in columns:
        filled |= cells.is_not_null().to_numpy()
    if not filled.any():
        raise InputError("tables.no_rows", source=table.name)
    return table.keep(filled, "blank")


def _first_cell(table: Table, name: str, rows: pl.Series) -> dict[str, Any]:
    index = int(rows.arg_true()[0])
    cell = Message("tables.cell", source=table.name, row=table.row_number(index), column=name)
    return {"cell": cell, "column": name, "value": table.written[name][index]}


def _findings(table: Table, typed: dict[str, Typed]) -> list[Finding]:
    findings = []
    for name, column in typed.items():
        evidence: dict[str, Any] = {"source": table.name}
        if column.strays is not None and not column.doubt:
            at = column.strays.arg_true()
            value = str(table.written[name][int(at[0])])[:40]
            evidence |= {"rows": len(at), "row": table.row_number(int(at[0])), "value": value}
            findings.append(
                Finding("stray_words", "warning", [name], evidence=evidence, variant=column.kind)
            )
        if column.respelt:
            written = list(column.respelt)[:_EXAMPLES]
            evidence |= {"written": written, "read": [column.respelt[word] for word in written]}
            findings.append(Finding("spellings_merged", "note", [name], evidence=evidence))
    return findings
