"""Every model's figures within each level of a subgroup column."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from mlaudit.core.arithmetic import ratio
from mlaudit.core.metric import Metric
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.study import Study
from mlaudit.core.tally import tally_matrix
from mlaudit.core.types import Values
from mlaudit.stats.evaluation import Evaluation
from mlaudit.stats.gaps import UnitInfluence, unit_influence
from mlaudit.stats.intervals import Measurement
from mlaudit.stats.measure import measure
from mlaudit.stats.sample import Sample

FEWEST_ROWS = 30
_FEWEST_OF_A_CLASS = 5
_FEWEST_EXPECTED = 10
_FEWEST_GROUPS = 3
_CHI_SQUARE_A_FOLD = 10


@dataclass(frozen=True)
class Level:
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
        if self.rows < FEWEST_ROWS or not found.defined or metric.total:
            return False
        if metric.per:
            return found.size * max(found.value, 1) >= _FEWEST_EXPECTED
        return found.denominator is not None or sorted(self.counts)[-2] >= _FEWEST_OF_A_CLASS


@dataclass(frozen=True)
class SubgroupColumn:
    """How a column's levels were measured, for the checks to tell."""

    at_printed_threshold: bool
    """In place of cross-fitted ones, which differed by level: their luck would pass for a gap."""
    names_the_groups: bool
    narrow: list[str | None] = field(default_factory=list)
    """The levels that hold too few groups to show a gap, the largest first."""


def rows_to_compare(
    part: Evaluation,
    study: Study,
    column: str,
    deployed: Callable[[Predictions], Predictions] | None,
) -> tuple[Sample, SubgroupColumn]:
    """The rows that a column's levels are taken from, and what was changed in them."""
    sample, same = part.sample, _names_the_groups(part.sample, study, column)
    printed = False
    if deployed and (same or _follows_folds(part, column, len(study.subgroups[column]))):
        sample, printed = sample.map(deployed), True
    if same:
        sample = sample.map(_without_groups)
    return sample.map(_for_column, column), SubgroupColumn(printed, same)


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


def _follows_folds(part: Evaluation, column: str, levels: int) -> bool:
    """Whether some level is spread over the folds far less evenly than chance would have it."""
    if part.cv is None:
        return False
    table = part.sample.rows.total(_by_fold, column, levels, len(part.cv.folds))
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    chi_squares = np.nansum(ratio((table - expected) ** 2, expected), axis=1)
    return bool(chi_squares.max() > _CHI_SQUARE_A_FOLD * part.cv.width)


def _by_fold(rows: Predictions, column: str, levels: int, folds: int) -> Values:
    assert rows.fold is not None
    return tally_matrix(rows.by[column], rows.fold, levels, width=folds)


def _for_column(rows: Predictions, column: str) -> Predictions:
    """Without what each level would copy and never read."""
    return replace(rows, by={column: rows.by[column]}, columns={}, fold=None, sample=None)


def _without_groups(rows: Predictions) -> Predictions:
    return replace(rows, group=None)


def narrow_levels(levels: list[Level]) -> list[str | None]:
    few = [each for each in levels if each.rows >= FEWEST_ROWS and 0 < each.groups < _FEWEST_GROUPS]
    few.sort(key=lambda each: -each.rows)
    return [each.name for each in few] if len(levels) > 1 else []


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


def measure_levels(
    part: Evaluation,
    sample: Sample,
    column: str,
    names: list[str | None],
    tested: dict[str, list[str]],
) -> dict[str, list[Level]]:
    """For each model, the levels that have rows."""
    metrics = sample.metrics
    keys = [*metrics, *["prevalence"] * sample.binary]
    common = sample.with_fixed_units() if _share_units(sample, column) else None

    def measured(code: int) -> dict[str, Level]:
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
            levels[model] = Level(names[code], *sizes, found, influences)
        return levels

    # Threads help only where the work is in NumPy, as it is for a table in several shards.
    jobs = sample.rows.jobs if len(sample.rows) > 1 else 1
    filled = [*filter(None, Shards(range(len(names)), jobs).collect(measured))]
    return {model: [each[model] for each in filled] for model in tested}


def _has_level(rows: Predictions, column: str, code: int) -> Values:
    return rows.by[column] == code
