"""New rows with more columns than polars takes from an iterator at once."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from mlaudit.fitting.layout import as_frame, convert
from mlaudit.fitting.trained_columns import as_polars


@pytest.mark.parametrize(
    "to_frame",
    [
        lambda rows: convert(rows, "polars"),
        lambda rows: as_frame(rows.to_records(index=False)),
        lambda rows: as_frame(rows.to_numpy()),
        lambda rows: as_polars({name: cells.to_numpy() for name, cells in rows.items()}),
    ],
    ids=["pandas", "records", "array", "columns"],
)
def test_every_column_keeps_its_cells(to_frame):
    cells = np.arange(2000 * 2).reshape(2, 2000)
    frame = to_frame(pd.DataFrame(cells).add_prefix("x"))
    assert frame.cast(pl.Int64).to_numpy().tolist() == cells.tolist()
