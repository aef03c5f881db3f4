"""Random tables, written in random dialects, read back as they were."""

import csv
import io
from datetime import date, datetime
from unittest import mock

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from mlaudit.tables import blocks, read_table, write_table

WORDS = ["None", "a,b", "x;y", 'say "hi"', "two\nlines", "北京", "p|q", "café", "=1+1", "-x", "'@a"]
CELLS = [
    st.integers(-(2**62), 2**62),
    st.floats(-1e15, 1e15),
    st.sampled_from(WORDS),
    st.booleans(),
    st.dates(date(1900, 1, 1), date(2100, 1, 1)).map(lambda d: datetime(d.year, d.month, d.day)),
]


@st.composite
def tables(draw):
    rows = draw(st.integers(3, 40))
    table = {"label": [at % 2 for at in range(rows)]}
    for place, cells in enumerate(draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4))):
        column = st.lists(st.none() | cells, min_size=rows, max_size=rows)
        table[f"列 {place}"] = draw(column)
    return table


@settings(max_examples=200)
@given(
    table=tables(),
    delimiter=st.sampled_from(",;\t|"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    missing=st.sampled_from(["", "NA", "null"]),
    title=st.sampled_from(["", "Report\n\n"]),
    block=st.sampled_from([200, 2**22]),
)
def test_any_dialect(
    tmp_path_factory, table, delimiter, end, encoding, quoting, missing, title, block
):
    def written(cell):
        if isinstance(cell, float) and delimiter == ";":
            return f"{cell:.17e}".replace(".", ",")
        return missing if cell is None else "'" + cell if cell == "'@a" else cell

    out = io.StringIO()
    rows = [list(table), *([written(c) for c in row] for row in zip(*table.values(), strict=True))]
    csv.writer(out, delimiter=delimiter, lineterminator="\n", quoting=quoting).writerows(rows)
    path = tmp_path_factory.getbasetemp() / "dialect.txt"
    path.write_bytes((title + out.getvalue()).replace("\n", end).encode(encoding))
    with mock.patch.object(blocks, "BLOCK_CHARACTERS", block):
        assert read_table(path, named=["label"]).frame.to_dict(as_series=False) == table


@given(table=tables(), suffix=st.sampled_from([".csv", ".parquet"]))
def test_what_is_written_reads_back(tmp_path_factory, table, suffix):
    table["=sum"] = table["label"]
    if suffix == ".parquet":
        table = {name: [None if c == "'@a" else c for c in cells] for name, cells in table.items()}
    path = tmp_path_factory.getbasetemp() / f"written{suffix}"
    write_table(pl.DataFrame(table), path)
    assert read_table(path).frame.to_dict(as_series=False) == table


def test_written_text_cannot_run_in_a_spreadsheet(tmp_path):
    write_table(pl.DataFrame({"=a": ["=1+1", "中"], "n": [-1.5, 0.1]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes().decode() == "\ufeff'=a,n\n'=1+1,-1.5\n中,0.1\n"
