"""A short report that suits a pull-request comment."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from mlaudit.report import blocks, tables
from mlaudit.report.charts.shapes import IntervalChart
from mlaudit.report.context import ReportContext
from mlaudit.report.sections import contents
from mlaudit.report.text import printable, split_code
from mlaudit.report.verdict import with_alerts_first

if TYPE_CHECKING:
    from mlaudit.audit.record import Record

# Markup anywhere; an underscore outside a word; what GitHub turns into a link or an emoji.
_MARKUP = re.compile(
    r"[\\`*\[\]<>|$~&#]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[\w+-]+:)|(?<=www)\.|(?<=-)-(?=-)"
)
_LIST_MARK = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= |$))")


def render_markdown(record: Record, lang: str) -> str:
    report = ReportContext(record, lang, "markdown")
    pieces = []
    for section, content in sorted(contents(report), key=lambda each: each[0].folded):
        drawn = [_draw(report, block) for block in with_alerts_first(report, content)]
        if section.folded:
            title = report.say(f"report.section.{section.name}")
            drawn = [f"<details><summary>{title}</summary>", *drawn, "</details>"]
        pieces += drawn
    return "\n\n".join(pieces) + "\n"


def _draw(report: ReportContext, block: blocks.Block) -> str:
    match block:
        case blocks.Heading(words):
            return f"### {escape(words)}"
        case blocks.Paragraph(words, role):
            return f"## {escape(words)}" if role == "headline" else escape(words)
        case IntervalChart(title) if title:
            return f"### {escape(title)}\n\n{_table(tables.as_text(report, block))}"
        case IntervalChart() | blocks.TextTable():
            return _table(tables.as_text(report, block))
        case blocks.FindingText(_, label, title, words, remedy):
            body = report.join(escape(words), _with_code(remedy))
            return f"> **{escape(report.labelled(label, title))}**\n>\n> {body}"
        case blocks.Command(line):
            # Indented rather than fenced, since no text can close an indent.
            return f"    {printable(line)}"
        case blocks.LabelledList(items):
            return "\n".join(f"- {escape(report.labelled(*item))}" for item in items)
    raise TypeError(block)


def escape(words: str) -> str:
    """Text that Markdown shows as it is, and that mentions nobody."""
    return _LIST_MARK.sub(r"\1\\\2", _escape_inline(printable(words).strip()))


def _escape_inline(words: str) -> str:
    # No backslash stops a mention; an invisible word joiner does.
    return _MARKUP.sub(r"\\\g<0>", words).replace("@", "@&#8288;")


def _with_code(words: str) -> str:
    """Flags go in code spans, where they read the same rendered or not."""
    first, *rest = split_code(words)
    pieces = [_LIST_MARK.sub(r"\1\\\2", _escape_inline(first))]
    for code, prose in zip(rest[::2], rest[1::2], strict=True):
        fence = "`" * (1 + max(map(len, re.findall("`+", code)), default=0))
        pieces += [fence, code, fence, _escape_inline(prose)]
    return "".join(pieces)


def _table(rows: list[list[str]]) -> str:
    lines = [[escape(cell) for cell in row] for row in rows]
    lines.insert(1, ["---"] * len(lines[0]))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
