import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

from mlaudit import InputError, audit_models, load
from simulations.findings import PLANTED, clean_table
from tests.helpers import codes

QUICK = {"models": "logistic", "cv": 5, "jobs": 1}


def planted(fault, rows=600):
    rng = np.random.default_rng(0)
    return PLANTED[fault](rng, clean_table(rng, rows))


def auc(audit):
    return audit.models[audit.verdict.best].cv.metrics["roc_auc"].value


@pytest.mark.parametrize("fault", PLANTED)
def test_each_fault_is_found_and_worded(fault, tmp_path):
    audit, code = audit_models(planted(fault), "y", **QUICK), fault.partition(":")[0]
    assert code in codes(audit)
    assert (audit.verdict.status == "untrusted") == (code in ("target_leak", "repeated_entity"))
    audit.save(tmp_path, "zh")
    for finding in load(tmp_path).findings:
        assert finding.words("text").render("en") != finding.words("text").render("zh")


def test_a_row_number_in_a_sorted_file_never_reaches_the_built_in_models():
    table = planted("id_column: sorted row number")
    audit = audit_models(table, "y", **QUICK)
    assert auc(audit) == auc(audit_models(table.drop("n"), "y", **QUICK)) < 0.9
    assert len(audit.best_model().predict(table.drop("n", "y"))) == len(table)
    assert auc(audit_models(table, "y", allow="n", **QUICK)) > 0.99


@pytest.mark.parametrize(
    ("fault", "column"), [("target_leak: values", "FEE"), ("repeated_entity: column", "patient")]
)
def test_allowing_a_column_is_recorded(fault, column, tmp_path):
    audit = audit_models(planted(fault), "y", allow=column, **QUICK)
    (finding,) = (found for found in audit.findings if found.variant == "allowed")
    assert audit.verdict.status != "untrusted" and finding.columns == [column.lower()]
    assert "vouched" in finding.words("text").render()
    audit.save(tmp_path)
    assert finding in load(tmp_path).findings


def test_dropping_the_key_does_not_hide_repeated_patients():
    table = planted("repeated_entity: column")
    assert audit_models(table, "y", drop="patient", **QUICK).verdict.status == "untrusted"
    assert audit_models(table, "y", groups="patient", **QUICK).verdict.status != "untrusted"


def test_a_row_number_that_tracks_the_target_blocks_only_the_models_that_get_it():
    table = planted("id_column: sorted row number").select("n", "size", "plan", "y")
    settings = QUICK | {"models": {"own": KNeighborsClassifier(), "ours": "logistic"}}
    audit = audit_models(table.drop("plan"), "y", **settings)
    leak = audit.findings[0]
    assert (audit.verdict.status, leak.columns, leak.models) == ("untrusted", ["n"], ["own"])
    assert '--drop "n"' in leak.words("remedy").render("zh")
    # With a column of words, it gets the built-in preprocessing, which leaves the number out.
    assert audit_models(table, "y", **settings).verdict.status != "untrusted"
    shuffled = table.drop("plan").with_columns(pl.col("n").shuffle(0))
    assert audit_models(shuffled, "y", **settings).verdict.status != "untrusted"


def test_a_measurement_that_the_file_is_sorted_by_is_no_identifier():
    rng = np.random.default_rng(0)
    table = clean_table(rng, 600).with_columns((pl.col("size") * 1e5).round()).sort("size")
    table = table.with_columns(
        price_index=rng.integers(10**6, size=600),
        entry=10**18 + rng.integers(1, 50, 600).cumsum(),
        case=pl.col("y").rank("ordinal") + 5000 * pl.col("y"),
    )
    (finding,) = (f for f in audit_models(table, "y", **QUICK).findings if f.code == "id_column")
    assert finding.columns == ["entry", "case"]


@pytest.mark.parametrize(("column", "form"), [("行业代码", "{}"), ("diagnosis", "C{}.{}")])
def test_a_code_with_a_real_effect_is_no_entity(column, form):
    rng = np.random.default_rng(0)
    code, part, size = rng.integers(40, size=400), rng.integers(3, size=400), rng.normal(size=400)
    target = 2 * rng.normal(size=40)[code] + size + rng.normal(size=400) > 0
    table = pl.DataFrame({column: list(map(form.format, code, part)), "size": size, "y": target})
    assert audit_models(table, "y", **QUICK).verdict.status == "single"


def test_a_column_that_gives_one_of_several_classes_away():
    rng = np.random.default_rng(0)
    outcome = rng.choice(["home", "transferred", "died"], 400)
    days = np.where(outcome == "died", rng.integers(30, size=400), np.nan)
    table = pl.DataFrame({"age": rng.normal(size=400), "days_to_death": days, "y": outcome})
    audit = audit_models(table, "y", **QUICK)
    assert (audit.verdict.status, audit.findings[0].columns) == ("untrusted", ["days_to_death"])
    assert all("died" in audit.findings[0].words("text").render(lang) for lang in ("en", "zh"))
    assert audit_models(table, "y", allow="days_to_death", **QUICK).verdict.status == "single"


def test_a_leak_in_a_matrix_is_named_by_position():
    table = planted("target_leak: values")
    audit = audit_models(table["size", "fee", "noise"].to_numpy(), table["y"], **QUICK)
    assert (audit.verdict.status, audit.findings[0].columns) == ("untrusted", ["x1"])


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_oversampling_before_the_folds(form):
    rows = np.r_[np.arange(300), np.arange(30).repeat(9)]
    features, target = form(np.random.default_rng(0).normal(size=(300, 5))[rows]), rows < 30
    settings = {"models": KNeighborsClassifier(1), "test_size": 0}
    fixed = audit_models(
        features, target, cv=StratifiedKFold(5, shuffle=True, random_state=0), **settings
    )
    assert auc(fixed) == pytest.approx(0.94, abs=0.03)
    assert (fixed.verdict.status, fixed.findings[0].code) == ("untrusted", "duplicate_rows")
    mended = audit_models(features, target, cv=5, **settings)
    assert auc(mended) < 0.65 and mended.verdict.status == "no_skill"


def test_copies_in_a_test_table_block():
    table = clean_table(np.random.default_rng(0), 800)
    assert audit_models(table[:500], "y", test=table[500:], **QUICK).verdict.status == "single"
    audit = audit_models(table[:500], "y", test=table[300:700], **QUICK)
    assert (audit.verdict.status, audit.findings[0].evidence["rows"]) == ("untrusted", 200)


def test_copies_that_differ_only_in_a_random_number():
    table = planted("duplicate_rows: oversampled")
    ticket = np.random.default_rng(0).choice(10**9, len(table), replace=False)
    assert "duplicate_rows" in codes(audit_models(table.with_columns(ticket=ticket), "y", **QUICK))


def test_coarse_rows_that_coincide_are_not_copies():
    cells = np.random.default_rng(0).integers(3, size=(1000, 3))
    assert "duplicate_rows" not in codes(audit_models(cells, cells.sum(axis=1) % 2, **QUICK))


def test_drift_is_not_reported_once_the_split_follows_time():
    assert "time_order" not in codes(
        audit_models(planted("time_order"), "y", time="joined", models="logistic")
    )


def test_importance_against_scikit_learn():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(1500, 3))
    target = features @ [2, 1, 0] + rng.logistic(size=1500) > 0
    audit = audit_models(features, target, models=LogisticRegression(), cv=5, importance=True)
    held = audit.predictions.filter(part="test")["row"].to_numpy()
    expected = permutation_importance(
        audit.best_model(),
        features[held],
        target[held],
        scoring="roc_auc",
        n_repeats=20,
        random_state=0,
    )
    drops = audit.record.importance.drops
    assert list(drops) == ["x0", "x1", "x2"] and drops["x1"].low > 0 >= drops["x2"].low
    assert [drop.value for drop in drops.values()] == pytest.approx(
        expected.importances_mean, abs=0.02
    )
    with pytest.raises(InputError, match="dense matrix"):
        audit_models(csr_array(features), target, importance=True)


@pytest.mark.parametrize("as_pandas", [False, True])
def test_importance_is_by_original_column(as_pandas):
    table = clean_table(np.random.default_rng(0), 500).select("size", "plan", "joined", "y")
    table = table.to_pandas() if as_pandas else table
    audit = audit_models(table, "y", importance=True, test_size=0, metric="log_loss", **QUICK)
    assert list(audit.record.importance.drops) == ["size", "plan", "joined"]


@pytest.mark.parametrize(("columns", "helps"), [(1, False), (600, True)])
def test_the_learning_curve_says_whether_more_rows_would_help(columns, helps):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3000, columns))
    target = features.sum(axis=1) / columns**0.5 * 4 + rng.logistic(size=3000) > 0
    audit = audit_models(features, target, models="bayes", learning_curve=True, jobs=1)
    curve = audit.record.learning_curve
    assert curve.more_rows_help == helps and curve.scores[-1].value == pytest.approx(auc(audit))
    assert curve.rows == pytest.approx([210, 420, 840, 1680], abs=2)
