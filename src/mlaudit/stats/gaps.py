"""Each subgroup's gap to the others, which may share its groups or its stretches of time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlaudit.core.records import Estimate
from mlaudit.core.types import Floats, Ints
from mlaudit.stats.comparisons import mean_estimate
from mlaudit.stats.intervals import Measurement, strict_estimate
from mlaudit.stats.measure import measure
from mlaudit.stats.sample import Sample

# A subgroup that fills only a few of the common stretches of time cannot show what it shares.
_LEAST_SHARE_OF_DF = 0.6


class UnitInfluence(NamedTuple):
    """A figure's influences, summed within the units that all subgroups have in common."""

    units: Ints
    sums: Floats
    of_rows: float
    """The variance if the rows were independent."""
    df: float


def unit_influence(sample: Sample, name: str, key: str) -> UnitInfluence | None:
    """None for a figure that has no influence for each row."""
    if sample.metrics[key].method == "bootstrap":
        return None
    found = measure(sample, name, [key], paired=key)
    if found.influence is None:
        return None
    sums, of_rows = sample.by_group(found.influence)
    units = np.flatnonzero(sums)
    return UnitInfluence(units, sums[units], of_rows, found.measurements[key].df)


def against_rest(
    figures: dict[int, Measurement],
    masses: dict[int, float],
    influences: dict[int, UnitInfluence],
    tested: Sequence[int],
    tail: float,
) -> Iterator[tuple[int, Measurement, Estimate]]:
    """Each tested figure with the noise that its gap has, and the others' mean by ``masses``.

    A trend or a site that moves all subgroups alike adds to each figure's variance, but not to
    that of a gap. So each variance is scaled by how much of it is left in the gap.
    """
    ratios = dict(_variance_ratios(masses, influences))
    factors = {at: _factor(figures[at], influences[at], ratio) for at, ratio in ratios.items()}
    scaled = {at: _scaled(figures[at], factors.get(at, 1.0)) for at in masses}
    ends = {at: strict_estimate(found, tail) for at, found in scaled.items()}
    for at in tested:
        if not (others := [other for other in masses if other != at]):
            continue
        weights = np.array([masses[other] for other in others])
        rest = mean_estimate([ends[other] for other in others], weights)
        if at in ratios:  # The others may have more in common with each other than with this one.
            wanted, had = (
                weights**2 @ [each[other].variance for other in others]
                for each in (figures, scaled)
            )
            if ratios[at] * wanted > had > 0:
                rest = _stretched(rest, math.sqrt(ratios[at] * wanted / had))
        yield at, scaled[at], rest


def _variance_ratios(
    masses: dict[int, float], influences: dict[int, UnitInfluence]
) -> Iterator[tuple[int, float]]:
    """Each gap's variance, over what it would be if the subgroups had no unit in common."""
    own = {at: influences[at] for at in masses if at in influences}
    if len(own) < max(len(masses), 2):
        return
    total = np.zeros(max(each.units.max(initial=0) for each in own.values()) + 1)
    for at, each in own.items():
        total[each.units] += masses[at] * each.sums
    squares = {at: float(np.square(each.sums).sum()) for at, each in own.items()}
    mass, together = sum(masses.values()), float(np.square(total).sum())
    apart = sum(masses[at] ** 2 * squares[at] for at in own)
    for at, each in own.items():
        # The gap's influence is (mass * own - total) / rest.
        shared = float((each.sums * total[each.units]).sum())
        paired = mass**2 * squares[at] - 2 * mass * shared + together
        separate = apart + ((mass - masses[at]) ** 2 - masses[at] ** 2) * squares[at]
        if separate > 0:
            yield at, paired / separate


def _factor(found: Measurement, influence: UnitInfluence, ratio: float) -> float:
    """No figure becomes surer than it would be on independent rows."""
    if influence.df < _LEAST_SHARE_OF_DF * found.df or not found.variance > influence.of_rows > 0:
        return max(ratio, 1.0)
    return max(ratio, influence.of_rows / found.variance)


def _scaled(found: Measurement, factor: float) -> Measurement:
    if factor == 1:
        return found
    return replace(
        found,
        variance=found.variance * factor,
        size=found.size / factor,
        optimism=found.optimism * factor,
        floor=found.floor and _scaled(found.floor, factor),
    )


def _stretched(found: Estimate, factor: float) -> Estimate:
    low, high = (found.value + factor * (end - found.value) for end in (found.low, found.high))
    return replace(found, low=low, high=high)
