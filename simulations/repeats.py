"""Does repeated cross-validation, brought as a file of predictions, count each row once?"""

import numpy as np
from scipy.special import expit, ndtr, ndtri

from mlaudit import audit_scores
from simulations.harness import Claim, Study, covers, grid

_FEATURES, _FOLDS, _REPEATS = 5, 5, 10


def _folds(rng, truth):
    order = np.lexsort([rng.random(len(truth)), truth])
    return order.argsort() % _FOLDS


def _direction(features, truth, train):
    step = features[train & truth].mean(axis=0) - features[train & ~truth].mean(axis=0)
    return step / np.linalg.norm(step)


def trial(rng, layout, rows, auc):
    """Two nearest-centroid classifiers, each on its own, equally informative normal features.

    The truth is the AUC of the first when it is fitted on all the rows.
    """
    truth = np.arange(rows) < rows * 0.4
    signal = np.full(_FEATURES, ndtri(auc) * np.sqrt(2 / _FEATURES))
    tables = {name: rng.normal(size=(rows, _FEATURES)) + np.outer(truth, signal) for name in "ab"}
    pieces = []
    for repeat in range(_REPEATS):
        if layout == "bootstrap":
            drawn = rng.integers(rows, size=rows)
            splits = {f"Resample{repeat:02}": ~np.isin(np.arange(rows), drawn)}
        else:
            fold = _folds(rng, truth)
            splits = {f"Fold{k}.Rep{repeat:02}": fold == k for k in range(_FOLDS)}
        for name, test in splits.items():
            scores = (expit(x[test] @ _direction(x, truth, ~test)) for x in tables.values())
            pieces.append((np.flatnonzero(test), np.full(test.sum(), name), *scores))
    case, names, a, b = map(np.concatenate, zip(*pieces, strict=True))
    keywords = {
        "fold names": {"fold": names},
        "ids alone": {"id": case},
        "bootstrap": {"fold": names, "id": case},
    }[layout]
    audit = audit_scores(truth[case], score={"a": a, "b": b}, jobs=1, **keywords)
    true_auc = ndtr(_direction(tables["a"], truth, np.ones(rows, bool)) @ signal / np.sqrt(2))
    return {
        "false winner": audit.verdict.status == "winner",
        "covered": covers(audit.models["a"].reported.metrics["roc_auc"], true_auc),
    }


STUDIES = {
    "repeats": Study(
        trial,
        grid(layout=("fold names", "ids alone", "bootstrap"), rows=(120, 400), auc=(0.7, 0.85)),
        300,
        [
            Claim("Ten repeats, equal models: false winner", "false winner", "max", most=0.06),
            Claim("Ten repeats: the interval of the AUC covers", "covered", "min", 0.92),
        ],
    ),
}
