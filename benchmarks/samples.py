"""Drift against Evidently's report, and monthly figures against a pandas loop.

Evidently needs an older pandas, so it runs in the Python that ``EVIDENTLY_PYTHON`` names. Each side
prints its best time: ``python -m benchmarks.samples SIDE``.
"""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import Row, best_times, race

ROWS, NUMBERS, CATEGORIES = 100_000, 16, 4


def two_samples():
    rng = np.random.default_rng(0)
    later = np.arange(2 * ROWS) >= ROWS
    table = pd.DataFrame(rng.normal(size=(2 * ROWS, NUMBERS))).add_prefix("x")
    table["x3"] += 0.5 * later
    for place in range(CATEGORIES):
        table[f"c{place}"] = rng.choice([f"level {n}" for n in range(3 + 4 * place)], 2 * ROWS)
    return table, later, rng


def ours():
    from mlaudit import audit_scores

    table, later, rng = two_samples()
    risk = rng.random(len(table))
    table = table.assign(y=rng.random(len(table)) < risk, risk=risk, later=later)
    return lambda: audit_scores(table, "y", score="risk", sample="later", diagnose=True).drift()


def evidently():
    from evidently import Report
    from evidently.presets import DataDriftPreset

    table, later, _ = two_samples()
    current, reference = table[later], table[~later]
    return lambda: Report([DataDriftPreset()]).run(current, reference)


def against_evidently():
    if not (python := os.environ.get("EVIDENTLY_PYTHON")):
        print("EVIDENTLY_PYTHON is not set, so this case is skipped", file=sys.stderr)
        return []
    mine, theirs = (
        float(
            subprocess.check_output(
                [program, "-m", "benchmarks.samples", side], env=os.environ | {"DO_NOT_TRACK": "1"}
            )
        )
        for program, side in [(sys.executable, "ours"), (python, "evidently")]
    )
    return [Row("Audit with drift, 2 x 100k rows, 20 columns", mine, "Evidently", theirs, 5)]


def by_month(rows):
    from sklearn.metrics import brier_score_loss, confusion_matrix, roc_auc_score, roc_curve

    from mlaudit import audit_scores

    rng = np.random.default_rng(0)
    risk = rng.beta(1, 5, 12 * rows)
    date = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 366, len(risk)), "D")
    table = pd.DataFrame({"y": rng.random(len(risk)) < risk, "risk": risk, "date": date})

    def loop():
        months = table.groupby(table["date"].dt.to_period("M"))
        edges = pd.qcut(next(iter(months))[1]["risk"], 10, retbins=True)[1]
        for _, month in [*months, (None, table)]:
            y, score = month["y"], month["risk"]
            roc_auc_score(y, score), roc_curve(y, score), brier_score_loss(y, score)
            confusion_matrix(y, score >= 0.5)
            y.groupby(pd.cut(score, edges), observed=True).agg(["size", "sum"])

    audit = partial(audit_scores, table, "y", score="risk", time="date")
    peers = {"pandas + scikit-learn, point values": loop}
    return [race(f"12 months of {rows:,} rows, with intervals", audit, peers, 2)]


def cases():
    yield "drift", against_evidently
    for rows in 1000, 100_000:
        yield f"months of {rows}", partial(by_month, rows)


if __name__ == "__main__":
    print(*best_times({"ours": ours, "evidently": evidently}[sys.argv[1]](), least=3))
