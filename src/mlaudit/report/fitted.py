"""The section on what was fitted: a search's choices, and a linear model's coefficients."""

from __future__ import annotations

from collections.abc import Iterator

from mlaudit.audit.record import Coefficients
from mlaudit.report import text
from mlaudit.report.blocks import Block, Heading, Paragraph, TextTable
from mlaudit.report.context import ReportContext

_MOST_MODELS = 10


def fitted_models(report: ReportContext) -> Iterator[Block]:
    record = report.record
    summaries = [(n, one) for n in record.verdict.ranking if (one := record.models[n].fitted)]
    for name, summary in summaries[:_MOST_MODELS]:
        if summary.searched:
            yield from _searched(report, name, summary.searched)
        if summary.coefficients:
            yield from _coefficients(report, name, summary.coefficients)


def _searched(report: ReportContext, model: str, fits: list[dict[str, str]]) -> Iterator[Block]:
    keys = list(dict.fromkeys(key for fit in fits for key in fit))
    labels = [report.say("fitted.fold", number=number) for number in range(1, len(fits) + 1)]
    if report.record.design.holdout:
        labels[-1] = report.say("fitted.holdout")
    yield Heading(report.say("fitted.searched", model=model))
    yield TextTable(
        [report.say("fitted.fit"), *keys],
        ([label, *(fit.get(k, "") for k in keys)] for label, fit in zip(labels, fits, strict=True)),
    )


def _coefficients(report: ReportContext, model: str, found: Coefficients) -> Iterator[Block]:
    penalties = [penalty or report.say("fitted.no_penalty") for penalty in found.penalties]
    yield Heading(report.say("fitted.coefficients", model=model))
    yield Paragraph(
        report.join(
            report.say("fitted.of_holdout" if report.record.design.holdout else "fitted.of_folds"),
            report.say("fitted.shipped") if report.record.design.holdout != "table" else "",
            report.say("fitted.penalty", penalty="; ".join(penalties)) if penalties else "",
            report.say("fitted.direction", positive=report.positive) if report.binary else "",
            report.say("fitted.standardised" if found.standardised else "fitted.as_prepared"),
        )
    )
    rows = [*found.values.items(), (report.say("fitted.intercept"), found.intercept)]
    headers = [report.say("fitted.coefficient")] if report.binary else report.classes
    yield TextTable(
        [report.say("fitted.feature"), *map(str, headers)],
        ([text.shorten(name, 80), *(f"{v:+.4g}" for v in values)] for name, values in rows),
    )
    if found.unlisted:
        yield Paragraph(report.say("fitted.unlisted", count=found.unlisted), "caption")
