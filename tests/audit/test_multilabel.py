"""Audits of rows that have several labels."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn import metrics as sk

import mlaudit
from mlaudit import InputError, audit_scores

LABELS = ["cat", "dog", "owl"]


def figures(audit, model=None):
    return audit.models[model or audit.verdict.best].reported.metrics


def codes(audit):
    return [finding.code for finding in audit.findings]


@pytest.fixture
def animals():
    rng = np.random.default_rng(0)
    y = (rng.normal(size=(300, 3)) + rng.normal(size=(300, 1)) > [0, 0.7, 1.3]).astype(int)
    good, poor = (expit(gap * y + rng.normal(size=y.shape) - 1.2) for gap in (2.5, 1.2))
    return y, good, poor


@pytest.fixture
def table(animals):
    y, good, poor = animals
    columns = {f"{prefix}_{name}": values[:, at]
        for prefix, values in (("y", y), ("good", good), ("poor", poor))
        for at, name in sorted(enumerate(LABELS), reverse=prefix == "good")}  # fmt: skip
    return pd.DataFrame(columns).assign(site=np.arange(300) % 2, fold=np.arange(300) % 3)


@pytest.mark.parametrize("weighted", [False, True])
def test_figures_are_scikit_learns(animals, weighted):
    y, good, _ = animals
    weight = np.random.default_rng(1).integers(0, 4, len(y)) if weighted else None
    audit, said = audit_scores(y, good, weight=weight, threshold=0.5), good >= 0.5
    oracles = {"roc_auc": sk.roc_auc_score, "average_precision": sk.average_precision_score}
    oracles |= {"f1": sk.f1_score, "precision": sk.precision_score, "recall": sk.recall_score}
    for key, oracle in oracles.items():
        of = partial(oracle, y, good if key in [*oracles][:2] else said, sample_weight=weight)
        assert figures(audit)[key].value == pytest.approx(of(average="macro"))
        assert figures(audit)[f"micro_{key}"].value == pytest.approx(of(average="micro"))
        by_label = [row[key].value for row in audit.models["model"].test.per_class]
        assert by_label == pytest.approx(of(average=None))
    for key, oracle in ("hamming_loss", sk.hamming_loss), ("accuracy", sk.accuracy_score):
        assert figures(audit)[key].value == pytest.approx(oracle(y, said, sample_weight=weight))
    counts = sk.multilabel_confusion_matrix(y, said, sample_weight=weight).reshape(3, 4)
    assert audit.models["model"].test.label_counts == counts.tolist()


def test_copies_of_a_label_add_no_certainty(animals):
    y, good, _ = animals
    alone = figures(audit_scores(y[:, 0], good[:, 0], threshold=0.5))
    copies = figures(audit_scores(y[:, [0] * 6], good[:, [0] * 6], threshold=0.5))
    for key in "roc_auc", "f1":
        assert copies[key].se == pytest.approx(alone[key].se, rel=0.02)
        assert copies[f"micro_{key}"].se == pytest.approx(alone[key].se, rel=0.02)


def test_every_layout_gives_the_same(animals, table, tmp_path):
    y, good, poor = animals
    expected = figures(audit_scores(y, {"good": good, "poor": poor}), "good")
    truth = pd.DataFrame(y, columns=LABELS)
    entry = pd.DataFrame(good, columns=LABELS)[LABELS[::-1]]
    words = table.replace({f"y_{name}": {0: "no", 1: "yes"} for name in LABELS})
    truth.assign(id=range(300), other=1).to_csv(tmp_path / "truth.csv", index=False)
    entry.assign(id=range(300)).iloc[::-1].to_csv(tmp_path / "good.csv", index=False)
    for audit in (
        audit_scores(truth, {"good": entry}),
        audit_scores(sparse.csr_array(y), {"good": good.tolist()}),
        audit_scores(y, proba={"good": [np.column_stack([1 - p, p]) for p in good.T]}),
        audit_scores(words, label=[f"y_{name}" for name in LABELS], score="good=good_*"),
        audit_scores(table, "y_*", multilabel=True, score={"good": "good_*", "poor": "poor_*"}),
        audit_scores(tmp_path / "truth.csv", multilabel=True, join=tmp_path / "good.csv", id="id"),
    ):
        assert figures(audit, "good") == expected


@pytest.mark.parametrize("metric", [None, "micro_f1", "hamming_loss", "micro_roc_auc", "accuracy"])
def test_each_figure_ranks_and_gates(table, metric, tmp_path):
    models = {"poor": "poor_*", "good": "good_*"}
    audit = audit_scores(table, "y_*", multilabel=True, score=models, metric=metric, by="site")
    assert (audit.verdict.best, audit.verdict.status) == ("good", "winner")
    audit.save(tmp_path)
    assert "| y_owl |" in (tmp_path / "report.md").read_text(encoding="utf-8").replace("\\", "")
    saved = mlaudit.load(tmp_path)
    assert saved.gate(model="good", against="poor", margin=0, each="site")
    assert not saved.gate(model="poor", require="micro_f1>=0.8")


def test_folds_own_metrics_and_thresholds_by_label(animals, table):
    y, good, _ = animals
    of_table = partial(audit_scores, table, "y_*", multilabel=True, score="good_*")
    by_fold = [sk.roc_auc_score(y[at::3], good[at::3]) for at in range(3)]
    assert figures(of_table(fold="fold"))["roc_auc"].value == pytest.approx(np.mean(by_fold))
    jaccard = partial(sk.jaccard_score, average="macro")
    own = figures(of_table(metric=jaccard, threshold=0.5))["jaccard_score"]
    assert own.low < own.value == pytest.approx(jaccard(y, good >= 0.5))
    alone = audit_scores(y[:, 2], good[:, 2], threshold="f1").models["model"].threshold
    assert of_table(threshold="f1").models["model"].label_thresholds[2].value == alone.value


def test_repeats_add_no_rows(table):
    again = pd.concat(table.assign(fold=[f"Fold{k}.Rep{r}" for k in table.fold]) for r in (1, 2, 3))
    once, thrice = (
        audit_scores(
            rows.reset_index(drop=True), "y_*", multilabel=True, score="good_*", fold="fold"
        )
        for rows in (table, again)
    )
    assert thrice.task == once.task
    assert figures(thrice)["roc_auc"].low < figures(once)["roc_auc"].low + 0.02


def test_tables_of_rows_have_a_row_for_each_label(animals):
    y, good, _ = animals
    audit = audit_scores(y, good, labels=LABELS, threshold=0.5)
    rows, worst = audit.predictions, audit.worst_errors(5)
    assert rows["label"].to_list() == LABELS * 300
    assert rows["truth"].to_list() == y.ravel().tolist()
    assert rows["model_pred"].to_list() == (good >= 0.5).ravel().tolist()
    margins = np.abs(good - 0.5)[(good >= 0.5) != y]
    assert worst["margin"].to_list() == pytest.approx(np.sort(margins)[::-1][:5])
    assert audit.confusion_matrix()["tp"].to_list() == (y * (good >= 0.5)).sum(axis=0).tolist()


def test_the_words_suit_weights_and_a_model_that_flags_nothing(animals):
    y, good, _ = animals
    assert "missed every label" in str(audit_scores(y, 0 * y, lang="en"))
    assert "counted by weight" in str(audit_scores(y, good, weight=1 + y[:, 0], lang="en"))


def test_findings_about_labels(animals):
    y, good, _ = animals
    assert codes(audit_scores(y, good)) == []
    assert codes(audit_scores(y, np.column_stack([good[:, :2], 1 - good[:, 2]]))) == [
        "inverted_label"
    ]
    assert "one_label_a_row" in codes(audit_scores(np.eye(3)[np.arange(300) % 3], good))
    never = audit_scores(y * [1, 1, 0], good)
    assert codes(never) == ["rare_label"]
    assert figures(never)["roc_auc"].value == pytest.approx(sk.roc_auc_score(y[:, :2], good[:, :2]))


def test_what_cannot_be_meant_is_refused(animals, table):
    y, good, _ = animals
    labels = [f"y_{name}" for name in LABELS]
    for run, cause in (
        (lambda: audit_scores(y, good[:, :2]), "one column for each"),
        (lambda: audit_scores(y * 2, good), "only 0s and 1s"),
        (lambda: audit_scores(y, pred=good), "must be 0s and 1s"),
        (lambda: audit_scores(table, label=labels), "No predictions"),
        (
            lambda: audit_scores(table, label=["y_cat", "fold"], score="good_cat,poor_cat"),
            "yes or no",
        ),
        (lambda: audit_scores(table, label=labels, score="good_*", sample="site"), "sample"),
        (lambda: mlaudit.audit_models(good, y), "label"),
    ):
        with pytest.raises(InputError, match=cause):
            run()


def test_two_entries_for_chest_radiographs(shared):
    folder = shared / "data" / "outputs"
    entries = [folder / "drnet.csv", folder / "jfaboy.csv"]
    audit = audit_scores(folder / "chexpert_truth.csv", multilabel=True, join=entries, id="Study")
    areas = [figures(audit, name)["roc_auc"].value for name in ("drnet", "jfaboy")]
    assert areas == pytest.approx([0.925528, 0.925552], abs=1e-6)
    assert audit.verdict.status == "tie"
