"""Charts on two axes: ROC, PR, calibration, gains, lift, decision and learning curves."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from mlaudit.messages import InputError
from mlaudit.report import text
from mlaudit.report.charts.shapes import GREY, GUIDE, Axis, Curves, Series, Style, styles
from mlaudit.report.view import Outcomes, View
from mlaudit.stats.results import Line

if TYPE_CHECKING:
    from mlaudit.audit.record import Part

MOST_CURVES = 10
_MOST_WITH_INTERVALS = 3
_MOST_BANDS = 2
_UNIT = (0.0, 1.0)


def roc(view: View) -> Curves:
    series = _overlay(view, "roc", "roc_auc")
    return Curves(
        view.say("chart.roc.title" if view.binary else "chart.roc.macro"),
        _caption(view, "roc", "roc"),
        Axis.around(view.say("chart.roc.x"), _UNIT, percent=True),
        Axis.around(view.say("chart.roc.y"), _UNIT, percent=True),
        [*series, _guide(view.say("chart.guessing"), _UNIT, _UNIT)],
    )


def pr(view: View) -> Curves:
    series = _overlay(view, "pr", "average_precision")
    chance = view.chance("average_precision", view.part) or 0.0
    return Curves(
        view.say("chart.pr.title" if view.binary else "chart.pr.macro"),
        _caption(view, "pr", "pr"),
        Axis.around(view.metric("recall"), _UNIT, percent=True),
        Axis.around(view.metric("precision"), _UNIT, percent=True),
        [*series, _guide(view.say("chart.guessing"), _UNIT, (chance, chance))],
    )


def _overlay(view: View, kind: str, area: str) -> list[Series]:
    """Each model's ROC or PR curve, with its area and the point where its threshold puts it."""
    series = []
    for name, line in _with_few_bands(_drawable(view, kind, needs="scores")).items():
        part = view.contenders[name]
        # On a ROC curve, tied rows enter together along the straight line between two cuts.
        drawn = _series(view, name, line if kind == "roc" else _steps(line))
        figure = view.cell(part.metrics[area]).text
        series.append(replace(drawn, figure=figure, mark=_operating_point(view, part, kind)))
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


def _operating_point(view: View, part: Part, kind: str) -> tuple[float, float] | None:
    if not view.binary:
        return None
    tn, fp, fn, tp = Outcomes.of(part)
    if kind == "roc":
        return (fp / (fp + tn), tp / (tp + fn)) if fp + tn and tp + fn else None
    return (tp / (tp + fn), tp / (tp + fp)) if tp + fn and tp + fp else None


def calibration(view: View) -> Curves:
    found = _drawable(view, "calibration", needs="probabilities", most=_MOST_WITH_INTERVALS)
    series = [
        replace(_series(view, name, each.reliability), form="dots") for name, each in found.items()
    ]
    kind = "calibration" if view.binary else "confidence"
    return Curves(
        view.say("chart.calibration.title"),
        _caption(view, kind, "calibration", most=_MOST_WITH_INTERVALS),
        Axis.around(view.say(f"chart.{kind}.x"), _UNIT, percent=True),
        Axis.around(view.say(f"chart.{kind}.y"), _UNIT, percent=True),
        [*series, _guide(view.say("chart.calibration.ideal"), _UNIT, _UNIT)],
    )


def gains(view: View) -> Curves:
    found = _drawable(view, "gains", needs="binary_scores")
    series = [
        _series(view, name, Line([0.0, *each.share], [0.0, *each.captured]))
        for name, each in found.items()
    ]
    name, best = next(iter(found.items()))
    share, captured = best.share[1], best.captured[1]
    example = view.say(
        "chart.gains.example",
        model=name,
        share=text.percent(share),
        captured=text.percent(captured),
    )
    return Curves(
        view.say("chart.gains.title"),
        view.join([example, _caption(view, "gains", "gains")]),
        Axis.around(view.say("chart.gains.x"), _UNIT, percent=True),
        Axis.around(view.say("chart.gains.y"), _UNIT, percent=True),
        [*series, _guide(view.say("chart.guessing"), _UNIT, _UNIT)],
    )


def lift(view: View) -> Curves:
    found = _drawable(view, "gains", needs="binary_scores")
    tenths = [float(tenth) for tenth in range(1, 11)]
    series = [
        replace(_series(view, name, Line(tenths, each.lift)), form="dots")
        for name, each in found.items()
    ]
    return Curves(
        view.say("chart.lift.title"),
        _caption(view, "lift", "gains"),
        Axis.around(view.say("chart.lift.x"), tenths, steps=9),
        Axis.around(view.say("chart.lift.y"), [0.0, 1.0, *(y for s in series for y in s.y)]),
        [*series, _guide(view.say("chart.guessing"), (1.0, 10.0), (1.0, 1.0))],
    )


def decision(view: View) -> Curves:
    found = _drawable(view, "decision_curve", needs="binary_probabilities")
    series = [
        _series(view, name, Line(each.thresholds, each.net_benefit)) for name, each in found.items()
    ]
    first = next(iter(found.values()))
    # Losses run to minus infinity; only whether a curve is under zero matters.
    top = max(view.prevalence, 1e-6)
    return Curves(
        view.say("chart.decision.title"),
        _caption(view, "decision", "decision_curve"),
        Axis.around(view.say("chart.decision.x"), _UNIT, percent=True),
        Axis.around(view.say("chart.decision.y"), (-top / 10, top), steps=7),
        [
            *series,
            _guide(view.say("chart.decision.all"), first.thresholds, first.flag_all),
            _guide(view.say("chart.decision.none"), _UNIT, (0.0, 0.0), GREY),
        ],
    )


def learning_curve(view: View) -> Curves:
    found = view.record.learning_curve
    if found is None:
        raise InputError("chart.missing.learning_curve")
    y, low, high = ([getattr(s, end) for s in found.scores] for end in ("value", "low", "high"))
    line = Line([float(rows) for rows in found.rows], y, low, high)
    key = "chart.learning_curve.helps" if found.more_rows_help else "chart.learning_curve.flat"
    gain = view.inline(view.cell(found.gain, signed=True))
    return Curves(
        view.say("chart.learning_curve.title"),
        view.say(key, gain=gain, metric=found.metric),
        Axis.around(view.say("chart.learning_curve.x"), [0.0, *line.x]),
        Axis.around(view.metric(found.metric), [*y, *low, *high]),
        [replace(_series(view, found.model, line), form="dots")],
    )


def _drawable(view: View, field: str, *, needs: str, most: int = MOST_CURVES) -> dict[str, Any]:
    """One field of ``Part``, for the best few models that have it."""
    if needs.startswith("binary_") and not view.binary:
        raise InputError("chart.missing.binary", classes=len(view.classes))
    found = [
        (name, value) for name, part in view.contenders.items() if (value := getattr(part, field))
    ]
    if not found and sum(sum(row) > 0 for row in view.part.confusion) < 2:
        raise InputError("chart.missing.one_class")
    if not found:
        raise InputError(
            f"chart.missing.{needs.removeprefix('binary_')}", models=list(view.contenders)
        )
    return dict(found[:most])


def _caption(view: View, kind: str, field: str, most: int = MOST_CURVES) -> str:
    lacking = [name for name, part in view.contenders.items() if not getattr(part, field)]
    able = len(view.contenders) - len(lacking)
    output = "probabilities" if field in ("calibration", "decision_curve") else "scores"
    return view.join(
        [
            view.say(f"chart.{kind}.caption", level=view.level),
            view.say("chart.best_few", shown=most, total=able) if able > most else "",
            view.say(f"chart.lacking.{output}", models=lacking) if lacking else "",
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


def _series(view: View, model: str, line: Line) -> Series:
    kept, look = _defined(line), styles(view.record)[model]
    return Series(text.shorten(model), look, kept.x, kept.y, kept.low, kept.high, model=model)


def _guide(name: str, x: Sequence[float], y: Sequence[float], style: Style = GUIDE) -> Series:
    return Series(name, style, x, y, form="guide")
