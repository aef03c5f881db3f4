"""Parquet folders hold more than rows: logs, indexes, keys in their names, and unlike parts."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import mlaudit
from mlaudit.tables import read_table

ROWS = pl.DataFrame({"y": [0, 1] * 10, "s": np.linspace(0, 1, 20)})


def write(path, frame=ROWS):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.write_parquet(path)


@pytest.mark.parametrize(
    "given", ["t", "t/data/k=1", "t/**/*.parquet", ".", "t/data/k=1/a.parquet"]
)
@pytest.mark.parametrize(
    ("kind", "log"),
    [
        ("Delta", "_delta_log/0.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
        ("Iceberg", "metadata/v1.metadata.json"),
    ],
)
def test_a_table_with_a_log_is_refused(tmp_path, given, kind, log):
    write(tmp_path / "t/data/k=1/a.parquet")
    (tmp_path / "t" / log).parent.mkdir()
    (tmp_path / "t" / log).write_text("{}")
    with pytest.raises(mlaudit.InputError, match=kind):
        mlaudit.audit_scores(tmp_path / given, "y", score="s")


def test_a_glob_passes_over_a_writers_unfinished_files(tmp_path):
    write(tmp_path / "_out/a.parquet")
    write(tmp_path / "_out/_temporary/0/a.parquet")
    assert mlaudit.audit_scores(tmp_path / "_out/**/*.parquet", "y", score="s").task.rows == 20


@pytest.mark.parametrize(
    ("given", "keys"),
    [
        ("t", ["site", "k"]),
        ("t/*/*/*.parquet", ["site", "k"]),
        ("t/site=a%3Db", ["k"]),
        ("t/site=a%3Db/k=1/a.parquet", []),
    ],
)
def test_the_keys_of_a_single_file(tmp_path, given, keys):
    write(tmp_path / "t/site=a%3Db/k=1/a.parquet")
    assert read_table(tmp_path / given).frame.columns == ["y", "s", *keys]
    audit = mlaudit.audit_scores(tmp_path / given, "y", score="s", by="site")
    assert set(audit.subgroups()["level"]) == {"a=b"}


@pytest.mark.parametrize("index", [None, "visit"])
def test_an_index_is_a_column_only_if_it_has_a_name(tmp_path, index):
    frame = ROWS.to_pandas().set_axis(pd.Index(np.arange(20) ** 2, name=index))
    frame.to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").frame.columns == ["y", "s", *filter(None, [index])]
    name = index or "__index_level_0__"
    assert read_table(tmp_path / "t.parquet", named=[name]).frame[name].to_list() == [*frame.index]


def test_a_part_that_lacks_a_column(tmp_path):
    write(tmp_path / "a.parquet", ROWS.with_columns(late=2.5))
    write(tmp_path / "b.parquet")
    write(tmp_path / "c.parquet", ROWS.select("y").clear())
    with pytest.raises(mlaudit.InputError, match=r'"b\.parquet" has no column "late"'):
        mlaudit.audit_scores(tmp_path, "y", score="late")
    assert mlaudit.audit_scores(tmp_path, "y", score="s").task.rows == 40
    table = read_table(tmp_path)
    assert table.frame["late"].to_list() == [2.5] * 20 + [None] * 20
    (finding,) = table.findings
    assert all("late" in finding.words("text").render(lang) for lang in ("en", "zh"))


@pytest.mark.parametrize(
    ("one", "other", "values"),
    [
        (pl.lit(1), pl.lit(0.5), [1, 0.5]),
        (pl.lit(1), pl.lit("2", pl.Categorical), [1, 2]),
        (pl.lit("a", pl.Enum(["a"])), pl.lit("b", pl.Enum(["b"])), ["a", "b"]),
        (pl.lit(None, pl.Date), pl.lit(7), [None, 7]),
        (pl.lit(date(2024, 1, 1)), pl.lit(7), None),
        (pl.lit([1, 2]), pl.lit(7), None),
    ],
)
def test_parts_with_different_types(tmp_path, one, other, values):
    write(tmp_path / "a.parquet", ROWS.with_columns(x=one))
    write(tmp_path / "b.parquet", ROWS.with_columns(x=other))
    if values is None:
        with pytest.raises(mlaudit.InputError, match=r'"x" is .*a\.parquet.*b\.parquet'):
            read_table(tmp_path)
    else:
        assert read_table(tmp_path).frame["x"].gather([0, -1]).to_list() == values
