"""From the user's options to the hold-out and the folds, with what has to be said about them."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from sklearn.model_selection import PredefinedSplit

from mlaudit.core.records import Design, Finding, Severity
from mlaudit.core.types import Ints, Label
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.seeding import seeded
from mlaudit.messages import InputError
from mlaudit.resampling.folds import Split, Strata, hold_out, make_folds

DEFAULT_FOLDS = 10
MOST_REPEATS = 100
_ROWS_RECHECKED = 1000


@dataclass(frozen=True)
class SplitOptions:
    """How the user asked for the rows to be split."""

    cv: Any = None
    repeats: int = 1
    test_size: float = 0.3
    seed: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.test_size, Real) or not 0 <= float(self.test_size) < 1:
            raise InputError("split.test_size", value=self.test_size)
        if not isinstance(self.repeats, Integral) or not 1 <= int(self.repeats) <= MOST_REPEATS:
            raise InputError("split.repeats", value=self.repeats, most=MOST_REPEATS)
        if self.custom:
            if isinstance(self.cv, str) or not (
                hasattr(self.cv, "split") or isinstance(self.cv, Iterable)
            ):
                raise InputError("split.cv", value=self.cv)
            if self.repeats > 1:
                raise InputError("split.repeats_of_custom")
        elif self.cv is not None and self.cv < 2:
            raise InputError("split.cv", value=self.cv)

    @property
    def custom(self) -> bool:
        return not (self.cv is None or isinstance(self.cv, Integral))


@dataclass(frozen=True)
class Splits:
    training: Ints
    """The rows that folds are made of, and that the final model is fitted on."""
    folds: list[Split]
    holdout: Split | None
    design: Design
    findings: list[Finding]

    @property
    def splits(self) -> list[Split]:
        return self.folds if self.holdout is None else [*self.folds, self.holdout]

    def trains_on_other_folds(self) -> bool:
        """Whether each fold trains on all the rows that the others of its repeat test."""
        for _, run in groupby(self.folds, key=lambda fold: fold.repeat):
            folds = list(run)
            tested = np.bincount(np.concatenate([fold.test for fold in folds])) > 0
            for fold in folds:
                seen = np.bincount(fold.train, minlength=len(tested))[: len(tested)] > 0
                if len(folds) < 2 or (seen & tested).sum() + len(fold.test) < tested.sum():
                    return False
        return True

    def rechecking(self, seed: int) -> Splits:
        """With the first fold's models also asked about some of their own training rows."""
        first = self.folds[0]
        rows = np.sort(np.random.default_rng(seed).permutation(first.train)[:_ROWS_RECHECKED])
        return replace(self, folds=[replace(first, recheck=rows), *self.folds[1:]])


def make_splits(data: Dataset, scheme: SplitOptions) -> Splits:
    """Split the rows. Groups and time order hold in the hold-out and in every fold."""
    strata = data.strata(np.arange(data.own_rows))
    classes = sorted(data.classes)
    if strata.time is not None and scheme.repeats > 1:
        raise InputError("split.repeats_in_time")
    findings: list[Finding] = []
    holdout = None
    held: Literal["stratified", "grouped", "latest", "table"] | None = None
    if data.outside is not None:
        holdout, held = Split(strata.rows, np.arange(data.own_rows, len(data.truth))), "table"
        findings += _test_table_findings(strata, holdout)
    elif scheme.test_size:
        holdout = hold_out(strata, scheme.test_size, scheme.seed)
        held = "latest" if strata.kind == "time" else strata.kind
        if not len(holdout.train) or not len(holdout.test):
            raise InputError(_time_trouble(strata) or "split.no_holdout")
        strata = strata.among(holdout.train)

    if scheme.custom:
        folds = _given_folds(data, strata, scheme)
    else:
        folds = _own_folds(strata, scheme, classes)
    count = max(Counter(fold.repeat for fold in folds).values())
    repeats = folds[-1].repeat + 1
    if scheme.cv is None and count < DEFAULT_FOLDS:
        findings.append(_finding("fewer_folds", "note", strata.kind, folds=count))
    if repeats < scheme.repeats:
        findings.append(_finding("fewer_repeats", "note", asked=scheme.repeats, repeats=repeats))
    if strata.time is not None and strata.group is not None and not scheme.custom:
        findings.append(_finding("new_groups_only", "note"))
    findings += _unseen_classes(strata, folds, holdout, classes)
    splitter: Any = "custom" if scheme.custom else strata.kind
    design = Design("models", held, splitter, count, repeats)
    return Splits(strata.rows, folds, holdout, design, findings)


def _finding(code: str, severity: Severity, variant: str | None = None, **facts: Any) -> Finding:
    return Finding(code, severity, evidence=facts, variant=variant)


def _time_trouble(strata: Strata) -> str | None:
    if strata.time is None:
        return None
    return "split.too_few_times" if strata.group is None else "split.no_new_groups"


def _own_folds(strata: Strata, scheme: SplitOptions, classes: Sequence[Label]) -> list[Split]:
    truth, units = strata.truth[strata.rows], strata.units()
    if trouble := _time_trouble(strata):
        for count in [scheme.cv] if scheme.cv else range(DEFAULT_FOLDS, 1, -1):
            if count >= len(truth):
                continue
            folds = make_folds(strata, count, 1, scheme.seed)
            if all(len(fold.test) for fold in folds) and np.ptp(strata.truth[folds[0].train]):
                return folds
        raise InputError(trouble)

    cells = np.unique(units.astype(np.int64) * len(classes) + truth)
    holders = np.bincount(cells % len(classes), minlength=len(classes))
    most = int(holders.max() if strata.group is None else len(np.unique(units)))
    rarest = int(holders.argmin())
    if most < 2 or (len(classes) == 2 and holders[rarest] < 2):
        key = f"split.rare_class.{strata.kind}"
        raise InputError(key, label=classes[rarest], count=int(holders[rarest]))
    if scheme.cv and scheme.cv > most:
        raise InputError(f"split.many_folds.{strata.kind}", folds=scheme.cv, most=most)
    fitting = min(DEFAULT_FOLDS, int(holders[rarest]) if len(classes) == 2 else most)
    return make_folds(strata, int(scheme.cv or fitting), scheme.repeats, scheme.seed)


def _given_folds(data: Dataset, strata: Strata, scheme: SplitOptions) -> list[Split]:
    """The user's folds, checked. A new repeat starts wherever a row is tested again."""
    folds: list[Split] = []
    tested, repeat = np.zeros(data.own_rows, bool), 0
    for number, (train, test) in enumerate(_given_pairs(data, strata, scheme), 1):
        if not len(train) or not len(test):
            raise InputError("split.empty_fold", fold=number)
        if len(np.intersect1d(train, test)) or len(np.unique(test)) < len(test):
            raise InputError("split.rows_cross", fold=number)
        if tested[test].any():
            tested[:], repeat = False, repeat + 1
        tested[test] = True
        folds.append(Split(train, test, repeat))
        if shared := strata.shared_groups(folds[-1]):
            raise InputError("split.groups_cross", fold=number, count=shared)
        if strata.looks_ahead(folds[-1]):
            raise InputError("split.looks_ahead", fold=number)
    if len(folds) < 2:
        raise InputError("split.one_fold", count=len(folds))
    return folds


def _given_pairs(
    data: Dataset, strata: Strata, scheme: SplitOptions
) -> Iterator[tuple[Ints, Ints]]:
    rows, cv = strata.rows, scheme.cv
    if hasattr(cv, "split") and not isinstance(cv, PredefinedSplit):
        source, place = None, rows
    else:
        # Ready-made indexes count the rows as the user gave them, with those held or left out.
        source, place = cv.split() if hasattr(cv, "split") else cv, np.full(data.given_rows, -1)
        place[data.position[rows]] = rows
    try:
        with seeded(scheme.seed), warnings.catch_warnings(action="ignore"):
            if source is None:
                group = None if strata.group is None else strata.group[rows]
                source = cv.split(data.take(rows), data.labels[data.truth[rows]], group)
            pairs = [(place[np.asarray(a)], place[np.asarray(b)]) for a, b in source]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError("split.splitter_failed", cause=str(error)) from error
    return ((train[train >= 0], test[test >= 0]) for train, test in pairs)


def _test_table_findings(strata: Strata, holdout: Split) -> Iterator[Finding]:
    if shared := strata.shared_groups(holdout):
        yield _finding("test_table_overlaps", "blocking", "groups", count=shared)
    if strata.looks_ahead(holdout):
        yield _finding("test_table_overlaps", "blocking", "time")


def _unseen_classes(
    strata: Strata, folds: list[Split], holdout: Split | None, classes: Sequence[Label]
) -> Iterator[Finding]:
    def unseen(split: Split) -> Ints:
        return np.flatnonzero(np.bincount(strata.truth[split.train], minlength=len(classes)) == 0)

    missed = [(number, code) for number, fold in enumerate(folds, 1) for code in unseen(fold)]
    never = set() if holdout is None else set(unseen(holdout))
    if never:
        labels = [classes[code] for code in sorted(never)]
        yield _finding("class_not_trained", "warning", "holdout", labels=labels)
    if missed := [(number, code) for number, code in missed if code not in never]:
        labels = [classes[code] for code in sorted({code for _, code in missed})]
        numbers = sorted({number for number, _ in missed})
        yield _finding("class_not_trained", "warning", "folds", labels=labels, folds=numbers)
