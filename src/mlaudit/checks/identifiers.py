"""``id_column``: row numbers, keys and names, which say nothing about a new row."""

from __future__ import annotations

from collections.abc import Iterator

from mlaudit.checks.column_scores import ColumnScores
from mlaudit.checks.columns import possible_keys
from mlaudit.checks.context import Training, training_check
from mlaudit.checks.table_sample import TableSample
from mlaudit.core.records import Finding
from mlaudit.inputs.features import Features
from mlaudit.inputs.identifiers import NEARLY_UNIQUE, identifies


def find_identifiers(features: Features) -> list[str]:
    """Empty if nothing else would be left to fit on."""
    types = {} if features.pairwise else features.typed.types or {}
    found = [
        name
        for name in (possible_keys(features.columns, NEARLY_UNIQUE - 0.1) if types else ())
        if name in types
        and name not in features.allowed
        and identifies(features.columns[name], types[name])
    ]
    return found if len(found) < len(types) else []


@training_check
def id_column(training: Training) -> Iterator[Finding]:
    """Identifiers may also give the answer away to the models that get the table as given."""
    if not (identifiers := training.repairs.identifiers):
        return
    seeing = [name for name, model in training.results.fitted.items() if model.as_given]
    yield Finding("id_column", "note", identifiers, variant=None if seeing else "unseen")
    if not seeing:
        return
    data, table = training.data, training.features.columns[identifiers]
    sample = TableSample.draw(
        table, data.truth, training.splits.training, data.group, training.seed
    )
    if sample and (alone := ColumnScores.of(sample).telling()):
        column = next(iter(alone))
        evidence = {"column": column, "auc": alone[column]}
        variant = "identifier" if len(alone) == 1 else "identifiers"
        yield Finding("target_leak", "blocking", list(alone), seeing, evidence, variant)
