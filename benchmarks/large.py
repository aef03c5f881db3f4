"""Files of tens of millions of rows, locally and on two Dask workers, and of many classes."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.data import write_parquet
from benchmarks.harness import Row, run_apart, run_python

PEER = """
import sys, polars as pl
from rapidstats import metrics
table = pl.read_parquet(sys.argv[1], columns=["label", "new", "old"])
if table["label"].dtype == pl.String:
    table = table.with_columns(pl.col("label") == "yes")
for name in "new", "old":
    metrics.roc_auc(table["label"], table[name])
    metrics.average_precision(table["label"], table[name])
    metrics.confusion_matrix(table["label"], table[name] >= 0.5)
"""


def command(parts, *more):
    flags = "--label", "label", "--score", "new", "--score", "old", "--out", parts.with_name("out")
    return "-m", "mlaudit", "scores", parts, *flags, *more


def one_machine(words):
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small"), Path(folder, "large")
        run_apart(write_parquet, str(small), 5_000_000, words)
        run_apart(write_parquet, str(large), 50_000_000, words)
        peer = "polars + rapidstats, point values"
        work = f"scores with report, 50M rows of Parquet, {'text' if words else 'integer'} labels"
        runs = [(run_python(*command(large)), run_python("-c", PEER, large)) for _ in range(2)]
        (seconds, peak), theirs = min(run[0] for run in runs), min(run[1][0] for run in runs)
        tenth = min(run_python(*command(small))[0] for _ in range(2))
    return [
        Row(work, seconds, peer, theirs, 4, peak, 1536),
        Row(f"{work}: ten times the rows", seconds, "13 runs on 5M rows", 13 * tenth, 1),
    ]


def two_workers(rows, memory, target):
    from distributed import LocalCluster

    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with tempfile.TemporaryDirectory() as folder:
        parts = Path(folder, "parts")
        run_apart(write_parquet, str(parts), rows)
        alone = min(run_python(*command(parts))[0] for _ in range(2))
        with LocalCluster(n_workers=2, memory_limit=f"{memory}GiB", **settings) as cluster:
            workers = set(cluster.scheduler.workers)
            on_cluster = command(parts, "--scheduler", cluster.scheduler_address)
            seconds = min(run_python(*on_cluster)[0] for _ in range(2 if target else 1))
            if set(cluster.scheduler.workers) != workers:
                raise RuntimeError("A worker was restarted, most likely for lack of memory.")
    work = f"Dask, {rows // 10**6}M rows, two workers of {memory} GiB"
    return [Row(work, seconds, "mlaudit on one machine", alone, target)]


def write_answers(path, classes, rows, groups):
    """Two models' predicted classes, about seven in ten of them right."""
    rng = np.random.default_rng(0)
    label = rng.permutation(np.arange(rows) % classes)
    new, old = np.where(rng.random((2, rows)) < 0.7, label, rng.integers(classes, size=(2, rows)))
    table = pl.DataFrame({"label": label, "new": new, "old": old})
    table = table.select(("c" + pl.all().cast(pl.String)).name.keep())
    table.with_columns(group=rng.integers(groups, size=rows)).write_csv(path)
    return path


def many_classes():
    with tempfile.TemporaryDirectory() as folder:
        scores = "-m", "mlaudit", "scores", "--label", "label", "--out", Path(folder, "out")
        grouped = write_answers(Path(folder, "grouped.csv"), 4000, 45_000, 10_000)
        widest = write_answers(Path(folder, "widest.csv"), 10_000, 100_000, 1)
        runs = {
            "4,000 classes in 10,000 groups": (grouped, "--pred", "new", "--groups", "group"),
            "10,000 classes, two models": (widest, "--pred", "new", "--pred", "old"),
        }
        measured = {work: run_python(*scores, *flags) for work, flags in runs.items()}
    return [
        Row(f"scores with report, {work}", seconds, "a limit of 10 s", 10, 1, peak, 1024)
        for work, (seconds, peak) in measured.items()
    ]


def cases():
    yield "many classes", many_classes
    yield "one machine, integer labels", partial(one_machine, False)
    yield "one machine, text labels", partial(one_machine, True)
    yield "dask, enough memory", partial(two_workers, 50_000_000, 6, 0.5)
    yield "dask, little memory", partial(two_workers, 100_000_000, 2, None)
