"""Each label's threshold and rows, as they would be if that label were the whole task."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mlaudit.audit.record import Record
from mlaudit.audit.rules import Rules
from mlaudit.audit.thresholds import decide, with_decisions
from mlaudit.core.predictions import Predictions
from mlaudit.core.records import Task
from mlaudit.core.shards import Shards
from mlaudit.core.study import Study
from mlaudit.core.types import Values
from mlaudit.stats.multilabel import one_label
from mlaudit.stats.results import Threshold


def decide_labels(study: Study, rules: Rules) -> tuple[Study, dict[str, list[Threshold]]]:
    """The study with predicted labels filled in, and each model's thresholds by label."""
    (part,) = study.sets
    (rows,) = part.rows.gather()
    predicted = {name: np.empty_like(rows.truth) for name in rows.outputs}
    thresholds: dict[str, list[Threshold]] = {}
    for label in range(len(study.task.classes)):
        binary, found = decide(_of_label(study, label), rules)
        for name, output in binary.sets[0].rows.gather()[0].outputs.items():
            predicted[name][:, label] = np.asarray(output.predicted)
        for name, threshold in found.items():
            thresholds.setdefault(name, []).append(threshold)
    outputs = {name: replace(own, predicted=predicted[name]) for name, own in rows.outputs.items()}
    decided = replace(part, rows=Shards([replace(rows, outputs=outputs)]))
    return replace(study, sets=[decided]), thresholds


def with_label_decisions(rows: Predictions, thresholds: dict[str, list[Threshold]]) -> Predictions:
    """With each label's classes filled in, at the threshold that ``decide_labels`` gave it."""
    outputs = dict(rows.outputs)
    for name, own in thresholds.items():
        each = (with_decisions(one_label(rows, at, [name]), {name: t}) for at, t in enumerate(own))
        predicted = np.array([label.outputs[name].predicted for label in each]).T
        outputs[name] = replace(outputs[name], predicted=predicted)
    return replace(rows, outputs=outputs)


def label_by_label(
    table: Callable[..., dict[str, Values]], study: Study, record: Record, *count: int
) -> dict[str, Values]:
    """A table of rows. With several labels, it has a row for each row and ``label``.

    ``count`` keeps so many of them, those with the widest margins.
    """
    if not study.task.multilabel:
        return table(study, record, *count)
    pieces = []
    for place, label in enumerate(study.task.classes):
        models = {
            name: replace(model, threshold=next(iter(model.label_thresholds[place:]), None))
            for name, model in record.models.items()
        }
        own = table(_of_label(study, place), replace(record, models=models), *count)
        pieces.append({"row": own["row"], "label": np.full(len(own["row"]), label)} | own)
    columns = {key: np.concatenate([piece[key] for piece in pieces]) for key in pieces[0]}
    order = np.argsort(-columns["margin"] if count else columns["row"], kind="stable")
    return {key: column[order[: min(count, default=None)]] for key, column in columns.items()}


def _of_label(study: Study, label: int) -> Study:
    rows, positives = study.task.rows, study.task.class_counts[label]
    task = Task([0, 1], 1, rows, [rows - positives, positives])
    return replace(study.map(one_label, label), task=task)
