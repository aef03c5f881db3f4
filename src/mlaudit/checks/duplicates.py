"""``duplicate_rows``: copies of a row on both sides of a split."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mlaudit.checks.columns import LIFT, class_agreement, crossing, is_whole, ranks
from mlaudit.checks.context import Training, training_check
from mlaudit.checks.proxy import ProxyModel, sample_rows
from mlaudit.core.records import Finding
from mlaudit.core.types import Flags, Ints, Values
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.layout import form_of
from mlaudit.messages import InputError
from mlaudit.resampling.folds import Split
from mlaudit.resampling.splits import SplitOptions, count_folds, make_holdout

# Copies can lift AUC by no more than the share of a class that they touch.
_COMMON = 0.08
_PURE = 0.8
_BY_CHANCE = 0.05
_FEWEST_SPARSE_CELLS = 4
_LARGEST_GROUP = 0.3


def find_copies(data: Dataset) -> Ints | None:
    """A key that only copies share, over both tables; None when there are too few to matter.

    Rows of a few coarse columns coincide by chance, as they will in new data: those are no copies.
    """
    tables = data.tables
    sparse = form_of(data.features) == "sparse"
    if sparse:
        hashes = np.concatenate([_hash_sparse(table) for table in tables])
    else:
        frame = pl.concat(map(data.as_frame, tables), how="vertical_relaxed")
        # Copies may have been given numbers of their own, under any header.
        shared = [c for c in frame if not (is_whole(c) and c.n_unique() == len(frame))]
        frame = pl.DataFrame(shared) if shared else frame
        hashes = frame.hash_rows().to_numpy()
    _, first, key, sizes = np.unique(hashes, True, True, True)
    key, copies = first[key], sizes[key]
    if not _common(copies > 1, data.truth):
        return None
    if sparse:
        unlikely = (
            np.concatenate([np.diff(table.indptr) for table in tables]) >= _FEWEST_SPARSE_CELLS
        )
    else:
        unlikely = _expected_twins(frame, copies) < _BY_CHANCE
    copied = unlikely & (copies > 1)
    return np.where(copied, key, np.arange(len(key))) if _common(copied, data.truth) else None


def group_copies(
    data: Dataset, key: Ints, options: SplitOptions, proxy: ProxyModel
) -> tuple[Ints, dict[str, Any] | None] | None:
    """Groups that keep the copies together, and their lift if it matters.

    None if the rows cannot be split by such groups, or no split could part the copies anyway.
    """
    merged = _merge(key, data.group)
    if options.custom or np.bincount(merged).max() > _LARGEST_GROUP * len(key):
        return None
    own, units = key[: data.own_rows], data.group if data.time is None else data.time
    if units is not None and (units[own] == units[: data.own_rows]).all():
        return None
    strata = replace(data, group=merged).strata()
    try:
        # An ordinary hold-out would take some of each row's copies away, and hide their effect.
        holdout, _ = make_holdout(strata, options)
        strata = strata if holdout is None else strata.among(holdout.train)
        count_folds(strata, sorted(data.classes), options)
    except InputError:
        return None
    return merged, _lift(data, key, strata.rows, proxy)


@training_check
def copies_in_test_table(training: Training) -> Iterator[Finding]:
    data, proxy, holdout = training.data, training.proxy, training.splits.holdout
    key = training.repairs.copies
    if key is None or data.test_features is None or holdout is None:
        return
    seen = np.isin(key[holdout.test], key[holdout.train])
    if not _common(seen, data.truth[holdout.test]):
        return
    test = sample_rows(data.truth, holdout.test, key, proxy.seed)
    train = sample_rows(data.truth, holdout.train, key, proxy.seed)
    train = np.union1d(train, holdout.train[np.isin(key[holdout.train], key[test])])
    # Each third of the test rows is scored by a model that has not seen that third's copies.
    thirds = [test[np.unique(key[test], return_inverse=True)[1] % 3 == part] for part in range(3)]
    clean = [Split(train[~np.isin(key[train], key[part])], part) for part in thirds]
    mixed, apart = proxy.score(data, [Split(train, test)]), proxy.score(data, clean)
    if mixed - apart >= LIFT:
        evidence = {"rows": int(seen.sum()), "auc": mixed, "apart": apart}
        yield Finding("duplicate_rows", "blocking", [], [], evidence, "test")


@training_check
def copies_across_folds(training: Training) -> Iterator[Finding]:
    repairs, key = training.repairs, training.repairs.copies
    if repairs.copies_lift:
        yield Finding("duplicate_rows", "warning", [], [], repairs.copies_lift)
    if key is None or repairs.copies_judged or not crossing(key, training.splits):
        return
    if lift := _lift(training.data, key, training.splits.training, training.proxy):
        yield Finding("duplicate_rows", "blocking", [], [], lift, "fixed")


def _lift(data: Dataset, key: Ints, rows: Ints, proxy: ProxyModel) -> dict[str, Any] | None:
    """The evidence, if copies on both sides of a split raise the score on ``rows``."""
    if class_agreement(key[rows], data.truth[rows]).excess < _PURE:
        return None
    rows = sample_rows(data.truth, rows, key, proxy.seed)
    groups = data.group, _merge(key, data.group)
    mixed, apart = (proxy.cross_validated(data, rows, group) for group in groups)
    own = key[: data.own_rows]
    evidence = {"rows": len(own) - len(np.unique(own)), "auc": mixed, "apart": apart}
    return evidence if mixed - apart >= LIFT else None


def _common(marked: Flags, truth: Ints) -> bool:
    """Whether they make up a fair share of some class, and are more than a handful."""
    counts = np.bincount(truth, marked)
    return bool(((counts >= _COMMON * np.bincount(truth)) & (counts >= 10)).any())


def _expected_twins(frame: pl.DataFrame, copies: Ints) -> Values:
    """How many other rows would equal each row if the columns were independent."""
    expected = np.full(len(frame), float(len(frame)))
    for cells in frame:
        codes = ranks(cells) + 1
        expected *= (np.bincount(codes)[codes] - copies + 0.5) / (len(frame) - copies + 0.5)
    return expected


def _hash_sparse(matrix: Any) -> Values:
    """A projection on random numbers, which scipy sums in the same order for equal rows."""
    return matrix.sorted_indices() @ np.random.default_rng(0).random(matrix.shape[1])


def _merge(key: Ints, group: Ints | None) -> Values:
    """The smallest groups that keep together both the copies and the user's own groups."""
    if group is None:
        return np.unique(key, return_inverse=True)[1]
    size = len(key) + int(group.max()) + 1
    links = coo_array((np.ones(len(key)), (key, len(key) + group.astype(np.int64))), (size, size))
    return np.unique(connected_components(links, directed=False)[1][key], return_inverse=True)[1]
