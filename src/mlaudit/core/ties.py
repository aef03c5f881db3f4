"""Tally weighted rows that share a few distinct scores, without putting the rows in order."""

from __future__ import annotations

import numpy as np

from mlaudit.core.counts import Ranking
from mlaudit.core.keys import BLOCK_ROWS, run_edges
from mlaudit.core.types import Flags, Floats, Ints, Values

_SAMPLE_ROWS = 1024
_SLOT_BITS = 20
# Beyond this many scores, two of them usually share a slot.
_MOST_SCORES = 1 << _SLOT_BITS // 2
# 2**64 over the golden ratio: Knuth's multiplicative hash.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def tally_few_scores(is_positive: Flags, scores: Values, weight: Floats) -> Ranking | None:
    """The complete ranking, or None unless a hash gives each distinct score a slot of its own."""
    if len(scores) < BLOCK_ROWS:
        return None
    sample = scores[:: (len(scores) // _SAMPLE_ROWS) | 1]
    if len(_distinct(sample)) > _SAMPLE_ROWS * 2 // 3:
        return None
    thresholds = _distinct(scores)[::-1]
    if len(thresholds) > _MOST_SCORES or len(_distinct(_slots(thresholds))) < len(thresholds):
        return None
    counts = np.zeros(2 * len(thresholds))
    cell_of_slot = np.zeros(1 << _SLOT_BITS, np.uint16)
    cell_of_slot[_slots(thresholds)] = np.arange(0, len(counts), 2)
    for start in range(0, len(scores), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        cells = cell_of_slot.take(_slots(scores[block])) + is_positive[block]
        counts += np.bincount(cells, weight[block], len(counts))
    return Ranking.from_cells(counts[1::2], counts[::2], thresholds)


def _distinct(values: Values) -> Values:
    ordered = np.sort(values)  # np.unique hashes integers, which is slower
    return ordered[run_edges(ordered)[:-1]]


def _slots(scores: Values) -> Ints:
    bits = np.add(scores, 0.0, dtype=float).view(np.uint64)  # adding zero turns -0.0 into 0.0
    bits *= _MULTIPLIER
    bits >>= 64 - _SLOT_BITS
    slots: Ints = bits.view(np.int64)
    return slots
