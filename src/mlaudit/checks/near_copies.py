"""Finding rows that are the same but for a little noise."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from mlaudit.checks.columns import linked
from mlaudit.checks.points import Points, in_batches, squared_distances
from mlaudit.checks.table_sample import sample_rows
from mlaudit.core.types import Flags, Ints, Values

_PROBES, _NEIGHBOURS = 120, 32
_FINE = 20
"""Noise leaves a column with at least this many values."""
_GAP = 1.8
_RADII = np.geomspace(0.004, 0.5, 15)
"""In standard deviations, as the root mean square over the columns."""
_COMMON, _FEWEST, _COST_OF_A_MIX = 0.2, 8, 4
_PURE, _EASY = 0.8, 0.9
_LONG_TABLE, _TREES, _LEAF = 8000, 6, 512


def find_near_copies(points: Points, truth: Ints, seed: int) -> Ints | None:
    """A key that near copies share: rows far closer to each other than to any other row.

    The classes only decide whether to look, and how far. Rows are joined by distance alone.
    """
    rows = np.arange(len(truth))
    if len(rows) <= _NEIGHBOURS or not (points.is_number & (points.distinct >= _FINE)).any():
        return None
    lines = points.values.astype(np.float32)
    probes = sample_rows(truth, rows, None, seed, _PROBES)
    nearest = _nearest(lines, probes)
    distances = np.linalg.norm(lines[:, nearest] - lines[:, probes, None], axis=0)
    own = truth[probes]
    agrees = truth[nearest] == own[:, None]

    def worth(radius: float) -> int:
        close = _before_gap(distances, radius)
        return int(close[:, 1].sum() - _COST_OF_A_MIX * (close & ~agrees).any(axis=1).sum())

    # Rare categories make natural clusters too, which a smaller radius leaves out.
    radius = max(_RADII * np.sqrt(len(lines)), key=worth)
    close = _before_gap(distances, radius)
    copied = close[:, 1]
    counts = np.bincount(own, copied)
    common = (counts >= _COMMON * np.bincount(own)) & (counts >= _FEWEST)
    if not (common.any() or copied.sum() >= max(_FEWEST, _COMMON * len(own))):
        return None
    sizes = close[copied].sum(axis=1)
    inside = np.mean(((agrees & close)[copied].sum(axis=1) - 1) / (sizes - 1))
    # In an easy task the neighbours beyond the gap agree as well.
    beyond = agrees[copied][~close[copied]].mean()
    if beyond > _EASY or inside - beyond < _PURE * (1 - beyond):
        return None
    radius = min(1.2 * radius, 1.3 * (distances * close).max())
    return _join(lines.T.copy(), radius, int(np.quantile(sizes, 0.95)) + 2, seed)


def _nearest(lines: Values, probes: Ints) -> Ints:
    """Each probe's neighbours, the nearest first; it is its own nearest."""
    lengths, found = np.einsum("ij,ij->j", lines, lines), []
    for batch in in_batches(probes, len(lengths)):
        for line in squared_distances(lines, lengths, batch):
            # The neighbours among some of the rows bound those among all, which spares a sort.
            some = line[:: max(1, len(line) // 4000)]
            near = np.flatnonzero(line <= np.partition(some, _NEIGHBOURS)[_NEIGHBOURS])
            near = near[np.argpartition(line[near], _NEIGHBOURS)[: _NEIGHBOURS + 1]]
            found.append(near[line[near].argsort(kind="stable")])
    return np.array(found)


def _before_gap(distances: Values, radius: float) -> Flags:
    """The neighbours before the last jump in distance. Equal rows alone are no near copies."""
    inner, outer = distances[:, :-1], distances[:, 1:]
    gaps = (inner > 0) & (inner <= radius) & (outer >= _GAP * inner)
    last = (gaps * np.arange(gaps.shape[1])).max(axis=1)
    return np.asarray(np.arange(distances.shape[1]) <= last[:, None])


def _join(points: Values, radius: float, neighbours: int, seed: int) -> Ints:
    """A long table is searched only within the leaves of a few random projection trees.

    In many columns, even an approximate search of one k-d tree takes quadratic time.
    """
    random, rows, pairs = np.random.default_rng(seed), np.arange(len(points)), []
    leaves = (leaf for _ in range(_TREES) for leaf in _leaves(points, rows, random))
    for leaf in leaves if len(rows) > _LONG_TABLE else [rows]:
        own = points[leaf]
        distances, nearest = KDTree(own).query(
            own, neighbours, eps=2, distance_upper_bound=3 * radius
        )
        row, place = np.nonzero(_before_gap(distances, radius))
        pairs.append(leaf[[row, np.asarray(nearest)[row, place]]])
    first, second = np.hstack(pairs)
    return linked(first, second, len(points))


def _leaves(points: Values, rows: Ints, random: np.random.Generator) -> Iterator[Ints]:
    """Halves the rows along a random direction, again and again."""
    if len(rows) <= _LEAF:
        yield rows
        return
    along = points[rows] @ random.standard_normal(points.shape[1], np.float32)
    for half in np.array_split(rows[along.argsort(kind="stable")], 2):
        yield from _leaves(points, half, random)
