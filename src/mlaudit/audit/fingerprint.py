"""Hashes that tell whether two audits saw the same rows, however those were partitioned.

They guard against mix-ups, not against forgery.
"""

from __future__ import annotations

import hashlib
import math

import numpy as np

from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.types import Values

_BLOCK_CELLS = 1 << 15


def fingerprints(rows: Shards[Predictions]) -> tuple[str, str]:
    """Of the true classes alone, and of everything in the rows."""
    sizes = np.array(rows.collect(len))
    sums = rows.total(_sums, Shards((sizes.cumsum() - sizes).tolist()))
    labels, everything = (part.astype("<u8").tobytes() for part in (sums[:1], sums))
    return hashlib.sha256(labels).hexdigest()[:16], hashlib.sha256(everything).hexdigest()[:16]


def scrambled(numbers: Values) -> Values:
    """Unsigned 64-bit numbers, mixed in place."""
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):  # from SplitMix64
        numbers *= np.uint64(multiplier)
        numbers ^= numbers >> np.uint64(31)
    return numbers


def _sums(rows: Predictions, start: int) -> Values:
    """In blocks that stay in the processor's cache, which is several times quicker."""
    given = [(output.predicted, output.scores) for output in rows.outputs.values()]
    every = [rows.truth, *(c for pair in given for c in pair), rows.weight, rows.group, rows.fold]
    columns = [column for column in every if column is not None]
    step = _BLOCK_CELLS // max(math.prod(column.shape[1:]) for column in columns) + 1
    blocks = range(0, max(len(rows), 1), step)
    return sum(_block_sums([c[at : at + step] for c in columns], start + at) for at in blocks)


def _block_sums(columns: list[Values], start: int) -> Values:
    """Each column's bits, times an odd number that depends on the row's place; sums wrap around."""
    places = scrambled(np.arange(start + 1, start + len(columns[0]) + 1, dtype=np.uint64))
    places |= np.uint64(1)
    return np.concatenate([places @ _bits(column) for column in columns])


def _bits(column: Values) -> Values:
    column = column[:, None] if column.ndim == 1 else column
    if column.dtype.kind != "f":
        return column.astype(np.uint64) + np.uint64(1)
    bits = column.view(np.uint64)
    return bits ^ (bits >> np.uint64(32))
