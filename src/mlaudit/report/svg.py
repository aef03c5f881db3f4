"""Path data for the page's curves, on a square that CSS stretches to fit."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from mlaudit.report.charts.shapes import Axis, Curve, CurveChart
from mlaudit.report.text import printable

SIDE = 1000
Point = tuple[int, int]


def points(chart: CurveChart, x: Sequence[float], y: Sequence[float]) -> list[Point]:
    """From the top left corner, as SVG counts."""
    return [
        (round(SIDE * chart.x.place(across)), round(SIDE * (1 - chart.y.place(up))))
        for across, up in zip(x, y, strict=True)
    ]


def line(chart: CurveChart, series: Curve) -> str:
    return _path(points(chart, series.x, series.y))


def band(chart: CurveChart, series: Curve) -> str:
    lower, upper = (points(chart, series.x, ends) for ends in (series.low, series.high))
    return _path([*upper, *reversed(lower)]) + "z"


def bars(chart: CurveChart, series: Curve) -> str:
    lower, upper = (points(chart, series.x, ends) for ends in (series.low, series.high))
    return "".join(map(_path, zip(lower, upper, strict=True)))


def dots(chart: CurveChart, series: Curve) -> str:
    """Lines of no length, whose round caps stay round however the square is stretched."""
    return "".join(f"M{x} {y}h0" for x, y in points(chart, series.x, series.y))


def columns(chart: CurveChart, series: Curve) -> str:
    """One outline round all the columns, which runs along the floor between them."""
    x: list[float] = []
    y: list[float] = []
    for centre, height, width in zip(series.x, series.y, series.widths, strict=True):
        x += [centre - width / 2] * 2 + [centre + width / 2] * 2
        y += [0.0, height, height, 0.0]
    return _path(points(chart, x, y))


def readings(chart: CurveChart, series: Curve) -> list[list[float | str]]:
    """The points that the reader can point at: x, y, and any name for the x."""
    labels = series.point_names or [""] * len(series.x)
    return [
        [_rounded(x, chart.x), _rounded(y, chart.y), *([printable(label)] if label else [])]
        for x, y, label in zip(series.x, series.y, labels, strict=True)
        if (label or not series.point_names) and chart.y.clip(y) == y
    ]


def _rounded(value: float, axis: Axis) -> float:
    """To two more places than a read-out shows, whatever the axis's scale."""
    return round(value, 5 - math.floor(math.log10(axis.ticks[-1] - axis.ticks[0])))


def _path(corners: Iterable[Point]) -> str:
    """Relative moves, which are half the size of absolute ones."""
    moves: list[str] = []
    last = (0, 0)
    for x, y in corners:
        if not moves:
            moves.append(f"M{x} {y}")
        elif (x, y) != last:
            moves.append(f"l{x - last[0]} {y - last[1]}")
        last = (x, y)
    return "".join(moves)
