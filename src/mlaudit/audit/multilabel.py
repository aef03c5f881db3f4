"""Each label's threshold, set as it would be if that label were the whole task."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mlaudit.audit.rules import Rules
from mlaudit.audit.thresholds import decide
from mlaudit.core.records import Task
from mlaudit.core.shards import Shards
from mlaudit.core.study import Study
from mlaudit.stats.multilabel import one_label
from mlaudit.stats.results import Threshold


def decide_labels(study: Study, rules: Rules) -> tuple[Study, dict[str, list[Threshold]]]:
    """The study with predicted labels filled in, and each model's thresholds by label."""
    (part,) = study.sets
    (rows,) = part.rows.gather()
    predicted = {name: np.empty_like(rows.truth) for name in rows.outputs}
    thresholds: dict[str, list[Threshold]] = {}
    for label, positives in enumerate(study.task.class_counts):
        task = Task([0, 1], 1, len(rows), [len(rows) - positives, positives])
        binary, found = decide(replace(study.map(one_label, label), task=task), rules)
        for name, output in binary.sets[0].rows.gather()[0].outputs.items():
            predicted[name][:, label] = np.asarray(output.predicted)
        for name, threshold in found.items():
            thresholds.setdefault(name, []).append(threshold)
    outputs = {name: replace(own, predicted=predicted[name]) for name, own in rows.outputs.items()}
    decided = replace(part, rows=Shards([replace(rows, outputs=outputs)]))
    return replace(study, sets=[decided]), thresholds
