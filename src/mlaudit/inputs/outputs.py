"""Reading a model's columns: its scores, probabilities, predicted classes and confidence."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mlaudit.core.arrays import as_array, as_scores, check_probabilities, comes_from
from mlaudit.core.labels import choose_positive
from mlaudit.core.predictions import Output
from mlaudit.core.types import Flags, Floats, Label, Values
from mlaudit.inputs.answers import are_answered, read_answers
from mlaudit.inputs.blanks import blank_values, is_blank_number
from mlaudit.inputs.roles import Roles, names_in
from mlaudit.messages import InputError

if TYPE_CHECKING:
    from mlaudit.inputs.rows import Rows


def keep_scored(rows: Rows, roles: Roles, classes: tuple[Label, ...]) -> None:
    """Leave out each row that any model lacks a score for, so that all are judged alike."""
    lacking: dict[str, Any] = {}
    for model, kinds in roles.outputs.items():
        for kind, column in kinds.items():
            if _kind(rows, kind, kinds, roles, classes) == "pred":
                continue
            blank = _blank_rows(rows, column)
            if kind == "confidence":
                blank &= are_answered(read_answers(rows, kinds["pred"], "pred", classes), classes)
            lacking[model] = lacking.get(model, False) | blank
    if (unscored := np.any([*lacking.values()], axis=0)).any():
        cases = np.ones(len(unscored), int) if rows.count is None else rows.count
        for whose, blank in (*lacking.items(), (None, unscored)):
            rows.unscored[whose] = int(cases[blank].sum())
        rows.keep(~unscored, "no_score")


def read_outputs(rows: Rows, roles: Roles, classes: tuple[Label, ...]) -> None:
    for model, kinds in roles.outputs.items():
        read_as = {given: _kind(rows, given, kinds, roles, classes) for given in kinds}
        if len({*read_as.values()}) < len(kinds):
            raise InputError("scores.name_twice", name=model)
        for given, column in kinds.items():
            output = rows.outputs.setdefault(model, Output())
            what = ", ".join(names_in(column)) or f"{given}[{model}]"
            kind = read_as[given]
            if kind == "pred":
                rows.columns["pred", model] = what
                rows.labels["pred", model] = read_answers(rows, column, what, classes)
            elif kind == "confidence":  # A row without an answer needs none.
                answered = are_answered(rows.labels["pred", model], classes)
                rows.confidence[model] = _numbers(rows, column, what, kind, answered)
            else:
                values = _numbers(rows, column, what, kind)
                rows.headings[model] = _headings(rows, column, kind, values)
                rows.outputs[model] = (
                    replace(output, probabilities=values)
                    if kind == "proba"
                    else replace(output, scores=values, low=kind == "low_score")
                )


def _kind(
    rows: Rows, kind: str, kinds: dict[str, Any], roles: Roles, classes: tuple[Label, ...]
) -> str:
    """A column that was given without a kind holds scores unless it can only hold classes."""
    if kind != "predictions":
        return kind
    if names := names_in(column := kinds[kind]):
        table = rows.table_for(names[0], kind)
        return "score" if table.types[table.column(names[0])] == "number" else "pred"
    column = column.tolist() if comes_from("numpy.ma", column, "MaskedArray") else column
    # Where 1 is positive, classes also serve as scores, unless the model has others.
    serve = roles.positive in (None, 1) and not kinds.keys() & {"score", "proba"}
    return "pred" if _are_classes(as_array(column, kind), classes, serve) else "score"


def _are_classes(values: Values, classes: tuple[Label, ...], serve_as_scores: bool) -> bool:
    if values.ndim > 1:
        return False
    if (blank := blank_values(values)).any():
        values = values[~blank]
    if values.dtype == object and not any(isinstance(value, str) for value in values):
        values = np.array(values.tolist())
    if values.dtype.kind not in "biuf":
        return any(isinstance(value, str) for value in values)
    if not classes or isinstance(classes[0], str):
        return False
    if serve_as_scores and choose_positive(classes, None) and not blank.any():
        return False
    return bool((np.isin(values, classes) if len(classes) <= 2 else values == values.round()).all())


def _blank_rows(rows: Rows, column: Any) -> Flags:
    if names := names_in(column):
        table = rows.table_for(names[0], "score")
        return np.asarray(np.any([is_blank_number(table, name) for name in names], axis=0))
    blank = blank_values(column)
    return np.asarray(rows.kept(blank.reshape(len(blank), -1).any(axis=1)))


def _numbers(rows: Rows, column: Any, what: str, kind: str, needed: Flags | None = None) -> Floats:
    """The rows that are not ``needed`` may lack a number, and then get 0."""
    try:
        if names := names_in(column):
            values = _from_table(rows, names, kind, needed)
        else:
            values = _from_values(rows, column, what, kind in ("score", "proba"), needed)
    except InputError as error:
        blank = _blank_rows(rows, column) & (True if needed is None else needed)
        if error.message.key.endswith(("missing_cell", "_number")) and blank.any():
            raise InputError("scores.missing", cause=error.message, drop="drop") from None
        raise
    try:
        if kind in ("proba", "confidence"):
            check_probabilities(values, what)
    except InputError as error:
        found = error.message.values
        key = "scores.row_sum" if error.message.key.endswith("sums") else "scores.not_probability"
        key = "scores.not_confidence" if kind == "confidence" else key
        where = rows.where(what, found["position"])
        raise InputError(key, where=where, value=found["value"]) from None
    return values


def _from_table(rows: Rows, names: list[str], kind: str, needed: Flags | None) -> Floats:
    table = rows.table_for(names[0], kind)
    if needed is not None:
        # An answer may be a class that only other shards have, so no usable confidence is lost.
        cells = table.frame.get_column(table.column(names[0]))
        cells = cells if cells.dtype.is_numeric() else cells.cast(str).cast(float, strict=False)
        usable = cells.is_between(0, 1).fill_null(False).to_numpy()
        return rows.numbers_where(names[0], needed | usable)
    vectors = [table.numbers(name) for name in names]
    return vectors[0] if len(names) == 1 else np.column_stack(vectors)


def _from_values(rows: Rows, column: Any, what: str, matrix: bool, needed: Flags | None) -> Floats:
    if rows.row is not None or needed is not None:
        used = np.zeros(len(column), bool)
        used[rows.position if needed is None else rows.position[needed]] = True
        if (blank := blank_values(column)).any():
            cells = np.where(blank, np.nan, np.asarray(column, object))
            cells[~used] = 0
            column = cells
    values = as_scores(column, what, columns_allowed=matrix)
    if values.dtype.kind in "iu" and np.abs(values, dtype=float).max(initial=0) > 2**53:
        raise InputError("scores.huge_integers", what=what)
    return np.array(rows.kept(values), dtype=float)


def _headings(rows: Rows, column: Any, kind: str, values: Floats) -> list[Any]:
    headings = [rows.table_for(name, kind).column(name) for name in names_in(column)]
    headings = headings or list(getattr(column, "columns", ()))
    named = (values.ndim == 2 or kind == "proba") and any(isinstance(h, str) for h in headings)
    return headings if named else [None] * (values.shape[1:] or [1])[0]
