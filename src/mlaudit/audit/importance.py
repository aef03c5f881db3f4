"""On request, for the best model: which columns it relies on, and whether more rows would help."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlaudit.audit.record import Record
from mlaudit.audit.thresholds import applied
from mlaudit.core.formulas import METRICS
from mlaudit.core.predictions import Output, Predictions
from mlaudit.core.records import Importance, LearningCurve
from mlaudit.core.shards import shard
from mlaudit.core.study import Fold, RowSet
from mlaudit.core.types import Ints, Values
from mlaudit.execution.cross_validation import join, stack
from mlaudit.execution.runner import Runner
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.layout import form_of
from mlaudit.fitting.model import Model
from mlaudit.fitting.permuting import shuffled_outputs
from mlaudit.messages import InputError
from mlaudit.resampling.folds import Split
from mlaudit.resampling.splits import Splits
from mlaudit.stats.evaluation import Evaluation
from mlaudit.stats.intervals import estimate
from mlaudit.stats.measure import measure
from mlaudit.stats.paired import paired_gap
from mlaudit.stats.sample import Sample

MOST_COLUMNS = 5000
_MOST_ROWS, _MOST_SHUFFLES, _MOST_FOLDS = 10_000, 5, 3
_SHARES = (1 / 8, 1 / 4, 1 / 2, 1)


def check_explainable(data: Dataset, pairwise: bool) -> None:
    if pairwise:
        raise InputError("model.importance_pairwise")
    if form_of(data.features) == "sparse" or not 0 < len(data.columns) <= MOST_COLUMNS:
        raise InputError("model.importance_columns", most=MOST_COLUMNS)


@dataclass(frozen=True)
class Explainer:
    record: Record
    model: Model
    rows: Predictions
    plan: Splits

    def importance(self) -> Importance:
        """On the hold-out, or else on a few folds; never on rows that the model was fitted on."""
        record, plan = self.record, self.plan
        name, key = record.verdict.best, record.verdict.metric
        random = np.random.default_rng(record.run.seed)
        splits = [plan.holdout] if plan.holdout else plan.folds[:_MOST_FOLDS]
        shuffles = np.clip(_MOST_ROWS // sum(len(s.test) for s in splits), 1, _MOST_SHUFFLES)
        splits = [
            Split(s.train, np.tile(random.permutation(s.test)[:_MOST_ROWS], shuffles))
            for s in splits
        ]
        tested = np.concatenate([split.test for split in splits])
        rows = self.rows.take(tested)
        # A row's shuffles are one piece of evidence, not several.
        rows = replace(rows, group=tested if rows.group is None else rows.group)

        def measured(outputs: list[Output]) -> Any:
            answers = replace(rows, outputs={name: self._decided(join(outputs))})
            sample = Sample(shard(answers), len(record.task.classes))
            return sample, measure(sample, name, [key], paired=key)

        each = zip(*(shuffled_outputs(self.model, split, random) for split in splits), strict=True)
        sample, intact = measured(list(next(each)))
        drops = {}
        for column, outputs in zip(self.model.data.columns, each, strict=True):
            pair = intact, measured(list(outputs))[1]
            gap = paired_gap(sample, key, *(pair if METRICS[key].higher_is_better else pair[::-1]))
            drops[column] = estimate(replace(gap, method="wald"), record.run.level)
        order = sorted(drops, key=lambda column: -np.nan_to_num(drops[column].value))
        return Importance(name, key, {column: drops[column] for column in order})

    def learning_curve(self, runner: Runner) -> LearningCurve | None:
        """Every size is tested on the same folds. None if half the rows are too few to fit on."""
        record, data = self.record, self.model.data
        name, key = record.verdict.best, record.verdict.metric
        folds = [fold for fold in self.plan.folds if fold.repeat == 0]
        fits, sizes = {}, []
        for share in _SHARES:
            splits = [replace(f, train=_thin(data, f.train, share, record.run.seed)) for f in folds]
            result = runner.run({name: self.model}, splits)[name]
            if isinstance(result, list):
                fits[str(share)] = result
                sizes.append(round(np.mean([len(split.train) for split in splits])))
        half, whole = map(str, _SHARES[-2:])
        if not {half, whole} <= fits.keys():
            return None
        rows = stack(self.rows, folds, fits)
        rows = replace(
            rows, outputs={size: self._decided(out) for size, out in rows.outputs.items()}
        )
        cv = RowSet("cv", shard(rows), [Fold(0, len(f.train), len(f.test)) for f in folds])
        part = Evaluation(cv, len(record.task.classes), key, record.run.level, None)
        pair = (whole, half) if METRICS[key].higher_is_better else (half, whole)
        gain = replace(part.compare(*pair)[0].difference, one_sided=None)
        scores = [estimate(part.measurements[size][key], record.run.level) for size in fits]
        return LearningCurve(name, key, sizes, scores, gain, gain.low > 0)

    def _decided(self, output: Output) -> Output:
        threshold = applied(self.record.models[self.record.verdict.best].threshold)
        if threshold is None or output.decision_score is None:
            return output
        return replace(output, predicted=(output.decision_score >= threshold).view(np.int8))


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
