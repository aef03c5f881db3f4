"""The report's sections: one list for the HTML page, Markdown and the terminal."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from mlaudit.messages import InputError
from mlaudit.report import labels, methods, samples, slider, subgroups, tables, text, verdict
from mlaudit.report.blocks import (
    Block,
    ChartGrid,
    Command,
    Heading,
    HtmlTemplate,
    LabelledList,
    ModelPicker,
    Paragraph,
    TextBlock,
)
from mlaudit.report.charts import curves, intervals, matrix
from mlaudit.report.charts.shapes import MOST_CURVES
from mlaudit.report.context import Medium, ReportContext, available
from mlaudit.report.fitted import fitted_models
from mlaudit.report.key_figures import key_figures

_MOST_NAMED = 5


class Section(NamedTuple):
    """Its title is ``report.section.NAME``, and its subtitle ``report.question.NAME``."""

    name: str
    blocks: Callable[[ReportContext], Iterable[Block]]
    media: tuple[Medium, ...] = ("html", "markdown", "terminal")
    folded: bool = False
    """Markdown puts it at the end, closed under its title."""
    closed: bool = False
    """The page too shows only its title, until it is opened."""


def _verdict(report: ReportContext) -> Iterator[Block]:
    said, task = verdict.verdict_text(report), verdict.task_sentence(report)
    if report.medium == "html":
        values = {"said": said, "task": task, "figures": key_figures(report)}
        yield HtmlTemplate("verdict.html", values)
        return
    yield Paragraph(said.headline, "headline")
    yield Paragraph(report.join(*said.evidence))
    yield Paragraph(report.join(*said.advice))
    if report.medium == "markdown":
        yield Paragraph(report.join(task, verdict.metric_reason(report)))
        return
    yield Paragraph(task, "caption")
    for source in report.sources:
        if not codecs.lookup(source.encoding or "ascii").name.startswith(("utf-8", "ascii")):
            read_as = report.say("report.read_as", name=source.name, encoding=source.encoding)
            yield Paragraph(read_as)


def _leaderboard(report: ReportContext) -> Iterator[Block]:
    chart, metric = intervals.leaderboard(report), report.record.verdict.metric
    if report.medium == "markdown":
        yield Heading(chart.title)
    if report.medium != "html":
        yield Paragraph(report.say("report.ranked_by", metric=metric, level=report.level))
    yield replace(chart, title="")
    yield Paragraph(report.join(*methods.about_the_models(report)), "caption")
    for sentence in verdict.failure_sentences(report):
        yield Paragraph(sentence, "failure")
    if report.medium == "html":
        why = report.join(report.say(f"metric.{metric}.meaning"), verdict.metric_reason(report))
        yield Paragraph(why, "aside", term=report.metric(metric))
        yield from available(report, intervals.folds, intervals.differences)


def _curves(report: ReportContext) -> Iterator[Block]:
    if charts := available(report, curves.roc, curves.pr):
        caption = [
            report.say("chart.on_rows", rows=report.rows),
            report.say("report.curves.pooled") if report.on_folds else "",
            report.say("report.curves.marks", level=report.level) if report.binary else "",
        ]
        yield ChartGrid(charts)
        yield Paragraph(report.join(*caption), "caption")


def _errors(report: ReportContext) -> Iterator[Block]:
    multilabel = report.record.task.multilabel
    if report.medium == "html":
        models = list(dict.fromkeys([report.model, *list(report.contenders)[:MOST_CURVES]]))
        panel = slider.panel if report.binary else labels.by_label if multilabel else _by_class
        panels = {name: list(panel(replace(report, only=name))) for name in models}
        yield ModelPicker(panels, slider.controls(report, models))
    elif multilabel:
        yield from labels.by_label(report)
    elif report.binary:
        yield from _binary_errors(report)
    elif report.medium == "markdown":
        yield from tables.confused_pairs(report)


def _by_class(report: ReportContext) -> Iterator[Block]:
    yield matrix.confusion(report)
    yield from tables.confused_pairs(report)
    yield from tables.by_class(report)


def _binary_errors(report: ReportContext) -> Iterator[Block]:
    chart = matrix.confusion(report)
    counts = {key: text.count(n) for key, n in matrix.binary_counts(report)._asdict().items()}
    advice = verdict.verdict_text(report).advice
    rule = [s for s in verdict.threshold_sentences(report, report.model) if s not in advice]
    origin = slider.origin(report)
    if report.medium == "markdown":
        yield Heading(chart.title)
        yield tables.binary_confusion(report, chart)
        yield Paragraph(report.join(chart.caption, *rule, origin))
    else:
        yield Paragraph(report.say("report.outcomes", model=report.model, **counts))
        if blank := sum(report.part.unanswered):
            yield Paragraph(report.say("report.unanswered", count=text.count(blank)))
        yield Paragraph(report.weights_caption)
        yield Paragraph(report.join(*rule, origin))


def _probabilities(report: ReportContext) -> Iterator[Block]:
    if report.record.task.multilabel or not any(part.roc for part in report.contenders.values()):
        return
    charts = curves.calibration, curves.decision, curves.gains, curves.lift
    yield ChartGrid(available(report, *charts))
    try:
        curves.calibration(report)
    except InputError as lacking:
        yield Paragraph(report.render(lacking.message), "aside")
    else:
        yield tables.calibration(report)


def _importance(report: ReportContext) -> Iterator[Block]:
    """What the score depends on: the columns, and the number of rows."""
    learning = available(report, curves.learning_curve)
    if report.medium == "html":
        yield from available(report, intervals.importance)
        if learning:
            yield ChartGrid(learning)
        return
    sentences = [chart.caption for chart in learning]
    if found := report.record.importance:
        columns = [name for name, drop in found.drops.items() if drop.low > 0][:_MOST_NAMED]
        key = "report.relies_on" if columns else "report.relies_on_none"
        sentences.insert(0, report.say(key, model=found.model, columns=columns))
    yield Paragraph(report.join(*sentences))


def _findings(report: ReportContext) -> Iterator[Block]:
    trained = [*methods.trained_models(report)]
    unseen = Paragraph(report.say("trained.caveat", models=trained) if trained else "", "aside")
    if report.medium == "terminal":
        yield from report.findings
        yield unseen
        return
    others = [finding for finding in report.findings if finding.severity != "blocking"]
    if report.medium == "html":
        if blocking := len(report.findings) - len(others):
            yield Paragraph(report.say("report.findings.above", count=blocking))
        if not report.findings:
            yield Paragraph(report.say("report.findings.none"))
    yield from others
    yield unseen
    yield Paragraph(report.say("report.findings.caveat"), "aside")


def _methods(report: ReportContext) -> Iterator[Block]:
    yield Paragraph(methods.methods_paragraph(report), "paper")
    if report.medium == "html":
        yield Heading(report.say("methods.settings" if report.from_python else "methods.command"))
    yield Command(methods.command(report))
    yield LabelledList(methods.provenance(report))
    if report.medium == "html" and (described := methods.descriptions(report)):
        yield Heading(report.say("methods.models"))
        yield LabelledList(described)


SECTIONS = [
    Section("verdict", _verdict),  # The first is the page's header, and has no title.
    Section("leaderboard", _leaderboard),
    Section("samples", samples.by_sample),
    Section("drift", samples.drift, media=("html", "markdown"), folded=True),
    Section("bands", samples.score_bands, media=("html", "markdown"), folded=True),
    Section("curves", _curves, media=("html",)),
    Section("errors", _errors),
    Section("metrics", tables.all_metrics, media=("html", "markdown"), folded=True),
    Section("probabilities", _probabilities, media=("html",)),
    Section("subgroups", subgroups.best_model, media=("html", "markdown"), folded=True),
    Section(
        "other_subgroups",
        subgroups.other_models,
        media=("html", "markdown"),
        folded=True,
        closed=True,
    ),
    Section("slices", subgroups.slices, media=("html", "markdown"), folded=True),
    Section("importance", _importance),
    Section("fitted", fitted_models, media=("html", "markdown"), folded=True, closed=True),
    Section("findings", _findings),
    Section("methods", _methods, media=("html", "markdown"), folded=True),
]


def contents(report: ReportContext) -> Iterator[tuple[Section, list[Block]]]:
    """The sections that have something to say in the report's medium, each with its blocks."""
    for section in SECTIONS:
        if report.medium in section.media:
            blocks = [block for block in section.blocks(report) if _shows(block, report.medium)]
            if blocks:
                yield section, blocks


def _shows(block: Block, medium: Medium) -> bool:
    if isinstance(block, Paragraph):
        return bool(block.text)
    return medium == "html" or isinstance(block, TextBlock)
