"""``duplicate_rows``: copies of a row on both sides of a split."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mlaudit.checks.context import LIFT, Scene, crossing, is_whole, kinship, ranks
from mlaudit.checks.proxy import sample_rows
from mlaudit.core.records import Finding
from mlaudit.core.types import Flags, Ints, Values
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.layout import form_of
from mlaudit.messages import InputError
from mlaudit.resampling.folds import Split
from mlaudit.resampling.splits import SplitOptions, make_splits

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
    tables = [table for table in (data.features, data.outside) if table is not None]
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


def keep_together(
    scene: Scene, key: Ints, scheme: SplitOptions
) -> tuple[Finding, Ints | None] | None:
    """The finding about the folds, and the groups that mend them unless the user fixed them."""
    data, probe, plan = scene.data, scene.probe, scene.plan
    if not crossing(key, plan):
        return None
    merged, group = _merge(key, data.group), None
    if not scheme.custom and np.bincount(merged).max() <= _LARGEST_GROUP * len(key):
        with suppress(InputError):
            # The ordinary hold-out takes some of each row's copies away, which hides their effect.
            plan, group = make_splits(replace(data, group=merged), scheme), merged
    if kinship(key[plan.training], data.truth[plan.training]).agreement < _PURE:
        return None
    rows = sample_rows(data.truth, plan.training, key, probe.seed)
    mixed, apart = (probe.cross_validated(data, rows, units) for units in (data.group, merged))
    if not mixed - apart >= LIFT:
        return None
    own = key[: data.own_rows]
    evidence = {"rows": len(own) - len(np.unique(own)), "auc": mixed, "apart": apart}
    if group is None:
        return Finding("duplicate_rows", "blocking", [], [], evidence, "fixed"), None
    return Finding("duplicate_rows", "warning", [], [], evidence), group


def copies_in_test_table(scene: Scene, key: Ints) -> Iterator[Finding]:
    data, probe, holdout = scene.data, scene.probe, scene.plan.holdout
    if data.outside is None or holdout is None:
        return
    seen = np.isin(key[holdout.test], key[holdout.train])
    if not _common(seen, data.truth[holdout.test]):
        return
    test = sample_rows(data.truth, holdout.test, key, probe.seed)
    train = sample_rows(data.truth, holdout.train, key, probe.seed)
    train = np.union1d(train, holdout.train[np.isin(key[holdout.train], key[test])])
    # Each third of the test rows is scored by a model that has not seen that third's copies.
    thirds = [test[np.unique(key[test], return_inverse=True)[1] % 3 == part] for part in range(3)]
    clean = [Split(train[~np.isin(key[train], key[part])], part) for part in thirds]
    mixed, apart = probe.score(data, [Split(train, test)]), probe.score(data, clean)
    if mixed - apart >= LIFT:
        evidence = {"rows": int(seen.sum()), "auc": mixed, "apart": apart}
        yield Finding("duplicate_rows", "blocking", [], [], evidence, "test")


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
