"""Findings about the labels of a multilabel task."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mlaudit.checks.context import CheckContext, multilabel_check
from mlaudit.core.records import Finding
from mlaudit.stats.intervals import bounds

_FEWEST_TO_JUDGE = 10
_FEWEST_FOR_ONE_HOT = 30
_FALSE_ALARMS = 0.005


@multilabel_check
def rare_label(context: CheckContext) -> Iterator[Finding]:
    task = context.study.task
    fewer = [min(count, task.rows - count) for count in task.class_counts]
    for variant, counts in ("constant", range(1)), (None, range(1, _FEWEST_TO_JUDGE)):
        if labels := [label for label, n in zip(task.classes, fewer, strict=True) if n in counts]:
            evidence = {"labels": labels, "fewest": _FEWEST_TO_JUDGE}
            yield Finding("rare_label", "warning", evidence=evidence, variant=variant)


@multilabel_check
def inverted_label(context: CheckContext) -> Iterator[Finding]:
    classes = context.study.task.classes
    for name in context.contenders:
        aucs = [row.get("roc_auc") for row in context.reported.fixed[name].per_class]
        labels = [
            label
            for label, auc in zip(classes, aucs, strict=True)
            if auc and auc.defined and bounds(auc, _FALSE_ALARMS / len(classes))[1] < 0.5
        ]
        if labels:
            yield Finding("inverted_label", "warning", [], [name], {"labels": labels})


@multilabel_check
def one_label_a_row(context: CheckContext) -> Iterator[Finding]:
    (rows,) = context.study.sets[0].rows.gather()
    if len(rows) >= _FEWEST_FOR_ONE_HOT and np.all(rows.truth.sum(axis=1) == 1):
        yield Finding("one_label_a_row", "warning")
