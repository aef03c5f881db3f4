"""Do 95% intervals hold the true value?"""

from functools import cache

import numpy as np
from scipy.special import expit
from scipy.stats import binom

from mlaudit import audit_scores
from mlaudit.stats import band, calibration, interval
from simulations.harness import Claim, Study, covers, grid
from simulations.learners import cross_validate
from simulations.worlds import SHAPES, world

AUCS = (0.5, 0.7, 0.85, 0.97)
_AT_THRESHOLD = ("f1", "mcc", "precision", "recall")


def auc_trial(rng, shape, auc, positives, prevalence):
    scene = world(shape, auc)
    found = interval("roc_auc", *scene.draw(rng, positives, prevalence))
    plain = np.clip(found.value + 1.959964 * found.se * np.array([-1, 1]), 0, 1)
    return {
        "covers": covers(found, scene.auc),
        "plain covers": plain[0] <= scene.auc <= plain[1],
        "width": found.high - found.low,
        "plain width": plain[1] - plain[0],
    }


@cache
def true_values(shape, auc, prevalence, recall):
    scene = world(shape, auc)
    threshold, values = scene.at_recall(recall, prevalence)
    values["average_precision"] = scene.average_precision(prevalence)
    return threshold, {key: value for key, value in values.items() if 0.1 <= value <= 0.9}


def _covered(truth, scores, threshold, values, **keywords):
    found = {
        key: interval(
            key, truth, scores >= threshold if key in _AT_THRESHOLD else scores, **keywords
        )
        for key in values
    }
    return {key: covers(one, values[key]) for key, one in found.items() if one.reason is None}


def metrics_trial(rng, shape, auc, positives, prevalence, recall, stratified):
    truth, scores = world(shape, auc).draw(rng, positives, prevalence, stratified)
    threshold, values = true_values(shape, auc, prevalence, recall)
    outcomes = _covered(truth, scores, threshold, values)
    if stratified and "recall" in values:
        outcomes["recall"] = _recall_coverage(positives, values["recall"])
    return outcomes


@cache
def _recall_coverage(positives, recall):
    """With the number of positives fixed, every outcome can be weighed, which leaves no error."""
    truth = np.ones(positives, int)
    return sum(
        binom.pmf(caught, positives, recall)
        for caught in range(positives + 1)
        if covers(interval("recall", truth, np.arange(positives) < caught), recall)
    )


def grouped_trial(rng, auc, groups, prevalence, correlation, class_by):
    group = np.repeat(np.arange(groups), rng.integers(1, 10, groups))
    if class_by == "group":
        truth = (np.arange(groups) < groups * prevalence)[group]
    else:
        truth = rng.random(len(group)) < prevalence
    shared, own = rng.standard_normal(groups)[group], rng.standard_normal(len(group))
    scene = world("binormal", auc)
    scores = scene.scores(truth, np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own)
    threshold, values = true_values("binormal", auc, prevalence, 0.7)
    outcomes = _covered(truth, scores, threshold, values | {"roc_auc": scene.auc}, groups=group)
    return outcomes | {"ungrouped": covers(interval("roc_auc", truth, scores), scene.auc)}


def weighted_trial(rng, auc, positives):
    """Negatives are sampled at a fifth of the rate and weighted up, with some noise besides."""
    scene = world("binormal", auc)
    truth, scores = scene.draw(rng, positives, 0.5, stratified=False)
    weight = np.where(truth, 1, 5) * rng.lognormal(0, 0.5, len(truth))
    threshold, values = true_values("binormal", auc, 1 / 6, 0.7)
    return _covered(truth, scores, threshold, values | {"roc_auc": scene.auc}, weight=weight)


def _forecasts(rng, rows, classes, shift):
    truth = rng.integers(classes, size=rows)
    odds = np.exp(shift * (rng.standard_normal((rows, classes)) + shift * np.eye(classes)[truth]))
    return truth, odds / odds.sum(axis=1, keepdims=True)


def _multiclass_metrics(truth, probabilities):
    keys = ("roc_auc", "average_precision", "f1", "mcc", "balanced_accuracy", "brier", "log_loss")
    hard = probabilities.argmax(axis=1)
    return {
        key: interval(
            key, truth, hard if key in ("f1", "mcc", "balanced_accuracy") else probabilities
        )
        for key in keys
    }


@cache
def _multiclass_truth(classes, shift):
    return _multiclass_metrics(*_forecasts(np.random.default_rng(0), 1_000_000, classes, shift))


def multiclass_trial(rng, classes, rows_a_class, shift):
    found = _multiclass_metrics(*_forecasts(rng, classes * rows_a_class, classes, shift))
    return {
        key: covers(one, _multiclass_truth(classes, shift)[key].value) for key, one in found.items()
    }


def many_classes_trial(rng, classes, rows_a_class, skew, right):
    """A model that knows the answer with chance ``right``, and otherwise draws a class."""
    shares = 1 / np.arange(1, classes + 1) ** skew
    shares /= shares.sum()
    truth, guess = rng.choice(classes, (2, classes * rows_a_class), p=shares)
    predicted = np.where(rng.random(len(truth)) < right, truth, guess)
    true = (right + (1 - right) * shares)[np.unique(truth)].mean()
    return {"f1": covers(interval("f1", truth, predicted), true)}


def band_trial(rng, auc, positives, prevalence, at):
    scene = world("binormal", auc)
    truth, scores = scene.draw(rng, positives, prevalence, stratified=False)
    _, fpr, tpr = scene.curve()
    precision = scene.at_recall(at, prevalence)[1]["precision"]
    outcomes = {}
    for curve, true in ("roc", np.interp(at, fpr, tpr)), ("pr", precision):
        line = band(curve, truth, scores)
        outcomes[curve] = (
            np.interp(at, line.x, line.low) <= true <= np.interp(at, line.x, line.high)
        )
    return outcomes


def calibration_trial(rng, rows, centre):
    probabilities = expit(rng.normal(centre, 1.5, rows))
    found = calibration(rng.random(rows) < probabilities, probabilities)
    return {"slope": covers(found.slope, 1), "intercept": covers(found.in_the_large, 0)}


def folds_trial(rng, rows, prevalence, auc):
    truth, fold, scores, true_auc = cross_validate(rng, rows, prevalence, auc)
    part = audit_scores(truth, scores, fold=fold).models["model 0"].cv
    return {"covers": covers(part.metrics["roc_auc"], true_auc)}


def _worst(title, keys, least=0.92):
    return [Claim(f"{title}: {key}, worst coverage", key, "min", least) for key in keys]


_SIZES = [
    (10, 0.5),
    (10, 0.02),
    (25, 0.5),
    (25, 0.1),
    (25, 0.02),
    (60, 0.2),
    (200, 0.2),
    (1000, 0.5),
]
_KEYS = ("average_precision", *_AT_THRESHOLD)
STUDIES = {
    "auc": Study(
        auc_trial,
        [
            setting | {"positives": positives, "prevalence": prevalence}
            for setting in grid(shape=SHAPES, auc=AUCS)
            for positives, prevalence in _SIZES
        ],
        4000,
        [
            Claim(
                "AUC: worst coverage",
                "covers",
                "min",
                0.92,
                where=lambda s: s["shape"] != "mixture",
            ),
            Claim(
                "AUC: worst coverage, mixture",
                "covers",
                "min",
                0.9,
                where=lambda s: s["shape"] == "mixture",
            ),
            Claim("AUC: mean coverage", "covers", "mean"),
            Claim("AUC: worst coverage of plain DeLong", "plain covers", "min"),
            Claim(
                "AUC: mean width over plain DeLong's", "width", "mean", most=1.35, per="plain width"
            ),
            *(
                Claim(
                    f"AUC: {over} width over plain DeLong's, 1,000 rows a class",
                    "width",
                    over,
                    0.95,
                    1.05,
                    lambda s: s["positives"] == 1000,
                    "plain width",
                )
                for over in ("min", "max")
            ),
        ],
    ),
    "metrics": Study(
        metrics_trial,
        [
            setting | {"positives": positives, "prevalence": prevalence, "recall": recall}
            for setting in grid(shape=SHAPES, auc=AUCS, stratified=(False, True))
            for positives, prevalence, recall in [
                (25, 0.5, 0.3),
                (25, 0.2, 0.85),
                (25, 0.02, 0.5),
                (200, 0.2, 0.7),
            ]
        ],
        3000,
        [
            *_worst("25 positives or more", _KEYS),
            *(
                Claim(f"25 positives or more: {key}, mean coverage", key, "mean", most=0.98)
                for key in _KEYS
            ),
        ],
    ),
    "groups": Study(
        grouped_trial,
        grid(
            auc=(0.7, 0.9),
            groups=(30, 100),
            prevalence=(0.2, 0.5),
            correlation=(0.3, 0.9),
            class_by=("group", "row"),
        ),
        2000,
        [
            *_worst("Grouped rows", ("roc_auc", *_KEYS)),
            Claim("Grouped rows: roc_auc if the groups were ignored", "ungrouped", "min"),
        ],
    ),
    "weights": Study(
        weighted_trial,
        grid(auc=(0.7, 0.9), positives=(40, 200)),
        2000,
        _worst("Weighted rows", ("roc_auc", *_KEYS), None),
    ),
    "many-classes": Study(
        many_classes_trial,
        grid(classes=(100, 1000), rows_a_class=(3, 10, 50), skew=(0, 1), right=(0.4, 0.8)),
        300,
        [Claim("100 or 1,000 small classes: macro F1, worst coverage", "f1", "min", least=0.92)],
    ),
    "multiclass": Study(
        multiclass_trial,
        grid(classes=(3, 10), rows_a_class=(25, 100), shift=(1.0, 2.5)),
        1000,
        _worst(
            "Multiclass", ("roc_auc", "average_precision", "f1", "mcc", "brier", "log_loss"), None
        ),
    ),
    "bands": Study(
        band_trial,
        grid(auc=(0.7, 0.9), positives=(25, 200), prevalence=(0.1, 0.5), at=(0.1, 0.5, 0.8)),
        1000,
        _worst("Pointwise band", ("roc", "pr"), None),
    ),
    "calibration": Study(
        calibration_trial,
        grid(rows=(200, 2000), centre=(-2.5, 0)),
        1000,
        _worst("Calibration", ("slope", "intercept"), None),
    ),
    "folds": Study(
        folds_trial,
        grid(rows=(100, 500, 2000), prevalence=(0.1, 0.25, 0.5), auc=AUCS),
        1000,
        [
            Claim(
                "Cross-validated AUC, 25 positives or more: worst coverage",
                "covers",
                "min",
                0.92,
                where=lambda s: s["rows"] * s["prevalence"] >= 25,
            ),
            Claim(
                "Cross-validated AUC, 10 positives: worst coverage",
                "covers",
                "min",
                where=lambda s: s["rows"] * s["prevalence"] < 25,
            ),
        ],
    ),
}
