"""Encodings, delimiters, and the rows around a text file's data."""

import json

import numpy as np
import pytest

import mlaudit
from mlaudit.cli import main
from mlaudit.tables import blocks, read_table

BODY = "".join(f"{at % 2},0.{at + 11}\n" for at in range(30))


@pytest.fixture
def save(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return tmp_path / "t.csv"

    return save


@pytest.mark.parametrize(
    ("encoding", "title", "words"),
    [
        ("gbk", "学历", ["本科", "硕士", "高中"]),
        ("cp950", "學歷", ["大學", "碩士", "高中"]),
        ("cp932", "地域", ["東京都", "大阪府", "さいたま①"]),
        ("cp949", "지역", ["서울", "부산", "똠방"]),
        ("cp1251", "Город", ["Москва", "Казань", "Пермь"]),
        ("cp1252", "Région", ["Genève", "Zürich", "Bâle"]),
        ("utf-16-le", "place", ["here", "there", "北京"]),
        ("utf-16-be", "place", ["here", "there", "far"]),
        ("utf-32", "place", ["here", "there", "北京"]),
        ("utf-8", "page", ["é<meta charset=gbk>", "<?xml encoding='cp1252'?>", "+AGE-"]),
        ("utf-8", "BMI", ["MZ", "ñ", "ID3"]),
    ],
)
def test_encodings(save, encoding, title, words):
    rows = "".join(f"{words[at % 3]},{line}\n" for at, line in enumerate(BODY.split()))
    audit = mlaudit.audit_scores(save(f"{title},y,s\n{rows}", encoding), "y", score="s", by=title)
    assert set(audit.subgroups()["level"]) == set(words)


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
@pytest.mark.parametrize("rows", [43_689, 43_690, 80_000])
def test_the_first_wide_character_may_come_late(save, encoding, rows):
    table = read_table(save("y,place\n" + "1,abc\n" * rows + "0,北京市朝阳区\n" * 3, encoding))
    assert table.frame["place"][-1] == "北京市朝阳区"


@pytest.mark.parametrize(
    ("given", "mark"),
    [("tab", "\t"), ("\\t", "\t"), ("space", " "), *((x, x) for x in "^\\]:\x01，¦")],
)
def test_any_character_can_be_the_delimiter(save, monkeypatch, given, mark):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 40)
    rows = [["y", "note"], *[["1", "a,b"], ["0", f'"c{mark}d"']] * 9, ["1", '"e" ']]
    path = save("".join(mark.join(row) + "\n" for row in rows))
    notes = read_table(path, delimiter=given).frame["note"].to_list()
    assert notes == [*["a,b", f"c{mark}d"] * 9, "e"]


@pytest.mark.parametrize("given", ["", "||", '"', "\n", 5])
def test_a_bad_delimiter_is_refused(save, given):
    with pytest.raises(mlaudit.InputError, match="cannot be the delimiter"):
        mlaudit.audit_scores(save("y,s\n" + BODY), "y", score="s", delimiter=given)


@pytest.mark.parametrize(
    ("text", "named", "delimiter"),
    [
        ("y,s,a;b;c\n" + "1,0.5,p;q;r\n" * 9, ["Y"], ","),
        ("y,a\tb\n" + "cat,p\tq\n" * 9, ["y"], ","),
        ("y;weight, kg\n" + "cat;70,5\n" * 9, ["y"], ";"),
        ("y s a|b\n" + "1 0.5 p|q\n" * 9, ["y", "s"], " "),
        ("0,5;1,25\n" * 9, ["1"], ";"),
        ("0.5,1,p|q|r|s\n" * 9, ["1"], ","),
        ('cat,"a;b"\n' * 9, ["1"], ","),
    ],
)
def test_the_real_delimiter_wins(save, text, named, delimiter):
    table = read_table(save(text), named=named, no_header=named == ["1"])
    assert table.source.delimiter == delimiter


def test_an_open_delimiter_is_asked_for(save, capsys):
    path = save("cat,cat|a\ndog,dog|a\ncat,dog|a\n" * 9)
    command = ["scores", str(path), "--no-header", "--label", "1", "--pred", "2", "--lang", "en"]
    assert main(command) == 2
    assert "--delimiter" in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "y,p\nnone of these,unsure\n" + "1,2\n2,2\n3,1\n" * 9,
        "y,p\nA,B\n" + "1,2\n2,2\n3,1\n" * 9,
        "id,a,b\nfirst,<0.01,>100\n" + BODY.replace("0,", "p,0.5,").replace("1,", "q,0.7,"),
        "y,p\ncat,dog\n" + "".join(f"{code},{code}\n" for code in range(100, 140)),
        "y,p\nM,L\n" + "".join(f"{size},{size}\n" for size in range(30, 50)),
        "y,p\nV10,E11.9\n" + "250.1,401.9\n" * 9,
        "y,s\nrare,(missing)\n" + "cat,0.5\ndog,0.25\n" * 9,
        "a,b\nrefused,unknown\n" + "0.5,1.5\n" * 9,
        "y,a,b\nrare,#DIV/0!,#REF!\n" + "cat,0.5,1.5\n" * 9,
        "y,s\nrare,crashed\n" + "cat,0.5\ndog,0.25\n" * 9,
        ",y,text\n" + "".join(f"r{at},c{at},w{at}\n" for at in range(9)),
        "y,s\n" + "mean,0.5\nmax,0.25\n" * 150 + "sum,0.4\nsum,0.7\n",
        "brand,y,s\n" + "Shell,1,0.5\nEsso,0,0.25\n" * 9 + "Total,1,0.6\n",
    ],
)
def test_no_row_of_data_is_left_out(save, text):
    assert len(read_table(save(text))) == text.count("\n") - 1


def test_a_subtotal_does_not_make_the_total_look_ordinary(save):
    assert len(read_table(save(f"y,s\n{BODY}Subtotal,7.65\nTotal,7.65\n"))) == 30


def test_a_first_row_with_gaps_is_no_title(save):
    assert len(read_table(save("1,,,\n" + "0,0.5,2,3\n" * 9), no_header=True)) == 10


@pytest.mark.parametrize("second", [",kg", "(0/1),%", "int,float", "是否流失,模型得分", "y,s"])
def test_units_and_totals_are_left_out_and_not_quoted(save, capsys, second):
    path = save(f"y,s\n{second}\n{BODY}Total,7.65\n\nMade by ann@example.org\n")
    assert main(["scores", str(path), "--label", "y", "--score", "s", "--json"]) == 0
    printed = capsys.readouterr().out
    skipped = [
        x["evidence"] for x in json.loads(printed)["findings"] if x["code"] == "rows_skipped"
    ]
    assert sorted(row for x in skipped for row in x["rows"]) == [2, 33, 35]
    assert "example.org" not in printed
    assert all(x.keys() == {"source", "rows"} for x in skipped)


def test_an_odd_value_in_json_lines_changes_no_other_key(save):
    rows = [
        {"flag": True, "mixed": 1.0, "long": 2**64 + 1, "tiny": 1e-7, "nested": {"a": [1, 2]}},
        {"flag": False, "mixed": "x", "long": 2**64 + 2, "tiny": 0.1, "nested": {"a": [3, 4]}},
    ]

    def read(*odd):
        lines = [json.dumps(row | {"odd": x}) for row, x in zip(rows, odd, strict=True)]
        return read_table(save("\n".join(lines))).frame

    plain = read(0.5, 1.5).drop("odd")
    assert plain["long"].to_list() == [str(2**64 + 1), str(2**64 + 2)]
    assert read(np.nan, 1.5)["odd"].to_list() == [None, 1.5]
    assert read(10**50, 10**50 + 1)["odd"].to_list() == [str(10**50), str(10**50 + 1)]
    for odd in [(np.nan, 1.5), (True, 2), ([1], 2), (np.inf, 1)]:
        assert read(*odd).select(plain.columns).equals(plain)
