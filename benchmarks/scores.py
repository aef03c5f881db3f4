"""The ``scores`` command on a large CSV, against point values from pandas and scikit-learn."""

import tempfile
from pathlib import Path

from benchmarks.harness import race_processes, run_python

ROWS = 5_000_000

# In a process of its own: a child's peak memory starts from that of its parent.
WRITE = """
import sys, numpy as np, polars as pl
rng, rows = np.random.default_rng(0), int(sys.argv[2])
label = (rng.random(rows) < 0.2).astype(np.int8)
def score(skill):
    return 1 / (1 + np.exp(1.5 - skill * label - rng.standard_normal(rows)))
pl.DataFrame({"label": label, "old": score(1.2), "new": score(1.4)}).write_csv(sys.argv[1])
"""

PEER = """
import sys, pandas as pd
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score
table = pd.read_csv(sys.argv[1])
for name in ("old", "new"):
    label, score = table["label"], table[name]
    print(roc_auc_score(label, score), average_precision_score(label, score))
    print(confusion_matrix(label, score >= 0.5))
"""


def large_csv():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "scores.csv"
        run_python("-c", WRITE, path, ROWS)
        flags = ["--label", "label", "--score", "old", "--score", "new", "--json"]
        row = race_processes(
            f"scores --json, {ROWS:,}-row CSV, two scores",
            ["-m", "mlaudit", "scores", path, *flags],
            "pandas + scikit-learn, point values",
            ["-c", PEER, path],
            target=2,
            most_mib=1024,
            rounds=2,
        )
    return [row]


def cases():
    yield "5M-row CSV", large_csv
