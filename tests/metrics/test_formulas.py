"""What the statistics rely on in the formulas, beyond their point values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mlaudit.core.counts import Confusion, Ranking
from mlaudit.core.formulas import METRICS, roc_auc

CONFUSION = [m for m in METRICS.values() if m.needs is Confusion and not m.rates]


@pytest.mark.parametrize("metric", CONFUSION, ids=lambda metric: metric.key)
def test_a_complex_step_on_a_leading_axis_gives_the_gradient(metric):
    matrix = np.array([[50.0, 7, 3], [4, 30, 9], [2, 6, 20]])
    nudges = np.eye(9).reshape(9, 3, 3)

    def value(cells):
        return metric.of(Confusion.from_matrix(cells))

    slopes = [(value(matrix + 1e-4 * one) - value(matrix - 1e-4 * one)) / 2e-4 for one in nudges]
    assert_allclose(value(matrix + 1e-20j * nudges).imag / 1e-20, slopes, rtol=1e-6, atol=1e-10)


@pytest.mark.parametrize("scale", [1, 10**8, 10**10])
def test_integer_counts_of_any_size_give_the_same_area(scale):
    pos, neg = np.array([4, 0, 2, 1]) * scale, np.array([0, 3, 1, 6]) * scale
    area = pytest.approx((4 * 10 + 2 * 6.5 + 1 * 3) / 70)
    assert roc_auc(Ranking.from_cells(pos, neg)) == area
    assert (
        roc_auc(Ranking.from_cells(np.stack([pos, pos]), np.stack([neg, neg]))).tolist()
        == [area] * 2
    )
