"""Tally weighted rows that share a few distinct scores, without putting the rows in order."""

from __future__ import annotations

import numpy as np

from mlaudit.core.counts import Ranking
from mlaudit.core.keys import row_blocks, run_edges
from mlaudit.core.tally import tally_cells
from mlaudit.core.types import Flags, Floats, Ints, Values

_FEWEST_ROWS = 4096
_SAMPLE_ROWS = 1024
_MOST_SLOT_BITS = 20
# Beyond this many scores, two of them usually share a slot.
_MOST_SCORES = 1 << _MOST_SLOT_BITS // 2
# 2**64 over the golden ratio: Knuth's multiplicative hash.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def tally_few_scores(is_positive: Flags, scores: Values, weight: Floats) -> Ranking | None:
    """The complete ranking, or None unless a hash gives each distinct score a slot of its own."""
    if len(scores) < _FEWEST_ROWS:
        return None
    sample = scores[:: (len(scores) // _SAMPLE_ROWS) | 1]
    known = _distinct(sample)
    if len(known) > len(sample) * 2 // 3:
        return None
    bits = min(2 * len(known).bit_length() + 8, _MOST_SLOT_BITS)
    code_of_slot, cells = np.zeros(1 << bits, np.uint16), np.empty(len(scores), np.uint16)
    code_of_slot[_slots(known, bits)] = np.arange(len(known))
    for block in row_blocks(scores):
        part, slots = scores[block], _slots(scores[block], bits)
        codes = code_of_slot.take(slots)
        if np.count_nonzero(new := known.take(codes) != part):
            known = np.append(known, _distinct(part.compress(new)))
            taken = _slots(known, bits)
            if len(known) > _MOST_SCORES or len(_distinct(taken)) < len(taken):
                return None
            code_of_slot[taken] = np.arange(len(known))
            codes = code_of_slot.take(slots)
        np.add(2 * codes, is_positive[block], cells[block])
    counts, order = tally_cells(cells, weight, 2 * len(known)), known.argsort()[::-1]
    return Ranking.from_cells(counts[1::2][order], counts[::2][order], known[order])


def _distinct(values: Values) -> Values:
    ordered = np.sort(values)  # np.unique hashes integers, which is slower
    return ordered[run_edges(ordered)[:-1]]


def _slots(scores: Values, width: int) -> Ints:
    bits = np.add(scores, 0.0, dtype=float).view(np.uint64)  # adding zero turns -0.0 into 0.0
    bits *= _MULTIPLIER
    bits >>= 64 - width
    slots: Ints = bits.view(np.int64)
    return slots
