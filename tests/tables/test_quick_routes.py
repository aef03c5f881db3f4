"""Each quick route gives what the general one does, and wide tables take the quick ones."""

import json
from datetime import datetime

import polars as pl
import pytest

from mlaudit import InputError
from mlaudit.tables import cells, from_frame, read_table, typed
from mlaudit.tables.classes import as_codes
from mlaudit.tables.stream import stream_table


def read(tmp_path, text, **reading):
    (path := tmp_path / "t").write_text(text)
    return read_table(path, **reading)


@pytest.mark.parametrize("gap", [".", "-", "NA", ""])
@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), (";", ",")])
def test_three_decimals_and_gaps_are_read_quickly(tmp_path, monkeypatch, gap, delimiter, mark):
    monkeypatch.delattr(cells, "read_numbers")
    rows = [("a", "b", "n"), ("7.125", "0.5", "1"), (gap, "1.5", gap), ("12.001", "2.5", "2")]
    lines = (delimiter.join(c if c == gap else c.replace(".", mark) for c in row) for row in rows)
    table = read(tmp_path, "\n".join(lines))
    assert table.frame.rows() == [(7.125, 0.5, 1), (None, 1.5, None), (12.001, 2.5, 2)]
    assert not table.findings
    assert not table.doubts


def test_three_digits_follow_the_other_columns(tmp_path):
    assert read(tmp_path, "a;b\n7.125;0,5\n12.001;1,5\n").numbers("a").tolist() == [7125, 12001]
    with pytest.raises(InputError, match=r"7\.125"):
        read(tmp_path, "a;b\n7.125;1\n12.001;2\n").numbers("a")


@pytest.mark.parametrize("other", [[], ["1.0"], [str(n) for n in range(3, 60)] + ["1.0", "+2"]])
def test_a_dash_among_numbers_is_still_a_group(other):
    table = from_frame(pl.DataFrame({"g": ["1", "1", " 2", "-", "NA", *other]}))
    groups = table.keys("g")
    assert [groups.classes[code] for code in groups.codes[:4]] == ["1", "1", "2", "-"]
    assert groups.codes[4] == -1
    assert "1.0" not in groups.classes


@pytest.mark.parametrize("other", ["2024-03-01 00:00:00", "1 Mar 2024"])
def test_timestamps(other):
    good = ["2024-01-02T03:04:05Z", "1969-12-31 23:59:59.5", "2024-02-29T00:00:00.000001"] * 2
    table = from_frame(pl.DataFrame({"t": [*good, "2023-02-29 10:00:00", None, other]}))
    moments = [datetime.fromisoformat(cell.removesuffix("Z")) for cell in good]
    assert table.frame["t"].to_list() == [*moments, None, None, datetime(2024, 3, 1)]


def test_blocks_do_not_shrink_with_the_width(tmp_path, monkeypatch):
    monkeypatch.setattr(typed, "BLOCK_CELLS", 4000)
    frame = pl.DataFrame({f"g{n}": [0.5, 1.5, 2.5, 3.5] for n in range(2000)})
    frame.write_ipc(tmp_path / "t")
    [block] = stream_table(tmp_path / "t", from_frame(frame).schema)
    assert block.table.frame.equals(frame)


def test_json_columns_with_the_target_last(tmp_path):
    columns = {"classes": [0], "a": [1, 2], "y": [0, 1]}
    assert read(tmp_path, json.dumps(columns), named=["y"]).frame.columns == ["a", "y"]


def test_new_rows_with_thousands_of_columns(tmp_path):
    frame = pl.DataFrame({f"g{n}": [n + 0.5, 0.5] for n in range(2500)})
    frame.write_csv(tmp_path / "t")
    [block] = stream_table(tmp_path / "t", from_frame(frame).schema)
    assert block.table.frame.equals(frame)
    assert block.table.stored.columns == frame.columns


@pytest.mark.parametrize("dtype", [pl.String, pl.Enum(["b", "ss", "B", "ß", "a", "是"])])
def test_words_are_ordered_without_regard_to_case_first(dtype):
    cells = pl.Series(["是", "b", "ß", "B", "ss", "a"], dtype=dtype)
    assert list(as_codes(cells).classes) == ["a", "B", "b", "ss", "ß", "是"]


@pytest.mark.parametrize("slip", [[], ["CUSTOMER_0"]])
def test_many_ids_are_compared_only_if_two_differ_by_case(monkeypatch, slip):
    monkeypatch.setattr(cells, "_MOST_COMPARED", 100)
    if not slip:
        monkeypatch.delattr(cells, "find_spellings")
    ids = [f"customer_{at % 200}" for at in range(2000)] + slip
    assert from_frame(pl.DataFrame({"id": ids})).frame["id"].n_unique() == 200
