"""Picking a trained model's columns from a table, in its own order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from mlaudit.core.records import Finding
from mlaudit.fitting.layout import Layout, form_of
from mlaudit.fitting.needs import Need, takes_text
from mlaudit.fitting.trained_columns import (
    Cells,
    as_needed,
    as_pandas,
    as_polars,
    as_typed,
    given_columns,
    only_in_pandas,
    own_spellings,
)
from mlaudit.messages import InputError
from mlaudit.tables import ReadOptions, Table
from mlaudit.tables.build import RawTable, build_table
from mlaudit.tables.parsed import Notation

if TYPE_CHECKING:
    from mlaudit.fitting.trained import Trained


class Prepared(NamedTuple):
    features: Any
    """What ``Trained.output`` takes."""
    columns: list[str | None]
    """The table's name for each of their columns; None for one that the model ignores."""
    findings: list[Finding]
    """Those about cells count their ``rows``, so that a table's pieces can be added up."""


def prepare(model: Trained, table: Table, frame: Any, others: Collection[str]) -> Prepared:
    found = _by_name(model, table)
    findings = []
    if found is None:
        found = _by_order(model, table, others)
        if model.width and model.width > 1:
            evidence = {"model": model.name}
            findings = [Finding("columns_in_order", "note", [*found.values()], [], evidence)]
    if model.layout is not None and model.layout.like is not None:
        return _as_in_training(model, model.layout, table, frame, found)

    given = given_columns(table, frame, [*found.values()])
    keys, has_pandas = model.names or [*found], find_spec("pandas") is not None
    # A column that the model drops need not be in the table.
    columns: dict[Any, Any] = {key: np.full(len(table), np.nan) for key in keys if key not in found}
    for (key, name), label in zip(found.items(), given.columns, strict=True):
        need = model.needs.get(key, Need())
        cells = as_needed(table, name, given[label], need)
        if not has_pandas and only_in_pandas(cells.values, need):
            raise InputError("trained.needs_pandas", name=model.name, column=name)
        columns[key] = cells.values
        findings += _about(model, name, cells)
    columns = {key: columns[key] for key in keys}
    unsure = [key for key in found if not model.needs.get(key, Need()).known]
    polars = not has_pandas or (model.width is None and form_of(frame) == "polars")
    features = _in_form(model, columns, given, polars)
    if unsure and (error := model.refusal(features)):
        # Its own code may count on parsed dates or numbers, or on the other kind of frame.
        typed = columns | {key: as_typed(table, found[key], columns[key]) for key in unsure}
        other = has_pandas and isinstance(error, AttributeError | TypeError)
        forms = [polars, not polars] if other else [polars]
        tried = (_in_form(model, each, given, form) for form in forms for each in (columns, typed))
        features = next((each for each in tried if model.refusal(each) is None), features)
    return Prepared(features, [found.get(key) for key in keys], findings)


def _by_name(model: Trained, table: Table) -> dict[str, str] | None:
    """From the model's name for each column to the table's."""
    if model.columns is None:
        return None
    found = own_spellings(table, model.columns)
    absent = [name for name, own in found.items() if own is None]
    if absent and model.names == [str(place) for place in range(model.width or 0)]:
        return None  # CatBoost and XGBoost make up such names.
    # Two of its columns, such as "age" and "Age", cannot be one of the table's.
    taken = Counter(found.values())
    absent = absent or [name for name, own in found.items() if taken[own] > 1 and name != own]
    if absent:
        raise InputError("trained.absent", source=table.name, name=model.name, columns=absent)
    return {name: own for name, own in found.items() if own is not None}


def _by_order(model: Trained, table: Table, others: Collection[str]) -> dict[str, str]:
    columns = [name for name in table.stored.columns if name not in others]
    if not columns:
        raise InputError("model.no_features", source=table.name)
    if model.width is None:
        return {name: name for name in columns}
    if len(columns) != model.width:
        counts = {"width": model.width, "count": len(columns), "columns": columns}
        raise InputError("trained.width", source=table.name, name=model.name, **counts)
    keys = model.names or [f"x{place}" for place in range(model.width)]
    return dict(zip(keys, columns, strict=True))


def _in_form(model: Trained, columns: dict[Any, Any], given: Any, polars: bool) -> Any:
    levels = {key: need.levels for key, need in model.needs.items() if need.categorical}
    features = as_polars(columns) if polars else as_pandas(columns, levels)
    if takes_text(model.estimator):
        return np.array(features[features.columns[0]].to_list(), object)
    if model.names:
        return features
    # scikit-learn keeps no names that are numbers.
    if model.width is None or not any(isinstance(name, str) for name in given.columns):
        features.columns = [*map(str, given.columns)] if polars else given.columns
        return features
    matrix = features.to_numpy()
    if matrix.dtype == object and all(need.numbers for need in model.needs.values()):
        matrix = matrix.astype(float)
    return csr_array(matrix) if model.layout and model.layout.form == "sparse" else matrix


def _as_in_training(
    model: Trained, layout: Layout, table: Table, frame: Any, found: dict[str, str]
) -> Prepared:
    """For a model that mlaudit saved, the cells are typed afresh by its own table's rules."""
    assert layout.like is not None
    cells = [table.stored[own].alias(name) for name, own in found.items()]
    notation = next(Notation(n.decimal, n.date_order) for n in table.notations.values())
    raw = RawTable(table.source, cells, table.first_row, notation=notation)
    own = build_table(raw, ReadOptions(like=layout.like, keep_blank=True))
    if table.positions is not None:
        own = own.keep(np.isin(np.arange(len(own)), table.positions), "no_target")
    if layout.typed:
        features = layout.from_table(own)
    else:
        given = given_columns(table, frame, [*found.values()])
        given.columns = [*found]
        features = layout.from_frame(given, own)
    findings = [finding for finding in own.findings if finding.severity == "warning"]
    for name, kind in layout.like.columns.items():
        if kind.kind == "category":
            new = own.frame[name].drop_nulls().cast(pl.String).is_in(kind.levels).not_().sum()
            findings += _about(model, found.get(name, name), Cells(None, int(new)))
    return Prepared(features, [found.get(str(n), str(n)) for n in features.columns], findings)


def _about(model: Trained, column: str, cells: Cells) -> list[Finding]:
    found = [
        Finding("unknown_levels", "warning", [column], [model.name], {"rows": cells.unknown}),
        Finding("levels_respelt", "note", [column], [model.name], {"rows": cells.respelt}),
    ]
    return [finding for finding in found if finding.evidence["rows"]]
