"""Confirming a slice on rows that had no part in finding it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from mlaudit.core.predictions import Predictions
from mlaudit.core.types import Flags, Floats, Ints
from mlaudit.stats.distributions import two_sided_p
from mlaudit.stats.sample import Sample, weighted
from mlaudit.stats.slice_search import Candidate, Strata, Term, loss_matters, rates, shift_matters

# The search has already asked for the whole of a sizable fault, and these rows have noise too.
_SHARE_OF_THE_FAULT = 0.7


class Confirmation(NamedTuple):
    p_value: float
    """One-sided. 1 if the fault is too small to matter."""
    statistic: float
    usual_rate: float
    """Of hits among the other rows, if they had the slice's scores."""


def inside(rows: Predictions, terms: Sequence[Term]) -> Flags:
    return reduce(np.logical_and, (term.holds(rows.columns[term.column]) for term in terms))


def confirm(sample: Sample, candidate: Candidate, strata: Strata) -> Confirmation:
    """Mantel and Haenszel's (1959) test within strata of the score, or its like for a trend.

    The rows' classes are the hits, and their one output is the score.
    """
    cells = sample.rows.map(_cells, candidate.terms, strata.edges)
    masses, squares = sample.rows.total(_tally, cells, len(strata.position))
    mass, sides = masses.sum(axis=(1, 2)), masses.sum(axis=2)
    rate, share = rates(masses.sum(axis=1)), rates(sides)
    contrast = mass * share * (1 - share)
    variance = contrast * rate * (1 - rate)
    if not variance.any():
        return Confirmation(1.0, 0.0, math.nan)
    scale = np.ones(len(mass))
    if candidate.fault == "ranking":
        scale = strata.position - np.average(strata.position, weights=variance)
    side, residual = [0, 1] - share[:, None], [0, 1] - rate[:, None]
    influence = (scale[:, None] * side)[:, :, None] * residual[:, None, :]
    total, information = float((influence * masses).sum()), float(variance @ scale**2)
    usual = float(np.average(rates(masses[:, 0]), weights=sides[:, 1] * (sides[:, 0] > 0)))
    if candidate.fault == "ranking":
        matters = loss_matters(total, information, strata, _SHARE_OF_THE_FAULT)
    else:
        matters = shift_matters(total, information, contrast.sum(), _SHARE_OF_THE_FAULT)
    if not (matters and information) or (total > 0) != (candidate.fault == "more"):
        return Confirmation(1.0, 0.0, usual)
    # Each stratum's own rate takes up one of its rows.
    rows = (mass**2 / squares.sum(axis=(1, 2)).clip(1e-300)).clip(2)
    spread = (side**2 * squares.sum(axis=2)).sum(axis=1) * rate * (1 - rate) * rows / (rows - 1)
    noise = float(spread @ scale**2)
    if sample.weighted or sample.group_codes:
        noise = max(noise, sample.variance(sample.rows.map(_influences, cells, influence.ravel())))
    continuity = 0.5 * squares.sum() / mass.sum() * math.sqrt(information / variance.sum())
    statistic = max(abs(total) - continuity, 0) / math.sqrt(noise)
    return Confirmation(two_sided_p(statistic, sample.df) / 2, statistic, usual)


def _cells(rows: Predictions, terms: Sequence[Term], edges: Floats) -> Ints:
    scores = rows.outputs[""].scores
    assert scores is not None
    return 4 * edges.searchsorted(scores) + 2 * inside(rows, terms) + rows.truth


def _tally(rows: Predictions, cells: Ints, strata: int) -> Floats:
    """Weights and their squares, by stratum, by side of the rule, and by outcome."""
    weights = rows.weight, None if rows.weight is None else rows.weight**2
    return np.array([np.bincount(cells, w, 4 * strata) for w in weights], float).reshape(
        2, -1, 2, 2
    )


def _influences(rows: Predictions, cells: Ints, of_cell: Floats) -> Floats:
    return weighted(of_cell[cells], rows)
