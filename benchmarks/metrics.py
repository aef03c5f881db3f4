"""The main metrics on NumPy arrays against the fastest peers, validation included."""

import warnings
from collections import deque
from dataclasses import replace
from functools import partial
from inspect import signature
from itertools import product

import numpy as np
import rapidstats.metrics as rapidstats
import scors
import sklearn.metrics as sklearn
from scipy import sparse

from benchmarks.harness import ODD_SIZES, race, scaled_up, timed
from mlaudit import metrics

AREA_TARGETS = {10_000: 2, 23_000: 1, ODD_SIZES[1]: 1, 1_000_000: 2.5, 10_000_000: 5}
UNUSUAL_AREA_SIZES = (10_000, 170_000, 1_000_000)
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
AVERAGED = ("precision_score", "recall_score", "f1_score", "fbeta_score", "jaccard_score")
AVERAGES = ("micro", "macro", "weighted", "samples", None)
NEEDED = {"fbeta_score": {"beta": 2}, "top_k_accuracy_score": {"k": 1}}
ORDERS = {"rising": np.argsort, "falling": lambda scores: np.argsort(-scores)}
MULTILABEL_SHAPES = ((100, 5), (3_000, 20), (100_000, 100))
MULTILABEL_FORMS = {"dense": np.asarray, "sparse": sparse.csr_array}
# scikit-learn needs a minute for the areas of 100,000 rows, one call for each.
MOST_ROWS_SCORED_APART = 300


def draw(rows, share, kind="probabilities"):
    """Labels as int64, and scores with an AUC of about 0.86."""
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.arange(rows) < rows * share).astype(np.int64)
    return truth, SCORES[kind](rng.normal(size=rows) + 1.5 * truth - 0.75)


def draw_weights(rows):
    return np.random.default_rng(1).uniform(0.5, 2, rows)


def race_warm(work, ours, peers, target, **timing):
    """Very short calls are timed in batches, or they pay for the caches that a peer emptied."""
    first = timed(ours)
    batch = 5 if first < 0.02 and min(first, timed(ours)) < 200e-6 else 1

    def batched(call):
        return lambda: deque((call() for _ in range(batch)), maxlen=0)

    row = race(work, batched(ours), {n: batched(c) for n, c in peers.items()}, target, **timing)
    return replace(row, seconds=row.seconds / batch, peer_seconds=row.peer_seconds / batch)


def against_sklearn(title, name, args, target, options=None, their_args=None, **timing):
    options = options or {}
    ours, theirs = getattr(metrics, name), getattr(sklearn, name)
    accepted = {key: options[key] for key in options if key in signature(theirs).parameters}
    peers = {"scikit-learn": partial(theirs, *(their_args or args), **accepted)}
    ours = partial(ours, *args, **options)
    return race_warm(f"{name}, {title}", ours, peers, target, **timing)


def areas(title, rows, share, kind, target, order=None, weighted=False):
    truth, scores = draw(rows, share, kind)
    if order:
        places = ORDERS[order](scores)
        truth, scores = truth[places], scores[places]
    weight = draw_weights(rows).astype(scores.dtype) if weighted else None
    flags = truth.astype(np.uint8)  # the type that scors is fastest on
    for name, theirs in AREAS.items():
        ours = partial(getattr(metrics, name), truth, scores, sample_weight=weight)
        peers = {
            "scors": partial(getattr(scors, theirs), flags, scores, weights=weight),
            "rapidstats": partial(getattr(rapidstats, theirs), truth, scores, sample_weight=weight),
        }
        assert abs(ours() - peers["scors"]()) < 1e-6
        yield race_warm(f"{name}, {title}", ours, peers, target)


def counts(title, share):
    truth, scores = draw(1_000_000, share)
    args = truth, (scores >= 0.5).astype(np.int64)
    for name in COUNTS:
        yield against_sklearn(title, name, args, 50, least=5)
        peers = {"rapidstats": partial(rapidstats.confusion_matrix, *args)}
        yield race(f"{name}, {title}", partial(getattr(metrics, name), *args), peers, 4)
    weight = draw_weights(len(truth))
    ours, theirs = (
        partial(module.confusion_matrix, *args, sample_weight=weight)
        for module in (metrics, rapidstats)
    )
    yield race(f"confusion_matrix, {title}, weights", ours, {"rapidstats": theirs}, 2)


def curves(title, share, kind):
    args = draw(1_000_000, share, kind)
    return [against_sklearn(title, name, args, 5, least=3) for name in CURVES[:2]]


def small(title, share, kind):
    truth, scores = draw(100, share, kind)
    calls = dict.fromkeys([*AREAS, *CURVES, "top_k_accuracy_score"], (truth, scores))
    if kind != "signed scores":
        calls |= dict.fromkeys(LOSSES, (truth, scores))
    if kind == "probabilities":
        calls["auc"] = metrics.roc_curve(truth, scores, drop_intermediate=False)[:2]
        decisions = truth, (scores >= 0.5).astype(np.int64)
        calls |= {name: decisions for name in metrics.__all__ if name not in calls}
    for name, args in calls.items():
        options = NEEDED.get(name, {})
        yield against_sklearn(title, name, args, 15, options, budget=0.1)


def multilabel_counts(title, shape, form, weighted):
    """Three labels a row in a hundred, and never fewer than one and a half."""
    rng, share = np.random.default_rng(0), max(0.03, 1.5 / shape[1])
    truth = rng.random(shape) < share
    predicted = np.where(rng.random(shape) < 0.7, truth, rng.random(shape) < share)
    args = [MULTILABEL_FORMS[form](cells.astype(np.int64)) for cells in (truth, predicted)]
    given = {"sample_weight": draw_weights(shape[0]) if weighted else None}
    for name in ("accuracy_score", "zero_one_loss", "hamming_loss", "multilabel_confusion_matrix"):
        yield against_sklearn(title, name, args, 5, given, budget=0.1)
    given["zero_division"] = 0
    yield against_sklearn(title, "classification_report", args, 5, given, budget=0.1)
    for name, average in product([*AVERAGED, "precision_recall_fscore_support"], AVERAGES):
        options = given | NEEDED.get(name, {}) | {"average": average}
        yield against_sklearn(f"{title}, {average}", name, args, 5, options, budget=0.1)


def multilabel_scores(title, shape, form, weighted):
    """scikit-learn's areas take no sparse labels, so it always gets dense ones."""
    rng = np.random.default_rng(0)
    truth = (rng.random(shape) < 0.03).astype(np.int64)
    truth[np.arange(shape[0]), np.arange(shape[0]) % shape[1]] = 1
    scores = np.exp(rng.normal(size=shape) + 1.5 * truth)
    scores /= scores.sum(axis=1, keepdims=True)
    held, weight = MULTILABEL_FORMS[form](truth), draw_weights(shape[0]) if weighted else None
    calls = [(name, {"average": average}) for name, average in product(AREAS, AVERAGES)]
    for name, options in calls + [(name, {}) for name in LOSSES]:
        rows = shape[0]
        if options.get("average") == "samples":
            rows = min(rows, MOST_ROWS_SCORED_APART)
        ours = partial(getattr(metrics, name), held, scores, sample_weight=weight, **options)
        part = {"sample_weight": None if weight is None else weight[:rows], **options}
        theirs = partial(getattr(sklearn, name), truth[:rows], scores[:rows], **part)
        work = ", ".join([name, title, *map(str, options.values())])
        with warnings.catch_warnings(action="ignore"):
            row = race(work, ours, {"scikit-learn": theirs}, 5, budget=0.1, least=1)
        yield row if rows == shape[0] else scaled_up(row, shape[0] / rows, f"{rows:,} rows")


def cases():
    for share in SHARES:
        title = f"1,000,000 rows, {share:.0%} positive"
        yield f"counts, {title}", partial(counts, title, share)
    for share, kind in product(SHARES, SCORES):
        rest = f"rows, {kind}, {share:.0%} positive"
        for rows in AREA_TARGETS:
            title = f"{rows:,} {rest}"
            yield f"areas, {title}", partial(areas, title, rows, share, kind, AREA_TARGETS[rows])
        yield f"curves, 1,000,000 {rest}", partial(curves, f"1,000,000 {rest}", share, kind)
        yield f"small, 100 {rest}", partial(small, f"100 {rest}", share, kind)
        for rows, order, weighted in product(UNUSUAL_AREA_SIZES, (None, *ORDERS), (False, True)):
            if order or weighted:
                title = ", ".join(filter(None, [f"{rows:,} {rest}", order, "weights" * weighted]))
                target = 2 if rows == 1_000_000 and not order else 1
                measure = partial(areas, title, rows, share, kind, target, order, weighted)
                yield f"{'sorted' if order else 'weighted'} scores, {title}", measure
    for shape, form, weighted in product(MULTILABEL_SHAPES, MULTILABEL_FORMS, (False, True)):
        title = f"{shape[0]:,} rows by {shape[1]} labels, {form}" + ", weights" * weighted
        given = title, shape, form, weighted
        yield f"multilabel counts, {title}", partial(multilabel_counts, *given)
        yield f"multilabel scores, {title}", partial(multilabel_scores, *given)
