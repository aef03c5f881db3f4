"""Put scores in order and tally them into cells of equal score."""

from __future__ import annotations

import numpy as np

from mlaudit.core.counts import Ranking
from mlaudit.core.types import Flags, Floats, Ints, Values


def sort_order(scores: Values) -> Ints:
    """The positions of the scores in ascending order; equal scores come in any order."""
    return np.argsort(scores)


def tally_ranking(
    is_positive: Flags, scores: Values, weight: Floats | None = None, *, complete: bool = False
) -> Ranking:
    """Cells of equal score, highest first: all of them, or only those that hold a positive."""
    distinct, cells = np.unique(scores, return_inverse=True)
    counts = np.bincount(2 * cells + is_positive, weight, 2 * len(distinct))
    ranks = Ranking.from_cells(counts[::-2], counts[-2::-2], distinct[::-1])
    if complete:
        return ranks
    kept = ranks.pos > 0
    return Ranking(*(part[kept] for part in ranks[:4]), ranks.positives, ranks.negatives)
