"""An audit's tables as plain columns, ready for any data frame library."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mlaudit.audit.record import Record
    from mlaudit.core.records import Estimate

Columns = dict[str, list[Any]]
_ENDS = ("value", "low", "high")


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
                record.task.classes, map(sum, part.confusion), part.per_class, strict=True
            )
            for key, estimate in metrics.items()
        ),
    )


def subgroups(record: Record) -> Columns:
    """One row for each group and metric. The gap to all other rows is on the ranking metric."""
    rows = []
    for breakdown in record.subgroups:
        for group in breakdown.groups:
            who = (breakdown.model, breakdown.column, group.level, group.rows, group.small)
            for key, estimate in group.metrics.items():
                gap = group.gap if key == breakdown.metric else None
                test = (*_ends(gap.difference), gap.p_value) if gap else (math.nan,) * 4
                rows.append((*who, key, *_ends(estimate), *test))
    who_names = ["model", "column", "level", "rows", "small"]
    return _columns([*who_names, "metric", *_ENDS, "gap", "gap_low", "gap_high", "p_value"], rows)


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
