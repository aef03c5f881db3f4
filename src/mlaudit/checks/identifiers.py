"""``id_column``: row numbers, keys and names, which say nothing about a new row."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl

from mlaudit.checks.column_scores import ColumnScores
from mlaudit.checks.columns import is_whole, possible_keys, sounds_like_key, sounds_like_name
from mlaudit.checks.context import Training, training_check
from mlaudit.checks.sample import TableSample
from mlaudit.core.records import Finding
from mlaudit.inputs.features import Features

_FEWEST_ROWS = 10
# Shares of the rows that are distinct. A few copied rows must not hide a key.
_UNIQUE, _NEARLY_UNIQUE = 0.95, 0.8
_LONGEST_SPAN = 1.5
_UNEVEN = 0.1


def find_identifiers(features: Features) -> list[str]:
    """Empty if nothing else would be left to fit on."""
    types = {} if features.pairwise else features.typed.types or {}
    found = [
        name
        for name in (possible_keys(features.columns, _NEARLY_UNIQUE - 0.1) if types else ())
        if name in types
        and name not in features.allowed
        and _identifies(features.columns[name], types[name])
    ]
    return found if len(found) < len(types) else []


@training_check
def id_column(training: Training) -> Iterator[Finding]:
    """Identifiers may also give the answer away to the models that get the table as given."""
    if not (identifiers := training.repairs.identifiers):
        return
    yield Finding("id_column", "note", identifiers)
    seeing = [name for name, model in training.results.fitted.items() if model.as_given]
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


def _identifies(cells: pl.Series, kind: str) -> bool:
    rows, cells = len(cells), cells.drop_nulls()
    # A column that is often empty carries information in being filled in.
    if len(cells) < max(_FEWEST_ROWS, _UNIQUE * rows) or not (
        cells.dtype == pl.String or is_whole(cells)
    ):
        return False
    distinct = cells.n_unique() / rows
    if distinct < _NEARLY_UNIQUE:
        return False
    if sounds_like_key(cells.name) or (cells.dtype == pl.String and sounds_like_name(cells.name)):
        return True
    if distinct < _UNIQUE:
        return False
    if cells.dtype == pl.String:  # codes, unlike sentences, have no spaces and no Chinese words
        return kind != "text" or float(cells.str.contains(r"\s|\p{Han}{4}").sum()) < len(cells) / 2
    values = cells.cast(pl.Float64).to_numpy()
    span, usual_step = np.ptp(values), np.median(np.diff(np.sort(values)))
    if span < _LONGEST_SPAN * rows or usual_step == 1:  # One run of numbers, or several.
        return True
    # A counter with gaps runs evenly down the file; a measurement that it is sorted by bunches up.
    steady = np.linspace(values[0], values[-1], len(values))
    in_order = cells.is_sorted() or cells.is_sorted(descending=True)
    return in_order and bool(np.abs(values - steady).max() < _UNEVEN * span)
