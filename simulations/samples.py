"""Real learners on samples of public tables.

Rows are drawn with replacement, so a table is the population and a model's figure on all of it is
the true one. No constant of mlaudit's methods was set on ``TABLES``.
"""

from functools import cache

import numpy as np

from benchmarks.tables import NOT_TUNED_ON, TUNED_ON

TABLES = ("modeldata/mlc_churn", "openintro/email", "AER/HealthInsurance")


@cache
def population(name):
    """The table's features as standardised numbers, and whether each row is positive."""
    import pandas as pd

    frame, classes = next(one for one in (*TUNED_ON, *NOT_TUNED_ON) if one.name == name).load()
    numbers = pd.get_dummies(frame, drop_first=True, dtype=float)
    numbers = numbers.fillna(numbers.median()).loc[:, numbers.std() > 0]
    return ((numbers - numbers.mean()) / numbers.std()).to_numpy(), classes == 1


def learner(name, seed=0):
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.naive_bayes import GaussianNB
    from sklearn.tree import DecisionTreeClassifier

    return {
        "logistic": LogisticRegression(C=0.3, solver="liblinear"),
        "bayes": GaussianNB(var_smoothing=0.1),
        "tree": DecisionTreeClassifier(min_samples_leaf=20, random_state=seed),
        "forest": RandomForestClassifier(10, min_samples_leaf=5, random_state=seed),
    }[name]


def predict(model, features, truth, rows):
    """Probabilities for ``rows``, from a fit on the features and the truth."""
    from sklearn import config_context

    with config_context(assume_finite=True, skip_parameter_validation=True):
        return model.fit(features, truth).predict_proba(rows)[:, 1]


def draw(rng, table, rows):
    features, truth = population(table)
    drawn = rng.integers(len(truth), size=rows)
    return features[drawn], truth[drawn]


def out_of_fold(models, features, truth, folds):
    """Each row's stratified fold, and each model's out-of-fold probabilities."""
    fold = truth.argsort(kind="stable").argsort() % folds
    scores = {name: np.empty(len(truth)) for name in models}
    for test in fold == np.arange(folds)[:, None]:
        for name, model in models.items():
            scores[name][test] = predict(model, features[~test], truth[~test], features[test])
    return fold, scores
