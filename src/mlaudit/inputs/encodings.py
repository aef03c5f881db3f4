"""One coding of classes, groups, folds and subgroups for all of an audit's rows."""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlaudit.core.labels import MOST_CLASSES, choose_positive, sort_values
from mlaudit.core.records import Finding, Task
from mlaudit.core.shards import Shards
from mlaudit.core.types import Ints, Label
from mlaudit.inputs.answers import meanings, other_coding
from mlaudit.inputs.columns import spelt_labels
from mlaudit.inputs.levels import name_levels
from mlaudit.inputs.rows import FOLD, TARGET, Key, Rows
from mlaudit.messages import InputError, Message

MOST_FOLDS = 10_000
_MOST_CROSSED = 1000
_MOST_PAIRED = 5
_MOST_STRAY_ROWS = 2

ValueCounts = dict[Key, Counter[Any]]
"""For each column of classes or keys, the rows of each value, with None for the missing ones."""


@dataclass(frozen=True)
class Encodings:
    task: Task
    codes: dict[Key, dict[Any, int]]
    """For each column of classes or keys, from its values to their codes."""
    subgroups: dict[str, list[str | None]]
    """For each subgroup column, the name of each code."""
    breakdowns: dict[str, list[str]]
    """The subgroup columns that each breakdown crosses; most have one."""

    def levels(self, breakdown: str) -> list[str | None]:
        first, *others = (self.subgroups[column] for column in self.breakdowns[breakdown])
        if not others:
            return first
        if (count := math.prod(map(len, (first, *others)))) > _MOST_CROSSED:
            raise InputError("rows.many_levels", column=breakdown, count=count, most=_MOST_CROSSED)
        combinations = itertools.product(first, *others)
        return [" + ".join("–" if name is None else name for name in c) for c in combinations]

    def crossed(self, breakdown: str, coded: dict[Key, Ints]) -> Ints:
        """Each row's code into ``levels``."""
        first, *others = self.breakdowns[breakdown]
        codes = coded["by", first]
        for column in others:
            codes = codes.astype(np.int16) * len(self.subgroups[column]) + coded["by", column]
        return codes

    def encode(self, rows: Rows) -> dict[Key, Ints]:
        coded = {}
        for key, (values, codes) in rows.labels.items():
            # The last entry serves the code -1. Values that no kept row holds may lack a code.
            table = [self.codes[key].get(value, 0) for value in (*values, None)]
            coded[key] = np.array(table, dtype=np.min_scalar_type(-max(table) - 1))[codes]
        return coded


def count_values(shards: Shards[Rows]) -> ValueCounts:
    total: ValueCounts = defaultdict(Counter)
    for counts in shards.collect(_count_values):
        for key, counter in counts.items():
            total[key].update(counter)
    return dict(total)


def listed_classes(shards: Shards[Rows], true: list[Label], listed: Any) -> list[Label] | None:
    """The classes in the user's own order. They have to include every true class."""
    if (labels := spelt_labels(listed, true)) is None:
        return None
    times = Counter(labels)
    for label in (label for label in true if label not in times):
        where = locate(shards, TARGET, label)
        raise InputError("rows.unlisted_class", where=where, label=label, classes=labels)
    mixed = len({isinstance(label, str) for label in labels}) > 1
    if mixed or "" in times or len(times) < len(labels) or len(labels) > MOST_CLASSES:
        raise InputError("rows.bad_labels", classes=labels, most=MOST_CLASSES)
    return labels


def make_task(
    shards: Shards[Rows],
    counts: Counter[Label],
    wanted: Any,
    binary: bool,
    also: Iterable[Label],
    labels: list[Label] | None,
) -> Task:
    """``binary`` demands two classes; ``also`` adds the classes that only the models know of."""

    def refusal(key: str, at: Label | None = None, **values: Any) -> InputError:
        named = labels or sort_values(counts)
        sizes = [Message("rows.class_rows", label=c, rows=counts[c]) for c in named]
        return InputError(key, where=locate(shards, TARGET, at), classes=sizes, label=at, **values)

    if len({isinstance(label, str) for label in counts}) > 1:
        raise refusal("rows.mixed_classes")
    if labels is None and len(counts) < 2:
        raise refusal("rows.one_class")
    if len(counts) > MOST_CLASSES:
        raise refusal("rows.many_classes", count=len(counts), most=MOST_CLASSES)
    demands_two = binary or wanted is not None
    if labels is None and (odd := _third_class(counts, demands_two)) is not None:
        raise refusal("rows.third_class", odd)
    if labels and len(labels) > 2 and demands_two:
        raise InputError("rows.labels_not_binary", classes=labels)
    classes, positive = [*labels] if labels else sort_values({*counts, *also}), None
    if len(classes) == 2:
        if (positive := choose_positive(classes, wanted, typed=True)) is None:
            key = "rows.positive_needed" if wanted is None else "rows.positive_unknown"
            raise refusal(key, wanted=wanted, example=str(min(classes, key=counts.__getitem__)))
        classes.sort(key=lambda label: label == positive)
    return Task(classes, positive, counts.total(), [counts[label] for label in classes])


def _third_class(counts: Counter[Label], demands_two: bool) -> Label | None:
    """The class that does not belong, if the task is evidently binary and yet has more."""
    largest, second, *others = by_size = _by_size(counts)
    few = sum(counts[label] for label in others) <= _MOST_STRAY_ROWS < counts[second]
    evident = few and choose_positive([largest, second], None, typed=True) is not None
    if not others or not (demands_two or evident):
        return None
    pairs = itertools.combinations(by_size[:_MOST_PAIRED], 2)
    usual = next((p for p in pairs if choose_positive(p, None, typed=True) is not None), None)
    return [label for label in by_size if label not in (usual or (largest, second))][-1]


def make_encodings(
    task: Task,
    counts: ValueCounts,
    answers: dict[str, dict[Any, Label]],
    breakdowns: dict[str, list[str]],
    unknown: bool,
) -> Encodings:
    """``answers`` has the class that each model's answers mean, where they mean one.

    ``unknown`` says that some rows have no class.
    """
    if FOLD in counts and not 2 <= len(counts[FOLD]) <= MOST_FOLDS:
        raise InputError("scores.fold_count", count=len(counts[FOLD]), most=MOST_FOLDS)
    codes: dict[Key, dict[Any, int]] = {}
    subgroups, of_class = {}, {label: code for code, label in enumerate(task.classes)}
    for key, counter in counts.items():
        role, name = key
        if role == "by":
            subgroups[name], codes[key] = name_levels(name, counter)
        elif role == "pred":
            codes[key] = dict.fromkeys(counter, len(of_class))
            codes[key] |= {answer: of_class[label] for answer, label in answers[name].items()}
        else:
            values = task.classes if role == "target" else sort_values(counter)
            codes[key] = {value: code for code, value in enumerate(values)}
    if unknown:
        codes[TARGET][None] = -1
    return Encodings(task, codes, subgroups, breakdowns)


def match_answers(
    shards: Shards[Rows], counts: ValueCounts, task: Task, typed: bool, listed: bool
) -> dict[str, dict[Any, Label]]:
    """For each model, the class of each answer that means one. Another coding is refused.

    With the classes ``listed``, a model that gives each of them at times is merely a poor one.
    """
    answers = {}
    for key, said in ((key, said) for key, said in counts.items() if key[0] == "pred"):
        answers[key[1]] = meant = meanings(said, task.classes, typed)
        if said.keys() == {None}:
            raise InputError("scores.no_answers", where=locate(shards, key))
        if listed and {*meant.values()} == {*task.classes}:
            continue
        if (label := other_coding(said, meant, task)) is not None:
            where = locate(shards, key, label)
            raise InputError("scores.unknown_class", where=where, label=label, classes=task.classes)
    return answers


def stray_class(shards: Shards[Rows], counts: Counter[Label], target: str | None) -> list[Finding]:
    """One of several classes that looks mistyped. Its row is known only while the table is."""
    rarest = _by_size(counts)[-1]
    if len(counts) == 2 or counts[rarest] > _MOST_STRAY_ROWS or target is None:
        return []
    row = locate(shards, TARGET, rarest).values["row"]
    evidence = {"label": rarest, "rows": counts[rarest], "row": row}
    return [Finding("stray_class", "warning", [target], evidence=evidence)]


def locate(shards: Shards[Rows], key: Key, value: Label | None = None) -> Message:
    """Words for a column, or for the first of its cells that holds ``value``."""
    return next(filter(None, shards.collect(_locate, key, value)))


def _count_values(rows: Rows) -> ValueCounts:
    """Cases, that is. A value that only their later repeats have is still there, with 0."""
    found, cases = {}, rows.count
    if rows.once is not None:
        cases = rows.once * (1 if cases is None else cases)
    for key, (values, codes) in rows.labels.items():
        if cases is not None:
            places = codes.astype(np.intp) + 1
            totals, named = np.bincount(places, cases), (None, *values)
            found[key] = Counter({named[at]: int(totals[at]) for at in np.unique(places)})
            continue
        if len(values) <= 2:  # bincount would widen every code to 64 bits
            sizes = [int(np.count_nonzero(codes == code)) for code in range(len(values))]
        else:
            sizes = np.bincount(codes[codes >= 0]).tolist()
        counts: dict[Any, int] = dict(zip(values, sizes, strict=False))
        found[key] = +Counter({**counts, None: len(codes) - sum(sizes)})
    return found


def _locate(rows: Rows, key: Key, value: Label | None) -> Message | None:
    values, codes = rows.labels[key]
    if value is None:
        return rows.where(rows.columns[key])
    if value not in values or not (holds := codes == values.index(value)).any():
        return None
    return rows.where(rows.columns[key], holds.argmax())


def _by_size(counts: Counter[Label]) -> list[Label]:
    """The largest first, with equal ones in an order that the sharding has no say in."""
    return sorted(sort_values(counts), key=lambda label: -counts[label])
