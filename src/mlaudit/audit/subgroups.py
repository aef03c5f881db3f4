"""A model's figures within each level of some columns, and each level's gaps to the rest."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from mlaudit.audit.record import Breakdown, Subgroup
from mlaudit.core.counts import Forecast
from mlaudit.core.formulas import Metrics
from mlaudit.core.metric import Metric
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.study import Study
from mlaudit.core.types import Values
from mlaudit.stats.comparisons import mean_estimate, unpaired_test
from mlaudit.stats.evaluation import Evaluation
from mlaudit.stats.intervals import Measurement, estimate, strict_estimate
from mlaudit.stats.measure import measure
from mlaudit.stats.ratios import ratios_to_highest
from mlaudit.stats.sample import Sample

FOUR_FIFTHS = 0.8
TESTED = (
    *("selection_rate", "recall", "false_positive_rate", "precision"),
    *("roc_auc", "observed_over_expected"),
)
_FEWEST_ROWS = 30
_FEWEST_OF_A_CLASS = 5
_FEWEST_EXPECTED = 10
_SMALLEST_GAP, _SMALLEST_GAP_IN_RATES, _SMALLEST_GAP_IN_RARE_RATES = 0.02, 0.05, 0.005


@dataclass(frozen=True)
class _Level:
    name: str | None
    rows: int
    counts: list[int]
    mass: float
    found: dict[str, Measurement]

    def can_test(self, metric: Metric) -> bool:
        found = self.found[metric.key]
        if self.rows < _FEWEST_ROWS or not found.defined or metric.total:
            return False
        if metric.per:
            return found.size * max(found.value, 1) >= _FEWEST_EXPECTED
        return found.denominator is not None or sorted(self.counts)[-2] >= _FEWEST_OF_A_CLASS


def break_down(
    part: Evaluation, columns: dict[str, list[str | None]], models: list[str], asked: bool
) -> dict[str, list[Breakdown]]:
    """For each model. Bonferroni's correction is over all of its columns, groups and metrics."""
    levels: dict[str, dict[str, list[_Level]]] = {m: {c: [] for c in columns} for m in models}
    metrics = part.sample.metrics
    keys = [*metrics, *["prevalence"] * part.sample.binary]
    own = {m: [key for key in keys if not part.output_kinds[m].lacks(metrics[key])] for m in models}

    def measured(place: tuple[str, int]) -> dict[str, _Level]:
        inside, name = part.sample.where(_has_level, *place), columns[place[0]][place[1]]
        return {model: _measure(inside, name, model, own[model]) for model in models if len(inside)}

    places = [(column, code) for column, names in columns.items() for code in range(len(names))]
    # Threads help only where the work is in NumPy, as it is for a table in several shards.
    jobs = part.sample.rows.jobs if len(part.sample.rows) > 1 else 1
    for (column, _), found in zip(places, Shards(places, jobs).collect(measured), strict=True):
        for model, level in found.items():
            levels[model][column].append(level)
    return {model: _compare(part, model, levels[model], asked) for model in models}


def with_absent(breakdown: Breakdown, study: Study) -> Breakdown:
    names, rows = study.subgroups[breakdown.column], (study.reference or study.sets[0]).rows
    present = {group.level for group in breakdown.groups}
    if len(present) == len(names):
        return breakdown
    sizes = rows.total(_level_sizes, breakdown.column, len(names))
    absent = [name for name, size in zip(names, sizes, strict=True) if size and name not in present]
    return replace(breakdown, absent=absent)


def _level_sizes(rows: Predictions, column: str, levels: int) -> Values:
    return np.bincount(rows.by[column], minlength=levels)


def _measure(inside: Sample, name: str | None, model: str, keys: list[str]) -> _Level:
    found = measure(inside, model, keys).measurements
    return _Level(name, len(inside), inside.positives.tolist(), float(inside.mass.sum()), found)


def _compare(
    part: Evaluation, model: str, columns: dict[str, list[_Level]], asked: bool
) -> list[Breakdown]:
    # Unless the user chose it, the main gap is in a metric that does not move with the base rate.
    metric = part.metric if asked else part.skill_metric(model)[0]
    wanted = dict.fromkeys([metric, *(TESTED if part.sample.binary else ["roc_auc", "accuracy"])])
    metrics = part.sample.metrics
    keys = [key for key in wanted if not part.output_kinds[model].lacks(metrics[key])]
    tests = sum(_test_count(levels, metrics[key]) for levels in columns.values() for key in keys)
    breakdowns = []
    for column, levels in columns.items():
        groups = [
            Subgroup(
                each.name,
                each.rows,
                each.counts,
                small=each.rows < _FEWEST_ROWS,
                metrics={k: estimate(m, part.level, one_sided=True) for k, m in each.found.items()},
            )
            for each in levels
        ]
        for key in keys:
            _add_gaps(groups, levels, key, part, tests)
        groups = [replace(g, gap=g.gaps.get(metric), worse=_worse(g, metrics)) for g in groups]
        main = metric if metric in keys else part.skill_metric(model)[0]
        breakdowns.append(Breakdown(column, model, main, groups))
    return breakdowns


def _test_count(levels: list[_Level], metric: Metric) -> int:
    tested = sum(each.can_test(metric) for each in levels)
    return min(tested, 1) if len(levels) <= 2 else tested  # Two groups make one comparison.


def _add_gaps(
    groups: list[Subgroup], levels: list[_Level], key: str, part: Evaluation, tests: int
) -> None:
    metric = part.sample.metrics[key]
    tested = [at for at, each in enumerate(levels) if each.can_test(metric)]
    defined = {at: each.found[key] for at, each in enumerate(levels) if each.found[key].defined}
    if not tested or len(defined) < 2:
        return
    if metric.lowest == 0:
        for at, ratio in ratios_to_highest(defined, tested, part.level).items():
            groups[at].ratios[key] = ratio
    level = 1 - (1 - part.level) / tests
    wide = {at: strict_estimate(found, (1 - level) / 2) for at, found in defined.items()}
    # The others' rate is that of all their rows together. An AUC of those rows would credit them
    # with telling their groups apart, and make every group of a predictive column look worse.
    masses = {at: m.denominator for at, m in defined.items() if m.denominator is not None}
    masses = masses or {at: levels[at].mass for at in tested}
    for at in tested:
        if others := [other for other in masses if other != at]:
            rest = mean_estimate([wide[o] for o in others], np.array([masses[o] for o in others]))
            gap = unpaired_test((levels[at].name or "", "rest"), key, wide[at], rest, level)
            groups[at].gaps[key] = replace(
                gap, p_value=min(gap.p_value * tests, 1.0), part=part.name
            )


def _worse(group: Subgroup, metrics: Metrics) -> list[str]:
    """The worst first."""
    keys = [key for key in group.gaps if _is_worse(group, metrics[key])]
    return sorted(keys, key=group.harm, reverse=True)


def _is_worse(group: Subgroup, metric: Metric) -> bool:
    key = metric.key
    gap, value = group.gaps[key].difference, group.metrics[key].value
    rest = value - gap.value
    if gap.low <= 0 <= gap.high:
        return False
    far_apart = min(value, rest) < FOUR_FIFTHS * max(value, rest)
    if metric.per:  # Either way from 1 is worse.
        own = group.metrics[key]
        further = min(value, 1 / max(value, 1e-9)) < min(rest, 1 / max(rest, 1e-9))
        return far_apart and further and not own.low <= 1 <= own.high
    if (gap.value > 0) == metric.higher_is_better:
        return False
    if key == "selection_rate":
        return far_apart and abs(gap.value) >= _SMALLEST_GAP_IN_RARE_RATES
    if math.isinf(metric.span) and metric.needs is not Forecast:  # in units of its own
        return abs(gap.value) > (1 - FOUR_FIFTHS) * max(abs(value), abs(rest))
    if metric.trials is None:
        return abs(gap.value) >= _SMALLEST_GAP
    return abs(gap.value) >= (_SMALLEST_GAP_IN_RARE_RATES if far_apart else _SMALLEST_GAP_IN_RATES)


def _has_level(rows: Predictions, column: str, code: int) -> Values:
    return rows.by[column] == code
