"""Every model's figures in each sample or period, and what has moved since the reference."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import cast

import numpy as np

from mlaudit.audit.bands import score_bands
from mlaudit.audit.drops import Drops
from mlaudit.audit.record import Bands, SampleFigures, SampleResult
from mlaudit.audit.thresholds import with_decisions
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.study import Candidate, NamedSample, RowSet, Study
from mlaudit.core.text import fold_text
from mlaudit.core.types import Floats, Ints
from mlaudit.inputs.samples import is_known, without_columns
from mlaudit.stats.bins import Bins, model_column, other_column
from mlaudit.stats.comparisons import separate_difference
from mlaudit.stats.evaluation import Evaluation
from mlaudit.stats.groups import in_time_blocks
from mlaudit.stats.intervals import Measurement, estimate, strict_estimate
from mlaudit.stats.measure import measure, output_kinds
from mlaudit.stats.reliability import calibrate
from mlaudit.stats.results import Stability, Threshold
from mlaudit.stats.sample import Sample, code_counts, group_sizes, select
from mlaudit.stats.stability import histograms, stability

NOTABLE_PSI = 0.1
"""The customary limit, under which a shift is too small to matter however sure it is."""
# About one for each day of a month. The six of a whole audit would leave a period's tests weak.
_TIME_BLOCKS = 30
_NOTABLE_ODDS = 1.5
_FEWEST_FOR_DRIFT = 30


class MeasuredSample:
    """One sample's rows in the forms that its figures need."""

    def __init__(self, given: NamedSample, like: Evaluation) -> None:
        self.given, self.level, self.name = given, like.level, given.name
        self._classes, self._metric = like.sample.classes, like.metric
        self._metrics = like.sample.metrics
        groups, times = map(max, zip(*given.rows.collect(code_counts), strict=True))
        rows = given.rows
        if times:
            rows = in_time_blocks(rows, times, groups, _TIME_BLOCKS, whole_times=True)
        self._rows = _with_own_groups(rows)
        self.everyone = Sample(self._rows.map(_of_one_class), self._classes)

    @cached_property
    def known(self) -> Shards[Predictions]:
        """The rows that have an outcome, with the other columns."""
        return self._rows.map(select, is_known)

    @cached_property
    def evaluation(self) -> Evaluation | None:
        rows = self._rows.map(without_columns).map(select, is_known)
        if not rows.total(len):
            return None
        return Evaluation(
            RowSet(self.name, rows), self._classes, self._metric, self.level, None, self._metrics
        )

    @cached_property
    def prevalence(self) -> Measurement | None:
        if (part := self.evaluation) is None or not part.sample.binary:
            return None
        any_model = next(iter(part.fixed))
        return measure(part.sample, any_model, ["prevalence"]).measurements["prevalence"]

    def figures(self, model: str) -> SampleFigures:
        found, binary, slope, counts = {}, self._classes == 2, {}, None
        if part := self.evaluation:
            found = dict(part.measurements[model])
            if binary:
                found["prevalence"] = cast(Measurement, self.prevalence)
                counts = np.asarray(part.fixed[model].matrix).tolist()
            if part.output_kinds[model].probabilities:
                slope = {"calibration_slope": calibrate(part.sample, model, self.level).slope}
        if binary:
            found |= measure(self.everyone, model, ["selection_rate"]).measurements
        metrics = {key: estimate(each, self.level, one_sided=True) for key, each in found.items()}
        return SampleFigures(metrics | slope, counts)


def measure_samples(
    study: Study, thresholds: dict[str, Threshold], like: Evaluation, ranking: list[str]
) -> tuple[list[SampleResult], list[Bands]]:
    samples = [
        MeasuredSample(replace(each, rows=each.rows.map(with_decisions, thresholds)), like)
        for each in study.samples
    ]
    reference = next(each for each in samples if each.given.is_reference)
    rows, kinds = reference.everyone.rows, output_kinds(reference.everyone.rows)
    score_bins = {name: Bins.of(rows, partial(model_column, name)) for name in ranking}
    columns = _varying(study.columns, samples)
    column_bins = {name: Bins.of(rows, partial(other_column, name)) for name in columns}
    scores, moved = (_stabilities(samples, reference, bins) for bins in (score_bins, column_bins))
    results = [_result(each, ranking, scores[each], moved[each]) for each in samples]
    for place in _outcome_shifts(samples, reference):
        results[place] = replace(results[place], outcomes_moved=True)
    for model, bins in score_bins.items():
        inputs = _inputs_of(study.models[model], column_bins) if study.columns else None
        drops = Drops(model, reference, bins, inputs)
        for place, drop in drops.among(samples, results, (1 - like.level) / len(ranking)):
            results[place].models[model] = replace(results[place].models[model], drop=drop)
    known = {each.name: each.evaluation.sample.rows for each in samples if each.evaluation}
    banded = {n: b for n, b in score_bins.items() if kinds[n].scores and b.edges is not None}
    return results, score_bands(known, banded)


def _inputs_of(model: Candidate, columns: dict[str, Bins]) -> dict[str, Bins]:
    """A column that a model is known not to read cannot be why it fell."""
    read = {fold_text(name) for name in model.inputs or columns}
    return {n: b for n, b in columns.items() if read & {fold_text(n), fold_text(n.split(".")[0])}}


def _outcome_shifts(samples: list[MeasuredSample], reference: MeasuredSample) -> Iterator[int]:
    """The places of the samples whose share of positives is clearly not the reference's."""
    if (start := reference.prevalence) is None:
        return
    tail = (1 - reference.level) / 2 / (len(samples) - 1)
    for place, each in enumerate(samples):
        if (own := each.prevalence) is not None:
            gap = separate_difference(strict_estimate(own, tail), strict_estimate(start, tail))
            odds = own.value * (1 - start.value), start.value * (1 - own.value)
            if (gap.low > 0 or gap.high < 0) and max(odds) > _NOTABLE_ODDS * min(odds):
                yield place


def _result(
    sample: MeasuredSample,
    ranking: list[str],
    scores: dict[str, Stability],
    columns: dict[str, Stability],
) -> SampleResult:
    part, pairs = sample.evaluation, itertools.combinations(ranking, 2)
    ranked = sorted(columns.items(), key=lambda item: -item[1].psi.value)
    result = SampleResult(
        name=sample.name,
        is_period=sample.given.is_period,
        rows=len(sample.everyone),
        known=len(part.sample) if part else 0,
        models={name: replace(sample.figures(name), scores=scores.get(name)) for name in ranking},
        skilled=part.skilled(ranking) if part else [],
        comparisons=[found for pair in pairs for found in part.compare(*pair)] if part else [],
        # A handful of rows would top every ranking, by chance alone.
        columns=dict(ranked if len(sample.everyone) >= _FEWEST_FOR_DRIFT else ()),
    )
    if part:
        part.forget_rows()
    return result


def _stabilities(
    samples: list[MeasuredSample], reference: MeasuredSample, columns: dict[str, Bins]
) -> dict[MeasuredSample, dict[str, Stability]]:
    """Bonferroni's correction is over all of the columns in all of the samples."""
    found: dict[MeasuredSample, dict[str, Stability]] = {each: {} for each in samples}
    others, level = [each for each in samples if each is not reference], reference.level
    expected = list(histograms(reference.everyone, [*columns.values()]))
    for each in others:
        actual = histograms(each.everyone, [*columns.values()])
        for (name, bins), before, now in zip(columns.items(), expected, actual, strict=True):
            one = stability(before, now, bins, level)
            real = one.p_value * len(others) * len(columns) < 1 - level
            found[each][name] = replace(one, moved=real and one.psi.value >= NOTABLE_PSI)
    return found


def _varying(columns: Collection[str], samples: list[MeasuredSample]) -> list[str]:
    """Without those that only tell the samples apart, such as the year or a batch's number."""
    from mlaudit.inputs.identifiers import sounds_like_calendar

    varying = [name for name in columns if not sounds_like_calendar(name)]
    for kind in {each.given.is_period for each in samples}:
        constant = varying
        for each in (each for each in samples if each.given.is_period == kind):
            if constant:
                ends = np.hstack(each.everyone.rows.collect(_ends, constant))
                constant = list(itertools.compress(constant, np.ptp(ends, axis=1) == 0))
        varying = [name for name in varying if name not in constant]
    return varying


def _ends(rows: Predictions, names: list[str]) -> Floats:
    return np.array([[rows.columns[n].min(), rows.columns[n].max()] for n in names], float)


def _of_one_class(rows: Predictions) -> Predictions:
    return replace(rows, truth=np.zeros(len(rows), np.int8))


def _with_own_groups(rows: Shards[Predictions]) -> Shards[Predictions]:
    """Numbered afresh, so that a small sample of a large table keeps small tallies."""
    if not (groups := max(rows.collect(code_counts))[0]):
        return rows
    return rows.map(_renumbered, (rows.total(group_sizes, groups) > 0).cumsum() - 1)


def _renumbered(rows: Predictions, codes: Ints) -> Predictions:
    return replace(rows, group=codes[rows.group])
