"""The sections on samples and periods: their figures, the score bands, and the columns' drift."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mlaudit.report import frames, text
from mlaudit.report.blocks import Block, ChartGrid, Heading, Paragraph, TableCell, TextTable
from mlaudit.report.charts import samples as charts
from mlaudit.report.context import NOTHING, ReportContext, available
from mlaudit.stats.comparisons import separate_difference

if TYPE_CHECKING:
    from mlaudit.audit.record import Bands, SampleFigures, SampleResult

_MOST_MODELS, _MOST_BANDED = 3, 4
_USUAL_DIGITS = 6
_MOST_ROWS = {"html": 40, "markdown": 25, "terminal": 15}


def by_sample(report: ReportContext) -> Iterator[Block]:
    if not report.record.samples:
        return
    samples, page = _shown(report), report.medium == "html"
    drawn = charts.over_time, charts.ks_over_time, charts.psi_over_time, charts.rates_over_time
    if page and len(report.record.samples) > 2:
        yield ChartGrid(available(report, *drawn, charts.calibration_over_time))
    for model in list(report.contenders)[: 1 if report.medium == "terminal" else _MOST_MODELS]:
        name = report.short_name(model)
        yield Heading(report.say("samples.title", model=name, reference=report.reference.name))
        yield _figures(report, samples, model)
    yield Paragraph(
        report.join(
            report.say("samples.caption", level=report.level) if page else "",
            report.say("samples.periods_tested") if page and report.record.design.period else "",
            report.say("samples.without_reference", reference=report.reference.name)
            if report.record.design.period and not report.reference.is_period
            else "",
            report.say("samples.waiting") if any(s.known < s.rows for s in samples) else "",
            report.left_out(len(samples), len(report.record.samples)),
        ),
        "caption" if page else "body",
    )
    if report.binary and report.medium != "terminal":
        yield Heading(report.say("samples.counts.title", model=report.model))
        yield _counts(report, samples)
        threshold = report.record.models[report.model].threshold
        chosen_there = threshold is not None and threshold.chosen_on == "reference"
        caption = report.say("samples.counts.caption") if chosen_there else ""
        yield Paragraph(report.join(caption, report.weights_caption), "caption")


def _shown(report: ReportContext) -> list[SampleResult]:
    """The reference, those with alarms (half of the rows at most), the named, then the latest."""
    samples, most = report.record.samples, _MOST_ROWS[report.medium]
    alarmed = [s for s in samples if (f := s.models[report.model]).drop or _moved(f)][: most // 2]
    named = [each for each in samples if not each.is_period]
    order = [report.reference, *alarmed, *named, *reversed(samples)]
    kept = {*[*dict.fromkeys(each.name for each in order)][:most]}
    return [each for each in samples if each.name in kept]


def _moved(figures: SampleFigures) -> bool:
    return figures.scores is not None and figures.scores.moved


def _figures(report: ReportContext, samples: list[SampleResult], model: str) -> TextTable:
    skill, brief = report.skill_metric_of(model), report.medium == "terminal"
    keys = ["prevalence", skill, "change", "gini", "ks", "observed_over_expected", "psi"]
    keys = keys if report.binary else ["accuracy", skill, "change", "f1", "log_loss", "psi"]
    keys += [key for key in report.chosen_metric if key not in keys]
    keys = [key for key in keys if not (brief and key in ("gini", "observed_over_expected"))]
    columns = {key: [_cell(report, each, model, key) for each in samples] for key in keys}
    columns = {key: cells for key, cells in columns.items() if {*cells} != {NOTHING}}
    if brief:  # The screen has no room for the intervals.
        columns = {key: [TableCell(cell.text) for cell in cells] for key, cells in columns.items()}
    short = {key: report.say(f"samples.{key}") for key in ("change", "prevalence")}
    headers = [short.get(key) or report.metric(key) for key in columns]
    rows = (
        [name, _size(report, each), *cells]
        for name, each, *cells in zip(_names(samples), samples, *columns.values(), strict=True)
    )
    return TextTable(
        [report.say("samples.unit.sample"), report.say("report.size"), *headers], rows, "compact"
    )


def _names(samples: list[SampleResult]) -> list[str]:
    return text.shorten_all(each.name for each in samples)


def _size(report: ReportContext, sample: SampleResult) -> TableCell:
    known = report.say("samples.known", rows=sample.known) if sample.known < sample.rows else ""
    return TableCell(text.count(sample.rows), known)


def _cell(report: ReportContext, sample: SampleResult, model: str, key: str) -> TableCell:
    figures, alarm = sample.models[model], ""
    found = figures.figure(key)
    if key == "change":
        metric = report.skill_metric_of(model)
        own, start = (each.models[model].figure(metric) for each in (sample, report.reference))
        found = separate_difference(own, start) if own and start and own is not start else None
        alarm = "fell" if figures.drop else ""
    elif (key == "psi" and _moved(figures)) or (key == "prevalence" and sample.outcomes_moved):
        alarm = "moved"
    if found is None or math.isnan(found.value):
        return NOTHING
    cell = (
        report.cell(found, signed=True, places=3) if key == "change" else report.figure(key, found)
    )
    return report.marked(cell, alarm) if alarm else cell


def _counts(report: ReportContext, samples: list[SampleResult]) -> TextTable:
    outcomes, rates = ("tp", "fn", "fp", "tn"), ("selection_rate", "recall", "precision")
    rows = []
    for name, each in zip(_names(samples), samples, strict=True):
        counts = frames.outcome_counts(each.models[report.model])
        cells = [TableCell(text.count(counts[key])) if counts else NOTHING for key in outcomes]
        flagged, *others = (_cell(report, each, report.model, key) for key in rates)
        rows.append([TableCell(name), flagged, *cells, *others])
    terms = [text.sentence_case(report.say(f"report.outcome.{key}.plain")) for key in outcomes]
    first, *rest = map(report.metric, rates)
    return TextTable([report.say("samples.unit.sample"), first, *terms, *rest], rows, "compact")


def score_bands(report: ReportContext) -> Iterator[Block]:
    own = {each.sample: each for each in report.record.bands if each.model == report.model}
    if not own:
        return
    samples = [each for each in report.record.samples if each.name in own]
    named = [each.name for each in samples if not each.is_period]
    # Of the periods, the last that has outcomes, and the first in which the model fell.
    fell = [each.name for each in samples if each.models[report.model].drop]
    wanted = [report.record.design.reference, *named, *fell[:1], [*own][-1]]
    shown = [name for name in dict.fromkeys(wanted) if name in own][:_MOST_BANDED]
    shown = [name for name in own if name in shown]
    rates = charts.band_rates(report, [own[name] for name in shown])
    yield ChartGrid([*available(report, charts.ks), rates])
    for name in shown:
        key = "samples.bands.of_sample" if samples else "samples.bands.title"
        yield Heading(report.say(key, model=report.model, sample=name))
        yield _band_table(report, own[name])
    caption = report.join(
        report.say("samples.bands.fixed" if samples else "samples.bands.own"),
        report.say("samples.bands.caption"),
        report.weights_caption,
        report.left_out(len(shown), len(own)),
    )
    yield Paragraph(caption, "caption")


def _band_table(report: ReportContext, bands: Bands) -> TextTable:
    def spelt(value: float, spec: str) -> str:
        return NOTHING.text if math.isnan(value) else format(value, spec)

    # One band's end may lie a hair from the next one's start, which is not worth many digits.
    digits = min(_digits_apart([*bands.lowest, *bands.highest]), _USUAL_DIGITS)
    digits = max(digits, _digits_apart(bands.lowest))
    rows = []
    for number, low, high, size, positives, *shares, gap, lift in frames.band_rows(bands):
        span = [text.exact(float(f"{end:.{digits}g}")) for end in (low, high)]
        figures = [
            *(NOTHING.text if math.isnan(share) else text.percent(share, 1) for share in shares),
            spelt(gap, "z.3f"),
            spelt(lift, ".2f"),
        ]
        scores = span[0] if low == high else report.span(*span)
        rows.append([str(number), scores, text.count(size), text.count(positives), *figures])
    keys = ("band", "scores", "rows", "positives", "rate", "caught", "alarms", "ks", "lift")
    headers = [report.say(f"samples.bands.{key}") for key in keys]
    headers[2:4] = map(report.as_counted, headers[2:4])
    return TextTable(headers, rows, "compact")


def _digits_apart(values: list[float]) -> int:
    """The fewest significant digits, from four up, with which no two of the values look alike."""
    distinct = {*values}
    enough = (n for n in range(4, 17) if len({f"{v:.{n}g}" for v in distinct}) == len(distinct))
    return next(enough, 17)


def drift(report: ReportContext) -> Iterator[Block]:
    for chart in available(report, charts.drift):
        yield chart
        if report.medium != "html":
            yield Paragraph(chart.caption, "caption")
