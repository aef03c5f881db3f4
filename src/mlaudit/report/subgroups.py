"""The sections on who is served worse: the groups that the user named, and the slices found."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mlaudit.audit.subgroups import FOUR_FIFTHS, TESTED
from mlaudit.report import text
from mlaudit.report.blocks import Block, Heading, Paragraph, TableCell, TextTable
from mlaudit.report.charts import intervals
from mlaudit.report.charts.shapes import MOST_CURVES
from mlaudit.report.context import NOTHING, ReportContext

if TYPE_CHECKING:
    from mlaudit.audit.record import Breakdown, Subgroup

_IMPACT = "impact_ratio"


def best_model(report: ReportContext) -> Iterator[Block]:
    for breakdown in report.record.subgroups:
        yield from _table(report, breakdown)
        yield Paragraph(report.join(*_explanations(report, breakdown)), "aside")
        if report.medium == "html":
            yield intervals.subgroups(report, [breakdown])
    groups = [group for breakdown in report.record.subgroups for group in breakdown.groups]
    if any(group.gaps for group in groups):
        impact = report.say("groups.impact") if report.binary else ""
        caption = report.say("groups.caption", level=report.level)
        yield Paragraph(report.join(caption, impact, _thresholds_used(report)), "caption")


def _thresholds_used(report: ReportContext) -> str:
    notes = (each for each in report.record.findings if each.code == "subgroup_threshold")
    if not (printed := [column for note in notes for column in note.columns]):
        return report.cross_fitted
    crossed = [each.column for each in report.record.subgroups if each.column not in printed]
    return report.join(
        report.say("groups.at_printed", columns=printed),
        report.say("groups.cross_fitted", columns=crossed) if crossed else "",
    )


def other_models(report: ReportContext) -> Iterator[Block]:
    shown = list(report.contenders)[:MOST_CURVES]
    for breakdown in report.record.other_subgroups:
        if breakdown.model in shown:
            yield from _table(report, breakdown)


def _table(report: ReportContext, breakdown: Breakdown) -> Iterator[Block]:
    groups = intervals.groups_shown(breakdown.groups)
    keys = (
        ["prevalence", TESTED[0], _IMPACT, *TESTED[1:]]
        if report.binary
        else ["accuracy", "recall", "precision"]
    )
    columns = {
        key: [_cell(report, group, key) for group in groups]
        for key in [*keys, breakdown.metric, *report.chosen_metric]
    }
    columns = {key: cells for key, cells in columns.items() if {*cells} != {NOTHING}}
    short = {
        _IMPACT: report.say("groups.impact_ratio"),
        "prevalence": report.say("samples.prevalence"),
    }
    headers = [short.get(key) or report.metric(key) for key in columns]
    levels = text.shorten_all(intervals.level_name(report, group) for group in groups)
    rows = (
        [level, _size(report, group), *cells]
        for level, group, *cells in zip(levels, groups, *columns.values(), strict=True)
    )
    model = report.short_name(breakdown.model)
    yield Heading(report.say("groups.title", model=model, column=breakdown.column))
    yield TextTable(
        [report.say("chart.subgroups.group"), report.say("report.size"), *headers], rows, "compact"
    )
    yield Paragraph(report.left_out(len(groups), len(breakdown.groups)), "caption")


def _size(report: ReportContext, group: Subgroup) -> TableCell:
    return TableCell(text.count(group.rows), report.say("chart.tag.small") * group.small)


def _cell(report: ReportContext, group: Subgroup, key: str) -> TableCell:
    found = group.ratios.get("selection_rate") if key == _IMPACT else group.metrics.get(key)
    if found is None or math.isnan(found.value):
        return NOTHING
    if key == _IMPACT:
        cell = report.cell(found, places=2)
        if found.value >= FOUR_FIFTHS or group.small:
            return cell
        # Among many groups, most fall under four fifths of the highest by chance alone.
        return report.marked(cell, "under")._replace(strong=found.high < 1)
    cell, mark = report.figure(key, found), "lower" if key == "selection_rate" else "worse"
    return report.marked(cell, mark) if key in group.worse else cell


def _explanations(report: ReportContext, breakdown: Breakdown) -> Iterator[str]:
    """Explain the figures that a reader might take for a mistake."""
    groups = [group.metrics for group in breakdown.groups if not group.small]
    aucs = [each["roc_auc"].value for each in groups if "roc_auc" in each]
    overall = report.quoted[breakdown.model].metrics["roc_auc"].value
    if len(aucs := [auc for auc in aucs if not math.isnan(auc)]) > 1 and max(aucs) < overall:
        yield report.say("groups.all_under", auc=overall)
    shares = [each["prevalence"] for each in groups if "prevalence" in each]
    if shares and max(each.low for each in shares) > min(each.high for each in shares):
        ends = [text.percent(end(each.value for each in shares)) for end in (min, max)]
        yield report.say("groups.base_rates", low=ends[0], high=ends[1])


def slices(report: ReportContext) -> Iterator[Block]:
    if not (found := report.record.slices):
        return
    rows: list[list[TableCell | str]] = []
    rules = (report.say("slices.rule", conditions=[*map(vars, each.conditions)]) for each in found)
    for each, rule in zip(found, text.shorten_all(rules, 120), strict=True):
        rest = f"{each.rest:.3f}" if each.metric == "roc_auc" else text.percent(each.rest, 1)
        figures = report.metric(each.metric), report.figure(each.metric, each.estimate), rest
        rows.append([rule, text.count(each.rows), *figures])
    keys = "slices.where", "report.size", "report.metric", "slices.inside", "slices.rest"
    yield TextTable(map(report.say, keys), rows, "compact")
    yield Paragraph(report.say("slices.caption", model=report.model), "caption")
