"""A methods paragraph for a paper, and the facts that reproduce the run."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from mlaudit.messages.quoting import quote_if_needed
from mlaudit.report import text, verdict
from mlaudit.report.context import ReportContext

# What is audited comes first in a command, then how.
_POSITIONAL = ("data", "target", "predictions")
_LEADING = ("target", "label", "score", "low_score", "pred", "proba", "fitted", "model")
_MOST_DESCRIBED = 20


def methods_paragraph(report: ReportContext) -> str:
    run = report.record.run
    software = report.say("methods.software", version=run.versions["mlaudit"], seed=run.seed)
    steps = [*_design(report), *about_the_models(report), *_repairs(report)]
    steps += [*_intervals(report), *_decision(report), *_unresolved(report)]
    return report.join(_data(report), *steps, software)


def about_the_models(report: ReportContext) -> Iterator[str]:
    """What a blend is made of, which columns boosting got, and why there are fewer folds."""
    for name, model in report.record.models.items():
        if model.fitted and model.fitted.members:
            yield report.say("methods.blend", model=name, members=model.fitted.members)
    summaries = (model.fitted for model in report.record.models.values() if model.fitted)
    for columns in {one.screened for one in summaries if one.screened}:
        yield report.say("methods.screened", columns=columns)
    if report.record.design.long_table:
        yield report.say("methods.long_table", folds=report.record.design.folds)


def _data(report: ReportContext) -> str:
    task = report.record.task
    models = [name for name in report.record.models if name in report.quoted]
    facts = {"models": models, "rows": task.rows}
    if not report.binary:
        kind = "multilabel" if task.multilabel else "multiclass"
        return report.say(f"methods.data.{kind}", classes=len(task.classes), **facts)
    positives = task.class_counts[1]
    facts |= {"positives": positives, "share": text.percent(positives / task.rows)}
    return report.say("methods.data.binary", positive=report.positive, **facts)


def _design(report: ReportContext) -> Iterator[str]:
    design = report.record.design
    if design.kind == "scores":
        yield from _predictions(report)
    elif design.holdout:
        rows = report.record.models[report.model].parts["test"].rows
        yield report.say(f"methods.holdout.{design.holdout}", rows=rows)
    if design.judged:
        yield from _samples(report)
    if design.splitter == "given" and design.folds == 1:
        yield report.say("methods.repeats_alone", repeats=design.repeats)
    elif design.splitter:
        rows = report.ranked[report.model].rows
        yield report.say(f"methods.folds.{design.splitter}", folds=design.folds, rows=rows)
    if design.repeats > 1:
        if design.splitter != "given" or design.folds > 1:
            yield report.say("methods.repeats", repeats=design.repeats)
        yield report.say("methods.first_repeat") if report.on_folds else ""
    if report.held_out and design.kind == "models":
        yield report.say("methods.refit")
    for role in ("groups", "time", "weight"):
        if (column := getattr(design, role)) is not None:
            yield report.say(f"methods.{role}", column=column)
    if design.time_blocks:
        yield report.say("methods.time_blocks", blocks=design.time_blocks)


def _samples(report: ReportContext) -> Iterator[str]:
    design, samples = report.record.design, report.record.samples
    if named := [each.name for each in samples if not each.is_period]:
        yield report.say("samples.methods.named", samples=named)
    if design.period:
        unit = report.say(f"samples.unit.{design.period}").lower()
        yield report.say("samples.methods.periods", unit=unit)
    yield report.say("samples.methods.compared", reference=design.reference, rows=report.rows)


def trained_models(report: ReportContext) -> dict[str, str]:
    """What each model is that an audit of scores was given to run."""
    models = report.record.models if report.record.design.kind == "scores" else {}
    return {name: model.description for name, model in models.items() if model.description}


def _predictions(report: ReportContext) -> Iterator[str]:
    trained = trained_models(report)
    for name, kind in trained.items():
        key = "trained.method_unnamed" if name == kind else "trained.method"
        yield report.say(key, model=name, kind=kind)
    if others := [name for name in report.record.models if name not in trained]:
        yield report.say("trained.method_others" if trained else "methods.given", models=others)


def _repairs(report: ReportContext) -> Iterator[str]:
    """What the user and the checks left out or changed."""
    if rows := sum(source.left_out.get("no_target", 0) for source in report.record.sources):
        yield report.say("methods.unlabelled", rows=rows)
    for option in ("drop", "allow"):
        if columns := report.record.run.options.get(option):
            listed = [columns] if isinstance(columns, str) else columns
            yield report.say(f"methods.{option}", columns=listed)
    for finding in report.record.findings:
        if finding.code in ("id_column", "duplicate_rows") and finding.severity != "blocking":
            yield report.say(f"methods.{finding.code}", columns=finding.columns)


def _unresolved(report: ReportContext) -> Iterator[str]:
    """A reader of the paper must learn what a reader of the report learns first."""
    for severity in ("blocking", "warning"):
        found = [f for f in report.record.findings if f.comes_first and f.severity == severity]
        problems = [
            report.say("methods.about", title=f.words("title"), columns=f.columns)
            if f.columns
            else report.words(f, "title")
            for f in found
        ]
        if problems:
            listed = report.say("report.clause_gap").join(problems)
            yield report.say(f"methods.{severity}", count=len(problems), problems=listed)


def _intervals(report: ReportContext) -> Iterator[str]:
    """For each part, the best model's metrics grouped by the method of their intervals."""
    for name, part in report.record.models[report.model].parts.items():
        metrics = defaultdict(list)
        for key, estimate in part.metrics.items():
            if not math.isnan(estimate.low):
                metrics[report.say(f"method.{estimate.method}")].append(key)
        if metrics:
            # The most used method needs no list of its own.
            *rare, usual = sorted(metrics, key=lambda method: len(metrics[method]))
            clauses = [report.say("methods.method_for", method=m, metrics=metrics[m]) for m in rare]
            key = "methods.method_otherwise" if rare else "methods.method_throughout"
            listed = report.say("report.clause_gap").join([*clauses, report.say(key, method=usual)])
            yield report.say(f"part.{name}.intervals", level=report.level, methods=listed)


def _decision(report: ReportContext) -> Iterator[str]:
    record = report.record
    if leads := report.leads:
        tests = [*dict.fromkeys(report.say(f"method.{lead.method}") for lead in leads.values())]
        alpha = f"{1 - record.run.level:.3g}"
        yield report.say(
            "methods.comparison", metric=record.verdict.metric, tests=tests, alpha=alpha
        )
    if corrected := record.verdict.corrected:
        value = report.inline(report.cell(corrected))
        yield report.say("methods.corrected", metric=record.verdict.metric, value=value)
    threshold = record.models[report.model].threshold
    if threshold and not math.isnan(threshold.value):
        aim, value = verdict.threshold_aim(report, threshold), text.exact(threshold.value)
        key = f"methods.threshold.{verdict.threshold_scale(threshold)}"
        yield report.say(key, model=report.model, value=value, aim=aim)
    yield from verdict.other_thresholds(report)
    yield verdict.threshold_origin(report, report.model)


def command(report: ReportContext) -> str:
    """The command line that repeats the run or, for a run on Python objects, its keywords."""
    record = report.record
    given = record.run.options
    options = {key: given[key] for key in _LEADING if key in given} | given
    if report.from_python:
        options = {"models" if key == "model" else key: value for key, value in options.items()}
        options.pop("built_in", None)
        objects = [key for key in options.pop("objects") if key not in _POSITIONAL]
        keywords = "".join(f", {key}={value!r}" for key, value in options.items())
        keywords += "".join(f", {key}=..." for key in objects)
        return f"mlaudit.audit_{record.design.kind}(...{keywords})"
    words = ["mlaudit", record.design.kind, _not_a_flag(record.sources[0].name)]
    for key, value in options.items():
        for each in value if isinstance(value, list) else [value]:
            words += _flag(key, each)
    return " ".join(map(quote_if_needed, words))


def _not_a_flag(file: str) -> str:
    return f"./{file}" if file.startswith("-") else file


def _flag(key: str, value: Any) -> list[str]:
    flag = "--" + key.replace("_", "-")
    if value is True and key != "positive":
        return [flag]
    return [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]


def provenance(report: ReportContext) -> list[tuple[str, str]]:
    """Labelled facts about the data and software."""
    run = report.record.run
    facts = []
    for source in report.sources:
        details = [report.say("methods.source.rows", rows=source.rows)]
        for key in ("encoding", "sheet", "header_row"):
            if (value := getattr(source, key)) not in (None, 1):
                details.append(report.say(f"methods.source.{key}", value=value))
        for cause, rows in source.left_out.items():
            if rows:
                details.append(report.say(f"methods.left_out.{cause}", rows=rows))
        listed = report.say("report.clause_gap").join(details)
        facts.append(("table", report.say("report.aside", text=source.name, detail=listed)))
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    facts += [("hash", run.data_hash), ("seed", str(run.seed)), ("versions", versions)]
    return [(report.say(f"methods.fact.{key}"), value) for key, value in facts]


def _with_key(report: ReportContext, name: str) -> str:
    """A model's name, and the one to type where that is another."""
    shown = report.model_name(name)
    return name if shown == name else report.say("report.aside", text=shown, detail=name)


def descriptions(report: ReportContext) -> list[tuple[str, str]]:
    """What each model is, where the audit knows."""
    return [
        (text.shorten(_with_key(report, name)), text.shorten(model.description, 400))
        for name, model in list(report.record.models.items())[:_MOST_DESCRIBED]
        if model.description
    ]
