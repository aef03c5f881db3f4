"""One coding of classes, groups and subgroups for all of an audit's rows.

The rows may come in pieces (a training and a test table, or partitions on a cluster), so each piece
is first boiled down to a ``Census``, and the codebook is made from those.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlaudit.core.labels import MOST_CLASSES, default_positive
from mlaudit.core.predictions import Output, Predictions
from mlaudit.core.records import Finding, Task
from mlaudit.core.types import Ints, Label, Labels
from mlaudit.inputs.rows import Rows
from mlaudit.messages import InputError, Message

MOST_SUBGROUPS = 200
_QUANTILES = 4
_MOST_PLAIN_NUMBERS = 10
_MOST_STRAY_ROWS = 2
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")


@dataclass(frozen=True)
class Census:
    """The distinct values of one piece, with their row counts."""

    classes: Counter[Label]
    first_seen: dict[Label, Message]
    """Where each class of only a few rows first occurs."""
    groups: Sequence[Label]
    by: dict[str, Counter[Label | None]]
    target: str | None
    where: Message


@dataclass(frozen=True)
class Codebook:
    task: Task
    groups: dict[Label, int]
    subgroups: dict[str, list[str | None]]
    levels: dict[str, dict[Label | None, int]]
    """For each subgroup column, from its values to their place in ``subgroups``."""
    findings: list[Finding]

    def classes(self, labels: Labels) -> Ints:
        return recode(labels, {label: code for code, label in enumerate(self.task.classes)})

    def code(self, sample: Rows, outputs: dict[str, Output] | None = None) -> Predictions:
        group = None if sample.group is None else recode(sample.group, self.groups)
        return Predictions(
            self.classes(sample.labels),
            outputs or {},
            sample.weight,
            group,
            given_group=group,
            row=sample.row,
            by={name: recode(keys, self.levels[name]) for name, keys in sample.by.items()},
        )


def count_rows(labels: Labels) -> Counter[Any]:
    """Rows of each value that occurs, with None for the missing ones."""
    if len(labels.classes) <= 2:  # bincount would widen every code to 64 bits
        counts = [np.count_nonzero(labels.codes == code) for code in range(len(labels.classes))]
    else:
        counts = np.bincount(labels.codes[labels.codes >= 0]).tolist()
    found: dict[Any, int] = dict(zip(labels.classes, map(int, counts), strict=False))
    found[None] = len(labels.codes) - sum(found.values())
    return +Counter(found)


def recode(labels: Labels, codes: Mapping[Any, int]) -> Ints:
    # The last entry serves the code -1. Values that no kept row holds may lack a code.
    table = [codes.get(value, 0) for value in (*labels.classes, None)]
    return np.array(table, dtype=np.min_scalar_type(-max(table) - 1))[labels.codes]


def take_census(sample: Rows) -> Census:
    classes = count_rows(sample.labels)
    target = sample.names["target"]
    rarest = [label for label, _ in _by_size(classes)[-3:]]
    first_seen = {
        label: sample.where(
            target, (sample.labels.codes == sample.labels.classes.index(label)).argmax()
        )
        for label in rarest
    }
    groups = [] if sample.group is None else list(count_rows(sample.group))
    by = {name: count_rows(keys) for name, keys in sample.by.items()}
    named = target if target in sample.roles else None
    return Census(classes, first_seen, groups, by, named, sample.where(target))


def make_codebook(
    pieces: Sequence[Census],
    positive: Any,
    *,
    binary: bool = False,
    also: Iterable[Label] = (),
) -> Codebook:
    """``binary`` demands two classes; ``also`` adds classes that are predicted but never true."""
    counts = add_counts(piece.classes for piece in pieces)
    where = pieces[0].where
    if len({isinstance(label, str) for label in counts}) > 1:
        raise InputError("rows.mixed_classes", where=where, classes=_described(counts))
    if len(counts) < 2:
        key = "rows.one_class" if counts else "rows.no_rows"
        raise InputError(key, where=where, classes=_described(counts))
    if len(counts) > MOST_CLASSES:
        raise InputError("rows.many_classes", where=where, count=len(counts), most=MOST_CLASSES)
    findings = _check_strays(pieces, counts, binary or positive is not None)
    classes = sort_values({*counts, *also})
    chosen = None
    if len(classes) == 2:
        chosen = _positive(classes, positive, where, counts)
        classes.sort(key=lambda label: label == chosen)
    task = Task(classes, chosen, counts.total(), [counts[c] for c in classes], pieces[0].target)

    groups = sort_values({value for piece in pieces for value in piece.groups})
    subgroups, levels = {}, {}
    for name in pieces[0].by:
        subgroups[name], levels[name] = _levels(
            name, add_counts(piece.by[name] for piece in pieces)
        )
    return Codebook(task, {v: code for code, v in enumerate(groups)}, subgroups, levels, findings)


def sort_values(values: Iterable[Label]) -> list[Label]:
    return sorted(values, key=lambda value: (isinstance(value, str), value))


def add_counts(counters: Iterable[Counter[Any]]) -> Counter[Any]:
    total: Counter[Any] = Counter()
    for counter in counters:
        total.update(counter)
    return total


def _by_size(counts: Counter[Label]) -> list[tuple[Label, int]]:
    """The largest first, with equal ones in an order that the rows' pieces have no say in."""
    return Counter({label: counts[label] for label in sort_values(counts)}).most_common()


def _described(counts: Counter[Label]) -> list[Message]:
    return [Message("rows.class_rows", label=c, rows=counts[c]) for c in sort_values(counts)]


def _known_positive(pair: Sequence[Label]) -> Label | None:
    if not all(isinstance(label, str) for label in pair):
        return default_positive(sort_values(pair))
    from mlaudit.core.text import NO_AND_YES, fold_text

    spelt = {fold_text(str(label)): label for label in pair}
    return next((spelt[yes] for no, yes in NO_AND_YES if spelt.keys() == {no, yes}), None)


def _positive(classes: list[Label], wanted: Any, where: Message, counts: Counter[Label]) -> Label:
    if wanted is None:
        chosen = _known_positive(classes)
    elif wanted in classes:
        chosen = classes[classes.index(wanted)]
    else:
        from mlaudit.core.text import match_label

        chosen = match_label(wanted, classes)
    if chosen is None:
        rarer = str(min(classes, key=counts.__getitem__))
        raise InputError(
            "rows.positive_needed" if wanted is None else "rows.positive_unknown",
            where=where,
            classes=_described(counts),
            wanted=wanted,
            example=rarer,
        )
    return chosen


def _check_strays(pieces: Sequence[Census], counts: Counter[Label], binary: bool) -> list[Finding]:
    """Refuse a third class where two are meant; elsewhere, point to a class that looks mistyped."""
    if len(counts) == 2:
        return []
    ranked = _by_size(counts)
    seen = {label: where for piece in pieces[::-1] for label, where in piece.first_seen.items()}
    stray, rows = ranked[-1]
    where = seen.get(stray, pieces[0].where)
    few = sum(rows for _, rows in ranked[2:]) <= _MOST_STRAY_ROWS < ranked[1][1]
    if binary or (few and _known_positive([ranked[0][0], ranked[1][0]]) is not None):
        raise InputError("rows.third_class", where=where, label=stray, classes=_described(counts))
    if rows > _MOST_STRAY_ROWS or pieces[0].target is None or "row" not in where.values:
        return []
    evidence = {"label": stray, "rows": rows, "row": where.values["row"]}
    return [Finding("stray_class", "warning", [pieces[0].target], evidence=evidence)]


def _levels(column: str, counts: Counter[Any]) -> tuple[list[str | None], dict[Label | None, int]]:
    """Subgroup names, and each value's subgroup. Many distinct numbers are cut into quartiles."""
    values = sort_values(value for value in counts if value is not None)
    if len(values) > _MOST_PLAIN_NUMBERS and not isinstance(values[-1], str):
        sizes = np.array([counts[value] for value in values])
        quantile = (sizes.cumsum() - sizes / 2) * _QUANTILES // sizes.sum()
        _, starts, codes = np.unique(quantile, return_index=True, return_inverse=True)
        ends = [*(starts[1:] - 1), -1]
        names: list[str | None] = [
            _span(values[start], values[end]) for start, end in zip(starts, ends, strict=True)
        ]
    elif any(isinstance(value, str) and _EMAIL.search(value) for value in values):
        raise InputError("rows.personal_levels", column=column)
    elif len(values) > MOST_SUBGROUPS:
        raise InputError("rows.many_levels", column=column, count=len(values), most=MOST_SUBGROUPS)
    else:
        names, codes = [str(value) for value in values], np.arange(len(values))
    levels: dict[Label | None, int] = dict(zip(values, codes.tolist(), strict=True))
    if None in counts:
        levels[None] = len(names)
        names.append(None)
    return names, levels


def _span(low: Label, high: Label) -> str:
    ends = [str(v) if isinstance(v, int) else f"{v:.6g}" for v in dict.fromkeys([low, high])]
    return " – ".join(ends)
