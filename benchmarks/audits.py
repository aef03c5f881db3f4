"""``audit_scores`` on every shape of input, against scikit-learn's point values and curves."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn import metrics as sk

from benchmarks.data import two_models
from benchmarks.harness import race
from mlaudit import audit_scores


def many_classes(rows, count):
    """Classes, and two models' probabilities."""
    truth = np.arange(rows) % count
    noise = np.random.default_rng(1).standard_normal((2, rows, count))
    odds = np.exp(noise + 2 * np.eye(count)[truth])
    return truth, *(odds / odds.sum(axis=-1, keepdims=True))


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
        truth, *scores = many_classes(rows, int(kind.split()[0].replace(",", "")))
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
    for rows in 100, 10_000, 1_000_000:
        for kind in _KINDS:
            yield f"audit {rows} {kind}", partial(audit, rows, kind)
    yield "audit 1,000 classes", partial(audit, 10_000, "1,000 classes")
    yield "audit 10M", partial(audit, 10_000_000, "plain")
