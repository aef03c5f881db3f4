"""``mlaudit predict`` against reading the whole file and calling the same fitted model."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import race_processes, run_python

SIZES = 500_000, 5_000_000
TRAINING_ROWS, ROWS_AT_A_TIME = 20_000, 100_000
TARGET, MOST_GROWTH = 1 / 1.2, 1.25
# It checks no row, and writes nothing.
PEER = """
import pickle, sys, polars as pl
model, path = pickle.load(open(sys.argv[1], "rb")), sys.argv[2]
table = pl.read_csv(path) if path.endswith(".csv") else pl.read_parquet(path)
model.estimator_.predict_proba(table)
"""


def customers(rows, start=0):
    """An ID, twelve numbers, three categories, and a class that is not linear in them."""
    rng = np.random.default_rng(start)
    x = rng.standard_normal((rows, 10)).round(4)
    table = {"id": np.arange(start, start + rows), **{f"x{at}": x[:, at] for at in range(10)}}
    table |= {"age": rng.integers(18, 90, rows), "visits": rng.poisson(3, rows)}
    for name, levels in ("plan", 3), ("channel", 5), ("city", 12):
        names = pl.Series([f"{name} {level}" for level in range(levels)])
        table[name] = names.gather(rng.integers(levels, size=rows))
    risk = x[:, 0] + x[:, 1] * x[:, 2] + np.abs(x[:, 3]) + rng.logistic(size=rows)
    return pl.DataFrame(table | {"left": (risk > 2).astype(int)})


def write(path, rows):
    starts = range(0, rows, ROWS_AT_A_TIME)
    table = pl.concat(customers(min(ROWS_AT_A_TIME, rows - start), start) for start in starts)
    (table.write_csv if path.endswith(".csv") else table.write_parquet)(path)


def made(path, rows):
    """In a process of its own, since a child's peak memory starts at its parent's."""
    run_python("-c", f"from benchmarks.predict import write; write({str(path)!r}, {rows})")
    return path


def measure(model, kind):
    with tempfile.TemporaryDirectory() as name:
        folder, saved, rows = Path(name), Path(name, "model.pkl"), []
        training = made(folder / "training.csv", TRAINING_ROWS)
        flags = "--target", "left", "--drop", "id", "--no-cache", "--save-model", saved
        chosen = () if model == "default" else ("--model", model)
        run_python("-m", "mlaudit", "models", training, *flags, *chosen, "--out", folder / "report")
        for size in SIZES:
            table, out = made(folder / f"new.{kind}", size), folder / f"out.{kind}"
            ours = "-m", "mlaudit", "predict", saved, table, "--id", "id", "--out", out
            most = rows[0].peak_mib * MOST_GROWTH if rows else None
            work = f"predict, {model} model, {size:,} rows of {kind}"
            peer = "polars, then predict_proba", ("-c", PEER, saved, table)
            rows.append(race_processes(work, ours, *peer, TARGET, most, rounds=2))
    return rows


def cases():
    for model in "logistic", "default":
        for kind in "csv", "parquet":
            yield f"{model} {kind}", partial(measure, model, kind)
