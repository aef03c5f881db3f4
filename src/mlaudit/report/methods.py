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
_LEADING = ("target", "label", "score", "pred", "proba", "model")
_MOST_DESCRIBED = 20


def methods_paragraph(report: ReportContext) -> str:
    record = report.record
    sentences = [
        *_data(report),
        *_design(report),
        *_repairs(report),
        *_intervals(report),
        *_decision(report),
        report.say(
            "methods.software", version=record.run.versions["mlaudit"], seed=record.run.seed
        ),
    ]
    return report.join(sentences)


def _data(report: ReportContext) -> list[str]:
    task = report.record.task
    models = [name for name in report.record.models if name in report.quoted]
    if not report.binary:
        return [
            report.say(
                "methods.data.multiclass", models=models, rows=task.rows, classes=len(task.classes)
            )
        ]
    positives = task.class_counts[1]
    share = text.percent(positives / task.rows)
    facts = {"rows": task.rows, "positives": positives, "share": share, "positive": report.positive}
    return [report.say("methods.data.binary", models=models, **facts)]


def _design(report: ReportContext) -> list[str]:
    design = report.record.design
    sentences = []
    if design.kind == "scores":
        sentences.append(report.say("methods.given"))
    elif design.holdout:
        sentences.append(report.say(f"methods.holdout.{design.holdout}", rows=report.part.rows))
    if design.splitter:
        rows = report.ranked[report.model].rows
        sentences.append(
            report.say(f"methods.folds.{design.splitter}", folds=design.folds, rows=rows)
        )
    if design.repeats > 1:
        sentences.append(report.say("methods.repeats", repeats=design.repeats))
        sentences += [report.say("methods.first_repeat")] if report.on_folds else []
    if report.held_out and design.kind == "models":
        sentences.append(report.say("methods.refit"))
    for role in ("groups", "time", "weight"):
        if (column := getattr(design, role)) is not None:
            sentences.append(report.say(f"methods.{role}", column=column))
    return sentences


def _repairs(report: ReportContext) -> Iterator[str]:
    """What the checks changed about the run."""
    for finding in report.record.findings:
        if finding.code in ("id_column", "duplicate_rows") and finding.severity != "blocking":
            yield report.say(f"methods.{finding.code}", columns=finding.columns)


def _intervals(report: ReportContext) -> list[str]:
    """For each part, the best model's metrics grouped by the method of their intervals."""
    sentences = []
    for name, part in report.record.models[report.model].parts.items():
        metrics = defaultdict(list)
        for key, estimate in part.metrics.items():
            if not math.isnan(estimate.low):
                metrics[estimate.method].append(key)
        # The most used method needs no list of its own.
        methods = sorted(metrics, key=lambda method: len(metrics[method]))
        clauses = [
            report.say(
                "methods.method_for", method=report.say(f"method.{method}"), metrics=metrics[method]
            )
            for method in methods[:-1]
        ]
        if methods:
            key = "methods.method_otherwise" if clauses else "methods.method_throughout"
            clauses.append(report.say(key, method=report.say(f"method.{methods[-1]}")))
            listed = report.say("report.clause_gap").join(clauses)
            sentences.append(
                report.say(f"part.{name}.intervals", level=report.level, methods=listed)
            )
    return sentences


def _decision(report: ReportContext) -> list[str]:
    record = report.record
    sentences = []
    if leads := verdict.against_best(report):
        used = dict.fromkeys(report.say(f"method.{lead.method}") for lead in leads.values())
        alpha = f"{1 - record.run.level:.3g}"
        facts = {"metric": record.verdict.metric, "tests": list(used), "alpha": alpha}
        sentences.append(report.say("methods.comparison", **facts))
    threshold = record.models[report.model].threshold
    if threshold and not math.isnan(threshold.value):
        aim = verdict.threshold_aim(report, threshold)
        value = text.exact(threshold.value)
        key = f"methods.threshold.{threshold.scale}"
        sentences.append(report.say(key, model=report.model, value=value, aim=aim))
    return [*sentences, verdict.threshold_origin(report, report.model)]


def command(report: ReportContext) -> str:
    """The command line that repeats the run or, for a run on Python objects, its keywords."""
    record = report.record
    given = record.run.options
    options = {key: given[key] for key in _LEADING if key in given} | given
    if report.from_python:
        options = {"models" if key == "model" else key: value for key, value in options.items()}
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
    for source in report.record.sources:
        details = [report.say("methods.source.rows", rows=source.rows)]
        for key in ("encoding", "sheet", "header_row"):
            if (value := getattr(source, key)) not in (None, 1):
                details.append(report.say(f"methods.source.{key}", value=value))
        for cause, rows in source.left_out.items():
            if rows:
                details.append(report.say(f"methods.left_out.{cause}", rows=rows))
        listed = report.say("report.clause_gap").join(details)
        facts.append(
            (
                report.say("methods.fact.table"),
                report.say("report.aside", text=source.name, detail=listed),
            )
        )
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    return [
        *facts,
        (report.say("methods.fact.hash"), run.data_hash),
        (report.say("methods.fact.seed"), str(run.seed)),
        (report.say("methods.fact.versions"), versions),
    ]


def descriptions(report: ReportContext) -> list[tuple[str, str]]:
    """What each model is, where the audit knows."""
    return [
        (text.shorten(name), text.shorten(model.description, 400))
        for name, model in list(report.record.models.items())[:_MOST_DESCRIBED]
        if model.description
    ]
