"""Draws a chart's shape on matplotlib axes, leaving the user's global settings alone."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from matplotlib.colors import to_rgba

from mlaudit.report import text
from mlaudit.report.charts.fonts import make_legible
from mlaudit.report.charts.shapes import (
    GUIDE,
    Axis,
    Chart,
    Curve,
    CurveChart,
    IntervalChart,
    LineStyle,
    MatrixChart,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RIGHT, _WRONG = "#0072b2", "#d55e00"
_LONGEST_NAME = 32
_LONGEST_TITLE = 64
_MOST_IN_LEGEND = 5


def draw(chart: Chart, ax: Axes | None, lang: str) -> Axes:
    own = ax is None
    if ax is None:
        # Through pyplot, so that notebooks and plt.show() display the figure.
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=_size(chart), layout="constrained")[1]
    if isinstance(chart, CurveChart):
        _curves(chart, ax, legend_outside=own and _is_crowded(chart))
    elif isinstance(chart, IntervalChart):
        _intervals(chart, ax)
    else:
        _matrix(chart, ax)
    ax.set_title(text.shorten(chart.title, _LONGEST_TITLE), loc="left")
    make_legible(ax, lang)
    return ax


def _is_crowded(chart: CurveChart) -> bool:
    return len(chart.series) > _MOST_IN_LEGEND


def _size(chart: Chart) -> tuple[float, float]:
    """In inches."""
    if isinstance(chart, CurveChart):
        return (9.6 if _is_crowded(chart) else 5.6), 5.0
    if isinstance(chart, IntervalChart):
        return 8.0, 1.4 + 0.36 * len(chart.rows)
    side = max(5.0, 2.0 + 0.32 * len(chart.classes))
    return side + 1, side


def _line(style: LineStyle) -> dict[str, Any]:
    return {"color": style.colour, "linestyle": (0, style.dashes) if style.dashes else "-"}


def _scale(ax: Axes, which: str, axis: Axis) -> None:
    margin = (axis.ticks[-1] - axis.ticks[0]) / 50
    limits = axis.ticks[0] - margin, axis.ticks[-1] + margin
    drawn = ax.xaxis if which == "x" else ax.yaxis
    drawn.set_ticks(axis.ticks, axis.labels)
    drawn.grid(True, alpha=0.3, linewidth=0.6)
    ax.set(**{f"{which}lim": limits, f"{which}label": axis.label})
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)


def _curves(chart: CurveChart, ax: Axes, *, legend_outside: bool) -> None:
    handles = [
        _series(series, ax, layer=3 - rank / len(chart.series))
        for rank, series in enumerate(chart.series)
    ]
    names = text.shorten_all((series.name for series in chart.series), _LONGEST_NAME)
    labels = [
        f"{name}  {series.figure}".rstrip() + (f" ({series.interval})" if series.interval else "")
        for name, series in zip(names, chart.series, strict=True)
    ]
    if chart.region:
        ends = chart.region.ends(chart.x)
        handles.append(ax.axvspan(*ends, color=GUIDE.colour, alpha=0.13, lw=0))
        ax.axvline(ends[chart.region.below], color="black", linewidth=1.2, zorder=4)
        labels.append(chart.region.name)
    _scale(ax, "x", chart.x)
    _scale(ax, "y", chart.y)
    beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    ax.legend(
        handles,
        labels,
        title=chart.legend_title,
        alignment="left",
        fontsize="small",
        title_fontsize="small",
        frameon=False,
        **(beside if legend_outside else {}),
    )


def _series(series: Curve, ax: Axes, layer: float) -> Any:
    """Returns its handle for the legend."""
    colour = series.style.colour
    if series.form == "columns":
        return ax.bar(series.x, series.y, series.widths, color=colour, alpha=0.5, zorder=layer)
    (line,) = ax.plot(
        series.x,
        series.y,
        **_line(series.style),
        linewidth=1.0 if series.form == "guide" else 1.8,
        marker="o" if series.form == "dots" else "",
        markersize=4,
        zorder=layer,
    )
    if series.low and series.form == "dots":
        ax.vlines(series.x, series.low, series.high, color=colour, alpha=0.5, linewidth=1.2)
    elif series.low:
        ax.fill_between(series.x, series.low, series.high, color=colour, alpha=0.13, lw=0)
    if series.mark:
        ax.scatter(*series.mark, s=55, color=colour, edgecolors="white", zorder=layer + 1)
    return line


def _intervals(chart: IntervalChart, ax: Axes) -> None:
    for position, row in enumerate(chart.rows):
        colour, estimate = row.style.colour, row.estimate
        if not math.isnan(estimate.low + estimate.high):
            ends = chart.axis.clip(estimate.low), chart.axis.clip(estimate.high)
            ax.hlines(position, *ends, color=colour, linewidth=5, alpha=0.35)
        if row.dots:
            heights = [position] * len(row.dots)
            ax.scatter(row.dots, heights, s=16, facecolors="none", edgecolors=colour)
        ax.scatter(estimate.value, position, s=55, color=colour, edgecolors="white", zorder=3)
    if chart.reference is not None:
        ax.axvline(chart.reference, **_line(GUIDE), linewidth=1)
    positions = range(len(chart.rows))
    ax.set_yticks(positions, text.shorten_all((row.name for row in chart.rows), _LONGEST_NAME))
    ax.set_ylim(len(chart.rows) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    _scale(ax, "x", chart.axis)
    for position, row in enumerate(chart.rows):
        ax.text(1.02, position, row.cells[0].text, va="center", transform=ax.get_yaxis_transform())


def _matrix(chart: MatrixChart, ax: Axes) -> None:
    positions = range(len(chart.classes))
    colours = [
        [to_rgba(_RIGHT if i == j else _WRONG, chart.shade(share)) for j, share in enumerate(row)]
        for i, row in enumerate(chart.shares)
    ]
    ax.imshow(colours, interpolation="nearest")
    size = "medium" if len(positions) <= 12 else "x-small"
    for i in positions:
        for j in range(len(chart.columns)):
            if chart.names:
                ax.text(j, i, chart.counts[i][j], ha="center", va="bottom", fontsize="xx-large")
                ax.text(j, i + 0.05, chart.names[i][j], ha="center", va="top", fontsize="small")
            elif chart.shares[i][j]:
                ax.text(j, i, chart.counts[i][j], ha="center", va="center", fontsize=size)
        ax.text(
            1.02, i, chart.totals[i], va="center", size=size, transform=ax.get_yaxis_transform()
        )
    ax.text(1.02, 1.01, chart.total_label, va="bottom", size=size, transform=ax.transAxes)
    names = text.shorten_all(chart.columns, _LONGEST_NAME // 2 + 4)
    crowded = max(map(len, names)) * len(names) > 30
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(names)), names, fontsize=size, **(slant if crowded else {}))
    ax.set_yticks(positions, names[: len(positions)], fontsize=size)
    ax.set(xlabel=chart.x_label, ylabel=chart.y_label)
    ax.tick_params(length=0)
    ax.grid(False)
