"""``mlaudit predict`` against reading the whole file and calling the same fitted model."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import ODD_SIZES, race_processes, run_apart, run_python

SIZES = *ODD_SIZES, 5_000_000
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


def measure(model):
    with tempfile.TemporaryDirectory() as name:
        folder, saved = Path(name), Path(name, "model.pkl")
        run_apart(write, training := str(folder / "training.csv"), TRAINING_ROWS)
        flags = "--target", "left", "--drop", "id", "--no-cache", "--save-model", saved
        chosen = () if model == "default" else ("--model", model)
        run_python("-m", "mlaudit", "models", training, *flags, *chosen, "--out", folder / "report")
        for kind in "csv", "parquet":
            most = None
            for size in SIZES:
                run_apart(write, table := str(folder / f"new.{kind}"), size)
                out = folder / f"out{size}.{kind}"
                ours = "-m", "mlaudit", "predict", saved, table, "--id", "id", "--out", out
                work = f"predict, {model} model, {size:,} rows of {kind}"
                peer = "polars, then predict_proba", ("-c", PEER, saved, table)
                rounds = 1 if size == SIZES[-1] else 2
                yield (row := race_processes(work, ours, *peer, TARGET, most, rounds))
                if size == SIZES[1]:
                    most = row.peak_mib * MOST_GROWTH


def cases():
    for model in "logistic", "default":
        yield model, partial(measure, model)
