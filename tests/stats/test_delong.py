"""DeLong, DeLong and Clarke-Pearson (1988), worked pair by pair in the paper's notation."""

import numpy as np
import pytest
from scipy.stats import norm

from mlaudit import stats
from mlaudit.stats.delong import covariance


def test_the_covariance_matrix_and_the_test_are_the_papers():
    random, m, n = np.random.default_rng(5), 23, 41
    y = np.r_[np.ones(m, int), np.zeros(n, int)]
    scores = random.integers(6, size=m + n) + random.integers(4, size=(2, m + n)) + [2 * y, y]
    psi = (np.sign(scores[:, :m, None] - scores[:, None, m:]) + 1) / 2
    theta, v10, v01 = psi.mean(axis=(1, 2)), psi.mean(axis=2), psi.mean(axis=1)
    s, contrast = np.cov(v10) / m + np.cov(v01) / n, np.array([1, -1])
    z = contrast @ theta / np.sqrt(contrast @ s @ contrast)

    a, b = (stats.interval("roc_auc", y, column) for column in scores)
    test = stats.compare("roc_auc", y, *scores)
    assert [a.se**2, b.se**2] == pytest.approx(s.diagonal())
    assert covariance(a.se**2, b.se**2, test.difference.se**2) == pytest.approx(s[0, 1])
    assert (test.statistic, test.p_value) == pytest.approx((z, 2 * norm.sf(abs(z))))
