"""The values that R's pROC, yardstick and ROCR give, through the public interface."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

from mlaudit import stats
from tests.helpers import run_json

FILES = ("asah", "two_class_example", "pathology", "rocr_hiv", "hpc_cv")


def close(value):
    return pytest.approx(value, rel=1e-9, abs=1e-12)


def load(shared, name):
    reference = json.loads((shared / f"data/reference/{name}.json").read_text())
    path = shared / "data/predictions" / reference["file"]
    return reference, pl.read_csv(path, infer_schema_length=None), path


def markers(shared, name):
    """Each score column, as (is positive, scores, expected values)."""
    reference, table, _ = load(shared, name)
    truth = table[reference["label_column"]].to_numpy()
    for label, expected in reference.get("scores_one_vs_rest", {}).items():
        yield truth == label, table[label].to_numpy(), expected
    for side in filter(None, (reference, reference.get("other_positive_class"))):
        for column, expected in side.get("scores", {}).items():
            scores = table[column]
            scores = scores.replace_strict(expected["coding"]) if "coding" in expected else scores
            yield truth == side["positive_class"], scores.to_numpy(), expected


@pytest.mark.parametrize("name", FILES)
def test_areas_and_youden(shared, name):
    for y, scores, expected in markers(shared, name):
        auc = stats.interval("roc_auc", y, scores, method="delong")
        assert (auc.value, auc.se**2) == close((expected["auc"], expected["delong_variance"]))
        assert [auc.low, auc.high] == close(expected["delong_wald_ci95"])
        precision = stats.interval("average_precision", y, scores)
        assert precision.value == close(expected["average_precision"])
        for limit in 0.1, 0.2:
            for kind, value in expected[f"partial_auc_fpr_0_{limit}"].items():
                settings = {"max_fpr": limit, "standardized": kind == "mcclish", "replicates": 20}
                assert stats.interval("partial_auc", y, scores, **settings).value == close(value)
        best = stats.best_threshold("youden", y, scores)
        assert {
            "threshold_midpoint": best.midpoint,
            "threshold_observed": best.threshold,
            "sensitivity": best.tp / (best.tp + best.fn),
            "specificity": best.tn / (best.tn + best.fp),
        } == close(expected["youden_best"][0])


@pytest.mark.parametrize("name", ["two_class_example", "pathology", "rocr_hiv"])
def test_intervals_of_proportions(shared, name):
    for y, scores, expected in markers(shared, name):
        at = expected["at_threshold"]
        for key in "recall", "precision":
            for method, bounds in at[f"{key}_ci95"].items():
                found = stats.interval(key, y, scores, threshold=at["threshold"], method=method)
                assert [found.low, found.high] == close(bounds)


def test_calibration(shared):
    for y, scores, expected in markers(shared, "two_class_example"):
        found = stats.calibration(y, scores)
        assert {
            "intercept": found.intercept.value,
            "slope": found.slope.value,
            "intercept_slope_fixed_at_1": found.in_the_large.value,
        } == close(expected["calibration"])


@pytest.mark.parametrize("name", ["asah", "rocr_hiv"])
def test_paired_tests(shared, name):
    reference, table, _ = load(shared, name)
    y, positive = table[reference["label_column"]], reference["positive_class"]
    for pair in reference["pairs"]:
        scores = table[pair["a"]], table[pair["b"]]
        found = stats.compare("roc_auc", y, *scores, positive=positive)
        gap = found.difference
        assert (gap.value, found.statistic) == close((pair["auc_difference"], pair["delong_z"]))
        assert found.p_value == pytest.approx(pair["delong_p"], rel=1e-9, abs=0)
        assert [gap.low, gap.high] == close(pair["delong_difference_ci95"])
        if exact := pair.get("mcnemar"):
            found = stats.compare("accuracy", y, *scores, threshold=exact["threshold"])
            assert found.discordant == (exact["only_a_correct"], exact["only_b_correct"])
            assert found.p_value == close(exact["exact_p"])


def test_unpaired_delong(shared):
    reference, table, _ = load(shared, "asah")
    expected = reference["unpaired_delong"]
    sides = [table.filter(gender=expected[side]["group"])["outcome", "s100b"] for side in "ab"]
    for side, rows in zip("ab", sides, strict=True):
        auc = stats.interval("roc_auc", *rows, positive="Poor")
        assert [auc.value, auc.se**2] == close(
            [expected[side][k] for k in ("auc", "delong_variance")]
        )
    found = stats.compare_unpaired("roc_auc", *sides[0], *sides[1], positive="Poor")
    normal = 2 * norm.sf(abs(found.statistic))
    assert [found.statistic, found.df, found.p_value, normal] == close(
        [expected[key] for key in ("statistic", "df", "p", "p_normal")]
    )


@pytest.mark.parametrize("name", FILES[:4])
def test_the_command_on_binary_files(shared, capsys, name):
    reference, _, path = load(shared, name)
    for side in filter(None, (reference, reference.get("other_positive_class"))):
        flag = "--pred" if name == "pathology" else "--score"
        audit = run_json(
            capsys, "scores", path, "--label", reference["label_column"],
            "--positive", side["positive_class"],
            *(word for column in side["scores"] for word in (flag, column)),
        )  # fmt: skip
        assert audit["task"]["rows"] == reference["n"]
        for column, expected in side["scores"].items():
            part = audit["models"][column]["test"]
            values = {key: found["value"] for key, found in part["metrics"].items()}
            (values["tn"], values["fp"]), (values["fn"], values["tp"]) = part["confusion"]
            values["auc"] = values["balanced_accuracy" if flag == "--pred" else "roc_auc"]
            expected = expected | expected.get("at_threshold", {})
            keys = [key for key in expected if values.get(key) is not None]
            assert len(keys) >= 2
            assert [values[key] for key in keys] == close([expected[key] for key in keys])


def test_the_command_on_folds(shared, capsys):
    reference, _, path = load(shared, "rocr_hiv")
    flags = "--label", "label", "--score", "svm", "--score", "nn", "--fold", "fold"
    audit = run_json(capsys, "scores", path, *flags)
    for name, expected in reference["scores"].items():
        part = audit["models"][name]["cv"]
        assert part["folds"]["roc_auc"] == close(expected["auc_by_fold"])
        assert part["metrics"]["roc_auc"]["value"] == close(np.mean(expected["auc_by_fold"]))
    assert audit["verdict"] | {"status": "winner", "best": "svm", "basis": "cv"} == audit["verdict"]


def test_the_command_on_many_classes(shared, capsys):
    reference, _, path = load(shared, "hpc_cv")
    flags = "--label", "obs", "--pred", "m=pred", "--proba", "m=VF,F,M,L"
    audit = run_json(capsys, "scores", path, *flags)
    part, classes = audit["models"]["m"]["test"], audit["task"]["classes"]
    order = [classes.index(label) for label in reference["classes"]]
    counts = np.array(part["confusion"])[np.ix_(order, order)]
    assert counts.tolist() == reference["confusion_matrix"]["counts"]
    expected = reference["macro"] | {"roc_auc": reference["auc_ovr_macro"]}
    expected |= {key: reference[key] for key in ("accuracy", "mcc", "kappa", "log_loss")}
    assert {key: part["metrics"][key]["value"] for key in expected} == close(expected)
    for label, row in zip(classes, part["per_class"], strict=True):
        own = reference["scores_one_vs_rest"][label]
        assert [row["roc_auc"]["value"], row["roc_auc"]["se"] ** 2] == close(
            [own["auc"], own["delong_variance"]]
        )
