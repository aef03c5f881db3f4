"""Which columns the best model relies on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlaudit.audit.record import Record
from mlaudit.audit.thresholds import at_threshold
from mlaudit.checks.context import Training
from mlaudit.core.formulas import METRICS
from mlaudit.core.predictions import Output, join_outputs
from mlaudit.core.records import Importance
from mlaudit.core.shards import shard
from mlaudit.fitting.layout import form_of
from mlaudit.fitting.permuting import shuffled_outputs
from mlaudit.inputs.features import Features
from mlaudit.messages import InputError
from mlaudit.resampling.folds import Split
from mlaudit.stats.comparisons import paired_gap
from mlaudit.stats.intervals import estimate
from mlaudit.stats.measure import measure
from mlaudit.stats.sample import Sample

MOST_COLUMNS = 5000
_MOST_ROWS, _MOST_SHUFFLES, _MOST_FOLDS = 10_000, 5, 3


def check_importance(features: Features) -> None:
    """Refuse, before any fit, data whose columns cannot be shuffled."""
    if features.pairwise:
        raise InputError("model.importance_pairwise")
    data = features.given
    if form_of(data.features) == "sparse" or not 0 < len(data.columns) <= MOST_COLUMNS:
        raise InputError("model.importance_columns", most=MOST_COLUMNS)


def measure_importance(record: Record, training: Training) -> Importance:
    """On the hold-out, or else on a few folds; never on rows that the model was fitted on."""
    name, key = record.verdict.best, record.verdict.metric
    model, holdout = training.results.models[name], training.splits.holdout
    random = np.random.default_rng(record.run.seed)
    splits = [holdout] if holdout else training.splits.folds[:_MOST_FOLDS]
    shuffles = np.clip(_MOST_ROWS // sum(len(s.test) for s in splits), 1, _MOST_SHUFFLES)
    splits = [
        Split(s.train, np.tile(random.permutation(s.test)[:_MOST_ROWS], shuffles)) for s in splits
    ]
    tested = np.concatenate([split.test for split in splits])
    rows = training.features.rows.take(tested)
    # A row's shuffles are one piece of evidence, not several.
    rows = replace(rows, group=tested if rows.group is None else rows.group)

    def measured(outputs: Sequence[Output]) -> Any:
        answers = replace(rows, outputs={name: join_outputs(list(outputs))})
        answers = at_threshold(answers, record.models[name].threshold)
        sample = Sample(shard(answers), len(record.task.classes))
        return sample, measure(sample, name, [key], paired=key)

    each = zip(*(shuffled_outputs(model, split, random) for split in splits), strict=True)
    sample, intact = measured(next(each))
    drops = {}
    for column, outputs in zip(model.data.columns, each, strict=True):
        pair = intact, measured(outputs)[1]
        gap = paired_gap(sample, key, *(pair if METRICS[key].higher_is_better else pair[::-1]))
        drops[column] = estimate(replace(gap, method="wald"), record.run.level)
    order = sorted(drops, key=lambda column: -np.nan_to_num(drops[column].value))
    return Importance(name, key, {column: drops[column] for column in order})
