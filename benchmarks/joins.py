"""A solution and a shuffled submission of ten million rows, read and joined by their key."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import race
from mlaudit.inputs.reading import read_whole

ROWS = 10_000_000
KEYS = {
    "serial": lambda ids: ids,
    "19-digit": lambda ids: ids * 700_000_000_001 + 10**18,
    "text": lambda ids: "case_" + ids.cast(pl.String),
}


def join(form, keys, rows=ROWS):
    rng = np.random.default_rng(0)
    ids = KEYS[keys](pl.Series(np.arange(rows)))
    tables = {
        "truth": pl.DataFrame({"id": ids, "label": rng.integers(2, size=rows)}),
        "entry": pl.DataFrame({"id": ids[rng.permutation(rows)], "score": rng.random(rows)}),
    }
    with tempfile.TemporaryDirectory() as folder:
        truth, entry = paths = [Path(folder, f"{name}.{form}") for name in tables]
        for path, table in zip(paths, tables.values(), strict=True):
            getattr(table, f"write_{form}")(path)
        read = getattr(pl, f"read_{form}")

        def ours():
            arguments = {"join": entry, "id": "id"}
            return read_whole(truth, arguments, named=["label", "score"], only_named=True)

        def peer():
            return read(truth).join(read(entry), on="id")

        work = f"Read and join {rows // 10**6}M rows of {form}, {keys} keys"
        return [race(work, ours, {"polars": peer}, 1 / 1.5)]


def cases():
    for form in "parquet", "csv":
        for keys in KEYS:
            yield f"{form}, {keys} keys", partial(join, form, keys)
