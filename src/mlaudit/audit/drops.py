"""Whether a model does worse in a sample than in the reference, and why."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mlaudit.audit.record import Drop, SampleResult
from mlaudit.core.records import Estimate
from mlaudit.stats.bins import Bins
from mlaudit.stats.comparisons import mean_estimate, separate_difference
from mlaudit.stats.intervals import Measurement, estimate
from mlaudit.stats.measure import measure
from mlaudit.stats.raking import rake
from mlaudit.stats.sample import Sample

if TYPE_CHECKING:
    from mlaudit.audit.samples import MeasuredSample

_SMALLEST_DROP = 0.02
# The periods so far are a far steadier yardstick than the reference alone, so they get most of the
# allowance for false alarms. The rest catches a slow decline, which drags that yardstick along.
_SHARE_FOR_EARLIER = 0.75
_MOST_RAKED, _MOST_NAMED, _LEAST_PSI = 5, 3, 0.02
_LEAST_OVERLAP, _MOST_UNMATCHED = 0.15, 0.05
_SIZABLE = 1 / 3


@dataclass(frozen=True)
class Drops:
    """One model's, on a metric that does not move with the classes' shares."""

    model: str
    reference: MeasuredSample
    scores: Bins
    columns: dict[str, Bins] | None
    """Those that it may read; None if the other columns were not read."""

    def among(
        self, samples: list[MeasuredSample], results: list[SampleResult], alpha: float
    ) -> Iterator[tuple[int, Drop]]:
        """Each drop with its sample's place. The chance of any false one is ``alpha`` at most."""
        if self.reference.evaluation is None:
            return
        key, chance = self.reference.evaluation.skill_metric(self.model)
        found = {
            each: part.measurements[self.model][key]
            for each in samples
            if (part := each.evaluation) and part.measurements[self.model][key].defined
        }
        if (start := found.pop(self.reference, None)) is None or start.value <= chance or not found:
            return
        later = [s for s in samples[samples.index(self.reference) :] if s in found]
        later = [each for each in later if each.given.is_period]
        share = _SHARE_FOR_EARLIER if len(later) > 1 else 0.0
        alone, pooled = (1 - 2 * alpha * part / len(found) for part in (1 - share, share))
        earlier = [(estimate(start, pooled), start.size)] if share else []
        for each, own in found.items():
            real = _is_under(own, estimate(start, alone), alone)
            if share and each in later and not real:
                mean = mean_estimate([one for one, _ in earlier], np.array([n for _, n in earlier]))
                real = _is_under(own, mean, pooled)
            place = samples.index(each)
            if real and start.value - own.value >= _SMALLEST_DROP:
                yield place, self._explained(each, results[place], key, start.value, own)
            elif share and each in later:
                earlier.append((estimate(own, pooled), own.size))

    def _explained(
        self, sample: MeasuredSample, result: SampleResult, key: str, start: float, own: Measurement
    ) -> Drop:
        """If only the inputs moved, the reference does as badly when weighted to match them."""
        if self.columns is None:
            return Drop(key, "unread")
        scores = result.models[self.model].scores
        unexplained = Drop(key, "scores" if scores and scores.moved else "relation")
        # Several shifts that are each too small for an alarm may add up to a fall.
        names = [
            name
            for name, found in result.columns.items()
            if name in self.columns
            and found.p_value * len(result.columns) < 1 - sample.level
            and found.psi.value >= _LEAST_PSI
        ][:_MOST_RAKED]
        if not names:
            return unexplained
        assert self.reference.evaluation is not None
        moved = [name for name in result.moved if name in self.columns]
        plain, named = self.reference.evaluation.sample, (moved or names)[:_MOST_NAMED]
        # The scores stand in for how the columns vary together.
        bins = [*(self.columns[name] for name in names), self.scores]
        rows, unmatched = rake(self.reference.known, sample.known, bins)
        raked = Sample(rows, plain.classes)
        if (
            unmatched > _MOST_UNMATCHED
            or raked.effective_rows < _LEAST_OVERLAP * plain.effective_rows
        ):
            return Drop(key, "unfamiliar", named) if moved else unexplained
        expected = estimate(measure(raked, self.model, [key]).measurements[key], sample.level)
        explained = (start - expected.value) / (start - own.value)
        if explained < _SIZABLE:
            return Drop(key, "despite", named, expected.value) if moved else unexplained
        rest_is_real = 1 - explained >= _SIZABLE and _is_under(own, expected, sample.level)
        return Drop(key, "both" if rest_is_real else "inputs", named, expected.value)


def _is_under(own: Measurement, other: Estimate, level: float) -> bool:
    return separate_difference(estimate(own, level), other).high < 0
