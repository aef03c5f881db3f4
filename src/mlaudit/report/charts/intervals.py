"""Charts with one estimate to a row: leaderboard, folds, differences, subgroups, importance."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from mlaudit.messages import InputError
from mlaudit.report import text
from mlaudit.report.blocks import TableCell
from mlaudit.report.charts.shapes import GREY, IntervalChart, IntervalRow
from mlaudit.report.context import ReportContext

if TYPE_CHECKING:
    from mlaudit.audit.record import Breakdown, Subgroup
    from mlaudit.core.records import Estimate
    from mlaudit.stats.results import Comparison

_MOST_RANKED = 50
_MOST_ROWS = 15
_MOST_GROUPS = 25
_MOST_DOTS = 100


def leaderboard(report: ReportContext) -> IntervalChart:
    verdict, models = report.record.verdict, report.record.models
    rows = []
    for rank, (name, part) in enumerate(report.ranked.items()):
        if rank < _MOST_RANKED or models[name].baseline:
            cells = [report.cell(p.metrics[verdict.metric]) for p in models[name].parts.values()]
            row = _model_row(report, name, part.metrics[verdict.metric], cells)
            rows.append(replace(row, tag=_tag(report, name), strong=name == verdict.best))
    best = report.ranked[verdict.best]
    chance = report.chance(verdict.metric, best)
    how, basis = "score", report.say("chart.on_rows", rows=report.rows)
    if best.folds:
        how = _over_folds(best.metrics[verdict.metric])
        basis = report.say(f"chart.leaderboard.is_{how}")
    caption = report.join(
        report.say("chart.leaderboard.caption", level=report.level),
        report.say("chart.leaderboard.chance") if chance is not None else "",
        basis,
        *(report.say(f"part.{name}.only_reports") for name in report.held_out),
        report.left_out(len(rows), len(report.ranked)),
    )
    held_out = [report.say(f"part.{name}.column") for name in report.held_out]
    headers = [report.say(f"chart.leaderboard.{how}"), *held_out]
    title, label = report.say("chart.leaderboard.title"), report.metric(verdict.metric)
    return IntervalChart(title, caption, report.say("report.model"), headers, label, rows, chance)


def _tag(report: ReportContext, name: str) -> str:
    verdict = report.record.verdict
    if report.record.models[name].baseline:
        return report.say("chart.tag.baseline")
    if any(name in finding.models for finding in report.inverted):
        return report.say("chart.tag.inverted")
    if name not in verdict.skilled:
        return report.say("chart.tag.no_skill")
    if report.badge == "slim" and name == verdict.best:
        return report.say("chart.tag.ahead")
    if report.status in ("winner", "tie") and name == verdict.best:
        return report.say("chart.tag.winner" if report.status == "winner" else "chart.tag.advised")
    if report.status == "tie" and name in verdict.tied:
        return report.say("chart.tag.simplest" if name == verdict.simplest else "chart.tag.tied")
    return ""


def folds(report: ReportContext) -> IntervalChart:
    metric = report.record.verdict.metric
    total = fewest = len(report.ranked[report.model].folds.get(metric, []))
    rows = []
    for name in list(report.contenders)[:_MOST_ROWS]:
        part = report.ranked[name]
        if scores := [score for score in part.folds.get(metric, []) if math.isfinite(score)]:
            fewest = min(fewest, len(scores))
            span = report.span(text.number(min(scores)), text.number(max(scores)))
            cells = [report.cell(part.metrics[metric]), TableCell(span)]
            row = _model_row(report, name, part.metrics[metric], cells)
            rows.append(replace(row, dots=scores[:_MOST_DOTS]))
    if not rows:
        raise InputError("chart.missing.folds")
    caption = report.join(
        report.say("chart.folds.caption"),
        report.say("chart.folds.undefined", defined=fewest, folds=total) if fewest < total else "",
        report.say("chart.folds.first", shown=_MOST_DOTS) if fewest > _MOST_DOTS else "",
        report.left_out(_MOST_ROWS, len(report.contenders)),
    )
    how = _over_folds(rows[0].estimate)
    headers = [report.say(f"chart.leaderboard.{how}"), report.say("chart.folds.range")]
    title, label = report.say("chart.folds.title"), report.metric(metric)
    return IntervalChart(title, caption, report.say("report.model"), headers, label, rows)


def differences(report: ReportContext) -> IntervalChart:
    verdict, leads = report.record.verdict, report.leads
    # The baseline is so far behind that it would squeeze the real rivals against zero.
    rivals = [name for name in report.contenders if name in leads]
    if report.only in (None, verdict.best) and not rivals:
        rivals = list(leads)
    if not rivals:
        raise InputError("chart.missing.differences")
    rows = []
    for name in rivals[:_MOST_ROWS]:
        cells = [report.cell(leads[name].difference, signed=True), _test(report, leads[name])]
        rows.append(_model_row(report, name, leads[name].difference, cells))
    caption = report.join(
        report.say("chart.differences.caption", model=verdict.best),
        ""
        if report.record.metrics[verdict.metric].higher_is_better
        else report.say("chart.differences.lower"),
        report.left_out(len(rows), len(rivals)),
    )
    title = report.say("chart.differences.title", model=verdict.best)
    subject = report.say("chart.differences.rival")
    headers = [report.say("chart.differences.difference"), report.say("chart.differences.test")]
    label = report.say("chart.differences.axis", metric=verdict.metric)
    return IntervalChart(title, caption, subject, headers, label, rows, reference=0.0)


def _is_real(report: ReportContext, comparison: Comparison | None) -> bool:
    return comparison is not None and comparison.p_value < 1 - report.record.run.level


def _test(report: ReportContext, comparison: Comparison) -> TableCell:
    if math.isnan(comparison.p_value):
        return TableCell(report.say("chart.differences.untested"))
    key = "chart.differences.real" if _is_real(report, comparison) else "chart.differences.noise"
    if _is_real(report, comparison) and (doubt := report.doubt_of(comparison)):
        key = f"chart.differences.{doubt}"
    return TableCell(report.say(key), text.p_value(comparison.p_value))


def subgroups(report: ReportContext, breakdowns: list[Breakdown] | None = None) -> IntervalChart:
    """The given breakdowns, or else all of them, on the metric with the worst gap."""
    breakdowns = breakdowns or report.record.breakdowns(report.model)
    if not breakdowns:
        raise InputError("chart.missing.subgroups")
    groups = [group for each in breakdowns for group in each.groups]
    harms = [(group.harm(key), key) for group in groups for key in group.worse]
    model, (_, metric) = breakdowns[0].model, max(harms, default=(0, breakdowns[0].metric))
    rows = [
        _group_row(report, breakdown, group, metric, named=len(breakdowns) > 1)
        for breakdown in breakdowns
        for group in groups_shown(breakdown.groups)
    ]
    rows = _shortened(rows)
    overall = report.quoted[model].metrics.get(metric)
    return IntervalChart(
        report.say("chart.subgroups.title", columns=[each.column for each in breakdowns]),
        report.join(
            report.say("chart.subgroups.caption", model=model),
            report.left_out(len(rows), len(groups)),
        ),
        report.say("chart.subgroups.group"),
        [report.metric(metric), report.say("chart.subgroups.gap"), report.say("report.size")],
        report.metric(metric),
        rows,
        reference=overall.value if overall and math.isfinite(overall.value) else None,
        steps=4,
    )


def groups_shown(groups: list[Subgroup]) -> list[Subgroup]:
    """In their own order; when there are too many, those served worse and then the largest."""
    priority = [(max(map(group.harm, group.worse), default=0), group.rows) for group in groups]
    kept = sorted(range(len(groups)), key=priority.__getitem__, reverse=True)[:_MOST_GROUPS]
    return [groups[index] for index in sorted(kept)]


def level_name(report: ReportContext, group: Subgroup) -> str:
    return report.say("word.missing") if group.level is None else group.level


def _group_row(
    report: ReportContext, breakdown: Breakdown, group: Subgroup, key: str, *, named: bool
) -> IntervalRow:
    level, found = level_name(report, group), group.gaps.get(key, None if group.gaps else group.gap)
    differs = _is_real(report, found)
    tag = "chart.tag.small" if group.small else "chart.tag.differs" if differs else None
    gap = report.cell(found.difference, signed=True) if found else TableCell("–")
    return IntervalRow(
        f"{breakdown.column} = {level}" if named else level,
        GREY if group.small else report.styles[breakdown.model],
        group.metrics[key],
        [report.cell(group.metrics[key]), gap, TableCell(text.count(group.rows))],
        tag=report.say(tag) if tag else "",
        strong=key in group.worse,
    )


def importance(report: ReportContext) -> IntervalChart:
    found = report.record.importance
    if found is None:
        raise InputError("chart.missing.importance")
    rows = []
    for column, drop in list(found.drops.items())[:_MOST_ROWS]:
        style = report.styles[found.model] if drop.low > 0 else GREY
        rows.append(IntervalRow(column, style, drop, [report.cell(drop)]))
    left_out = report.left_out(len(rows), len(found.drops))
    caption = report.join(report.say("chart.importance.caption", model=found.model), left_out)
    title, subject = report.say("chart.importance.title"), report.say("chart.importance.column")
    headers = [report.say("chart.importance.loss")]
    label = report.say("chart.importance.axis", metric=found.metric)
    return IntervalChart(title, caption, subject, headers, label, _shortened(rows), reference=0.0)


def _shortened(rows: list[IntervalRow]) -> list[IntervalRow]:
    short = text.short_names(row.name for row in rows)
    return [replace(row, name=short[row.name]) for row in rows]


def _model_row(
    report: ReportContext, model: str, estimate: Estimate, cells: list[TableCell]
) -> IntervalRow:
    return IntervalRow(report.short_name(model), report.styles[model], estimate, cells)


def _over_folds(estimate: Estimate) -> str:
    return "pooled" if estimate.pooled else "mean"
