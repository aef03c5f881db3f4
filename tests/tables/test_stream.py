"""A file that is read in blocks gives the rows that it gives when it is read whole."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from mlaudit import InputError
from mlaudit.tables import blocks, from_frame, parquet, read_table
from mlaudit.tables.stream import stream_table
from tests.tables.generated import tables, write_csv


@pytest.fixture(params=[50, 700, 2**22], autouse=True)
def block_size(request, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", request.param)
    monkeypatch.setattr(parquet, "BLOCK_CELLS", request.param)


def schema(**columns):
    return from_frame(pl.DataFrame(columns)).schema


def streamed(path, like, **reading):
    frames = (block.table.frame for block in stream_table(path, like, **reading))
    return pl.concat(frames, how="vertical_relaxed")


@pytest.fixture
def file(tmp_path):
    def write(*lines, encoding="utf-8"):
        (tmp_path / "new.txt").write_text("\n".join(lines) + "\n", encoding=encoding)
        return tmp_path / "new.txt"

    return write


NUMBERS = schema(x=[0.5, 1.5], n=[1, 2])
ROWS = [f"{row}.5,{row}" for row in range(300)]


@settings(max_examples=8, suppress_health_check=list(HealthCheck))
@given(tables(), st.sampled_from(["csv", "parquet", "jsonl"]))
def test_blocks_hold_what_the_whole_table_does(tmp_path, table, kind):
    path = tmp_path / f"t.{kind}"
    if kind == "csv":
        write_csv(table.text, path)
    elif kind == "parquet":
        table.values.to_parquet(path)
    else:
        table.values.to_json(path, orient="records", lines=True, date_format="iso")
    whole = read_table(path)
    assert_frame_equal(streamed(path, whole.schema), whole.frame, check_dtypes=False)


def test_titles_empty_lines_and_a_footer_are_no_rows(file):
    path = file("Export of March", "", "x,n", *ROWS[:99], "", ",", *ROWS[99:], ",", "Total,44850")
    assert streamed(path, NUMBERS)["n"].to_list() == [*range(99), None, *range(99, 300)]


def test_in_a_single_column_an_empty_line_is_a_missing_cell(file):
    path = file("n", *map(str, range(99)), "", '""', "7")
    assert streamed(path, NUMBERS.select(["n"]))["n"].to_list() == [*range(99), None, None, 7]


@pytest.mark.parametrize(
    ("line", "said"), [("1.5", "only 1 cell"), ("1,2,3", "left over"), ('"1"5,2', "quote")]
)
def test_an_error_names_its_row_in_the_file(file, line, said):
    with pytest.raises(InputError, match=f"row 203: .*{said}"):
        streamed(file("Title", "x,n", *ROWS[:200], line, *ROWS[200:]), NUMBERS)


def test_a_run_of_stray_words_is_judged_against_the_whole_file(file):
    strays = ["refused,1"] * 200
    assert streamed(file("x,n", *ROWS, *strays), NUMBERS)["x"].null_count() == 200
    with pytest.raises(InputError, match=r"row 102.*not a number"):
        streamed(file("x,n", *ROWS[:100], *strays), NUMBERS)


def test_a_proof_far_down_settles_what_training_left_open(file):
    like = schema(day=["2024-03-01"], n=[1])
    days = ["01/02/2024"] * 150 + ["01/13/2024"] + ["03/04/2024"] * 50
    path = file("day,n", *(f"{day},1" for day in days))
    assert streamed(path, like)["day"].to_list() == list(pd.to_datetime(days, format="%m/%d/%Y"))
    with pytest.raises(InputError, match=r"row 2,.*nothing else in the file"):
        streamed(file("day,n", *(f"{day},1" for day in days[:150])), like)


@pytest.mark.parametrize(
    ("trained", "two_ways", "other"),
    [("13/01/2024", "01/02/2024", "01/13/2024"), ("0.5", '"1,234"', '"0,5"')],
)
@pytest.mark.parametrize("order", [1, -1])
def test_no_row_changes_how_another_is_read(file, trained, two_ways, other, order):
    lines = ([f"{two_ways},1"] * 90 + [",1"] * 400 + [f"{other},1"] * 90)[::order]
    with pytest.raises(InputError, match=f"row {2 if order == 1 else 492},.*training table"):
        streamed(file("c,n", *lines), schema(c=[trained], n=[1]))


def test_another_programs_decimal_mark_holds_for_the_whole_file(file):
    path = file("x;n", *["1,250;1"] * 250, "0,5;1")
    assert streamed(path, NUMBERS)["x"].to_list() == [1.25] * 250 + [0.5]


def test_a_json_key_may_first_appear_far_down(file):
    records = [{}] * 40 + [{"n": 1}] * 60 + [{"x": 0.5, "n": 2}]
    assert streamed(file('{"n": 0}', *map(json.dumps, records)), NUMBERS).rows() == [
        (record.get("x"), record.get("n")) for record in [{"n": 0}, *records]
    ]
    with pytest.raises(InputError, match='lacks the column "x"'):
        streamed(file(*['{"n": 1}'] * 90), NUMBERS)
    with pytest.raises(InputError, match="row 91: "):
        streamed(file(*['{"n": 1, "x": 1}'] * 90, "{oops"), NUMBERS)


@pytest.mark.parametrize(("encoding", "word"), [("cp1250", "Łódź"), ("big5", "北"), ("gbk", "男")])
def test_the_training_tables_encoding_and_delimiter_need_no_flag(file, encoding, word):
    trained = file("city^n", *[f"{word}^1", "a^2"] * 9, encoding=encoding)
    like = read_table(trained, encoding=encoding, delimiter="^").schema
    for written in encoding, "utf-8":
        assert streamed(file("city^n", f"{word}^3", encoding=written), like).rows() == [(word, 3)]


@pytest.mark.parametrize("line", ["7,0.5,1,yes", "0.5,1"])
def test_a_file_without_a_header_has_all_columns_or_the_models(file, line):
    like = schema(id=[1], x=[0.5], n=[1], y=["no"]).select(["x", "n"])
    assert streamed(file(line, line), like).rows() == [(0.5, 1)] * 2
    with pytest.raises(InputError, match="cannot be matched by position"):
        streamed(file("7,0.5,1"), like)


def test_the_parts_of_a_parquet_folder_come_in_order(tmp_path):
    for part in range(12):
        rows = np.arange(30 * part, 30 * part + 30)
        pl.DataFrame({"n": rows, "x": rows / 2}).write_parquet(tmp_path / f"part.{part}.parquet")
    assert streamed(tmp_path, NUMBERS).rows() == [(row / 2, row) for row in range(360)]
