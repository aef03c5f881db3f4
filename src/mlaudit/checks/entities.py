"""``repeated_entity``: rows of one patient or customer on both sides of a split."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from mlaudit.checks.columns import LIFT, class_agreement, crossing, possible_keys, ranks
from mlaudit.checks.context import Training, training_check
from mlaudit.checks.proxy import auc_noise, mixed_and_apart
from mlaudit.checks.table_sample import sample_rows
from mlaudit.core.records import Finding, Severity
from mlaudit.core.types import Ints
from mlaudit.inputs.features import Features
from mlaudit.inputs.identifiers import is_whole, sounds_like_entity

_FEWEST_ENTITIES = 15
_MOST_MEASURED = 3
_ALIKE, _PURE = 0.15, 0.7
_SCREENED_ROWS, _MOST_UNNAMED_NUMBERS = 10_000, 50
_SURE = 3.5
"""Standard errors."""
_SMOOTH = 0.6
_COMMON = 0.2
_SEPARATORS = "_-./:#"
_MOST_PARTS = 4
_GLANCE, _ODD_SHARE = 200, 0.1


class _Stem(NamedTuple):
    """The start of an ID, as two regular expressions."""

    start: str
    separator: str = ""

    def of(self, cells: pl.Series) -> tuple[pl.Series, str]:
        """The stems, and their ``--group-pattern``. A value of another form is its own stem."""
        pattern = f"^({self.start}){self.separator}"
        stems = cells.str.extract(pattern)
        if stems.null_count() == cells.null_count():
            return stems, pattern
        return stems.fill_null(cells), f"^({self.start}(?={self.separator})|.+)"


class _Candidate(NamedTuple):
    named: bool
    """Its name or its form says that it is a key."""
    agreement: float
    is_number: bool
    column: str
    pattern: str | None
    key: Ints
    """For every row. Rows with no key have one of their own."""
    entities: int


@training_check
def repeated_entity(training: Training) -> list[Finding]:
    return [finding for finding, _ in training.entities]


def find_entities(training: Training) -> Iterator[tuple[Finding, Ints]]:
    """Each finding, with every row's entity. Under ``--time``, repeated entities are intended."""
    if training.data.time is not None or training.features.pairwise:
        return
    candidates = [
        candidate
        for candidate in _candidates(training.features, training.splits.training, training.seed)
        if crossing(candidate.key, training.splits) >= _COMMON / 2
    ]
    candidates.sort(
        key=lambda one: (
            one.column in training.features.allowed,
            one.agreement >= _PURE,
            one.named,
            one.agreement,
        ),
        reverse=True,
    )
    vouched = 0
    for candidate in candidates[:_MOST_MEASURED]:
        # Any column that is constant within the vouched entities looks like a key as well.
        if candidate.entities <= vouched or (finding := _measure(training, candidate)) is None:
            continue
        yield training.unless_allowed(finding), candidate.key
        if candidate.column not in training.features.allowed:
            return
        vouched = candidate.entities


def has_entities(features: Features, seed: int) -> bool:
    """Whether some column looks like a key, and its rows nearly always share their class."""
    candidates = _candidates(features, np.arange(features.typed.own_rows), seed)
    return any(one.agreement >= _PURE and (one.named or not one.is_number) for one in candidates)


def _measure(training: Training, candidate: _Candidate) -> Finding | None:
    data, rows, pure = training.data, training.splits.training, candidate.agreement >= _PURE
    without, noise = [], 0.0
    if not candidate.named and (candidate.is_number or not pure):
        # An ordinary category or count with a real effect looks just the same, except that its
        # rows cannot be recognised from the other columns.
        without = [candidate.column] if candidate.column in data.columns else []
        noise = auc_noise(np.sort(np.bincount(data.truth[rows]))[-2])
    mixed, grouped = mixed_and_apart(data, rows, candidate.key, training.seed, without)
    if not mixed - grouped >= max(LIFT, noise):
        return None
    evidence = {
        "column": candidate.column,
        "pattern": candidate.pattern,
        "entities": candidate.entities,
        "auc": mixed,
        "grouped": grouped,
    }
    traits = ["stem"] * bool(candidate.pattern) + ["effect"] * (not pure)
    severity: Severity = "blocking" if pure else "warning"
    variant = "_".join(traits) or None
    return Finding("repeated_entity", severity, [candidate.column], [], evidence, variant)


def _candidates(features: Features, rows: Ints, seed: int) -> Iterator[_Candidate]:
    """Keys whose rows agree in class. Only those that pass on a sample are judged on all rows."""
    truth, group, table = features.typed.truth, features.typed.group, features.columns
    if group is not None:  # Rows of one group agree anyway, and are kept together already.
        rows = rows[np.unique(group[rows], return_index=True)[1]]
    # Enough for a few hundred pairs of rows from keys that have only two.
    most = max(_SCREENED_ROWS, int(30 * np.sqrt(len(rows))))
    some, kinds = sample_rows(truth, rows, None, seed, most), table.schema
    names = possible_keys(table)
    counts = [name for name in names if kinds[name] != pl.String and not sounds_like_entity(name)]
    passed_over = set(counts[_MOST_UNNAMED_NUMBERS:])
    for cells in (table[name] for name in names if name not in passed_over):
        part = cells.gather(some)
        if part.n_unique() < _FEWEST_ENTITIES or not (cells.dtype == pl.String or is_whole(part)):
            continue
        for stem in (None, *_stems(part.drop_nulls()[:_GLANCE])):
            # The stem of an ID is a key; that of a recurring code is only a wider category.
            of_an_id = stem is not None and cells.n_unique() > len(cells) / 2
            named = of_an_id or sounds_like_entity(cells.name)
            if len(some) < len(rows) and not _judge(part, stem, named, truth[some], None, 0):
                continue
            if candidate := _judge(cells, stem, named, truth, rows, _COMMON):
                yield candidate


def _judge(
    cells: pl.Series, stem: _Stem | None, named: bool, truth: Ints, rows: Ints | None, least: float
) -> _Candidate | None:
    """On those ``rows``, or on all. The repeated keys must hold the ``least`` share of a class."""
    rows = np.arange(len(cells)) if rows is None else rows
    keys, pattern = (cells, None) if stem is None else stem.of(cells)
    codes = ranks(keys)
    entities, is_number = int(codes.max()) + 1, cells.dtype != pl.String
    if entities < _FEWEST_ENTITIES:
        return None
    key = np.where(codes < 0, entities + np.arange(len(codes)), codes)
    agreement, noise, share = class_agreement(key[rows], truth[rows])
    if agreement < max(_ALIKE, _SURE * noise) or share < least:
        return None
    # With many classes, a column that restates them has as many values as a key. It is a leak.
    if class_agreement(truth[rows], key[rows]).excess >= _PURE:
        return None
    if is_number and not named:
        # A wait or an amount has a usual value, or its neighbouring values agree as equal ones do.
        if agreement < _PURE or np.bincount(key).max() > _COMMON * len(key):
            return None
        neighbours = np.where(codes < 0, key, codes // 3)
        if class_agreement(neighbours[rows], truth[rows]).excess > _SMOOTH * agreement:
            return None
    return _Candidate(named, agreement, is_number, cells.name, pattern, key, entities)


def _stems(cells: pl.Series) -> Iterator[_Stem]:
    """What stands before each of the separators that nearly all the values have."""
    if cells.dtype != pl.String or cells.str.contains(r"^\S*\d\S*$").sum() < len(cells) / 2:
        return
    values, odd = cells.to_list(), int(_ODD_SHARE * len(cells))
    for separator in _SEPARATORS:
        parts = sorted(value.count(separator) for value in values)[odd]
        sign = re.escape(separator) if separator == "." else separator
        if parts:
            yield _Stem(".*", sign)
        for count in range(1, min(parts, _MOST_PARTS)):
            yield _Stem(sign.join([f"[^{separator}]*"] * count), sign)
    if cells.str.contains(r"^\D*\d+[A-Za-z]+\d*$").sum() >= len(cells) - odd:
        yield _Stem(r"\D*\d+")
