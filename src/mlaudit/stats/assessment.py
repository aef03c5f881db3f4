"""All models measured on one part of the rows: the folds, or the test set."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from mlaudit.stats import curves, paired
from mlaudit.stats.confusion_readings import confusion_matrix
from mlaudit.stats.folds import CrossValidation
from mlaudit.stats.intervals import Reading, bounds, estimate
from mlaudit.stats.measure import Measured, audit_keys, measure, offers
from mlaudit.stats.population import Population, realised
from mlaudit.stats.ranked import Ranked
from mlaudit.stats.reliability import calibrate
from mlaudit.stats.results import Charts, Comparison
from mlaudit.stats.thresholds import pick_dial


class Assessment:
    """``thresholds`` marks each model's curves; without it there are no charts."""

    def __init__(
        self,
        source: Population | CrossValidation,
        metric: str,
        level: float,
        thresholds: dict[str, float] | None,
    ) -> None:
        self.cv = source if isinstance(source, CrossValidation) else None
        self.population = source.first if isinstance(source, CrossValidation) else source
        self.part: Literal["cv", "test"] = "cv" if self.cv else "test"
        self.metric, self.level = metric, level
        self.offers = offers(self.population.rows)
        self.fixed: dict[str, Measured] = {}
        """With the scores taken as fixed, whether or not they come from folds."""
        self.readings: dict[str, dict[str, Reading]] = {}
        self.charts: dict[str, Charts] = {}
        keys = audit_keys(self.population.binary)
        if self.cv:
            self.cv.score(keys)
        for name in self.offers:
            for earlier in list(self.fixed.values())[-1:]:  # in row order it takes less room
                earlier.influence = earlier.influence and earlier.influence.drain(realised)
            self._assess(name, keys, None if thresholds is None else thresholds.get(name, math.nan))

    def compare(self, a: str, b: str) -> list[Comparison]:
        """On the deciding metric; hard labels also get McNemar's test of their accuracies."""
        found = [self._compare(a, b, self.metric, self.fixed)]
        if not (
            self.cv or self.metric == "accuracy" or self.offers[a].scores or self.offers[b].scores
        ):
            accuracies = {
                name: measure(self.population, name, ["accuracy"], paired="accuracy")
                for name in (a, b)
            }
            found.append(self._compare(a, b, "accuracy", accuracies))
        return found

    def skill_metric(self, name: str) -> tuple[str, float]:
        """A metric that does not move with the classes' shares, and what guessing scores on it."""
        if self.offers[name].scores:
            return "roc_auc", 0.5
        return "balanced_accuracy", 1 / len(self.population.present)

    def skilled(self, names: list[str]) -> list[str]:
        """Those of the models that beat chance, with Bonferroni's correction for their number."""

        def beats_chance(name: str) -> bool:
            key, chance = self.skill_metric(name)
            reading = self.readings[name][key]
            return (
                reading.defined and bounds(reading, (1 - self.level) / 2 / len(names))[0] > chance
            )

        return list(filter(beats_chance, names))

    def forget_rows(self) -> None:
        """Free the rows' influences, once all comparisons are made."""
        for measured in self.fixed.values():
            measured.influence = None

    def _compare(self, a: str, b: str, key: str, fixed: dict[str, Measured]) -> Comparison:
        first, second = (estimate(self.readings[n][key], self.level, gated=True) for n in (a, b))
        gap = paired.paired_gap(self.population, key, fixed[a], fixed[b])
        if self.cv:
            gap = self.cv.gap(a, b, key, gap, first.value - second.value)
        found = paired.paired_test((a, b), key, gap, (first, second), self.level)
        if gap.value == 0 and all(self.population.rows.collect(paired.identical, a, b, key)):
            found = replace(found, difference=replace(found.difference, one_sided=(0.0, 0.0)))
        else:
            found = paired.gated(found, gap, (first, second), self.level)
        return replace(found, part="cv") if self.cv else paired.with_mcnemar(found, self.population)

    def _assess(self, name: str, keys: list[str], threshold: float | None) -> None:
        population, has = self.population, self.offers[name]
        drawn = threshold is not None and has.scores and len(population.present) > 1
        mark = curves.Mark(math.nan if threshold is None else threshold)
        if drawn and population.binary and math.isnan(mark.threshold):
            flagged = population.rows.total(confusion_matrix, name, 2)[:, 1].sum()
            mark = curves.Mark(flagged=float(flagged))
        visit = partial(curves.landmarks, mark)
        # Curves are drawn on the scale that thresholds are set on, which may need its own ranking.
        apart = population.binary and has.finer_scores
        fixed = self.fixed[name] = measure(
            population,
            name,
            keys,
            paired=self.metric if len(self.offers) > 1 else None,
            by_class=not population.binary,
            visit=visit if drawn and not apart else None,
        )
        self.readings[name] = {
            key: self.cv.across(name, key, reading) if self.cv else reading
            for key, reading in fixed.readings.items()
        }
        if drawn:
            visited = fixed.visited
            if apart:
                visited = [Ranked(population.rows, partial(pick_dial, name), visit).visited]
            self.charts[name] = self._draw(name, [curves.outline(v, mark) for v in visited], mark)

    def _draw(self, name: str, outlines: list[curves.Outline], mark: curves.Mark) -> Charts:
        population, probabilities = self.population, self.offers[name].probabilities
        calibration = calibrate(population, name, self.level) if probabilities else None
        if not population.binary:
            roc, pr = curves.macro_lines(outlines)
            return Charts(roc=roc, pr=pr, calibration=calibration)
        (shape,) = outlines
        cuts, matrix = curves.cuts(shape), self.fixed[name].matrix
        assert cuts.chosen is not None and matrix is not None
        at_cut = cuts.fp[cuts.chosen], cuts.tp[cuts.chosen]
        if math.isnan(mark.threshold) and not np.allclose(at_cut, matrix[:, 1], 1e-9, 0):
            cuts = replace(cuts, chosen=None)  # predict need not follow the scores
        roc, pr = curves.lines(cuts, population, self.level)
        return Charts(
            roc=roc,
            pr=pr,
            cuts=cuts,
            calibration=calibration,
            gains=curves.gains(shape),
            decision_curve=curves.decision_curve(shape) if probabilities else None,
        )
