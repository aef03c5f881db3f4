"""The distribution of scores by class, from the exact counts at the audit's thresholds."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mlaudit.report import text
from mlaudit.report.charts.curves import binary_cuts
from mlaudit.report.charts.shapes import GREY, Axis, Curve, CurveChart, Region
from mlaudit.report.context import ReportContext
from mlaudit.report.verdict import threshold_scale

if TYPE_CHECKING:
    from mlaudit.core.types import Floats, Ints

_MOST_BINS = 25
_TAIL, _LEAST_BULK = 0.025, 0.25
_MOST_SKEW = 20
_LEAST_SPAN, _SMALLEST_SCORE = 1e-13, 1e-300


class _Units(NamedTuple):
    """Scores are binned so that they rise toward the positive class, and perhaps as logarithms."""

    sign: int
    log: bool

    def spell(self, score: float) -> str:
        own = self.sign * score
        return text.exact(float(f"{10**own:.3g}" if self.log else f"{own:z.6g}"))


class _Bins(NamedTuple):
    edges: Floats
    starts: Ints
    """For each edge, the place among the ascending scores of the first that is not under it."""
    names: list[str]
    step: float
    """The width for which a bar's height is its share of the class."""


def distribution(report: ReportContext) -> CurveChart:
    cuts, threshold = binary_cuts(report), report.record.models[report.model].threshold
    scale = threshold_scale(threshold) if threshold else "score"
    values, at_least = np.array(cuts.thresholds[:0:-1]), np.array([cuts.tp[::-1], cuts.fp[::-1]])
    shares = at_least / at_least[:, :1]
    discrete = cuts.complete and _is_discrete(values)
    log = scale != "probability" and not discrete and _is_skewed(values, shares)
    units = _Units(-1 if scale == "low_score" else 1, log)
    scores = units.sign * (np.log10(values) if log else values)
    if discrete:
        bins = _by_value(scores, units)
    else:
        bins = _by_range(report, scores, _bulk(scores, shares), units, complete=cuts.complete)
    centres, widths = units.sign * (bins.edges[1:] + bins.edges[:-1]) / 2, np.diff(bins.edges)
    heights = -np.diff(shares[:, bins.starts]) * bins.step / widths
    negative, positive = report.classes
    series = [
        Curve(
            report.say("report.truly", label=label),
            style,
            centres.tolist(),
            own.tolist(),
            form="columns",
            widths=(widths * (0.8 if discrete else 1)).tolist(),
            point_names=bins.names,
        )
        for label, style, own in zip(
            (positive, negative), (report.styles[report.model], GREY), heights, strict=True
        )
    ]
    label, ends = report.say(f"chart.distribution.{scale}"), units.sign * bins.edges[[0, -1]]
    x = _powers_of_ten(label, ends) if log else _linear(label, ends, 6)
    y = Axis.around(report.say("chart.distribution.y"), [0.0, heights.max()], percent=True)
    region = _flagged(report, units, margin=bins.step / 2 if discrete else 0.0)
    outside = at_least[:, 0].sum() + np.diff(at_least[:, bins.starts]).sum()
    caption = report.join(
        report.say("chart.distribution.caption"),
        "" if np.allclose(widths, bins.step) else report.say("chart.distribution.uneven"),
        report.say("chart.distribution.outside", share=text.percent(outside / at_least[:, 0].sum()))
        if bins.starts[0] or bins.starts[-1] < len(scores)
        else "",
    )
    title = report.say("chart.distribution.title", model=report.short_name(report.model))
    return CurveChart(title, caption, x, y, series, region=region)


def _flagged(report: ReportContext, units: _Units, margin: float) -> Region | None:
    """From the printed threshold, or from the first flagged score if that has its own column."""
    cuts = binary_cuts(report)
    if cuts.chosen is None:
        return None
    start = cuts.thresholds[cuts.chosen]
    if math.isfinite(report.shown_threshold) and not margin:
        start = report.shown_threshold
    if units.log:
        start = -math.inf if start <= 0 else math.log10(start)
    return Region(report.say("chart.distribution.flagged"), start, units.sign < 0, margin)


def _is_discrete(scores: Floats) -> bool:
    """Few enough values, far enough apart, for each to have a bar of its own."""
    gaps = np.abs(np.diff(scores))
    return bool(not len(gaps) or gaps.sum() <= 2 * _MOST_BINS * gaps.min())


def _is_skewed(values: Floats, shares: Floats) -> bool:
    """Like many a laboratory marker, whose logarithms lie much more evenly than its values."""
    if values.min() <= 0:
        return False
    median = values[np.count_nonzero(shares.mean(axis=0) >= 0.5) - 1]
    below, above = median - values.min(), values.max() - median
    return bool(above > _MOST_SKEW * below and values.max() > _MOST_SKEW * median)


def _linear(label: str, ends: Floats, steps: int) -> Axis:
    """Scores may be in any unit, so only a float's precision limits how close the ticks get."""
    noise = max(_LEAST_SPAN * np.abs(ends).max(), _SMALLEST_SCORE)
    return Axis.around(label, ends, steps=steps, noise=noise)


def _powers_of_ten(label: str, ends: Floats) -> Axis:
    first, last = math.floor(ends.min()), math.ceil(ends.max())
    step = math.ceil((last - first) / 5)
    powers = range(first, last + step, step)
    return Axis(label, [*map(float, powers)], [f"{10.0**power:,g}" for power in powers], log=True)


def _by_value(scores: Floats, units: _Units) -> _Bins:
    step = float(np.diff(scores).min()) if len(scores) > 1 else max(abs(scores[0]), 1.0) / 10
    # Empty bins fill the gaps, so that every bar is centred on its value.
    edges = np.column_stack([scores - step / 2, scores + step / 2]).ravel()
    edges = edges[np.r_[True, np.diff(edges) > step * 1e-6]]
    starts = np.searchsorted(scores, edges)
    labels = [units.spell(scores[a]) if a < b else "" for a, b in pairwise(starts)]
    return _Bins(edges, starts, labels, step)


def _bulk(scores: Floats, shares: Floats) -> tuple[float, float]:
    """The range to draw: all of it, unless a few outliers would squeeze the rest into a corner."""
    first = np.flatnonzero(shares[:, :-1].min(axis=0) >= 1 - _TAIL)[-1]
    last = min(int(np.count_nonzero(shares.max(axis=0) > _TAIL)), len(scores) - 1)
    for end in last, last - 1:
        if 0 < scores[end] - scores[first] < _LEAST_BULK * (scores[-1] - scores[0]):
            return scores[first], scores[end]
    return scores[0], scores[-1]


def _by_range(
    report: ReportContext,
    scores: Floats,
    ends: tuple[float, float],
    units: _Units,
    *,
    complete: bool,
) -> _Bins:
    edges = np.array(_linear("", np.array(ends), _MOST_BINS).ticks)
    step = float(edges[1] - edges[0])
    # Ticks are products, such as 3 * 0.1, which miss a score of 0.3 by a hair.
    edges = edges.round(3 - int(np.floor(np.log10(step))))
    if not complete:  # Counts are known only at the cuts, so the edges move to the nearest.
        inside = scores[(scores >= ends[0]) & (scores <= ends[1])]
        nearest = inside[np.abs(inside[:, None] - edges[1:-1]).argmin(axis=0)]
        kept = [ends[0]]
        for edge in nearest:
            if min(edge - kept[-1], ends[1] - edge) >= step / 2:
                kept.append(edge)
        edges = np.array([*kept, ends[1]])
    starts = np.searchsorted(scores, edges)
    if edges[-1] >= scores[-1]:
        starts[-1] = len(scores)
    labels = [report.span(*map(units.spell, pair[:: units.sign])) for pair in pairwise(edges)]
    return _Bins(edges, starts, labels, step)
