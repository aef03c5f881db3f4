"""The section on what was fitted: a search's choices, and a linear model's coefficients."""

from __future__ import annotations

from collections.abc import Iterator

from mlaudit.audit.record import Coefficients
from mlaudit.report import text
from mlaudit.report.blocks import Block, Heading, Paragraph, TextTable
from mlaudit.report.context import ReportContext

_MOST_MODELS, _ROUNDING = 10, 1e-14


def fitted_models(report: ReportContext) -> Iterator[Block]:
    record = report.record
    summaries = [(n, one) for n in record.verdict.ranking if (one := record.models[n].fitted)]
    for model, summary in summaries[:_MOST_MODELS]:
        name = report.short_name(model)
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
    holdout = report.record.design.holdout
    yield Heading(report.say("fitted.coefficients", model=model))
    yield Paragraph(
        report.join(
            report.say("fitted.of_holdout" if holdout else "fitted.of_folds"),
            report.say("fitted.refitted") if holdout != "table" else "",
            report.say("fitted.penalty", penalty="; ".join(penalties)) if penalties else "",
            report.say("fitted.direction", positive=report.positive)
            if report.binary
            else report.say("fitted.by_class"),
            report.say("fitted.standardised" if found.scales else "fitted.as_prepared"),
        )
    )
    headers = [report.say("fitted.coefficient")] if report.binary else report.classes
    if found.scales:
        headers += [
            report.say(f"fitted.{key}") for key in ("step", "per_unit")[: 1 + report.binary]
        ]
    short = text.short_names(found.values)
    rows = [
        _row(short[name], values, found.scales.get(name)) for name, values in found.values.items()
    ]
    intercept = _row(report.say("fitted.intercept"), found.intercept, None)
    rows.append(intercept + [""] * (1 + len(headers) - len(intercept)))
    yield TextTable([report.say("fitted.feature"), *headers], rows)
    if found.unlisted:
        yield Paragraph(report.say("fitted.unlisted", count=found.unlisted), "caption")


def _row(name: str, values: list[float], scale: float | None) -> list[str]:
    cells = [name, *map(_figure, values)]
    if scale is None:
        return cells
    return [*cells, f"{scale:.4g}", *([_figure(values[0] / scale)] if len(values) == 1 else [])]


def _figure(value: float) -> str:
    return f"{value:+#.4g}" if abs(value) > _ROUNDING else "0"
