"""Agreement with R's pROC, on samples and values that proc/make_reference.R wrote."""

import json
from pathlib import Path

import pytest

from mlaudit import audit_scores, stats

SAMPLES = json.loads((Path(__file__).parent / "proc/reference.json").read_text())["samples"]


def close(value):
    return pytest.approx(value, rel=1e-9, abs=1e-12)


@pytest.fixture(params=[f"{name}-{marker}" for name in SAMPLES for marker in "ab"])
def marker(request):
    """The classes, one marker's scores, and pROC's values for them."""
    name, column = request.param.split("-")
    sample = SAMPLES[name]
    return sample["y"], sample[column], sample["markers"][column]


def test_auc_and_delongs_variance_and_interval(marker):
    y, scores, expected = marker
    for percent in 95, 80:
        found = stats.interval("roc_auc", y, scores, method="delong", level=percent / 100)
        assert (found.value, found.se**2) == close((expected["auc"], expected["variance"]))
        assert [found.low, found.high] == close(expected[f"interval_{percent}"])


def test_partial_auc(marker):
    y, scores, expected = marker
    for area in expected["partial"]:
        for kind in "raw", "standardized":
            settings = {"max_fpr": area["max_fpr"], "standardized": kind == "standardized"}
            found = stats.interval("partial_auc", y, scores, replicates=20, **settings)
            assert found.value == close(area[kind])


def test_youdens_threshold(marker):
    y, scores, expected = marker
    found = stats.best_threshold("youden", y, scores)
    # pROC lists all that are equally good; mlaudit takes the highest that flags any row.
    best = [point for point in expected["youden"] if point["threshold"] != "Inf"][-1]
    rates = found.tp / (found.tp + found.fn), found.tn / (found.tn + found.fp)
    assert rates == close((best["sensitivity"], best["specificity"]))
    assert found.midpoint == close(max(float(best["threshold"]), min(scores)))  # pROC has -Inf


def test_sensitivity_at_a_specificity(marker):
    """pROC interpolates across a score that both classes share, where no threshold can cut.

    mlaudit gives the best of pROC's own points, which is the same when there is no such tie.
    """
    y, scores, expected = marker
    tied = len(set(zip(y, scores, strict=True))) > len(set(scores))
    for point in expected["sensitivity"]:
        settings = {"specificity": point["specificity"], "replicates": 20}
        found = stats.interval("sensitivity_at_specificity", y, scores, **settings)
        assert found.value == close(point["best_point"])
        if tied:
            assert found.value <= point["interpolated"] + 1e-12
        else:
            assert found.value == close(point["interpolated"])


@pytest.mark.parametrize("name", SAMPLES)
def test_paired_delong(name):
    y, a, b, expected = (SAMPLES[name][key] for key in ("y", "a", "b", "paired"))
    found = stats.compare("roc_auc", y, a, b)
    assert (found.statistic, found.p_value) == close((expected["statistic"], expected["p"]))
    assert [found.difference.low, found.difference.high] == close(expected["interval"])


@pytest.mark.parametrize("name", SAMPLES)
def test_unpaired_delong(name):
    first, expected = SAMPLES[name], SAMPLES[name]["unpaired"]
    second = SAMPLES[expected["other"]]
    found = stats.compare_unpaired("roc_auc", first["y"], first["a"], second["y"], second["b"])
    assert [found.statistic, found.df, found.p_value] == close(
        [expected[key] for key in ("statistic", "df", "p")]
    )


@pytest.mark.parametrize("name", SAMPLES)
def test_an_audit_has_the_same_figures(name):
    sample = SAMPLES[name]
    scores = {column: sample[column] for column in "ab"}
    record = audit_scores(sample["y"], score=scores, metric="roc_auc").record
    for column, expected in sample["markers"].items():
        auc = record.models[column].test.metrics["roc_auc"]
        assert (auc.value, auc.se**2) == close((expected["auc"], expected["variance"]))
    assert record.comparisons[0].p_value == close(sample["paired"]["p"])
