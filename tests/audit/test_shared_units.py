"""Gaps between subgroups that share stretches of time or groups, or that are the groups."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score

import mlaudit
from mlaudit import audit_models, audit_scores, stats
from mlaudit.core import shards
from tests.helpers import assert_same, codes


def visits(shift, effect, rows=6000):
    rng = np.random.default_rng(0)
    day, site = rng.integers(360, size=rows), rng.integers(8, size=rows)
    table = pd.DataFrame({"site": site, "sex": rng.choice([*"fm"], rows)})
    table["day"] = np.datetime64("2024-01-01") + day
    table["y"] = rng.random(rows) < 0.4
    moved = {"time": 2.5 * (day / 360 - 0.5), "groups": (site - 3.5) / 3, None: 0}[effect]
    noise = rng.normal(size=rows) - 0.75
    return table.assign(score=1.5 * table.y + noise + moved - shift * (table.sex == "f"))


def worse(audit):
    return {group.level for group in audit.record.subgroups[0].groups if group.worse}


def notes(audit):
    return [finding for finding in audit.findings if finding.code == "narrow_subgroups"]


@pytest.mark.parametrize(("role", "column"), [("time", "day"), ("groups", "site")])
def test_what_moves_all_subgroups_alike_does_not_hide_a_gap(role, column, monkeypatch):
    options = {"score": "score", "by": "sex", "threshold": 0, role: column}
    assert not worse(audit_scores(visits(0, role), "y", **options))
    audit = audit_scores(visits(0.6, role), "y", **options)
    women, men = audit.record.subgroups[0].groups
    assert "recall" in women.worse and "subgroup_gap" in codes(audit)
    assert women.metrics["recall"].high > men.metrics["recall"].low
    monkeypatch.setattr(shards, "SHARD_ROWS", 1700)
    sharded = audit_scores(visits(0.6, role), "y", **options)
    assert_same(sharded.to_dict()["subgroups"], audit.to_dict()["subgroups"])


def test_a_gap_is_never_surer_than_on_independent_rows():
    half = visits(0, "groups", 2000)
    twins = pd.concat([half.assign(sex="f"), half.assign(sex="m")], ignore_index=True)
    plain, paired = (
        audit_scores(twins, "y", score="score", by="sex", groups=groups).record.subgroups[0]
        for groups in (None, "site")
    )
    for key, gap in paired.groups[0].gaps.items():
        assert gap.difference.high >= plain.groups[0].gaps[key].difference.high


def test_effects_that_run_against_each_other_are_noise():
    table = visits(0, "groups")
    opposed = table.score - 2 * (table.site - 3.5) / 3 * (table.sex == "f")
    alike, against = (
        audit_scores(table.y, score, by=table.sex, groups=table.site).record.subgroups[0].groups[0]
        for score in (table.score, opposed)
    )
    gap, own = against.gaps["recall"].difference, against.metrics["recall"]
    assert gap.high - gap.low > 2 * (own.high - own.low) and not against.worse
    assert alike.gaps["recall"].difference.high < gap.high / 3


@pytest.mark.parametrize("by", ["site", "site+sex"])
def test_the_groups_themselves_are_compared_by_their_rows(by, tmp_path):
    table = visits(0, None)
    table["score"] -= 1.0 * (table.site == 3)
    options = {"score": "score", "by": by, "threshold": 0}
    audit = audit_scores(table, "y", groups="site", **options)
    assert "3" in {level[0] for level in worse(audit)}
    alone = audit_scores(table, "y", **options)
    assert_same(audit.to_dict()["subgroups"], alone.to_dict()["subgroups"])
    overall = stats.interval("roc_auc", table.y, table.score, groups=table.site)
    assert audit.models["score"].test.metrics["roc_auc"].low == pytest.approx(overall.low)
    assert [note.variant for note in notes(audit)] == ["same"]
    assert "按各行相互独立计算" in audit.save(tmp_path, "zh").read_text(encoding="utf-8")
    assert mlaudit.load(tmp_path).to_dict() == audit.to_dict()


def test_a_column_that_is_unrelated_to_the_folds_stays_cross_fitted():
    audit = audit_scores(visits(0, None), "y", score="score", by="sex", fold="site", threshold="f1")
    assert "subgroup_threshold" not in codes(audit)


@pytest.mark.parametrize("role", ["groups", "fold"])
def test_sites_are_compared_at_one_threshold(role):
    table = visits(0, None)
    audit = audit_scores(table, "y", score="score", by="site", threshold="youden", **{role: "site"})
    cut = audit.models["score"].threshold.value
    wanted = [recall_score(rows.y, rows.score >= cut) for _, rows in table.groupby("site")]
    assert audit.subgroups().query("metric == 'recall'").value.tolist() == pytest.approx(wanted)
    assert "subgroup_threshold" in codes(audit)


@pytest.mark.parametrize("by", [["site"], ["site", "sex"]])
def test_the_caption_says_at_which_threshold_each_column_was_judged(by, tmp_path):
    audit = audit_scores(visits(0, None), "y", score="score", by=by, fold="site", threshold="f1")
    page = audit.save(tmp_path, "en").read_text(encoding="utf-8")
    caption = page.partition("A figure is marked as worse only")[2].partition("</p>")[0]
    printed, _, rest = caption.partition("were all judged at the printed threshold")
    assert "site" in printed and "sex" not in printed
    assert ("chosen on other rows" in caption) == ("sex" in rest) == ("sex" in by)


def test_with_several_labels_sites_are_compared_at_each_labels_threshold():
    table = visits(0, None)
    truth, scores = np.c_[table.y, ~table.y], np.c_[table.score, -table.score]
    audit = audit_scores(truth, scores, by=table.site, groups=table.site, threshold="f1")
    (model,) = audit.models.values()
    flagged, first = scores >= [t.value for t in model.label_thresholds], table.site == 0
    found = audit.record.subgroups[0].groups[0].metrics["recall"].value
    assert found == pytest.approx(recall_score(truth[first], flagged[first], average="macro"))


def test_fitted_models_and_time_order_compare_the_groups_too():
    table = visits(0, None)
    table["score"] = table.score.where(table.site != 3, -table.score)
    options = {"by": "site", "groups": "site"}
    fitted = audit_models(
        table[["y", "score", "site"]], "y", models="logistic", cv=4, test_size=0, jobs=1, **options
    )
    assert "3" in worse(fitted) & worse(
        audit_scores(table, "y", score="score", time="day", **options)
    )


def test_a_subgroup_of_one_site_is_not_blamed_and_the_audit_says_why():
    table = visits(0, "groups")
    table["region"] = np.where(table.site == 0, "north", "south")
    audit = audit_scores(table, "y", score="score", by="region", groups="site")
    assert not worse(audit) and '"north"' in str(*notes(audit))
    assert not notes(audit_scores(table, "y", score="score", by="sex", groups="site"))
