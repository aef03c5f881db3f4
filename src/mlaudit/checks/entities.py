"""``repeated_entity``: rows of one patient or customer on both sides of a split."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from mlaudit.checks.columns import (
    LIFT,
    class_agreement,
    crossing,
    is_whole,
    ranks,
    sounds_like_entity,
)
from mlaudit.checks.context import Training, training_check
from mlaudit.checks.proxy import sample_rows
from mlaudit.core.records import Finding
from mlaudit.core.types import Ints

_FEWEST_ENTITIES = 15
_MOST_MEASURED = 3
_ALIKE, _PURE = 0.15, 0.8
_SURE = 3.5
"""Standard errors."""
_SMOOTH = 0.6
_PROXY_NOISE = 0.7
_COMMON = 0.2
_SEPARATORS = "_-./:#"
_MOST_PARTS = 4


class Suspect(NamedTuple):
    named: bool
    """Its name or its form says that it is a key."""
    agreement: float
    column: str
    pattern: str | None
    key: Ints
    """For every row. Rows with no key have one of their own."""
    entities: int


@training_check
def repeated_entity(training: Training) -> list[Finding]:
    return [finding for finding, _ in training.entities]


def find_entities(training: Training) -> Iterator[tuple[Finding, Ints]]:
    """Each finding, with every row's entity. In time order, using a customer's past is the job."""
    if training.data.time is not None or training.features.pairwise:
        return
    suspects = list(_suspects(training))
    suspects.sort(
        key=lambda one: (one.column in training.features.allowed, one.named, one.agreement),
        reverse=True,
    )
    vouched = 0
    for suspect in suspects[:_MOST_MEASURED]:
        # Any column that is constant within the vouched entities looks like a key as well.
        if suspect.entities <= vouched or (finding := _measure(training, suspect)) is None:
            continue
        yield training.unless_allowed(finding), suspect.key
        if suspect.column not in training.features.allowed:
            return
        vouched = suspect.entities


def _measure(training: Training, suspect: Suspect) -> Finding | None:
    data, proxy, noise = training.data, training.proxy, 0.0
    rows = sample_rows(data.truth, training.splits.training, suspect.key, proxy.seed)
    if not suspect.named and suspect.agreement < _PURE:
        # An ordinary category with a real effect looks just the same, except that its rows cannot
        # be recognised from the other columns.
        if training.data.columns == [suspect.column]:
            return None
        data = data.without([suspect.column])
        noise = _PROXY_NOISE / np.sqrt(np.sort(np.bincount(data.truth[rows]))[-2])
    mixed, grouped = (proxy.cross_validated(data, rows, key) for key in (data.group, suspect.key))
    if not mixed - grouped >= max(LIFT, noise):
        return None
    evidence = {
        "column": suspect.column,
        "pattern": suspect.pattern,
        "entities": suspect.entities,
        "auc": mixed,
        "grouped": grouped,
    }
    variant = "stem" if suspect.pattern else None
    return Finding("repeated_entity", "blocking", [suspect.column], [], evidence, variant)


def _suspects(training: Training) -> Iterator[Suspect]:
    """Keys whose rows agree in class. This is cheap, and spares most tables any proxy."""
    truth, group, rows = training.data.truth, training.data.group, training.splits.training
    if group is not None:  # Rows of one group agree anyway, and are kept together already.
        rows = rows[np.unique(group[rows], return_index=True)[1]]
    for cells in training.features.columns:
        if not (cells.dtype == pl.String or is_whole(cells)) or cells.n_unique() < _FEWEST_ENTITIES:
            continue
        for pattern in (None, *_stem_patterns(cells.gather(rows[:200]))):
            codes = ranks(cells if pattern is None else cells.str.extract(pattern))
            entities = int(codes.max()) + 1
            key = np.where(codes < 0, entities + np.arange(len(codes)), codes)
            agreement, noise, share = class_agreement(key[rows], truth[rows])
            alike = agreement >= max(_ALIKE, _SURE * noise)
            if entities < _FEWEST_ENTITIES or not alike or share < _COMMON:
                continue
            # The stem of an ID is a key; that of a recurring code is only a wider category.
            of_an_id = pattern is not None and cells.n_unique() > len(cells) / 2
            named = of_an_id or sounds_like_entity(cells.name)
            if cells.dtype != pl.String and not named:
                # Neighbouring values of a measurement agree as well as equal ones do.
                neighbours = np.where(codes < 0, key, codes // 3)
                if class_agreement(neighbours[rows], truth[rows]).excess > _SMOOTH * agreement:
                    continue
            if crossing(key, training.splits) >= _COMMON / 2:
                yield Suspect(named, agreement, cells.name, pattern, key, entities)


def _stem_patterns(cells: pl.Series) -> Iterator[str]:
    """For ``--group-pattern``: what stands before each of the separators that most values have."""
    if cells.dtype != pl.String or not len(cells := cells.drop_nulls()):
        return
    if cells.str.contains(r"^\S*\d\S*$").sum() < len(cells) / 2:
        return
    for separator in _SEPARATORS:
        parts = int(cells.str.count_matches(separator, literal=True).to_numpy().min())
        sign = re.escape(separator) if separator == "." else separator
        if parts:
            yield f"^(.*){sign}"
        for count in range(1, min(parts, _MOST_PARTS)):
            yield f"^({sign.join([f'[^{separator}]*'] * count)}){sign}"
    if cells.str.contains(r"^\D*\d+[A-Za-z]+\d*$").all():
        yield r"^(\D*\d+)"
