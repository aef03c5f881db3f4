"""Trained models in an audit of scores: their names, their columns and their classes.

``fitting`` loads scikit-learn, so it is imported only once there is such a model.
"""

from __future__ import annotations

import os
import pickle
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mlaudit.core.labels import choose_positive
from mlaudit.core.predictions import Predictions
from mlaudit.core.records import Finding, Task
from mlaudit.core.study import Candidate, Study
from mlaudit.core.types import Label
from mlaudit.fitting.classes import match_classes
from mlaudit.inputs.columns import match_labels
from mlaudit.inputs.roles import Roles, names_in, split_model
from mlaudit.inputs.rows import ModelInputs, Rows
from mlaudit.messages import InputError, Message

if TYPE_CHECKING:
    from mlaudit.fitting.trained import Trained
    from mlaudit.tables import Table

# Any new table has a few values that training did not.
_MANY_UNKNOWN = 0.05


def model_specs(given: Any) -> Iterator[tuple[str | None, Any]]:
    """``fitted`` may be a model, a path or ``"NAME=FILE"``, or a list or a dict of them."""
    if isinstance(given, Mapping):
        yield from ((str(name), spec) for name, spec in given.items())
        return
    for spec in given if isinstance(given, list | tuple) else [given]:
        yield split_model(spec) if isinstance(spec, str) else (None, spec)


def load_models(given: Any) -> dict[str, Trained]:
    from mlaudit.fitting.choices import unused_name
    from mlaudit.fitting.trained import load

    models: dict[str, Trained] = {}
    for name, spec in model_specs(given):
        model = load(spec, name)
        if name is None and not isinstance(spec, str | os.PathLike):
            model = replace(model, name=unused_name(model.name, models))
        if models.setdefault(model.name, model) is not model:
            raise InputError("trained.name_twice", name=model.name)
    return models


def as_rows(data: Any) -> Any:
    """An array as a frame, whose columns are called x0, x1... as in scikit-learn."""
    import polars as pl

    from mlaudit.fitting.layout import as_frame, as_matrix, form_of, is_records

    if form_of(data) == "sparse":
        raise InputError("trained.needs_table")
    matrix = data if is_records(data) else np.asarray(as_matrix(data))
    if matrix.ndim == 2 and matrix.dtype.kind in "biuf":
        return pl.DataFrame(matrix, [f"x{place}" for place in range(matrix.shape[1])], orient="row")
    return as_frame(data)


def for_workers(roles: Roles) -> Roles:
    """With each model as bytes that hold the user's own classes, which a worker may not have.

    They stay bytes until ``on_worker``, since the scheduler would pickle the classes by name.
    """
    from mlaudit.fitting.payloads import pack

    sent: dict[str, Any] = {}
    for name, model in roles.trained.items():
        if (payload := pack(model)) is None:
            raise InputError("trained.not_sent", name=name)
        sent[name] = payload.content
    return replace(roles, trained=sent)


def on_worker(roles: Roles) -> Roles:
    sent: dict[str, Any] = roles.trained
    try:
        return replace(roles, trained={name: pickle.loads(each) for name, each in sent.items()})
    except ImportError as error:
        raise InputError("trained.not_received", module=error.name) from None


def row_names(table: Table, roles: Roles) -> list[str]:
    """The untitled first column, which reading leaves out, if a model took it for a feature."""
    from mlaudit.fitting.trained_columns import own_spellings, untitled

    wanted = (name for model in roles.trained.values() for name in model.columns or ())
    absent = {untitled(name) for name, own in own_spellings(table, wanted).items() if own is None}
    return ["column 1"] if "column 1" in absent and table.source.header_row else []


def add_features(rows: Rows, whole: Table, roles: Roles, frame: Any) -> None:
    """Give ``rows`` each model's features. ``whole`` is their table before any were left out."""
    assert rows.table is not None
    assert rows.source is not None
    named = {whole.column(name) for name in roles.named}
    # A subgroup column is still a feature, as it is in training.
    others = {c.name for c in rows.source.columns if c.role not in ("unused", "subgroup")}
    # No model answers for no rows, so an empty shard learns the form of its answers from one.
    table = rows.table if len(rows) else whole.keep(np.arange(len(whole)) == 0, "blank")
    # What our own reading did to the other columns is not what the models get.
    findings = [f for f in rows.findings if not f.columns or named.issuperset(f.columns)]
    used: set[str | None] = set()
    for name, model in roles.trained.items():
        rows.features[name] = prepared = model.features(table, frame, others)
        for label in {*map(whole.column, names_in(roles.target))}.intersection(prepared.columns):
            raise InputError("trained.label_as_feature", name=name, column=label)
        used.update(prepared.columns)
        findings += [f for f in prepared.findings if len(rows) and f not in findings]
    columns = [
        replace(c, role="feature") if c.name in used and c.role == "unused" else c
        for c in rows.source.columns
    ]
    rows.source = replace(rows.source, columns=columns)
    rows.table, rows.trained = replace(rows.table, findings=findings), roles.trained


def table_classes(
    models: Mapping[str, Trained], true: list[Label], labels: list[Label] | None, where: Message
) -> dict[str, list[Label]]:
    """Each model's classes, in its own order, as the table spells them."""
    classes = {}
    for name, model in models.items():
        # A lone class is an error of its own.
        found = _matched(model, true, labels) if len(labels or true) > 1 else true
        if found is not None and labels and not {*found} <= {*labels}:
            found = None
        if found is None:
            key = "trained.no_classes" if model.classes is None else "trained.other_classes"
            listed = {"own": model.classes, "classes": true, "example": ",".join(map(str, true))}
            raise InputError(key, name=name, where=where, **listed)
        classes[name] = found
    return classes


def model_inputs(
    rows: Rows, classes: Mapping[str, list[Label]], task: Task, start: int
) -> ModelInputs:
    answer: dict[str, Any] = {}
    code = {label: place for place, label in enumerate(task.classes)}
    for name, model in rows.trained.items():
        model = model if model.classes else model.with_classes(classes[name])
        codes = [code[label] for label in classes[name]]
        answer[name] = partial(model.output, codes=codes, count=len(task.classes))
    return ModelInputs(start + rows.position, rows.features, answer)


def with_answers(rows: Predictions, inputs: ModelInputs) -> Predictions:
    outputs = {
        name: answer(inputs.features[name].features).take(slice(len(rows)))
        for name, answer in inputs.answer.items()
    }
    return replace(rows, outputs=rows.outputs | outputs, row=inputs.row)


def saved_positive(models: Mapping[str, Trained], classes: Mapping[str, list[Label]]) -> Any:
    """The positive class of the models that mlaudit saved, if they agree."""
    found = {classes[name][1] for name, model in models.items() if model.positive is not None}
    return found.pop() if len(found) == 1 else None


def with_models(study: Study, roles: Roles, classes: Mapping[str, list[Label]]) -> Study:
    """With what the trained models are, and what there is to say about them."""
    from mlaudit.fitting.choices import complexity
    from mlaudit.fitting.parts import booster_of

    candidates, libraries = dict(study.models), {"sklearn"}
    rows = sum(source.rows for source in study.sources)
    findings = [
        replace(finding, severity="note")
        if finding.code == "unknown_levels" and finding.evidence["rows"] < _MANY_UNKNOWN * rows
        else finding
        for finding in study.findings
    ]
    for name, model in roles.trained.items():
        same = classes[name][-1] == study.task.positive and model.threshold != np.inf
        candidates[name] = Candidate(
            type(model.classifier).__name__,
            complexity=complexity(model.estimator),
            threshold=model.threshold if same else None,
            inputs=model.columns,
        )
        libraries.add(booster_of(model.classifier) or "sklearn")
        if model.saved_with:
            versions = {"saved": model.saved_with, "running": sys.modules["sklearn"].__version__}
            findings.append(Finding("other_version", "warning", [], [name], versions))
        known = {*classes[name]}
        if unknown := [label for label in study.task.classes if label not in known]:
            findings.append(Finding("class_unknown", "warning", [], [name], {"labels": unknown}))
    return replace(study, models=candidates, findings=findings, libraries=sorted(libraries))


def _matched(model: Trained, true: list[Label], labels: list[Label] | None) -> list[Label] | None:
    own = model.classes
    if labels and (own is None or None in match_labels(own, labels)):
        return labels if len(labels) == len(own or labels) else None
    if own is not None:
        return match_classes(own, labels or true)
    if len(true) == 2 and (positive := choose_positive(true, None, typed=True)) is not None:
        return sorted(true, key=lambda label: label == positive)
    return true if not model.has_probabilities or true == [*range(len(true))] else None
