"""The best model's figures within each level of a column, and each level's gap to the rest."""

from __future__ import annotations

from dataclasses import replace

from mlaudit.audit.record import Breakdown, Subgroup
from mlaudit.core.formulas import METRICS
from mlaudit.core.predictions import Predictions
from mlaudit.core.records import Finding
from mlaudit.core.types import Flags
from mlaudit.stats.assessment import Assessment
from mlaudit.stats.intervals import estimate
from mlaudit.stats.measure import measure
from mlaudit.stats.paired import separates, unpaired_test

_FEWEST_ROWS = 30
_FEWEST_OF_A_CLASS = 5
_SHOWN = ("roc_auc", "average_precision", "accuracy", "precision", "recall", "specificity", "f1")


def break_down(
    part: Assessment, column: str, levels: list[str | None], model: str, asked: bool
) -> Breakdown:
    # Unless the user chose it, a metric that moves with the base rate would find gaps everywhere.
    metric = part.metric if asked else part.skill_metric(model)[0]
    keys = [key for key in dict.fromkeys([metric, *_SHOWN]) if not part.offers[model].lacks(key)]
    whole, found = part.population, []
    for code, level in enumerate(levels):
        inside = whole.where(_has_level, column, code, True)
        if len(inside):
            readings = measure(inside, model, keys).readings
            small = len(inside) < _FEWEST_ROWS or sorted(inside.counts)[-2] < _FEWEST_OF_A_CLASS
            found.append(
                (code, level, inside.counts, small or not readings[metric].defined, readings)
            )
    tests = sum(not small for *_, small, _ in found)
    # Two groups are each other's rest, so they make one test.
    corrected = 1 - (1 - part.level) / max(tests - (len(found) == 2), 1)
    groups = []
    for code, level, counts, small, readings in found:
        gap = None
        if not small and len(found) > 1:
            rest = measure(whole.where(_has_level, column, code, False), model, [metric])
            own, other = (estimate(each[metric], corrected) for each in (readings, rest.readings))
            if rest.readings[metric].defined:
                gap = unpaired_test((level or "", "rest"), metric, own, other, corrected)
                factor = (1 - part.level) / (1 - corrected)
                gap = replace(gap, p_value=min(gap.p_value * factor, 1.0), part=part.part)
        metrics = {key: estimate(reading, part.level) for key, reading in readings.items()}
        groups.append(Subgroup(level, int(counts.sum()), counts.tolist(), small, metrics, gap))
    return Breakdown(column, model, metric, groups)


def subgroup_gaps(breakdown: Breakdown, level: float) -> list[Finding]:
    """The groups that the model serves clearly worse; if there are none, clearly better."""
    sign = 1 if METRICS[breakdown.metric].higher_is_better else -1
    clear = [(g, g.gap) for g in breakdown.groups if g.gap and separates(g.gap, level)]
    worse = [(group, gap) for group, gap in clear if sign * gap.difference.value < 0]
    return [
        Finding(
            "subgroup_gap",
            "warning",
            [breakdown.column],
            [breakdown.model],
            {
                "level": group.level,
                "rows": group.rows,
                "metric": breakdown.metric,
                "value": group.metrics[breakdown.metric].value,
                "rest": group.metrics[breakdown.metric].value - gap.difference.value,
                "p_value": gap.p_value,
            },
            "missing" if group.level is None else None,
        )
        for group, gap in worse or clear
    ]


def _has_level(rows: Predictions, column: str, code: int, inside: bool) -> Flags:
    return (rows.by[column] == code) == inside  # type: ignore[no-any-return]
