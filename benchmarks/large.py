"""Files of tens of millions of rows, locally and on two Dask workers, and of many classes."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.data import write_parquet
from benchmarks.harness import Row, race_processes, run_python

PEER = """
import sys, polars as pl
from rapidstats import metrics
table = pl.read_parquet(sys.argv[1], columns=["label", "new", "old"])
for name in "new", "old":
    metrics.roc_auc(table["label"], table[name])
    metrics.average_precision(table["label"], table[name])
    metrics.confusion_matrix(table["label"], table[name] >= 0.5)
"""


def command(parts, *more):
    flags = "--label", "label", "--score", "new", "--score", "old", "--out", parts.with_name("out")
    return "-m", "mlaudit", "scores", parts, *flags, *more


def one_machine():
    with tempfile.TemporaryDirectory() as folder:
        small = write_parquet(Path(folder, "small"), 5_000_000)
        large = write_parquet(Path(folder, "large"), 50_000_000)
        peer = "polars + rapidstats, point values"
        work = "scores with report, 50M rows of Parquet"
        row = race_processes(work, command(large), peer, ("-c", PEER, large), 2, 2560, rounds=2)
        tenth = min(run_python(*command(small))[0] for _ in range(2))
    return [row, Row("Ten times the rows", row.seconds, "13 runs on 5M rows", 13 * tenth, 1)]


def two_workers():
    from distributed import LocalCluster

    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, memory_limit="2GiB", **settings) as cluster,
    ):
        parts = write_parquet(Path(folder, "parts"), 100_000_000)
        workers = set(cluster.scheduler.workers)
        seconds, _ = run_python(*command(parts, "--scheduler", cluster.scheduler_address))
        if set(cluster.scheduler.workers) != workers:
            raise RuntimeError("A worker was restarted, most likely for passing its memory limit.")
        alone, _ = run_python(*command(parts))
    work = "Dask, 100M rows, two workers of 2 GiB"
    return [Row(work, seconds, "mlaudit on one machine", alone)]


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
    yield "one machine", one_machine
    yield "dask", two_workers
