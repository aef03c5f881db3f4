"""Charts with one estimate to a row: leaderboard, folds, differences, subgroups, importance."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from mlaudit.core.formulas import METRICS
from mlaudit.messages import InputError
from mlaudit.report import text
from mlaudit.report.blocks import TableCell
from mlaudit.report.charts.shapes import GREY, Axis, IntervalChart, IntervalRow, line_styles
from mlaudit.report.context import ReportContext
from mlaudit.report.verdict import against_best

if TYPE_CHECKING:
    from mlaudit.audit.record import Breakdown, Subgroup
    from mlaudit.stats.results import Comparison

_MOST_RANKED = 50
_MOST_ROWS = 15
_MOST_GROUPS = 25
_MOST_DOTS = 100


def leaderboard(report: ReportContext) -> IntervalChart:
    verdict, models, styles = (
        report.record.verdict,
        report.record.models,
        line_styles(report.record),
    )
    rows = []
    for rank, (name, part) in enumerate(report.ranked.items()):
        if rank >= _MOST_RANKED and not models[name].baseline:
            continue
        cells = [report.cell(each.metrics[verdict.metric]) for each in models[name].parts.values()]
        estimate, tag = part.metrics[verdict.metric], _tag(report, name)
        strong = name == verdict.best
        rows.append(
            IntervalRow(text.shorten(name), styles[name], estimate, cells, tag=tag, strong=strong)
        )

    best = report.ranked[verdict.best]
    chance = report.chance(verdict.metric, best)
    if not best.folds:
        header = report.say("chart.leaderboard.score")
        basis = report.say("chart.on_rows", rows=report.rows)
    else:
        how = "pooled" if best.metrics[verdict.metric].pooled else "mean"
        header, basis = (
            report.say(f"chart.leaderboard.{how}"),
            report.say(f"chart.leaderboard.is_{how}"),
        )
    caption = [
        report.say("chart.leaderboard.caption", level=report.level),
        report.say("chart.leaderboard.chance") if chance is not None else "",
        basis,
        *(report.say(f"part.{name}.only_reports") for name in report.held_out),
        _left_out(report, len(rows), len(report.ranked)),
    ]
    return IntervalChart(
        report.say("chart.leaderboard.title"),
        report.join(caption),
        report.say("report.model"),
        [header, *(report.say(f"part.{name}.column") for name in report.held_out)],
        _axis(report.metric(verdict.metric), rows, chance),
        rows,
        chance,
    )


def _tag(report: ReportContext, name: str) -> str:
    verdict = report.record.verdict
    if report.record.models[name].baseline:
        return report.say("chart.tag.baseline")
    if name not in verdict.skilled:
        return report.say("chart.tag.no_skill")
    if report.status == "winner" and name == verdict.best:
        return report.say("chart.tag.winner")
    if report.status == "tie" and name == verdict.best:
        return report.say("chart.tag.advised")
    if report.status == "tie" and name in verdict.tied:
        return report.say("chart.tag.simplest" if name == verdict.simplest else "chart.tag.tied")
    return ""


def folds(report: ReportContext) -> IntervalChart:
    metric, styles = report.record.verdict.metric, line_styles(report.record)
    rows, undefined = [], 0
    for name in list(report.contenders)[:_MOST_ROWS]:
        part = report.ranked[name]
        scores = part.folds.get(metric, [])
        defined = [score for score in scores if math.isfinite(score)]
        if not defined:
            continue
        undefined = max(undefined, len(scores) - len(defined))
        span = report.say(
            "report.range", low=text.number(min(defined)), high=text.number(max(defined))
        )
        cells = [report.cell(part.metrics[metric]), TableCell(span)]
        dots = defined[:_MOST_DOTS]
        rows.append(
            IntervalRow(text.shorten(name), styles[name], part.metrics[metric], cells, dots)
        )
    if not rows:
        raise InputError("chart.missing.folds")
    total = report.record.design.folds * report.record.design.repeats
    how = "pooled" if rows[0].estimate.pooled else "mean"
    caption = [
        report.say("chart.folds.caption"),
        report.say("chart.folds.undefined", defined=total - undefined, folds=total)
        if undefined
        else "",
        report.say("chart.folds.first", shown=_MOST_DOTS) if total - undefined > _MOST_DOTS else "",
        _left_out(report, _MOST_ROWS, len(report.contenders)),
    ]
    return IntervalChart(
        report.say("chart.folds.title"),
        report.join(caption),
        report.say("report.model"),
        [report.say(f"chart.leaderboard.{how}"), report.say("chart.folds.range")],
        _axis(report.metric(metric), rows),
        rows,
    )


def differences(report: ReportContext) -> IntervalChart:
    verdict, styles = report.record.verdict, line_styles(report.record)
    leads = against_best(report)
    # The baseline is so far behind that it would squeeze the real rivals against zero.
    rivals = [name for name in report.contenders if name in leads]
    if report.only in (None, verdict.best) and not rivals:
        rivals = list(leads)
    if not rivals:
        raise InputError("chart.missing.differences")
    rows = []
    for name in rivals[:_MOST_ROWS]:
        lead = leads[name]
        cells = [report.cell(lead.difference, signed=True), _test(report, lead)]
        rows.append(IntervalRow(text.shorten(name), styles[name], lead.difference, cells))
    caption = report.say("chart.differences.caption", model=verdict.best)
    if not METRICS[verdict.metric].higher_is_better:
        caption = report.join([caption, report.say("chart.differences.lower")])
    label = report.say("chart.differences.axis", metric=verdict.metric)
    return IntervalChart(
        report.say("chart.differences.title", model=verdict.best),
        report.join([caption, _left_out(report, len(rows), len(rivals))]),
        report.say("chart.differences.rival"),
        [report.say("chart.differences.difference"), report.say("chart.differences.test")],
        _axis(label, rows, 0.0),
        rows,
        0.0,
    )


def _is_real(report: ReportContext, comparison: Comparison) -> bool:
    return comparison.p_value < 1 - report.record.run.level


def _test(report: ReportContext, comparison: Comparison) -> TableCell:
    if math.isnan(comparison.p_value):
        return TableCell(report.say("chart.differences.untested"))
    key = "chart.differences.real" if _is_real(report, comparison) else "chart.differences.noise"
    return TableCell(report.say(key), text.p_value(comparison.p_value))


def subgroups(report: ReportContext, breakdowns: list[Breakdown] | None = None) -> IntervalChart:
    """The given breakdowns, or else all of them, in one chart."""
    breakdowns = breakdowns or report.record.subgroups
    if not breakdowns:
        raise InputError("chart.missing.subgroups")
    model, metric = breakdowns[0].model, breakdowns[0].metric
    others = [key for key in ("recall", "precision") if key != metric]
    keys = [metric, *(key for key in others if key in breakdowns[0].groups[0].metrics)]
    rows = [
        _group_row(report, breakdown, group, keys, named=len(breakdowns) > 1)
        for breakdown in breakdowns
        for group in _groups_shown(report, breakdown)
    ]
    overall = report.quoted[model].metrics.get(metric)
    reference = overall.value if overall and math.isfinite(overall.value) else None
    total = sum(len(breakdown.groups) for breakdown in breakdowns)
    caption = report.say("chart.subgroups.caption", model=model)
    return IntervalChart(
        report.say("chart.subgroups.title", columns=[each.column for each in breakdowns]),
        report.join([caption, _left_out(report, len(rows), total)]),
        report.say("chart.subgroups.group"),
        [*map(report.metric, keys), report.say("chart.subgroups.gap"), report.say("report.size")],
        _axis(report.metric(metric), rows, reference, steps=4),
        rows,
        reference,
    )


def _groups_shown(report: ReportContext, breakdown: Breakdown) -> list[Subgroup]:
    """In their own order; when there are too many, those that differ and then the largest."""
    groups = breakdown.groups

    def priority(index: int) -> tuple[bool, int]:
        gap = groups[index].gap
        return gap is not None and _is_real(report, gap), groups[index].rows

    kept = sorted(range(len(groups)), key=priority, reverse=True)[:_MOST_GROUPS]
    return [groups[index] for index in sorted(kept)]


def _group_row(
    report: ReportContext, breakdown: Breakdown, group: Subgroup, keys: list[str], *, named: bool
) -> IntervalRow:
    level = report.say("chart.subgroups.missing") if group.level is None else group.level
    differs = group.gap is not None and _is_real(report, group.gap)
    tag = "chart.tag.small" if group.small else "chart.tag.differs" if differs else None
    gap = report.cell(group.gap.difference, signed=True) if group.gap else TableCell("–")
    return IntervalRow(
        text.shorten(f"{breakdown.column} = {level}" if named else level),
        GREY if group.small else line_styles(report.record)[breakdown.model],
        group.metrics[breakdown.metric],
        [
            *(report.cell(group.metrics[key]) for key in keys),
            gap,
            TableCell(text.count(group.rows)),
        ],
        tag=report.say(tag) if tag else "",
        strong=differs,
    )


def importance(report: ReportContext) -> IntervalChart:
    found = report.record.importance
    if found is None:
        raise InputError("chart.missing.importance")
    style = line_styles(report.record)[found.model]
    rows = [
        IntervalRow(
            text.shorten(column), style if drop.low > 0 else GREY, drop, [report.cell(drop)]
        )
        for column, drop in list(found.drops.items())[:_MOST_ROWS]
    ]
    caption = report.say("chart.importance.caption", model=found.model)
    return IntervalChart(
        report.say("chart.importance.title"),
        report.join([caption, _left_out(report, len(rows), len(found.drops))]),
        report.say("chart.importance.column"),
        [report.say("chart.importance.loss")],
        _axis(report.say("chart.importance.axis", metric=found.metric), rows, 0.0),
        rows,
        0.0,
    )


def _axis(
    label: str, rows: list[IntervalRow], reference: float | None = None, steps: int = 6
) -> Axis:
    values = [] if reference is None else [reference]
    for row in rows:
        values += [row.estimate.value, row.estimate.low, row.estimate.high, *row.dots]
    return Axis.around(label, values, steps=steps)


def _left_out(report: ReportContext, shown: int, total: int) -> str:
    return report.say("chart.left_out", shown=shown, total=total) if shown < total else ""
