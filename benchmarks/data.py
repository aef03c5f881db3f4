"""Synthetic predictions, in memory and on disk."""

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


def write_parquet(folder, rows, rows_a_file=5_000_000):
    folder.mkdir()
    for start in range(0, rows, rows_a_file):
        part = predictions(min(rows_a_file, rows - start), seed=start)
        part.write_parquet(folder / f"part.{start // rows_a_file}.parquet")
    return folder
