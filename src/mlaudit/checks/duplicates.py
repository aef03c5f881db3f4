"""``duplicate_rows``: copies of a row on both sides of a split."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import issparse, vstack

from mlaudit.checks.columns import LIFT, class_agreement, crossing, linked, possible_keys, ranks
from mlaudit.checks.context import Training, training_check
from mlaudit.checks.proxy import ProxyModels, mixed_and_apart
from mlaudit.checks.table_sample import TableSample, largest_classes, sample_rows
from mlaudit.core.records import Finding
from mlaudit.core.types import Flags, Ints, Values
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.layout import form_of
from mlaudit.inputs.identifiers import is_whole
from mlaudit.messages import InputError
from mlaudit.resampling.splits import SplitOptions, count_folds, make_holdout

# Copies can lift AUC by no more than the share of a class that they touch.
_COMMON = 0.08
_PURE = 0.6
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
        frame = data.as_frame(_stacked(tables))
        # Copies may have been given numbers of their own, under any header.
        keys = (frame[name] for name in possible_keys(frame, distinct=0.99))
        own = [cells.name for cells in keys if is_whole(cells) and cells.n_unique() == len(frame)]
        frame = frame.drop(own) if 0 < len(own) < frame.width else frame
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
    data: Dataset, key: Ints, options: SplitOptions, seed: int
) -> tuple[Ints, dict[str, Any] | None] | None:
    """Groups that keep the copies together, and their lift if it matters.

    None if the rows cannot be split by such groups, or no split could part the copies anyway.
    """
    merged = np.unique(merge_keys(key, data.group), return_inverse=True)[1]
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
    return merged, _lift(data, key, strata.rows, seed)


@training_check
def copies_in_test_table(training: Training) -> Iterator[Finding]:
    data, seed, holdout = training.data, training.seed, training.splits.holdout
    key = training.repairs.copies
    if key is None or data.test_features is None or holdout is None:
        return
    seen = np.isin(key[holdout.test], key[holdout.train])
    if not _common(seen, data.truth[holdout.test]):
        return
    judged = np.isin(data.truth, largest_classes(data.truth[holdout.test]))
    train, test = (
        sample_rows(data.truth, rows[judged[rows]], key, seed)
        for rows in (holdout.train, holdout.test)
    )
    train = np.union1d(train, holdout.train[np.isin(key[holdout.train], key[test])])
    if not len(train) or not len(test):
        return
    part = _stacked([data.take(train), data.take(test)])
    if (sample := TableSample.of(part, data.truth, np.r_[train, test], None)) is None:
        return
    # Each third of the test rows is scored by a model that has not seen that third's copies.
    own, tested = key[sample.rows], sample.rows >= data.own_rows
    thirds = [tested & (sample.folds(3, own, seed) == third) for third in range(3)]
    clean = [(~tested & ~np.isin(own, own[third]), third) for third in thirds]
    mixed, apart = map(ProxyModels(sample, seed).forest_auc, ([(~tested, tested)], clean))
    if mixed - apart >= LIFT:
        evidence = {"rows": int(seen.sum()), "auc": mixed, "apart": apart}
        yield Finding("duplicate_rows", "blocking", [], [], evidence, "test")


@training_check
def copies_across_folds(training: Training) -> Iterator[Finding]:
    repairs, key = training.repairs, training.repairs.copies
    if repairs.copies_lift:
        variant = "near" if repairs.copies_near else None
        yield Finding("duplicate_rows", "warning", [], [], repairs.copies_lift, variant)
    if key is None or repairs.copies_judged or not crossing(key, training.splits):
        return
    if lift := _lift(training.data, key, training.splits.training, training.seed):
        yield Finding("duplicate_rows", "blocking", [], [], lift, "fixed")


def _lift(data: Dataset, key: Ints, rows: Ints, seed: int) -> dict[str, Any] | None:
    """The evidence, if copies on both sides of a split raise the score on ``rows``."""
    if class_agreement(key[rows], data.truth[rows]).excess < _PURE:
        return None
    mixed, apart = mixed_and_apart(data, rows, merge_keys(key, data.group), seed)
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
        if expected[copies > 1].max() < _BY_CHANCE:
            break
        codes = ranks(cells) + 1
        expected *= (np.bincount(codes)[codes] - copies + 0.5) / (len(frame) - copies + 0.5)
    return expected


def _stacked(tables: list[Any]) -> Any:
    if len(tables) == 1:
        return tables[0]
    if isinstance(tables[0], pl.DataFrame):
        return pl.concat(tables, how="vertical_relaxed")
    return vstack(tables, format="csr") if issparse(tables[0]) else np.concatenate(tables)


def _hash_sparse(matrix: Any) -> Values:
    """A projection on random numbers, which scipy sums in the same order for equal rows."""
    return matrix.sorted_indices() @ np.random.default_rng(0).random(matrix.shape[1])


def merge_keys(key: Ints, group: Ints | None) -> Values:
    """The smallest groups that keep the rows of both together, each named by its first row."""
    if group is None:
        return key
    rows = len(key)
    return linked(key, rows + group.astype(np.int64), rows + int(group.max()) + 1)[key]
