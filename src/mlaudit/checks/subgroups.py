"""Who is served worse, and how the subgroups were compared."""

from __future__ import annotations

from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from mlaudit.checks.context import CheckContext, any_task_check, check
from mlaudit.core.records import Finding

_MOST_GROUPS_A_COLUMN = 3
_OWN_WORDS = ("selection_rate", "recall", "false_positive_rate", "precision")


@any_task_check
def subgroup_gap(context: CheckContext) -> Iterator[Finding]:
    """One for each group that is served worse, the worst first. The report marks them all."""
    found = []
    for breakdown in context.subgroups:
        worse = [(g.harm(g.worse[0]), breakdown, g) for g in breakdown.groups if g.worse]
        found += sorted(worse, key=itemgetter(0), reverse=True)[:_MOST_GROUPS_A_COLUMN]
    for _, breakdown, group in sorted(found, key=itemgetter(0), reverse=True):
        # Risks that are off matter more than what follows at a threshold that nobody asked for.
        threshold = context.thresholds.get(breakdown.model)
        first = "observed_over_expected" if threshold and threshold.replaced else None
        key, *also = sorted(group.worse, key=lambda metric: metric != first)
        value, gap = group.metrics[key].value, group.gaps[key]
        evidence: dict[str, Any] = {"level": group.level, "rows": group.rows, "metric": key}
        evidence |= {"value": value, "rest": value - gap.difference.value, "p_value": gap.p_value}
        evidence |= {"ways": len(group.worse), "also": also}
        variant = key if key in _OWN_WORDS and context.reported.sample.binary else "score"
        if key == "observed_over_expected":
            variant = "understated" if value > 1 else "overstated"
        elif key == "selection_rate":
            tested = (each for each in breakdown.groups if key in each.gaps)
            highest = max(tested, key=lambda each: each.metrics[key].value)
            evidence |= {"ratio": group.ratios[key].value, "highest": highest.level}
        about = [breakdown.column], [breakdown.model]
        yield Finding("subgroup_gap", "warning", *about, evidence, variant)


@any_task_check
def subgroup_threshold(context: CheckContext) -> Iterator[Finding]:
    for column, how in context.subgroup_columns.items():
        if how.at_printed_threshold:
            yield Finding("subgroup_threshold", "note", [column])


@any_task_check
def narrow_subgroups(context: CheckContext) -> Iterator[Finding]:
    for column, how in context.subgroup_columns.items():
        if how.names_the_groups:
            yield Finding("narrow_subgroups", "note", [column], variant="same")
        if how.narrow:
            evidence = {"count": len(how.narrow), "level": how.narrow[0]}
            yield Finding("narrow_subgroups", "note", [column], evidence=evidence)


@check
def weak_slice(context: CheckContext) -> Iterator[Finding]:
    for found in context.slices or ():
        value, variant = found.estimate.value, found.metric
        evidence = {"rule": found.rule, "rows": found.rows, "metric": found.metric}
        evidence |= {"conditions": [vars(each).copy() for each in found.conditions]}
        evidence |= {"value": value, "rest": found.rest, "p_value": found.p_value}
        if variant == "accuracy" and not context.reported.output_kinds[context.best].scores:
            variant = "hard_labels"
        yield Finding("weak_slice", "warning", found.columns, [context.best], evidence, variant)
