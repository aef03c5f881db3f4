"""JSON documents, zip, Arrow, ARFF and the statistics programs' files give what a CSV gives."""

import json
import sys
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from mlaudit import InputError, audit_models, audit_scores
from mlaudit.cli import main
from mlaudit.tables import read_table

ROWS = 80


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame(rng):
    y = rng.integers(2, size=ROWS)
    site = rng.choice(["new york", "it's, here", "北京"], ROWS)
    return pd.DataFrame({"y": y, "s": (rng.normal(size=ROWS) + y).round(6), "site": site})


def value(audit, key="roc_auc"):
    return audit.models[audit.verdict.best].reported.metrics[key].value


def dump(document, **options):
    Path("t").write_text(json.dumps(document, **options))


def records(frame):
    return frame.to_dict("records")


def zipped(**files):
    with zipfile.ZipFile("t", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def as_arff(frame):
    head = "% note\n@RELATION 'a b'\n@ATTRIBUTE\ty {0,1}\n@attribute 's' real % score\n"
    rows = (f"{y}, {s},{json.dumps(site, ensure_ascii=False)}\n" for y, s, site in frame.values)
    Path("t").write_text(f"{head}@attribute site string\n\n@data\n{''.join(rows)}", "utf-8")


WRITERS = {
    **{
        orient: lambda f, orient=orient: f.to_json("t", orient=orient)
        for orient in ("records", "columns", "index", "split")
    },
    "table": lambda f: f.to_json("t", orient="table", index=False),
    "lists": lambda f: dump(f.to_dict("list") | {"classes": [0, 1]}),
    "rows": lambda f: dump([[*f.columns], *f.values.tolist()]),
    "wrapped": lambda f: dump({"model": "m", "config": {"k": 1}, "results": records(f)}, indent=1),
    "wrapped keys": lambda f: dump({"v": 1, "cases": dict(enumerate(records(f)))}),
    "jq": lambda f: Path("t").write_text("\n".join(json.dumps(r, indent=2) for r in records(f))),
    "zip": lambda f: zipped(
        **{"d/": "", "d/t.csv": f.to_csv(index=False), "__MACOSX/._t.csv": "x", "README.txt": "x"}
    ),
    "feather": lambda f: f.set_axis(np.arange(ROWS) ** 2).to_feather("t"),
    "arrow stream": lambda f: pl.from_pandas(f).write_ipc_stream("t"),
    "arff": as_arff,
    "sav": lambda f: pyreadstat.write_sav(f, "t"),
    "zsav": lambda f: pyreadstat.write_sav(f, "t", compress=True),
    "dta": lambda f: f.to_stata("t", write_index=False, version=118),
    "xpt": lambda f: pyreadstat.write_xport(f, "t"),
    "sas7bdat": lambda f: pyreadstat.write_sas7bdat(f, "t"),
}


@pytest.mark.parametrize("form", WRITERS)
def test_each_format_holds_the_same_table(frame, form):
    WRITERS[form](frame)
    audit = audit_scores("t", "y", score="s")
    assert value(audit) == pytest.approx(sk.roc_auc_score(frame.y, frame.s))
    for named in [], ["y"]:
        read = read_table("t", named=named).frame.drop("key", strict=False)
        if form != "lists" or named:
            assert read.to_dict(as_series=False) == frame.to_dict("list")


def test_training_and_predicting_in_any_format(frame):
    as_arff(frame)
    joblib.dump(audit_models("t", "y", models="logistic", cv=3, jobs=1).best_model(), "m.joblib")
    frame.to_csv("t.csv", index=False)
    assert main(["predict", "m.joblib", "t.csv", "--out", "csv.csv"]) == 0
    for write in WRITERS.values():
        write(frame)
        assert main(["predict", "m.joblib", "t", "--out", "out.csv"]) == 0
        assert pl.read_csv("out.csv").equals(pl.read_csv("csv.csv"))
    dump({f"q{at}": row for at, row in enumerate(records(frame))})
    assert main(["predict", "m.joblib", "t", "--id", "case", "--out", "out.csv"]) == 0
    assert pl.read_csv("out.csv")["case"][:2].to_list() == ["q0", "q1"]
    dump(records(frame)[0])
    assert main(["predict", "m.joblib", "t", "--out", "out.csv"]) == 0
    assert pl.read_csv("out.csv").equals(pl.read_csv("csv.csv")[:1])


@pytest.mark.parametrize("form", ["records", "zip", "feather", "sav", "dta", "sas7bdat"])
def test_a_file_that_is_cut_short(frame, form):
    WRITERS[form](frame)
    Path("t").write_bytes(Path("t").read_bytes()[: Path("t").stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=r"cut short|damaged|cannot be read as"):
        audit_scores("t", "y", score="s")


def test_the_key_of_an_object_is_an_id(frame):
    frame.assign(case=np.arange(ROWS)).to_csv("truth.csv", index=False)
    dump(dict(reversed([*enumerate(frame.s)])))
    audit = audit_scores("truth.csv", "y", join={"m": "t"}, id="case", score="m")
    assert value(audit) == pytest.approx(sk.roc_auc_score(frame.y, frame.s))
    with pytest.raises(InputError, match="not the same cases"):
        pd.read_csv("truth.csv")[["case", "y"]].to_csv("truth.csv", index=False)
        audit_scores("truth.csv", "y", join={"m": "t"}, score="m.value")
    Path("t").write_text(Path("t").read_text().replace('"7":', '"8":'))
    with pytest.raises(InputError, match=r'the key "8" .* is also in row'):
        audit_scores("truth.csv", "y", join={"m": "t"}, id="case", score="m")


@pytest.mark.parametrize("form", ["jsonl", "json", "parquet", "csv", "pandas", "polars"])
def test_nested_fields(frame, form):
    rows = [
        {"gold": {"y": y}, "out": {"p": [0.5, s], "top": [{"label": int(s > 0.5)}]}, "site": site}
        for y, s, site in frame.values
    ]
    nested, data = pl.DataFrame(rows), "t"
    if form in ("pandas", "polars"):
        data = nested if form == "polars" else pd.DataFrame(rows)
    elif form == "csv":
        pd.DataFrame(rows).to_csv("t", index=False)
    else:
        getattr(nested, "write_" + form.replace("jsonl", "ndjson"))("t")
    for diagnose in False, True:
        options = {"score": "m=out.p.1", "pred": "m=out.top.0.label", "diagnose": diagnose}
        audit = audit_scores(data, "gold.y", **options)
        assert value(audit) == pytest.approx(sk.roc_auc_score(frame.y, frame.s))
        assert value(audit, "accuracy") == pytest.approx(np.mean(frame.y == (frame.s > 0.5)))
    with pytest.raises(InputError, match=r'nearest .*"out\.p\.1"'):
        audit_scores(data, "gold.y", score="out.q.1")


def test_a_nested_target(frame):
    dump([{"case": row} for row in records(frame)])
    options = {"models": "logistic", "cv": 3, "jobs": 1}
    audit = audit_models("t", "case.y", **options)
    assert value(audit) == pytest.approx(value(audit_models(frame, "y", **options)))
    joblib.dump(audit.best_model(), "m.joblib")
    assert main(["predict", "m.joblib", "t", "--out", "out.csv"]) == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[{"y": 1, "s": 2},\n {"y": 0 "s": 1}]', "line 2, character 10"),
        ('[{"y": 1, "s": 2}, 5]', 'row 2: "5" is not an object'),
        ('{"y": [1, 0], "s": [1]}', 'the list "s" has 1 value, but "y" has 2'),
        ('{"a": [{"y": 1, "s": 2}], "b": [{"y": 0, "s": 1}]}', 'one table: "a" and "b"'),
        ('```json\n[{"y": 1, "s": 2}]\n```', "code fences"),
        ("[]", "no data rows"),
        ("@relation r\n@attribute y {a,b}\n@attribute s real\n@data\na,1\nc,2\n", "row 6: .* list"),
        ("@relation r\n@attribute y {a,b}\n@attribute s real\n@data\na,1\nb\n", "row 6: .* ARFF"),
        (
            "@relation r\n@attribute y {a,b}\n@attribute s real\n@data\na,1\n%\nb,x\n",
            "row 7, column",
        ),
        ("@relation r\n@attribute y relational\n", "row 2: "),
    ],
)
def test_errors_say_where(text, words):
    Path("t").write_text(text)
    with pytest.raises(InputError, match=words):
        audit_scores("t", "y", score="s", positive="a")


def test_a_zip_of_two_tables():
    zipped(**{"train.csv": "y\n1\n", "test.csv": "y\n1\n"})
    with pytest.raises(InputError, match=r'"train\.csv" and "test\.csv"'):
        read_table("t")


def test_arff_types():
    Path("t").write_text(
        "@relation r\n@attribute 'row id' numeric\n@attribute 'the class' {'a b' , c }\n"
        '@attribute day date "yyyy-MM-dd"\n@attribute n integer\n@data\n'
        "9007199254740993,c,2024-01-31,?\n% note\n{0 7, 2 '2024-02-01'}\n"
    )
    table = read_table("t")
    assert table.frame.drop("day").rows() == [(9007199254740993, "c", None), (7, "a b", 0)]
    assert table.types["day"] == "date"


def test_an_openml_run(shared):
    path = shared / "data/outputs/openml_predictions.arff"
    options = {"score": "confidence.tested_positive", "positive": "tested_positive"}
    assert value(audit_scores(path, "correct", **options)) == pytest.approx(0.806142, abs=1e-6)


@pytest.fixture
def survey(rng, frame):
    rating = np.clip((frame.s + 2.5).round(), 1, 5)
    survey = pd.DataFrame({"y": frame.y + 1, "rating": rating, "said": (rating > 3) + 1})
    survey["age"] = np.where(np.arange(ROWS) < 5, 999, rng.integers(20, 60, ROWS))
    labels = {
        "y": {1: "Alive", 2: "Dead"},
        "rating": dict(enumerate(["none", "1 sign", "2 signs", "N/A", "all"], 1)),
        "age": {20: "20 or less", 999: "refused"},
    }
    pyreadstat.write_sav(survey, "t", variable_value_labels=labels, missing_ranges={"age": [999]})
    return survey


def test_value_labels_and_declared_missing_values(survey):
    table = read_table("t")
    assert (table.types["age"], table.frame["age"].null_count()) == ("number", 5)
    audit = audit_scores("t", "y", score="m=rating", pred="m=said", positive="Dead")
    assert audit.task.classes == ["Alive", "Dead"]
    assert value(audit) == pytest.approx(sk.roc_auc_score(survey.y, survey.rating))
    assert value(audit, "accuracy") == pytest.approx(np.mean(survey.y == survey.said))


def test_a_model_trained_on_the_codes_gets_the_codes(survey):
    model = LogisticRegression().fit(survey[["rating"]], survey.y.map({1: "Alive", 2: "Dead"}))
    expected = model.predict_proba(survey[["rating"]])[:, 1]
    audit = audit_scores("t", "y", fitted=model, positive="Dead")
    assert value(audit, "brier") == pytest.approx(sk.brier_score_loss(survey.y - 1, expected))
    joblib.dump(model, "m.joblib")
    assert main(["predict", "m.joblib", "t", "--out", "out.csv"]) == 0
    assert pl.read_csv("out.csv")[:, -1].to_numpy() == pytest.approx(expected)


def test_without_the_extra(survey, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r'SPSS.*pip install "\.\[spss\]"'):
        read_table("t")
