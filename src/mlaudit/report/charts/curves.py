"""Charts on two axes: ROC, PR, calibration, gains, lift, decision and learning curves."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from mlaudit.messages import InputError
from mlaudit.report import text
from mlaudit.report.charts.shapes import (
    GREY,
    GUIDE,
    Axis,
    Curve,
    CurveChart,
    LineStyle,
    line_styles,
)
from mlaudit.report.context import BinaryCounts, ReportContext
from mlaudit.stats.results import Line

if TYPE_CHECKING:
    from mlaudit.audit.record import Part

MOST_CURVES = 10
_MOST_WITH_INTERVALS = 3
_MOST_BANDS = 2
_UNIT = (0.0, 1.0)


def roc(report: ReportContext) -> CurveChart:
    series = _overlay(report, "roc", "roc_auc")
    return CurveChart(
        report.say("chart.roc.title" if report.binary else "chart.roc.macro"),
        _caption(report, "roc", "roc"),
        Axis.around(report.say("chart.roc.x"), _UNIT, percent=True),
        Axis.around(report.say("chart.roc.y"), _UNIT, percent=True),
        [*series, _guide(report.say("chart.guessing"), _UNIT, _UNIT)],
        kind="roc",
    )


def pr(report: ReportContext) -> CurveChart:
    series = _overlay(report, "pr", "average_precision")
    chance = report.chance("average_precision", report.part) or 0.0
    return CurveChart(
        report.say("chart.pr.title" if report.binary else "chart.pr.macro"),
        _caption(report, "pr", "pr"),
        Axis.around(report.metric("recall"), _UNIT, percent=True),
        Axis.around(report.metric("precision"), _UNIT, percent=True),
        [*series, _guide(report.say("chart.guessing"), _UNIT, (chance, chance))],
        kind="pr",
    )


def _overlay(report: ReportContext, kind: str, area: str) -> list[Curve]:
    """Each model's ROC or PR curve, with its area and the point where its threshold puts it."""
    series = []
    for name, line in _with_few_bands(_drawable(report, kind, needs="scores")).items():
        part = report.contenders[name]
        # On a ROC curve, tied rows enter together along the straight line between two cuts.
        drawn = _series(report, name, line if kind == "roc" else _steps(line))
        figure = report.cell(part.metrics[area]).text
        series.append(replace(drawn, figure=figure, mark=_operating_point(report, part, kind)))
    return series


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


def _operating_point(report: ReportContext, part: Part, kind: str) -> tuple[float, float] | None:
    if not report.binary:
        return None
    tn, fp, fn, tp = BinaryCounts.of(part)
    if kind == "roc":
        return (fp / (fp + tn), tp / (tp + fn)) if fp + tn and tp + fn else None
    return (tp / (tp + fn), tp / (tp + fp)) if tp + fn and tp + fp else None


def calibration(report: ReportContext) -> CurveChart:
    found = _drawable(report, "calibration", needs="probabilities", most=_MOST_WITH_INTERVALS)
    series = [
        replace(_series(report, name, each.reliability), form="dots")
        for name, each in found.items()
    ]
    kind = "calibration" if report.binary else "confidence"
    return CurveChart(
        report.say("chart.calibration.title"),
        _caption(report, kind, "calibration", most=_MOST_WITH_INTERVALS),
        Axis.around(report.say(f"chart.{kind}.x"), _UNIT, percent=True),
        Axis.around(report.say(f"chart.{kind}.y"), _UNIT, percent=True),
        [*series, _guide(report.say("chart.calibration.ideal"), _UNIT, _UNIT)],
    )


def gains(report: ReportContext) -> CurveChart:
    found = _drawable(report, "gains", needs="binary_scores")
    series = [
        _series(report, name, Line([0.0, *each.share], [0.0, *each.captured]))
        for name, each in found.items()
    ]
    name, best = next(iter(found.items()))
    share, captured = best.share[1], best.captured[1]
    example = report.say(
        "chart.gains.example",
        model=name,
        share=text.percent(share),
        captured=text.percent(captured),
    )
    return CurveChart(
        report.say("chart.gains.title"),
        report.join([example, _caption(report, "gains", "gains")]),
        Axis.around(report.say("chart.gains.x"), _UNIT, percent=True),
        Axis.around(report.say("chart.gains.y"), _UNIT, percent=True),
        [*series, _guide(report.say("chart.guessing"), _UNIT, _UNIT)],
    )


def lift(report: ReportContext) -> CurveChart:
    found = _drawable(report, "gains", needs="binary_scores")
    tenths = [float(tenth) for tenth in range(1, 11)]
    series = [
        replace(_series(report, name, Line(tenths, each.lift)), form="dots")
        for name, each in found.items()
    ]
    return CurveChart(
        report.say("chart.lift.title"),
        _caption(report, "lift", "gains"),
        Axis.around(report.say("chart.lift.x"), tenths, steps=9),
        Axis.around(report.say("chart.lift.y"), [0.0, 1.0, *(y for s in series for y in s.y)]),
        [*series, _guide(report.say("chart.guessing"), (1.0, 10.0), (1.0, 1.0))],
    )


def decision(report: ReportContext) -> CurveChart:
    found = _drawable(report, "decision_curve", needs="binary_probabilities")
    series = [
        _series(report, name, Line(each.thresholds, each.net_benefit))
        for name, each in found.items()
    ]
    first = next(iter(found.values()))
    # Losses run to minus infinity; only whether a curve is under zero matters.
    top = max(report.prevalence, 1e-6)
    return CurveChart(
        report.say("chart.decision.title"),
        _caption(report, "decision", "decision_curve"),
        Axis.around(report.say("chart.decision.x"), _UNIT, percent=True),
        Axis.around(report.say("chart.decision.y"), (-top / 10, top), steps=7),
        [
            *series,
            _guide(report.say("chart.decision.all"), first.thresholds, first.flag_all),
            _guide(report.say("chart.decision.none"), _UNIT, (0.0, 0.0), GREY),
        ],
    )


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
        [replace(_series(report, found.model, line), form="dots")],
    )


def _drawable(
    report: ReportContext, field: str, *, needs: str, most: int = MOST_CURVES
) -> dict[str, Any]:
    """One field of ``Part``, for the best few models that have it."""
    if needs.startswith("binary_") and not report.binary:
        raise InputError("chart.missing.binary", classes=len(report.classes))
    found = [
        (name, value) for name, part in report.contenders.items() if (value := getattr(part, field))
    ]
    if not found and sum(sum(row) > 0 for row in report.part.confusion) < 2:
        raise InputError("chart.missing.one_class")
    if not found:
        raise InputError(
            f"chart.missing.{needs.removeprefix('binary_')}", models=list(report.contenders)
        )
    return dict(found[:most])


def _caption(report: ReportContext, kind: str, field: str, most: int = MOST_CURVES) -> str:
    lacking = [name for name, part in report.contenders.items() if not getattr(part, field)]
    able = len(report.contenders) - len(lacking)
    output = "probabilities" if field in ("calibration", "decision_curve") else "scores"
    return report.join(
        [
            report.say(f"chart.{kind}.caption", level=report.level),
            report.say("chart.best_few", shown=most, total=able) if able > most else "",
            report.say(f"chart.lacking.{output}", models=lacking) if lacking else "",
        ]
    )


def _with_few_bands(lines: dict[str, Line]) -> dict[str, Line]:
    """Many bands hide each other, so then only the best model keeps its own."""
    if len(lines) <= _MOST_BANDS:
        return lines
    best = next(iter(lines))
    return {name: line if name == best else Line(line.x, line.y) for name, line in lines.items()}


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


def _series(report: ReportContext, model: str, line: Line) -> Curve:
    kept, style = _defined(line), line_styles(report.record)[model]
    return Curve(text.shorten(model), style, kept.x, kept.y, kept.low, kept.high, model=model)


def _guide(name: str, x: Sequence[float], y: Sequence[float], style: LineStyle = GUIDE) -> Curve:
    return Curve(name, style, x, y, form="guide")
