"""Named groups and slices, against fairlearn, direct calculations and planted faults."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_score, recall_score, roc_auc_score

import mlaudit
from mlaudit import InputError, audit_models, audit_scores
from mlaudit.cli import main
from mlaudit.core import shards
from tests.helpers import assert_same, codes


def people(rows=6000, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "sex": rng.choice(["f", "m"], rows),
            "region": rng.choice(["east", "north", "south", "west"], rows),
            "age": rng.integers(18, 86, rows),
            "x": rng.normal(size=rows),
            "weight": rng.integers(1, 4, rows),
        }
    )
    table["risk"] = expit(2 * table.x - 0.3)
    table["y"] = (rng.random(rows) < table.risk).astype(int)
    # This one scores the women lower.
    return table.assign(biased=expit(2 * table.x - 0.3 - 1.2 * (table.sex == "f")))


@pytest.fixture(scope="module")
def table():
    return people()


def named(audit):
    gaps = (finding for finding in audit.findings if finding.code == "subgroup_gap")
    return [(finding.evidence["level"], finding.evidence["metric"]) for finding in gaps]


@pytest.mark.parametrize("weight", [None, "weight"])
def test_rates_and_ratios_match_fairlearn(table, weight):
    fair = pytest.importorskip("fairlearn.metrics")
    rates = {
        "selection_rate": fair.selection_rate,
        "recall": recall_score,
        "false_positive_rate": fair.false_positive_rate,
        "precision": precision_score,
    }
    theirs = fair.MetricFrame(
        metrics=rates,
        y_true=table.y,
        y_pred=(table.biased >= 0.5).astype(int),
        sensitive_features=table[["sex", "region"]],
        sample_params=weight and {key: {"sample_weight": table[weight]} for key in rates},
    )
    audit = audit_scores(table, "y", score="biased", by="sex+region", weight=weight)
    for key in rates:
        own = audit.subgroups().query("metric == @key")
        assert own.level.tolist() == [" + ".join(level) for level in theirs.by_group.index]
        assert own.value.tolist() == pytest.approx(theirs.by_group[key].tolist())
        assert own.ratio.min() == pytest.approx(theirs.ratio()[key])
        assert ((own.ratio_low <= own.ratio) & (own.ratio <= own.ratio_high)).all()


def test_the_other_groups_rate_is_that_of_their_rows(table):
    shifted = table.assign(y=table.y.where(table.region != "east", table.y * (table.age > 70)))
    shifted.loc[:19, "region"] = "tiny"
    found = audit_scores(shifted, "y", score="biased", by="region").subgroups()
    found, rest = (
        found.query("level == 'west'").set_index("metric"),
        shifted.query("region != 'west'"),
    )
    flagged = rest.biased >= 0.5
    wanted = {
        "recall": recall_score(rest.y, flagged),
        "precision": precision_score(rest.y, flagged),
        "false_positive_rate": flagged[rest.y == 0].mean(),
        "observed_over_expected": rest.y.sum() / rest.biased.sum(),
    }
    assert (found.value - found.gap)[list(wanted)].to_dict() == pytest.approx(wanted)


def test_the_finding_names_the_group_the_way_and_the_size(table, tmp_path):
    audit = audit_scores(table, "y", score="biased", by=["sex", "region"])
    assert named(audit)[0] == ("f", "recall")
    assert all(f.columns == ["sex"] for f in audit.findings if f.code == "subgroup_gap")
    women, men = (rows for _, rows in table.groupby("sex"))
    rates = [f"{recall_score(rows.y, rows.biased >= 0.5):.1%}" for rows in (women, men)]
    folder = audit.save(tmp_path, "en").parent
    text = (folder / "report.md").read_text(encoding="utf-8")
    assert "catches {} of the positives, against {} in".format(*rates) in text
    assert "under 0.8" in text and "no legal finding" in text
    assert "subgroup_gap" not in codes(audit_scores(table, "y", score="risk", by=["sex", "region"]))


def test_sites_whose_probabilities_are_off(rng):
    site, risk = np.repeat([*"abc"], 1500), rng.uniform(0.05, 0.45, 4500)
    y = rng.random(4500) < risk * np.repeat([0.6, 1.0, 1.4], 1500)
    audit = audit_scores(y, risk, by={"site": site})
    found = {f.evidence["level"]: f.variant for f in audit.findings if f.code == "subgroup_gap"}
    assert found == {"a": "overstated", "c": "understated"}


def test_what_would_puzzle_a_reader_is_explained(rng, table, tmp_path):
    tier = rng.integers(3, size=9000)
    risk = 2 * (tier - 1) + rng.normal(size=9000)
    puzzling = audit_scores(risk > rng.logistic(size=9000), risk, by=tier)
    plain = audit_scores(table, "y", score="risk", by="sex")
    for audit in puzzling, plain:
        page = audit.save(tmp_path, "en").read_text(encoding="utf-8")
        for words in "telling the groups apart", "only a perfect model":
            assert (words in page) == (audit is puzzling)
    assert "roc_auc" not in [
        key for group in puzzling.record.subgroups[0].groups for key in group.worse
    ]


def test_real_tables_name_the_right_groups(shared):
    data, quick = shared / "data", {"models": "logistic", "cv": 2, "jobs": 1}
    compas = audit_scores(
        data / "outputs/compas.csv",
        "two_year_recid",
        score="decile_score",
        threshold=5,
        by="race",
    )
    assert named(compas)[0] == ("African-American", "false_positive_rate")
    adult = data / "tables/adult_with_header.data"
    adult = audit_models(adult, "target", positive=">50K", by="sex", **quick)
    assert named(adult)[0] == ("Female", "selection_rate")
    telco = audit_models(data / "tables/telco_churn.csv", "Churn", by="Contract", **quick)
    assert named(telco)[0] == ("One year", "recall")
    assert "Two year" in dict(named(telco))


def test_every_way_to_ask_for_an_intersection(table, tmp_path):
    table.rename(columns={"sex": "CD4+"}).assign(**{"a+b": table.sex}).to_csv(tmp_path / "t.csv")
    sizes = table.groupby(["sex", "region"]).size().tolist()
    for audit in (
        audit_scores(table, "y", score="risk", by=[("sex", "region")]),
        audit_scores(table.y, table.risk, by=[(table.sex, table.region)]),
        audit_scores(tmp_path / "t.csv", "y", score="risk", by="CD4++Region"),
        audit_scores(tmp_path / "t.csv", "y", score="risk", by="a+b+region"),
    ):
        (breakdown,) = audit.record.subgroups
        assert [group.rows for group in breakdown.groups] == sizes
    literal = audit_scores(tmp_path / "t.csv", "y", score="risk", by="a+b")
    assert [group.level for group in literal.record.subgroups[0].groups] == ["f", "m"]
    with pytest.raises(InputError, match="regoin"):
        audit_scores(tmp_path / "t.csv", "y", score="risk", by="age+regoin")


@pytest.mark.parametrize(
    ("name", "values", "first", "count"),
    [
        ("hospital", range(1, 15), "1", 14),
        ("store", range(101, 161), "101", 60),
        ("v7", range(1, 15), "1", 14),
        ("cohort", [100 * y + m for y in (2021, 2022, 2023) for m in range(1, 13)], "202101", 36),
        ("age", range(20, 40), "20 – 24", 4),
        ("amount", range(0, 6000, 100), "0 – 1400", 4),
        ("month", ["2023-10", "2023-11", "2023-12"], "2023-10", 3),
        ("seen", pd.date_range("2023-01-05", "2023-12-20").astype(str), "2023-01", 12),
        ("seen", pd.date_range("2023-01-05", "2023-12-20").strftime("%Y%m%d"), "2023-01", 12),
    ],
)
def test_codes_stay_levels_and_quantities_are_binned(table, tmp_path, name, values, first, count):
    rows = table[["y", "risk"]].assign(**{name: np.resize(list(values), len(table))})
    rows.to_csv(tmp_path / "t.csv", index=False)
    groups = audit_scores(tmp_path / "t.csv", "y", score="risk", by=name).record.subgroups[0].groups
    assert (groups[0].level, len(groups)) == (first, count)


def test_any_models_table_and_the_gate_in_each_group(table, tmp_path, capsys):
    audit = audit_scores(table, "y", score=["risk", "biased"], by="sex")
    folder = audit.save(tmp_path, "en").parent
    assert '"biased" by "sex"' in (folder / "report.md").read_text(encoding="utf-8")
    loaded, women = mlaudit.load(folder), table.query("sex == 'f'")
    assert set(loaded.subgroups()["model"]) == {"risk"}
    recall = loaded.subgroups("biased").filter(level="f", metric="recall")["value"].item()
    assert recall == pytest.approx(recall_score(women.y, women.biased >= 0.5))
    demand = ["gate", str(folder), "--require", "recall>=0.55"]
    assert main([*demand, "--model", "biased"]) == 0
    assert main([*demand, "--model", "risk", "--each", "sex"]) == 0
    assert main([*demand, "--model", "biased", "--each", "sex"]) == 1
    assert 'Failed: recall >= 0.55, where "sex" is "f"' in capsys.readouterr().out
    assert main([*demand, "--each", "region"]) == 2
    rival = loaded.gate(model="biased", against="risk", margin=0.05, each="sex")
    earlier = loaded.gate(baseline=loaded, margin=0.05, each="sex")
    assert [(c.level, c.outcome) for g in (rival, earlier) for c in g.checks] == [
        ("f", "passed"),
        ("m", "passed"),
    ] * 2


def broken(table, seed=1):
    inside = (table.region == "south") & (table.age < 40)
    shuffled = np.random.default_rng(seed).permutation(table.risk)
    return table.drop(columns="biased").assign(risk=table.risk.where(~inside, shuffled))


def test_a_slice_is_a_rule_that_picks_its_rows(table, tmp_path):
    rows = broken(table)
    audit = audit_scores(rows, "y", score="risk", diagnose=True)
    (found,) = audit.slices().itertuples()
    inside = rows.eval(found.rule.replace("= south", "== 'south'"))
    assert (found.columns, found.rows, found.metric) == (["region", "age"], inside.sum(), "roc_auc")
    assert 36 <= rows.age[inside].max() <= 42
    assert found.low < roc_auc_score(rows.y[inside], rows.risk[inside]) < found.high
    assert found.rest == pytest.approx(roc_auc_score(rows.y[~inside], rows.risk[~inside]), abs=0.02)
    assert "region = south 且 age" in audit.save(tmp_path, "zh").read_text(encoding="utf-8")
    assert mlaudit.load(tmp_path).to_dict() == audit.to_dict()
    assert audit_scores(rows, "y", score="risk").record.slices is None


def test_a_slice_that_is_only_harder_is_no_failure(table, rng):
    risk = table.risk.where(table.region != "south", expit(0.2 * table.x))
    rows = table.drop(columns="biased").assign(risk=risk, y=rng.random(len(table)) < risk)
    assert audit_scores(rows, "y", score="risk", diagnose=True).record.slices == []


@pytest.mark.parametrize("noise", [0.3, 0.6])
def test_a_band_of_another_score_is_not_blamed_for_its_low_auc(rng, noise):
    logit = 1.2 * rng.normal(size=40_000) - 2
    rows = pd.DataFrame({"points": np.round(560 - 29 * logit)})
    rows["y"] = rng.random(len(rows)) < expit(logit)
    rows["risk"] = expit(logit + noise * rng.normal(size=len(rows)))
    slices = audit_scores(rows, "y", score="risk", diagnose=True).record.slices
    assert "roc_auc" not in [found.metric for found in slices]


def test_a_band_in_which_the_scores_are_useless_is_found(table, rng):
    inside = table.age.between(35, 49)
    risk = table.risk.where(~inside, rng.permutation(table.risk))
    rows = table.drop(columns="biased").assign(risk=risk)
    found = audit_scores(rows, "y", score="risk", diagnose=True).record.slices[0]
    assert ({*found.columns}, found.metric) == ({"age"}, "roc_auc")


def test_no_rule_uses_an_identifier_or_a_person(table):
    rows = broken(table)
    side = np.where((rows.region == "south") & (rows.age < 40), 0, 1 + rows.index % 9)
    columns = {
        "customer_id": side,
        "agent_name": [f"Li {n}" for n in side],
        "to": [f"a{n}@b.cn" for n in side],
    }
    audit = audit_scores(rows.assign(**columns), "y", score="risk", diagnose=True)
    assert [found.columns for found in audit.record.slices] == [["region", "age"]]


def test_models_and_trained_models_are_searched_by_default(table, rng):
    sign = np.where(table.region == "south", -1, 1)
    rows = table[["region", "age", "x"]].assign(
        y=rng.random(len(table)) < expit(2 * sign * table.x)
    )
    trained = LogisticRegression().fit(rows[["x"]], rows.y)
    for audit in (
        audit_models(rows, "y", models="logistic", cv=2, jobs=1),
        audit_scores(rows, "y", fitted=trained),
    ):
        assert audit.slices().rule.tolist()[:1] == ["region = south"]
        assert "weak_slice" in codes(audit)


def test_slices_of_many_classes_and_of_hard_labels(table, rng):
    logits = 2 * rng.normal(size=(len(table), 3))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    y = np.where(table.region == "west", rng.integers(0, 3, len(y)), y)
    rows = table[["region", "age"]].assign(y=y)
    shares = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    for given, variant in (
        ({"proba": shares}, "accuracy"),
        ({"pred": logits.argmax(1)}, "hard_labels"),
    ):
        audit = audit_scores(rows, "y", diagnose=True, **given)
        found = [(f.evidence["rule"], f.variant) for f in audit.findings if f.code == "weak_slice"]
        assert found == [("region = west", variant)]


def test_the_same_in_shards_and_on_a_cluster(table, monkeypatch, cluster_client):
    dask = pytest.importorskip("dask.dataframe")
    rows, options = broken(table), {"score": "risk", "diagnose": True, "by": [("sex", "weight")]}
    wanted = audit_scores(rows, "y", **options).to_dict()
    monkeypatch.setattr(shards, "SHARD_ROWS", 700)
    monkeypatch.setattr("mlaudit.execution.cluster.partitions.FEWEST_ROWS_A_PIECE", 3000)
    far = audit_scores(dask.from_pandas(rows, 2), "y", client=cluster_client, **options)
    for found in audit_scores(rows, "y", **options), far:
        for field in "subgroups", "slices":
            assert_same(found.to_dict()[field], wanted[field])


def test_a_code_is_searched_as_levels_and_a_person_never(table, rng):
    hospital, person = rng.integers(1, 15, len(table)), table.index % 8
    risk = table.risk.where(hospital != 7, rng.permutation(table.risk))
    rows = table[["y", "age"]].assign(hospital=hospital, risk=risk)
    assert audit_scores(rows, "y", score="risk", diagnose=True).slices().rule.tolist() == [
        "hospital = 7"
    ]
    rows = table[["y", "age"]].assign(risk=table.risk.where(person != 3, 1 - table.risk))
    rows = rows.assign(patient=[f"Ann {n}" for n in person], phone=13_800_000_000 + 1111 * person)
    assert audit_scores(rows, "y", score="risk", diagnose=True).record.slices == []
    with pytest.raises(InputError, match="name people"):
        audit_scores(
            table.y,
            table.risk,
            by={"patient_name": [f"Ann {n % 150}" if n < 450 else "x" for n in table.index]},
        )


def test_a_fallback_score_is_reported_once_and_whole(table, rng):
    gap = rng.random(len(table)) < 0.15
    rows = table[["y", "x", "age"]].assign(bmi=np.where(gap, np.nan, 25.0 + table.weight))
    audit = audit_scores(
        rows.assign(risk=table.risk.where(~gap, 0.45)), "y", score="risk", diagnose=True
    )
    assert audit.slices()[["rule", "rows", "value"]].to_numpy().tolist() == [
        ["bmi is missing", gap.sum(), 0.5]
    ]


def test_far_more_events_than_the_few_expected_are_a_finding(rng):
    site = np.repeat([*"ab"], [150, 3000])
    y = rng.random(len(site)) < np.where(site == "a", 0.3, 0.05)
    assert ("a", "observed_over_expected") in named(
        audit_scores(y, rng.uniform(0.02, 0.08, len(y)), by=site)
    )


def test_a_group_that_the_holdout_lacks_cannot_pass(table):
    rows = table[["y", "x", "region"]]
    audit = audit_models(
        rows[:3000],
        "y",
        test=rows[3000:].query("region != 'east'"),
        by="region",
        models="logistic",
        cv=2,
    )
    gate = audit.gate(require="auc>=0.6", each="region")
    assert [(c.level, c.reason) for c in gate.checks if c.outcome != "passed"] == [
        ("east", "absent_group")
    ]
