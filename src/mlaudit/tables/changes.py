"""What has become of the columns since training, judged once over all of the new rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from mlaudit.core.records import Finding
from mlaudit.messages import warn
from mlaudit.tables.schema import ColumnType, Schema
from mlaudit.tables.table import Table

# Fewer rows than this may be odd by chance, or be one kind of case that is scored apart.
FEWEST_ROWS = 20
_NEARLY_EMPTY, _MANY_UNSEEN = 0.1, 0.1


class Changes:
    """Gathers the findings of a file's blocks, or of one frame."""

    def __init__(self, like: Schema) -> None:
        self.like = like
        self.source, self.rows = "", 0
        self.filled: Counter[str] = Counter()
        self.unseen: Counter[str] = Counter()
        self.first_unseen: dict[str, int] = {}
        self.noted: dict[tuple[object, ...], Finding] = {}
        self.levels = {
            name: pl.Enum(column.levels)
            for name, column in like.columns.items()
            if column.kind == "category" and column.levels
        }

    def add(self, table: Table) -> None:
        self.source, self.rows = table.name, self.rows + len(table)
        for name in self.like.columns:
            cells = table.frame.get_column(table.column(name))
            self.filled[name] += cells.count()
            if name in self.levels:
                known = cells.cast(pl.String).cast(self.levels[name], strict=False)
                if (unseen := cells.count() - known.count()) and not self.unseen[name]:
                    first = (known.is_null() & cells.is_not_null()).arg_true()[0]
                    self.first_unseen[name] = table.row_number(first)
                self.unseen[name] += unseen
        self.note(table.findings)

    def note(self, findings: Iterable[Finding]) -> None:
        """Those that an earlier block had too add up their rows."""
        for finding in findings:
            key = (finding.code, finding.variant, *finding.columns)
            if (earlier := self.noted.get(key)) and "rows" in earlier.evidence:
                rows = earlier.evidence["rows"] + finding.evidence["rows"]
                finding = replace(earlier, evidence=earlier.evidence | {"rows": rows})
            self.noted[key] = finding

    def are_many(self, name: str, unseen: int) -> bool:
        """A column with a long tail of rare levels brings new ones all the time."""
        filled, novel = self.filled[name], self.like.columns[name].novel
        most = min(_MANY_UNSEEN + 2 * novel, (1 + novel) / 2)
        return filled >= FEWEST_ROWS and unseen >= max(most * filled, FEWEST_ROWS / 2)

    def of_reading(self) -> list[Finding]:
        return list(self.noted.values())

    def of_columns(self) -> list[Finding]:
        columns = self.like.columns.items()
        return [finding for name, column in columns for finding in self._of_column(name, column)]

    def _of_column(self, name: str, column: ColumnType) -> Iterator[Finding]:
        filled, unseen = self.filled[name], self.unseen[name]
        expected = (column.filled or 1) * self.rows * (column.kind != "empty")
        # Where training's share is not known, the column may always have been sparse.
        if expected >= FEWEST_ROWS and filled <= _NEARLY_EMPTY * expected * bool(column.filled):
            evidence = {"source": self.source, "rows": self.rows, "missing": self.rows - filled}
            yield Finding("column_gone_empty", "warning", [name], evidence=evidence)
        # Release 0.1.0, which kept no shares, kept only the common levels too.
        if self.are_many(name, unseen) and (column.filled or 2 * unseen > filled):
            row = self.first_unseen[name]
            evidence = {"source": self.source, "rows": filled, "unseen": unseen, "row": row}
            yield Finding("unseen_levels", "warning", [name], evidence=evidence)


def warn_of(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if finding.severity == "warning":
            warn(finding.words("text").key, **finding.words("text").values)
