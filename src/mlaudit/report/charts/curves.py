"""Charts on two axes: ROC, PR, calibration, gains, lift, decision and learning curves."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mlaudit.messages import InputError
from mlaudit.report import text
from mlaudit.report.charts.matrix import binary_counts
from mlaudit.report.charts.shapes import (
    GREY,
    GUIDE,
    MOST_CURVES,
    Axis,
    Curve,
    CurveChart,
    Form,
    LineStyle,
)
from mlaudit.report.context import ReportContext
from mlaudit.stats.results import Cuts, Line

_MOST_WITH_INTERVALS = 3
_MOST_BANDS = 2
_BINARY_ONLY = ("gains", "lift", "decision")
_UNIT = (0.0, 1.0)


def roc(report: ReportContext) -> CurveChart:
    axes = _share_axes(report.say("chart.roc.x"), report.say("chart.roc.y"))
    return _overlay(report, "roc", "roc_auc", axes, guessing=_UNIT)


def pr(report: ReportContext) -> CurveChart:
    axes = _share_axes(report.metric("recall"), report.metric("precision"))
    chance = report.chance("average_precision", report.part) or 0.0
    return _overlay(report, "pr", "average_precision", axes, guessing=(chance, chance))


def _overlay(
    report: ReportContext, kind: str, area: str, axes: tuple[Axis, Axis], guessing: Sequence[float]
) -> CurveChart:
    """Each model's ROC or PR curve, with its area and the point where its threshold puts it."""
    lines, caption = _drawable(report, kind, kind, needs="scores")
    series: list[Curve] = []
    for name, line in lines.items():
        part = report.contenders[name]
        # Many bands hide each other, so then only the best model keeps its own.
        if series and len(lines) > _MOST_BANDS:
            line = Line(line.x, line.y)
        # On a ROC curve, tied rows enter together along the straight line between two cuts.
        drawn = _curve(report, name, line if kind == "roc" else _steps(line))
        figure, interval, _ = report.cell(part.metrics[area])
        mark = _operating_point(replace(report, only=name), kind)
        series.append(replace(drawn, figure=figure, interval=interval, mark=mark))
    series.append(_guide(report.say("chart.guessing"), _UNIT, guessing))
    title = report.say(f"chart.{kind}.title" if report.binary else f"chart.{kind}.macro")
    return CurveChart(title, caption, *axes, series, kind, legend_title(report, area))


def legend_title(report: ReportContext, metric: str) -> str:
    return report.say("chart.legend", metric=report.metric(metric), level=report.level)


def binary_cuts(report: ReportContext) -> Cuts:
    if not report.binary:
        raise InputError("chart.missing.binary", classes=len(report.classes))
    if report.part.cuts is None:
        raise InputError("chart.missing.scores", models=[report.model])
    return report.part.cuts


def _steps(line: Line) -> Line:
    """Each precision holds back to the previous recall, so the area is average precision.

    A straight line across tied scores would claim precisions that no threshold has.
    """
    kept = _defined(line)
    starts = [0.0, *kept.x][: len(kept.x)]
    x = [end for span in zip(starts, kept.x, strict=True) for end in span]
    y, low, high = (
        [v for v in values for _ in range(2)] for values in (kept.y, kept.low, kept.high)
    )
    return Line(x, y, low, high)


def _operating_point(report: ReportContext, kind: str) -> tuple[float, float] | None:
    if not report.binary:
        return None
    tn, fp, fn, tp = binary_counts(report)
    if kind == "roc":
        return (fp / (fp + tn), tp / (tp + fn)) if fp + tn and tp + fn else None
    return (tp / (tp + fn), tp / (tp + fp)) if tp + fn and tp + fp else None


def calibration(report: ReportContext) -> CurveChart:
    kind = "calibration" if report.binary else "confidence"
    found, caption = _drawable(report, kind, "calibration", "probabilities", _MOST_WITH_INTERVALS)
    series = [_curve(report, name, each.reliability, "dots") for name, each in found.items()]
    series.append(_guide(report.say("chart.calibration.ideal"), _UNIT, _UNIT))
    axes = _share_axes(report.say(f"chart.{kind}.x"), report.say(f"chart.{kind}.y"))
    return CurveChart(report.say("chart.calibration.title"), caption, *axes, series)


def gains(report: ReportContext) -> CurveChart:
    found, caption = _drawable(report, "gains", "gains", needs="scores")
    lines = {name: Line([0.0, *each.share], [0.0, *each.captured]) for name, each in found.items()}
    series = [_curve(report, name, line) for name, line in lines.items()]
    series.append(_guide(report.say("chart.guessing"), _UNIT, _UNIT))
    name, best = next(iter(found.items()))
    share, captured = text.percent(best.share[1]), text.percent(best.captured[1])
    example = report.say(
        "chart.gains.example", model=report.short_name(name), share=share, captured=captured
    )
    axes = _share_axes(report.say("chart.gains.x"), report.say("chart.gains.y"))
    return CurveChart(report.say("chart.gains.title"), report.join(example, caption), *axes, series)


def lift(report: ReportContext) -> CurveChart:
    found, caption = _drawable(report, "lift", "gains", needs="scores")
    tenths = [float(tenth) for tenth in range(1, 11)]
    series = [_curve(report, name, Line(tenths, each.lift), "dots") for name, each in found.items()]
    series.append(_guide(report.say("chart.guessing"), (1.0, 10.0), (1.0, 1.0)))
    x = Axis.around(report.say("chart.lift.x"), tenths, steps=9)
    y = Axis.around(report.say("chart.lift.y"), [0.0, *(y for each in series for y in each.y)])
    return CurveChart(report.say("chart.lift.title"), caption, x, y, series)


def decision(report: ReportContext) -> CurveChart:
    found, caption = _drawable(report, "decision", "decision_curve", needs="probabilities")
    first = next(iter(found.values()))
    series = [
        *(_curve(report, name, Line(c.thresholds, c.net_benefit)) for name, c in found.items()),
        _guide(report.say("chart.decision.all"), first.thresholds, first.flag_all),
        _guide(report.say("chart.decision.none"), _UNIT, (0.0, 0.0), GREY),
    ]
    # Losses run to minus infinity; only whether a curve is under zero matters.
    top = max(report.prevalence, 1e-6)
    x = Axis.around(report.say("chart.decision.x"), _UNIT, percent=True)
    y = Axis.around(report.say("chart.decision.y"), (-top / 10, top), steps=7)
    return CurveChart(report.say("chart.decision.title"), caption, x, y, series)


def learning_curve(report: ReportContext) -> CurveChart:
    found = report.record.learning_curve
    if found is None:
        raise InputError("chart.missing.learning_curve")
    y, low, high = ([getattr(s, end) for s in found.scores] for end in ("value", "low", "high"))
    line = Line([float(rows) for rows in found.rows], y, low, high)
    key = "chart.learning_curve.helps" if found.more_rows_help else "chart.learning_curve.flat"
    gain = report.inline(report.cell(found.gain, signed=True))
    return CurveChart(
        report.say("chart.learning_curve.title"),
        report.say(key, gain=gain, metric=found.metric),
        Axis.around(report.say("chart.learning_curve.x"), [0.0, *line.x]),
        Axis.around(report.metric(found.metric), [*y, *low, *high]),
        [_curve(report, found.model, line, "dots")],
    )


def _drawable(
    report: ReportContext, kind: str, field: str, needs: str, most: int = MOST_CURVES
) -> tuple[dict[str, Any], str]:
    """One field of ``Part`` for the best few models that have it, and the chart's caption."""
    if kind in _BINARY_ONLY and not report.binary:
        raise InputError("chart.missing.binary", classes=len(report.classes))
    values = {name: getattr(part, field) for name, part in report.contenders.items()}
    able = [name for name, value in values.items() if value]
    lacking = [name for name, value in values.items() if not value]
    if not able and sum(size > 0 for size in report.sizes) < 2:
        raise InputError("chart.missing.one_class")
    if not able:
        raise InputError(f"chart.missing.{needs}", models=lacking)
    caption = report.join(
        report.say(f"chart.{kind}.caption", level=report.level),
        report.say("chart.best_few", shown=most, total=len(able)) if len(able) > most else "",
        report.say(f"chart.lacking.{needs}", models=lacking) if lacking else "",
    )
    return {name: values[name] for name in able[:most]}, caption


def _share_axes(x: str, y: str) -> tuple[Axis, Axis]:
    return Axis.around(x, _UNIT, percent=True), Axis.around(y, _UNIT, percent=True)


def _defined(line: Line) -> Line:
    """Without undefined points; where only the band is undefined, it closes on the line."""
    kept = [
        i for i, point in enumerate(zip(line.x, line.y, strict=True)) if math.isfinite(sum(point))
    ]
    low, high = (
        [ends[i] if math.isfinite(ends[i]) else line.y[i] for i in kept] if ends else []
        for ends in (line.low, line.high)
    )
    return Line([line.x[i] for i in kept], [line.y[i] for i in kept], low, high)


def _curve(report: ReportContext, model: str, line: Line, form: Form = "line") -> Curve:
    kept, style = _defined(line), report.styles[model]
    name = report.short_name(model)
    return Curve(name, style, kept.x, kept.y, kept.low, kept.high, form, model=model)


def _guide(name: str, x: Sequence[float], y: Sequence[float], style: LineStyle = GUIDE) -> Curve:
    return Curve(name, style, x, y, form="guide")
