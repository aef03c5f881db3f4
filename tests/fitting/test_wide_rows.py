"""New rows with more columns than polars takes from an iterator at once."""

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from mlaudit.cli import main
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


def test_the_command_predicts_what_the_model_does(rng, tmp_path):
    rows = pd.DataFrame(rng.normal(size=(6, 1001))).add_prefix("x")
    model = LogisticRegression().fit(rows, np.arange(6) % 2)
    saved, new, out = (str(tmp_path / name) for name in ("m.joblib", "new.csv", "out.csv"))
    joblib.dump(model, saved)
    rows.to_csv(new, index=False)
    assert main(["predict", saved, new, "--out", out]) == 0
    assert pd.read_csv(out).probability.tolist() == pytest.approx(model.predict_proba(rows)[:, 1])
