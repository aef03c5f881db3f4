"""Leaks that stop short of a perfect score, and the honest tables that resemble them."""

import json
import shlex

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE
from scipy.special import expit
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import TargetEncoder
from sklearn.tree import DecisionTreeClassifier

from mlaudit import audit_models, load
from simulations.findings import clean_table
from simulations.leaks import LEAKS, honest_effect, host
from tests.helpers import codes

QUICK = {"models": "logistic", "cv": 2, "jobs": 1}
ABOUT_LEAKS = {"target_leak", "dominant_column", "repeated_entity", "synthetic_rows"}


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def table(rng, rows=800, classes=2):
    X = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcde"))
    risk = 0.6 * X.a + 0.6 * X.b + rng.logistic(size=rows)
    return X, np.digitize(risk, [1.2] if classes == 2 else [0.4, 1.7])


def only(audit, code):
    (finding,) = (each for each in audit.findings if each.code == code)
    return finding


def alarms(audit):
    return [each.code for each in audit.findings if each.code in ABOUT_LEAKS | {"duplicate_rows"}]


@pytest.mark.parametrize("fault", LEAKS)
def test_each_is_found_worded_and_can_be_vouched_for(fault, rng, tmp_path):
    X, y = LEAKS[fault](rng, *host(rng, "synthetic", 600))
    code = fault.partition(":")[0]
    audit = audit_models(X.assign(y=y), "y", **QUICK)
    finding = only(audit, code)
    assert (finding.severity == "blocking") == (code in ("target_leak", "synthetic_rows"))
    audit.save(tmp_path, "zh")
    assert only(load(tmp_path), code) == finding
    for part in "title", "text", "remedy":
        assert finding.words(part).render("en") != finding.words(part).render("zh")
    if finding.columns:
        allowed = audit_models(X.assign(y=y), "y", allow=finding.columns, **QUICK)
        assert only(allowed, code).variant == "allowed" and allowed.verdict.status != "untrusted"


@pytest.mark.parametrize("design", ["groups", "time", "weight", "array", "three classes"])
@pytest.mark.parametrize("code", ["target_leak", "synthetic_rows", "dominant_column"])
def test_they_are_found_under_every_design(code, design, rng):
    X, y = table(rng, classes=3 if design == "three classes" else 2)
    if code == "synthetic_rows":
        X, y = SMOTE(random_state=0).fit_resample(X, y)
    elif code == "target_leak":
        X["e"] = X.e.where((y == 1) & (rng.random(len(y)) < 0.5))
    else:
        X["e"] += 1.7 * y
    options = {
        "groups": rng.integers(200, size=len(y)),
        "time": rng.permutation(len(y)),
        "weight": rng.uniform(0.5, 2, len(y)),
    }
    chosen = {design: options[design]} if design in options else {}
    X, column = (X.to_numpy(), "x4") if design == "array" else (X, "e")
    finding = only(audit_models(X, y, **chosen, **QUICK), code)
    assert code == "synthetic_rows" or finding.columns == [column]
    allowed = audit_models(X, y, allow=finding.columns, **chosen, **QUICK)
    assert only(allowed, code).severity == "note"


def test_the_score_without_a_dominant_column_agrees_with_scikit_learn(rng):
    X, y = table(rng, 2000)
    seconds = np.exp(rng.normal(size=2000) + 1.6 * y)
    audit = audit_models(X.assign(s=seconds, minutes=seconds / 60), y, test_size=0, **QUICK)
    finding = only(audit, "dominant_column")
    expected = cross_val_score(LogisticRegression(), X, y, scoring="roc_auc").mean()
    assert set(finding.columns) == {"s", "minutes"}
    assert finding.evidence["without"] == pytest.approx(expected, abs=0.02)


def test_leaks_of_different_kinds_share_one_remedy(rng):
    X, y = table(rng)
    leaks = {
        "paid_out": np.where((y == 1) & (rng.random(800) < 0.4), rng.lognormal(size=800), 0),
        "renewed": X.c.where((y == 0) & (rng.random(800) < 0.3)),
        "rate": pd.Series(y).groupby(rng.integers(250, size=800)).transform("mean"),
    }
    finding = only(audit_models(X.assign(**leaks), y, **QUICK), "target_leak")
    flags = finding.words("remedy").render().partition("again with ")[2].partition(". If")[0]
    assert set(shlex.split(flags)) == {"--drop", *leaks}
    assert not alarms(audit_models(X.assign(**leaks), y, drop=finding.columns, **QUICK))


def test_a_leak_among_thousands_of_columns_is_found(rng):
    X, y = rng.normal(size=(200, 3000)), np.arange(200) % 2
    assert not alarms(audit_models(X, y, **QUICK))
    X[(y == 0) | (rng.random(200) < 0.3), 1234] = np.nan
    assert only(audit_models(X, y, **QUICK), "target_leak").columns == ["x1234"]


def test_a_copy_of_the_target_blocks_even_an_easy_task():
    X, y = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    finding = only(audit_models(X.assign(treated=1 - y), y, **QUICK), "target_leak")
    assert (finding.severity, finding.columns) == ("blocking", ["treated"])


@pytest.mark.parametrize("way", ["smoothed", "scaled", "leave one out"])
def test_target_encoding_beforehand_blocks(way, rng):
    X, y = table(rng)
    level = rng.integers(8 if way == "leave one out" else 200, size=(800, 1))
    rate = TargetEncoder(smooth=5.0 * (way == "smoothed")).fit(level, y).transform(level)[:, 0]
    size = np.bincount(level[:, 0])[level[:, 0]]
    ways = {"scaled": (rate - rate.mean()) / rate.std(), "smoothed": rate}
    X["rate"] = ways.get(way, (rate * size - y) / (size - 1).clip(1))
    finding = only(audit_models(X, y, **QUICK), "target_leak")
    assert (finding.severity, finding.columns) == ("blocking", ["rate"])


@pytest.mark.parametrize("levels", [6, 200])
def test_rates_of_large_levels_or_from_other_rows_do_not_block(levels, rng):
    X, _ = table(rng)
    level, risk = rng.integers(levels, size=800), expit(rng.normal(size=levels) - 1)
    y = rng.random(800) < risk[level]
    own = pd.Series(y).groupby(level).transform("mean")
    X["rate"] = own if levels == 6 else (rng.binomial(8, risk) / 8)[level]
    assert "target_leak" not in codes(audit_models(X, y, **QUICK))


def test_a_phrase_is_shown_by_its_rows_and_never_quoted(rng):
    X, y = table(rng)
    signed = (y == 1) & (rng.random(800) < 0.6)
    notes = [" ".join(f"w{k}" for k in rng.integers(80, size=8)) for _ in y]
    X["note"] = [
        note + " seen by Okonkwo" * int(own) for note, own in zip(notes, signed, strict=True)
    ]
    audit = audit_models(X, y, **QUICK)
    assert signed[np.array(only(audit, "target_leak").evidence["rows"]) - 1].all()
    assert "okonkwo" not in json.dumps(audit.to_dict()).lower()


def test_text_with_many_telling_words_is_an_honest_task(rng):
    X, y = table(rng)
    X["review"] = [
        " ".join([*(f"w{k}" for k in rng.integers(80, size=6)), f"mood{own}x{rng.integers(4)}"])
        for own in y
    ]
    assert not alarms(audit_models(X, y, **QUICK))


def test_oversampling_only_the_training_table_is_a_warning(rng):
    X, y = table(rng, 1000)
    smote = SMOTE(random_state=0).fit_resample
    audit = audit_models(*smote(X[:600], y[:600]), test=(X[600:], y[600:]), **QUICK)
    assert only(audit, "synthetic_rows").severity == "warning"
    X, y = smote(X, y)
    held = rng.random(len(y)) < 0.3
    audit = audit_models(X[~held], y[~held], test=(X[held], y[held]), **QUICK)
    assert only(audit, "synthetic_rows").severity == "blocking"


def test_noise_added_to_one_class_blocks_since_grouping_cannot_hide_it(rng):
    X, y = rng.integers(6, size=(500, 4)) * 1.0, rng.random(500) < 0.25
    noisy = np.tile(X[y], (2, 1)) + 0.05 * rng.normal(size=(2 * y.sum(), 4))
    order = rng.permutation(500 + len(noisy))
    audit = audit_models(np.r_[X, noisy][order], np.r_[y, [True] * len(noisy)][order], **QUICK)
    finding = only(audit, "synthetic_rows")
    assert (finding.severity, finding.variant) == ("blocking", "off_grid")
    share = finding.evidence["share"]
    assert share == pytest.approx(2 / 3, abs=0.05)
    assert f"{share:.0%}" in finding.words("text").render("zh")


def test_appended_rows_block_only_if_they_lift_the_score(rng):
    def draw(rows):
        return pd.DataFrame(rng.integers(5, size=(rows, 8))).add_prefix("q")

    X, y = draw(800), (rng.random(800) < 0.2) * 1
    made, longer = SMOTE(random_state=0).fit_resample(X, y)
    finding = only(audit_models(made, longer, **QUICK), "synthetic_rows")
    assert finding.variant == "appended" and finding.evidence["rows"] >= len(longer) - 800
    assert all("AUC" in finding.words("text").render(lang) for lang in ("en", "zh"))
    real = pd.concat([X, draw(len(longer) - 800)], ignore_index=True)
    assert not alarms(audit_models(real, longer, **QUICK))


def test_repeated_visits_in_one_class_do_not_look_synthetic(rng):
    person = np.r_[np.arange(60).repeat(6), 60 + np.arange(360)]
    X = np.c_[rng.normal(size=(420, 3)).round(3)[person], rng.normal(size=720)]
    assert "synthetic_rows" not in codes(audit_models(X, person < 60, groups=person, **QUICK))


def test_rows_of_a_small_table_that_line_up_by_chance_are_not_synthetic(rng):
    for _ in range(15):
        audit = audit_models(clean_table(rng, 100, 0.15), "y", **QUICK | {"models": "bayes"})
        assert "synthetic_rows" not in codes(audit)


def test_columns_that_are_one_quantity_do_not_look_synthetic(rng):
    X, y = table(rng)
    units = pd.DataFrame({"c": X.a, "f": 1.8 * X.a + 32, "k": X.a + 273})
    assert not alarms(audit_models(units, y, **QUICK))


def test_near_copies_are_kept_together_or_block_folds_that_part_them(rng):
    X, y = np.repeat(rng.normal(size=(250, 5)), 3, axis=0), np.repeat(np.arange(250) % 2, 3)
    X += 0.04 * rng.normal(size=X.shape)
    settings = {"models": KNeighborsClassifier(1), "test_size": 0, "jobs": 1}
    mended = audit_models(X, y, cv=3, **settings)
    assert only(mended, "duplicate_rows").evidence["rows"] == pytest.approx(500, abs=10)
    assert mended.verdict.status == "no_skill"
    fixed = audit_models(X, y, cv=StratifiedKFold(3, shuffle=True, random_state=0), **settings)
    assert only(fixed, "duplicate_rows").severity == "blocking"
    assert not alarms(audit_models(X, y, cv=3, groups=np.arange(750) // 3, **settings))


@pytest.mark.parametrize("name", ["shop", "postcode", "门店编号"])
def test_a_place_with_a_real_effect_gets_both_scores(name, rng):
    X, _ = table(rng, 1500)
    place = rng.integers(60, size=1500)
    y = rng.random(1500) < expit(X.a + 1.5 * rng.normal(size=60)[place])
    X[name] = [f"P{code}" for code in place]
    finding = only(audit_models(X, y, **QUICK), "repeated_entity")
    assert (finding.severity, finding.columns) == ("warning", [name])
    for key in "auc", "grouped":
        assert all(
            f"{finding.evidence[key]:.3f}" in finding.words("text").render(lang)
            for lang in ("en", "zh")
        )


def test_a_waiting_time_is_no_entity(rng):
    assert "repeated_entity" not in codes(
        audit_models(*honest_effect(rng, "days_waiting"), **QUICK)
    )


def test_one_strong_measurement_of_a_small_sample_does_not_block(rng):
    y, size = np.arange(220) % 3 == 0, rng.normal(size=(220, 1))
    X = 0.7 * size + 0.7 * rng.normal(size=(220, 4)) + np.outer(y, [3.4, 0.7, 0.3, 0])
    assert audit_models(X, y, **QUICK).verdict.status != "untrusted"


def test_an_easy_table_of_categories_with_pure_levels_raises_no_alarm(rng):
    species = rng.integers(24, size=2000)
    traits = rng.integers(9, size=(24, 14))[species]
    traits = np.where(rng.random(traits.shape) < np.linspace(0, 0.3, 14), 9, traits)
    X = pd.DataFrame(traits).add_prefix("trait").map("v{}".format)
    assert not ABOUT_LEAKS & {*codes(audit_models(X, species % 2, **QUICK))}


def test_only_overfitting_that_costs_something_is_noted(rng):
    models = {"forest": RandomForestClassifier(40), "tree": DecisionTreeClassifier()}
    audit = audit_models(*table(rng, 1500), **QUICK | {"models": models, "cv": 3})
    finding = only(audit, "overfit")
    assert finding.models == ["tree"] and "another model" in finding.words("text").render()


def _noise_and_class(rng, rows=3000):
    table = pl.DataFrame(rng.normal(size=(rows, 5)), list("abcde"))
    return table, (table["a"].to_numpy() * 0.7 + rng.logistic(size=rows) > 1) * 1


def _leak_findings(table, y, **options):
    audit = audit_models(table.with_columns(y=y), "y", models="logistic", cv=3, jobs=1, **options)
    codes = ("target_leak", "dominant_column")
    return [(f.code, f.severity, sorted(f.columns)) for f in audit.findings if f.code in codes]


def test_late_columns_that_cover_for_each_other_are_named_together(rng):
    table, y = _noise_and_class(rng)
    shared = rng.normal(size=len(y))
    late = {name: 1.7 * y + 0.85 * shared + 0.5 * rng.normal(size=len(y)) for name in ("t1", "t2")}
    found = _leak_findings(table.with_columns(**late), y)
    assert found == [("dominant_column", "warning", ["t1", "t2"])]


@pytest.mark.parametrize("seed", range(4))
def test_a_strong_measurement_is_asked_about_and_never_blocked(seed):
    rng = np.random.default_rng(seed)
    table, y = _noise_and_class(rng)
    table = table.select("b", "c", balance=2.35 * y + rng.normal(size=len(y)))
    assert _leak_findings(table, y) == [("dominant_column", "warning", ["balance"])]


@pytest.mark.parametrize("centred", [False, True])
def test_a_weight_of_evidence_from_the_same_rows_blocks(rng, centred):
    table, y = _noise_and_class(rng)
    level = rng.integers(400, size=len(y))
    bad, good = (np.bincount(level, y == code) + 0.5 for code in (1, 0))
    evidence = np.log(bad / good) - centred * np.log(y.sum() / (1 - y).sum())
    found = _leak_findings(table.with_columns(woe=evidence[level]), y)
    assert found == [("target_leak", "blocking", ["woe"])]
