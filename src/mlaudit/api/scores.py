"""``audit_scores``: audit predictions that were made elsewhere."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

from mlaudit.api.columns import make_request, named_columns
from mlaudit.api.frames import is_pandas
from mlaudit.api.given import Piece, Reader, make_study
from mlaudit.api.inputs import column_names, subgroup_columns
from mlaudit.api.options import chosen_options
from mlaudit.api.result import Audit
from mlaudit.audit.conclude import conclude
from mlaudit.audit.settings import parse_settings
from mlaudit.cluster import partitions
from mlaudit.cluster.connect import connect
from mlaudit.core.shards import Shards
from mlaudit.messages import InputError
from mlaudit.stats.question import check_count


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
    is_table = isinstance(data, str | os.PathLike) or hasattr(type(data), "columns")
    if is_table and label is None and isinstance(predictions, str):
        label, predictions = predictions, None
    is_table = is_table and (label is not None or getattr(data, "shape", ())[1:] != (1,))
    options = chosen_options(audit_scores, locals())
    settings = parse_settings(metric=metric, threshold=threshold, level=level, seed=seed)
    jobs = None if jobs in (None, -1) else check_count(jobs, "jobs", 1, 4096)
    if is_table == (label is None):
        raise InputError("scores.label_needed" if is_table else "scores.label_without_table")
    given = {"any": predictions, "score": score, "pred": pred, "proba": proba}
    facts = {"groups": groups, "group_pattern": group_pattern, "weight": weight, "by": by}
    if partitions.is_dask(data) and not is_table:
        data, label, given, facts, fold = partitions.as_one_frame(data, given, facts, fold)
        is_table = True
    request = make_request(given, is_table)  # type: ignore[arg-type]
    reader = Reader(label if is_table else data, request, fold, facts)
    named = column_names(label, *named_columns(request), fold, groups, weight)
    named += column_names(*subgroup_columns(facts["by"]).values())
    named = list(dict.fromkeys(named + column_names(facts["groups"], facts["weight"])))
    reading = {"encoding": encoding, "sheet": sheet, "no_header": no_header}
    with connect(scheduler, client) as cluster:
        pieces = (
            _read(data, reader, named, reading, cluster) if is_table else Shards([reader(None)])
        )
        study = replace(make_study(pieces, positive, labels, jobs), options=options)
        record = conclude(study, settings)
    spread = cluster is not None or partitions.is_dask(data)
    return Audit(record, study=None if spread else study, as_pandas=is_pandas(data))


def _read(data: Any, reader: Reader, named: list[str], reading: Any, client: Any) -> Shards[Piece]:
    from mlaudit.tables import from_frame, read_table

    if (tables := partitions.split(data, named, client)) is not None:
        return tables.drain(reader)
    if isinstance(data, str | os.PathLike):
        return Shards([reader(read_table(data, named=named, only_named=True, **reading))])
    return Shards([reader(from_frame(data, name="data", named=named, only_named=True))])
