"""Two models' proportions, when few rows differ."""

import numpy as np
import pytest
from scipy.stats import binomtest

from mlaudit import audit_scores, gate, stats

Y = np.arange(240) % 2


def pair(only_a, only_b, label):
    """Models that differ in a few rows of one class, and in many of the other."""
    own, place = label == Y, np.arange(240) // 2
    a = np.where(own, place >= only_b, True) & (place < 110)
    b = np.where(own, (place < only_b) | (place >= only_a + only_b), place >= 30) & (place < 110)
    return Y ^ ~a, Y ^ ~b


@pytest.mark.parametrize(("key", "label"), [("recall", 1), ("specificity", 0)])
@pytest.mark.parametrize(("only_a", "only_b"), [(5, 0), (6, 0), (8, 1), (2, 9), (3, 3)])
def test_the_p_value_is_exact_and_the_interval_agrees(key, label, only_a, only_b):
    found = stats.compare(key, Y, *pair(only_a, only_b, label))
    assert (found.method, found.discordant) == ("mcnemar", (only_a, only_b))
    assert found.p_value == pytest.approx(binomtest(only_a, only_a + only_b).pvalue)
    assert (found.difference.low <= 0 <= found.difference.high) == (found.p_value >= 0.05)


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"weight": np.full(240, 3.0)},
        {"groups": np.arange(240)},
        {"fold": np.arange(240) // 2 % 5},
    ],
)
def test_four_rows_name_no_winner_and_pass_no_gate(design):
    a, b = pair(4, 0, 1)
    audit = audit_scores(Y, pred={"a": a, "b": b}, metric="recall", **design)
    assert audit.record.comparisons[0].p_value >= 0.125 - 1e-9
    assert audit.verdict.status == "tie"
    assert gate(audit, model="a", against="b", margin=0).checks[0].outcome == "inconclusive"


def test_a_mean_over_classes_has_no_exact_test():
    y = np.arange(90) % 3
    assert stats.compare("recall", y, y, np.where(np.arange(90) < 9, 0, y)).discordant is None
