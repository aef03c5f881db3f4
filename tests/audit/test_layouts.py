"""Predictions as other tools write them."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from mlaudit import InputError, audit_models, audit_scores
from mlaudit.cli import main
from tests.helpers import assert_same, codes, draw

GRADES = ["low", "mid", "high"]


def estimate(audit, key):
    return audit.models[audit.verdict.best].reported.metrics[key]


def finding(audit, code):
    (found,) = (each for each in audit.findings if each.code == code)
    return found


@pytest.fixture
def graded(rng):
    x = rng.normal(size=150)
    place = np.digitize(x + rng.normal(size=150) / 2, [-0.5, 0.5])
    return pd.DataFrame({"x": x, "y": np.array(GRADES)[place]})


def test_labels_order_the_matrix_and_leave_named_columns_their_classes(graded, rng):
    shares = pd.DataFrame(rng.dirichlet([1, 1, 1], 150), columns=["p_high", "p_low", "p_mid"])
    audit = audit_scores(graded.y, proba=shares, labels="low, mid, high")
    said = shares.idxmax(axis=1).str[2:]
    assert audit.task.classes == GRADES
    want = sk.confusion_matrix(graded.y, said, labels=GRADES)
    assert audit.models["model"].test.confusion == want.tolist()
    assert estimate(audit, "log_loss").value == pytest.approx(sk.log_loss(graded.y, shares))


def test_labels_pair_columns_that_go_by_other_names(shared):
    columns = "m=prediction_setosa,prediction_versicolor,prediction_virginica"
    file = shared / "data/outputs/mljar_iris.csv"
    audit = audit_scores(file, "target", proba=columns, labels="0,1,2")
    assert estimate(audit, "log_loss").value == pytest.approx(0.212116, abs=1e-6)


@pytest.mark.parametrize("form", ["p_LABEL_{}", "pLABEL_{}", "P(LABEL_{})", "LABEL_{}_prob"])
def test_class_names_that_share_a_prefix(rng, form):
    y, shares = rng.choice(["LABEL_0", "LABEL_1", "LABEL_2"], 60), rng.dirichlet([1, 1, 1], 60)
    columns = pd.DataFrame({form.format(place): shares[:, place] for place in (2, 0, 1)})
    found = estimate(audit_scores(y, proba=columns), "log_loss")
    assert found.value == pytest.approx(sk.log_loss(y, shares))


@pytest.mark.parametrize("y", [[0, 1, 1, 0], [1, 1, 1, 1]])
def test_a_batch_that_lacks_classes(y):
    said = [0, 1, 2, 0]
    audit = audit_scores(y * 20, said * 20, labels=[2, 1, 0])
    assert audit.task.classes == [2, 1, 0]
    assert estimate(audit, "accuracy").value == sk.accuracy_score(y, said)


def test_scores_for_a_batch_of_one_class():
    audit = audit_scores([0] * 20, [0.1, 0.2, 0.3, 0.7] * 5, labels=[0, 1])
    assert (audit.verdict.metric, estimate(audit, "accuracy").value) == ("accuracy", 0.75)


def test_the_positive_class_stays_last():
    audit = audit_scores([0, 1] * 5, [0.2, 0.7] * 5, labels=[1, 0])
    assert (audit.task.classes, estimate(audit, "roc_auc").value) == ([0, 1], 1)


@pytest.mark.parametrize("labels", [GRADES, ["none", *GRADES]])
@pytest.mark.parametrize("model", ["logistic", LogisticRegression()], ids=["built-in", "own"])
def test_labels_change_no_fit(graded, model, labels):
    plain, ordered = (
        audit_models(graded, "y", models=model, cv=3, jobs=1, labels=own) for own in (None, labels)
    )
    assert ordered.task.classes == labels
    for key in "accuracy", "roc_auc", "log_loss":
        assert estimate(ordered, key).value == pytest.approx(estimate(plain, key).value)
    one, other = plain.best_model(), ordered.best_model()
    assert other.predict(graded).tolist() == one.predict(graded).tolist()
    shares = pd.DataFrame(other.predict_proba(graded), columns=other.classes_)
    assert shares[one.classes_].to_numpy() == pytest.approx(one.predict_proba(graded))


def test_a_trained_model_keeps_its_classes_in_a_batch_that_lacks_one(graded):
    model, batch = LogisticRegression().fit(graded[["x"]], graded.y), graded[graded.y != "mid"]
    audit = audit_scores(batch, "y", fitted=model, labels=GRADES)
    assert estimate(audit, "accuracy").value == pytest.approx(model.score(batch[["x"]], batch.y))


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"pred": "y2", "labels": "low,high"}, 'row 1, column "y" holds "mid", which is not'),
        ({"pred": "y2", "labels": "low,mid,high,Low"}, "each once"),
        ({"score": "p_low", "labels": GRADES}, "exactly two"),
        ({"proba": "m=p_mid,p_low,p_top", "labels": GRADES}, "not the one at their place"),
    ],
)
def test_labels_that_do_not_fit(keywords, cause):
    rows = pd.DataFrame({"y": GRADES, "y2": GRADES, "p_low": 0.2, "p_mid": 0.3, "p_top": 0.5})
    with pytest.raises(InputError, match=cause):
        audit_scores(rows, "y", **keywords)


# Language models' answers


def answers_of(rng, classes, rows=200):
    y = rng.choice(classes, rows)
    return y, np.where(rng.random(rows) < 0.8, y, rng.choice(classes, rows)).astype(object)


@pytest.mark.parametrize("classes", [GRADES, ["no", "yes"], [0, 1], [1, 2, 3, 4, 5]])
@pytest.mark.parametrize("form", ["file", "frame", "list", "series"])
def test_blank_and_invented_answers_are_wrong(rng, tmp_path, classes, form):
    y, said = answers_of(rng, classes)
    said[:20] = [None, np.nan, "", " ", *["I cannot tell"] * 14, "Ask Ann Lee", 2.5]
    rows = pd.DataFrame({"y": y, "p": said})
    rows.to_csv(tmp_path / "t.csv", index=False)
    audit = {
        "file": lambda: audit_scores(tmp_path / "t.csv", "y", pred="p"),
        "frame": lambda: audit_scores(rows, "y", pred="p"),
        "list": lambda: audit_scores(list(y), list(said)),
        "series": lambda: audit_scores(rows.y, pred=rows.p),
    }[form]()
    assert (audit.task.classes, audit.task.rows) == (sorted(classes), 200)
    right = (y[20:] == said[20:]).sum()
    want = {"answer_rate": 0.9, "accuracy": right / 200, "answered_accuracy": right / 180}
    assert {key: estimate(audit, key).value for key in want} == pytest.approx(want)
    evidence = finding(audit, "unanswered").evidence
    assert {key: evidence[key] for key in want} == pytest.approx(want)
    assert (evidence["blank"], evidence["invented"]) == (4, 16)
    assert evidence["answers"] == ["I cannot tell"] and "Ann Lee" not in str(audit.to_dict())
    shown = pd.Series(audit.predictions[f"{audit.verdict.best}_pred"].to_list())
    assert shown[:20].isna().all() and shown[20:].tolist() == list(said[20:])


def test_an_answer_is_the_one_class_that_it_can_mean():
    audit = audit_scores(GRADES * 10, pred=["Low", " mid\n", "HIGH."] * 10)
    assert estimate(audit, "accuracy").value == 1 and "unanswered" not in codes(audit)
    audit = audit_scores(["ab", "AB", "c"] * 10, pred=["ab", "AB", "c"] * 9 + ["Ab", "Ab", "C"])
    assert estimate(audit, "accuracy").value == pytest.approx(28 / 30)


def test_one_stock_refusal_may_outnumber_the_answers():
    audit = audit_scores(GRADES * 10, pred=GRADES * 3 + ["I cannot help"] * 21)
    assert estimate(audit, "answer_rate").value == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("y", "said"),
    [
        ([0, 0, 0, 1], [1, 1, 1, 2]),
        ([0, 1, 1, 1], [-1, 1, 1, 1]),
        ([1, 2, 3, 3], [0, 1, 2, 2]),
        (["ham", "spam", "spam", "spam"], ["not spam", "spam", "spam", "spam"]),
        ([*GRADES, "low"], ["L", "M", "H", "low"]),
    ],
)
def test_another_coding_is_refused(y, said):
    with pytest.raises(InputError, match="written in another way"):
        audit_scores(y * 10, pred=said * 10, positive="spam" if "spam" in y else None)


def test_rows_without_an_answer_are_the_last_of_the_worst_errors(rng):
    y, shares = rng.integers(3, size=60), rng.dirichlet([1, 1, 1], 60)
    said = [None, 7, *shares.argmax(axis=1)[2:]]
    errors = audit_scores(y, pred=said, proba=shares).worst_errors(60)
    assert errors["row"].to_list()[-2:] == [0, 1]
    assert errors["predicted"].to_list()[-2:] == [None, None]


# Repeated cross-validation


@pytest.fixture(scope="module")
def repeated():
    """Ten repeats of five folds on 120 cases, each repeat in the order of its folds."""
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    own = rng.normal(size=120) + y
    blocks = []
    for turn in range(1, 11):
        fold = np.empty(120, int)
        fold[0::2], fold[1::2] = (rng.permutation(60) % 5 + 1 for _ in range(2))
        columns = {"y": y, "s": expit(own + rng.normal(size=120) / 5), "who": np.arange(120)}
        blocks.append(pd.DataFrame(columns | {"k": fold, "turn": turn}).sort_values("k"))
    return pd.concat(blocks, ignore_index=True)


def mean_auc(rows, *keys):
    return np.mean([sk.roc_auc_score(own.y, own.s) for _, own in rows.groupby(list(keys))])


def assert_counts_once(audit, auc):
    found = estimate(audit, "roc_auc")
    assert found.value == pytest.approx(auc) and found.high - found.low > 0.15
    assert (audit.task.rows, audit.task.class_counts) == (120, [60, 60])
    assert audit.record.design.repeats == 10
    assert np.sum(audit.models["s"].reported.confusion) == 120


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("Fold{k}.Rep{turn:02}", {}),
        ("Repeat{turn}_Fold{k}", {}),
        ("r{turn}f{k}", {"id": "who"}),
        ("{k}", {"repeat": "turn"}),
        ("{k}", {"id": "who"}),
        ("{k}/{turn}", {"id": ["who", "y2"]}),
    ],
)
def test_repeats_of_folds(repeated, name, keywords):
    rows = repeated.assign(y2=repeated.y, f=[name.format(**r) for r in repeated.to_dict("records")])
    audit = audit_scores(rows, "y", score="s", fold="f", **keywords)
    assert_counts_once(audit, mean_auc(rows, "turn", "k"))
    assert audit.record.design.folds == 5
    assert audit.predictions["repeat"].tolist() == rows.turn[audit.predictions["row"]].tolist()


@pytest.mark.parametrize("keyword", ["id", "repeat"])
def test_repeats_without_folds(repeated, keyword):
    values = repeated.who if keyword == "id" else repeated.turn
    audit = audit_scores(repeated.y, repeated.s, **{keyword: values})
    assert_counts_once(audit, mean_auc(repeated, "turn"))


@pytest.mark.parametrize(
    ("columns", "fold"),
    [
        (lambda r: {"repeat": r.turn - 1}, "k"),
        (lambda r: {"id": "Repeat" + r.turn.astype(str), "id2": "Fold" + r.k.astype(str)}, "id2"),
        (lambda r: {"rowIndex": r.who}, "k"),
        (lambda r: {"Resample": "Fold" + r.k.astype(str) + ".Rep" + r.turn.astype(str)}, None),
    ],
    ids=["OpenML", "tidymodels", "row index", "caret"],
)
def test_repeats_that_the_file_shows(repeated, tmp_path, columns, fold):
    repeated.assign(**columns(repeated)).to_csv(tmp_path / "t.csv", index=False)
    audit = audit_scores(tmp_path / "t.csv", "y", score="s", fold=fold)
    assert_counts_once(audit, mean_auc(repeated, "turn", "k"))
    assert finding(audit, "repeats").variant == "found"


def test_blocks_of_the_same_cases_draw_a_warning(repeated, rng):
    rows = repeated.sort_values(["turn", "who"])
    assert finding(audit_scores(rows.y, rows.s), "possible_repeats").evidence["repeats"] == 10
    assert "possible_repeats" not in codes(audit_scores(rows.y, rng.normal(size=1200) + rows.y))


@pytest.mark.parametrize("order", ["turn", "who"])
def test_a_threshold_is_cross_fitted_in_repeats_without_folds(repeated, order):
    rows = repeated.sort_values(order, kind="stable")
    audit = audit_scores(rows, "y", score="s", id="who", threshold="youden")
    assert_counts_once(audit, mean_auc(repeated, "turn"))
    flagged = rows.s >= audit.models["s"].threshold.value
    want = sk.balanced_accuracy_score(rows.y, flagged)
    assert estimate(audit, "balanced_accuracy").value == pytest.approx(want, abs=0.05)


def test_a_group_may_change_folds_between_repeats(repeated):
    audit = audit_scores(repeated, "y", score="s", fold="k", repeat="turn", groups="who")
    assert "groups_cross_folds" not in codes(audit)


def test_bootstrap_resamples(repeated, rng):
    rows = repeated[rng.random(1200) < 0.37]
    rows = rows.assign(f=[f"Resample{turn:02}" for turn in rows.turn])
    for keywords, cases in ({"id": "who"}, rows.who.nunique()), ({}, (rows.turn == 1).sum()):
        audit = audit_scores(rows, "y", score="s", fold="f", **keywords)
        assert estimate(audit, "roc_auc").value == pytest.approx(mean_auc(rows, "turn"))
        assert audit.task.rows == cases


def test_a_few_cases_that_appear_twice_count_once(repeated):
    once = repeated[:120]
    audit = audit_scores(repeated[:125], "y", score="s", id="who")
    assert_same(audit.to_dict()["models"], audit_scores(once, "y", score="s").to_dict()["models"])
    assert finding(audit, "extra_predictions").evidence == {"rows": 5, "row": 120}


def test_a_case_in_several_subgroups_is_a_group(repeated):
    by_id, by_group = (
        audit_scores(repeated, "y", score="s", by="turn", **{role: "who"}).to_dict()
        for role in ("id", "groups")
    )
    assert_same(by_id["models"], by_group["models"])


def test_repeats_and_counts_across_partitions(repeated, monkeypatch):
    frames = pytest.importorskip("dask.dataframe")
    monkeypatch.setattr("mlaudit.execution.cluster.partitions.FEWEST_ROWS_A_PIECE", 100)
    rows = repeated.assign(n=repeated.who % 3, s=repeated.s.where(repeated.who != 4))[:360]
    roles = {"score": "s", "fold": "k", "id": "who", "count": "n", "missing": "drop"}
    got = audit_scores(frames.from_pandas(rows, npartitions=5), "y", **roles)
    want = audit_scores(rows, "y", **roles)
    assert want.task.rows == 119
    for key in "task", "design", "findings", "verdict":
        assert_same(got.to_dict()[key], want.to_dict()[key])


def test_ids_that_are_no_repeats(repeated):
    with pytest.raises(InputError, match=r"another true class.*groups="):
        audit_scores(repeated.y, repeated.s, id=repeated.who // 2)
    with pytest.raises(InputError, match="in the same repeat"):
        audit_scores(repeated.y, repeated.s, id=repeated.who, repeat=repeated.turn // 2)


# Confidence


@pytest.fixture
def caret(rng):
    y = (rng.random(400) < 0.4).astype(int)
    p = expit(1.2 * (rng.normal(size=400) + 1.2 * y - 0.6) - 0.4)
    columns = {"prediction_label": (p >= 0.5) * 1, "prediction_score": np.maximum(p, 1 - p)}
    return pd.DataFrame({"y": y, "smoker": rng.integers(2, size=400), **columns}), p


@pytest.mark.parametrize("form", ["m={}", "{}"])
def test_confidence_of_two_classes_is_a_probability(caret, form):
    rows, p = caret
    pred, confidence = map(form.format, ["prediction_label", "prediction_score"])
    audit = audit_scores(rows, "y", pred=pred, confidence=confidence)
    assert estimate(audit, "log_loss").value == pytest.approx(sk.log_loss(rows.y, p))


@pytest.mark.parametrize("pred", ["prediction_label", "prediction_score=prediction_label", None])
def test_confidence_as_a_score_is_refused_with_the_way_out(caret, pred):
    way = 'pred="model=prediction_label", confidence="model=prediction_score"'
    with pytest.raises(InputError, match=way):
        audit_scores(caret[0], "y", pred=pred, score="prediction_score")


def test_confidence_is_recognised_without_its_classes(caret):
    rows, _ = caret
    with pytest.raises(InputError, match=r"never under 0\.5"):
        audit_scores(rows.y, rows.prediction_score.to_numpy())


def test_honest_scores_over_one_half_are_taken(caret):
    rows, p = caret
    rows = rows.assign(confidence=0.5 + p / 2)
    for pred in None, "prediction_label", "confidence=prediction_label", "smoker":
        audit = audit_scores(rows, "y", score="confidence", pred=pred)
        auc = audit.models["confidence"].test.metrics["roc_auc"]
        assert auc.value == pytest.approx(sk.roc_auc_score(rows.y, p))


def test_confidence_of_many_classes(rng):
    y, said = answers_of(rng, GRADES, 300)
    sure = expit(rng.normal(size=300) + (y == said) + 3)
    said[:10], sure[:10] = "no idea", np.nan
    audit = audit_scores(y, pred=said, confidence=sure)
    right, sure = (y == said)[10:], sure[10:]
    want = {"stated": sure.mean(), "right": right.mean(), "auc": sk.roc_auc_score(right, sure)}
    found = finding(audit, "confidence")
    assert (found.evidence, found.variant) == (pytest.approx(want), "over")
    assert estimate(audit, "roc_auc").reason == "needs_scores"
    assert audit.worst_errors(3)["score"].to_list() == sorted(sure[~right])[:-4:-1]
    with pytest.raises(InputError, match="can only be the confidence"):
        audit_scores(y[10:], pred=said[10:], score=sure)


# Counts, missing scores and pairs


def test_a_table_of_counts_is_its_rows():
    cells = pd.DataFrame(
        {
            "y": [0, 1] * 4 + [7],
            "s": [1, 1, 2, 2, 3, 3, 4, 4, None],
            "site": list("aabbabbaz"),
            "n": [90, 4, 40, 0, 21, 30, 5, 44, 0],
        }
    )
    spelt = cells.loc[cells.index.repeat(cells.n)]
    got = audit_scores(cells, "y", score="s", by="site", count="n").to_dict()
    want = audit_scores(spelt, "y", score="s", by="site").to_dict()
    for key in "task", "models", "subgroups", "verdict", "findings":
        assert_same(got[key], want[key])


@pytest.mark.parametrize(
    ("count", "cause"), [(2.5, "weight="), (-1, "zero or more"), (1e30, "50,000,000")]
)
def test_counts_that_are_refused(count, cause):
    with pytest.raises(InputError, match=cause):
        audit_scores([0, 1, 0, 1], pred=[0, 0, 1, 1], count=[5, 5, 5, count])


@pytest.mark.parametrize("form", ["file", "lists"])
def test_rows_without_a_score_are_left_out_for_all_models(tmp_path, form):
    y, a, b = draw(100)
    scores = {"a": [None] * 3 + list(a[3:]), "b": [*b[:2], *[np.nan] * 3, *b[5:]]}
    pl.DataFrame({"y": y} | scores).write_csv(tmp_path / "t.csv", null_value="None")
    given = ((tmp_path / "t.csv", "y"), ["a", "b"]) if form == "file" else ((y,), scores)
    with pytest.raises(InputError, match='missing="drop"'):
        audit_scores(*given[0], score=given[1])
    audit = audit_scores(*given[0], score=given[1], missing="drop")
    want = audit_scores(y[5:], score={"a": a[5:], "b": b[5:]})
    assert_same(audit.to_dict()["models"], want.to_dict()["models"])
    found = finding(audit, "missing_scores")
    assert (found.evidence["rows"], found.models) == (5, ["a", "b"])
    assert audit.predictions["row"].to_list() == [*range(5, 100)]


def test_a_lone_prediction_and_a_lone_score_that_agree_are_one_model():
    y, s, other = draw(200)
    rows = pd.DataFrame({"y": y, "s": s, "own": (s > 0.3) * 1, "other": (other > 0.3) * 1})
    audit = audit_scores(rows, "y", pred="own", score="s")
    assert (list(audit.models), audit.verdict.metric) == (["s"], "roc_auc")
    assert estimate(audit, "recall").value == pytest.approx(sk.recall_score(y, rows.own))
    assert len(audit_scores(rows, "y", pred="other", score="s").models) == 2
    assert len(audit_scores(rows, "y", pred="a=own", score="b=s").models) == 2


GUIDE = (Path(__file__).parents[2] / "docs/scores.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^### (.*?)\n(.*?)(?=^##)", GUIDE, re.M | re.S))


@pytest.mark.parametrize("title", SECTIONS)
def test_each_layout_in_the_guide_runs_as_shown(title, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```(\w+) ?(.*?)\n(.*?)^```", SECTIONS[title], re.M | re.S)
    for _, name, text in (block for block in blocks if block[1]):
        Path(name).write_text(text, encoding="utf-8")
    command = next(text for language, _, text in blocks if language == "console")
    assert main([*shlex.split(command)[1:], "--json"]) == 0, capsys.readouterr().err


def tuned_by_tidymodels():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 3 == 0
    chances = [1 / (1 + np.exp(1 - k * y - rng.normal(size=120))) for k in (1, 2, 3)]
    return pd.concat(
        pd.DataFrame({"id": [f"Fold{row % 4}" for row in range(120)], ".row": range(120), "k": k})
        .assign(y=np.where(y, "Yes", "No"))
        .assign(
            **{".pred_No": 1 - p, ".pred_Yes": p, ".pred_class": np.where(p > 0.5, "Yes", "No")}
        )
        for k, p in enumerate(chances)
    ).reset_index(drop=True)


@pytest.mark.parametrize("options", [{}, {"fold": "id"}, {"fold": "id", "id": ".row"}])
def test_a_tuning_grid_is_not_one_model(options):
    with pytest.raises(InputError, match="tuning settings"):
        audit_scores(tuned_by_tidymodels(), "y", score=".pred_Yes", **options)


def test_a_pattern_for_probabilities_passes_over_the_predicted_class():
    rows = tuned_by_tidymodels().query("k == 1")
    audit = audit_scores(rows, "y", proba="m=.pred_*")
    assert audit.metrics() == audit_scores(rows, "y", proba="m=.pred_No,.pred_Yes").metrics()


def test_listed_classes_let_a_mostly_wordy_model_be_judged():
    y = list("ABCD") * 25
    said = [label if at < 28 else f"I would say number {at}" for at, label in enumerate(y)]
    with pytest.raises(InputError, match="labels="):
        audit_scores(y, pred=said)
    assert audit_scores(y, pred=said, labels=list("ABCD")).metrics()[
        "answer_rate"
    ] == pytest.approx(0.28)


def test_a_column_that_occurs_twice_is_clear_only_if_both_are_the_same(tmp_path):
    (tmp_path / "t.csv").write_text("y,s,t,s,t\n" + "1,0.9,1,0.9,2\n0,0.2,3,0.2,3\n" * 20)
    for options in {}, {"diagnose": True}:
        audit = audit_scores(tmp_path / "t.csv", "y", score="s", threshold=0.95, **options)
        assert (audit.verdict.best, audit.metrics()["roc_auc"]) == ("s", 1)
        assert len(audit.worst_errors(3)) == 3
    with pytest.raises(InputError, match="more than one column"):
        audit_scores(tmp_path / "t.csv", "y", score="t")
