"""What has to be said about the hold-out and the folds."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mlaudit.checks.context import Training, training_check
from mlaudit.core.records import Finding
from mlaudit.resampling.folds import Split
from mlaudit.resampling.splits import DEFAULT_FOLDS


@training_check
def test_table_overlaps(training: Training) -> Iterator[Finding]:
    strata, holdout = training.splits.strata, training.splits.holdout
    if holdout is None or training.data.test_features is None:
        return
    if shared := strata.shared_groups(holdout):
        yield Finding(
            "test_table_overlaps", "blocking", evidence={"count": shared}, variant="groups"
        )
    if strata.looks_ahead(holdout):
        yield Finding("test_table_overlaps", "blocking", variant="time")


@training_check
def folds_unlike_those_asked(training: Training) -> Iterator[Finding]:
    options, design, strata = training.options, training.splits.design, training.splits.strata
    if options.cv is None and design.folds < DEFAULT_FOLDS and not design.long_table:
        yield Finding("fewer_folds", "note", evidence={"folds": design.folds}, variant=strata.kind)
    if design.repeats < options.repeats:
        evidence = {"asked": options.repeats, "repeats": design.repeats}
        yield Finding("fewer_repeats", "note", evidence=evidence)
    if strata.time is not None and strata.group is not None and not options.custom:
        yield Finding("new_groups_only", "note")


@training_check
def class_not_trained(training: Training) -> Iterator[Finding]:
    splits, classes = training.splits, sorted(training.data.classes)

    def unseen(split: Split) -> set[int]:
        return {*range(len(classes))} - {*np.unique(splits.strata.truth[split.train]).tolist()}

    if never := set() if splits.holdout is None else unseen(splits.holdout):
        labels = [classes[code] for code in sorted(never)]
        yield Finding("class_not_trained", "warning", [], [], {"labels": labels}, "holdout")
    missed = {number: unseen(fold) - never for number, fold in enumerate(splits.folds, 1)}
    if codes := set().union(*missed.values()):
        evidence = {
            "labels": [classes[code] for code in sorted(codes)],
            "folds": [number for number, own in missed.items() if own],
        }
        yield Finding("class_not_trained", "warning", [], [], evidence, "folds")
