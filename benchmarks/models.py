"""``audit_models`` against bare fits, scikit-learn's loops and skore, and each flag of ``models``.

Each side runs as the first call in a process of its own: ``python -m benchmarks.models SIDE ROWS``
prints the seconds that it took, from importing its library to having every result.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.harness import ODD_SIZES, Row, run_apart, run_python

FOLDS = 10
ROOT = Path(__file__).resolve().parents[1]
FLAG_SIZES = ODD_SIZES[0], 13_000
# Flags that only name something, or add little work, share a run.
FLAGS = (
    "--model logistic",
    "--cv 5 --repeats 3",
    "--test-size 0",
    "--test test.csv",
    "--time day",
    "--groups customer --group-pattern '(\\d+)-'",
    "--weight weight",
    "--by kind5 --by kind2+kind3",
    "--threshold recall>=0.9 --prevalence 0.01",
    "--metric f1 --positive 0 --labels 1,0 --level 0.9 --seed 1 --allow amount0 --lang zh",
    "--importance",
    "--learning-curve",
    "--jobs 1 --fit-timeout 60",
    "--save-model model.pkl --save-predictions predictions.csv --out saved",
    "--save-model model.pkl --no-refit --json",
    "--scheduler",
)
ROLES = "day", "customer", "weight"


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


def against(work, side, rows, targets):
    rounds = 2 if rows < 10_000 else 1
    times = [[seconds(one, rows) for one in (side, *targets)] for _ in range(rounds)]
    mine, *theirs = np.min(times, axis=0)
    return [
        Row(work, mine, peer, peer_seconds, targets[peer])
        for peer, peer_seconds in zip(targets, theirs, strict=True)
    ]


def write_tables(folder, rows):
    """A table with a column for each role, and more rows like it to test on."""
    frame, y = mixed_table(total := rows + rows // 3)
    random = np.random.default_rng(1)
    frame = frame.assign(
        y=y,
        day=np.datetime64("2024-01-01") + random.integers(366, size=total),
        customer=[f"{code}-{code % 7}" for code in random.integers(rows // 5, size=total)],
        weight=random.uniform(0.5, 2, total).round(2),
    )
    frame[:rows].to_csv(Path(folder, "table.csv"), index=False)
    frame[rows:].to_csv(Path(folder, "test.csv"), index=False)


@cache
def tables(rows):
    folder = tempfile.TemporaryDirectory()
    run_apart(write_tables, folder.name, rows)
    return folder


def command(flags=()):
    dropped = [word for role in ROLES if role not in flags for word in ("--drop", role)]
    return "models", "table.csv", "--target", "y", *dropped, *flags


def run_with(flags, rows):
    with ExitStack() as stack:
        words = shlex.split(flags)
        if words == ["--scheduler"]:
            from distributed import LocalCluster

            settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
            cluster = stack.enter_context(LocalCluster(n_workers=2, **settings))
            words.append(cluster.scheduler_address)
        return run_python("-m", "mlaudit", *command(words), "--no-cache", cwd=tables(rows).name)


@cache
def plain_seconds(rows):
    return min(run_with("", rows)[0] for _ in range(2))


def flag(work, flags, rows):
    plain = plain_seconds(rows)
    spent, peak = run_with(flags, rows)
    return [Row(work, spent, "the run with no flags", plain, None, peak)]


def repeated():
    """The whole command, reports included."""
    with tempfile.TemporaryDirectory() as folder:
        script = (
            f"import os; os.environ['MLAUDIT_CACHE_DIR'] = {os.fspath(folder)!r}\n"
            "from mlaudit.cli import main; raise SystemExit(main())"
        )
        run = partial(run_python, "-c", script, *command(), cwd=tables(30_000).name)
        (first, _), *again = (run() for _ in range(3))
    return [Row("mlaudit models again, 30k rows", min(again)[0], "its first run", first, 10)]


def shares(rows):
    """What a default run spends on checking a clean table, and on searching it for slices."""
    from mlaudit import audit_models
    from mlaudit.audit import evaluate
    from mlaudit.checks import repairs

    steps = {
        "The checks": [(repairs, "repair"), (evaluate, "run_checks")],
        "The search for slices": [(evaluate, "_slices")],
    }
    spent = dict.fromkeys(steps, 0.0)

    def timed(step, function, *arguments, **keywords):
        start = time.perf_counter()
        found = function(*arguments, **keywords)
        spent[step] += time.perf_counter() - start
        return found

    frame, y = mixed_table(rows)
    with ExitStack() as stack:
        for step, functions in steps.items():
            for module, name in functions:
                stand_in = partial(timed, step, getattr(module, name))
                stack.enter_context(patch.object(module, name, stand_in))
        start = time.perf_counter()
        audit_models(frame, y)
        whole = time.perf_counter() - start
    return [
        Row(f"{step} in a default audit of {rows:,} rows", part, "the rest", whole - part, 10)
        for step, part in spent.items()
    ]


def write_wide(path):
    import polars as pl

    random = np.random.default_rng(0)
    X = random.normal(size=(200, 20_000)).round(4)
    y = (X[:, :3].sum(axis=1) + random.normal(size=len(X)) > 0).astype(int)
    pl.DataFrame(X).with_columns(y=y).write_csv(path)


def wide():
    with tempfile.TemporaryDirectory() as folder:
        run_apart(write_wide, str(Path(folder, "table.csv")))
        words = "-m", "mlaudit", "models", "table.csv", "--target", "y", "--no-cache"
        spent, peak = run_python(*words, cwd=folder, cpu=True)
    work = "mlaudit models, 20,000 columns by 200 rows, CPU time"
    return [Row(work, spent, "a limit of 31 s", 31, 1, peak)]


def cases():
    loops = "cross_val_score + 2 cross_val_predict"
    for work, side, rows, targets in (
        ("30k rows, one core, no hold-out", "mlaudit on one core", 30_000, {"bare fits": 1 / 1.15}),
        ("30k rows, default settings", "mlaudit", 30_000, {"skore": 2, loops: 3}),
        ("1k rows, first call", "mlaudit", 1_000, {"skore": 1, loops: 1}),
    ):
        yield work, partial(against, f"audit_models, 3 pipelines, {work}", side, rows, targets)
    yield "cached", repeated
    yield "wide", wide
    for rows in FLAG_SIZES:
        for flags in FLAGS:
            work = f"{rows:,} rows, models {flags}"
            yield work, partial(flag, work, flags, rows)
    # Last, since they raise this process's memory, at which its children's peaks start.
    for rows in 1000, 30_000:
        yield f"shares of {rows}", partial(shares, rows)


if __name__ == "__main__":
    features, target = mixed_table(int(sys.argv[2]))
    estimators = pipelines(features)
    start = time.perf_counter()
    SIDES[sys.argv[1]](features, target, estimators)
    print(time.perf_counter() - start)
