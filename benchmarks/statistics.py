"""Intervals, the bootstrap and ``audit_scores``, against peers that give less."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import rapidstats
from sklearn import metrics as sk

from benchmarks.data import two_models
from benchmarks.harness import race
from mlaudit import audit_scores, stats


def bootstraps(rows, prevalence):
    truth, scores, _ = two_models(rows, prevalence)
    peer, flagged = rapidstats.Bootstrap(iterations=1000, method="percentile", seed=0), scores > 0.3
    theirs = {
        "roc_auc": lambda: peer.roc_auc(truth, scores),
        "average_precision": lambda: peer.average_precision(truth, scores),
        "f1": lambda: peer.confusion_matrix(truth, flagged),
    }
    return [
        race(
            f"1,000 replicates of {key}, {rows:,} rows, {prevalence:.0%} positive",
            partial(
                stats.interval, key, truth, flagged if key == "f1" else scores, method="bootstrap"
            ),
            {"rapidstats": call},
            8,
            least=1 if rows > 1000 else 3,
        )
        for key, call in theirs.items()
    ]


def intervals(prevalence):
    truth, scores, other = two_models(1_000_000, prevalence)
    bare = {"scikit-learn, one bare AUC": lambda: sk.roc_auc_score(truth, scores)}
    size = f"1M rows, {prevalence:.0%} positive"
    return [
        race(f"AUC interval, {size}", lambda: stats.interval("roc_auc", truth, scores), bare, 5),
        race(
            f"Paired DeLong, {size}", lambda: stats.compare("roc_auc", truth, scores, other), bare
        ),
        race(
            f"Youden's threshold, {size}",
            lambda: stats.best_threshold("youden", truth, scores),
            bare,
        ),
        race(f"ROC band, {size}", lambda: stats.band("roc", truth, scores), bare),
        race(f"Calibration, {size}", lambda: stats.calibration(truth, scores), bare),
    ]


def point_values(truth, scores, weight=None):
    """What an audit's point values and curves take with scikit-learn."""
    weighing = {"sample_weight": weight}
    if np.ndim(scores) == 1:
        predicted, each = np.asarray(scores) >= 0.5, [(truth, scores)]
    else:
        predicted = scores.argmax(axis=1)
        each = [(truth == code, column) for code, column in enumerate(scores.T)]
    ranking = sk.roc_auc_score, sk.average_precision_score, sk.roc_curve, sk.precision_recall_curve
    for pair in each:
        for function in ranking:
            function(*pair, **weighing)
    sk.precision_recall_fscore_support(truth, predicted, zero_division=0, **weighing)
    for function in (
        sk.confusion_matrix,
        sk.accuracy_score,
        sk.balanced_accuracy_score,
        sk.matthews_corrcoef,
        sk.cohen_kappa_score,
    ):
        function(truth, predicted, **weighing)
    sk.brier_score_loss(truth, scores, **weighing)
    sk.log_loss(truth, scores, **weighing)


def audit(rows, kind):
    rng = np.random.default_rng(1)
    truth, *scores = two_models(rows)
    keywords = {}
    if kind == "20 models":
        scores = [two_models(rows, seed=seed)[1] / 2 + scores[0] / 2 for seed in range(20)]
    elif kind.endswith("classes"):
        count = int(kind.split()[0].replace(",", ""))
        truth = np.arange(rows) % count
        odds = np.exp(rng.standard_normal((2, rows, count)) + 2 * np.eye(count)[truth])
        scores = list(odds / odds.sum(axis=-1, keepdims=True))
    elif kind in SHAPES:
        scores = [SHAPES[kind](column) for column in scores]
    elif kind in ("lists", "pandas", "polars"):
        wrap = {"lists": np.ndarray.tolist, "pandas": pd.Series, "polars": pl.Series}[kind]
        truth, *scores = map(wrap, (truth, *scores))
    elif kind != "plain":
        keywords = {
            "weights": {"weight": rng.random(rows) + 0.1},
            "groups": {"groups": rng.integers(rows // 5, size=rows)},
            "10 subgroups": {"by": {"site": rng.integers(10, size=rows)}},
            "10 folds": {"fold": np.arange(rows) % 10},
            "chosen threshold": {"threshold": "f1"},
        }[kind]
    models = {f"model {index}": column for index, column in enumerate(scores)}
    return [
        race(
            f"audit_scores, {rows:,} rows, {kind}",
            lambda: audit_scores(truth, models, **keywords),
            {
                "scikit-learn": lambda: [
                    point_values(truth, s, keywords.get("weight")) for s in scores
                ]
            },
            2 if (rows, kind) == (1_000_000, "plain") else None,
            least=1,
        )
    ]


SHAPES = {"sorted": np.sort, "constant": lambda s: s * 0 + 0.25, "tied": lambda s: s.round(2)}
_KINDS = (
    *("plain", "lists", "pandas", "polars", *SHAPES, "weights", "groups", "10 subgroups"),
    *("10 folds", "chosen threshold", "20 models", "3 classes", "10 classes"),
)


def cases():
    for prevalence in 0.02, 0.5:
        yield "intervals", partial(intervals, prevalence)
        for rows in 1000, 100_000:
            yield f"bootstrap, {rows:,} rows", partial(bootstraps, rows, prevalence)
    for rows in 100, 10_000, 1_000_000:
        for kind in _KINDS:
            yield f"audit {rows} {kind}", partial(audit, rows, kind)
    yield "audit 1,000 classes", partial(audit, 10_000, "1,000 classes")
    yield "audit 10M", partial(audit, 10_000_000, "plain")
