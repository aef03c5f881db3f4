import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, cross_val_score

from mlaudit import metrics

pytestmark = pytest.mark.filterwarnings("error")


def data(classes):
    return make_classification(150, 6, n_informative=4, n_classes=classes, random_state=0)


def folds(features, target, scoring):
    return cross_val_score(LogisticRegression(), features, target, scoring=scoring, cv=3)


@pytest.mark.parametrize(
    ("names", "options"),
    [
        ([0, 1], {}),
        ([-1, 1], {}),
        ([False, True], {}),
        (["ok", "fraud"], {"pos_label": "fraud"}),
        (["健康", "患病"], {"pos_label": "患病"}),
        ([2, 1], {"pos_label": 1}),
    ],
)
@pytest.mark.parametrize(
    ("score", "method", "builtin"),
    [
        (metrics.f1_score, "predict", "f1"),
        (metrics.roc_auc_score, "predict_proba", "roc_auc"),
        (metrics.roc_auc_score, "decision_function", "roc_auc"),
        (metrics.average_precision_score, "predict_proba", "average_precision"),
        (metrics.brier_score_loss, "predict_proba", "neg_brier_score"),
        (metrics.log_loss, "predict_proba", "neg_log_loss"),
    ],
)
def test_a_scorer_reads_the_positive_class_column(names, options, score, method, builtin):
    features, codes = data(2)
    scorer = make_scorer(score, response_method=method, **options)
    found = folds(features, np.array(names)[codes], scorer)
    assert_allclose(found, abs(folds(features, codes, builtin)), rtol=1e-6)


@pytest.mark.parametrize(
    ("score", "options", "builtin"),
    [
        (metrics.f1_score, {"average": "macro"}, "f1_macro"),
        (metrics.matthews_corrcoef, {}, "matthews_corrcoef"),
        (
            metrics.roc_auc_score,
            {"multi_class": "ovo", "response_method": "predict_proba"},
            "roc_auc_ovo",
        ),
        (
            metrics.log_loss,
            {"greater_is_better": False, "response_method": "predict_proba"},
            "neg_log_loss",
        ),
    ],
)
def test_a_grid_search_over_three_named_classes(score, options, builtin):
    features, codes = data(3)
    scoring = {"ours": make_scorer(score, **options), "theirs": builtin}
    search = GridSearchCV(
        LogisticRegression(), {"C": [0.1, 1]}, scoring=scoring, refit="ours", cv=3
    )
    results = search.fit(features, np.array(["red", "green", "blue"])[codes]).cv_results_
    assert_allclose(results["mean_test_ours"], results["mean_test_theirs"])
