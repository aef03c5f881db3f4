"""A methods paragraph for a paper, and the facts that reproduce the run."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from mlaudit.messages.quoting import quote_if_needed
from mlaudit.report import text, verdict
from mlaudit.report.view import View

# What is audited comes first in a command, then how.
_POSITIONAL = ("data", "target", "predictions")
_LEADING = ("target", "label", "score", "pred", "proba", "model")
_MOST_DESCRIBED = 20


def methods_paragraph(view: View) -> str:
    record = view.record
    sentences = [
        *_data(view),
        *_design(view),
        *_mended(view),
        *_intervals(view),
        *_decision(view),
        view.say("methods.software", version=record.run.versions["mlaudit"], seed=record.run.seed),
    ]
    return view.join(sentences)


def _data(view: View) -> list[str]:
    task = view.record.task
    models = [name for name in view.record.models if name in view.reported]
    if not view.binary:
        return [
            view.say(
                "methods.data.multiclass", models=models, rows=task.rows, classes=len(task.classes)
            )
        ]
    positives = task.class_counts[1]
    share = text.percent(positives / task.rows)
    facts = {"rows": task.rows, "positives": positives, "share": share, "positive": view.positive}
    return [view.say("methods.data.binary", models=models, **facts)]


def _design(view: View) -> list[str]:
    design = view.record.design
    sentences = []
    if design.kind == "scores":
        sentences.append(view.say("methods.given"))
    elif design.holdout:
        sentences.append(view.say(f"methods.holdout.{design.holdout}", rows=view.part.rows))
    if design.splitter:
        rows = view.ranked[view.model].rows
        sentences.append(
            view.say(f"methods.folds.{design.splitter}", folds=design.folds, rows=rows)
        )
    if design.repeats > 1:
        sentences.append(view.say("methods.repeats", repeats=design.repeats))
        sentences += [view.say("methods.first_repeat")] if view.on_folds else []
    if view.has_holdout and design.kind == "models":
        sentences.append(view.say("methods.refit"))
    for role in ("groups", "time", "weight"):
        if (column := getattr(design, role)) is not None:
            sentences.append(view.say(f"methods.{role}", column=column))
    return sentences


def _mended(view: View) -> Iterator[str]:
    """What the checks changed about the run."""
    for finding in view.record.findings:
        if finding.code in ("id_column", "duplicate_rows") and finding.severity != "blocking":
            yield view.say(f"methods.{finding.code}", columns=finding.columns)


def _intervals(view: View) -> list[str]:
    """For each part, the best model's metrics grouped by the method of their intervals."""
    model = view.record.models[view.model]
    sentences = []
    for name, part in (("cv", model.cv), ("test", model.test)):
        metrics = defaultdict(list)
        for key, estimate in part.metrics.items() if part else ():
            if not math.isnan(estimate.low):
                metrics[estimate.method].append(key)
        # The most used method needs no list of its own.
        methods = sorted(metrics, key=lambda method: len(metrics[method]))
        clauses = [
            view.say(
                "methods.method_for", method=view.say(f"method.{method}"), metrics=metrics[method]
            )
            for method in methods[:-1]
        ]
        if methods:
            key = "methods.method_otherwise" if clauses else "methods.method_throughout"
            clauses.append(view.say(key, method=view.say(f"method.{methods[-1]}")))
            listed = view.say("report.clause_gap").join(clauses)
            sentences.append(
                view.say(f"methods.intervals.{name}", level=view.level, methods=listed)
            )
    return sentences


def _decision(view: View) -> list[str]:
    record = view.record
    sentences = []
    if leads := verdict.against_best(view):
        used = dict.fromkeys(view.say(f"method.{lead.method}") for lead in leads.values())
        alpha = f"{1 - record.run.level:.3g}"
        facts = {"metric": record.verdict.metric, "tests": list(used), "alpha": alpha}
        sentences.append(view.say("methods.comparison", **facts))
    threshold = record.models[view.model].threshold
    if threshold and not math.isnan(threshold.value):
        aim = verdict.threshold_aim(view, threshold)
        value = text.exact(threshold.value)
        key = f"methods.threshold.{threshold.scale}"
        sentences.append(view.say(key, model=view.model, value=value, aim=aim))
    return [*sentences, verdict.threshold_origin(view, view.model)]


def command(view: View) -> str:
    """The command line that repeats the run or, for a run on Python objects, its keywords."""
    record = view.record
    given = record.run.options
    options = {key: given[key] for key in _LEADING if key in given} | given
    if view.from_python:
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


def provenance(view: View) -> list[tuple[str, str]]:
    """Labelled facts about the data and software."""
    run = view.record.run
    facts = []
    for source in view.record.sources:
        details = [view.say("methods.source.rows", rows=source.rows)]
        for key in ("encoding", "sheet", "header_row"):
            if (value := getattr(source, key)) not in (None, 1):
                details.append(view.say(f"methods.source.{key}", value=value))
        for cause, rows in source.left_out.items():
            if rows:
                details.append(view.say(f"methods.left_out.{cause}", rows=rows))
        listed = view.say("report.clause_gap").join(details)
        facts.append(
            (
                view.say("methods.fact.table"),
                view.say("report.aside", text=source.name, detail=listed),
            )
        )
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    return [
        *facts,
        (view.say("methods.fact.hash"), run.data_hash),
        (view.say("methods.fact.seed"), str(run.seed)),
        (view.say("methods.fact.versions"), versions),
    ]


def descriptions(view: View) -> list[tuple[str, str]]:
    """What each model is, where the audit knows."""
    return [
        (text.shorten(name), text.shorten(model.description, 400))
        for name, model in list(view.record.models.items())[:_MOST_DESCRIBED]
        if model.description
    ]
