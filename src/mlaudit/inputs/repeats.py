"""Cases that were predicted several times, as in repeated cross-validation. Each counts once."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from mlaudit.core.labels import recode
from mlaudit.core.records import Finding
from mlaudit.core.shards import Shards
from mlaudit.core.study import Fold
from mlaudit.core.types import Flags, Ints, Label, Labels
from mlaudit.inputs.roles import Roles
from mlaudit.inputs.rows import CASE, FOLD, GROUPS, REPEAT, TARGET, Key, Rows
from mlaudit.messages import InputError, Message

# Beside a fold's number, as in Fold1.Rep01. Alone, most of these words may name a fold.
_REPEAT = re.compile(
    r"(?<![a-z])(?:r|rep|repeat|repetition|run|iter|iteration|seed|重复)[\W_]*(\d+)|(\d+)次", re.I
)
_WHOLE_REPEAT = re.compile(r"(?:repeat|repetition|重复)[\W_]*\d+", re.I)
_RESAMPLE = re.compile(r"(?:resample|bootstrap|boot)[\W_]*\d+", re.I)
# How many times larger than the smallest fold the largest may be, if rows are in no telling order.
_UNEVEN = 3


@dataclass(frozen=True)
class Repeats:
    folds: list[Fold] | None = None
    """None where the fold column, if there is one, says it all."""
    findings: list[Finding] = field(default_factory=list)


class _Placed(NamedTuple):
    """Each row's repeat, and its fold within that."""

    repeat: Ints
    fold: Ints
    kept: Flags


def with_repeats(shards: Shards[Rows], roles: Roles) -> tuple[Shards[Rows], Repeats]:
    """The rows with a fold code for each fold of each repeat, and one row of each case marked."""
    names = sorted(set().union(*shards.collect(_fold_names)), key=_natural)
    named, resampled = repeats_in_names(names), are_resamples(names)
    if roles.id is None and roles.repeat is None and named is None and not resampled:
        return shards, Repeats()
    case = None if roles.id is None else _cases(shards)
    if case is None and roles.id is not None and roles.repeat is None and named is None:
        return shards, Repeats()
    sizes = shards.collect(len)

    def pieces(values: Any) -> Shards[Any]:
        return Shards(np.split(values, np.cumsum(sizes)[:-1]))

    if case is not None:
        crossed = (_codes(shards, key) for key in shards.first(_subgroup_keys))
        # In several samples or subgroups, a case's rows are related but are not repeats.
        if roles.has_samples or any(differing(case, codes).any() for codes in crossed):
            return shards.drain(_with_groups, pieces(case)), Repeats()
        if (differs := differing(case, _codes(shards, TARGET))).any():
            raise _refusal("repeats.other_class", shards, case, differs)

    fold = _codes(shards, FOLD) if names else np.zeros(sum(sizes), int)
    repeat = None if named is None else named[fold]
    repeat = repeat if roles.repeat is None else _codes(shards, REPEAT)
    if repeat is None and case is not None:
        repeat, fold, kept = _from_cases(case, fold, resampled)
    else:
        repeat, kept = fold if repeat is None else repeat, np.ones(len(fold), bool)
        if case is not None and (again := _occurrence(pair := _pairs(repeat, case)) > 0).any():
            raise _refusal("repeats.twice", shards, pair, again)

    count = kept * np.concatenate(shards.collect(_counts))
    once = repeat == 0 if case is None else _occurrence(case) == 0
    code = np.zeros(len(kept), int)
    code[kept] = _pairs(repeat[kept], fold[kept])
    cases = int(count[once].sum())
    folds = _folds(code[kept], repeat[kept], count[kept], cases if case is not None else 0)
    findings = []
    if repeat[kept].any():
        evidence = {"rows": int(count.sum()), "repeats": folds[-1].repeat + 1, "cases": cases}
        variant = "resamples" if resampled and case is None else "found" if roles.found else None
        findings.append(Finding("repeats", "note", roles.found, [], evidence, variant))
    if not kept.all():
        evidence = {"rows": int((~kept).sum()), "row": _where(shards, ~kept).values["row"]}
        findings.append(Finding("extra_predictions", "warning", evidence=evidence))
    folds = folds if names or len(folds) > 1 else []
    shards = shards.drain(_with_folds, pieces(code), len(folds), pieces(once), pieces(kept))
    return shards, Repeats(folds, findings)


def repeats_in_names(names: Sequence[Label]) -> Ints | None:
    """The repeat of each fold, from 0, if every name has one: ``Fold1.Rep01``, or ``Repeat01``."""
    numbers = []
    for name in map(str, names):
        found = _REPEAT.search(name)
        if not found or not (_WHOLE_REPEAT.fullmatch(name) or len(re.findall(r"\d+", name)) > 1):
            return None
        numbers.append((found[1] or found[2]).zfill(20))
    return np.unique(numbers, return_inverse=True)[1] if numbers else None


def are_resamples(names: Sequence[Label]) -> bool:
    """Bootstrap samples and random splits, whose test rows overlap."""
    return len(names) > 1 and all(_RESAMPLE.fullmatch(str(name)) for name in names)


def differing(case: Ints, codes: Ints) -> Flags:
    """The rows whose code is not that of their case's first row."""
    return np.asarray(codes != codes[np.unique(case, return_index=True)[1]][case])


def usual_times(case: Ints) -> int:
    """How often more than half of the cases appear, at the least."""
    times = np.sort(np.bincount(case))
    return int(times[(len(times) - 1) // 2])


def _from_cases(case: Ints, fold: Ints, resampled: bool) -> _Placed:
    """A case's n-th row is in the n-th repeat, unless the folds say otherwise.

    Every repeat weighs alike in the mean, so one that would hold few of the cases is left out.
    """
    repeat, usual = _occurrence(case), usual_times(case)
    kept = repeat < usual
    sizes = np.bincount(_pairs(repeat[kept], fold[kept]))
    in_order = (np.diff(repeat) >= 0).all() or sizes.max() <= _UNEVEN * sizes.min()
    if (usual == 1 or in_order) and not resampled:
        return _Placed(repeat, fold, kept)
    if _occurrence(_pairs(fold, case)).any():  # Which fold was in which repeat is lost.
        return _Placed(repeat, np.zeros_like(fold), kept)
    by_name = np.arange(fold.max() + 1)
    in_file = np.unique(fold, return_index=True)[1].argsort()
    packed = min((_pack(case, fold, order) for order in (by_name, in_file)), key=max)
    return _Placed((by_name if resampled else packed)[fold], fold, np.ones_like(kept))


def _pack(case: Ints, fold: Ints, order: Ints) -> Ints:
    """Each fold's repeat. A new one starts wherever a case is tested again."""
    members = np.split(case[fold.argsort()], np.bincount(fold).cumsum()[:-1])
    last_seen, repeats, repeat = np.full(case.max() + 1, -1), np.zeros(len(order), int), 0
    for index in order:
        repeat += bool((last_seen[members[index]] == repeat).any())
        last_seen[members[index]] = repeats[index] = repeat
    return repeats


def _folds(code: Ints, repeat: Ints, count: Ints, cases: int) -> list[Fold]:
    """A fold trained on the cases that it did not test.

    Where a repeat came as one fold, its overlap with the training rows is taken to be that of a
    round of three-fold cross-validation, the least favourable of the usual kinds.
    """
    sizes, totals = (np.bincount(each, count).astype(int).tolist() for each in (code, repeat))
    repeats = repeat[np.unique(code, return_index=True)[1]].tolist()
    whole = sizes[0] == cases
    return [
        Fold(at, (0 if whole else max(cases, totals[at]) - size) or 2 * size // 3, size)
        for at, size in zip(repeats, sizes, strict=True)
    ]


def _pairs(first: Ints, second: Ints) -> Ints:
    """Codes from 0 for the pairs that occur, in the order of ``first``."""
    both = first.astype(np.int64) * (int(second.max(initial=0)) + 1) + second
    return np.unique(both, return_inverse=True)[1]


def _occurrence(codes: Ints) -> Ints:
    """How many earlier rows have the same code."""
    order, sizes = codes.argsort(kind="stable"), np.bincount(codes)
    earlier = np.empty(len(codes), int)
    earlier[order] = np.arange(len(codes)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return earlier


def _natural(name: Label) -> list[Any]:
    """Fold2 comes before Fold10."""
    parts = re.split(r"([0-9]+)", str(name))
    return [[int(part) if at % 2 else part for at, part in enumerate(parts)], str(name)]


def _cases(shards: Shards[Rows]) -> Ints | None:
    """None if no case appears twice."""
    hashes = np.concatenate(shards.collect(_case_hashes))
    return None if np.diff(np.sort(hashes)).all() else np.unique(hashes, return_inverse=True)[1]


def _codes(shards: Shards[Rows], key: Key) -> Ints:
    """A column of all shards in one coding, without gaps. Missing is a value like any other."""
    columns = shards.collect(_labels, key)
    values = tuple(sorted({v for column in columns for v in column.classes}, key=_natural))
    codes = [
        np.where(own < 0, -1, recode(Labels(classes, own.clip(0)), values).codes.astype(int))
        for classes, own in columns
    ]
    return np.unique(np.concatenate(codes), return_inverse=True)[1]


def _refusal(key: str, shards: Shards[Rows], codes: Ints, faults: Flags) -> InputError:
    first = _where(shards, codes == codes[faults.argmax()]).values["row"]
    return InputError(key, where=_where(shards, faults), first=first)


def _where(shards: Shards[Rows], flagged: Flags) -> Message:
    sizes = np.array(shards.collect(len))
    places = Shards[int]((flagged.argmax() - sizes.cumsum() + sizes).tolist())
    return next(filter(None, shards.collect(_case_at, places)))


def _case_at(rows: Rows, index: int) -> Message | None:
    return rows.where(rows.columns[CASE], index) if 0 <= index < len(rows) else None


def _fold_names(rows: Rows) -> set[Label]:
    if FOLD not in rows.labels:
        return set()
    names, codes = rows.labels[FOLD]
    return {names[code] for code in np.flatnonzero(np.bincount(codes))}


def _subgroup_keys(rows: Rows) -> list[Key]:
    return [key for key in rows.labels if key[0] == "by"]


def _labels(rows: Rows, key: Key) -> Labels:
    return rows.labels[key]


def _case_hashes(rows: Rows) -> Ints | None:
    return rows.case


def _counts(rows: Rows) -> Ints:
    return np.ones(len(rows), int) if rows.count is None else rows.count


def _with_groups(rows: Rows, case: Ints) -> Rows:
    if GROUPS in rows.labels:
        return rows
    cases, codes = np.unique(case, return_inverse=True)
    labels = rows.labels | {GROUPS: Labels(tuple(cases.tolist()), codes)}
    return replace(rows, labels=labels, columns=rows.columns | {GROUPS: rows.columns[CASE]})


def _with_folds(rows: Rows, code: Ints, folds: int, once: Flags, kept: Flags) -> Rows:
    labels = rows.labels | ({FOLD: Labels(tuple(range(folds)), code)} if folds else {})
    count = rows.count if kept.all() else _counts(rows) * kept
    return replace(rows, labels=labels, once=once, count=count)
