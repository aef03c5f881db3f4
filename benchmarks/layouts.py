"""Whole audits of other layouts and metrics, against scikit-learn's point values alone."""

from functools import partial

import numpy as np
from scipy.special import expit, softmax
from sklearn import metrics as sk

from benchmarks.harness import race
from mlaudit import audit_scores

PEER = "scikit-learn, point values"


def labels(rng, rows):
    y = (rng.random((rows, 20)) < 0.15).astype(np.int8)
    scores = expit(2 * y + rng.normal(size=y.shape) - 1.5)

    def peer():
        for average in "macro", "micro":
            sk.roc_auc_score(y, scores, average=average)
            sk.average_precision_score(y, scores, average=average)
        sk.classification_report(y, scores >= 0.5, zero_division=0)

    return partial(audit_scores, y, scores), peer


def answers(rng, rows):
    classes = np.array(["biz", "sport", "tech", "world", "I cannot tell"])
    y = rng.integers(4, size=rows)
    said = np.where(rng.random(rows) < 0.8, y, rng.integers(5, size=rows))
    y, said = classes[y], classes[said]

    def peer():
        sk.classification_report(y, said, labels=classes[:4])
        sk.confusion_matrix(y, said)

    return partial(audit_scores, y, pred=said), peer


def grades(rng, rows):
    y = rng.integers(5, size=rows)
    shares = softmax(rng.normal(size=(rows, 5)) - np.abs(y[:, None] - np.arange(5)), axis=1)

    def peer():
        sk.cohen_kappa_score(y, shares.argmax(axis=1), weights="quadratic")
        sk.top_k_accuracy_score(y, shares)
        sk.roc_auc_score(y, shares, multi_class="ovr")
        sk.classification_report(y, shares.argmax(axis=1))

    return partial(audit_scores, y, proba=shares, metric="quadratic_kappa"), peer


def _binary(options, rng, rows, share=0.2):
    y = (rng.random(rows) < share).astype(np.int8)
    scores = expit(1.2 * y + rng.normal(size=rows) + np.log(share) - 0.5)

    def peer():
        sk.roc_auc_score(y, scores)
        sk.average_precision_score(y, scores)
        sk.roc_curve(y, scores)
        sk.classification_report(y, scores >= 0.5, zero_division=0)

    return partial(audit_scores, y, scores, **options), peer


JOBS = {
    "20 labels": labels,
    "text answers with refusals": answers,
    "five grades by quadratic kappa": grades,
    "a cost rule": partial(_binary, {"threshold": "cost:fp=1,fn=5"}),
    "a scorer of the user's": partial(_binary, {"metric": sk.make_scorer(sk.fbeta_score, beta=2)}),
    "rare positives, whose default threshold is replaced": partial(_binary, {}, share=0.01),
}


def measure(title, job, rows):
    ours, peer = job(np.random.default_rng(0), rows)
    return [race(title, ours, {PEER: peer}, 2)]


def cases():
    for name, job in JOBS.items():
        for rows in (3_000, 60_000) if job is labels else (3_000, 700_000):
            title = f"{name}, {rows:,} rows"
            yield title, partial(measure, title, job, rows)
