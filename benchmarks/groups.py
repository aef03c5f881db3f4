"""Named groups against fairlearn, and the search for slices against sliceline."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import mlaudit
from benchmarks.harness import race


def against_fairlearn(rows):
    from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate
    from sklearn.metrics import precision_score, recall_score

    rng = np.random.default_rng(0)
    risk = expit(1.5 * rng.normal(size=rows) - 1)
    table = pd.DataFrame({"y": rng.random(rows) < risk, "risk": risk})
    table = table.assign(sex=rng.choice([*"fm"], rows), race=rng.choice([*"abcde"], rows))
    rates = selection_rate, recall_score, false_positive_rate, precision_score
    theirs = partial(
        MetricFrame,
        metrics={rate.__name__: rate for rate in rates},
        y_true=table["y"],
        y_pred=risk >= 0.5,
        sensitive_features=table[["sex", "race"]],
    )
    ours = partial(mlaudit.audit_scores, table, "y", score="risk", by=["sex", "race", "sex+race"])
    work = f"Two columns and their intersection, {rows:,} rows"
    return [race(work, ours, {"fairlearn's MetricFrame": theirs}, 40 if rows >= 10**6 else 2)]


def with_a_weak_slice(rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 10))).add_prefix("x")
    for place in range(10):
        table[f"c{place}"] = rng.choice([*"abcde"], rows)
    risk = expit(table["x0"] + table["x1"] - 1)
    inside = (table["c0"] == "a") & (table["x2"] < -0.67)
    return table, rng.random(rows) < risk, risk.where(~inside, rng.permutation(risk))


def against_sliceline():
    from sliceline.slicefinder import Slicefinder

    table, y, score = with_a_weak_slice(100_000)
    coded = table.apply(
        lambda c: pd.qcut(c, 5, labels=False) if c.dtype == float else c.factorize()[0]
    )
    theirs = partial(
        Slicefinder(k=3, max_l=2, min_sup=30, verbose=False).fit,
        coded.to_numpy(),
        ((y - score) ** 2).to_numpy(),
    )
    whole = table.assign(y=y, score=score)
    ours = partial(mlaudit.audit_scores, whole, "y", score="score", diagnose=True)
    return [race("Audit with slices, 100,000 rows, 20 columns", ours, {"sliceline": theirs}, 10)]


def cases():
    for rows in 10_000, 1_000_000:
        yield f"groups of {rows}", partial(against_fairlearn, rows)
    yield "slices", against_sliceline
