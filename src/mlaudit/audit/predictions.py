"""An audit's predictions, row by row. They stay out of ``audit.json`` and the reports."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlaudit.audit.record import Record
from mlaudit.audit.rules import parse_rules
from mlaudit.audit.thresholds import applied, decide
from mlaudit.core.predictions import Predictions, join_rows
from mlaudit.core.study import Study
from mlaudit.core.types import Values
from mlaudit.inputs.own_columns import OwnColumns, already_shown
from mlaudit.messages import InputError
from mlaudit.stats.validation import check_count

Columns = dict[str, Values]


def prediction_columns(study: Study, record: Record) -> Columns:
    """Out-of-fold rows and then test rows, each in the order of the user's table."""
    pieces = [
        _identity(study, part, rows) | _answers(study, rows)
        for part, rows in _decided(study, record)
    ]
    columns = _stack(pieces)
    order = np.lexsort([columns[key] for key in ("row", "repeat", "part") if key in columns])
    return {key: column[order] for key, column in columns.items()}


@np.errstate(over="ignore")  # an infinite margin still sorts first
def worst_errors(study: Study, record: Record, count: int) -> Columns:
    """The best model's mistakes, the most confident first and those without an answer last."""
    name, count = record.verdict.best, check_count(count, "count", 0, 10**12)
    threshold = applied(record.models[name].threshold)
    pieces = []
    for part, rows in _decided(study, record):
        if part == "reference":
            continue
        output = rows.outputs[name]
        assert output.predicted is not None
        answered = output.predicted < len(study.task.classes)
        if name in study.confidence:
            score = margin = _confidence(study, name, rows)
        elif (margin := output.decision_score) is None:
            raise InputError("audit.errors_need_scores", name=name)
        elif margin.ndim == 2:
            at = np.arange(len(rows))
            score = np.where(answered, margin[at, output.predicted * answered], np.nan)
            margin = score - margin[at, rows.truth]
        else:
            score = output.in_own_units(margin)
            middle = 0.0 if output.probabilities is None else 0.5
            cut = middle if threshold is None or threshold == np.inf else threshold
            margin = np.abs(margin - cut)
        margin = np.where(answered, margin, np.nan)  # Giving no answer is no confident mistake.
        predicted = _classes(study, output.predicted)
        columns = _identity(study, part, rows) | {"predicted": predicted, "score": score}
        wrong = (output.predicted != rows.truth) & (columns.pop("repeat", 1) <= 1)
        pieces.append(
            {key: column[wrong] for key, column in (columns | {"margin": margin}).items()}
        )
    columns = _stack(pieces)
    order = np.lexsort([columns["row"], -columns["margin"]])[:count]
    return {key: column[order] for key, column in columns.items()}


def with_own_columns(
    errors: Columns, record: Record, tables: Sequence[OwnColumns | None]
) -> Columns:
    """A second table is the hold-out, whose rows are counted apart."""
    own: dict[str, list[Any]] = {}
    of_table = (errors["part"] == "test") * (len(tables) - 1)
    shown = set().union(*map(already_shown, record.sources))
    for number, look_up in enumerate(tables):
        places = np.flatnonzero(of_table == number)
        for name, cells in (look_up(errors["row"][places]) if look_up else {}).items():
            column = own.setdefault(name, [None] * len(of_table))
            for place, cell in zip(places, cells, strict=True):
                column[place] = cell
    columns = dict(errors)
    for given, column in own.items():
        name = given
        while name in columns or (name != given and name in own):
            name += "_input"
        if given not in shown:
            columns[name] = column
    return columns


def _decided(study: Study, record: Record) -> list[tuple[str, Predictions]]:
    thresholds = {name: model.threshold for name, model in record.models.items()}
    demands = {name: found.demand for name, found in thresholds.items() if found and found.demand}
    study, _ = decide(study, parse_rules(demands, record.run.level))
    sets = [*filter(None, [study.reference]), *study.sets]
    return [(each.name, rows) for each in sets for rows in each.rows.gather()]


def _identity(study: Study, part: str, rows: Predictions) -> Columns:
    """``row`` counts from 0, as ``iloc`` does; ``fold`` from 1, with 0 for the hold-out."""
    count = len(rows)
    columns: Columns = {
        "row": np.arange(count) + rows.start if rows.row is None else rows.row,
        "part": np.full(count, part),
    }
    if folds := study.sets[0].folds:
        fold = np.full(count, -1) if rows.fold is None else rows.fold.astype(np.int64)
        columns["fold"] = fold + 1
        if study.design.repeats > 1:
            columns["repeat"] = np.array([*(f.repeat + 1 for f in folds), 0])[fold]
    if rows.sample is not None:
        columns["sample"] = np.array(study.sample_names)[rows.sample]
    columns["truth"] = np.array(study.task.classes)[rows.truth]
    extras = {"weight": rows.weight, "group": rows.group}
    if rows.given_group is not None:
        untold = [None] if rows.given_group.min(initial=0) < 0 else []
        extras["group"] = np.array([*study.groups, *untold])[rows.given_group]
    return columns | {key: column for key, column in extras.items() if column is not None}


def _answers(study: Study, rows: Predictions) -> Columns:
    classes, columns = study.task.classes, {}
    for name, output in rows.outputs.items():
        columns[f"{name}_pred"] = _classes(study, output.predicted)
        if name in study.confidence:
            columns[f"{name}_confidence"] = _confidence(study, name, rows)
        for kind, values in (
            ("score", output.in_own_units(output.scores)),
            ("proba", output.probabilities),
        ):
            if values is not None and values.ndim == 1:
                columns[f"{name}_{kind}"] = values
            elif values is not None and (kind == "proba" or values is not output.probabilities):
                columns |= {f"{name}_{kind}_{c}": v for c, v in zip(classes, values.T, strict=True)}
    return columns


def _classes(study: Study, codes: Values) -> Values:
    """None where the answer was blank, or no class."""
    classes = study.task.classes
    return np.array(classes if codes.max(initial=0) < len(classes) else [*classes, None])[codes]


def _confidence(study: Study, name: str, rows: Predictions) -> Values:
    """NaN for a row without an answer."""
    assert rows.row is not None
    own = join_rows(study.confidence[name].rows.gather())
    assert own.row is not None
    by_row = np.full(max(own.row.max(initial=0), rows.row.max(initial=0)) + 1, np.nan)
    by_row[own.row] = own.outputs[name].scores
    return by_row[rows.row]


def _stack(pieces: list[dict[str, Any]]) -> Columns:
    return {key: np.concatenate([piece[key] for piece in pieces]) for key in pieces[0]}
