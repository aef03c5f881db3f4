"""All models measured on one set of rows."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mlaudit.core.formulas import METRICS
from mlaudit.core.predictions import Predictions
from mlaudit.core.registry import Metrics
from mlaudit.core.study import RowSet
from mlaudit.stats import comparisons, curves
from mlaudit.stats.confusion import ConfusionStatistics
from mlaudit.stats.folds import CrossValidation
from mlaudit.stats.intervals import Measurement, bounds, estimate
from mlaudit.stats.measure import measure, output_kinds, point_values
from mlaudit.stats.reliability import calibrate
from mlaudit.stats.results import Charts, Comparison
from mlaudit.stats.sample import ModelMeasurements, Sample, in_row_order
from mlaudit.stats.sharded_ranking import ShardedRanking
from mlaudit.stats.thresholds import labels_and_scores

_SHUFFLES, _FEWEST_ROWS_A_FOLD = 10, 10


class Evaluation:
    """``thresholds`` says where each model operates; without it there are no charts."""

    def __init__(
        self,
        rows: RowSet,
        classes: int,
        metric: str,
        level: float,
        thresholds: dict[str, float] | None,
        metrics: Metrics,
    ) -> None:
        self.name = rows.name
        everything = Sample(rows.rows, classes, metrics)
        self.cv = CrossValidation(everything, rows.folds) if rows.folds else None
        self.sample = self.cv.first if self.cv else everything
        self.metric, self.level = metric, level
        self.output_kinds = output_kinds(self.sample.rows)
        self.fixed: dict[str, ModelMeasurements] = {}
        """With the scores taken as fixed, whether or not they come from folds."""
        self.measurements: dict[str, dict[str, Measurement]] = {}
        self.charts: dict[str, Charts] = {}
        keys = list(metrics)
        if self.cv:
            self.cv.score(keys)
        for name in self.output_kinds:
            threshold = None if thresholds is None else thresholds.get(name, math.nan)
            self._measure(name, keys, threshold)
            if len(self.output_kinds) > 2 and (influence := self.fixed[name].influence):
                self.fixed[name].influence = influence.drain(in_row_order)  # once for all pairs

    def compare(self, a: str, b: str) -> list[Comparison]:
        """On the deciding metric; hard labels also get McNemar's test of their accuracies."""
        found = [self._compare(a, b, self.metric, self.fixed)]
        if not (
            self.cv
            or self.metric == "accuracy"
            or self.output_kinds[a].scores
            or self.output_kinds[b].scores
        ):
            accuracies = {
                name: measure(self.sample, name, ["accuracy"], paired="accuracy") for name in (a, b)
            }
            found.append(self._compare(a, b, "accuracy", accuracies))
        return found

    def skill_metric(self, name: str) -> tuple[str, float]:
        """A metric that does not move with the classes' shares, and what guessing scores on it."""
        key = "roc_auc" if self.output_kinds[name].scores else "balanced_accuracy"
        chance = METRICS[key].chance
        assert chance is not None
        return key, chance(
            [1, 1] if self.sample.multilabel else self.sample.mass[self.sample.present]
        )

    def chance(self, name: str) -> float:
        """What a model without skill would score on the skill metric.

        Pooled over folds in time order, a model gains merely by following the classes' shares from
        fold to fold. Shuffling the classes within each fold leaves only that gain.
        """
        key, chance = self.skill_metric(name)
        if not self._follows_shares(name):
            return chance
        values = [point_values(self._shuffled(seed), name, [key])[key] for seed in range(_SHUFFLES)]
        return max(chance, float(np.mean(values)))

    def skilled(self, names: list[str]) -> list[str]:
        """Those of the models that beat chance, with Bonferroni's correction for their number."""

        def beats_chance(name: str) -> bool:
            key = self.skill_metric(name)[0]
            found = self.measurements[name][key]
            if found.defined and self._follows_shares(name):
                # What the shares' drift does to the score, it does to the shuffled score too.
                real, shuffled = (
                    measure(sample, name, [key], paired=key)
                    for sample in (self.sample, self._shuffled(0))
                )
                gap = comparisons.paired_gap(self.sample, key, real, shuffled)
                found = replace(found, variance=gap.variance, method="wald")
            tail = (1 - self.level) / 2 / len(names)
            return found.defined and bounds(found, tail)[0] > self.chance(name)

        return list(filter(beats_chance, names))

    def _follows_shares(self, name: str) -> bool:
        cv, measurement = self.cv, self.measurements[name][self.skill_metric(name)[0]]
        if not (cv and cv.folds[0].train is not None and measurement.pooled):
            return False
        return len(self.sample) >= _FEWEST_ROWS_A_FOLD * cv.width

    def _shuffled(self, seed: int) -> Sample:
        return Sample(self.sample.rows.map(_shuffle_within_folds, seed), self.sample.classes)

    def forget_rows(self) -> None:
        """Free the rows' influences, once all comparisons are made."""
        for model in self.fixed.values():
            model.influence = None

    def _compare(self, a: str, b: str, key: str, fixed: dict[str, ModelMeasurements]) -> Comparison:
        first, second = (
            estimate(self.measurements[n][key], self.level, one_sided=True) for n in (a, b)
        )
        gap = comparisons.paired_gap(self.sample, key, fixed[a], fixed[b])
        if self.cv:
            gap = self.cv.gap(a, b, key, gap, first.value - second.value)
        found = comparisons.wald_test((a, b), key, gap, (first, second), self.level)
        output = self.sample.metrics[key].output
        if gap.value == 0 and all(self.sample.rows.collect(comparisons.identical, a, b, output)):
            found = replace(found, difference=replace(found.difference, one_sided=(0.0, 0.0)))
        else:
            found = comparisons.with_one_sided(found, gap, (first, second), self.level)
        found = replace(found, part=self.name)
        return comparisons.with_mcnemar(found, self.sample, self.level, fixed_scores=not self.cv)

    def _measure(self, name: str, keys: list[str], threshold: float | None) -> None:
        sample, has = self.sample, self.output_kinds[name]
        drawn = threshold is not None and has.scores and len(sample.varied) > 0
        cutoff = curves.Cutoff(math.nan if threshold is None else threshold)
        if drawn and sample.binary and math.isnan(cutoff.threshold):
            flagged = ConfusionStatistics(sample, name).counts.flagged[1]
            cutoff = curves.Cutoff(flagged=float(flagged))
        summarise = partial(curves.thin, cutoff)
        # Curves are drawn on the scale that thresholds are set on, which may need its own ranking.
        apart = sample.binary and has.finer_scores
        fixed = self.fixed[name] = measure(
            sample,
            name,
            keys,
            paired=self.metric if len(self.output_kinds) > 1 else None,
            by_class=not sample.binary,
            summarise=summarise if drawn and not apart else None,
        )
        self.measurements[name] = {
            key: self.cv.across(name, key, measurement) if self.cv else measurement
            for key, measurement in fixed.measurements.items()
        }
        if drawn:
            thinned = fixed.summaries
            if apart:
                scores = partial(labels_and_scores, name)
                thinned = [ShardedRanking(sample.rows, scores, summarise).summaries]
            self.charts[name] = self._draw(name, thinned, cutoff)

    def _draw(self, name: str, by_class: list[list[Any]], cutoff: curves.Cutoff) -> Charts:
        rankings = [curves.concatenate(ranges, cutoff) for ranges in by_class]
        sample, probabilities = self.sample, self.output_kinds[name].probabilities
        calibrated = probabilities and not sample.multilabel
        calibration = calibrate(sample, name, self.level) if calibrated else None
        if not sample.binary:
            roc, pr = curves.macro_lines(rankings)
            return Charts(roc=roc, pr=pr, calibration=calibration)
        (thinned,) = rankings
        cuts, matrix = curves.cuts(thinned), self.fixed[name].matrix
        assert cuts.chosen is not None and matrix is not None
        at_cut = cuts.fp[cuts.chosen], cuts.tp[cuts.chosen]
        if math.isnan(cutoff.threshold) and not np.allclose(at_cut, matrix[:, 1], 1e-9, 0):
            cuts = replace(cuts, chosen=None)  # predict need not follow the scores
        low = self.output_kinds[name].low
        if low:
            cuts = replace(cuts, thresholds=[0 - value for value in cuts.thresholds])
        roc, pr = curves.lines(cuts, sample, self.fixed[name].measurements, self.level)
        return Charts(
            roc=roc,
            pr=pr,
            cuts=cuts,
            calibration=calibration,
            gains=curves.gains(thinned),
            decision_curve=curves.decision_curve(thinned) if probabilities and not low else None,
        )


def _shuffle_within_folds(rows: Predictions, seed: int) -> Predictions:
    """A fold's rows lie together."""
    assert rows.fold is not None
    order = np.argsort(rows.fold + np.random.default_rng(seed).random(len(rows)))
    return replace(rows, truth=rows.truth[order])
