"""Several tables as one: by key, line by line, and what is refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics as sk

from mlaudit import InputError, audit_scores, load
from mlaudit.inputs.reading import read_whole

ROWS = 60


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def truth(rng):
    frame = pd.DataFrame({"id": np.arange(1, ROWS + 1), "sold": rng.integers(2, size=ROWS)})
    frame.to_csv("truth.csv", index=False)
    return frame


@pytest.fixture
def entry(rng, truth):
    frame = truth.assign(sold=(rng.random(ROWS) + 0.4 * truth.sold) / 1.4)
    shuffled(frame).to_csv("entry.csv", index=False)
    return frame


def shuffled(frame):
    return frame.sample(frac=1, random_state=0)


def value(audit, key="roc_auc"):
    return audit.models[audit.verdict.best].reported.metrics[key].value


def joined(**options):
    given = {"join": "entry.csv", "id": "id", "score": "entry.sold"} | options
    return audit_scores("truth.csv", "sold", **given)


def lines(name, cells):
    Path(name).write_text("".join(f"{cell}\n" for cell in cells))


SPELLINGS = {
    "plain": (int, int),
    "zeros": (lambda k: f"{k:03}", int),
    "point": (int, lambda k: f"{k}.0"),
    "float": (str, float),
    "spaces": (lambda k: f"c{k}", lambda k: f" c{k} "),
    "sparse": (lambda k: k**5, lambda k: k**5),
    "19 digits": (lambda k: 9 * 10**18 + k, lambda k: str(9 * 10**18 + k)),
    "20 digits": (lambda k: str(10**19 + k), lambda k: str(10**19 + k)),
    "zeros matter": (lambda k: "0" * (k % 2) + str(k // 2),) * 2,
    "NA": (lambda k: "NA" if k == 5 else f"C{k}",) * 2,
    "days": (
        lambda k: str(np.datetime64("2024-01-01") + k),
        lambda k: pd.Timestamp("2024-01-01") + pd.Timedelta(days=k),
    ),
}


@pytest.mark.parametrize("form", ["csv", "parquet", "jsonl", "frame"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_keys_as_people_have_them(truth, entry, spelling, form):
    ours, theirs = SPELLINGS[spelling]
    truth.assign(id=[*map(ours, truth.id.tolist())]).to_csv("truth.csv", index=False)
    other = shuffled(entry.assign(id=[*map(theirs, entry.id.tolist())]))
    if form == "csv":
        other.to_csv("entry.csv", index=False)
    elif form == "parquet":
        other.to_parquet("entry.parquet")
    elif form == "jsonl":
        other.to_json("entry.jsonl", orient="records", lines=True, date_format="iso")
    audit = joined(join={"entry": other} if form == "frame" else f"entry.{form}")
    assert value(audit) == pytest.approx(sk.roc_auc_score(truth.sold, entry.sold))


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda e: e.drop(6), r'truth.csv, row 8: the key "7" in "id" is not in entry.csv'),
        (lambda e: pd.concat([e, e[:1].assign(id=99)]), r'entry.csv, row 62: the key "99"'),
        (lambda e: e.replace({"id": {9: 3}}), r'entry.csv, row 10: the key "3" .* in row 4'),
        (lambda e: e.assign(id=e.id.where(e.id != 4)), r'entry.csv, row 5: the key "id" is blank'),
        (lambda e: e.assign(id=e.id + 100), r'no key in common.* "1" in row 2.* "101"'),
        (lambda e: e.assign(id=e.id + 1.2e18), r"entry.csv, row 2: .* lost its last digits"),
        (lambda e: e.rename(columns={"id": "case"}), r'entry.csv has no column "id"'),
        (
            lambda e: shuffled(e).assign(sold=lambda f: f.sold.mask(np.arange(ROWS) == 3, np.inf)),
            r'entry.csv, row 5, column "sold"',
        ),
    ],
)
def test_errors_name_the_key_file_and_row(entry, edit, words):
    edit(entry).to_csv("entry.csv", index=False)
    with pytest.raises(InputError, match=words):
        joined()


def test_a_key_of_two_columns_in_two_encodings(truth, entry):
    key = {"城市": np.where(truth.id % 2, "北京市", "上海市"), "编号": (truth.id - 1) // 2}
    truth.assign(**key).to_csv("truth.csv", index=False, encoding="gbk")
    shuffled(entry.assign(**key)).to_csv("entry.csv", index=False, sep=";", decimal=",")
    audit = joined(id=["城市", "编号"], encoding="gbk", delimiter=",")
    assert value(audit) == pytest.approx(sk.roc_auc_score(truth.sold, entry.sold))


def test_blank_rows_and_rows_without_a_label(truth, entry):
    text = truth.assign(sold=truth.sold.where(truth.id != 9)).to_csv(index=False).splitlines()
    lines("truth.csv", ["Exported today", "", *text[:5], "", *text[5:], ",", ","])
    known = truth.id != 9
    assert value(joined()) == pytest.approx(sk.roc_auc_score(truth.sold[known], entry.sold[known]))


def test_names(truth, entry):
    for run in "ab":
        Path(run).mkdir()
        entry.assign(p=entry.sold, **{run: 1}).to_csv(f"{run}/out.csv", index=False)
    with pytest.raises(InputError, match='called "out"'):
        joined(join=["a/out.csv", "b/out.csv"])
    both = ["one=a/out.csv", "two=b/out.csv"]
    with pytest.raises(InputError, match=r'"one\.p" and "two\.p"'):
        joined(join=both, score="p")
    with pytest.raises(InputError, match=r'nearest .* "one\.sold"'):
        joined(join=both, score="one.solt")
    with pytest.raises(InputError, match=r'as in "one\.sold"'):
        joined(join=both, score="sold")
    assert list(joined(join=both, score="*.p", by="one.a").models) == ["one.p", "two.p"]
    table = read_whole("truth.csv", {"join": both, "id": "id"})
    assert table.joined["two"] == {"sold": "two.sold", "p": "two.p", "b": "b"}
    assert table.frame.columns[:3] == ["id", "sold", "one.sold"]


@pytest.mark.parametrize("name", ["id", "Image", None])
def test_an_evident_key_in_another_order_is_not_paired_by_line(truth, entry, name):
    if name is None:  # pandas' index
        truth[["sold"]].to_csv("truth.csv")
        shuffled(entry)[["sold"]].to_csv("entry.csv")
    else:
        shuffled(entry).rename(columns={"id": name}).to_csv("entry.csv", index=False)
    with pytest.raises(InputError, match=r"not the same cases: truth\.csv, row 2"):
        joined(id=None)


def test_line_by_line(truth, entry):
    entry.assign(id=entry.id.map("{:03}".format)).to_csv("entry.csv", index=False)
    assert value(joined(id=None)) == pytest.approx(sk.roc_auc_score(truth.sold, entry.sold))
    entry[:-2].to_csv("entry.csv", index=False)
    with pytest.raises(InputError, match=r"60 rows and entry\.csv has 58, so row 60 of truth"):
        joined(id=None)


def test_frames(truth, entry):
    expected = pytest.approx(sk.roc_auc_score(truth.sold, entry.sold))
    series = shuffled(entry).set_index("id").sold
    assert value(audit_scores(truth, "sold", join=series, id="id", score="join")) == expected
    other = pl.from_pandas(entry)
    assert value(audit_scores(truth, "sold", join=[other], score="join.sold")) == expected
    with pytest.raises(InputError, match="index"):
        audit_scores(truth, "sold", join=shuffled(entry)[["sold"]], score="join.sold")
    with pytest.raises(InputError, match="only to a table"):
        audit_scores(truth.sold, entry.sold, join=entry)
    with pytest.raises(InputError, match="not its values"):
        audit_scores(truth, "sold", join=entry, id=truth.id, score="join.sold")


@pytest.mark.parametrize(
    "classes", [[0, 1, 2], ["joy", "anger", "fear"], ["very good", "not good", "bad"]]
)
@pytest.mark.parametrize(
    "names",
    [
        {"label": "gold", "pred": "said"},
        {"label": "1", "pred": "said.1"},
        {"label": "1", "pred": "said.1", "no_header": True},
    ],
)
def test_a_label_on_each_line(rng, classes, names):
    y = rng.choice(classes, ROWS)
    said = np.where(rng.random(ROWS) < 0.7, y, rng.choice(classes, ROWS))
    lines("gold.txt", y)
    lines("said.txt", said)
    audit = audit_scores("gold.txt", join="said.txt", **names)
    assert audit.task.rows == ROWS
    assert value(audit, "accuracy") == pytest.approx(np.mean(y == said))


@pytest.mark.parametrize("blank", [0, 7])
def test_a_blank_line_keeps_its_place(rng, blank):
    y = rng.integers(3, size=ROWS).astype(object)
    lines("said.txt", y)
    y[blank] = ""
    lines("gold.txt", y)
    audit = audit_scores("gold.txt", "gold", join="said.txt", pred="said")
    assert (audit.task.rows, value(audit, "accuracy")) == (ROWS - 1, 1)


def test_only_one_file_has_a_header(truth, entry):
    lines("gold.txt", truth.sold)
    entry.rename(columns={"sold": "p"}).to_csv("entry.csv", index=False)
    audit = audit_scores("gold.txt", "1", join="entry.csv", score="p", no_header=True)
    assert value(audit) == pytest.approx(sk.roc_auc_score(truth.sold, entry.sold))


def test_a_first_line_is_not_lost_silently():
    classes = ["rare", *["a", "b", "c"] * 100]
    for name in "gold.txt", "said.txt":
        lines(name, [*classes, "rare"])
    assert audit_scores("gold.txt", "gold", join="said.txt", pred="said").task.rows == 302
    for name in "gold.txt", "said.txt":
        lines(name, classes)
    audit = audit_scores("gold.txt", "gold", join="said.txt", pred="said")
    assert "first_line_as_header" in [finding.code for finding in audit.findings]


def test_worst_errors_have_the_cells_of_every_table(truth, entry):
    shuffled(entry.assign(note=[f"case {k}" for k in entry.id])).to_csv("entry.csv", index=False)
    audit = joined()
    Path("entry.csv").unlink()
    errors = audit.worst_errors(5)
    assert errors["note"].to_list() == [f"case {row + 1}" for row in errors["row"]]


def test_parquet_and_dask_with_a_cluster(truth, entry, cluster_client):
    import dask.dataframe as dd

    truth.to_parquet("truth.parquet")
    for data in "truth.parquet", dd.from_pandas(truth, 2):
        options = {"join": "entry.csv", "id": "id", "score": "entry.sold"}
        audit = audit_scores(data, "sold", client=cluster_client, **options)
        assert value(audit) == pytest.approx(sk.roc_auc_score(truth.sold, entry.sold))


def test_a_public_solution_and_submission(shared):
    gold, said = (shared / f"data/outputs/emotion_{name}.txt" for name in ("truth", "said"))
    audit = audit_scores(gold, "emotion_truth", join=said, pred="emotion_said")
    expected = sk.f1_score(np.loadtxt(gold), np.loadtxt(said), average="macro")
    assert value(audit, "f1") == pytest.approx(expected)


def test_keys_whose_hashes_tie(truth, entry, monkeypatch):
    hash_rows = pl.DataFrame.hash_rows
    monkeypatch.setattr(pl.DataFrame, "hash_rows", lambda frame: hash_rows(frame) % 50)
    assert value(joined()) == pytest.approx(sk.roc_auc_score(truth.sold, entry.sold))
    for name, frame in ("truth.csv", truth), ("entry.csv", shuffled(entry)):
        frame.replace({"id": {9: 3}}).to_csv(name, index=False)
    with pytest.raises(InputError, match="is also in row"):
        joined()


def test_a_joined_cell_is_found_in_its_own_file(entry):
    shuffled(entry).assign(sold=[0.5, 0.5, 7] + [0.5] * 57).to_csv("entry.csv", index=False)
    with pytest.raises(InputError, match=r'entry\.csv: row 4, column "sold"'):
        joined(score=None, proba="m=entry.sold")


def test_the_record_names_every_file_without_its_folder(entry):
    path = Path("entry.csv").absolute()
    audit = joined(join=[path, f"again={path}"])
    page = audit.save("out", "en").with_suffix(".md").read_text()
    assert "--join entry.csv --join again=entry.csv --id id" in page
    assert str(path.parent) not in Path("out/audit.json").read_text()
    [source] = load("out").record.sources
    assert [each.rows for each in source.joined] == [ROWS, ROWS]
