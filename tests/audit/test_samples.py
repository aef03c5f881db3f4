"""Samples and periods, low scores, bands and drift, against direct calculations."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, ks_2samp
from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve

import mlaudit
from mlaudit import InputError, audit_scores, stats
from mlaudit.cli import main
from mlaudit.core import shards
from mlaudit.core.predictions import Predictions
from mlaudit.stats.bins import Bins
from tests.helpers import assert_same, codes


def portfolio(rows=6000, seed=0):
    """Six months of loans. Income falls in the last two, and the last has no outcomes yet."""
    rng = np.random.default_rng(seed)
    date = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.sort(rng.integers(0, 182, rows)), "D")
    income, debt = rng.normal(size=rows) - 0.8 * (date.month > 4), rng.normal(size=rows)
    logit = -1.5 - income + debt
    risk = 1 / (1 + np.exp(-logit))
    return pd.DataFrame(
        {
            "loan_id": np.arange(rows),
            "date": date,
            "set": np.where(date.month < 4, "dev", "oot"),
            "bad": np.where(date.month < 6, rng.random(rows) < risk, np.nan),
            "risk": risk,
            "points": np.round(560 - 29 * logit),
            "income": income,
            "debt": debt,
            "channel": rng.choice(["web", "branch", "phone"], rows),
            "weight": rng.integers(1, 4, rows),
            "customer": rng.integers(0, 900, rows),
        }
    )


@pytest.fixture(scope="module")
def loans():
    return portfolio()


@pytest.fixture(scope="module")
def audit(loans):
    return audit_scores(loans, "bad", score="risk", low_score="points", sample="set", diagnose=True)


def figure(audit, model, sample, metric):
    return audit.samples().set_index(["model", "sample", "metric"]).loc[model, sample, metric]


def deciles(reference):
    return [-np.inf, *np.quantile(reference, np.arange(1, 10) / 10), np.inf]


def counts(reference, other):
    return [
        pd.cut(each, deciles(reference)).value_counts(sort=False) for each in (reference, other)
    ]


def direct_psi(expected, actual):
    expected, actual = expected / expected.sum(), actual / actual.sum()
    return ((actual - expected) * np.log(actual / expected)).sum()


@pytest.mark.parametrize(("model", "sign"), [("risk", 1), ("points", -1)])
@pytest.mark.parametrize("sample", ["dev", "oot"])
def test_figures_match_scikit_learn(loans, audit, model, sign, sample):
    everyone = loans[loans["set"] == sample]
    rows, threshold = everyone.dropna(), audit.models[model].threshold.value
    y, score = rows["bad"], sign * rows[model]
    tn, fp, fn, tp = confusion_matrix(y, score >= sign * threshold).ravel()
    wanted = {
        "roc_auc": roc_auc_score(y, score),
        "gini": 2 * roc_auc_score(y, score) - 1,
        "ks": ks_2samp(score[y == 1], score[y == 0]).statistic,
        "prevalence": y.mean(),
        "selection_rate": (sign * everyone[model] >= sign * threshold).mean(),
        "psi": direct_psi(*counts(loans[model][loans["set"] == "dev"], everyone[model])),
        "true_positives": tp,
        "false_positives": fp,
        "false_negatives": fn,
        "true_negatives": tn,
    }
    if model == "risk":
        wanted["observed_over_expected"] = y.sum() / score.sum()
    for key, value in wanted.items():
        found = figure(audit, model, sample, key)
        assert found["value"] == pytest.approx(value, abs=1e-12), key
        assert found["low"] <= found["value"] <= found["high"], key
        assert found["rows"] == len(everyone if key in ("psi", "selection_rate") else rows)


def test_the_change_is_from_the_reference(audit):
    dev, oot = (figure(audit, "risk", sample, "prevalence") for sample in ("dev", "oot"))
    assert oot["change"] == pytest.approx(oot["value"] - dev["value"])
    assert 0 < oot["change_low"] < oot["change"] < oot["change_high"]
    assert oot["p_value"] < 0.01
    assert np.isnan(dev["change"])


def test_the_verdict_is_about_the_others_and_the_reference_sets_the_threshold(loans, audit):
    dev, oot = (loans[loans["set"] == name].dropna() for name in ("dev", "oot"))
    part = audit.models["points"].reported
    assert part.rows == len(oot)
    assert part.metrics["roc_auc"].value == pytest.approx(roc_auc_score(oot.bad, -oot.points))
    fpr, tpr, cuts = roc_curve(dev.bad, -dev.points)
    threshold = audit.models["points"].threshold
    assert (threshold.value, threshold.low) == (-cuts[(tpr - fpr).argmax()], True)
    assert part.confusion == confusion_matrix(oot.bad, oot.points <= threshold.value).tolist()
    rows = audit.predictions
    assert rows["points_score"].tolist() == loans["points"][rows["row"]].tolist()
    assert rows["sample"].tolist() == loans["set"][rows["row"]].tolist()


@pytest.mark.parametrize("weight", [None, "weight"])
def test_bands_match_a_direct_calculation(loans, weight):
    audit = audit_scores(loans, "bad", low_score="points", sample="set", weight=weight)
    for name, bands in audit.bands().groupby("sample"):
        rows = loans[loans["set"] == name].dropna()
        mass = rows[weight] if weight else pd.Series(1, rows.index)
        bad, good = mass * rows.bad, mass * (1 - rows.bad)
        assert bands["band"].tolist() == list(range(1, 11))
        assert bands["rows"].sum() == mass.sum()
        for band in bands.itertuples():
            inside, so_far = (
                rows.points.between(band.lowest, band.highest),
                rows.points <= band.highest,
            )
            caught, alarms = bad[so_far].sum() / bad.sum(), good[so_far].sum() / good.sum()
            rate = bad[inside].sum() / mass[inside].sum()
            assert (band.rows, band.positives) == (mass[inside].sum(), bad[inside].sum())
            assert band[8:] == pytest.approx(
                (rate, caught, alarms, caught - alarms, rate * mass.sum() / bad.sum())
            )
        if name == "dev":
            assert (bands["rows"] / mass.sum()).between(0.085, 0.115).all()


def test_bands_need_no_samples(loans):
    rows = loans.dropna()
    bands = audit_scores(rows, "bad", score="risk").bands()
    tenths = rows.groupby(pd.qcut(rows.risk, 10)).bad.agg(["size", "sum"])[::-1]
    assert bands[["rows", "positives"]].to_numpy().tolist() == tenths.to_numpy().tolist()


@given(st.lists(st.integers(-30, 30), min_size=1, max_size=80), st.integers(1, 5))
def test_edges_are_numpys_deciles_however_the_rows_are_sharded(values, pieces):
    parts = np.array_split(np.array(values, float), pieces)
    rows = [Predictions(np.zeros(len(part), int), {}, columns={"x": part}) for part in parts]
    edges = Bins.of(shards.Shards(rows, 1), lambda each: each.columns["x"]).edges
    assert np.unique(edges.round(9)) == pytest.approx(np.unique(np.round(deciles(values)[1:-1], 9)))


def test_drift_matches_a_direct_calculation_and_skips_what_always_moves(loans, audit):
    drift = audit.drift().set_index("column")
    assert {*drift.index} == {"income", "debt", "channel", "weight", "customer"}
    assert drift.index[0] == "income"
    dev, oot = (loans[loans["set"] == name] for name in ("dev", "oot"))
    tables = {name: counts(dev[name], oot[name]) for name in ("income", "debt")}
    tables["channel"] = [rows.channel.value_counts().sort_index() for rows in (dev, oot)]
    for name, table in tables.items():
        assert drift.psi[name] == pytest.approx(direct_psi(*table))
        assert drift.p_value[name] == pytest.approx(chi2_contingency(table).pvalue)
    moved = next(finding for finding in audit.findings if finding.code == "column_drift")
    assert (moved.columns, moved.evidence["how"]) == (["income"], "lower")


def test_columns_that_only_restate_the_time_are_no_drift(loans):
    month = loans.date.dt.month
    table = loans.assign(month=month, cohort=202400 + month, quarter=loans.date.dt.quarter)
    drift = audit_scores(table, "bad", score="risk", time="date", diagnose=True).drift()
    assert not {*drift["column"]} & {"month", "cohort", "quarter", "set", "loan_id"}


@pytest.mark.parametrize(
    ("later", "how"),
    [
        (lambda x: np.where(x > 0, np.nan, 1.0), "emptier"),
        (lambda x: (x > -0.3) * 1.0, "lower"),
    ],
)
def test_a_nearly_constant_column_can_move(rng, later, how):
    x, is_later = rng.normal(size=4000), np.arange(4000) >= 2000
    table = {"y": x > 0, "s": x, "later": is_later, "flag": np.where(is_later, later(x), x > -2)}
    audit = audit_scores(pd.DataFrame(table), "y", score="s", sample="later", diagnose=True)
    assert [f.evidence["how"] for f in audit.findings if f.code == "column_drift"] == [how]


@pytest.mark.parametrize(
    ("change", "cause"),
    [("inputs", "inputs"), ("relation", "relation"), ("unit", "unfamiliar"), ("model", "scores")],
)
def test_a_fall_is_put_down_to_its_cause(rng, change, cause, tmp_path):
    later = np.arange(12_000) >= 6000
    x = rng.normal(size=len(later)) * np.where(later & (change == "inputs"), 0.5, 1)
    slope = np.where(later & (change == "relation"), 0.8, 2)
    y = rng.random(len(x)) < 1 / (1 + np.exp(-slope * x))
    x = np.where(later & (change == "unit"), x + 50, x)
    score = np.where(later & (change in ("unit", "model")), rng.normal(1, size=len(x)), x)
    table = pl.DataFrame({"y": y, "score": score, "x": x, "year": np.where(later, "new", "old")})
    audit = audit_scores(table, "y", score="score", sample="year", diagnose=True)
    (drop,) = (finding for finding in audit.findings if finding.code == "sample_drop")
    assert drop.variant == cause
    sentence = drop.words("text").render()
    assert sentence in str(audit)
    assert sentence in str(audit.gate(require="roc_auc>=0.85", sample="new"))
    for lang in "en", "zh":
        assert audit.save(tmp_path, lang).exists()
    unread = audit_scores(table, "y", score="score", sample="year")
    assert [f.variant for f in unread.findings if f.code == "sample_drop"] == ["unread"]


@pytest.mark.parametrize(
    ("period", "first", "count"),
    [
        (None, "2024-01", 6),
        ("days", "2024-01-01", 182),
        ("Weekly", "2024-W01", 26),
        ("quarter", "2024-Q1", 2),
    ],
)
def test_periods(loans, period, first, count):
    record = audit_scores(loans[::-3], "bad", score="risk", time="date", period=period).record
    assert (record.design.reference, len(record.samples)) == (first, count)
    assert sum(sample.rows for sample in record.samples) == 2000


@pytest.mark.parametrize("form", ["%Y%m%d", "%Y%m", "%Y-%m", "%d.%m.%Y", "%Y年%m月%d日"])
def test_dates_as_people_write_them(loans, form, tmp_path):
    loans.assign(date=loans.date.dt.strftime(form)).to_csv(tmp_path / "t.csv", index=False)
    found = audit_scores(tmp_path / "t.csv", "bad", score="risk", time="date", reference="202402")
    sizes = loans.groupby(loans.date.dt.strftime("%Y-%m")).size().to_dict()
    assert {sample.name: sample.rows for sample in found.record.samples} == sizes
    assert found.record.design.reference == "2024-02"


def test_samples_and_periods_together(loans):
    record = audit_scores(loans, "bad", score="risk", sample="set", time="date").record
    assert [s.name for s in record.samples] == ["dev", "oot", "2024-04", "2024-05", "2024-06"]
    assert record.samples[1].rows == sum(sample.rows for sample in record.samples[2:])


def test_the_reference_is_the_first_in_the_file_and_an_odd_one_is_pointed_out(loans):
    audit = audit_scores(loans[::-1], "bad", score="risk", sample="set")
    assert (audit.record.design.reference, "odd_reference" in codes(audit)) == ("oot", True)
    audit = audit_scores(loans[::-1], "bad", score="risk", sample="set", reference="DEV")
    assert (audit.record.design.reference, "odd_reference" in codes(audit)) == ("dev", False)


@pytest.mark.parametrize("form", [np.asarray, list, pd.Series, pl.Series])
def test_values_with_unknown_outcomes_equal_a_table(loans, form):
    y = [None if value != value else ["good", "bad"][int(value)] for value in loans.bad]
    options = {"positive": "bad", "sample": loans["set"].to_numpy()}
    found = audit_scores(form(y), {"risk": loans.risk.to_numpy()}, **options)
    wanted = audit_scores(loans, "bad", score="risk", sample="set")
    assert found.to_dict()["samples"] == wanted.to_dict()["samples"]


def test_with_no_later_outcomes_the_verdict_says_whose_it_is(loans):
    table = loans.assign(bad=loans.bad.where(loans["set"] == "dev"))
    audit = audit_scores(table, "bad", low_score="points", sample="set")
    assert 'these figures are of "dev"' in str(audit)
    assert "score_drift" in codes(audit)
    assert audit.gate(sample="oot", require="psi<=0.5").passed
    assert audit.gate(sample="oot", require="roc_auc>=0.5").checks[0].reason == "no_outcomes"


def test_the_gate_judges_one_sample(loans, tmp_path, capsys):
    audit = audit_scores(loans, "bad", score="risk", low_score="points", time="date")
    folder = str(audit.save(tmp_path).parent)
    gate = mlaudit.gate(
        folder, model="risk", against="points", margin=0.02, sample="2024-03", require="auc>=0.6"
    )
    march = loans[loans.date.dt.month == 3]
    own, other = roc_auc_score(march.bad, march.risk), roc_auc_score(march.bad, -march.points)
    assert gate.passed
    assert [check.value for check in gate.checks] == pytest.approx([own, own - other])
    assert main(["gate", folder, "--sample", "2024-05", "--require", "psi<=0.1"]) == 1
    assert main(["gate", folder, "--require", "psi<=0.1"]) == 2
    assert main(["gate", folder, "--sample", "2025-01", "--require", "auc>=0.6"]) == 2
    assert '"2024-06"' in capsys.readouterr().err


def test_a_saved_audit_keeps_its_samples(audit, tmp_path):
    loaded = mlaudit.load(audit.save(tmp_path).parent)
    assert loaded.to_dict() == audit.to_dict()
    for method in "samples", "bands", "drift":
        assert getattr(loaded, method)().shape == getattr(audit, method)().shape


def test_many_classes_and_hard_labels(rng, tmp_path):
    later = np.arange(3000) >= 1500
    y = np.where(later, rng.choice(3, 3000, p=[0.7, 0.2, 0.1]), rng.integers(0, 3, 3000))
    logits = rng.normal(size=(3000, 3)) + np.eye(3)[y] * np.where(later, 1.5, 2.5)[:, None]
    proba = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    audit = audit_scores(y, proba={"net": proba}, pred={"rule": proba.argmax(axis=1)}, sample=later)
    shares = [np.bincount(proba.argmax(axis=1)[rows]) for rows in (~later, later)]
    for model in audit.record.samples[1].models.values():
        assert model.scores.psi.value == pytest.approx(direct_psi(*shares))
    drops = {f.models[0]: f.evidence["metric"] for f in audit.findings if f.code == "sample_drop"}
    assert drops == {"net": "roc_auc", "rule": "balanced_accuracy"}
    assert audit.bands().is_empty()
    assert audit.save(tmp_path, "zh").exists()


def test_customers_who_move_together_are_not_so_many_rows(rng):
    customer = np.repeat(np.arange(40), 200)
    x = rng.normal(size=40)[customer] + 0.1 * rng.normal(size=len(customer))
    options = {"sample": customer % 2, "predictions": x, "data": rng.random(len(x)) < 0.3}
    data = options.pop("data"), options.pop("predictions")
    assert "score_drift" in codes(audit_scores(*data, **options))
    assert "score_drift" not in codes(audit_scores(*data, **options, groups=customer))


@pytest.mark.parametrize(
    "roles", [{"time": "date", "weight": "weight"}, {"sample": "set", "groups": "customer"}]
)
def test_the_same_in_shards_and_on_a_cluster(loans, roles, monkeypatch, cluster_client):
    dask = pytest.importorskip("dask.dataframe")
    table = loans.assign(
        points=loans.points.where(loans.date.dt.month != 5, 580 + loans.customer % 50)
    )
    options = {"low_score": "points", "diagnose": True, "threshold": "recall>=0.7", **roles}
    wanted = audit_scores(table, "bad", **options).to_dict()
    assert "sample_drop" in [finding["code"] for finding in wanted["findings"]]
    monkeypatch.setattr(shards, "SHARD_ROWS", 700)
    monkeypatch.setattr("mlaudit.execution.cluster.partitions.FEWEST_ROWS_A_PIECE", 2000)
    local = audit_scores(table, "bad", **options)
    far = audit_scores(dask.from_pandas(table, 3), "bad", client=cluster_client, **options)
    for found in local, far:
        for field in "samples", "bands", "findings", "verdict":
            assert_same(found.to_dict()[field], wanted[field])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"period": "month"}, "needs the column of dates"),
        ({"time": "date", "period": "decade"}, "no period"),
        ({"time": "date", "period": "year"}, "within a single year"),
        ({"time": "income"}, "no dates"),
        ({"time": "channel"}, "channel"),
        ({"sample": "risk"}, "limit is 1,000"),
        ({"sample": "set", "reference": "train"}, '"dev" and "oot"'),
        ({"sample": "set", "fold": "weight"}, "Cross-validated"),
        ({"reference": "dev"}, "Give their column"),
        ({"low_score": "risk"}, "twice"),
    ],
)
def test_refusals(loans, options, words):
    with pytest.raises(InputError, match=words):
        audit_scores(loans, "bad", score="risk", **options)


@pytest.mark.parametrize("rule", [None, "f1", "recall>=0.8", "top=10%", "cost:fp=1,fn=4", 590])
def test_a_low_score_is_its_negation_in_its_own_points(loans, rule):
    rows = loans.dropna()
    low = audit_scores(rows.bad, low_score=rows.points, threshold=rule)
    high = audit_scores(rows.bad, -rows.points, threshold=-590 if rule == 590 else rule)
    own, negated = low.models["points"], high.models["points"]
    assert low.metrics() == high.metrics()
    assert own.threshold.value == -negated.threshold.value > 0
    assert own.reported.cuts.thresholds[1] == rows.points.min()
    assert low.worst_errors(5)["score"].tolist() == (-high.worst_errors(5)["score"]).tolist()
    assert f"at most {own.threshold.value:g}" in str(low)


def test_a_probability_of_the_other_class_can_be_a_low_score(loans):
    rows = loans.dropna()
    low, high = audit_scores(rows.bad, low_score=1 - rows.risk), audit_scores(rows.bad, rows.risk)
    assert low.metrics() == pytest.approx(high.metrics())


def test_scores_that_point_the_wrong_way_lead_with_the_flag(loans, tmp_path, capsys):
    loans.to_csv(tmp_path / "t.csv", index=False)
    start = ["scores", str(tmp_path / "t.csv"), "--label", "bad", "--out", str(tmp_path / "out")]
    for flags, mend in [
        (["--score", "card=points", "--score", "debt"], '--low-score "card=points"'),
        (["--low-score", "risk"], '--score "risk"'),
    ]:
        assert main(start + flags) == 0
        headline, _, advice, *_ = capsys.readouterr().out.splitlines()
        assert headline.endswith("point the wrong way.")
        assert mend in advice
    assert "low_score=" in str(audit_scores(loans.dropna().bad, loans.dropna().points))


def test_observed_over_expected_has_the_bootstraps_interval(loans):
    rows = loans.dropna()
    given = "observed_over_expected", rows.bad, rows.risk
    closed, resampled = (
        stats.interval(*given, weight=rows.weight, method=m) for m in (None, "bootstrap")
    )
    assert closed.value == pytest.approx(rows.bad @ rows.weight / (rows.risk @ rows.weight))
    assert (closed.low, closed.high) == pytest.approx((resampled.low, resampled.high), abs=0.01)


def test_flat_metrics_and_the_confusion_matrix(loans, audit):
    oot = loans[loans["set"] == "oot"].dropna()
    flat = audit.metrics("risk")
    assert flat["roc_auc_low"] < flat["roc_auc"] == pytest.approx(roc_auc_score(oot.bad, oot.risk))
    assert all(
        type(value) is float and np.isfinite(value) for value in audit.metrics("points").values()
    )
    matrix = audit.confusion_matrix("risk")
    assert matrix.to_numpy().tolist() == confusion_matrix(oot.bad, oot.risk >= 0.5).tolist()


@pytest.mark.parametrize("kind", ["ks", "samples", "psi", "drift"])
def test_charts(audit, kind):
    from matplotlib.figure import Figure

    ax = audit.plot(kind, Figure().subplots(), model="points")
    if kind == "ks":
        low, high = ax.lines[2].get_ydata()
        assert high - low == pytest.approx(audit.metrics("points")["ks"], abs=0.01)
    elif kind == "drift":
        assert ax.get_yticklabels()[0].get_text() == "income"
    else:
        wanted = figure(audit, "points", "oot", "psi" if kind == "psi" else "roc_auc")["value"]
        assert ax.lines[0].get_ydata()[-1] == wanted


def monthly(rng, strength, share=0.3, offset=0):
    """A year in which each month has its own strength of signal, share of positives and offset."""
    month = np.repeat(np.arange(12), 1500)
    strength, share, offset = (
        np.broadcast_to(each, 12)[month] for each in (strength, share, offset)
    )
    y = rng.random(len(month)) < share
    score = rng.normal(size=len(y)) + strength * (y - 0.3) + offset
    return pd.DataFrame({"y": y, "score": score, "date": 202401 + month, "month": month // 3})


@pytest.mark.parametrize(
    ("change", "headline", "sentence"),
    [
        ({"strength": [1.4] * 9 + [0] * 3}, "has stopped working", "the lowest of 3"),
        ({"strength": [1.4] * 9 + [0.8] * 3}, "not as good as it was", "fell from"),
        ({"strength": [1.4] * 5 + [0] + [1.4] * 6}, "Use ", "back to normal"),
        (
            {"strength": 1.4, "offset": [0] * 10 + [1] * 2},
            "moved a long way",
            "has not clearly fallen",
        ),
        ({"strength": 1.4, "share": [0.3] * 11 + [0]}, "Use ", 'to 0.0% in "2024-12"'),
    ],
)
def test_the_headline_follows_the_latest_periods(rng, change, headline, sentence, tmp_path):
    audit = audit_scores(monthly(rng, **change), "y", score="score", time="date", diagnose=True)
    assert headline in str(audit).splitlines()[0]
    assert sentence in str(audit)
    assert audit.save(tmp_path, "zh").exists()


def test_a_fall_of_the_other_model_is_not_passed_over(rng):
    table = monthly(rng, [1.4] * 6 + [0.3] * 6)
    table["challenger"] = rng.normal(size=len(table)) + 1.3 * table.y
    audit = audit_scores(table, "y", score=["score", "challenger"], time="date")
    assert '"score" has fallen' in str(audit)
    gate = audit.gate(require="auc>=0.7")
    assert (gate.passed, [drop.models for drop in gate.drops]) == (True, [["score"]])


def test_only_what_a_trained_model_reads_can_be_blamed(rng):
    from sklearn.linear_model import LogisticRegression

    table = monthly(rng, [1.4] * 9 + [0.7] * 3)
    table["unread"] = rng.normal(size=len(table)) + 5 * (table.date > 202409)
    model = LogisticRegression().fit(table[["score"]], table.y)
    audit = audit_scores(table, "y", fitted=model, time="date", period="quarter")
    found = {finding.code: finding for finding in audit.findings}
    assert (found["sample_drop"].variant, found["column_drift"].columns) == ("relation", ["unread"])


def test_periods_are_in_local_time(loans, tmp_path):
    table = loans.assign(date=loans.date.dt.tz_localize("Asia/Shanghai"))
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_parquet(tmp_path / "t.parquet")
    sizes = loans.groupby(loans.date.dt.month).size().tolist()
    audits = [
        audit_scores(t, "bad", score="risk", time="date") for t in (table, *tmp_path.glob("t.*"))
    ]
    for audit in *audits, audit_scores(table.bad, table.risk, time=table.date):
        assert [sample.rows for sample in audit.record.samples] == sizes


def test_a_year_that_may_come_first_is_not_guessed(loans, tmp_path):
    loans.assign(date=loans.date.dt.strftime("%y/%m/15")).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match="24/01/15"):
        audit_scores(tmp_path / "t.csv", "bad", score="risk", time="date")


def test_months_as_samples_keep_their_names(loans):
    table = loans.assign(month=loans.date.dt.strftime("%Y-%m"))[::-1]
    record = audit_scores(table, "bad", score="risk", sample="month", reference="2024-02").record
    assert ([s.name for s in record.samples[:2]], record.design.reference) == (
        ["2024-01", "2024-02"],
        "2024-02",
    )


def test_a_word_for_an_unknown_outcome_is_the_one_blamed(loans):
    table = loans.assign(
        bad=np.select([loans.date.dt.month > 3, loans.bad == 1], ["pending", "yes"], "no")
    )
    with pytest.raises(InputError, match=r'holds "pending".*leave those cells empty'):
        audit_scores(table, "bad", score="risk", sample="set")
