"""Reweighting rows until their columns are distributed as another sample's are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.types import Floats, Ints, Values
from mlaudit.stats.bins import Bins
from mlaudit.stats.sample import weighted

_ROUNDS = 4
_LEAST_FACTOR = 1e-9


def rake(
    rows: Shards[Predictions], like: Shards[Predictions], columns: Sequence[Bins]
) -> tuple[Shards[Predictions], float]:
    """By iterative proportional fitting (Deming and Stephan 1940).

    The second result is the largest share of ``like`` that a column's bins still fail to match.
    """
    codes, other_codes = (each.map(_assign, columns) for each in (rows, like))
    factors = [np.ones(len(bins)) for bins in columns]
    places = range(len(columns))

    def shares(of: Shards[Predictions], own_codes: Shards[list[Ints]], place: int) -> Floats:
        masses = of.total(_masses, own_codes, list(factors), place)
        return np.asarray(masses / masses.sum())

    wanted = [shares(like, other_codes, place) for place in places]
    for place in [*places] * _ROUNDS:
        found = shares(rows, codes, place)
        step = wanted[place] / np.where(found > 0, found, 1)
        factors[place] = (factors[place] * step).clip(_LEAST_FACTOR, 1 / _LEAST_FACTOR)
    unmatched = max(np.abs(shares(rows, codes, at) - wanted[at]).sum() / 2 for at in places)
    return rows.map(_reweighted, codes, factors), float(unmatched)


def _assign(rows: Predictions, columns: Sequence[Bins]) -> list[Ints]:
    return [bins.assign(rows) for bins in columns]


def _weights(rows: Predictions, codes: list[Ints], factors: list[Floats]) -> Floats:
    by_column = [factor[own] for factor, own in zip(factors, codes, strict=True)]
    return weighted(np.prod(by_column, axis=0), rows)


def _masses(rows: Predictions, codes: list[Ints], factors: list[Floats], place: int) -> Values:
    return np.bincount(codes[place], _weights(rows, codes, factors), len(factors[place])) * 1.0


def _reweighted(rows: Predictions, codes: list[Ints], factors: list[Floats]) -> Predictions:
    return replace(rows, weight=_weights(rows, codes, factors), columns={})
