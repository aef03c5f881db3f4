"""The default audit and the model that it ships, against AutoGluon and against release 0.1.0.

AutoGluon needs older versions of some libraries, so it runs in the Python that
``AUTOGLUON_PYTHON`` names. Each side runs in a process of its own, which prints its results:
``python -m benchmarks.default_audit SIDE WORK...``.
"""

import io
import json
import os
import pickle
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Row
from benchmarks.tables import NOT_TUNED_ON, TUNED_ON

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "cc5ac2e"
# What the release scores on the 300,000 rows. It is seeded, and needs 11 minutes to get there.
RELEASE_AUC, RELEASE_TARGET = 0.841, 10
OUTER_FOLDS, NEW_ROWS = 3, 50_000
TABLES = {table.name: table for table in (*TUNED_ON, *NOT_TUNED_ON)}


def with_interactions(rows):
    random = np.random.default_rng(1)
    x = random.normal(size=(20, rows))
    risk = x[0] + x[1] * x[2] - np.abs(x[3]) + np.where(x[4] > 0.5, x[5], -x[6]) + x[7] ** 2 / 2
    return x.T, (risk + random.logistic(size=rows) > 0.5).astype(int)


def with_many_classes(rows):
    random = np.random.default_rng(1)
    y = np.arange(rows) % 1000
    return random.normal(size=(1000, 10))[y] + random.normal(size=(rows, 10)) / 2, y


def splits(work):
    """The training rows and classes, and then the new ones, for each outer fold."""
    import pandas as pd
    from sklearn.model_selection import StratifiedKFold

    if work in TABLES:
        X, y = TABLES[work].load()
        folds = StratifiedKFold(OUTER_FOLDS, shuffle=True, random_state=0).split(X, y)
        return [(X.iloc[train], y[train], X.iloc[test], y[test]) for train, test in folds]
    make, rows = work.split(":")
    X, y = globals()[make](int(rows) + (new := min(int(rows) // 4, NEW_ROWS)))
    X = pd.DataFrame(X).add_prefix("column")
    return [(X[new:], y[new:], X[:new], y[:new])]


def ours(X, y, folder):
    import mlaudit

    return mlaudit.audit_models(X, y).best_model()


def autogluon(X, y, folder):
    from autogluon.tabular import TabularPredictor

    predictor = TabularPredictor("class_code", path=folder, verbosity=0)
    return predictor.fit(X.assign(class_code=y), excluded_model_types=["NN_TORCH", "FASTAI"])


def measure(side, work):
    """Means over the outer folds."""
    import resource

    from sklearn.metrics import roc_auc_score

    results, fit = [], {"ours": ours, "autogluon": autogluon}[side]
    for X, y, new, truth in splits(work):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            model = fit(X, y, folder)
            seconds = time.perf_counter() - start
            # In KiB, as Linux gives it: this process, and the largest of its workers.
            peak = sum(resource.getrusage(who).ru_maxrss for who in (0, -1)) / 1024
            shares = np.asarray(model.predict_proba(new))
        scores = shares[:, 1] if shares.shape[1] == 2 else shares
        auc = roc_auc_score(truth, scores, multi_class="ovr")
        results.append((auc, seconds, peak, len(pickle.dumps(model)) / 1e6))
    return np.mean(results, axis=0).tolist()


def start(side, works, python=sys.executable, **environment):
    command = [python, "-m", "benchmarks.default_audit", side, *works]
    return subprocess.Popen(
        command, cwd=ROOT, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    )


def run(side, works, python=sys.executable):
    with start(side, works, python) as process:
        printed = process.communicate()[0]
    if process.returncode:
        raise RuntimeError(f"{side} failed on {works}")
    return json.loads(printed.splitlines()[-1])


@cache
def run_ours(work):
    return run("ours", [work])[0]


def against_autogluon(title, tables):
    if not (python := os.environ.get("AUTOGLUON_PYTHON")):
        print("AUTOGLUON_PYTHON is not set, so this case is skipped", file=sys.stderr)
        return []
    print(f"\n| {title} | AUC | AutoGluon's | Seconds | AutoGluon's | |\n|---|--:|--:|--:|--:|---|")
    results, names = [], [table.name for table in tables]
    for name, mine, theirs in zip(
        names, run("ours", names), run("autogluon", names, python), strict=True
    ):
        results.append((mine[0], theirs[0], mine[1], theirs[1]))
        _print(name, *results[-1], missed=mine[0] < theirs[0] - 0.01)
    auc, their_auc, seconds, their_seconds = means = np.mean(results, axis=0)
    _print("Mean", *means, missed=auc <= their_auc)
    return [Row(f"Default audit and best_model(), {title}", seconds, "AutoGluon", their_seconds, 2)]


def _print(name, *figures, missed):
    cells = "{:.4f} | {:.4f} | {:.1f} | {:.1f}".format(*figures)
    print(f"| {name} | {cells} | {'MISS' if missed else ''} |", flush=True)


def against_release():
    """The release is stopped once it has taken a fifth longer than the target needs."""
    work, peer = "with_interactions:300000", "0.1.0"
    auc, seconds, *_ = run_ours(work)
    source = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True)
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(source.stdout)) as archive:
            archive.extractall(folder, filter="data")
        with start("ours", [work], PYTHONPATH=f"{folder}/src") as process:
            process.stdout.readline()  # that its imports are done
            try:
                printed = process.communicate(timeout=(limit := 1.2 * RELEASE_TARGET * seconds))[0]
                their_auc, their_seconds, *_ = json.loads(printed.splitlines()[-1])[0]
            except subprocess.TimeoutExpired:
                process.send_signal(signal.SIGINT)  # on which it stops its workers
                peer, their_auc, their_seconds = "0.1.0, stopped unfinished", RELEASE_AUC, limit
    print(f"\nAUC on new rows: {auc:.4f}, against {their_auc:.3f} for 0.1.0")
    if auc < their_auc:
        print("MISS")
    title = "Default audit and best_model(), 300k rows"
    return [Row(title, seconds, peer, their_seconds, RELEASE_TARGET)]


def growth():
    sizes = (3_000, 30_000, 300_000)
    times = [run_ours(f"with_interactions:{rows}")[1] for rows in sizes]
    return [
        Row(f"Default audit, {rows:,} rows", seconds, "a tenth of the rows", fewer, 1 / 12)
        for rows, seconds, fewer in zip(sizes[1:], times[1:], times, strict=False)
    ]


def many_classes():
    _, seconds, peak, megabytes = run_ours("with_many_classes:20000")
    print(f"\nThe saved model takes {megabytes:.1f} MB {'MISS' if megabytes >= 100 else ''}")
    return [Row("Default audit, 1,000 classes, 20k rows", seconds, "", seconds, None, peak, 2048)]


def cases():
    tuning = [TABLES[name] for name in ("modeldata/credit_data", "ISLR/OJ", "carData/BEPS")]
    for title, tables in ("tables not tuned on", NOT_TUNED_ON), ("tuning tables", tuning):
        yield title, partial(against_autogluon, title, tables)
    yield "release", against_release
    yield "growth", growth
    yield "classes", many_classes


if __name__ == "__main__":
    signal.signal(signal.SIGINT, lambda *_: sys.exit())
    side, *works = sys.argv[1:]
    measure(side, "with_interactions:200")
    print("The imports are done.", flush=True)
    print(json.dumps([measure(side, work) for work in works]))
