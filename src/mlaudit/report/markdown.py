"""A short report that suits a pull-request comment."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from mlaudit.report import methods, tables, verdict
from mlaudit.report.charts import intervals, matrix
from mlaudit.report.drivers import driver_sentences
from mlaudit.report.text import printable, split_code
from mlaudit.report.view import View

if TYPE_CHECKING:
    from mlaudit.audit.record import Record
    from mlaudit.report.charts.shapes import Intervals

# Markup anywhere; an underscore outside a word; what GitHub turns into a link or an emoji.
_MARKUP = re.compile(
    r"[\\`*\[\]<>|$~&#]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[\w+-]+:)|(?<=www)\.|(?<=-)-(?=-)"
)
_LIST_MARK = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= |$))")


def render_markdown(record: Record, lang: str) -> str:
    view = View(record, lang)
    summary = verdict.summarise(view)
    blocks = [
        f"## {escape(summary.headline)}",
        escape(view.join(summary.evidence)),
        escape(view.join(summary.advice)),
        *_findings(view, "blocking"),
        escape(view.join([verdict.task_sentence(view), verdict.metric_reason(view)])),
        *_intervals(view, intervals.leaderboard(view), verdict.ranked_by(view)),
        *map(escape, verdict.failure_sentences(view)),
        *_errors(view, summary.advice),
        escape(view.join(driver_sentences(view))),
        *_findings(view, "warning", "note"),
        escape(view.say("report.findings.caveat")),
        *_folded(view.say("report.section.metrics"), _metrics(view)),
        *_folded(view.say("report.section.subgroups"), _subgroups(view)),
        *_folded(view.say("report.section.methods"), _methods(view)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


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


def _table(headers: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [[escape(cell) for cell in row] for row in (headers, *rows)]
    lines.insert(1, ["---"] * len(lines[0]))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _figures(view: View, table: tables.Table) -> str:
    return _table(
        (header.text for header in table.headers),
        ([name.text, *map(view.inline, cells)] for name, *cells in table.rows),
    )


def _intervals(view: View, chart: Intervals, note: str = "") -> list[str]:
    rows = ([row.name, *map(view.inline, row.cells), row.tag] for row in chart.rows)
    return [
        f"### {escape(chart.title)}",
        escape(note),
        _table([chart.subject, *chart.headers, ""], rows),
    ]


def _findings(view: View, *severities: str) -> list[str]:
    return [
        f"> **{escape(view.say('report.labelled', label=told.label, text=told.title))}**\n>\n"
        f"> {view.join([escape(told.text), _with_code(told.remedy)])}"
        for told in view.findings
        if told.severity in severities
    ]


def _errors(view: View, already_said: list[str]) -> list[str]:
    if not view.binary:
        mixups = tables.mixup_table(view)
        title = f"### {escape(view.say('report.mixups.title'))}"
        return [title, _figures(view, mixups)] if mixups.rows else []
    chart = matrix.confusion(view)
    rule = [s for s in verdict.threshold_sentences(view, view.model) if s not in already_said]
    headers = [view.say("report.predicted_as", label=label) for label in chart.classes]
    rows = (
        [
            view.say("report.truly", label=label),
            *(
                view.say("report.labelled", label=name, text=n)
                for n, name in zip(*cells, strict=True)
            ),
        ]
        for label, *cells in zip(chart.classes, chart.counts, chart.names, strict=True)
    )
    note = view.join([chart.caption, *rule, verdict.threshold_origin(view, view.model)])
    return [f"### {escape(chart.title)}", _table(["", *headers], rows), escape(note)]


def _metrics(view: View) -> list[str]:
    figures = [_figures(view, table) for table in tables.metric_tables(view)]
    return [escape(tables.metrics_caption(view)), *figures]


def _subgroups(view: View) -> list[str]:
    charts = [intervals.subgroups(view, [breakdown]) for breakdown in view.record.subgroups]
    return [block for chart in charts for block in _intervals(view, chart)]


def _methods(view: View) -> list[str]:
    facts = (view.say("report.labelled", label=k, text=v) for k, v in methods.provenance(view))
    return [
        escape(methods.methods_paragraph(view)),
        # Indented rather than fenced, since no text can close an indent.
        f"    {printable(methods.command(view))}",
        "\n".join(f"- {escape(fact)}" for fact in facts),
    ]


def _folded(title: str, blocks: list[str]) -> list[str]:
    return [f"<details><summary>{title}</summary>", *blocks, "</details>"] if blocks else []
