"""The table that ``mlaudit demo`` audits."""

from __future__ import annotations

from pathlib import Path

import polars as pl
from sklearn.datasets import load_breast_cancer


def write_demo_table(path: Path) -> None:
    """The Wisconsin diagnostic breast cancer data (Wolberg, Street and Mangasarian, 1995)."""
    data = load_breast_cancer()
    table = pl.DataFrame(data.data, schema=data.feature_names.tolist(), orient="row")
    table.with_columns(diagnosis=pl.Series(data.target_names[data.target])).write_csv(path)
