"""Reading one piece of the rows of ``audit_scores``, wherever that piece is."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mlaudit.core.records import Finding, Source
from mlaudit.core.types import Labels
from mlaudit.inputs.columns import (
    Answers,
    Request,
    given_values,
    named_columns,
    read_answers,
)
from mlaudit.inputs.rows import Rows, column_names, gather, subgroup_columns
from mlaudit.messages import InputError

if TYPE_CHECKING:
    from mlaudit.tables import Table


@dataclass(frozen=True)
class Reader:
    """What to take from each piece."""

    label: Any
    positive: Any
    request: Request
    fold: Any
    facts: dict[str, Any]
    """The keywords of ``gather``."""
    indexed: Any = None
    """The table as pandas holds it, whose index any series given beside it must share."""

    @property
    def named(self) -> list[str]:
        """The table's columns that are referred to."""
        facts = self.facts
        others = (
            self.fold,
            facts["groups"],
            facts["weight"],
            *subgroup_columns(facts["by"]).values(),
        )
        return list(dict.fromkeys(column_names(self.label, *named_columns(self.request), *others)))

    def __call__(self, table: Table | None) -> Piece:
        if table is not None and isinstance(self.label, str):
            table = _emptied_if_unlabelled(table, table.column(self.label))
        fold = None if isinstance(self.fold, str) else self.fold
        aligned = {**given_values(self.request), "fold": fold}
        aligned |= {} if self.indexed is None else {"data": self.indexed}
        sample = gather(table, self.label, **self.facts, aligned=aligned, **self._of_classes(table))
        answers = {
            name: read_answers(sample, name, model, self.positive)
            for name, model in self.request.items()
        }
        folds = None if self.fold is None else sample.complete_keys(self.fold, "fold")
        if sample.table is None:
            return Piece(sample, answers, folds, None)
        find = sample.table.column
        roles = {find(name): "score" for name in named_columns(self.request)}
        roles |= {find(name): "fold" for name in column_names(self.fold)}
        if (target := sample.names["target"]) in roles:
            raise InputError("scores.label_as_score", column=target)
        source = sample.table.record(sample.roles | roles)
        # Predictions are spelt by the true classes, whatever their own column would suggest.
        findings = [
            found
            for found in sample.table.findings
            if not (found.code.startswith("spellings") and roles.get(found.columns[0]) == "score")
        ]
        sample = replace(sample, table=replace(sample.table, findings=findings))
        return Piece(sample, answers, folds, source)

    def _of_classes(self, table: Table | None) -> dict[str, Any]:
        """What the predictions' columns say about the true classes."""
        if table is None:
            return {}
        names = [table.column(name) for name in named_columns(self.request)]
        words = {word for name in names for word in table.markers.get(name, ())}
        words |= {word for name in names for word in re.split("[_ .()]", name)}
        binary = any("score" in model for model in self.request.values())
        return {"positive": self.positive, "predicted": words, "binary": binary}


def _emptied_if_unlabelled(table: Table, target: str) -> Table:
    """One piece may have no classes at all, such as a month whose outcomes are not in yet."""
    if table.types[target] != "empty" or not len(table):
        return table
    evidence = {"source": table.name, "rows": len(table), "row": table.row_number(0)}
    findings = [*table.findings, Finding("no_target", "note", [target], evidence=evidence)]
    return replace(table, findings=findings).keep(np.zeros(len(table), bool), "no_target")


@dataclass(frozen=True)
class Piece:
    sample: Rows
    answers: dict[str, Answers]
    folds: Labels | None
    source: Source | None
