"""What a section is made of: blocks, already in words, which each medium draws its own way."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from mlaudit.report.charts.shapes import CurveChart, IntervalChart, MatrixChart


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    text: str
    role: Literal["body", "headline", "caption", "aside", "failure", "paper"] = "body"
    term: str = ""
    """What the text explains; the page puts it first, in bold."""


class TableCell(NamedTuple):
    """A figure and its small print."""

    text: str
    detail: str = ""
    strong: bool = False


TableRow = Iterable[TableCell | str]


class TextTable:
    """The first cell of a row names it. A cell with no small print may be given as its text."""

    def __init__(self, headers: TableRow, rows: Iterable[TableRow], css_class: str = "") -> None:
        self.headers, *self.rows = (
            [TableCell(cell) if isinstance(cell, str) else cell for cell in row]
            for row in (headers, *rows)
        )
        self.css_class = css_class


class FindingText(NamedTuple):
    severity: str
    label: str
    title: str
    text: str
    remedy: str


class Command(NamedTuple):
    """A line that the reader may paste."""

    text: str


class LabelledList(NamedTuple):
    items: list[tuple[str, str]]


class ChartGrid(NamedTuple):
    """Charts side by side."""

    charts: list[CurveChart]


class HtmlTemplate(NamedTuple):
    """A file in ``templates/``, which gets ``values`` under that name."""

    file: str
    values: Mapping[str, object]


class ModelPicker(NamedTuple):
    """The same blocks for each of several models, of which the page shows one at a time."""

    panels: Mapping[str, list[Block]]
    """By model. The first is shown until the reader picks another."""
    controls: list[Block]
    """Beside the picker, and shared by the panels."""


TextBlock = Heading | Paragraph | TextTable | IntervalChart | FindingText | Command | LabelledList
"""What every medium can draw. Markdown and the terminal leave out the other blocks."""
Block = TextBlock | ChartGrid | MatrixChart | HtmlTemplate | ModelPicker
