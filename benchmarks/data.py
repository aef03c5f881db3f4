"""Synthetic predictions, in memory and on disk."""

from pathlib import Path

import numpy as np
import polars as pl


def two_models(rows, prevalence=0.2, seed=0):
    """Classes, and two correlated models' probabilities with AUCs near 0.85 and 0.80."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(rows) < prevalence).astype(np.int64)
    shared = rng.standard_normal(rows)
    logits = (
        (shared + rng.standard_normal(rows)) / np.sqrt(2) + shift * truth - 2
        for shift in (1.5, 1.2)
    )
    return truth, *(1 / (1 + np.exp(-logit)) for logit in logits)


def predictions(rows, seed=0):
    return pl.DataFrame(
        dict(zip(("label", "new", "old"), two_models(rows, seed=seed), strict=True))
    )


def write_parquet(folder, rows, words=False, rows_a_file=5_000_000):
    folder = Path(folder)
    folder.mkdir()
    for start in range(0, rows, rows_a_file):
        part = predictions(min(rows_a_file, rows - start), seed=start)
        if words:
            part = part.with_columns(pl.col("label").replace_strict([0, 1], ["no", "yes"]))
        part.write_parquet(folder / f"part.{start // rows_a_file}.parquet")
    return folder
