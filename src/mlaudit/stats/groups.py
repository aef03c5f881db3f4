"""What rows that come in groups, or in time order, do to a variance."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

import numpy as np

from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.sparse import SparseTable
from mlaudit.core.types import Ints, Values

TIME_BLOCKS = 6
_FEWEST_WHOLE_TIMES = 12
_MOST_LEVERAGE = 0.9
_TINY = 1e-300
GOLDEN_RATIO = (5**0.5 - 1) / 2
"""The fractional parts of its multiples are spread evenly."""


class GroupShares:
    """How the rows behind a figure are shared out among the groups.

    ``masses`` has the groups along its first axis. Along its last are the sets of rows that the
    figure takes a mean over: the classes for an AUC, the flagged rows alone for precision.
    With a ``table`` of groups by figures, the first axis has its listed cells instead.
    """

    def __init__(self, masses: Values, table: SparseTable | None = None) -> None:
        self._total = total = table.by_column if table else np.add.reduce
        figure = table.cells[1] if table else ...
        shares = masses / np.maximum(total(masses), _TINY)[figure]
        squares = np.square(shares)
        leverage = (squares * shares).sum(axis=-1) / np.maximum(squares.sum(axis=-1), _TINY)
        # A group pulls the mean toward itself, which hides that share of its variance.
        self._inflation = 1 / (1 - np.minimum(leverage, _MOST_LEVERAGE))
        expected = (shares * total(squares)[figure]).sum(axis=-1)
        spread = np.maximum(total(expected**2 * self._inflation), _TINY)
        fewest = total(masses != 0).min(axis=-1)
        self.df = np.maximum(total(expected) ** 2 / spread, 1 + (fewest > 2))
        """Satterthwaite's: one less than the groups if they are equal, and Welch's if each has a
        single class."""

    def variance(self, influence: Values, of_rows: Values) -> Values:
        """From influences summed by group (Bell and McCaffrey 2002).

        A few groups may agree by luck, so the variance ``of_rows``, taken as independent, counts
        as one more degree of freedom where it is the larger.
        """
        variance = self._total(np.square(influence) * self._inflation)
        return np.maximum(variance, (self.df * variance + of_rows) / (self.df + 1))

    def covariance(self, influences: Values) -> Values:
        """Of several figures, with a column of influences for each."""
        return np.einsum("g,gi,gj->ij", self._inflation, influences, influences)


def in_time_blocks(
    rows: Shards[Predictions],
    times: int,
    groups: int,
    blocks: int = TIME_BLOCKS,
    whole_times: bool = False,
) -> Shards[Predictions]:
    """The rows with stretches of time as their groups, of about equal size.

    A group of the user's stays whole, in the stretch where it starts. Rows of one time are in no
    order, so where a cut falls among them they are shared out evenly. With blocks about as long
    as the times, that would blur what differs between them, which ``whole_times`` prevents.
    """
    if groups:
        rows = rows.map(_at_group_start, reduce(np.minimum, rows.collect(_starts, groups, times)))
    counts = rows.total(_count_times, times)
    if np.count_nonzero(counts) < 2:
        return rows.map(_without_time)
    ends = counts.cumsum() * (blocks / counts.sum())
    starts = np.append(0, ends[:-1])
    if whole_times and np.count_nonzero(counts) >= _FEWEST_WHOLE_TIMES:
        starts = ends = (starts + ends) / 2
    return rows.map(_in_blocks, starts, ends, blocks)


def _starts(rows: Predictions, groups: int, times: int) -> Ints:
    assert rows.group is not None and rows.time is not None
    starts = np.full(groups, times)
    np.minimum.at(starts, rows.group, rows.time)
    return starts


def _at_group_start(rows: Predictions, starts: Ints) -> Predictions:
    return replace(rows, time=starts[rows.group])


def _count_times(rows: Predictions, times: int) -> Ints:
    assert rows.time is not None
    return np.bincount(rows.time, minlength=times)


def _without_time(rows: Predictions) -> Predictions:
    return replace(rows, time=None)


def _in_blocks(rows: Predictions, starts: Values, ends: Values, blocks: int) -> Predictions:
    unit = rows.draw_key if rows.group is None else rows.group
    assert rows.time is not None
    start, end = starts[rows.time], ends[rows.time]
    place = start + (end - start) * ((unit + 0.5) * GOLDEN_RATIO % 1)
    return replace(rows, time=None, group=place.astype(np.int8).clip(max=blocks - 1))
