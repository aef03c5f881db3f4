"""The one-hot encoder, which works on all columns at once, against counting by hand."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

from mlaudit.fitting.encoders import LevelEncoder


def words(random, rows, sizes):
    """The columns share their levels, and the first level is a missing cell."""
    levels = np.array([None, *"abcdefghijklmnopqrstuvwxyz"])
    cells = (levels[random.zipf(1.3, rows) % size].tolist() for size in sizes)
    return pl.DataFrame(pl.Series(f"c{n}", own, pl.String) for n, own in enumerate(cells))


def by_hand(train, new, most, fewest):
    counts = Counter(cell or "" for cell in train)
    ranked = sorted(counts, key=lambda level: (counts[level], level), reverse=True)
    kept = [level for level in ranked if counts[level] >= fewest]
    has_other = len(kept) < len(counts) or len(kept) > most
    kept = sorted(kept[: most - has_other])
    cells = [cell or "" for cell in new]
    lines = [[cell == level for cell in cells] for level in kept]
    return lines + [[cell not in kept for cell in cells]] * has_other


@pytest.mark.parametrize("rows", [2, 30, 300])
@pytest.mark.parametrize("most", [2, 8])
def test_each_column_is_encoded_as_if_it_were_alone(rows, most):
    random = np.random.default_rng(0)
    train, new = words(random, rows, range(1, 21)), words(random, 40, [27] * 20)
    encoder = LevelEncoder(most, 3).fit(train)
    lines = [line for n in train.columns for line in by_hand(train[n], new[n], most, 3)]
    np.testing.assert_array_equal(encoder.transform(new), np.transpose(lines))
    assert encoder.transform(new.clear()).shape == (0, len(lines))
