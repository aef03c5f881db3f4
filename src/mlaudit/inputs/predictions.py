"""From rows as they were read to coded ``Predictions``, in a ``Study``."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from mlaudit.core.labels import sort_values
from mlaudit.core.options import Arguments
from mlaudit.core.predictions import Output, Predictions, lead, like_probabilities
from mlaudit.core.records import Design, Finding, Source
from mlaudit.core.shards import Shards, read_jobs, split_rows
from mlaudit.core.study import Candidate, Fold, RowSet, Study
from mlaudit.core.types import Ints, Label, Values
from mlaudit.execution.cluster import partitions
from mlaudit.inputs import trained
from mlaudit.inputs.answers import unanswered
from mlaudit.inputs.columns import column_classes, column_index
from mlaudit.inputs.confidence import (
    classes_to_reread_with,
    confidence_error,
    refuse_confidence,
    set_apart,
    with_confidence,
)
from mlaudit.inputs.encodings import (
    Encodings,
    ValueCounts,
    count_values,
    listed_classes,
    locate,
    make_encodings,
    make_task,
    match_answers,
    stray_class,
)
from mlaudit.inputs.frames import has_columns, is_frame
from mlaudit.inputs.joins import refuse_join
from mlaudit.inputs.other_columns import Levels, common_levels, encode_columns
from mlaudit.inputs.pairing import as_one_model
from mlaudit.inputs.reading import read_shards
from mlaudit.inputs.repeats import with_repeats
from mlaudit.inputs.roles import Roles, assign_roles
from mlaudit.inputs.rows import (
    COUNT,
    DAY,
    FOLD,
    GROUPS,
    MOST_CASES,
    SAMPLE,
    TARGET,
    Rows,
    read_rows,
)
from mlaudit.inputs.samples import Sampling, plan_samples, split_samples, without_columns
from mlaudit.inputs.undeclared import possible_repeats, refuse_tuning_grid, with_evident_repeats
from mlaudit.messages import InputError, Message
from mlaudit.stats.folds import first_repeat


def read_predictions(arguments: Arguments, client: Any) -> Study:
    """Predictions made elsewhere, as a table's columns or as values."""
    data, label = arguments["data"], arguments["label"]
    if arguments["fitted"] is not None and label is not None and not _is_table(data, label):
        data = trained.as_rows(data)
    is_table = _is_table(data, label)
    if is_table == (label is None):
        raise InputError("scores.label_needed" if is_table else "scores.label_without_table")
    if partitions.is_dask(data):
        is_table, arguments = True, partitions.name_series(arguments)
        data, label = arguments["data"], arguments["label"]
    roles = assign_roles({**arguments, "target": label if is_table else data}, is_table)
    whole = cache(partial(_read_whole, data if is_table else None, roles, arguments))
    if is_table:
        shards, spelt = read_shards(data, roles, arguments, client)
    else:
        refuse_join(arguments)
        shards, spelt = Shards[Rows]([read_rows(None, roles)]), roles
    if classes := classes_to_reread_with(shards):
        shards, spelt = read_shards(data, replace(roles, classes=classes), arguments, client)
    doubts = []
    if type(shards) is Shards and len(shards) == 1 and not partitions.is_dask(data):
        if (found := with_evident_repeats(shards.gather()[0], spelt, data, whole)) is not spelt:
            shards, spelt = read_shards(data, found, arguments, None)
        refuse_tuning_grid(shards.gather()[0], spelt, data, whole)
        doubts = possible_repeats(shards.gather()[0], spelt)
    study = make_study(shards, spelt, partial(_recut, jobs=read_jobs(arguments["jobs"])))
    if len(study.task.classes) == 2 and study.models.keys() == spelt.outputs.keys():
        refuse_confidence(study, spelt, whole if type(shards) is Shards else lambda: None)
    return replace(study, findings=[*study.findings, *doubts])


def _read_whole(data: Any, roles: Roles, arguments: Arguments) -> Rows | None:
    """The same rows with all of the table's columns, if it can be read a second time."""
    gone = isinstance(data, str | os.PathLike) and not Path(data).expanduser().is_file()
    if data is None or gone or partitions.is_dask(data):
        return None
    try:
        return read_shards(data, replace(roles, diagnose=True), arguments, None)[0].gather()[0]
    except InputError:  # in a column that the audit has no need of
        return None


def _is_table(data: Any, label: Any) -> bool:
    return has_columns(data) or (is_frame(data) and label is not None)


def _recut(rows: Shards[Predictions], jobs: int | None) -> Shards[Predictions]:
    return split_rows(Shards(rows.gather(), jobs) if type(rows) is Shards else rows)


def make_study(
    shards: Shards[Rows],
    roles: Roles,
    recut: Callable[[Shards[Predictions]], Shards[Predictions]] = lambda rows: rows,
) -> Study:
    """Both audits come through here, ``audit_models`` with no outputs yet. Uses up the shards."""
    unscored = _unscored(shards)
    if roles.count is not None and shards.total(_cases) > MOST_CASES:
        where = shards.first(_count_column)
        raise InputError("counts.too_many", where=where, most=MOST_CASES)
    shards, repeats = with_repeats(shards, roles)
    counts = count_values(shards)
    unknown = counts[TARGET].pop(None, 0)
    if not (true := sort_values(counts[TARGET])):
        key = "scores.none_scored" if unscored else "rows.no_rows"
        raise InputError(key, where=locate(shards, TARGET))
    columns, headings = shards.first(attrgetter("columns", "headings"))
    labels = listed_classes(shards, true, roles.labels)
    if len(true) == 1 and not roles.outputs:  # There is nothing to learn from one class.
        labels = None
    orders = {name: column_classes(name, own, true, labels) for name, own in headings.items()}
    known, positive = {}, roles.positive
    if roles.trained:
        known = trained.table_classes(roles.trained, true, labels, locate(shards, TARGET))
        positive = trained.saved_positive(roles.trained, known) if positive is None else positive
    listed = {label for own in (*orders.values(), *known.values(), labels or ()) for label in own}
    if len(true) > 2:
        _refuse_lone_score(shards, counts, headings, roles)
    binary = any(len(own) == 1 for own in headings.values())
    binary |= any(len(own) == 2 for own in known.values())
    task = make_task(shards, counts[TARGET], positive, binary, listed, labels)
    task = replace(task, target=columns[TARGET] if isinstance(roles.target, str) else None)
    answers = match_answers(
        shards, counts, task, typed=isinstance(roles.target, str), listed=labels is not None
    )
    breakdowns = shards.first(attrgetter("breakdowns"))
    encodings = make_encodings(task, counts, answers, breakdowns, unknown > 0)
    subgroups = {name: encodings.levels(name) for name in encodings.breakdowns}
    sampling = plan_samples(shards, counts, roles) if roles.has_samples else None
    levels = common_levels(shards.map(attrgetter("others"))) if roles.diagnose else {}
    given_rows = np.array(shards.collect(attrgetter("given_rows")))
    starts = Shards[int]((given_rows.cumsum() - given_rows).tolist())

    indexes = {name: column_index(name, order, task) for name, order in orders.items()}
    probable = {
        name
        for name in orders
        if all(shards.collect(_like_probabilities, name))
        and not like_labels(shards, name, labels or true)
    }
    sources, findings = _how_it_was_read(shards)
    findings += [] if labels else stray_class(shards, counts[TARGET], task.target)
    if (folds := repeats.folds) is None:
        sizes = [counts[FOLD][value] for value in encodings.codes.get(FOLD, ())]
        folds = [Fold(0, task.rows - size, size) for size in sizes]
    per_repeat = Counter(fold.repeat for fold in folds)
    named = {role: columns.get((role, "")) for role in ("groups", "time", "weight", "sample")}
    inputs = shards.map(trained.model_inputs, known, task, starts) if known else None
    cases = shards.map(attrgetter("count")) if any(shards.collect(_has_counts)) else None
    coded = shards.drain(_encode, encodings, indexes, probable, levels, sampling, starts)
    if (sampling or levels or known) and (
        (kept := np.array(coded.collect(len))) < given_rows
    ).any():
        coded = coded.drain(_with_places, Shards[int]((kept.cumsum() - kept).tolist()))
    if inputs is not None:
        coded = coded.drain(trained.with_answers, inputs)
    if cases is not None:
        coded = coded.drain(_spelt_out, cases, starts)
    coded, confidence = set_apart(coded, roles, len(task.classes))
    given = roles.outputs
    coded, roles, merged = as_one_model(coded, roles, len(task.classes))
    for name, meant in answers.items():
        model = name if roles.outputs is given else next(iter(roles.outputs))
        findings += unanswered(model, counts["pred", name], meant)
    study = Study(
        task=task,
        design=Design(
            "scores",
            None if folds else "given",
            "given" if folds else None,
            per_repeat[0],
            max(len(per_repeat), 1),
            **named,
        ),
        models={name: Candidate(score_column=roles.score_column(name)) for name in roles.outputs},
        sets=[RowSet.of(coded if sampling else recut(coded), folds)],
        subgroups=subgroups,
        groups=list(encodings.codes.get(GROUPS, ())),
        sources=sources,
        findings=[*findings, *unscored, *repeats.findings, *merged],
        confidence={name: RowSet.of(rows, folds) for name, rows in confidence.items()},
        columns=levels,
        model_inputs=inputs if roles.importance else None,
    )
    if known:
        study = trained.with_models(study, roles, known)
    study = split_samples(study, sampling, recut) if sampling else study
    if not levels:
        return study
    (quoted,) = study.sets
    once = first_repeat(quoted, len(task.classes)).rows if len(per_repeat) > 1 else quoted.rows
    return replace(study, sets=[quoted.map(without_columns)], with_columns=once)


def like_labels(shards: Shards[Any], name: str, classes: list[Label]) -> bool:
    """Whether a model's scores are only two values, which could be predicted classes."""
    values = set().union(*shards.collect(_two_values, name))
    return any(values <= labels for labels in ({0, 1}, {-1, 1}, {*classes}))


def _two_values(rows: Rows | Predictions, name: str) -> set[float]:
    """NaN stands for more than two."""
    scores = rows.outputs[name].scores
    if scores is None or scores.ndim == 2:
        return {math.nan}
    for some in scores[:64], scores:  # the first few usually settle it
        low, high = some.min(initial=math.inf), some.max(initial=-math.inf)
        if not ((some == low) | (some == high)).all():
            return {math.nan}
    return {low, high} if len(scores) else set()


def _like_probabilities(rows: Rows, name: str) -> bool:
    scores = rows.outputs[name].scores
    return scores is not None and like_probabilities(scores)


def _refuse_lone_score(
    shards: Shards[Rows], counts: ValueCounts, headings: dict[str, list[Any]], roles: Roles
) -> None:
    """Beside predictions of more than two classes, one probability can only be a confidence."""
    true = counts[TARGET].keys()
    said = [key[1] for key in counts if key[0] == "pred" and len(true & counts[key].keys()) > 2]
    for name in (name for name, own in headings.items() if said and len(own) == 1):
        if all(shards.collect(_like_probabilities, name)):
            raise confidence_error(roles, name, name if name in said else said[0], binary=False)


def _unscored(shards: Shards[Rows]) -> list[Finding]:
    if not (lacking := shards.total(attrgetter("unscored"))):
        return []
    rows = lacking.pop(None)
    return [Finding("missing_scores", "warning", [], list(+lacking), {"rows": rows})]


def _has_counts(rows: Rows) -> bool:
    return rows.count is not None


def _cases(rows: Rows) -> int:
    return 0 if rows.count is None else int(rows.count.sum())


def _count_column(rows: Rows) -> Message:
    return rows.where(rows.columns[COUNT])


def _with_places(rows: Predictions, start: int) -> Predictions:
    return replace(rows, place=start + np.arange(len(rows)))


def _spelt_out(rows: Predictions, count: Ints | None, start: int) -> Predictions:
    """Each row as many times as it has cases."""
    if count is None:
        return rows
    row = start + np.arange(len(rows)) if rows.row is None else rows.row
    return replace(rows, row=row).take(np.repeat(np.arange(len(rows)), count))


def _encode(
    rows: Rows,
    encodings: Encodings,
    indexes: dict[str, Any],
    probable: set[str],
    levels: Levels,
    sampling: Sampling | None,
    start: int,
) -> Predictions:
    codes, outputs = encodings.encode(rows), {}
    for name, given in rows.outputs.items():
        if name in rows.confidence:
            classes = len(encodings.task.classes)
            outputs[name] = with_confidence(codes["pred", name], rows.confidence[name], classes)
            continue
        index = indexes.get(name)
        scores, probabilities = (_by_class(v, index) for v in (given.scores, given.probabilities))
        if given.low:  # A probability is then the other class's.
            probabilities = (
                1 - scores if name in probable and probabilities is None else probabilities
            )
            scores = 0 - scores
        elif name in probable and probabilities is None:
            probabilities = scores
        elif name not in probable and given.scores is not scores and isinstance(index, int):
            assert given.scores is not None
            scores = lead(given.scores, index)
        scores = probabilities if scores is None else scores
        outputs[name] = Output(codes.get(("pred", name)), scores, probabilities, given.low)
    coded = Predictions(
        codes[TARGET],
        outputs,
        weight=rows.weight,
        group=codes.get(GROUPS),
        given_group=codes.get(GROUPS),
        fold=codes.get(FOLD),
        row=rows.row,
        by={name: encodings.crossed(name, codes) for name in encodings.breakdowns},
        columns=encode_columns(rows.others, levels, len(rows)),
        amounts=rows.amounts,
    )
    if sampling is None:
        return replace(coded, row=start + rows.position) if levels or rows.confidence else coded
    sample = sampling.codes(rows.labels.get(SAMPLE), codes.get(DAY))
    return replace(coded, row=start + rows.position, time=codes.get(DAY), sample=sample)


def _by_class(values: Values, index: Any) -> Values:
    if values is None or values.ndim == 1 or index == [*range(values.shape[1])]:
        return values
    return values.take(index, axis=1)


def _how_it_was_read(shards: Shards[Rows]) -> tuple[list[Source], list[Finding]]:
    """A table's shards count as one. The first finding of a kind stands for all, rows added up."""
    sources: dict[str, Source] = {}
    findings: dict[tuple[Any, ...], Finding] = {}
    for name, source, own in shards.collect(attrgetter("name", "source", "findings")):
        if source is not None:
            sources[name] = _added(sources[name], source) if name in sources else source
        for finding in own:
            key = (name, finding.code, finding.variant, *finding.columns, *finding.models)
            known = findings.setdefault(key, finding)
            if known is not finding and "rows" in known.evidence:
                rows = known.evidence["rows"] + finding.evidence["rows"]
                findings[key] = replace(known, evidence=known.evidence | {"rows": rows})
    return list(sources.values()), list(findings.values())


def _added(first: Source, second: Source) -> Source:
    columns = [
        replace(b if a.type == "empty" else a, missing=a.missing + b.missing)
        for a, b in zip(first.columns, second.columns, strict=True)
    ]
    left_out = dict(Counter(first.left_out) + Counter(second.left_out))
    return replace(first, rows=first.rows + second.rows, columns=columns, left_out=left_out)
