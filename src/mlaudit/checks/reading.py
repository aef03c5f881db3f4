"""What reading did to the table's cells, as far as it bears on their column's role."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from mlaudit.checks.context import CheckContext, check
from mlaudit.core.records import Finding


@check
def reading(context: CheckContext) -> Iterator[Finding]:
    study = context.study
    roles = {column.name: column.role for source in study.sources for column in source.columns}
    for finding in study.findings:
        role = roles.get(finding.columns[0]) if finding.columns else None
        match finding.code, role:
            case "stray_words", "target":
                continue  # A word among numeric classes is a class, not a missing number.
            case "spellings_merged" | "spellings_apart", "score":
                continue  # Predictions are spelt by the true classes.
            case "spellings_apart", "target":
                yield replace(finding, severity="warning")
            case _:
                yield finding
