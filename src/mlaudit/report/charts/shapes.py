"""What a chart shows, apart from the medium: the page and matplotlib both draw these."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from mlaudit.report.text import HUGE

if TYPE_CHECKING:
    from mlaudit.audit.record import Record
    from mlaudit.core.records import Estimate
    from mlaudit.report.blocks import TableCell

MOST_CURVES = 10
_TINY = 1e-6
# Okabe and Ito's colour-blind-safe set without its faint yellow, and four of Paul Tol's. The last
# three are dashed, since no ten colours are distinct to every reader.
_COLOURS = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#332288", "#d55e00", "#56b4e9",
    "#882255", "#999933", "#663333",
)  # fmt: skip
_SOLID = 7
_DASHES = ((4, 2), (1, 1.5), (5, 1.5, 1, 1.5))


class LineStyle(NamedTuple):
    colour: str
    dashes: tuple[float, ...] = ()
    """Lengths of dashes and gaps, in line widths."""


GREY = LineStyle("#7b8594")
GUIDE = LineStyle(GREY.colour, (4, 4))


def line_styles(record: Record) -> dict[str, LineStyle]:
    """Each model's style, in the order given. The best, which are drawn together, go first."""
    styles = dict.fromkeys(record.models, GREY)
    real = [name for name, model in record.models.items() if not model.baseline]
    if len(real) > MOST_CURVES:
        drawn = [name for name in record.verdict.ranking if name in real][:MOST_CURVES]
        real.sort(key=lambda name: name not in drawn)
    for index, name in enumerate(real):
        dashes = () if index < _SOLID else _DASHES[(index - _SOLID) % len(_DASHES)]
        styles[name] = LineStyle(_COLOURS[index % len(_COLOURS)], dashes)
    return styles


class Axis(NamedTuple):
    """Evenly spaced ticks, the first and last of which are the limits."""

    label: str
    ticks: list[float]
    labels: list[str]
    percent: bool = False
    log: bool = False
    """Ticks and points are given as powers of ten."""

    @classmethod
    def around(
        cls,
        label: str,
        values: Iterable[float],
        *,
        steps: int = 5,
        percent: bool = False,
        noise: float = 1e-9,
    ) -> Axis:
        """The tightest round ticks that take in the finite ``values`` in at most ``steps``.

        Values that differ by less than ``noise`` count as one.
        """
        finite = [value for value in values if math.isfinite(value)] or [0.0, 1.0]
        low, high = min(finite), max(finite)
        if high - low < noise:
            low, high = min(low, 0.0), max(high, 1.0)
        power = math.floor(math.log10((high - low) / steps))
        for step in (factor * 10.0**power for factor in (1, 2, 5, 10, 20)):
            first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
            if last - first <= steps:
                break
        ticks = [index * step for index in range(first, last + 1)]
        places = -math.floor(math.log10(step) + 1e-9)
        spec = f".{max(places - 2, 0)}%" if percent else f",.{max(places, 0)}f"
        if not _TINY < (size := max(-low, high)) < HUGE:
            spec = f".{max(math.floor(math.log10(size)) + places + 1, 6)}g"
        return cls(label, ticks, [format(tick, spec) for tick in ticks], percent)

    def place(self, value: float) -> float:
        """0 at the first tick and 1 at the last."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def clip(self, value: float) -> float:
        return min(max(value, self.ticks[0]), self.ticks[-1])


Form = Literal["line", "dots", "columns", "guide"]


@dataclass(frozen=True)
class Curve:
    """Points joined by straight lines. ``low`` and ``high`` are a band, or bars under dots."""

    name: str
    style: LineStyle
    x: Sequence[float]
    y: Sequence[float]
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    form: Form = "line"
    figure: str = ""
    """The number that the legend gives beside the name."""
    interval: str = ""
    """That number's, in words."""
    mark: tuple[float, float] | None = None
    """Where the model stands at its threshold."""
    model: str | None = None
    widths: Sequence[float] = ()
    """Of columns, which are centred on ``x``."""
    point_names: Sequence[str] = ()
    """What to call each ``x``, where its number would say little."""


class Region(NamedTuple):
    """The part of the x axis from ``start`` on, or up to it. With a NaN ``start`` it is empty."""

    name: str
    start: float
    below: bool = False
    margin: float = 0.0
    """How far it reaches past ``start``, to take in a column that is centred there."""

    def ends(self, axis: Axis) -> tuple[float, float]:
        first, last = axis.ticks[0], axis.ticks[-1]
        if math.isnan(self.start):
            return (first, first) if self.below else (last, last)
        if self.below:
            return first, axis.clip(self.start + self.margin)
        return axis.clip(self.start - self.margin), last


@dataclass(frozen=True)
class CurveChart:
    title: str
    caption: str
    x: Axis
    y: Axis
    series: list[Curve]
    """The most important first."""
    kind: str = ""
    """Set where the page's script can read out a point's threshold."""
    legend_title: str = ""
    """What the figures in the legend are."""
    region: Region | None = None


@dataclass(frozen=True)
class IntervalRow:
    name: str
    style: LineStyle
    estimate: Estimate
    cells: list[TableCell]
    """The estimate in words, then whatever else the headers promise."""
    dots: Sequence[float] = ()
    tag: str = ""
    strong: bool = False


@dataclass(frozen=True)
class IntervalChart:
    """Estimates on a shared axis, one to a row."""

    title: str
    caption: str
    subject: str
    """What the rows are."""
    headers: list[str]
    axis_label: str
    rows: list[IntervalRow]
    reference: float | None = None
    steps: int = 6

    @cached_property
    def axis(self) -> Axis:
        values = [] if self.reference is None else [self.reference]
        for row in self.rows:
            values += [row.estimate.value, row.estimate.low, row.estimate.high, *row.dots]
        return Axis.around(self.axis_label, values, steps=self.steps)


@dataclass(frozen=True)
class MatrixChart:
    """Rows are true classes and columns predicted ones."""

    title: str
    caption: str
    x_label: str
    y_label: str
    classes: list[str]
    columns: list[str]
    """The classes again, and then "no answer" if some rows have none."""
    counts: list[list[str]]
    shares: list[list[float]]
    """Each count over all the rows of its true class."""
    total_label: str
    totals: list[str]
    names: list[list[str]] = field(default_factory=list)
    """In a binary task, what each cell is called."""

    @staticmethod
    def shade(share: float) -> float:
        """A cell's opacity: rare errors stay visible, and dark text stays readable."""
        return 0.55 * math.sqrt(share)


Chart = CurveChart | IntervalChart | MatrixChart
