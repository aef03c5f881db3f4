"""Charts with one estimate to a row: leaderboard, folds, differences, subgroups, importance."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from mlaudit.core.formulas import METRICS
from mlaudit.messages import InputError
from mlaudit.report import text
from mlaudit.report.charts.shapes import GREY, Axis, Intervals, Row, styles
from mlaudit.report.verdict import against_best
from mlaudit.report.view import Cell, View

if TYPE_CHECKING:
    from mlaudit.audit.record import Breakdown, Subgroup
    from mlaudit.stats.results import Comparison

_MOST_RANKED = 50
_MOST_ROWS = 15
_MOST_GROUPS = 25
_MOST_DOTS = 100


def leaderboard(view: View) -> Intervals:
    verdict, models, looks = view.record.verdict, view.record.models, styles(view.record)
    rows = []
    for rank, (name, part) in enumerate(view.ranked.items()):
        if rank >= _MOST_RANKED and not models[name].baseline:
            continue
        parts = [part, view.reported[name]] if view.has_holdout else [part]
        cells = [view.cell(each.metrics[verdict.metric]) for each in parts]
        estimate, tag = part.metrics[verdict.metric], _tag(view, name)
        strong = name == verdict.best
        rows.append(Row(text.shorten(name), looks[name], estimate, cells, tag=tag, strong=strong))

    best = view.ranked[verdict.best]
    chance = view.chance(verdict.metric, best)
    if verdict.basis == "test":
        header = view.say("chart.leaderboard.score")
        basis = view.say("chart.on_rows", rows=view.rows)
    else:
        how = "pooled" if best.metrics[verdict.metric].pooled else "mean"
        header, basis = (
            view.say(f"chart.leaderboard.{how}"),
            view.say(f"chart.leaderboard.is_{how}"),
        )
    caption = [
        view.say("chart.leaderboard.caption", level=view.level),
        view.say("chart.leaderboard.chance") if chance is not None else "",
        basis,
        view.say("chart.leaderboard.only_reports") if view.has_holdout else "",
        _left_out(view, len(rows), len(view.ranked)),
    ]
    return Intervals(
        view.say("chart.leaderboard.title"),
        view.join(caption),
        view.say("report.model"),
        [header, view.say("chart.leaderboard.holdout")] if view.has_holdout else [header],
        _axis(view.metric(verdict.metric), rows, chance),
        rows,
        chance,
    )


def _tag(view: View, name: str) -> str:
    verdict = view.record.verdict
    if view.record.models[name].baseline:
        return view.say("chart.tag.baseline")
    if name not in verdict.skilled:
        return view.say("chart.tag.no_skill")
    if view.status == "winner" and name == verdict.best:
        return view.say("chart.tag.winner")
    if view.status == "tie" and name == verdict.best:
        return view.say("chart.tag.advised")
    if view.status == "tie" and name in verdict.tied:
        return view.say("chart.tag.simplest" if name == verdict.simplest else "chart.tag.tied")
    return ""


def folds(view: View) -> Intervals:
    metric, looks = view.record.verdict.metric, styles(view.record)
    rows, undefined = [], 0
    for name in list(view.contenders)[:_MOST_ROWS]:
        part = view.record.models[name].cv
        scores = part.folds.get(metric, []) if part else []
        defined = [score for score in scores if math.isfinite(score)]
        if part is None or not defined:
            continue
        undefined = max(undefined, len(scores) - len(defined))
        span = view.say(
            "report.range", low=text.number(min(defined)), high=text.number(max(defined))
        )
        cells = [view.cell(part.metrics[metric]), Cell(span)]
        dots = defined[:_MOST_DOTS]
        rows.append(Row(text.shorten(name), looks[name], part.metrics[metric], cells, dots))
    if not rows:
        raise InputError("chart.missing.folds")
    total = view.record.design.folds * view.record.design.repeats
    how = "pooled" if rows[0].estimate.pooled else "mean"
    caption = [
        view.say("chart.folds.caption"),
        view.say("chart.folds.undefined", defined=total - undefined, folds=total)
        if undefined
        else "",
        view.say("chart.folds.first", shown=_MOST_DOTS) if total - undefined > _MOST_DOTS else "",
        _left_out(view, _MOST_ROWS, len(view.contenders)),
    ]
    return Intervals(
        view.say("chart.folds.title"),
        view.join(caption),
        view.say("report.model"),
        [view.say(f"chart.leaderboard.{how}"), view.say("chart.folds.range")],
        _axis(view.metric(metric), rows),
        rows,
    )


def differences(view: View) -> Intervals:
    verdict, looks = view.record.verdict, styles(view.record)
    leads = against_best(view)
    # The baseline is so far behind that it would squeeze the real rivals against zero.
    rivals = [name for name in view.contenders if name in leads]
    if view.only in (None, verdict.best) and not rivals:
        rivals = list(leads)
    if not rivals:
        raise InputError("chart.missing.differences")
    rows = []
    for name in rivals[:_MOST_ROWS]:
        lead = leads[name]
        cells = [view.cell(lead.difference, signed=True), _test(view, lead)]
        rows.append(Row(text.shorten(name), looks[name], lead.difference, cells))
    caption = view.say("chart.differences.caption", model=verdict.best)
    if not METRICS[verdict.metric].higher_is_better:
        caption = view.join([caption, view.say("chart.differences.lower")])
    label = view.say("chart.differences.axis", metric=verdict.metric)
    return Intervals(
        view.say("chart.differences.title", model=verdict.best),
        view.join([caption, _left_out(view, len(rows), len(rivals))]),
        view.say("chart.differences.rival"),
        [view.say("chart.differences.difference"), view.say("chart.differences.test")],
        _axis(label, rows, 0.0),
        rows,
        0.0,
    )


def _is_real(view: View, comparison: Comparison) -> bool:
    return comparison.p_value < 1 - view.record.run.level


def _test(view: View, comparison: Comparison) -> Cell:
    if math.isnan(comparison.p_value):
        return Cell(view.say("chart.differences.untested"))
    key = "chart.differences.real" if _is_real(view, comparison) else "chart.differences.noise"
    return Cell(view.say(key), text.p_value(comparison.p_value))


def subgroups(view: View, breakdowns: list[Breakdown] | None = None) -> Intervals:
    """The given breakdowns, or else all of them, in one chart."""
    breakdowns = breakdowns or view.record.subgroups
    if not breakdowns:
        raise InputError("chart.missing.subgroups")
    model, metric = breakdowns[0].model, breakdowns[0].metric
    others = [key for key in ("recall", "precision") if key != metric]
    keys = [metric, *(key for key in others if key in breakdowns[0].groups[0].metrics)]
    rows = [
        _group_row(view, breakdown, group, keys, named=len(breakdowns) > 1)
        for breakdown in breakdowns
        for group in _telling_groups(view, breakdown)
    ]
    overall = view.reported[model].metrics.get(metric)
    reference = overall.value if overall and math.isfinite(overall.value) else None
    total = sum(len(breakdown.groups) for breakdown in breakdowns)
    caption = view.say("chart.subgroups.caption", model=model)
    return Intervals(
        view.say("chart.subgroups.title", columns=[each.column for each in breakdowns]),
        view.join([caption, _left_out(view, len(rows), total)]),
        view.say("chart.subgroups.group"),
        [*map(view.metric, keys), view.say("chart.subgroups.gap"), view.say("report.size")],
        _axis(view.metric(metric), rows, reference, steps=4),
        rows,
        reference,
    )


def _telling_groups(view: View, breakdown: Breakdown) -> list[Subgroup]:
    """In their own order; when there are too many, those that differ and then the largest."""
    groups = breakdown.groups

    def priority(index: int) -> tuple[bool, int]:
        gap = groups[index].gap
        return gap is not None and _is_real(view, gap), groups[index].rows

    kept = sorted(range(len(groups)), key=priority, reverse=True)[:_MOST_GROUPS]
    return [groups[index] for index in sorted(kept)]


def _group_row(
    view: View, breakdown: Breakdown, group: Subgroup, keys: list[str], *, named: bool
) -> Row:
    level = view.say("chart.subgroups.missing") if group.level is None else group.level
    differs = group.gap is not None and _is_real(view, group.gap)
    tag = "chart.tag.small" if group.small else "chart.tag.differs" if differs else None
    gap = view.cell(group.gap.difference, signed=True) if group.gap else Cell("–")
    return Row(
        text.shorten(f"{breakdown.column} = {level}" if named else level),
        GREY if group.small else styles(view.record)[breakdown.model],
        group.metrics[breakdown.metric],
        [*(view.cell(group.metrics[key]) for key in keys), gap, Cell(text.count(group.rows))],
        tag=view.say(tag) if tag else "",
        strong=differs,
    )


def importance(view: View) -> Intervals:
    found = view.record.importance
    if found is None:
        raise InputError("chart.missing.importance")
    look = styles(view.record)[found.model]
    rows = [
        Row(text.shorten(column), look if drop.low > 0 else GREY, drop, [view.cell(drop)])
        for column, drop in list(found.drops.items())[:_MOST_ROWS]
    ]
    caption = view.say("chart.importance.caption", model=found.model)
    return Intervals(
        view.say("chart.importance.title"),
        view.join([caption, _left_out(view, len(rows), len(found.drops))]),
        view.say("chart.importance.column"),
        [view.say("chart.importance.loss")],
        _axis(view.say("chart.importance.axis", metric=found.metric), rows, 0.0),
        rows,
        0.0,
    )


def _axis(label: str, rows: list[Row], reference: float | None = None, steps: int = 6) -> Axis:
    values = [] if reference is None else [reference]
    for row in rows:
        values += [row.estimate.value, row.estimate.low, row.estimate.high, *row.dots]
    return Axis.around(label, values, steps=steps)


def _left_out(view: View, shown: int, total: int) -> str:
    return view.say("chart.left_out", shown=shown, total=total) if shown < total else ""
