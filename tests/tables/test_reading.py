"""What cells become, and what is said when they cannot be read."""

import gzip
import sys
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from mlaudit.core.text import match_label
from mlaudit.messages import LANGUAGES, InputError
from mlaudit.tables import blocks, from_frame, limits, parquet, read_table
from mlaudit.tables.build import ReadOptions, build_table


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "t.csv").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        table = read_table(tmp_path / "t.csv", **options)
        assert all(f.words("text").render(lang) for f in table.findings for lang in LANGUAGES)
        return table

    return read


def column(*cells, delimiter="\t"):
    return "".join(
        f"{x}{delimiter}{y}\n" for x, y in zip(["x", *cells], "y" + "01" * 99, strict=False)
    )


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234", "1,234,567", "5"], [1234, 1234567, 5]),
        (["1,234", "0,5", "7"], [1.234, 0.5, 7]),
        (["1.234", "1.234,5", "7"], [1234, 1234.5, 7]),
        (["$1,200.50", "(3)", "−2", "１２"], [1200.5, -3, -2, 12]),
        (["1.1%", "7 %", "None"], [0.011, 0.07, None]),
        (["0.1000000000000000055511", "2.2250738585072011e-308"], [0.1, 2.2250738585072011e-308]),
        (["9007199254740993", "9007199254740992"], [2**53 + 1, 2**53]),
        (["12345678901234567890123", "5"], ["12345678901234567890123", "5"]),
        (["02134", "10001", "2134"], ["02134", "10001", "2134"]),
        (["0", "1", "3+", "2", "3+", "0"], ["0", "1", "3+", "2", "3+", "0"]),
        (["EU", "NA", "AS"], ["EU", "NA", "AS"]),
        (["None", "NA", "Some"], ["None", None, "Some"]),
        (['5" disk', '3" disk'], ['5" disk', '3" disk']),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["Mar 1, 2024", "02MAR2024", "2024/3/3"], [datetime(2024, 3, d) for d in (1, 2, 3)]),
        (
            ["2024-03-01T08:00:00+08:00", "3/1/2024 12:00 AM", "3/13/2024"],
            [datetime(2024, 3, d) for d in (1, 1, 13)],
        ),
    ],
)
def test_cells(read, cells, values):
    table = read(column(*cells))
    assert table.frame["x"].to_list() == values
    assert not table.doubts


@pytest.mark.parametrize(
    ("content", "use", "said"),
    [
        (
            column("987", "1,234", delimiter=";"),
            "numbers",
            'row 3, column "x": the mark in "1,234"',
        ),
        (column("01/02/2024", "03/04/2024"), "times", 'row 2, column "x": in "01/02/2024"'),
        (column("13/01/2024", "01/13/2024", "01/02/2024"), "times", "row 4.*either way round"),
        (column("12%", "15"), "numbers", "row 3.*no percent sign"),
        ("Title\n\nx,y\n0.5,1\n\n,0\n", "numbers", 'row 6, column "x": the value is missing'),
        (column("0.5", "inf", "0.2"), "numbers", 'row 3.*"inf" is not a finite number'),
        (column("0", "1", "0.37"), "labels", "row 4.*audits classifiers"),
        (column(*range(100, 400, 7)), "labels", "continuous.*audits classifiers"),
        ("x,y,x\n1,0,2\n", "numbers", "more than one column"),
        ("xs,y\n1,0\n", "numbers", 'nearest name is "xs"'),
        ("1,0.5\n0,0.25\n1,0.75\n", "numbers", "no header.*no_header"),
        ("y,x\n1,0,5\n0,0,25\n", "numbers", "row 2: there are 3 cells for 2 columns"),
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n", "numbers", "row 3: there are only 2 cells"),
        pytest.param(column("a", "b" * 1_000_001), "keys", "row 3: a cell is longer", id="long"),
    ],
)
def test_errors_name_the_place_and_cause(read, content, use, said):
    with pytest.raises(InputError, match=said) as caught:
        getattr(read(content), use)("x")
    assert "t.csv" in caught.value.message.render("zh")


def test_doubt_matters_only_for_a_used_column_and_other_columns_can_settle_it(read):
    table = read("x;y\n987;0\n1,234;1\n")
    assert table.record({"y": "target"}).rows == 2
    with pytest.raises(InputError, match="decimals or thousands"):
        table.record({"x": "feature"})
    settled = read("x;z\n987;0,5\n1,234;1\n", named=["x"], only_named=True)
    assert settled.numbers("x").tolist() == [987, 1.234]


def test_a_stray_word_is_missing_in_a_feature_but_a_class_in_a_target(read):
    table = read(column(*[0, 1] * 10, "maybe"))
    assert (table.types["x"], table.findings[0].evidence["row"]) == ("number", 22)
    assert table.keep_labelled("x").labels("x").classes == ("0", "1", "maybe")


def test_rows_left_out_are_counted_and_the_rest_keep_their_numbers(read):
    table = read("id,x,y\n,kg,\na,1,yes\n\nb,2,\nc,3,No\nd,4,no\n合计,10,3\n").keep_labelled("Y")
    assert table.source.left_out == {"no_target": 2, "blank": 1}
    assert [table.row_number(at) for at in range(len(table))] == [3, 6, 7]
    assert [f.variant or f.code for f in table.findings if f.code != "spellings_merged"] == [
        "units",
        "footer",
        "no_target",
    ]
    assert table.labels("y", like=["NO", "YES"]).classes == ("NO", "YES")


def test_a_test_table_is_typed_like_the_training_table(read):
    train = read("Zip code,n\n02134,1\nA1,2\n")
    test = read("N,zip_code\n" + "small,10001\nlarge,10002\n" * 5, like=train.schema)
    assert test.frame["Zip code"].to_list() == ["10001", "10002"] * 5
    with pytest.raises(InputError, match='"small" is not a number'):
        test.require_readable(["n"])


def test_labels_match_forgivingly():
    assert [match_label(x, [-1, 1]) for x in ("'1'", "1.0", "TRUE", "yes")] == [1, 1, 1, None]
    assert match_label("a", ["A", "a"]) == "a"


def test_pandas_frames_need_no_pyarrow(monkeypatch):
    frame = pd.DataFrame(
        {
            0: pd.array([2**60 + 1, None], "Int64"),
            "mixed": [1, " 2.5"],
            "kind": pd.Categorical(["a", None]),
            "when": pd.to_datetime(["2024-03-01 08:00+08:00", None]),
            "x": [np.nan, 0.5],
        }
    )
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    table = from_frame(frame, first_row=10)
    assert table.frame.row(0) == (2**60 + 1, 1, "a", datetime(2024, 3, 1), None)
    assert table.keys("0").codes.tolist() == [0, -1]
    with pytest.raises(InputError, match="row 10"):
        table.numbers("x")


def test_partitioned_parquet(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_LONG_ROWS", 2)
    frame = pl.DataFrame({"fold": [2, 2, 10, 10], "y": list("abba"), "s": [0.1, 0.2, 0.3, 0.4]})
    frame.write_parquet(tmp_path / "parts", partition_by="fold")
    (tmp_path / "parts" / "_SUCCESS").touch()
    for path in (tmp_path / "parts", tmp_path / "parts" / "*" / "*.parquet"):
        table = read_table(path, named=["fold", "y", "s"], only_named=True)
        assert table.numbers("s").tolist() == [0.1, 0.2, 0.3, 0.4]
        assert table.keys("fold").classes == (2, 10)
        assert table.labels("y").codes.tolist() == [0, 1, 1, 0]
    parts = parquet.parquet_files(tmp_path / "parts")
    options = ReadOptions(["fold", "s"], only_named=True)
    piece = build_table(parquet.read_parquet(parts, "parts", options, range(1, 4)), options)
    assert piece.frame.select("fold", "s").rows() == [(2, 0.2), (10, 0.3), (10, 0.4)]
    assert (parquet.count_rows(parts, "parts"), piece.row_number(0)) == (4, 1)


def test_workbooks(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        book.add_worksheet("Data").write_row(0, 0, ["y", "s"])
        book.worksheets()[1].write_row(1, 0, [1, 1.234567890123e-7])
    assert read_table(tmp_path / "t.xlsx").numbers("s").tolist() == [1.234567890123e-7]
    with pytest.raises(InputError, match='"Notes" and "Data"'):
        read_table(tmp_path / "t.xlsx", sheet="Other")
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        book.add_worksheet().write("A1", "y")
        book.worksheets()[0].write("XFD1048576", "stray")
    with pytest.raises(InputError, match="stray cell"):
        read_table(tmp_path / "far.xlsx")


def test_limits(read, monkeypatch):
    with pytest.raises(InputError, match="100,001 columns"):
        read(",".join(f"c{at}" for at in range(100_001)) + "\n" + "1," * 100_000 + "1\n")
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more"):
        read(gzip.compress(b"0,0\n" * 1000))


def test_a_class_given_as_a_column_name_does_not_turn_its_row_into_the_header(read):
    with pytest.raises(InputError, match='no column "yes"'):
        read("y,s\nno,0.1\nyes,0.5\nno,0.2\nyes,0.7\n", named=["yes"])


def test_column_names_are_not_patterns(read):
    table = read("^a.*$,*\n1,a\n0,b\n", named=["*"]).keep_labelled("*")
    assert (table.labels("*").classes, table.keys("^a.*$").classes) == (("a", "b"), (0, 1))


def test_a_long_file_whose_numbers_change_their_form_late(read, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 20)
    table = read("n,code,x\n" + "1,7,2\n" * 30 + "0.5,007,50%\n")
    assert table.frame[-2:].rows() == [(1, "7", 2), (0.5, "007", 0.5)]


@pytest.mark.parametrize("last", [1, -129, 40_000, 2**63 - 1, -(2**63), None])
def test_long_parquet_columns_keep_their_values(tmp_path, monkeypatch, last):
    monkeypatch.setattr(parquet, "_LONG_ROWS", 2)
    many = [f"word {chr(0x4E00 + at)}" for at in range(300)]
    frame = pl.DataFrame({"n": [0] * 299 + [last], "few": ["no", "yes"] * 150, "many": many})
    for part, rows in enumerate(frame.iter_slices(100)):
        rows.write_parquet(tmp_path / f"{part}.parquet")
    table = read_table(tmp_path, named=frame.columns, only_named=True)
    assert table.frame.rows() == frame.rows()
