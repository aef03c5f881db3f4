"""Rows that each have several yes-or-no labels, with a column of each model's for every label."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mlaudit.core.arrays import as_scores, check_aligned
from mlaudit.core.labels import choose_positive
from mlaudit.core.options import Arguments
from mlaudit.core.predictions import Output
from mlaudit.core.records import Source, Task
from mlaudit.core.shards import Shards
from mlaudit.core.study import Candidate, Study
from mlaudit.core.text import NO_AND_YES, label_key, match_label
from mlaudit.core.types import Label, Values
from mlaudit.inputs.frames import has_columns, is_frame
from mlaudit.inputs.joins import key_names
from mlaudit.inputs.label_columns import (
    KINDS,
    are_names,
    column_order,
    find_columns,
    label_names,
    order_by_name,
    unshared_labels,
)
from mlaudit.inputs.predictions import make_study
from mlaudit.inputs.reading import read_whole
from mlaudit.inputs.roles import assign_roles, split_list
from mlaudit.inputs.rows import Rows, read_rows
from mlaudit.messages import InputError, Message
from mlaudit.stats.folds import first_repeat

if TYPE_CHECKING:
    from mlaudit.tables import Table

MOST_LABELS = 5000
_NOT_WITH_LABELS = (
    *("low_score", "confidence", "fitted", "repeat", "count", "missing", "sample", "time"),
    *("period", "reference", "diagnose", "importance", "prevalence", "scheduler", "client"),
)

Matrices = dict[str, dict[str, Values]]
"""By model, and then by the argument that gave them."""


def is_multilabel(arguments: Arguments) -> bool:
    """Several label columns, or a truth of 0s and 1s that has several columns."""
    data, label = arguments["data"], arguments["label"]
    if arguments["multilabel"]:
        return True
    if label is not None:
        return has_columns(data) and len(label_names(label)) > 1
    first = np.array(data[:1], object) if isinstance(data, list | tuple) else data
    shape: Any = getattr(first, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        return False
    return not is_frame(data) or not any(map(are_names, map(arguments.get, KINDS)))


def read_multilabel(arguments: Arguments) -> Study:
    for name in _NOT_WITH_LABELS:
        if arguments[name] is not None and arguments[name] is not False:
            raise InputError("multilabel.not_with", option=name)
    data, table, roles = arguments["data"], None, {}
    if arguments["label"] is not None or arguments["join"] is not None or _is_path(data):
        table = read_whole(data, arguments, named=label_names(arguments["label"]))
        labels, columns = find_columns(table, arguments)
        truth = _yes_or_no(table, labels, arguments["positive"])
        matrices = {
            model: {kind: _matrix(table, kind, own, arguments) for kind, own in kinds.items()}
            for model, kinds in columns.items()
        }
        roles = {n: "score" for kinds in columns.values() for own in kinds.values() for n in own}
        roles |= dict.fromkeys(labels, "target")
        names = _listed(arguments["labels"], labels)
    else:
        truth, names, matrices = _given_matrices(arguments)
    if not matrices:
        raise InputError("multilabel.no_predictions")
    if not 2 <= len(names) <= MOST_LABELS:
        raise InputError("multilabel.label_count", count=len(names), most=MOST_LABELS)

    study = _other_roles(table, len(truth), arguments)
    (rows,) = study.sets[0].rows.gather()
    kept = slice(None) if rows.row is None else rows.row
    outputs = {name: _output(name, kinds).take(kept) for name, kinds in matrices.items()}
    rows = replace(rows, truth=truth[kept], outputs=outputs)
    part = replace(study.sets[0], rows=Shards([rows]))
    once = first_repeat(part, len(names))
    if not len(once.varied):
        raise InputError("multilabel.all_constant")
    return replace(
        study,
        task=Task(names, None, len(once), once.positives.tolist(), multilabel=True),
        models={name: Candidate() for name in outputs},
        sets=[part],
        sources=[_with_roles(source, roles) for source in study.sources],
        findings=[*study.findings, *unshared_labels(table, roles, arguments)],
    )


def _other_roles(table: Table | None, count: int, arguments: Arguments) -> Study:
    """Groups, weights, folds and subgroups are read as ever, beside a stand-in for one label."""
    stand_in = np.arange(count if table is None else table.given_rows) % 2
    given = {**arguments, **dict.fromkeys([*KINDS, "positive", "labels", "id"])}
    if given["groups"] is None and given["join"] is None and len(key_names(arguments)) == 1:
        given["groups"] = key_names(arguments)[0]
    roles = assign_roles(given | {"target": stand_in, "pred": stand_in}, table is not None)
    rows = read_rows(table, roles)
    if table is not None and table.positions is not None and rows.row is not None:
        rows.row = np.searchsorted(table.positions, rows.row)
    return make_study(Shards[Rows]([rows]), roles)


def _yes_or_no(table: Table, names: Sequence[str], positive: Any) -> Values:
    matrix = np.empty((len(table), len(names)), np.int8)
    for place, name in enumerate(names):
        classes, codes = table.labels(name)
        yes = choose_positive(classes, positive, typed=True) if len(classes) == 2 else None
        if len(classes) == 1:
            yes = _lone_value(classes[0], positive)
        if yes is None:
            where = Message("rows.column_of_table", **table.locate(name))
            raise InputError("multilabel.not_yes_or_no", where=where, values=list(classes))
        matrix[:, place] = np.array([label == yes for label in classes])[codes]
    return matrix


def _lone_value(value: Label, positive: Any) -> Label | None:
    """For a column of one value: that value if it means yes, "" if no, and None if neither."""
    if positive is not None:
        return "" if match_label(positive, [value]) is None else value
    for no, yes in (-1, 1), *NO_AND_YES:
        if label_key(value) in (label_key(no), label_key(yes)):
            return value if label_key(value) == label_key(yes) else ""
    return None


def _matrix(table: Table, kind: str, names: list[str], arguments: Arguments) -> Values:
    if kind == "pred" or (kind == "predictions" and table.types[names[0]] != "number"):
        return _yes_or_no(table, names, arguments["positive"])
    return np.column_stack([table.numbers(name) for name in names])


def _given_matrices(arguments: Arguments) -> tuple[Values, list[Label], Matrices]:
    data = arguments["data"]
    truth = None
    with suppress(InputError):
        truth = _dense(data, "data")
    if truth is None or not _zeros_and_ones(truth):
        raise InputError("scores.label_needed" if is_frame(data) else "multilabel.not_indicators")
    own = list(map(str, data.columns)) if is_frame(data) else list(range(truth.shape[1]))
    names = _listed(arguments["labels"], own)
    matrices: Matrices = {}
    for kind in KINDS:
        given = arguments[kind]
        for model, values in (given if isinstance(given, Mapping) else {"model": given}).items():
            if values is not None:
                matrix = _dense(values, what := f"{kind}[{model}]")
                check_aligned(data=data, **{what: values if is_frame(values) else matrix})
                order = _matrix_order(str(model), values, matrix.shape[1], own, names)
                matrices.setdefault(str(model), {})[kind] = matrix[:, order]
    return truth.astype(np.int8), names, matrices


def _matrix_order(
    model: str, values: Any, width: int, own: Sequence[Label], names: list[Label]
) -> list[int]:
    """A frame's columns may be named after the truth's ``own``, or after their new ``names``."""
    if is_frame(values):
        columns = list(values.columns)
        return order_by_name(columns, names) or column_order(
            model, columns, own if isinstance(own[0], str) else names
        )
    if width != len(names):
        raise InputError("multilabel.columns", name=model, columns=[*range(width)], labels=names)
    return list(range(width))


def _dense(values: Any, what: str) -> Values:
    values = values.toarray() if hasattr(values, "toarray") else values
    if isinstance(values, list) and values and np.array(values[0], object).ndim == 2:
        # scikit-learn's predict_proba gives a matrix of two columns for each label.
        values = np.column_stack([np.asarray(each)[:, -1] for each in values])
    matrix = as_scores(values, what, columns_allowed=True)
    return np.array(matrix if matrix.ndim == 2 else matrix[:, None], float)


def _output(model: str, kinds: Mapping[str, Values]) -> Output:
    given = dict(kinds)
    if (values := given.pop("predictions", None)) is not None:
        if (kind := "pred" if _zeros_and_ones(values) else "score") in given:
            raise InputError("scores.name_twice", name=model)
        given[kind] = values
    if given.keys() == {"score"} and _zeros_and_ones(given["score"]):  # They are no probabilities.
        given = {"pred": given["score"]}
    predicted, scores, probabilities = (given.get(kind) for kind in ("pred", "score", "proba"))
    if predicted is not None and not _zeros_and_ones(predicted):
        raise InputError("multilabel.pred_not_indicators", name=model)
    if probabilities is not None and not _are_shares(probabilities):
        raise InputError("multilabel.not_probabilities", name=model)
    if probabilities is None and scores is not None and _are_shares(scores):
        probabilities = scores
    predicted = None if predicted is None else predicted.astype(np.int8)
    return Output(predicted, probabilities if scores is None else scores, probabilities)


def _zeros_and_ones(values: Values) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _are_shares(values: Values) -> bool:
    return bool(values.min(initial=0) >= 0 and values.max(initial=0) <= 1)


def _listed(given: Any, own: Sequence[Label]) -> list[Label]:
    """``labels`` gives the columns other names."""
    if given is None:
        return list(own)
    names = split_list(given) if isinstance(given, str) else np.ravel(given).tolist()
    if not len(names) == len({*names}) == len(own) or ({*names} == {*own} and names != own):
        raise InputError("multilabel.labels", count=len(own))
    return list(names)


def _with_roles(source: Source, roles: Mapping[str, str]) -> Source:
    columns = [replace(each, role=roles.get(each.name, each.role)) for each in source.columns]
    return replace(source, columns=columns)


def _is_path(data: Any) -> bool:
    return has_columns(data) and not is_frame(data)
