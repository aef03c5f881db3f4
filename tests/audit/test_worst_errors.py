"""``worst_errors`` shows each row's own columns, as they were when the audit ran."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from mlaudit import MlauditWarning, audit_models, audit_scores
from mlaudit.inputs import own_columns

QUICK = {"models": "logistic", "cv": 2, "jobs": 1}


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200).round(3)
    columns = {"id": [f"c{row}" for row in range(200)], "x": x, "margin": np.arange(200) % 7}
    frame = pd.DataFrame(columns).assign(y=(x + rng.normal(size=200) > 0).astype(float))
    frame.loc[[3, 50], "y"] = None
    return frame.assign(s=x)


def saved(table, path):
    {".csv": table.to_csv, ".parquet": table.to_parquet}.get(path.suffix, table.to_excel)(
        path, index=False
    )
    return path


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize("form", ["pandas", "polars", "csv", "parquet", "xlsx"])
def test_scores_show_the_columns_that_were_not_read(table, tmp_path, monkeypatch, form, long):
    if long:
        for limit, value in ("_FEW_BYTES", 0), ("_FEW_CELLS", 0), ("_PARQUET_ROWS", 64):
            monkeypatch.setattr(own_columns, limit, value)
    frames = {"pandas": table.set_axis(table.index[::-1]), "polars": pl.from_pandas(table)}
    data = frames[form] if form in frames else saved(table, tmp_path / f"t.{form}")
    audit = audit_scores(data, "y", score="s")
    errors = audit.worst_errors()
    assert [*errors.columns][-4:] == ["margin", "id", "x", "margin_input"]
    want = table.iloc[errors["row"].to_list()]
    for ours, theirs in ("id", "id"), ("x", "x"), ("margin_input", "margin"), ("score", "s"):
        assert errors[ours].to_list() == want[theirs].to_list()
    assert errors["id"][0] not in str(audit.to_dict())
    assert [*audit.worst_errors(0).columns] == [*errors.columns]


@pytest.mark.parametrize("limit", [0, 10**6])
def test_later_edits_do_not_reach_it(table, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(own_columns, "_FEW_BYTES", limit)
    monkeypatch.setattr(own_columns, "_FEW_CELLS", limit)
    path = saved(table, tmp_path / "t.csv")
    of_frame, of_file = (audit_scores(data, "y", score="s") for data in (table, path))
    want = of_frame.worst_errors()["id"].to_list()
    table.loc[:, "id"] = "edited"
    saved(table, path)
    assert of_frame.worst_errors()["id"].to_list() == want
    if limit:
        assert of_file.worst_errors()["id"].to_list() == want
    else:
        with pytest.warns(MlauditWarning, match="has changed"):
            assert "id" not in of_file.worst_errors().columns


@pytest.mark.parametrize("as_file", [False, True])
def test_a_hold_out_table_has_rows_of_its_own(table, tmp_path, as_file):
    tables = {"cv": table[:120], "test": table[120:][table.columns[::-1]]}
    train, test = (saved(t, tmp_path / f"{n}.csv") if as_file else t for n, t in tables.items())
    errors = audit_models(train, "y", test=test, drop="id", **QUICK).worst_errors(999)
    assert {*errors["part"]} == {"cv", "test"}
    want = [tables[p]["id"].iloc[r] for p, r in zip(errors["part"], errors["row"], strict=True)]
    assert errors["id"].to_list() == want


def test_a_matrix_shows_its_numbered_columns(table):
    table = table.dropna()
    X = table[["x", "margin"]].to_numpy(copy=True)
    audit = audit_models(X, table["y"].to_numpy(), weight=np.arange(198) % 5, **QUICK)
    X[:] = 0
    errors = audit.worst_errors()
    assert errors["x0"].to_list() == table["x"].iloc[errors["row"].to_list()].to_list()
