"""A model's figures within each level of some columns, and each level's gaps to the rest."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mlaudit.audit.record import Breakdown, Subgroup
from mlaudit.core.counts import Forecast
from mlaudit.core.metric import Metric
from mlaudit.core.predictions import Predictions
from mlaudit.core.records import Estimate, Finding
from mlaudit.core.shards import Shards
from mlaudit.core.study import Study
from mlaudit.core.types import Values
from mlaudit.stats.comparisons import unpaired_test
from mlaudit.stats.evaluation import Evaluation
from mlaudit.stats.gaps import UnitInfluence, against_rest, unit_influence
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
_FEWEST_GROUPS = 3
_SMALLEST_GAP, _SMALLEST_GAP_IN_RATES, _SMALLEST_GAP_IN_RARE_RATES = 0.02, 0.05, 0.005


@dataclass(frozen=True)
class _Level:
    name: str | None
    rows: int
    counts: list[int]
    mass: float
    groups: int
    found: dict[str, Measurement]
    influences: dict[str, UnitInfluence]
    """Only where the levels share groups or stretches of time."""

    def can_test(self, metric: Metric) -> bool:
        found = self.found[metric.key]
        if self.rows < _FEWEST_ROWS or not found.defined or metric.total:
            return False
        if metric.per:
            return found.size * max(found.value, 1) >= _FEWEST_EXPECTED
        return found.denominator is not None or sorted(self.counts)[-2] >= _FEWEST_OF_A_CLASS


def break_down(
    part: Evaluation,
    study: Study,
    models: list[str],
    asked: bool,
    deployed: Callable[[Predictions], Predictions] | None,
) -> tuple[dict[str, list[Breakdown]], list[Finding]]:
    """For each model. Bonferroni's correction is over all of its columns, groups and metrics.

    ``deployed`` applies the thresholds to deploy, if the rows have cross-fitted ones.
    """
    tested = {model: _tested_keys(part, model, asked) for model in models}
    levels: dict[str, dict[str, list[_Level]]] = {model: {} for model in models}
    notes: list[Finding] = []
    for column, names in study.subgroups.items():
        sample = part.sample.map(_for_column, column)
        if _names_the_groups(sample, study, column):
            # Each group had a threshold of its own, whose luck would pass for a gap.
            sample = (sample.map(deployed) if deployed else sample).map(_without_groups)
            variant = "same_threshold" if deployed else "same"
            notes.append(Finding("narrow_subgroups", "note", [column], variant=variant))
        for model, own in _measure_levels(part, sample, column, names, tested).items():
            levels[model][column] = own
        notes += _too_few_groups(column, levels[models[0]][column])
    return {m: _compare(part, m, levels[m], tested[m]) for m in models}, notes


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


def _names_the_groups(sample: Sample, study: Study, column: str) -> bool:
    """Whether the column is that of ``--groups``, alone or crossed with others.

    A level is then about one given group, within which the rows are what was sampled.
    """
    names = study.subgroups[column]
    if not (study.groups and 0 < sample.groups <= len(names)):
        return False
    pairs = set().union(*sample.rows.collect(_levels_and_groups, column))
    values = [*study.groups, None]
    return all(
        names[level] is None
        if values[group] is None
        else f" + {values[group]} + " in f" + {names[level]} + "
        for level, group in pairs
    )


def _levels_and_groups(rows: Predictions, column: str) -> set[tuple[int, int]]:
    assert rows.given_group is not None
    width = int(rows.by[column].max(initial=0)) + 1
    cells = np.unique(rows.given_group.astype(np.intp) * width + rows.by[column])
    return {(cell % width, cell // width) for cell in cells.tolist()}


def _for_column(rows: Predictions, column: str) -> Predictions:
    """Without what each level would copy and never read."""
    return replace(rows, by={column: rows.by[column]}, columns={}, fold=None, sample=None)


def _without_groups(rows: Predictions) -> Predictions:
    return replace(rows, group=None)


def _too_few_groups(column: str, levels: list[_Level]) -> Iterator[Finding]:
    few = [
        each for each in levels if each.rows >= _FEWEST_ROWS and 0 < each.groups < _FEWEST_GROUPS
    ]
    if few and len(levels) > 1:
        evidence = {"count": len(few), "level": max(few, key=lambda each: each.rows).name}
        yield Finding("narrow_subgroups", "note", [column], evidence=evidence)


def _share_units(sample: Sample, column: str) -> bool:
    """Whether some group or stretch of time holds several levels."""
    if not sample.group_codes:
        return False
    rows, sums, squares = sample.rows.total(_level_moments, column, sample.group_codes)
    return bool((rows * squares > sums**2).any())


def _level_moments(rows: Predictions, column: str, groups: int) -> Values:
    assert rows.group is not None
    codes = rows.by[column].astype(float)
    return np.array([np.bincount(rows.group, each, groups) for each in (None, codes, codes**2)])


def _measure_levels(
    part: Evaluation,
    sample: Sample,
    column: str,
    names: list[str | None],
    tested: dict[str, list[str]],
) -> dict[str, list[_Level]]:
    """For each model, the levels that have rows."""
    metrics = sample.metrics
    keys = [*metrics, *["prevalence"] * sample.binary]
    common = sample.with_fixed_units() if _share_units(sample, column) else None

    def measured(code: int) -> dict[str, _Level]:
        if not len(inside := sample.where(_has_level, column, code)):
            return {}
        in_units = common and (common.where(_has_level, column, code) if sample.in_time else inside)
        sizes = len(inside), inside.positives.tolist(), float(inside.mass.sum()), inside.groups
        levels = {}
        for model, paired in tested.items():
            own = [key for key in keys if not part.output_kinds[model].lacks(metrics[key])]
            each = {key: unit_influence(in_units, model, key) for key in paired} if in_units else {}
            influences = {key: found for key, found in each.items() if found}
            found = measure(inside, model, own).measurements
            levels[model] = _Level(names[code], *sizes, found, influences)
        return levels

    # Threads help only where the work is in NumPy, as it is for a table in several shards.
    jobs = sample.rows.jobs if len(sample.rows) > 1 else 1
    filled = [*filter(None, Shards(range(len(names)), jobs).collect(measured))]
    return {model: [each[model] for each in filled] for model in tested}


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
    part: Evaluation, model: str, columns: dict[str, list[_Level]], keys: list[str]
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
                small=each.rows < _FEWEST_ROWS,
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


def _has_level(rows: Predictions, column: str, code: int) -> Values:
    return rows.by[column] == code
