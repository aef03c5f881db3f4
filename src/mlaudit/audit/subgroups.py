"""Each subgroup's gaps to the rest, and whether it is served worse."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mlaudit.audit.record import Breakdown, Subgroup
from mlaudit.audit.subgroup_levels import (
    FEWEST_ROWS,
    Level,
    SubgroupColumn,
    measure_levels,
    narrow_levels,
    rows_to_compare,
)
from mlaudit.core.counts import Forecast
from mlaudit.core.metric import Metric
from mlaudit.core.predictions import Predictions
from mlaudit.core.records import Estimate
from mlaudit.core.study import Study
from mlaudit.core.types import Values
from mlaudit.stats.comparisons import unpaired_test
from mlaudit.stats.evaluation import Evaluation
from mlaudit.stats.gaps import against_rest
from mlaudit.stats.intervals import Measurement, estimate, strict_estimate
from mlaudit.stats.ratios import ratios_to_highest

FOUR_FIFTHS = 0.8
TESTED = (
    *("selection_rate", "recall", "false_positive_rate", "precision"),
    *("roc_auc", "observed_over_expected"),
)
_SMALLEST_GAP, _SMALLEST_GAP_IN_RATES, _SMALLEST_GAP_IN_RARE_RATES = 0.02, 0.05, 0.005


def break_down(
    part: Evaluation,
    study: Study,
    models: list[str],
    asked: bool,
    deployed: Callable[[Predictions], Predictions] | None,
) -> tuple[dict[str, list[Breakdown]], dict[str, SubgroupColumn]]:
    """For each model. Bonferroni's correction is over all of its columns, groups and metrics.

    ``deployed`` applies the thresholds to deploy, if the rows have cross-fitted ones.
    """
    tested = {model: _tested_keys(part, model, asked) for model in models}
    levels: dict[str, dict[str, list[Level]]] = {model: {} for model in models}
    columns = {}
    for column, names in study.subgroups.items():
        sample, how = rows_to_compare(part, study, column, deployed)
        for model, own in measure_levels(part, sample, column, names, tested).items():
            levels[model][column] = own
        columns[column] = replace(how, narrow=narrow_levels(levels[models[0]][column]))
    return {m: _compare(part, m, levels[m], tested[m]) for m in models}, columns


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


def _main_key(part: Evaluation, model: str, asked: bool) -> str:
    """Unless the user chose it, this is a metric that does not move with the base rate."""
    if asked and not part.output_kinds[model].lacks(part.sample.metrics[part.metric]):
        return part.metric
    return part.skill_metric(model)[0]


def _tested_keys(part: Evaluation, model: str, asked: bool) -> list[str]:
    usual = TESTED if part.sample.binary else ("roc_auc", "accuracy")
    wanted = dict.fromkeys([_main_key(part, model, asked), *usual])
    return [key for key in wanted if not part.output_kinds[model].lacks(part.sample.metrics[key])]


def _compare(
    part: Evaluation, model: str, columns: dict[str, list[Level]], keys: list[str]
) -> list[Breakdown]:
    """The first of ``keys`` is the main one."""
    metrics = part.sample.metrics
    tests = sum(_test_count(levels, metrics[key]) for levels in columns.values() for key in keys)
    breakdowns = []
    for column, levels in columns.items():
        groups = [
            Subgroup(
                each.name,
                each.rows,
                each.counts,
                small=each.rows < FEWEST_ROWS,
                metrics={k: estimate(m, part.level, one_sided=True) for k, m in each.found.items()},
            )
            for each in levels
        ]
        for key in keys:
            _add_gaps(groups, levels, key, part, tests)
        for group in groups:
            group.worse.sort(key=group.harm, reverse=True)
        groups = [replace(group, gap=group.gaps.get(keys[0])) for group in groups]
        breakdowns.append(Breakdown(column, model, keys[0], groups))
    return breakdowns


def _test_count(levels: list[Level], metric: Metric) -> int:
    tested = sum(each.can_test(metric) for each in levels)
    return min(tested, 1) if len(levels) <= 2 else tested  # Two groups make one comparison.


def _add_gaps(
    groups: list[Subgroup], levels: list[Level], key: str, part: Evaluation, tests: int
) -> None:
    metric = part.sample.metrics[key]
    tested = [at for at, each in enumerate(levels) if each.can_test(metric)]
    defined = {at: each.found[key] for at, each in enumerate(levels) if each.found[key].defined}
    if not tested or len(defined) < 2:
        return
    if metric.lowest == 0:
        for at, found in ratios_to_highest(defined, tested, part.level).items():
            groups[at].ratios[key] = found
    level = 1 - (1 - part.level) / tests
    # The others' rate is that of all their rows together. An AUC of those rows would credit them
    # with telling their groups apart, and make every group of a predictive column look worse.
    masses = {at: m.denominator for at, m in defined.items() if m.denominator is not None}
    masses = masses or {at: levels[at].mass for at in tested}
    influences = {at: e.influences[key] for at, e in enumerate(levels) if key in e.influences}
    for at, own, rest in against_rest(defined, masses, influences, tested, (1 - level) / 2):
        names = levels[at].name or "", "rest"
        gap = unpaired_test(names, key, strict_estimate(own, (1 - level) / 2), rest, level)
        groups[at].gaps[key] = replace(gap, p_value=min(gap.p_value * tests, 1.0), part=part.name)
        if _is_worse(metric, own, gap.difference, part.level):
            groups[at].worse.append(key)


def _is_worse(metric: Metric, found: Measurement, gap: Estimate, level: float) -> bool:
    value, rest = found.value, found.value - gap.value
    if gap.low <= 0 <= gap.high:
        return False
    far_apart = min(value, rest) < FOUR_FIFTHS * max(value, rest)
    if metric.per:  # Either way from 1 is worse.
        own = estimate(found, level)
        further = min(value, 1 / max(value, 1e-9)) < min(rest, 1 / max(rest, 1e-9))
        return far_apart and further and not own.low <= 1 <= own.high
    if (gap.value > 0) == metric.higher_is_better:
        return False
    if metric.key == "selection_rate":
        return far_apart and abs(gap.value) >= _SMALLEST_GAP_IN_RARE_RATES
    if math.isinf(metric.span) and metric.needs is not Forecast:  # in units of its own
        return abs(gap.value) > (1 - FOUR_FIFTHS) * max(abs(value), abs(rest))
    if metric.trials is None:
        return abs(gap.value) >= _SMALLEST_GAP
    return abs(gap.value) >= (_SMALLEST_GAP_IN_RARE_RATES if far_apart else _SMALLEST_GAP_IN_RATES)
