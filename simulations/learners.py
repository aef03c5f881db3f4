"""Cross-validation of a real learner whose true AUC is known exactly."""

import numpy as np
from scipy.special import ndtr, ndtri

FOLDS = 10
_FEATURES = 5


def cross_validate(rng, rows, prevalence, auc, models=1):
    """Nearest-centroid classifiers, each on its own, equally informative normal features.

    ``auc`` is what the best possible direction reaches. Returns the classes, each row's fold, each
    model's out-of-fold scores, and the true AUC of the first model when fitted on all the rows.
    """
    positives = round(rows * prevalence)
    truth, fold = np.arange(rows) < positives, np.arange(rows) % min(FOLDS, positives)
    signal = np.full(_FEATURES, ndtri(auc) * np.sqrt(2 / _FEATURES))
    scores, true_auc = {}, None
    for model in range(models):
        features = rng.standard_normal((rows, _FEATURES)) + truth[:, None] * signal

        def direction(train, features=features):
            step = features[train & truth].mean(axis=0) - features[train & ~truth].mean(axis=0)
            return step / np.linalg.norm(step)

        fitted = np.array([direction(fold != index) for index in range(fold.max() + 1)])
        scores[f"model {model}"] = (features * fitted[fold]).sum(axis=1)
        true_auc = true_auc or float(ndtr(direction(fold >= 0) @ signal / np.sqrt(2)))
    return truth, fold, scores, true_auc
