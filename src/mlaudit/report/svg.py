"""Path data for the page's curves, on a square that CSS stretches to fit."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from mlaudit.report.charts.shapes import Curve, CurveChart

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
