"""Predictions made elsewhere, in one piece or in many, as a ``Study``."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeGuard

import numpy as np

from mlaudit.core.predictions import Output, Predictions, lead, like_probabilities
from mlaudit.core.records import Design, Finding, Source
from mlaudit.core.shards import Shards, shard
from mlaudit.core.study import Candidate, Fold, Study
from mlaudit.core.types import Floats, Label, Values
from mlaudit.inputs import encodings as codebook
from mlaudit.inputs.columns import (
    Answers,
    match_headings,
)
from mlaudit.inputs.encodings import Census, Codebook, count_rows, recode, sort_values
from mlaudit.inputs.pieces import Piece
from mlaudit.inputs.rows import Rows
from mlaudit.messages import InputError, Message

MOST_FOLDS = 10_000


@dataclass(frozen=True)
class _Profile:
    """What one piece shows of one model."""

    predicted: dict[Label, Message]
    """Each predicted class, and where it first occurs if no row of the piece truly has it."""
    width: int
    """Columns of scores or probabilities."""
    headings: list[Any] | None
    columns: str
    like_probabilities: bool
    values: set[float] | None
    """A vector's distinct scores, if there are at most two."""


@dataclass(frozen=True)
class _Survey:
    census: Census
    models: dict[str, _Profile]
    folds: Counter[Label]
    names: dict[str, str]
    source: Source | None
    findings: list[Finding]


def make_study(pieces: Shards[Piece], positive: Any, labels: Any, jobs: int | None) -> Study:
    """``labels`` gives the order of unnamed columns. The pieces are used up."""
    surveys = pieces.collect(_survey)
    first = surveys[0]
    true = sort_values({label for survey in surveys for label in survey.census.classes})
    if not true:
        raise InputError("rows.no_rows", where=first.census.where)
    orders = {
        name: _column_order(name, model, true, labels) for name, model in first.models.items()
    }
    unseen = {
        label: where
        for survey in surveys[::-1]
        for model in survey.models.values()
        for label, where in model.predicted.items()
        if label not in true
    }
    listed = {label for order in orders.values() for label in order or ()}
    _check_unseen(unseen, true, listed)
    binary = any(model.width == 1 for model in first.models.values())
    book = codebook.make_codebook(
        [survey.census for survey in surveys], positive, binary=binary, also={*listed, *unseen}
    )
    columns = {name: _columns_by_class(name, order, book) for name, order in orders.items()}
    profiles = {name: [survey.models[name] for survey in surveys] for name in orders}
    hard = [name for name, each in profiles.items() if _like_labels(each, true)]
    probable = {n for n, each in profiles.items() if all(p.like_probabilities for p in each)}
    fold_rows = codebook.add_counts(survey.folds for survey in surveys)
    fold_codes = {value: code for code, value in enumerate(sort_values(fold_rows))}
    if fold_rows and not 2 <= len(fold_rows) <= MOST_FOLDS:
        raise InputError("scores.fold_count", count=len(fold_rows), most=MOST_FOLDS)

    rows = pieces.drain(_code, book, columns, probable - {*hard}, fold_codes)
    if type(rows) is Shards and len(rows) == 1:
        rows = shard(rows.gather()[0], jobs)
    findings = [*_merge_findings(surveys), *book.findings]
    findings += [Finding("hard_labels", "warning", [], hard)] if hard else []
    if fold_rows and book.groups and (crossing := _groups_across_folds(rows, len(book.groups))):
        evidence = {"crossing": crossing, "groups": len(book.groups)}
        findings.append(Finding("groups_cross_folds", "warning", evidence=evidence))
    design = Design(
        "scores",
        None if fold_rows else "given",
        "given" if fold_rows else None,
        len(fold_rows),
        groups=first.names.get("groups"),
        weight=first.names.get("weight"),
    )
    return Study(
        book.task,
        design,
        dict.fromkeys(orders, Candidate()),
        rows if fold_rows else None,
        None if fold_rows else rows,
        [Fold(0, book.task.rows - fold_rows[value], fold_rows[value]) for value in fold_codes],
        book.subgroups,
        findings,
        _merge_sources([survey.source for survey in surveys if survey.source]),
        groups=list(book.groups),
    )


def _survey(piece: Piece) -> _Survey:
    sample = piece.sample
    return _Survey(
        codebook.take_census(sample),
        {name: _profile(sample, answers) for name, answers in piece.answers.items()},
        Counter() if piece.folds is None else count_rows(piece.folds),
        sample.names,
        piece.source,
        [] if sample.table is None else sample.table.findings,
    )


def _profile(sample: Rows, answers: Answers) -> _Profile:
    predicted = {}
    if answers.pred is not None:
        true, (classes, codes) = set(sample.labels.classes), answers.pred
        predicted = {
            label: sample.where(answers.columns["pred"], (codes == code).argmax())
            for code, label in enumerate(classes)
            if label not in true
        }
    scores = answers.score
    probable = scores is not None and like_probabilities(scores)
    values = _two_values(scores) if scores is not None and scores.ndim == 1 else None
    numbers = scores if answers.proba is None else answers.proba
    width = 0 if numbers is None else math.prod(numbers.shape[1:])
    columns = answers.columns.get("proba") or answers.columns.get("score", "")
    return _Profile(predicted, width, answers.headings, columns, probable, values)


def _two_values(scores: Floats) -> set[float] | None:
    for some in scores[:64], scores:  # the first few usually settle it
        low, high = some.min(initial=math.inf), some.max(initial=-math.inf)
        if not ((some == low) | (some == high)).all():
            return None
    return {low, high} if len(scores) else set()


def _like_labels(profiles: list[_Profile], true: list[Label]) -> bool:
    return any(
        all(profile.values is not None and profile.values <= labels for profile in profiles)
        for labels in ({0, 1}, {-1, 1}, {*true})
    )


def _column_order(name: str, model: _Profile, true: list[Label], labels: Any) -> list[Label] | None:
    """The class of each of a matrix's columns, or of a lone probability column that names one."""
    if model.width == 1 and model.headings and len(true) == 2:
        from mlaudit.core.text import match_label

        named = match_label(model.headings[0], true)
        return None if named is None else [named]
    if model.width < 2:
        return None
    order: list[Label] | None = true
    if labels is not None:
        order = np.ravel(labels).tolist()
    elif model.headings is not None:
        order = match_headings(model.headings, true)
    if order is None:
        raise InputError("scores.headings", name=name, columns=model.headings, classes=true)
    mixed = len({isinstance(label, str) for label in order}) > 1
    if mixed or len({*order}) != model.width or not {*true} <= {*order}:
        raise InputError("scores.width", name=name, width=model.width, classes=true)
    return order


def _check_unseen(unseen: dict[Label, Message], true: list[Label], listed: set[Label]) -> None:
    """A class may be predicted and never true only where there are many, spelt in the same way."""
    for label, where in unseen.items():
        foreign = isinstance(label, str) != isinstance(true[0], str) or len(unseen) >= len(true)
        if label not in listed and len(true) > 1 and (len(true) == 2 or foreign or listed):
            raise InputError("scores.unknown_class", where=where, label=label, classes=true)


def _columns_by_class(name: str, order: list[Label] | None, book: Codebook) -> Any:
    """An index into a matrix's columns: the positive class's, or every class's in turn."""
    task = book.task
    if order is None:
        return None
    if len(order) == 1:
        if order != [task.positive]:
            raise InputError(
                "scores.other_class", name=name, label=order[0], positive=task.positive
            )
        return None
    if len(order) != len(task.classes):
        raise InputError("scores.width", name=name, width=len(order), classes=task.classes)
    index = {label: column for column, label in enumerate(order)}
    return index[task.classes[1]] if len(order) == 2 else [index[label] for label in task.classes]


def _code(
    piece: Piece,
    book: Codebook,
    columns: dict[str, Any],
    probable: set[str],
    folds: dict[Label, int],
) -> Predictions:
    outputs = {}
    for name, answers in piece.answers.items():
        score, proba = (
            _arrange(values, columns[name]) for values in (answers.score, answers.proba)
        )
        if isinstance(columns[name], int) and _is_matrix(answers.score) and name not in probable:
            score = lead(answers.score, columns[name])
        outputs[name] = Output(
            None if answers.pred is None else book.classes(answers.pred),
            proba if score is None else score,
            score if proba is None and name in probable else proba,
        )
    rows = book.code(piece.sample, outputs)
    return rows if piece.folds is None else replace(rows, fold=recode(piece.folds, folds))


def _is_matrix(values: Values) -> TypeGuard[Floats]:
    return values is not None and values.ndim == 2


def _arrange(values: Values, columns: Any) -> Values:
    if not _is_matrix(values) or columns == [*range(values.shape[1])]:
        return values
    return values.take(columns, axis=1)


def _groups_across_folds(rows: Shards[Predictions], groups: int) -> int:
    count, total, squares = rows.total(_fold_moments, groups)
    return int(np.count_nonzero(count * squares > total**2 * (1 + 1e-12)))


def _fold_moments(rows: Predictions, groups: int) -> Values:
    assert rows.group is not None and rows.fold is not None
    return np.array([np.bincount(rows.group, (rows.fold * 1.0) ** p, groups) for p in range(3)])


def _merge_sources(sources: list[Source]) -> list[Source]:
    if len(sources) < 2:
        return sources
    columns = [
        replace(
            next((column for column in same if column.type != "empty"), same[0]),
            missing=sum(column.missing for column in same),
        )
        for same in zip(*(source.columns for source in sources), strict=True)
    ]
    left_out = dict(codebook.add_counts(Counter(source.left_out) for source in sources))
    rows = sum(source.rows for source in sources)
    return [replace(sources[0], rows=rows, columns=columns, left_out=left_out)]


def _merge_findings(surveys: Sequence[_Survey]) -> list[Finding]:
    """Each piece's first finding of a kind stands for all, with their rows added up."""
    merged: dict[tuple[str, ...], Finding] = {}
    for finding in (finding for survey in surveys for finding in survey.findings):
        known = merged.setdefault(
            key := (finding.code, finding.variant or "", *finding.columns), finding
        )
        if known is not finding and "rows" in known.evidence:
            rows = known.evidence["rows"] + finding.evidence["rows"]
            merged[key] = replace(known, evidence=known.evidence | {"rows": rows})
    return list(merged.values())
