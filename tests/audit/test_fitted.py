"""``audit_scores(fitted=...)``, with scikit-learn's own figures as the oracle."""

import pickle
import shlex
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from mlaudit import InputError, audit_models, audit_scores
from mlaudit.cli import main
from mlaudit.execution.cluster import partitions
from tests.helpers import assert_same, codes, run_json

FEATURES = ["debt", "noise", "job"]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    debt, noise, luck = rng.normal(size=(3, 600))
    job = rng.choice(["clerk", "cook", None], 600)
    risk = 2 * debt + (job == "cook") + luck
    columns = {"id": [f"c{row}" for row in range(600)], "debt": debt, "noise": noise, "job": job}
    return pd.DataFrame(columns).assign(y=np.where(risk > 1, "bad", "good"))


def fit(table, target="y", last=None):
    words = OneHotEncoder(handle_unknown="ignore")
    steps = make_column_transformer((StandardScaler(), FEATURES[:2]), (words, ["job"]))
    target = table[target] if isinstance(target, str) else target
    return make_pipeline(steps, last or LogisticRegression()).fit(table[FEATURES], target)


def figure(audit, key="roc_auc", model=None):
    return audit.metrics(model)[key]


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_the_figures_are_scikit_learns(table, positive):
    model, svm = fit(table[:300]), fit(table[:300], last=LinearSVC())
    before, test = pickle.dumps(model), table[300:].assign(w=np.arange(300) % 3)
    test.loc[test.index[:9], "y"] = None
    audit = audit_scores(
        test, "y", fitted=[model, svm], score="debt", weight="w", positive=positive
    )
    test = test[9:]
    truth, weights = test["y"] == positive, {"sample_weight": test["w"]}
    shares = model.predict_proba(test)[:, list(model.classes_).index(positive)]
    margin = svm.decision_function(test) * (1 if positive == "good" else -1)
    for name, key, want in [
        ("LogisticRegression", "roc_auc", metrics.roc_auc_score(truth, shares, **weights)),
        ("LogisticRegression", "log_loss", metrics.log_loss(truth, shares, **weights)),
        ("LinearSVC", "roc_auc", metrics.roc_auc_score(truth, margin, **weights)),
        ("LinearSVC", "f1", metrics.f1_score(truth, svm.predict(test) == positive, **weights)),
    ]:
        assert figure(audit, key, name) == pytest.approx(want, rel=1e-12)
    assert len(audit.comparisons()) >= 3
    assert pickle.dumps(model) == before


def test_many_classes_are_matched_by_name(table):
    table["y"] = pd.cut(table["debt"] + table["noise"], [-9, -1, 1, 9], labels=["c", "a", "B"])
    model = fit(table, table["y"].astype(str))
    audit = audit_scores(table.assign(y=table["y"].str.lower()), "y", fitted=model)
    want = metrics.log_loss(table["y"].astype(str), model.predict_proba(table))
    assert figure(audit, "log_loss") == pytest.approx(want)
    assert figure(audit, "accuracy") == pytest.approx(model.score(table, table["y"].astype(str)))
    table["y"] = table["y"].astype(str).mask(table.index < 9, "new")
    assert "class_unknown" in codes(audit_scores(table, "y", fitted=model))


def test_numbered_classes_are_never_guessed(table):
    model = fit(table, (table["y"] == "bad").astype(int))
    want = metrics.roc_auc_score(table["y"] == "bad", model.predict_proba(table)[:, 1])
    with pytest.raises(InputError, match="nothing shows which is which"):
        audit_scores(table, "y", fitted=model, positive="bad")
    told = audit_scores(table, "y", fitted=model, positive="bad", labels="good,bad")
    evident = audit_scores(table.replace({"bad": "Yes", "good": "No"}), "y", fitted=model)
    assert [figure(told), figure(evident)] == pytest.approx([want, want])
    with pytest.raises(InputError, match="nothing shows which is which"):
        audit_scores(table.assign(y=1 + (table["y"] == "bad")), "y", fitted=model, positive=2)


class Rule:
    def predict(self, rows):
        return np.where(rows["debt"] > 0.5, "Bad", "Good")


class Formula:
    def predict_proba(self, rows):
        return 1 / (1 + np.exp(-rows["debt"]))


def test_plain_objects(table):
    truth = table["y"] == "bad"
    audit = audit_scores(table, "y", fitted=Rule(), positive="bad")
    assert figure(audit, "recall") == metrics.recall_score(truth, table["debt"] > 0.5)
    with pytest.raises(InputError, match="no classes_"):
        audit_scores(table, "y", fitted=Formula(), positive="bad")
    audit = audit_scores(table.assign(y=truth), "y", fitted=Formula())
    assert figure(audit, "recall") == metrics.recall_score(truth, table["debt"] >= 0)
    with pytest.raises(InputError, match=r"failed on these rows \(KeyError: 'debt'"):
        audit_scores(table.drop(columns="debt"), "y", fitted=Rule(), positive="bad")


def test_an_array_and_its_classes(table):
    X, y = table[FEATURES[:2]].to_numpy(), table["y"] == "bad"
    model = LogisticRegression().fit(X, y)
    assert figure(audit_scores(X, y, fitted=model), "accuracy") == model.score(X, y)


def test_a_saved_model_keeps_its_threshold_and_positive_class(table):
    chosen = {"models": "logistic", "positive": "bad", "cv": 2, "jobs": 1, "drop": "id"}
    saved = audit_models(table, "y", threshold=0.2, **chosen).best_model()
    audit = audit_scores(table, "y", fitted={"m": saved})
    assert (audit.task.positive, audit.models["m"].threshold.value) == ("bad", 0.2)
    for each in audit, audit_scores(table, "y", fitted={"m": saved}, positive="good"):
        assert each.predictions["m_pred"].tolist() == saved.predict(table).tolist()
    other = audit_scores(table, "y", fitted={"m": saved}, threshold=0.7).predictions
    assert ((other["m_pred"] == "bad") == (saved.predict_proba(table)[:, 0] >= 0.7)).all()


def test_the_command_repeats_the_run_and_records_no_folder(table, tmp_path, capsys, monkeypatch):
    (folder := tmp_path / "alice=1").mkdir()
    table.to_csv(folder / "t.csv", index=False)
    joblib.dump(fit(table), folder / "old.joblib", compress=3)
    (folder / "m.pkl").write_bytes(pickle.dumps(fit(table[:99])))
    monkeypatch.chdir(folder)
    arguments = ["scores", "t.csv", "--label", "y", "--positive", "bad", "--importance"]
    arguments += ["--fitted", str(folder / "old.joblib"), "--fitted", f"new={folder / 'm.pkl'}"]
    first = run_json(capsys, *arguments)
    assert [*first["models"]] == ["old", "new"]
    assert "alice" not in str(first)
    for lang, words in (
        ("zh", "没有重新拟合"),
        ("en", "(LogisticRegression) was trained beforehand"),
    ):
        assert main([*arguments, "--out", lang, "--lang", lang]) == 0
        page = (folder / lang / "report.md").read_text(encoding="utf-8")
        assert words in page
    assert page.count("cannot tell whether") == 1
    capsys.readouterr()
    command = next(line for line in page.splitlines() if line.strip().startswith("mlaudit scores"))
    assert run_json(capsys, *shlex.split(command)[1:]) == first


def test_a_files_row_names_can_be_a_feature(table, tmp_path):
    table[["debt", "y"]].to_csv(tmp_path / "t.csv")
    X = pd.read_csv(tmp_path / "t.csv").drop(columns="y")
    model = LogisticRegression().fit(X, table["y"])
    audit = audit_scores(tmp_path / "t.csv", "y", fitted=model, positive="good")
    got = audit.predictions["LogisticRegression_proba"]
    np.testing.assert_allclose(got, model.predict_proba(X)[:, 1])


def test_values_that_the_model_has_not_seen_are_reported(table, tmp_path):
    model = fit(table)
    plain = audit_scores(table, "y", fitted=model, positive="bad")
    table.assign(job=" " + table["job"]).to_csv(tmp_path / "t.csv", index=False)
    padded = audit_scores(tmp_path / "t.csv", "y", fitted=model, positive="bad")
    assert (codes(plain), codes(padded)) == ([], ["levels_respelt"])
    assert figure(padded) == figure(plain)
    for rows, severity in (3, "note"), (60, "warning"):
        renamed = table.assign(job=table["job"].mask(table.index < rows, "chef"))
        (found,) = audit_scores(renamed, "y", fitted=model, positive="bad").findings
        assert (found.code, found.severity, found.evidence["rows"]) == (
            "unknown_levels",
            severity,
            rows,
        )


def test_another_version_of_scikit_learn_is_named(table, tmp_path, monkeypatch):
    model = fit(table)
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.0.2")
        (tmp_path / "works.pkl").write_bytes(pickle.dumps(model))
        del model[-1].intercept_
        (tmp_path / "fails.pkl").write_bytes(pickle.dumps(model))
    audit = audit_scores(table, "y", fitted=tmp_path / "works.pkl", positive="bad")
    assert codes(audit) == ["other_version"]
    with pytest.raises(InputError, match=r"install scikit-learn==1\.0\.2"):
        audit_scores(table, "y", fitted=tmp_path / "fails.pkl", positive="bad")


def test_importance_is_of_the_rows_that_are_judged(table):
    model = fit(table)
    table["part"] = np.repeat(["dev", "oot"], 300)
    table.loc[590:, "y"] = None
    asked = {"fitted": model, "positive": "bad", "sample": "part", "importance": True}
    audit = audit_scores(table, "y", **asked)
    drops = audit.importance().set_index("column")["value"]
    assert [*drops.index] == ["debt", "job", "noise"]
    assert drops["debt"] == pytest.approx(figure(audit) - 0.55, abs=0.08)
    assert {*audit.drift()["column"]} == {*FEATURES}
    assert audit.samples().query("sample == 'oot' and metric == 'psi'")["rows"].item() == 300
    table.loc[:299, "debt"] = 0
    pd.testing.assert_frame_equal(
        audit_scores(table, "y", **asked).importance(), audit.importance()
    )
    with pytest.raises(InputError, match="needs the model itself"):
        audit_scores(table, "y", score="debt", importance=True)


def test_a_cluster_gives_the_same_audit(table, tmp_path, monkeypatch):
    import dask.dataframe as dd
    from distributed import Client

    monkeypatch.setattr(partitions, "FEWEST_ROWS_A_PIECE", 150)
    asked = {"fitted": fit(table), "positive": "bad", "importance": True}
    table.loc[150:299, "y"] = None
    table.to_parquet(tmp_path / "t.parquet")
    want = audit_scores(table, "y", **asked).to_dict()
    with Client(processes=False, n_workers=1, dashboard_address=None) as client:
        for data in dd.from_pandas(table, npartitions=4), tmp_path / "t.parquet":
            got = audit_scores(data, "y", client=client, **asked).to_dict()
            for key in "models", "importance":
                assert_same(got[key], want[key])


def test_mistakes_are_named(table):
    with pytest.raises(InputError, match="column of true classes"):
        audit_scores(table, "job", fitted=fit(table))
    with pytest.raises(InputError, match="Two models are called"):
        audit_scores(table, "y", fitted={"debt": fit(table)}, score="debt")
    with pytest.raises(InputError, match="needs rows to predict"):
        audit_scores(table["y"], fitted=fit(table))


class Trap:
    def __reduce__(self):
        return pytest.fail, ("The pickle was opened.",)


def test_training_points_here_and_opens_no_pickle(table, tmp_path):
    (path := tmp_path / "prod.pkl").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match="fitted="):
        audit_models(table, "y", models=str(path), positive="bad")
    with pytest.raises(InputError):
        audit_scores(path, "y", fitted=fit(table))
    frozen = FrozenEstimator(fit(table))
    audit = audit_models(table, "y", models=frozen, positive="bad", cv=2, jobs=1)
    assert "--fitted" in audit.findings[0].words("remedy").render()


def test_scores_alone_do_not_load_scikit_learn():
    code = "import sys, mlaudit, polars as pl; t = pl.DataFrame({'y': [0, 1] * 9, 's': range(18)})"
    code += "; mlaudit.audit_scores(t, 'y', score='s').worst_errors()"
    code += "; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
