import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from mlaudit import audit_models, audit_scores
from tests.helpers import codes, draw

TRUTH, SCORES, _ = draw(2000)
CASES = {
    "inverted_scores": lambda: audit_scores(TRUTH, -SCORES),
    "hard_labels": lambda: audit_scores(TRUTH, (SCORES > 0.5) * 1),
    "miscalibrated": lambda: audit_scores(TRUTH, SCORES**3),
    "rare_class": lambda: audit_scores(TRUTH[:20], SCORES[:20]),
    "imbalance": lambda: audit_scores(*draw(2000, prevalence=0.03)[:2]),
    "groups_cross_folds": lambda: audit_scores(
        TRUTH, SCORES, fold=np.arange(2000) % 5, groups=np.arange(2000) // 4
    ),
}


def test_a_sound_model_draws_no_finding():
    assert codes(audit_scores(TRUTH, SCORES, by={"half": np.arange(2000) % 2})) == []


@pytest.mark.parametrize("code", CASES)
def test_each_fault_is_found_and_worded(code):
    (finding,) = (found for found in CASES[code]().findings if found.code == code)
    for part in "title", "text", "remedy":
        assert finding.words(part).render("en") != finding.words(part).render("zh")


def test_scores_are_never_altered():
    found = CASES["inverted_scores"]().models["model"].test.metrics["roc_auc"]
    assert found.value == pytest.approx(1 - roc_auc_score(TRUTH, SCORES))


def test_subgroups():
    site = np.array(["north", "south", "east", None], dtype=object)[np.arange(2000) % 4]
    site[:10] = "tiny"
    east = site == "east"
    scores = np.where(east, SCORES[::-1], SCORES)
    audit = audit_scores(TRUTH, scores, by={"site": site, "age": np.arange(2000) // 20})
    sites, ages = audit.record.subgroups
    groups = {group.level: group for group in sites.groups}
    assert list(groups) == ["east", "north", "south", "tiny", None]
    assert groups["tiny"].small and groups["tiny"].gap is None
    inside = [site == level for level in ("east", "north", "south", None)]
    own, *others = (roc_auc_score(TRUTH[rows], scores[rows]) for rows in inside)
    gap = own - np.average(others, weights=np.sum(inside[1:], axis=1))
    assert groups["east"].gap.difference.value == pytest.approx(gap)
    assert [f.evidence["level"] for f in audit.findings if f.code == "subgroup_gap"] == ["east"]
    assert [(g.level, g.rows) for g in ages.groups] == [
        ("0 – 24", 500), ("25 – 49", 500), ("50 – 74", 500), ("75 – 99", 500),
    ]  # fmt: skip


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("test_size", [0, 0.3])
def test_following_the_class_shares_over_time_is_no_skill(seed, test_size):
    random = np.random.default_rng(seed)
    time = np.arange(1500)
    # "fog" takes over from "rain", and "snow" ends early.
    y = np.where(random.random(1500) < time / 1500, "fog", "rain")
    y = np.where(random.random(1500) < 0.4 - time / 1500, "snow", y)
    options = {"time": time, "cv": 4, "test_size": test_size, "models": "logistic", "jobs": 1}
    noise = random.normal(size=(1500, 1))
    audit = audit_models(noise, y, **options)
    assert audit.models["logistic"].cv.metrics["roc_auc"].value > 0.65
    assert (audit.verdict.status, audit.verdict.skilled) == ("no_skill", [])
    assert not audit.gate(model="logistic", require="roc_auc>=0.5")
    assert "guessing gets" not in str(audit)
    assert audit_models(noise + (y == "fog")[:, None], y, **options).verdict.status == "single"


def test_one_easy_group_does_not_make_the_others_served_worse():
    random = np.random.default_rng(0)
    y, by = np.arange(3000) % 2, np.repeat(["north", *"abcdefghijklmn"], 200)
    score = y * np.where(np.arange(3000) < 200, 4, 1) + np.tile(random.normal(size=200), 15)
    audit = audit_scores(y, score, by={"region": by.tolist()})
    assert "subgroup_gap" not in codes(audit)
    assert audit.subgroups().filter(level="north", metric="roc_auc")["gap_low"].item() > 0
