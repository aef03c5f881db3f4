"""Charts of samples and periods: figures over time, the KS chart, and the columns that moved."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mlaudit.audit.samples import NOTABLE_PSI
from mlaudit.messages import InputError
from mlaudit.report import text
from mlaudit.report.blocks import TableCell
from mlaudit.report.charts.curves import binary_cuts, legend_title
from mlaudit.report.charts.shapes import (
    GREY,
    GUIDE,
    MOST_CURVES,
    Axis,
    Curve,
    CurveChart,
    Form,
    IntervalChart,
    IntervalRow,
    LineStyle,
)
from mlaudit.report.context import ReportContext
from mlaudit.report.trend import LARGE_PSI

if TYPE_CHECKING:
    from mlaudit.audit.record import Bands, SampleResult

_MOST_TICKS, _LONGEST_TICK = 5, 12
_MOST_WITH_BARS, _MOST_DOTS = 2, 40
_MOST_COLUMNS = 15
_SAMPLE_STYLES = [LineStyle(colour) for colour in ("#332288", "#009e73", "#d55e00", "#cc79a7")]


def over_time(report: ReportContext, key: str | None = None) -> CurveChart:
    """One metric of each model, by default the one that a drop is judged on."""
    key = key or report.skill_metric
    samples, models = _timeline(report), list(report.contenders)[:MOST_CURVES]
    series = [
        _series(samples, name, key, report.short_name(name), report.styles[name]) for name in models
    ]
    if len(series) > _MOST_WITH_BARS:
        series[1:] = [replace(each, low=(), high=()) for each in series[1:]]
    guides, start = [], report.reference.models[report.model].metrics.get(key)
    if key == "psi":
        guides = [(f"{NOTABLE_PSI:g}", NOTABLE_PSI), (f"{LARGE_PSI:g}", LARGE_PSI)]
    elif key == "observed_over_expected":
        guides = [(report.say("chart.calibration.ideal"), 1.0)]
    elif start and math.isfinite(start.value):
        guides = [(text.shorten(report.reference.name), start.value)]
    kind = key if key in ("psi", "observed_over_expected") else "skill"
    caption = report.say(f"samples.chart.{kind}", level=report.level)
    return _chart(report, samples, report.metric(key), caption, series, guides, zero=key == "psi")


def ks_over_time(report: ReportContext) -> CurveChart:
    return over_time(report, "ks")


def psi_over_time(report: ReportContext) -> CurveChart:
    return over_time(report, "psi")


def calibration_over_time(report: ReportContext) -> CurveChart:
    return over_time(report, "observed_over_expected")


def rates_over_time(report: ReportContext) -> CurveChart:
    samples, model = _timeline(report), report.model
    styles = {"selection_rate": report.styles[model], "prevalence": GREY}
    series = [_series(samples, model, key, report.metric(key), s) for key, s in styles.items()]
    title, caption = (
        report.say("samples.chart.rates"),
        report.say("samples.chart.shares", model=model),
    )
    return _chart(report, samples, title, caption, series, [], zero=True, percent=True)


def _timeline(report: ReportContext) -> list[SampleResult]:
    """The periods if there are any, and else the named samples."""
    if not (samples := report.record.samples):
        raise InputError("samples.none")
    return [each for each in samples if each.is_period] or samples


def _series(
    samples: list[SampleResult], model: str, key: str, name: str, style: LineStyle
) -> Curve:
    found = ((at, each.models[model].figure(key)) for at, each in enumerate(samples))
    points = [(at, e.value, e.low, e.high) for at, e in found if e and math.isfinite(e.value)]
    x, y, low, high = np.reshape(points, (-1, 4)).T.tolist()
    form: Form = "dots" if len(samples) <= _MOST_DOTS else "line"
    labels = text.shorten_all(samples[at].name for at, *_ in points)
    return Curve(name, style, x, y, low, high, form, point_names=labels)


def _chart(
    report: ReportContext,
    samples: list[SampleResult],
    title: str,
    caption: str,
    series: list[Curve],
    guides: Iterable[tuple[str, float]],
    *,
    zero: bool,
    percent: bool = False,
) -> CurveChart:
    if not (series := [each for each in series if each.x]):
        raise InputError("samples.chart.missing")
    last = max(len(samples) - 1, 1)
    step = math.ceil(last / (_MOST_TICKS - 1))
    ticks = range(0, last + step, step)
    shown = (samples[tick].name if tick < len(samples) else "" for tick in ticks)
    labels = text.shorten_all(shown, _LONGEST_TICK)
    unit = report.record.design.period if samples[0].is_period else "sample"
    x = Axis(report.say(f"samples.unit.{unit}"), [float(tick) for tick in ticks], labels)
    series += [Curve(name, GUIDE, (0, ticks[-1]), (y, y), form="guide") for name, y in guides]
    values = [v for each in series for v in (*each.y, *each.low, *each.high)] + [0.0] * zero
    return CurveChart(title, caption, x, Axis.around("", values, percent=percent), series)


def ks(report: ReportContext) -> CurveChart:
    cuts = binary_cuts(report)
    tp, fp = np.array(cuts.tp), np.array(cuts.fp)
    x, caught, alarms = ((counts / counts[-1]).tolist() for counts in (tp + fp, tp, fp))
    widest, style = int(np.subtract(caught, alarms).argmax()), report.styles[report.model]
    gap = [x[widest]] * 2, [alarms[widest], caught[widest]]
    figure, interval, _ = report.cell(report.part.metrics["ks"])
    dashed = style._replace(dashes=(2, 2))
    series = [
        Curve(report.positive, style, x, caught),
        Curve(report.say("samples.ks.negatives"), GREY, x, alarms),
        Curve(report.metric("ks"), dashed, *gap, form="guide", figure=figure, interval=interval),
    ]
    labels = report.say("chart.gains.x"), report.say("samples.ks.y")
    across, up = (Axis.around(label, (0, 1), percent=True) for label in labels)
    caption = report.join(
        report.say("samples.ks.caption"), report.say("chart.on_rows", rows=report.rows)
    )
    title = report.say("samples.ks.title", model=report.short_name(report.model))
    return CurveChart(title, caption, across, up, series, legend_title=legend_title(report, "ks"))


def band_rates(report: ReportContext, bands: list[Bands]) -> CurveChart:
    short = text.short_names(each.sample for each in bands)
    series = [
        Curve(
            short[each.sample] if report.record.samples else report.short_name(each.model),
            style,
            each.numbers,
            np.divide(each.positives, each.rows).tolist(),
            form="dots",
        )
        for each, style in zip(bands, _SAMPLE_STYLES, strict=False)
    ]
    numbers, rates = ([v for each in series for v in getattr(each, axis)] for axis in "xy")
    last = max(*numbers, 2)
    x = Axis.around(report.say("samples.bands.band"), (1, last), steps=int(last) - 1)
    y = Axis.around(report.say("samples.bands.rate"), [0.0, *rates], percent=True)
    return CurveChart(
        report.say("samples.bands.chart"), report.say("samples.bands.falling"), x, y, series
    )


def drift(report: ReportContext) -> IntervalChart:
    """Each column in the sample where it moved most."""
    found = [(one, name, s.name) for s in report.record.samples for name, one in s.columns.items()]
    if not found:
        raise InputError("samples.no_columns")
    rows: dict[str, IntervalRow] = {}
    short = text.short_names(name for _, *both in found for name in both)
    for one, name, sample in sorted(
        found, key=lambda each: (not each[0].moved, -each[0].psi.low, each[0].p_value)
    ):
        if name not in rows:
            how = report.say(f"samples.how_briefly.{one.how}") if one.moved else "–"
            cells = [report.cell(one.psi), TableCell(short[sample]), TableCell(how)]
            style = report.styles[report.model] if one.moved else GREY
            rows[name] = IntervalRow(short[name], style, one.psi, cells, strong=one.moved)
    shown = sorted(list(rows.values())[:_MOST_COLUMNS], key=lambda row: -row.estimate.value)
    caption = report.say("samples.drift.caption", reference=report.reference.name)
    return IntervalChart(
        report.say("samples.drift.title"),
        report.join(caption, report.left_out(len(shown), len(rows))),
        report.say("chart.importance.column"),
        [report.metric("psi"), report.say("samples.drift.where"), report.say("samples.drift.how")],
        report.metric("psi"),
        shown,
        reference=NOTABLE_PSI,
        steps=4,
    )
