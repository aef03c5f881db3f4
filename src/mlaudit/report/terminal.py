"""The short summary that a run prints."""

from __future__ import annotations

from typing import TYPE_CHECKING, TextIO

from mlaudit.report import blocks, tables
from mlaudit.report.charts.shapes import IntervalChart
from mlaudit.report.context import ReportContext
from mlaudit.report.sections import contents
from mlaudit.report.text import printable
from mlaudit.report.verdict import with_alerts_first

if TYPE_CHECKING:
    from collections.abc import Sequence

    from mlaudit.audit.record import Record
    from mlaudit.messages import Message

_STATUS_STYLES = {"untrusted": "red", "lost": "red", "winner": "green", "single": "green"}
_STATUS_STYLES |= dict.fromkeys(
    ["no_skill", "inverted", "fallen", "moved", "possible_leak", "no_gain"], "yellow"
)
_SEVERITY_STYLES = {"blocking": "bold red", "warning": "bold yellow", "note": "bold"}
_WIDEST = 100


def print_summary(
    record: Record, lang: str, *, file: TextIO | None = None, files: Sequence[Message] = ()
) -> None:
    """Print the verdict, leaderboard and findings. ``files`` says what was written where."""
    report = ReportContext(record, lang, "terminal")
    printer = _Printer(report, file)
    for place, (_, content) in enumerate(contents(report)):
        for index, block in enumerate(with_alerts_first(report, content)):
            is_caption = isinstance(block, blocks.Paragraph) and block.role == "caption"
            stands_apart = is_caption or isinstance(block, blocks.FindingText)
            if place > 0 and (index == 0 or stands_apart):
                printer.console.line()
            printer.draw(block)
            if report.alerts and block is report.alerts[-1]:
                printer.console.line()
    if files:
        printer.console.line()
    for message in files:
        printer.write(report.render(message), whole=True)


class _Printer:
    """A console on which every string is plain text that its encoding can carry."""

    def __init__(self, report: ReportContext, file: TextIO | None) -> None:
        from rich.console import Console

        self.report = report
        self.console = Console(file=file, markup=False, emoji=False, highlight=False)
        self.console.width = min(self.console.width, _WIDEST)

    def draw(self, block: blocks.Block) -> None:
        match block:
            case blocks.Heading(words):
                self.write(words, "bold")
            case blocks.Paragraph(words, "headline"):
                self.write(words, f"bold {_STATUS_STYLES.get(self.report.badge, '')}")
            case blocks.Paragraph(words, role):
                self.write(words, "red" if role == "failure" else "")
            case IntervalChart(title, rows=rows):
                self.write(title, "bold")
                self.table(block, bold=[index for index, row in enumerate(rows) if row.strong])
            case blocks.TextTable():
                self.table(block, bold=[])
            case blocks.FindingText(severity, label, title, words, remedy):
                self.write(self.report.labelled(label, title), _SEVERITY_STYLES[severity])
                self.write(words)
                self.write(remedy, "cyan", whole=True)
            case blocks.Command(line):
                self.write(line, "cyan", whole=True)
            case blocks.LabelledList(items):
                for item in items:
                    self.write(self.report.labelled(*item))

    def write(self, words: str, style: str = "", *, whole: bool = False) -> None:
        """Print a paragraph. ``whole`` adds no line breaks, so flags and paths can be pasted."""
        # rich breaks lines at spaces, which Chinese lacks; logs are better left unbroken too.
        unbroken = whole or self.report.lang == "zh" or not self.console.is_terminal
        if words:
            self.console.print(self.plain(words), style=style, soft_wrap=unbroken)

    def table(self, block: blocks.TextTable | IntervalChart, bold: list[int]) -> None:
        from rich.table import Table

        headers, *rows = tables.as_text(self.report, block)
        table = Table(box=None, pad_edge=False, header_style="dim")
        for header in headers:
            table.add_column(self.plain(header), overflow="fold")
        for index, row in enumerate(rows):
            table.add_row(*map(self.plain, row), style="bold" if index in bold else "")
        self.console.print(table)

    def plain(self, words: str) -> str:
        encoding = self.console.encoding
        return printable(words).encode(encoding, "backslashreplace").decode(encoding)
