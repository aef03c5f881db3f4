"""``time_order`` and ``shift``: rows that differ from those that a model will meet."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.stats import chi2_contingency

from mlaudit.checks.columns import binned, cross_table
from mlaudit.checks.context import CheckContext, Training, check, training_check
from mlaudit.core.records import Finding
from mlaudit.core.types import Floats

_BINS = 10
_ROWS_A_BIN = 30
_SURE = 0.002
_DRIFT, _SHIFT = 0.08, 0.12


@training_check
def time_order(training: Training) -> Iterator[Finding]:
    data, rows = training.data, training.splits.training
    dates = [cells for cells in training.features.columns if cells.dtype.is_temporal()]
    if data.time is not None or training.splits.design.splitter == "custom":
        return
    for cells in dates:
        periods = binned(cells.gather(rows), _bins(len(rows)))
        table = cross_table(periods, data.truth[rows])[1:]  # without the rows that have no date
        table = table[table.any(axis=1)]
        if _differs(table, len(dates)) and (code := _most_unlike(table))[1] >= _DRIFT:
            shares = table[:, code[0]] / table.sum(axis=1)
            evidence = {
                "column": cells.name,
                "label": data.classes[code[0]],
                "low": float(shares.min()),
                "high": float(shares.max()),
            }
            yield training.unless_allowed(
                Finding("time_order", "warning", [cells.name], [], evidence)
            )


@check
def shift(context: CheckContext) -> Iterator[Finding]:
    if (training := context.training) is None or training.features.pairwise:
        return
    data, target = training.data, context.study.task.target or "target"
    if data.test_features is None or training.features.columns.is_empty():
        return
    frame = pl.concat(map(data.as_frame, data.tables), how="vertical_relaxed")
    is_test = (np.arange(len(frame)) >= data.own_rows).astype(np.intp)
    bins = _bins(min(data.own_rows, len(frame) - data.own_rows))
    tables = {cells.name: cross_table(binned(cells, bins), is_test) for cells in frame}
    tables[target] = cross_table(data.truth, is_test)
    distances = {name: _most_unlike(t)[1] for name, t in tables.items() if _differs(t, len(tables))}
    shifted = sorted((n for n in distances if distances[n] >= _SHIFT), key=lambda n: -distances[n])
    if shifted:
        evidence = {"column": shifted[0], "distance": distances[shifted[0]]}
        yield Finding("shift", "warning", shifted, [], evidence)


def _bins(rows: int) -> int:
    return int(np.clip(rows // _ROWS_A_BIN, 2, _BINS))


def _differs(table: Floats, tests: int) -> bool:
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    return min(table.shape) > 1 and bool(chi2_contingency(table).pvalue < _SURE / tests)


def _most_unlike(table: Floats) -> tuple[int, float]:
    """The column least like the others, and the share of its rows that would have to change bins.

    Columns too small to judge are passed over. Of two, it is the second.
    """
    totals = table.sum(axis=0)
    others = table.sum(axis=1, keepdims=True) - table
    gaps = np.abs(table / totals.clip(1) - others / others.sum(axis=0).clip(1)).sum(axis=0) / 2
    column = 1 if len(gaps) == 2 else int((gaps * np.sqrt(totals)).argmax())
    return column, float(gaps[column])
