"""One split of the rows as a value, made from their classes, groups and times."""

from __future__ import annotations

import hashlib
import pickle
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy.sparse import csr_array
from sklearn.model_selection import RepeatedStratifiedKFold, train_test_split

from mlaudit.core.types import Floats, Ints

# Larger groups are placed one at a time; the rest fill what room is left, in bulk.
_GROUPS_PLACED_SINGLY = 1000


@dataclass(frozen=True, eq=False)
class Split:
    train: Ints
    test: Ints
    repeat: int = 0
    train_sample: Ints | None = None
    """Training rows to predict as well, to see how far a model overfits."""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(pickle.dumps([self.train, self.test, self.train_sample])).hexdigest()


@dataclass(frozen=True)
class Strata:
    """What a split has to respect about each row."""

    truth: Ints
    """Codes in the sorted order of the classes, so that the positive class moves no row."""
    group: Ints | None = None
    time: Ints | None = None
    """Ranks: equal for equal times."""
    rows: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    """The rows to split, as positions in the arrays above; in time order when there is one."""

    @property
    def kind(self) -> Literal["stratified", "grouped", "time"]:
        if self.time is not None:
            return "time"
        return "stratified" if self.group is None else "grouped"

    def among(self, rows: Ints) -> Strata:
        if self.time is not None:
            rows = rows[np.argsort(self.time[rows], kind="stable")]
        return replace(self, rows=rows)

    def units(self) -> Ints:
        """For each row, the smallest piece that a split cannot cut."""
        key = self.group if self.time is None else self.time
        return self.rows if key is None else key[self.rows]

    def shared_groups(self, split: Split) -> int:
        if self.group is None:
            return 0
        return len(np.intersect1d(self.group[split.train], self.group[split.test]))

    def looks_ahead(self, split: Split) -> bool:
        if self.time is None:
            return False
        return bool(self.time[split.train].max() > self.time[split.test].min())


def hold_out(strata: Strata, share: float, seed: int) -> Split:
    """Set aside about ``share`` of the rows. Either side may be empty if the rows are too few."""
    rows, truth = strata.rows, strata.truth[strata.rows]
    if strata.time is not None:
        cut = _cuts(strata.time[rows], np.array([1 - share]))[0]
        return _split_in_time(strata, cut, len(rows))
    held = np.zeros(len(rows), bool)
    if strata.group is not None:
        shares, random = np.array([1 - share, share]), np.random.default_rng(seed)
        held = _assign_groups(truth, strata.group[rows], shares, random) == 1
    else:
        sizes = np.bincount(truth)
        free = np.flatnonzero(sizes[truth] > 1)  # A class's only row is kept for training.
        classes = np.count_nonzero(sizes > 1)
        if classes:
            size = np.clip(int(np.ceil(share * len(free))), classes, len(free) - classes)
            _, test = train_test_split(
                free, test_size=int(size), stratify=truth[free], random_state=seed
            )
            held[test] = True
    return Split(rows[~held], rows[held])


def make_folds(strata: Strata, count: int, repeats: int, seed: int) -> list[Split]:
    """``count`` folds in each repeat; under a time order, one run of expanding folds."""
    rows = strata.rows
    if strata.time is not None:
        cuts = [*_cuts(strata.time[rows], np.arange(1, count + 1) / (count + 1)), len(rows)]
        return [_split_in_time(strata, start, end) for start, end in pairwise(cuts)]
    # A repeat of the very same folds would narrow the intervals without adding evidence.
    distinct: dict[bytes, Ints] = {}
    for fold_of in _fold_numbers(strata, count, repeats, seed):
        first_row = np.unique(fold_of, return_index=True)[1]
        distinct.setdefault(first_row[fold_of].tobytes(), fold_of)
    return [
        Split(rows[fold_of != fold], rows[fold_of == fold], repeat)
        for repeat, fold_of in enumerate(distinct.values())
        for fold in range(count)
    ]


def make_blocks(strata: Strata, count: int) -> list[Split]:
    """Blocks of time, each against all the rest, for estimators that must test every row."""
    assert strata.time is not None
    cuts = _cuts(strata.time[strata.rows], np.arange(1, count) / count)
    return [Split(np.setdiff1d(strata.rows, test), test) for test in np.split(strata.rows, cuts)]


def _fold_numbers(strata: Strata, count: int, repeats: int, seed: int) -> Iterable[Ints]:
    """For each repeat, each row's fold."""
    truth = strata.truth[strata.rows]
    if strata.group is not None:
        group, shares = strata.group[strata.rows], np.full(count, 1 / count)
        random = np.random.default_rng(seed)
        return (_assign_groups(truth, group, shares, random) for _ in range(repeats))
    fold_of = np.empty((repeats, len(truth)), np.intp)
    with warnings.catch_warnings(action="ignore"):  # The audit reports rare classes itself.
        splitter = RepeatedStratifiedKFold(n_splits=count, n_repeats=repeats, random_state=seed)
        for index, (_, test) in enumerate(splitter.split(truth, truth)):
            fold_of[index // count, test] = index % count
    return fold_of


def _cuts(times: Ints, shares: Floats) -> Ints:
    """Places near those shares of the sorted ``times``, distinct and never within one time."""
    starts = np.flatnonzero(times[1:] != times[:-1]) + 1
    if len(starts) < len(shares):
        return np.full(len(shares), len(times))
    nearest = np.searchsorted((starts[1:] + starts[:-1]) / 2, shares * len(times))
    steps = np.arange(len(shares))
    spare = np.maximum.accumulate(nearest - steps).clip(0, len(starts) - len(shares))
    return np.asarray(starts[spare + steps])


def _split_in_time(strata: Strata, start: int, end: int) -> Split:
    """Train on the rows before ``start``, and test those up to ``end`` whose groups are new."""
    train, test = strata.rows[:start], strata.rows[start:end]
    if strata.group is not None:
        test = test[~np.isin(strata.group[test], strata.group[train])]
    return Split(train, test)


def _assign_groups(truth: Ints, group: Ints, shares: Floats, random: np.random.Generator) -> Ints:
    """Each row's part, with groups kept whole and every class near its share of each part.

    StratifiedGroupKFold does this for equal shares only, can repeat itself when shuffled, and
    takes minutes when most groups are single rows.
    """
    _, group, sizes = np.unique(group, return_inverse=True, return_counts=True)
    _, truth, totals = np.unique(truth, return_inverse=True, return_counts=True)
    rarity = totals.argsort(kind="stable").argsort()
    # For each group, its share of each class: half by rows and half by head count, so that one
    # huge group cannot be all that a part gets of a class.
    holds = csr_array((np.ones(len(group)), (group, rarity[truth])))
    holds.data = (
        holds.data / np.sort(totals)[holds.indices] + 1 / np.bincount(holds.indices)[holds.indices]
    ) / 2
    rarest, of_rarest = holds.indices[holds.indptr[:-1]], holds.data[holds.indptr[:-1]]
    by_size = np.argsort(-sizes * random.uniform(1, 2, len(sizes)), kind="stable")
    large, small = by_size[:_GROUPS_PLACED_SINGLY], by_size[_GROUPS_PLACED_SINGLY:]
    large = large[np.argsort(rarest[large], kind="stable")]

    part_of = np.empty(len(sizes), np.intp)
    filled = np.zeros((len(shares), len(totals)))
    for index, brings in zip(large, holds[large].toarray(), strict=True):
        crowding = (filled + brings / 2) @ brings / shares
        part_of[index] = np.lexsort((filled.sum(axis=1) / shares, crowding))[0]
        filled[part_of[index]] += brings
    for code in np.unique(rarest[small]):
        waiting = random.permutation(small[rarest[small] == code])
        room = (shares - filled[:, code]).clip(0).cumsum()
        middles = of_rarest[waiting].cumsum() - of_rarest[waiting] / 2
        part_of[waiting] = np.searchsorted(room, middles / of_rarest[waiting].sum() * room[-1])
    return np.asarray(part_of[group])
