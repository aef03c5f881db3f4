"""From the user's options to the hold-out and the folds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from numbers import Integral, Real
from typing import Any

import numpy as np

from mlaudit.core.records import Design
from mlaudit.core.types import Ints, Label
from mlaudit.messages import InputError
from mlaudit.resampling.folds import Split, Strata, hold_out, make_folds

DEFAULT_FOLDS = 10
# Beyond so many training rows, so many folds do: the models have nearly stopped improving.
_FOLDS_FOR_ROWS = ((3000, 3), (1000, 5))
# A table counts as no longer than this many rows for each of its groups or of its rarer class.
_ROWS_FOR_A_GROUP, _ROWS_FOR_A_RARE_ROW = 10, 15
_FEWEST_TIME_FOLDS = 5
MOST_REPEATS = 100
_TRAIN_SAMPLE_ROWS = 1000

UserFolds = Callable[[Any, Ints, int], list[tuple[Ints, Ints]]]
"""From the user's ``cv``, the training rows and a seed to each fold's training and test rows."""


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
    strata: Strata
    """Its rows are those that folds are made of, and that the final model is fitted on."""
    folds: list[Split]
    holdout: Split | None
    design: Design

    @property
    def training(self) -> Ints:
        return self.strata.rows

    @property
    def all(self) -> list[Split]:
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


def make_splits(
    strata: Strata, classes: Sequence[Label], options: SplitOptions, user_folds: UserFolds
) -> Splits:
    """Groups and time order hold in the hold-out and in every fold.

    Any rows after those of ``strata`` are a test table's. ``classes`` are in sorted order.
    """
    if strata.time is not None and options.repeats > 1:
        raise InputError("split.repeats_in_time")
    holdout, held = make_holdout(strata, options)
    strata = strata if holdout is None else strata.among(holdout.train)
    enough = enough_folds(strata)
    if options.custom:
        folds = _checked(user_folds, strata, options)
    else:
        count = count_folds(strata, classes, options, enough)
        folds = make_folds(strata, count, options.repeats, options.seed)
    sample = np.random.default_rng(options.seed).permutation(folds[0].train)[:_TRAIN_SAMPLE_ROWS]
    folds[0] = replace(folds[0], train_sample=np.sort(sample))
    count = max(Counter(fold.repeat for fold in folds).values())
    splitter: Any = "custom" if options.custom else strata.kind
    long = options.cv is None and count == enough < DEFAULT_FOLDS
    design = Design("models", held, splitter, count, folds[-1].repeat + 1, long_table=long or None)
    return Splits(strata, folds, holdout, design)


def make_holdout(strata: Strata, options: SplitOptions) -> tuple[Split | None, Any]:
    """With the word that ``Design`` has for its kind."""
    if len(strata.rows) < len(strata.truth):
        return Split(strata.rows, np.arange(len(strata.rows), len(strata.truth))), "table"
    if not options.test_size:
        return None, None
    holdout = hold_out(strata, options.test_size, options.seed)
    if not len(holdout.train) or not len(holdout.test):
        raise InputError(_time_error_key(strata) or "split.no_holdout")
    return holdout, "latest" if strata.kind == "time" else strata.kind


def enough_folds(strata: Strata) -> int:
    rows, sizes = len(strata.rows), np.bincount(strata.truth[strata.rows], minlength=2)
    rows = min(rows, _ROWS_FOR_A_RARE_ROW * int(rows - sizes.max()))
    if strata.group is not None:
        rows = min(rows, _ROWS_FOR_A_GROUP * len(np.unique(strata.group[strata.rows])))
    folds = next((folds for least, folds in _FOLDS_FOR_ROWS if rows > least), DEFAULT_FOLDS)
    # The first fold in time trains on one block alone.
    return folds if strata.time is None else max(folds, _FEWEST_TIME_FOLDS)


def count_folds(
    strata: Strata, classes: Sequence[Label], options: SplitOptions, usual: int = DEFAULT_FOLDS
) -> int:
    """The number asked for, or else the most up to the ``usual`` one, if the rows allow it."""
    truth, units = strata.truth[strata.rows], strata.units()
    if error_key := _time_error_key(strata):
        for count in [options.cv] if options.cv else range(usual, 1, -1):
            if count >= len(truth):
                continue
            folds = make_folds(strata, count, 1, options.seed)
            if all(len(fold.test) for fold in folds) and np.ptp(strata.truth[folds[0].train]):
                return int(count)
        raise InputError(error_key)

    cells = np.unique(units.astype(np.int64) * len(classes) + truth)
    holders = np.bincount(cells % len(classes), minlength=len(classes))
    most = int(holders.max() if strata.group is None else len(np.unique(units)))
    rarest = int(holders.argmin())
    if most < 2 or (len(classes) == 2 and holders[rarest] < 2):
        key = f"split.rare_class.{strata.kind}"
        raise InputError(key, label=classes[rarest], count=int(holders[rarest]))
    if options.cv and options.cv > most:
        raise InputError(f"split.many_folds.{strata.kind}", folds=options.cv, most=most)
    fitting = min(usual, int(holders[rarest]) if len(classes) == 2 else most)
    return int(options.cv or fitting)


def _time_error_key(strata: Strata) -> str | None:
    if strata.time is None:
        return None
    return "split.too_few_times" if strata.group is None else "split.no_new_groups"


def _checked(user_folds: UserFolds, strata: Strata, options: SplitOptions) -> list[Split]:
    """A new repeat starts wherever a row is tested again."""
    try:
        pairs = user_folds(options.cv, strata.rows, options.seed)
    except (ValueError, TypeError, IndexError) as error:
        raise InputError("split.splitter_failed", cause=str(error)) from error
    folds: list[Split] = []
    tested, repeat = np.zeros(len(strata.truth), bool), 0
    for number, (train, test) in enumerate(pairs, 1):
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
