"""The main metrics on NumPy arrays against the fastest peers, validation included."""

from collections import deque
from dataclasses import replace
from functools import partial
from inspect import signature
from itertools import product

import numpy as np
import rapidstats.metrics as rapidstats
import scors
import sklearn.metrics as sklearn

from benchmarks.harness import best_times, race
from mlaudit import metrics

AREA_TARGETS = {10_000: 2, 1_000_000: 2.5, 10_000_000: 5}
SHARES = (0.02, 0.5)
SCORES = {
    "probabilities": lambda logits: 1 / (1 + np.exp(-logits)),
    "signed scores": lambda logits: logits,
    "rounded scores": lambda logits: (1 / (1 + np.exp(-logits))).round(2),
    "float32": lambda logits: (1 / (1 + np.exp(-logits))).astype(np.float32),
}
AREAS = {"roc_auc_score": "roc_auc", "average_precision_score": "average_precision"}
CURVES = ("roc_curve", "precision_recall_curve", "det_curve")
LOSSES = ("brier_score_loss", "log_loss")
COUNTS = ("confusion_matrix", "precision_score", "recall_score", "f1_score")


def draw(rows, share, kind="probabilities"):
    """Labels as int64, and scores with an AUC of about 0.86."""
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.arange(rows) < rows * share).astype(np.int64)
    return truth, SCORES[kind](rng.normal(size=rows) + 1.5 * truth - 0.75)


def race_warm(work, ours, peers, target, **timing):
    """Very short calls are timed in batches, or they pay for the caches that a peer emptied."""
    batch = 5 if min(best_times(ours, budget=0)) < 200e-6 else 1

    def batched(call):
        return lambda: deque((call() for _ in range(batch)), maxlen=0)

    row = race(work, batched(ours), {n: batched(c) for n, c in peers.items()}, target, **timing)
    return replace(row, seconds=row.seconds / batch, peer_seconds=row.peer_seconds / batch)


def against_sklearn(title, name, args, target, options=None, **timing):
    options = options or {}
    ours, theirs = getattr(metrics, name), getattr(sklearn, name)
    accepted = {key: options[key] for key in options if key in signature(theirs).parameters}
    peers = {"scikit-learn": partial(theirs, *args, **accepted)}
    ours = partial(ours, *args, **options)
    return race_warm(f"{name}, {title}", ours, peers, target, **timing)


def areas(title, rows, share, kind):
    truth, scores = draw(rows, share, kind)
    flags = truth.astype(np.uint8)  # the type that scors is fastest on
    for name, theirs in AREAS.items():
        ours = partial(getattr(metrics, name), truth, scores)
        peers = {
            "scors": partial(getattr(scors, theirs), flags, scores),
            "rapidstats": partial(getattr(rapidstats, theirs), truth, scores),
        }
        assert abs(ours() - peers["scors"]()) < 1e-6
        yield race_warm(f"{name}, {title}", ours, peers, AREA_TARGETS[rows])


def counts(title, share):
    truth, scores = draw(1_000_000, share)
    args = truth, (scores >= 0.5).astype(np.int64)
    for name in COUNTS:
        yield against_sklearn(title, name, args, 50, least=5)
        peers = {"rapidstats": partial(rapidstats.confusion_matrix, *args)}
        yield race(f"{name}, {title}", partial(getattr(metrics, name), *args), peers, 4)


def curves(title, share, kind):
    args = draw(1_000_000, share, kind)
    return [against_sklearn(title, name, args, 5, least=3) for name in CURVES[:2]]


def small(title, share, kind):
    truth, scores = draw(100, share, kind)
    calls = dict.fromkeys([*AREAS, *CURVES], (truth, scores))
    if kind != "signed scores":
        calls |= dict.fromkeys(LOSSES, (truth, scores))
    if kind == "probabilities":
        calls["auc"] = metrics.roc_curve(truth, scores, drop_intermediate=False)[:2]
        decisions = truth, (scores >= 0.5).astype(np.int64)
        calls |= {name: decisions for name in metrics.__all__ if name not in calls}
    for name, args in calls.items():
        options = {"beta": 2} if name == "fbeta_score" else {}
        yield against_sklearn(title, name, args, 15, options, budget=0.1)


def cases():
    for share in SHARES:
        title = f"1,000,000 rows, {share:.0%} positive"
        yield f"counts, {title}", partial(counts, title, share)
    for share, kind in product(SHARES, SCORES):
        rest = f"rows, {kind}, {share:.0%} positive"
        for rows in AREA_TARGETS:
            title = f"{rows:,} {rest}"
            yield f"areas, {title}", partial(areas, title, rows, share, kind)
        yield f"curves, 1,000,000 {rest}", partial(curves, f"1,000,000 {rest}", share, kind)
        yield f"small, 100 {rest}", partial(small, f"100 {rest}", share, kind)
