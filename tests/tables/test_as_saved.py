"""Forms that other programs save, which must give what the clean table does."""

import json
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from mlaudit import InputError, audit_scores
from mlaudit.tables import from_frame, read_table
from mlaudit.tables.stream import stream_table


@pytest.mark.parametrize("gap", ["", "NA", "null", "None"])
@pytest.mark.parametrize("at", [0, 1])
@pytest.mark.parametrize(
    "write",
    [
        json.dumps,
        lambda x: str(list(np.array(x))),
        lambda x: json.dumps(dict(enumerate(x))),
        lambda x: str(dict(zip("01", np.array(x), strict=True))),
    ],
)
def test_lists_and_records_with_a_missing_cell(tmp_path, gap, at, write):
    rows = [(0.5, 1.5), (2.5, -3.5)]
    texts = [write(row) for row in rows]
    texts.insert(at, gap)
    rows.insert(at, (None, None))
    path = tmp_path / "t.csv"
    pl.DataFrame({"y": [0, 1, 0], "e": texts}).write_csv(path, quote_style="always")
    table = read_table(path, named=["y"])
    assert table.frame["e.0", "e.1"].rows() == rows
    [block] = stream_table(path, table.schema)
    assert block.table.frame["e.0", "e.1"].rows() == rows


@pytest.mark.parametrize("named", [["true_label"], ["true label", "p_*"], ["p_1+true label"]])
def test_the_sheet_is_found_by_any_spelling_of_a_name(tmp_path, named):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        for sheet, columns in {"notes": ["a", "b"], "data": ["True label", "p_1"]}.items():
            frame = pd.DataFrame([[1, 2], [0, 3]], columns=columns)
            frame.to_excel(book, sheet_name=sheet, index=False)
    assert read_table(path, named=named).source.sheet == "data"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("true label,2019,2020\n1,0.5,0.2\n0,0.25,0.1\n", ["true_label", "2019"]),
        ("y p_a,b\n1 0,5\n0 0,25\n", ["y", "p_*"]),
    ],
)
def test_the_header_is_found_by_any_spelling_of_a_name(tmp_path, text, named):
    (path := tmp_path / "t").write_text(text)
    assert read_table(path, named=named).frame[:, :2].rows() == [(1, 0.5), (0, 0.25)]


@pytest.mark.parametrize(("form", "month", "day"), [("dd/MM/yyyy", 2, 1), ("M/d/yyyy", 1, 2)])
def test_arff_declares_the_order_of_day_and_month(tmp_path, form, month, day):
    head = f'@relation r\n@attribute d date "{form}"\n@data\n'
    (path := tmp_path / "t").write_text(head + "01/02/2024\n03/04/2024\n")
    table = read_table(path)
    assert table.frame["d"][0] == datetime(2024, month, day)
    assert not table.doubts


def test_only_a_months_name_is_a_month():
    names = [f"{datetime(2024, month, 1):%B} 5, 2024" for month in range(1, 13)] + ["Sept 5, 2024"]
    bands = [f"Margin {low}-{low + 10}" for low in range(1, 14)]
    table = from_frame(pl.DataFrame({"day": names, "band": bands}))
    assert table.frame["day"].dt.month().to_list() == [*range(1, 13), 9]
    assert table.frame["band"].to_list() == bands


def test_excels_accounting_format():
    table = from_frame(pl.DataFrame({"x": [" $(1,200.50)", "$ (3.00)", "($4.00)", " $5.25 "]}))
    assert table.numbers("x").tolist() == [-1200.5, -3, -4, 5.25]


def test_half_an_emoji_in_a_frame():
    frame = pd.DataFrame({"x": pd.Series(["好", "cut \ud83d"], dtype=object)})
    assert from_frame(frame).frame["x"].to_list() == ["好", "cut \\ud83d"]


@pytest.mark.parametrize("codes", [["250.01", "401.9", "428.22"], ["1.101", "1.202", "2.340"]])
def test_predicted_codes_that_all_look_like_fractions(tmp_path, codes):
    truth, said = [*codes, "V10"] * 10, [*codes, codes[0]] * 10
    pl.DataFrame({"y": truth, "p": said, "s": [0.5, 0.25] * 20}).write_csv(path := tmp_path / "t")
    assert audit_scores(path, "y", pred="p").metrics()["accuracy"] == 0.75
    with pytest.raises(InputError, match="continuous"):
        audit_scores(path, "y", pred="s")
