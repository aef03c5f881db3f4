"""Whether more rows would help the best model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mlaudit.audit.record import Record
from mlaudit.audit.thresholds import at_threshold
from mlaudit.checks.context import Training
from mlaudit.core.records import LearningCurve
from mlaudit.core.registry import Metrics
from mlaudit.core.shards import shard
from mlaudit.core.study import Fold, RowSet
from mlaudit.core.types import Ints, Values
from mlaudit.execution.cross_validation import stack
from mlaudit.execution.runner import Runner
from mlaudit.fitting.dataset import Dataset
from mlaudit.stats.evaluation import Evaluation
from mlaudit.stats.intervals import estimate

_SHARES = (1 / 8, 1 / 4, 1 / 2, 1)


def measure_learning_curve(
    record: Record, training: Training, runner: Runner, metrics: Metrics
) -> LearningCurve | None:
    """Every size is tested on the same folds. None if half the rows are too few to fit on."""
    name, key, level = record.verdict.best, record.verdict.metric, record.run.level
    model = training.results.models[name]
    folds = [fold for fold in training.splits.folds if fold.repeat == 0]
    fits, sizes = {}, []
    for share in _SHARES:
        splits = [replace(f, train=_thin(model.data, f.train, share, model.seed)) for f in folds]
        result = runner.run({name: model}, splits)[name]
        if isinstance(result, list):
            fits[str(share)] = result
            sizes.append(round(np.mean([len(split.train) for split in splits])))
    half, whole = map(str, _SHARES[-2:])
    if not {half, whole} <= fits.keys():
        return None
    rows = at_threshold(stack(training.features.rows, folds, fits), record.models[name].threshold)
    folded = RowSet.of(shard(rows), [Fold(0, len(f.train), len(f.test)) for f in folds])
    part = Evaluation(folded, len(record.task.classes), key, level, None, metrics)
    pair = (whole, half) if metrics[key].higher_is_better else (half, whole)
    gain = replace(part.compare(*pair)[0].difference, one_sided=None)
    scores = [estimate(part.measurements[size][key], level) for size in fits]
    return LearningCurve(name, key, sizes, scores, gain, gain.low > 0)


def _thin(data: Dataset, rows: Ints, share: float, seed: int) -> Values:
    """A share of the rows, nested across shares: the latest, whole groups, or each class alike."""
    count = max(round(share * len(rows)), 1)
    if data.time is not None:
        return rows[-count:]
    draws = np.random.default_rng(seed).random(len(data.truth))
    if data.group is not None:
        turn = np.unique(data.group[rows], return_inverse=True)[1]
        return rows[draws[turn] <= np.sort(draws[turn])[count - 1]]
    order = np.lexsort([draws[rows], data.truth[rows]])
    truth = data.truth[rows][order]
    place = (np.arange(len(rows)) - np.searchsorted(truth, truth)) / np.bincount(truth)[truth]
    return rows[np.sort(order[place < share])]
