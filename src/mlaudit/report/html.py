"""The report as one offline HTML page, and as a notebook's display."""

from __future__ import annotations

import math
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from mlaudit.messages import InputError
from mlaudit.report import highlights, methods, svg, tables, text, verdict
from mlaudit.report.charts import CHARTS, intervals
from mlaudit.report.charts.shapes import Chart, styles
from mlaudit.report.view import Outcomes, View

if TYPE_CHECKING:
    from mlaudit.audit.record import Record

_TEMPLATES = Path(__file__).with_name("templates")


def render_html(record: Record, lang: str) -> str:
    return _page(View(record, lang), embedded=False)


def render_notebook(record: Record, lang: str) -> str:
    """The verdict as plain HTML, which any viewer shows, over the page in a frame of its own."""
    view = View(record, lang)
    template = _environment().get_template("notebook.html")
    return template.render(
        view=view, summary=verdict.summarise(view), page=Markup(escape(_page(view, embedded=True)))
    )


def _page(view: View, *, embedded: bool) -> str:
    record = view.record
    charts, missing = _charts(view)
    return (
        _environment()
        .get_template("report.html")
        .render(
            view=view,
            say=view.say,
            record=record,
            embedded=embedded,
            charts=charts,
            missing=missing,
            subgroups=[intervals.subgroups(view, [each]) for each in record.subgroups],
            ids={name: index for index, name in enumerate(record.models)},
            colour=styles(record)[view.model].colour,
            outcomes=Outcomes.of(view.part)._asdict() if view.binary else None,
        )
    )


def _charts(view: View) -> tuple[dict[str, Chart], dict[str, str]]:
    """The charts that this audit has, and why it lacks the others."""
    charts, missing = {}, {}
    for kind, build in CHARTS.items():
        try:
            charts[kind] = build(view)
        except InputError as error:
            missing[kind] = error.message.render(view.lang)
    return charts, missing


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
    environment.filters.update(flags=_mark_flags, at=_percent_along, shorten=text.shorten)
    environment.tests["finite"] = math.isfinite
    environment.globals.update(
        asset=_asset,
        highlights=highlights,
        methods=methods,
        svg=svg,
        tables=tables,
        text=text,
        verdict=verdict,
    )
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


def _percent_along(share: float) -> str:
    return f"{min(max(share, 0), 1):.2%}"
