"""``time_order`` and ``shift``: rows that differ from those that a model will meet."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.special import chdtrc

from mlaudit.checks.columns import binned, cross_table, dense_ranks, numbers, ranks, spread_rows
from mlaudit.checks.context import CheckContext, Training, check, training_check
from mlaudit.core.records import Finding
from mlaudit.core.types import Floats

_BINS = 10
_ROWS_A_BIN = 30
_MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 20_000, 500, 2_000_000
_SURE = 0.002
_DRIFT, _SHIFT = 0.08, 0.12


@training_check
def time_order(training: Training) -> Iterator[Finding]:
    data, rows = training.data, training.splits.training
    columns = training.features.columns
    dates = [columns[:, place] for place, kind in enumerate(columns.dtypes) if kind.is_temporal()]
    if data.time is not None or training.splits.design.splitter == "custom":
        return
    for cells in dates:
        periods = binned(ranks(cells.gather(rows)) + 1, _bins(len(rows)), ordered=True)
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
    most = int(np.clip(_MOST_CELLS // training.features.columns.width, _LEAST_ROWS, _MOST_ROWS))
    own, test = (data.as_frame(table[spread_rows(table.shape[0], most)]) for table in data.tables)
    frame = pl.concat([own, test], how="vertical_relaxed")
    is_test, bins = np.arange(len(frame)) >= len(own), _bins(min(len(own), len(test)))
    columns = zip(frame.columns, frame.dtypes, dense_ranks(numbers(frame)), strict=True)
    tables = [
        (name, cross_table(binned(codes, bins, kind != pl.String), is_test.astype(np.intp)))
        for name, kind, codes in columns
    ]
    # Classes that came as values have no name, and a feature may well be called "target".
    classes = cross_table(data.truth, (np.arange(len(data.truth)) >= data.own_rows) * 1)
    tables.append((target, classes))
    distances: dict[str, float] = {}
    for name, table in tables:
        if _differs(table, len(tables)):
            distances[name] = max(_most_unlike(table)[1], distances.get(name, 0))
    shifted = sorted((n for n in distances if distances[n] >= _SHIFT), key=lambda n: -distances[n])
    if shifted:
        evidence = {"column": shifted[0], "distance": distances[shifted[0]]}
        yield Finding("shift", "warning", shifted, [], evidence)


def _bins(rows: int) -> int:
    return int(np.clip(rows // _ROWS_A_BIN, 2, _BINS))


def _differs(table: Floats, tests: int) -> bool:
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    freedom = (table.shape[0] - 1) * (table.shape[1] - 1)
    gaps = (np.abs(table - expected) - 0.5 * (freedom == 1)).clip(0)  # Yates's correction
    return min(table.shape) > 1 and bool(
        chdtrc(freedom, (gaps**2 / expected).sum()) < _SURE / tests
    )


def _most_unlike(table: Floats) -> tuple[int, float]:
    """The column least like the others, and the share of its rows that would have to change bins.

    Columns too small to judge are passed over. Of two, it is the second.
    """
    totals = table.sum(axis=0)
    others = table.sum(axis=1, keepdims=True) - table
    gaps = np.abs(table / totals.clip(1) - others / others.sum(axis=0).clip(1)).sum(axis=0) / 2
    column = 1 if len(gaps) == 2 else int((gaps * np.sqrt(totals)).argmax())
    return column, float(gaps[column])
