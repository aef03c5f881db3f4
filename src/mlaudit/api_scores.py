"""``audit_scores``: audit predictions that were made elsewhere."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

from mlaudit.audit.evaluate import evaluate
from mlaudit.audit.options import chosen_options
from mlaudit.audit.settings import parse_settings
from mlaudit.core.shards import Shards, read_jobs
from mlaudit.execution.cluster import partitions
from mlaudit.execution.cluster.connect import connect
from mlaudit.inputs.columns import KINDS, make_request
from mlaudit.inputs.frames import has_columns, is_frame, is_pandas
from mlaudit.inputs.pieces import Piece, Reader
from mlaudit.inputs.predictions import make_study
from mlaudit.messages import InputError
from mlaudit.result import Audit


def audit_scores(
    data: Any,
    predictions: Any = None,
    /,
    *,
    label: Any = None,
    score: Any = None,
    pred: Any = None,
    proba: Any = None,
    labels: Any = None,
    fold: Any = None,
    positive: Any = None,
    metric: str | None = None,
    threshold: float | str | None = None,
    groups: Any = None,
    group_pattern: str | None = None,
    weight: Any = None,
    by: Any = (),
    level: float = 0.95,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    client: Any = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
    no_header: bool = False,
) -> Audit:
    """Measure, compare and check the predictions of one model or several.

    >>> y = [0, 0, 0, 0, 0, 1, 1, 1, 1, 1]
    >>> audit = audit_scores(y, {"marker": [1, 2, 3, 4, 6, 5, 7, 8, 9, 10]})
    >>> audit.record.models["marker"].test.metrics["roc_auc"].value
    0.96

    Args:
        data: The true classes; or a file's path, or a pandas, polars or Dask frame.
        predictions: One model's values, or a dict of them by name. Text is taken as predicted
            classes, a matrix as a column for each class, and other numbers as scores.
        label: A table's column of true classes. It may also be the second argument.
        score: Scores, higher for the positive class: values, ``"COL"``, ``"NAME=COL"``, a list of
            such strings, or a dict by name. Scores within [0, 1] count as probabilities.
        pred: Predicted classes, likewise. What shares a name is one model.
        proba: Class probabilities, likewise; a model's columns are ``"NAME=COL,COL,..."``.
        labels: The class of each column of a matrix. By default named columns match classes by
            name, and others follow the sorted classes.
        fold: The fold that each row was predicted in; the figures are then cross-validated ones.
            Like ``groups``, ``weight`` and ``by``, it is a column's name or the values themselves.

    The other arguments are those of ``audit_models``.
    """
    if label is None and isinstance(predictions, str) and (is_frame(data) or has_columns(data)):
        label, predictions = predictions, None
    is_table = has_columns(data) or (is_frame(data) and label is not None)
    options = chosen_options(audit_scores, locals())
    settings = parse_settings(metric=metric, threshold=threshold, level=level, seed=seed)
    jobs = read_jobs(jobs)
    columns = {"label": label, "fold": fold, "groups": groups, "weight": weight, "by": by}
    columns |= {"any": predictions, "score": score, "pred": pred, "proba": proba}
    if is_table == (label is None):
        raise InputError("scores.label_needed" if is_table else "scores.label_without_table")
    if spread := partitions.is_dask(data):
        is_table, (data, columns) = True, partitions.name_series(data, columns)
    request = make_request({kind: columns.pop(kind) for kind in KINDS}, is_table)
    label, fold = columns.pop("label"), columns.pop("fold")
    facts = columns | {"group_pattern": group_pattern}
    indexed = data if is_table and is_pandas(data) else None
    reader = Reader(label if is_table else data, positive, request, fold, facts, indexed)
    reading = {"encoding": encoding, "delimiter": delimiter, "sheet": sheet, "no_header": no_header}
    with connect(scheduler, client) as cluster:
        pieces = _read(data, reader, reading, cluster) if is_table else Shards([reader(None)])
        study = replace(make_study(pieces, positive, labels, jobs), options=options)
        record = evaluate(study, settings)
    return Audit(record, study=None if spread or cluster else study, as_pandas=is_pandas(data))


def _read(data: Any, reader: Reader, reading: Any, client: Any) -> Shards[Piece]:
    from mlaudit.tables import from_frame, read_table

    named = reader.named
    if (tables := partitions.split(data, named, client)) is not None:
        return tables.drain(reader)
    if isinstance(data, str | os.PathLike):
        return Shards([reader(read_table(data, named=named, only_named=True, **reading))])
    return Shards([reader(from_frame(data, name="data", named=named, only_named=True))])
