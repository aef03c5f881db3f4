"""The short summary that a run prints."""

from __future__ import annotations

import codecs
from typing import TYPE_CHECKING, TextIO

from mlaudit.report import text, verdict
from mlaudit.report.charts.intervals import leaderboard
from mlaudit.report.drivers import driver_sentences
from mlaudit.report.text import printable
from mlaudit.report.view import Outcomes, View

if TYPE_CHECKING:
    from pathlib import Path

    from mlaudit.audit.record import Record

__all__ = ["print_summary", "printable"]

_STATUS_STYLES = {"untrusted": "red", "no_skill": "yellow", "winner": "green", "single": "green"}
_SEVERITY_STYLES = {"blocking": "bold red", "warning": "bold yellow", "note": "bold"}
_WIDEST = 100


def print_summary(
    record: Record, lang: str, *, file: TextIO | None = None, written: Path | None = None
) -> None:
    """Print the verdict, leaderboard and findings. ``written`` is where the report went."""
    view = View(record, lang)
    screen = _Screen(view, file)
    summary = verdict.summarise(view)
    screen.write(summary.headline, f"bold {_STATUS_STYLES.get(view.status, '')}")
    screen.write(view.join(summary.evidence))
    screen.write(view.join(summary.advice))
    screen.gap()
    screen.write(verdict.task_sentence(view))
    for source in record.sources:
        if source.encoding and not codecs.lookup(source.encoding).name.startswith(
            ("utf-8", "ascii")
        ):
            screen.write(view.say("report.read_as", name=source.name, encoding=source.encoding))
    screen.gap()
    screen.leaderboard()
    for sentence in verdict.failure_sentences(view):
        screen.write(sentence, "red")
    if view.binary:
        screen.gap()
        counts = {key: text.count(n) for key, n in Outcomes.of(view.part)._asdict().items()}
        screen.write(view.say("report.outcomes", model=view.model, **counts))
        if view.weighted:
            screen.write(view.say("chart.confusion.weighted"))
        rule = verdict.threshold_sentences(view, view.model)
        screen.write(view.join([sentence for sentence in rule if sentence not in summary.advice]))
    if drivers := driver_sentences(view):
        screen.gap()
        screen.write(view.join(drivers))
    for told in view.findings:
        screen.gap()
        heading = view.say("report.labelled", label=told.label, text=told.title)
        screen.write(heading, _SEVERITY_STYLES[told.severity])
        screen.write(told.text)
        screen.write(told.remedy, "cyan", whole=True)
    if written is not None:
        screen.gap()
        screen.write(view.say("report.written", path=str(written)), whole=True)


class _Screen:
    """A console on which every string is plain text that its encoding can carry."""

    def __init__(self, view: View, file: TextIO | None) -> None:
        from rich.console import Console

        self.view = view
        self.console = Console(file=file, markup=False, emoji=False, highlight=False)
        self.console.width = min(self.console.width, _WIDEST)

    def plain(self, words: str) -> str:
        encoding = self.console.encoding
        return printable(words).encode(encoding, "backslashreplace").decode(encoding)

    def gap(self) -> None:
        self.console.line()

    def write(self, words: str, style: str = "", *, whole: bool = False) -> None:
        """Print a paragraph. ``whole`` adds no line breaks, so flags and paths can be pasted."""
        # rich breaks lines at spaces, which Chinese lacks; logs are better left unbroken too.
        unbroken = whole or self.view.lang == "zh" or not self.console.is_terminal
        if words:
            self.console.print(self.plain(words), style=style, soft_wrap=unbroken)

    def leaderboard(self) -> None:
        from rich.table import Table

        board = leaderboard(self.view)
        table = Table(box=None, pad_edge=False, header_style="dim")
        for header in [board.subject, *board.headers, ""]:
            table.add_column(self.plain(header), overflow="fold")
        for row in board.rows:
            cells = [row.name, *map(self.view.inline, row.cells), row.tag]
            table.add_row(*map(self.plain, cells), style="bold" if row.strong else "")
        self.write(verdict.ranked_by(self.view))
        self.console.print(table)
