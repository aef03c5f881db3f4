"""An audit's tables as plain columns, ready for any data frame library."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mlaudit.core.arithmetic import ratio
from mlaudit.stats.comparisons import unpaired_test

if TYPE_CHECKING:
    from mlaudit.audit.record import Bands, Part, Record, SampleFigures
    from mlaudit.core.records import Estimate
    from mlaudit.core.types import Label

Columns = dict[str, list[Any]]
_ENDS = ("value", "low", "high")
_OUTCOMES = {
    "tp": "true_positives",
    "fn": "false_negatives",
    "tn": "true_negatives",
    "fp": "false_positives",
}


def leaderboard(record: Record) -> Columns:
    """One row a model, best first and failed models last.

    The ranking metric comes with its interval, then with its hold-out figures where folds did the
    ranking, and then follows the value of every metric on the ranking part.
    """
    verdict = record.verdict
    keys = list(record.models[verdict.best].parts[verdict.basis].metrics)
    has_holdout = "test" in record.part_names[1:]
    holdout = ["holdout", "holdout_low", "holdout_high"] if has_holdout else []
    failed = [name for name, model in record.models.items() if model.status == "failed"]
    rows = []
    for name in verdict.ranking + failed:
        model = record.models[name]
        metrics = part.metrics if (part := model.parts.get(verdict.basis)) else {}
        held_out = model.test.metrics if model.test else {}
        row: list[Any] = [name, model.status, name in verdict.tied, verdict.basis, verdict.metric]
        row += _ends(metrics.get(verdict.metric))
        row += _ends(held_out.get(verdict.metric)) if has_holdout else ()
        rows.append(row + [_ends(metrics.get(key))[0] for key in keys])
    return _columns(["model", "status", "tied", "part", "metric", *_ENDS, *holdout, *keys], rows)


def fold_scores(record: Record) -> Columns:
    """One row for each model, fold and metric. Repeats and folds count from 1."""
    folds = record.design.folds
    return _columns(
        ["model", "repeat", "fold", "metric", "value"],
        (
            (name, index // folds + 1, index % folds + 1, key, score)
            for name, model in record.models.items()
            for part in model.parts.values()
            for key, scores in part.folds.items()
            for index, score in enumerate(scores)
        ),
    )


def comparisons(record: Record) -> Columns:
    """One row for each pair of models and part; the difference is ``a`` less ``b``."""
    return _columns(
        ["a", "b", "part", "metric", "difference", "low", "high", "p_value", "method"],
        (
            (c.a, c.b, c.part, c.metric, *_ends(c.difference), c.p_value, c.method)
            for c in record.comparisons
        ),
    )


def per_class(record: Record) -> Columns:
    """One row for each model, class and metric of a multiclass task, on the reported part."""
    return _columns(
        ["model", "class", "support", "metric", *_ENDS, "method"],
        (
            (name, label, support, key, *_ends(estimate), estimate.method)
            for name, model in record.models.items()
            if (part := model.reported) and part.per_class
            for label, support, metrics in zip(
                record.task.classes, part.sizes, part.per_class, strict=True
            )
            for key, estimate in metrics.items()
        ),
    )


def subgroups(record: Record, model: str) -> Columns:
    """One row for each group and metric."""
    rows = []
    for breakdown in record.breakdowns(model):
        for group in breakdown.groups:
            who = (breakdown.model, breakdown.column, group.level, group.rows, group.small)
            gaps = {breakdown.metric: group.gap} | group.gaps
            for key, estimate in group.metrics.items():
                gap = gaps.get(key)
                test = (*_ends(gap.difference), gap.p_value) if gap else (math.nan,) * 4
                rows.append((*who, key, *_ends(estimate), *test, *_ends(group.ratios.get(key))))
    names = ["model", "column", "level", "rows", "small", "metric", *_ENDS]
    names += ["gap", "gap_low", "gap_high", "p_value", "ratio", "ratio_low", "ratio_high"]
    return _columns(names, rows)


def slices(record: Record) -> Columns:
    rows = (
        (s.rule, s.columns, s.rows, s.metric, *_ends(s.estimate), s.rest)
        for s in record.slices or ()
    )
    return _columns(["rule", "columns", "rows", "metric", *_ENDS, "rest"], rows)


def samples(record: Record) -> Columns:
    """One row for each model, sample and figure."""
    rows, reference = [], record.reference
    for name, sample in itertools.product(record.verdict.ranking, record.samples):
        assert reference is not None
        figures, start = sample.models[name], reference.models[name].metrics
        for key, found in figures.metrics.items():
            change = (math.nan,) * 4
            if (
                sample is not reference
                and key in start
                and not math.isnan(found.low + start[key].low)
            ):
                test = unpaired_test(("", ""), key, found, start[key], record.run.level)
                change = (*_ends(test.difference), test.p_value)
            size = sample.rows if key == "selection_rate" else sample.known
            rows.append((name, sample.name, size, key, *_ends(found), *change))
        for key, ends in _count_intervals(figures).items():
            rows.append((name, sample.name, sample.known, key, *ends, *(math.nan,) * 4))
        psi, p_value = (0.0, 0.0, 0.0), math.nan
        if figures.scores:
            psi, p_value = _ends(figures.scores.psi), figures.scores.p_value
        rows.append((name, sample.name, sample.rows, "psi", *psi, *(math.nan,) * 3, p_value))
    changes = ["change", "change_low", "change_high", "p_value"]
    return _columns(["model", "sample", "rows", "metric", *_ENDS, *changes], rows)


def outcome_counts(figures: SampleFigures) -> dict[str, float]:
    cells = itertools.chain.from_iterable(figures.confusion or ())
    return dict(zip(("tn", "fp", "fn", "tp"), map(float, cells), strict=False))


def _count_intervals(figures: SampleFigures) -> dict[str, tuple[float, float, float]]:
    """A class's rate, with its interval, times the class's size."""
    found, counts = {}, outcome_counts(figures)
    for rate, right, wrong in (
        [("recall", "tp", "fn"), ("specificity", "tn", "fp")] if counts else ()
    ):
        size, share = counts[right] + counts[wrong], figures.metrics[rate]
        found[_OUTCOMES[right]] = counts[right], size * share.low, size * share.high
        found[_OUTCOMES[wrong]] = counts[wrong], size * (1 - share.high), size * (1 - share.low)
    return found


def bands(record: Record) -> Columns:
    names = ["model", "sample", "band", "lowest", "highest", "rows", "positives", "rate"]
    names += ["cumulative_positives", "cumulative_negatives", "ks", "lift"]
    return _columns(
        names, ((b.model, b.sample, *row) for b in record.bands for row in band_rows(b))
    )


def band_rows(found: Bands) -> Iterator[tuple[Any, ...]]:
    rows, positives = np.array(found.rows), np.array(found.positives)
    caught, alarms = (ratio(each.cumsum(), each.sum()) for each in (positives, rows - positives))
    rate = positives / rows
    derived = rate, caught, alarms, caught - alarms, ratio(rate, positives.sum() / rows.sum())
    counts = [
        each.tolist() if (each % 1).any() else each.astype(int).tolist()
        for each in (rows, positives)
    ]
    own = found.numbers, found.lowest, found.highest, *counts
    return zip(*own, *(each.tolist() for each in derived), strict=True)


def drift(record: Record) -> Columns:
    rows = (
        (sample.name, column, found.psi.value, found.p_value)
        for sample in record.samples
        for column, found in sample.columns.items()
    )
    return _columns(["sample", "column", "psi", "p_value"], sorted(rows, key=lambda row: -row[2]))


def importance(record: Record) -> Columns:
    found = record.importance
    rows = (
        [(found.model, c, found.metric, *_ends(d)) for c, d in found.drops.items()] if found else []
    )
    return _columns(["model", "column", "metric", *_ENDS], rows)


def confusion_matrix(classes: list[Label], part: Part) -> Columns:
    if part.label_counts:
        rows = ([label, *row] for label, row in zip(classes, part.label_counts, strict=True))
        return _columns(["label", "tn", "fp", "fn", "tp"], rows)
    names = [str(label) for label in classes]
    truth, unanswered = (
        next(free for n in itertools.count() if (free := name + "_" * n) not in names)
        for name in ("truth", "unanswered")
    )
    headers = [truth, *names, *[unanswered] * bool(part.unanswered)]
    columns = part.cells.matrix().T[: len(headers) - 1].tolist()
    return dict(zip(headers, [list(classes), *columns], strict=True))


def flat_metrics(part: Part) -> dict[str, float]:
    return {
        key + end: float(value)
        for key, found in part.metrics.items()
        for end, value in zip(("", "_low", "_high"), _ends(found), strict=True)
        if math.isfinite(value)
    }


def _ends(estimate: Estimate | None) -> tuple[float, float, float]:
    if estimate is None:
        return math.nan, math.nan, math.nan
    return estimate.value, estimate.low, estimate.high


def _columns(names: list[str], rows: Iterable[Sequence[Any]]) -> Columns:
    columns: Columns = {name: [] for name in names}
    for row in rows:
        for column, value in zip(columns.values(), row, strict=True):
            column.append(value)
    return columns
