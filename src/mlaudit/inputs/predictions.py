"""From rows as they were read to coded ``Predictions``, in a ``Study``."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from mlaudit.core.labels import sort_values
from mlaudit.core.options import Arguments
from mlaudit.core.predictions import Output, Predictions, lead, like_probabilities
from mlaudit.core.records import Design, Finding, Source
from mlaudit.core.shards import Shards, read_jobs, shard
from mlaudit.core.study import Candidate, Fold, RowSet, Study
from mlaudit.core.types import Label, Values
from mlaudit.execution.cluster import partitions
from mlaudit.inputs import trained
from mlaudit.inputs.columns import column_classes, column_index
from mlaudit.inputs.encodings import (
    Encodings,
    ValueCounts,
    count_values,
    listed_classes,
    locate,
    make_encodings,
    make_task,
    stray_class,
)
from mlaudit.inputs.frames import has_columns, is_frame
from mlaudit.inputs.other_columns import Levels, common_levels, encode_columns
from mlaudit.inputs.reading import read_shards
from mlaudit.inputs.roles import Roles, assign_roles
from mlaudit.inputs.rows import DAY, FOLD, GROUPS, SAMPLE, TARGET, Rows, read_rows
from mlaudit.inputs.samples import Sampling, plan_samples, split_samples, without_columns
from mlaudit.messages import InputError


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
    if is_table:
        shards, roles = read_shards(data, roles, arguments, client)
    else:
        shards = Shards[Rows]([read_rows(None, roles)])
    return make_study(shards, roles, partial(_cut_if_whole, jobs=read_jobs(arguments["jobs"])))


def _is_table(data: Any, label: Any) -> bool:
    return has_columns(data) or (is_frame(data) and label is not None)


def _cut_if_whole(rows: Shards[Predictions], jobs: int | None) -> Shards[Predictions]:
    return shard(rows.gather()[0], jobs) if type(rows) is Shards and len(rows) == 1 else rows


def make_study(
    shards: Shards[Rows],
    roles: Roles,
    recut: Callable[[Shards[Predictions]], Shards[Predictions]] = lambda rows: rows,
) -> Study:
    """Both audits come through here, ``audit_models`` with no outputs yet. Uses up the shards."""
    counts = count_values(shards)
    unknown = counts[TARGET].pop(None, 0)
    if not (true := sort_values(counts[TARGET])):
        raise InputError("rows.no_rows", where=locate(shards, TARGET))
    columns, headings = shards.collect(attrgetter("columns", "headings"))[0]
    labels = listed_classes(shards, true, roles.labels)
    if len(true) == 1 and not roles.outputs:  # There is nothing to learn from one class.
        labels = None
    orders = {name: column_classes(name, own, true, labels) for name, own in headings.items()}
    known, positive = {}, roles.positive
    if roles.trained:
        known = trained.table_classes(roles.trained, true, labels, locate(shards, TARGET))
        positive = trained.saved_positive(roles.trained, known) if positive is None else positive
    listed = {label for own in (*orders.values(), *known.values(), labels or ()) for label in own}
    also = listed | _predicted_only(shards, counts, listed)
    binary = any(len(own) == 1 for own in headings.values())
    binary |= any(len(own) == 2 for own in known.values())
    task = make_task(shards, counts[TARGET], positive, binary, also, labels)
    task = replace(task, target=columns[TARGET] if isinstance(roles.target, str) else None)
    encodings = make_encodings(
        task, counts, shards.collect(attrgetter("breakdowns"))[0], unknown > 0
    )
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
    sizes = [counts[FOLD][value] for value in encodings.codes.get(FOLD, ())]
    folds = [Fold(0, task.rows - size, size) for size in sizes]
    named = {role: columns.get((role, "")) for role in ("groups", "time", "weight", "sample")}
    inputs = shards.map(trained.model_inputs, known, task, starts) if known else None
    coded = shards.drain(_encode, encodings, indexes, probable, levels, sampling, starts)
    if inputs is not None:
        coded = coded.drain(trained.with_answers, inputs)
    study = Study(
        task=task,
        design=Design(
            "scores", None if folds else "given", "given" if folds else None, len(folds), **named
        ),
        models={name: Candidate(score_column=roles.score_column(name)) for name in roles.outputs},
        sets=[RowSet.of(coded if sampling else recut(coded), folds)],
        subgroups=subgroups,
        groups=list(encodings.codes.get(GROUPS, ())),
        sources=sources,
        findings=findings,
        columns=levels,
        model_inputs=inputs if roles.importance else None,
    )
    if known:
        study = trained.with_models(study, roles, known)
    study = split_samples(study, sampling, recut) if sampling else study
    if not levels:
        return study
    (quoted,) = study.sets
    return replace(study, sets=[quoted.map(without_columns)], with_columns=quoted.rows)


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


def _predicted_only(shards: Shards[Rows], counts: ValueCounts, listed: set[Label]) -> set[Label]:
    """A class may be predicted and never true only where there are many, spelt in the same way."""
    true = sort_values(counts[TARGET])
    predicted = (key for key in counts if key[0] == "pred")
    unseen = {
        label: key for key in predicted for label in counts[key] if label not in counts[TARGET]
    }
    for label, key in unseen.items():
        foreign = isinstance(label, str) != isinstance(true[0], str) or len(unseen) >= len(true)
        if label not in listed and len(true) > 1 and (len(true) == 2 or foreign or listed):
            where = locate(shards, key, label)
            raise InputError("scores.unknown_class", where=where, label=label, classes=true)
    return set(unseen)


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
        return replace(coded, row=start + rows.position) if levels else coded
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
