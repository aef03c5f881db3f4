"""Which columns the best model relies on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from mlaudit.audit.record import Record
from mlaudit.audit.thresholds import at_threshold
from mlaudit.checks.context import Training
from mlaudit.core import predictions
from mlaudit.core.predictions import Output, Predictions, join_outputs
from mlaudit.core.records import Importance
from mlaudit.core.registry import Metrics
from mlaudit.core.shards import shard
from mlaudit.core.study import Study
from mlaudit.core.types import Ints
from mlaudit.fitting.dataset import take_rows
from mlaudit.fitting.layout import form_of
from mlaudit.fitting.permuting import join_rows, shuffled_outputs, with_each_shuffled
from mlaudit.inputs.features import Features
from mlaudit.inputs.rows import ModelInputs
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


def measure_importance(record: Record, training: Training, metrics: Metrics) -> Importance:
    """On the hold-out, or else on a few folds; never on rows that the model was fitted on."""
    name = record.verdict.best
    model, holdout = training.results.models[name], training.splits.holdout
    random = np.random.default_rng(record.run.seed)
    splits = [holdout] if holdout else training.splits.folds[:_MOST_FOLDS]
    shuffles = np.clip(_MOST_ROWS // sum(len(s.test) for s in splits), 1, _MOST_SHUFFLES)
    splits = [
        Split(s.train, np.tile(random.permutation(s.test)[:_MOST_ROWS], shuffles)) for s in splits
    ]
    tested = np.concatenate([split.test for split in splits])
    each = zip(*(shuffled_outputs(model, split, random) for split in splits), strict=True)
    return _drops(record, metrics, name, training.features.rows, tested, model.data.columns, each)


def measure_trained_importance(record: Record, study: Study, metrics: Metrics) -> Importance:
    """Of the best of the trained models, on the rows that the verdict is about."""
    inputs = study.model_inputs
    assert inputs is not None
    name = next(name for name in record.verdict.ranking if study.models[name].description)
    # The same rows however the table is cut, with no list of all of them in one place.
    judged, seed = study.sets[-1].rows, record.run.seed
    rows = _draw(predictions.join_rows(judged.collect(_draw, seed)), seed)
    pieces = [piece for piece in inputs.collect(_features_at, name, rows.row) if piece]
    answer, columns, _ = pieces[0]
    places = {column: place for place, column in enumerate(columns) if column is not None}
    features = join_rows([features for *_, features in pieces])

    random = np.random.default_rng(seed)
    tested = np.tile(np.arange(len(rows)), min(_MOST_ROWS // len(rows), _MOST_SHUFFLES))
    outputs = with_each_shuffled(answer, take_rows(features, tested), places.values(), random)
    return _drops(record, metrics, name, rows, tested, places, ([output] for output in outputs))


def _draw(rows: Predictions, seed: int) -> Predictions:
    """Those whose position has one of the lowest hashes, in the table's order."""
    hashes = pl.Series(rows.draw_key, dtype=pl.Int64).hash(seed).to_numpy()
    return replace(rows, outputs={}).take(np.sort(hashes.argsort(kind="stable")[:_MOST_ROWS]))


def _features_at(inputs: ModelInputs, name: str, rows: Ints) -> tuple[Any, ...] | None:
    prepared, places = inputs.features[name], np.flatnonzero(np.isin(inputs.row, rows))
    if form_of(prepared.features) == "sparse" or len(prepared.columns) > MOST_COLUMNS:
        raise InputError("model.importance_columns", most=MOST_COLUMNS)
    if not len(places):
        return None
    return inputs.answer[name], prepared.columns, take_rows(prepared.features, places)


def _drops(
    record: Record,
    metrics: Metrics,
    name: str,
    rows: Predictions,
    tested: Ints,
    columns: Iterable[str],
    each: Iterator[Sequence[Output]],
) -> Importance:
    """``each`` gives the answers for the ``tested`` rows: as they are, and then for each column."""
    key, rows = record.verdict.metric, rows.take(tested)
    # A row's shuffles are one piece of evidence, not several.
    rows = replace(rows, group=tested if rows.group is None else rows.group)

    def measured(outputs: Sequence[Output]) -> Any:
        answers = replace(rows, outputs={name: join_outputs(list(outputs))})
        answers = at_threshold(answers, record.models[name].threshold)
        sample = Sample(shard(answers), len(record.task.classes), metrics)
        return sample, measure(sample, name, [key], paired=key)

    sample, intact = measured(next(each))
    drops = {}
    for column, outputs in zip(columns, each, strict=True):
        pair = intact, measured(outputs)[1]
        gap = paired_gap(sample, key, *(pair if metrics[key].higher_is_better else pair[::-1]))
        drops[column] = estimate(replace(gap, method="wald"), record.run.level)
    order = sorted(drops, key=lambda column: -np.nan_to_num(drops[column].value))
    return Importance(name, key, {column: drops[column] for column in order})
