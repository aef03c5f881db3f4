"""Repeated cross-validation that the user did not mention, but that the rows show."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from mlaudit.core.records import Finding
from mlaudit.core.types import Ints
from mlaudit.inputs.repeats import are_resamples, differing, repeats_in_names, usual_times
from mlaudit.inputs.roles import Roles, names_in
from mlaudit.inputs.rows import FOLD, TARGET, Rows
from mlaudit.messages import InputError

# As caret, tidymodels, OpenML and mlr3 name these columns, and as people do.
_CASE = re.compile(r"\.?(row|case|sample|obs)?[ _.]?(index|idx|ids?)|\.?row|编号|序号", re.I)
_REPEAT = re.compile(r"(cv[ _.]?)?(rep|repeat|repetition|seed)([ _.]?(id|n[or]))?|重复", re.I)
_RESAMPLING = re.compile(r"resample|id2?|fold|split", re.I)
_ROW_NUMBERS = ("rowIndex", ".row")
_FEWEST_CASES = 20
# Looking takes a second reading, which a long table is spared: its cases are seldom repeated.
_MOST_ROWS, _FEW_BYTES, _MOST_BYTES = 200_000, 2**20, 2**25
_ALIKE, _SURE = 0.5, 5.0


def with_evident_repeats(
    rows: Rows, roles: Roles, data: Any, whole: Callable[[], Rows | None]
) -> Roles:
    """With the table's other columns in the roles that they evidently have, if there are any."""
    if not _may_repeat(rows, roles) or not _worth_reading(rows, data) or not (wide := whole()):
        return roles
    assert wide.table is not None and wide.source is not None
    truth, found = wide.labels[TARGET].codes, {}
    subgroups = [labels.codes for key, labels in wide.labels.items() if key[0] == "by"]
    for name in (column.name for column in wide.source.columns if column.role == "unused"):
        if not _is_telling(name):
            continue
        try:
            values, codes = wide.table.keys(name)
        except InputError:
            continue
        if codes.min() < 0 or len(values) < 2:
            continue
        named = repeats_in_names(values)
        if named is not None or _REPEAT.fullmatch(name):
            if _are_alike(truth, codes if named is None else named[codes]):
                has_folds = named is not None and named.max() + 1 < len(values)
                found["fold" if has_folds and roles.fold is None else "repeat"] = name
        elif are_resamples(values) and roles.fold is None:
            found["resample"] = name
        elif _CASE.fullmatch(name) and len(values) >= _FEWEST_CASES:
            steady = not any(differing(codes, own).any() for own in (truth, *subgroups))
            if steady and roles.groups is None and _settles(wide, codes):
                found["id"] = name
    if (resample := found.pop("resample", None)) and "id" in found:
        found["fold"] = resample
    return replace(roles, found=list(found.values()), **found) if found else roles  # type: ignore[arg-type]


def refuse_tuning_grid(
    rows: Rows, roles: Roles, data: Any, whole: Callable[[], Rows | None]
) -> None:
    """Where a tool's row number recurs within one resample, the rows are of several models."""
    if roles.count is not None or roles.has_samples or roles.trained or len(rows) > _MOST_ROWS:
        return
    if not _worth_reading(rows, data) or not (wide := whole()) or wide.table is None:
        return
    frame = wide.table.frame
    told = [
        wide.table.column(name) for role in (roles.fold, roles.repeat) for name in names_in(role)
    ]
    splits = {
        *told,
        *(n for n in frame.columns if _RESAMPLING.fullmatch(n) or _REPEAT.fullmatch(n)),
    }
    for case in (name for name in frame.columns if name in _ROW_NUMBERS and splits):
        times = frame.group_by(case, *splits - {case}).len().get_column("len")
        if times.min() != 1 and times.n_unique() == 1:  # Unnamed repeats meet a fold by chance.
            raise InputError("repeats.tuning_grid", where=wide.where(case))


def possible_repeats(rows: Rows, roles: Roles) -> list[Finding]:
    """Blocks of rows with the same classes in the same order, and much the same scores."""
    if not _may_repeat(rows, roles) or roles.groups is not None:
        return []
    if FOLD in rows.labels and repeats_in_names(rows.labels[FOLD].classes) is not None:
        return []
    truth = rows.labels[TARGET].codes
    given = (output.decision_score for output in rows.outputs.values())
    scores = next((each.reshape(len(truth), -1)[:, 0] for each in given if each is not None), None)
    if scores is None:
        return []
    common = _common_factor(truth)
    for repeats in range(min(common, len(truth) // _FEWEST_CASES), 1, -1):
        if common % repeats:
            continue
        blocks = truth.reshape(repeats, -1)
        if (blocks == blocks[0]).all() and _move_together(scores.reshape(repeats, -1), blocks[0]):
            evidence = {"repeats": repeats, "cases": blocks.shape[1]}
            return [Finding("possible_repeats", "warning", evidence=evidence)]
    return []


def _may_repeat(rows: Rows, roles: Roles) -> bool:
    told = any(role is not None for role in (roles.id, roles.repeat, roles.count))
    return not (told or roles.has_samples or roles.trained) and 0 < len(rows) <= _MOST_ROWS


def _worth_reading(rows: Rows, data: Any) -> bool:
    if not isinstance(data, str | os.PathLike):
        return rows.table is not None and any(map(_is_telling, getattr(data, "columns", ())))
    likely = FOLD in rows.labels or _common_factor(rows.labels[TARGET].codes) > 1
    path = os.path.expanduser(data)  # noqa: PTH111
    return os.path.isfile(path) and os.stat(path).st_size <= (_MOST_BYTES if likely else _FEW_BYTES)  # noqa: PTH113, PTH116


def _is_telling(name: Any) -> bool:
    return any(pattern.fullmatch(str(name)) for pattern in (_CASE, _REPEAT, _RESAMPLING))


def _common_factor(truth: Ints) -> int:
    """The number of whole repeats has to divide every class's rows."""
    return math.gcd(*np.bincount(truth).tolist())


def _are_alike(truth: Ints, repeat: Ints) -> bool:
    """Whether there are several repeats, each with as many rows of every class."""
    if _common_factor(truth) % (repeats := int(repeat.max()) + 1):
        return False  # This also keeps the table of counts no larger than the rows.
    counts = np.zeros((repeats, int(truth.max()) + 1), int)
    np.add.at(counts, (repeat, truth), 1)
    return repeats > 1 and counts[0].sum() >= _FEWEST_CASES and (counts == counts[0]).all()


def _settles(rows: Rows, case: Ints) -> bool:
    """Most cases are repeated; or none is, which shows that "resamples" are ordinary folds."""
    folds = rows.labels.get(FOLD)
    if folds is not None and are_resamples(folds.classes):
        return True
    within_folds = folds is not None and not differing(case, folds.codes).any()
    return usual_times(case) > 1 and not within_folds


def _move_together(scores: Any, truth: Ints) -> bool:
    """Whether a row that scores high for its class in the first block does so in the second."""
    sizes = np.maximum(np.bincount(truth), 1)
    ranks = scores[:2].argsort(axis=1, kind="stable").argsort(axis=1)
    first, second = (own - (np.bincount(truth, own) / sizes)[truth] for own in ranks)
    spread = math.sqrt((first @ first) * (second @ second))
    # Ties keep their order, so scores with few values would always seem to agree.
    varied = len(np.unique(scores[0])) > len(truth) / 4
    return varied and first @ second > spread * max(_ALIKE, _SURE / math.sqrt(len(truth)))
