import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mlaudit.core.sorting import sort_order, tally_pairs, tally_ranking, tally_score_ranges

SCORES = {
    "probabilities": lambda rng, n: rng.random(n),
    "signed": lambda rng, n: rng.normal(size=n) * 40,
    "small signed": lambda rng, n: rng.normal(size=n) * 1e-310,
    "negative": lambda rng, n: -rng.random(n),
    "up to two": lambda rng, n: rng.choice([0, 1, np.nextafter(2, 0), 2], n),
    "rounded": lambda rng, n: rng.random(n).round(2),
    "some ties": lambda rng, n: rng.integers(-n, n, n) / 7,
    "few ties": lambda rng, n: rng.integers(0, 20 * n, n) / 7,
    "constant": lambda rng, n: np.full(n, 0.3),
    "rising": lambda rng, n: np.sort(rng.normal(size=n)),
    "falling": lambda rng, n: np.sort(rng.normal(size=n))[::-1],
    "rising with ties": lambda rng, n: np.sort(rng.integers(0, 2 * n, n)),
    "falling in long runs": lambda rng, n: -np.sort(rng.random(n).round(1)),
    "nearly rising": lambda rng, n: np.arange(n) - 1.5 * (np.arange(n) == 7),
    "signed zeros": lambda rng, n: rng.choice([-0.0, 0.0, 5e-324, -5e-324, 0.5], n),
    "neighbouring floats": lambda rng, n: (0.7 + rng.integers(0, n, n) * 2.0**-53) * signs(rng, n),
    "a few neighbours": lambda rng, n: (rng.integers(0, 9 * n, n) + rng.random(n) * 1e-10) - n,
    "ties and neighbours": lambda rng, n: rng.integers(1, 9, n) + (rng.random(n) < 0.002) * 1e-14,
    "every magnitude": lambda rng, n: 10 ** rng.uniform(-320, 308, n) * signs(rng, n),
    "huge": lambda rng, n: rng.uniform(0.5, 1, n) * 1.7e308 * signs(rng, n),
    "float32": lambda rng, n: rng.random(n, np.float32),
    "signed float32": lambda rng, n: rng.standard_normal(n, np.float32) * 9,
    "wide float32": lambda rng, n: (10 ** rng.uniform(-44, 38, n) * signs(rng, n)).astype("f4"),
    "huge float32": lambda rng, n: (rng.uniform(0.5, 1, n) * 3.4e38 * signs(rng, n)).astype("f4"),
    "int8": lambda rng, n: rng.integers(-128, 128, n, np.int8),
    "uint32": lambda rng, n: rng.integers(0, 2**32, n, np.uint32),
    "small uint64": lambda rng, n: rng.integers(0, 50, n, np.uint64),
    "tied beyond floats": lambda rng, n: 2**62 + rng.integers(0, 9, n),
    "mostly zero": lambda rng, n: rng.random(n) * (rng.random(n) < 0.1),
    "beyond floats": lambda rng, n: 2**62 + rng.integers(0, n, n),
    "beyond int64": lambda rng, n: np.uint64(2**63) + rng.integers(0, n, n, np.uint64),
    "strided": lambda rng, n: rng.normal(size=(n, 2))[:, 0],
}


def signs(rng, n):
    return rng.choice([-1, 1], n)


@pytest.fixture(params=[1, 60, 4096, 33_001])
def rows(request):
    return request.param


@pytest.fixture(params=SCORES)
def scores(request, rows):
    values = SCORES[request.param](np.random.default_rng(0), rows)
    values.flags.writeable = False
    return values


def test_sort_order_is_an_exact_ascending_permutation(scores):
    order = sort_order(scores)
    assert_array_equal(np.sort(order), np.arange(len(scores)))
    assert_array_equal(scores[order], np.sort(scores))


@pytest.mark.parametrize("groups", [3, 300, 30_000])
def test_sort_order_mends_near_ties_across_blocks(groups):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=groups)[rng.integers(0, groups, 150_000)]
    scores *= 1 + rng.integers(0, 4, len(scores)) * 1e-15
    assert_array_equal(scores[sort_order(scores)], np.sort(scores))


def test_sort_order_takes_infinities_and_no_rows():
    scores = np.random.default_rng(0).choice([-np.inf, -1, 0, 1.7e308, np.inf], 5000)
    assert_array_equal(scores[sort_order(scores)], np.sort(scores))
    assert len(sort_order(np.empty(0))) == 0


@pytest.mark.parametrize("weighted", [False, True])
def test_cells_match_a_count_by_distinct_score(scores, weighted):
    rng = np.random.default_rng(1)
    weight = rng.uniform(0.1, 3, len(scores)) if weighted else None
    distinct, cell = np.unique(scores, return_inverse=True)
    for share in (0, 0.03, 0.5, 1):
        is_positive = rng.random(len(scores)) < share
        counts = np.bincount(2 * cell + is_positive, weight, 2 * len(distinct))
        pos, neg = counts[::-2], counts[-2::-2]
        expected = np.array([pos, neg, pos.cumsum(), neg.cumsum()])

        complete = tally_ranking(is_positive, scores, weight, complete=True)
        partial = tally_ranking(is_positive, scores, weight)

        assert_array_equal(complete.thresholds, distinct[::-1], strict=True)
        assert_allclose(complete[:4], expected, rtol=1e-12)
        assert_allclose(partial[:4], expected[:, pos > 0], rtol=1e-12)
        assert_allclose([complete[4:6], partial[4:6]], [[pos.sum(), neg.sum()]] * 2, rtol=1e-12)
        ranges = list(tally_score_ranges(is_positive, scores, weight))
        joined = np.hstack([ranks[:4] for ranks in ranges])
        assert_allclose(joined[:, joined[0] > 0], expected[:, pos > 0], rtol=1e-12)
        assert_allclose(ranges[-1][4:6], [pos.sum(), neg.sum()], rtol=1e-12)


def test_pairs_match_tallies_of_two_classes_at_a_time():
    rng = np.random.default_rng(2)
    truth, scores, weight = rng.integers(0, 4, 300), rng.random(300).round(2), rng.random(300)
    pairs = tally_pairs(truth, 4, 1, scores, weight)
    for other in (0, 2, 3):
        rows = np.isin(truth, [1, other])
        alone = tally_ranking(truth[rows] == 1, scores[rows], weight[rows])
        assert_allclose([pairs.pos, pairs.neg[other], pairs.tp, pairs.fp[other]], alone[:4])
        assert_allclose([pairs.positives, pairs.negatives[other]], alone[4:6])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("rows", [16_384, 16_385, 1_100_000])
def test_ranges_of_any_length_end_with_the_totals(rows, weighted):
    rng = np.random.default_rng(3)
    is_positive, weight = np.ones(rows, bool), rng.uniform(0.1, 3, rows) if weighted else None
    is_positive[-5:-1] = False  # the other ranges hold the most positives that they can
    neg, pos = np.bincount(is_positive, weight)
    ranges = list(tally_score_ranges(is_positive, -np.arange(rows), weight))
    assert_allclose([ranks[4:6] for ranks in ranges], [[pos, neg]] * len(ranges))
    assert_allclose([ranges[-1].tp[-1], ranges[-1].fp[-1]], [pos, neg])
