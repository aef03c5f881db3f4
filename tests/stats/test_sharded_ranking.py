"""A ranking over many shards, in bands, against DeLong's placements by brute force."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from mlaudit.core import shards
from mlaudit.core.predictions import Output, Predictions
from mlaudit.stats import score_ranges
from mlaudit.stats.measure import measure
from mlaudit.stats.sample import Sample, in_row_order

ROWS = 1500
SHAPES = {
    "smooth": lambda s: s,
    "rounded": lambda s: s.round(1),
    "lightly tied": lambda s: s.round(3),
    "mostly one value": lambda s: np.where(np.abs(s) < 1.5, 0.0, s),
    "tied at first": lambda s: np.where(np.arange(ROWS) < ROWS // 2, s.round(), s),
    "a hair apart": lambda s: 1 + (s * 100).round() * 2.0**-52,
    "zeros of both signs": lambda s: np.where(np.abs(s) < 0.5, s * 0, s),
    "constant": np.zeros_like,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("order", ["mixed", "by score", "by class"])
@pytest.mark.parametrize("size", [11, 200, ROWS])
def test_each_rows_placement(monkeypatch, shape, weighted, order, size):
    monkeypatch.setattr(shards, "SHARD_ROWS", size)
    monkeypatch.setattr(score_ranges, "_FEWEST_RANGES_A_BAND", 2)
    rng = np.random.default_rng(0)
    y = (rng.random(ROWS) < 0.3).astype(np.int8)
    scores = SHAPES[shape](rng.normal(size=ROWS) + y)
    place = np.argsort({"mixed": np.arange(ROWS), "by score": scores, "by class": y}[order])
    y, scores = y[place], scores[place]
    weight = rng.exponential(size=ROWS) if weighted else np.ones(ROWS)
    rows = Predictions(y, {"m": Output(scores=scores)}, weight if weighted else None)

    keys = ["roc_auc", "average_precision"]
    found = measure(Sample(shards.shard(rows), 2), "m", keys, paired="roc_auc")

    auc = roc_auc_score(y, scores, sample_weight=weight)
    ap = average_precision_score(y, scores, sample_weight=weight)
    assert [found.measurements[key].value for key in keys] == pytest.approx([auc, ap], rel=1e-12)
    expected = np.empty(ROWS)
    for own, sign in (y == 1, 1), (y == 0, -1):
        right = (1 + sign * np.sign(scores[own, None] - scores[~own])) / 2
        placements = np.average(right, axis=1, weights=weight[~own])
        units = weight[own].sum() ** 2 / (weight[own] ** 2).sum()
        shares = weight[own] / weight[own].sum()
        expected[own] = (placements - auc) * shares * np.sqrt(units / (units - 1))
    influence = np.concatenate(found.influence.collect(in_row_order))
    assert influence == pytest.approx(expected, abs=1e-14)


def test_shards_may_be_used_from_their_own_threads():
    def inner(count):
        return shards.Shards(range(count), 2).total(abs)

    assert shards.Shards([3, 4, 5], 2).collect(inner) == [3, 6, 10]
