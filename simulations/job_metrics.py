"""Do the intervals of costs, ordinal, multilabel and users' own metrics hold the true value?

The true value is the figure of a sample so large that its own error does not matter.
"""

from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit, softmax

from mlaudit import audit_scores
from mlaudit.stats.comparisons import separates
from simulations.harness import Claim, Study, covers, grid

_LARGE = 400_000


def f2(y_true, y_pred):
    caught = np.sum((y_true == 1) & (y_pred == 1))
    return 5 * caught / (4 * np.sum(y_true == 1) + np.sum(y_pred == 1))


def profit(y_true, y_pred):
    return np.mean(np.where(y_pred == 1, 0, np.where(y_true == 1, -10, 1)))


def top_tenth(y_true, y_score):
    """Precision among the highest scores, which is not smooth."""
    return np.mean(y_true[np.argsort(-y_score)[: len(y_true) // 10]])


def _noise(rng, groups, *shape):
    """Of two equally good models, which err alike in part, as do the rows of a group."""
    shared = rng.normal(size=shape)
    if groups is not None:
        shared = rng.normal(size=(groups.max() + 1, *shape[1:]))[groups]
    return {name: (shared + rng.normal(size=shape)) / 2**0.5 for name in "ab"}


def _groups(rows, grouped):
    return np.arange(rows) // 5 if grouped else None


def binary(rng, rows, metric, share, gap, grouped):
    y, groups = (rng.random(rows) < share).astype(int), _groups(rows, grouped)
    scores = {name: gap * (y - 0.5) + noise for name, noise in _noise(rng, groups, rows).items()}
    table = pl.DataFrame({"y": y, "amount": rng.lognormal(3, 1, rows)})
    options = {"groups": groups, "metric": metric, "prevalence": 0.02}
    if metric in ("cost", "cost of amounts"):
        cost = "amount" if metric == "cost of amounts" else 10
        options |= {"metric": None, "threshold": f"cost:fp=1,fn={cost}"}
    if metric == "top_tenth":
        return audit_scores(table, label="y", score=scores, **options | {"metric": top_tenth})
    options["metric"] = {"f2": f2, "profit": profit}.get(metric, options["metric"])
    said = {name: (score > 0).astype(int) for name, score in scores.items()}
    return audit_scores(table, label="y", pred=said, **options)


def graded(rng, rows, metric, share, gap, grouped):
    """Five ordered classes, of which the last has about ``share`` of what the first has."""
    sizes, groups = np.geomspace(1, share, 5), _groups(rows, grouped)
    y = rng.choice(5, rows, p=sizes / sizes.sum())
    near = -gap * np.abs(y[:, None] - np.arange(5)) / 2
    shares = {
        name: softmax(near + noise, 1) for name, noise in _noise(rng, groups, rows, 5).items()
    }
    if metric == "answer_rate":
        said = {name: np.where(p.max(1) > 0.36, p.argmax(1), 9) for name, p in shares.items()}
        return audit_scores(y, pred=said, labels=range(5), groups=groups, metric=metric)
    return audit_scores(y, proba=shares, labels=range(5), groups=groups, metric=metric)


def labelled(rng, rows, metric, share, gap, grouped):
    """Six labels that go together, as do the errors on a row's labels."""
    groups, cuts = _groups(rows, grouped), np.linspace(0, 2.4 * (0.5 - share) / 0.4 * 0.75, 6)
    y = (rng.normal(size=(rows, 6)) + rng.normal(size=(rows, 1)) > cuts).astype(int)
    of_row, of_label = _noise(rng, groups, rows, 1), _noise(rng, groups, rows, 6)
    scores = {n: expit(gap * (y - 0.5) + (of_row[n] + of_label[n]) / 2**0.5) for n in "ab"}
    return audit_scores(y, scores, groups=groups, metric=metric, threshold=0.5)


TASKS = {
    binary: [
        *("cost", "cost of amounts", "ppv_at_prevalence", "npv_at_prevalence"),
        *("diagnostic_odds_ratio", "f2", "profit", "top_tenth"),
    ],
    graded: [
        *("quadratic_kappa", "linear_kappa", "micro_f1", "weighted_f1", "top_2_accuracy"),
        "answer_rate",
    ],
    labelled: [
        *("roc_auc", "average_precision", "f1", "micro_f1", "micro_roc_auc", "hamming_loss"),
        "accuracy",
    ],
}
_BY_NAME = {task.__name__: task for task in TASKS}


def _figure(audit):
    return audit.models["a"].test.metrics[audit.verdict.metric]


@cache
def _true_value(task, metric, share, gap):
    rows = _LARGE // (4 if task == "labelled" or metric == "top_tenth" else 1)
    audit = _BY_NAME[task](np.random.default_rng(0), rows, metric, share, gap, False)
    return np.mean(
        [model.test.metrics[audit.verdict.metric].value for model in audit.models.values()]
    )


def trial(rng, task, metric, rows, share, gap, grouped):
    try:
        audit = _BY_NAME[task](rng, rows, metric, share, gap, grouped)
    except ValueError:  # An odds ratio with an empty cell ranks nothing.
        return {}
    found = _figure(audit)
    outcomes = {"false winner": separates(audit.record.comparisons[0], 0.95)}
    if found.reason is None:
        outcomes["covers"] = covers(found, _true_value(task, metric, share, gap))
    return outcomes


_CASES = [
    {"rows": 150, "share": 0.4, "gap": 1.5, "grouped": False},
    {"rows": 300, "share": 0.1, "gap": 3, "grouped": False},
    {"rows": 1000, "share": 0.2, "gap": 2, "grouped": True},
]


def _study(task, title, runs):
    settings = [s | case for s in grid(task=[task.__name__], metric=TASKS[task]) for case in _CASES]
    claims = [
        Claim(f"Coverage, {title}", "covers", "min", least=0.92),
        Claim(f"False winner, {title}", "false winner", "mean", most=0.06),
    ]
    return Study(trial, settings, runs, claims)


STUDIES = {
    "job_metrics": _study(binary, "costs, predictive values and users' own metrics", 600),
    "ordinal": _study(graded, "ordinal kappas, top-k, averaged F1 and answer rate", 400),
    "multilabel": _study(labelled, "multilabel figures", 300),
}
