"""The best model's figures within each level of a column, and each level's gap to the rest."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mlaudit.audit.record import Breakdown, Subgroup
from mlaudit.core.predictions import Predictions
from mlaudit.core.types import Values
from mlaudit.stats.comparisons import mean_estimate, unpaired_test
from mlaudit.stats.evaluation import Evaluation
from mlaudit.stats.intervals import estimate
from mlaudit.stats.measure import measure

_FEWEST_ROWS = 30
_FEWEST_OF_A_CLASS = 5
_SHOWN = ("roc_auc", "average_precision", "accuracy", "precision", "recall", "specificity", "f1")


def break_down(
    part: Evaluation, column: str, levels: list[str | None], model: str, asked: bool
) -> Breakdown:
    # Unless the user chose it, a metric that moves with the base rate would find gaps everywhere.
    metric = part.metric if asked else part.skill_metric(model)[0]
    keys = [
        key for key in dict.fromkeys([metric, *_SHOWN]) if not part.output_kinds[model].lacks(key)
    ]
    groups, measurements, masses = [], [], []
    for code, level in enumerate(levels):
        inside = part.sample.where(_has_level, column, code)
        if not len(inside):
            continue
        found = measure(inside, model, keys).measurements
        small = len(inside) < _FEWEST_ROWS or sorted(inside.counts)[-2] < _FEWEST_OF_A_CLASS
        small = bool(small) or not found[metric].defined
        metrics = {key: estimate(measurement, part.level) for key, measurement in found.items()}
        groups.append(Subgroup(level, len(inside), inside.counts.tolist(), small, metrics))
        measurements.append(found[metric])
        masses.append(inside.mass.sum())
    ranked = [place for place, group in enumerate(groups) if not group.small]
    tests = len(ranked) - (len(ranked) == 2)  # two groups make only one comparison
    for place in ranked if len(ranked) > 1 else ():
        corrected = 1 - (1 - part.level) / tests
        others = [other for other in ranked if other != place]
        # Pooling their rows would credit the rest with telling those groups apart, so that every
        # group of a predictive column would seem to be served worse than the others.
        rest = mean_estimate(
            [estimate(measurements[at], corrected) for at in others], np.take(masses, others)
        )
        names = groups[place].level or "", "rest"
        gap = unpaired_test(
            names, metric, estimate(measurements[place], corrected), rest, corrected
        )
        gap = replace(gap, p_value=min(gap.p_value * tests, 1.0), part=part.name)
        groups[place] = replace(groups[place], gap=gap)
    return Breakdown(column, model, metric, groups)


def _has_level(rows: Predictions, column: str, code: int) -> Values:
    return rows.by[column] == code
