"""Whole processes on small files, where imports are most of the time."""

import compileall
import tempfile
from pathlib import Path

import mlaudit
from benchmarks.data import predictions
from benchmarks.harness import race_processes

SCRIPT = """
import pandas as pd
from sklearn import metrics
table = pd.read_csv("rows.csv")
y, s = table["label"], table["new"]
print(metrics.roc_auc_score(y, s), metrics.average_precision_score(y, s))
print(metrics.confusion_matrix(y, s >= 0.5), metrics.classification_report(y, s >= 0.5))
"""
DRAWING = """
import matplotlib.pyplot as plt
plt.plot(*metrics.roc_curve(y, s)[:2])
plt.savefig("roc.png")
"""
COMMAND = "-m", "mlaudit"
SCORES = (*COMMAND, "scores", "rows.csv", "--label", "label", "--score", "new")
NUMPY = "import numpy", ("-c", "import numpy")
PEER = "pandas + scikit-learn", ("-c", SCRIPT)
RACES = [
    (
        "scores with report, 10k rows",
        SCORES,
        f"{PEER[0]}, one ROC curve",
        ("-c", SCRIPT + DRAWING),
        1,
    ),
    ("scores --json, 10k rows", (*SCORES, "--json"), *PEER, 2),
    ("report", (*COMMAND, "report", "mlaudit-report", "--out", "again"), *PEER, None),
    ("gate", (*COMMAND, "gate", "mlaudit-report", "--require", "roc_auc>=0.6"), *PEER, None),
    ("mlaudit --help", (*COMMAND, "--help"), *NUMPY, 0.5),
    ("import mlaudit.metrics", ("-c", "import mlaudit.metrics"), *NUMPY, 0.5),
]


def processes():
    compileall.compile_dir(Path(mlaudit.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        predictions(10_000).write_csv(Path(folder, "rows.csv"))
        return [race_processes(*race, rounds=7, cwd=folder) for race in RACES]


def cases():
    yield "processes", processes
