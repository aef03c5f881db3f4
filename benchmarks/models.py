"""``audit_models`` against bare fits, scikit-learn's loops and skore, and against itself cached.

Each side runs as the first call in a process of its own: ``python -m benchmarks.models SIDE ROWS``
prints the seconds that it took, from importing its library to having every result.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.harness import Row, run_python

FOLDS = 10
ROOT = Path(__file__).resolve().parents[1]


def mixed_table(rows):
    """Six numbers with gaps and eight categories, like a census extract."""
    import pandas as pd

    random = np.random.default_rng(0)
    numbers = random.normal(size=(rows, 6))
    levels = {f"kind{size}": random.integers(0, size, rows) for size in (2, 3, 5, 6, 7, 9, 15, 16)}
    risk = numbers[:, 0] + numbers[:, 1] * numbers[:, 2] + levels["kind5"] / 2 - levels["kind2"]
    numbers[random.random(numbers.shape) < 0.03] = np.nan
    frame = pd.DataFrame(numbers.round(2)).add_prefix("amount")
    frame = frame.assign(**{name: [f"level {n}" for n in codes] for name, codes in levels.items()})
    return frame, (risk + random.logistic(size=rows) > 2).astype(int)


def pipelines(frame):
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    def after_preprocessing(classifier):
        columns = make_column_transformer(
            (make_pipeline(SimpleImputer(), StandardScaler()), list(frame.columns[:6])),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), list(frame.columns[6:])),
        )
        return make_pipeline(columns, classifier)

    return {
        "logistic": after_preprocessing(LogisticRegression(max_iter=1000)),
        "forest": after_preprocessing(RandomForestClassifier(30, max_depth=12, random_state=0)),
        "boosting": after_preprocessing(HistGradientBoostingClassifier(random_state=0)),
    }


def ours(X, y, models, **options):
    import mlaudit

    mlaudit.audit_models(X, y, models=models, cv=FOLDS, **options)


def bare_fits(X, y, models):
    from sklearn.base import clone
    from sklearn.model_selection import StratifiedKFold
    from threadpoolctl import threadpool_limits

    rows = getattr(X, "iloc", X)
    with threadpool_limits(1):
        for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(X, y):
            for model in models.values():
                fitted = clone(model).fit(rows[train], y[train])
                fitted.predict(rows[test])
                fitted.predict_proba(rows[test])


def scikit_learn_loops(X, y, models):
    from sklearn.model_selection import cross_val_predict, cross_val_score

    for model in models.values():
        cross_val_score(model, X, y, cv=FOLDS, scoring="roc_auc")
        cross_val_predict(model, X, y, cv=FOLDS)
        cross_val_predict(model, X, y, cv=FOLDS, method="predict_proba")


def skore_report(X, y, models):
    from skore import ComparisonReport, CrossValidationReport

    reports = {
        name: CrossValidationReport(model, X, y, splitter=FOLDS) for name, model in models.items()
    }
    ComparisonReport(reports).metrics.summarize().frame()


SIDES = {
    "mlaudit": ours,
    "mlaudit on one core": partial(ours, jobs=1, test_size=0),
    "bare fits": bare_fits,
    "cross_val_score + 2 cross_val_predict": scikit_learn_loops,
    "skore": skore_report,
}


def seconds(side, rows):
    command = [sys.executable, "-m", "benchmarks.models", side, str(rows)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return float(done.stdout.split()[-1])


def against(work, side, rows, targets, rounds=2):
    if "skore" in targets and not importlib.util.find_spec("skore"):
        print("skore is not installed, so its row is skipped", file=sys.stderr)
        targets = {peer: target for peer, target in targets.items() if peer != "skore"}
    times = [[seconds(one, rows) for one in (side, *targets)] for _ in range(rounds)]
    mine, *theirs = np.min(times, axis=0)
    return [
        Row(work, mine, peer, peer_seconds, targets[peer])
        for peer, peer_seconds in zip(targets, theirs, strict=True)
    ]


def repeated():
    """The whole command, reports included, on a table that takes about half a minute."""
    with tempfile.TemporaryDirectory() as folder:
        frame, y = mixed_table(30_000)
        frame.assign(y=y).to_csv(Path(folder, "table.csv"), index=False)
        script = (
            f"import os; os.environ['MLAUDIT_CACHE_DIR'] = {os.fspath(Path(folder, 'cache'))!r}\n"
            "from mlaudit.cli import main; raise SystemExit(main())"
        )
        command = ("-c", script, "models", "table.csv", "--target", "y")
        (first, _), *again = (run_python(*command, cwd=folder) for _ in range(3))
    return [Row("mlaudit models again, 30k rows", min(again)[0], "its first run", first, 10)]


def checks():
    """The share of a default run that goes on repairing and checking a clean table."""
    from mlaudit import audit_models
    from mlaudit.audit import evaluate
    from mlaudit.checks import repairs

    frame, y = mixed_table(30_000)
    spent = []

    def timed(function):
        def call(*arguments):
            start = time.perf_counter()
            found = function(*arguments)
            spent.append(time.perf_counter() - start)
            return found

        return call

    with (
        patch.object(repairs, "repair", timed(repairs.repair)),
        patch.object(evaluate, "run_checks", timed(evaluate.run_checks)),
    ):
        start = time.perf_counter()
        audit_models(frame, y)
    rest = time.perf_counter() - start - sum(spent)
    return [Row("The checks of a clean 30k-row table", sum(spent), "the rest of the run", rest, 10)]


def wide():
    """The whole command on 20,000 columns, against the fits that it cannot do without."""
    import polars as pl

    from mlaudit.fitting.built_in import CLASSIFIERS, Size, blend_members

    random = np.random.default_rng(0)
    X = random.normal(size=(200, 20_000)).round(4)
    y = (X[:, :3].sum(axis=1) + random.normal(size=len(X)) > 0).astype(int)
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(X).with_columns(y=y).write_csv(Path(folder, "table.csv"))
        options = ("--target", "y", "--no-cache", "--jobs", 1, "--test-size", 0, "--cv", FOLDS)
        whole, peak = run_python("-m", "mlaudit", "models", "table.csv", *options, cwd=folder)
    models = [CLASSIFIERS[name](Size(len(X), 2)) for name in blend_members(2)]
    start = time.perf_counter()
    bare_fits(X, y, dict(enumerate(models)))
    bare = time.perf_counter() - start
    return [Row("mlaudit models, 20,000 columns, one core", whole, "bare fits", bare, None, peak)]


def cases():
    loops = "cross_val_score + 2 cross_val_predict"
    for work, side, rows, targets in (
        ("30k rows, one core, no hold-out", "mlaudit on one core", 30_000, {"bare fits": 1 / 1.15}),
        ("30k rows, default settings", "mlaudit", 30_000, {"skore": 2, loops: 3}),
        ("1k rows, first call", "mlaudit", 1_000, {"skore": 1, loops: 1}),
    ):
        yield work, partial(against, f"audit_models, 3 pipelines, {work}", side, rows, targets)
    yield "cached", repeated
    yield "checks", checks
    yield "wide", wide


if __name__ == "__main__":
    features, target = mixed_table(int(sys.argv[2]))
    estimators = pipelines(features)
    start = time.perf_counter()
    SIDES[sys.argv[1]](features, target, estimators)
    print(time.perf_counter() - start)
