"""The report as one offline HTML page, and as a notebook's display."""

from __future__ import annotations

import math
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from mlaudit.report import svg, text
from mlaudit.report.context import ReportContext
from mlaudit.report.sections import contents
from mlaudit.report.verdict import verdict_text

if TYPE_CHECKING:
    from mlaudit.audit.record import Record

_TEMPLATES = Path(__file__).with_name("templates")


def render_html(record: Record, lang: str) -> str:
    return _page(ReportContext(record, lang), embedded=False)


def render_notebook(record: Record, lang: str) -> str:
    """The verdict as plain HTML, which any viewer shows, over the page in a frame of its own."""
    report = ReportContext(record, lang)
    template = _environment().get_template("notebook.html")
    page = Markup(escape(_page(report, embedded=True)))
    return template.render(report=report, said=verdict_text(report), page=page)


def _page(report: ReportContext, *, embedded: bool) -> str:
    (_, header), *sections = contents(report)
    template = _environment().get_template("report.html")
    return template.render(
        report=report, say=report.say, embedded=embedded, header=header, sections=sections
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(flags=_mark_flags, at=_percent_along, paint=_paint)
    environment.tests["finite"] = math.isfinite
    environment.globals.update(asset=_asset, svg=svg, text=text)
    return environment


def _printable(value: Any) -> Any:
    return text.printable(value) if type(value) is str else value


def _asset(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))


def _mark_flags(words: str) -> Markup:
    """Flags as code, which keeps their spaces and stops a line from breaking between hyphens."""
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if place % 2 else piece
        for place, piece in enumerate(text.split_code(words))
    )


def _paint(colour: str) -> str:
    """A colour that the style sheet can replace in dark mode."""
    return f"var(--x{colour.removeprefix('#')},{colour})"


def _percent_along(share: float) -> str:
    return f"{min(max(share, 0), 1):.2%}"
