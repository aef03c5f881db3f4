"""Reading users' labels and numbers."""

import datetime
import enum
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from mlaudit import InputError
from mlaudit.core.arrays import as_scores, check_aligned, check_probabilities
from mlaudit.core.labels import default_positive, encode, unite

pytestmark = pytest.mark.filterwarnings("error")

Colour = enum.StrEnum("Colour", ["red", "blue"])

TEXT_HOLDERS = [
    list,
    lambda words: np.array(words, object),
    lambda words: np.array(words, np.dtypes.StringDType(na_object=None)),
    pd.Series,
    pd.Index,
    pd.array,
    pd.Categorical,
    lambda words: pd.Series(words, dtype=object),
    lambda words: pd.Series(words, dtype="string[python]"),
    lambda words: pd.Series(words, dtype=pd.ArrowDtype(pa.string())),
    lambda words: pd.Series(pd.Categorical(words, [0.5, *set(words) - {None}])),
    pl.Series,
    lambda words: pl.Series(words, dtype=pl.Categorical),
    lambda words: pl.Series(words, dtype=pl.Enum(["unused", *set(words) - {None}])),
    pa.array,
]


def assert_encodes(values, expected):
    classes, codes = encode(values, "y")
    assert repr(classes) == repr(tuple(sorted(set(expected))))
    assert [classes[code] for code in codes] == list(expected)


@pytest.mark.parametrize("hold", [*TEXT_HOLDERS, np.array])
@pytest.mark.parametrize(("rows", "classes"), [(5, 2), (3000, 2), (3000, 4), (3000, 300)])
def test_text(hold, rows, classes):
    words = [f"类 {-row % classes}" for row in range(rows)]
    words[-2] = "rare"
    assert_encodes(hold(words), words)


@pytest.mark.parametrize("hold", TEXT_HOLDERS)
@pytest.mark.parametrize("rows", [4, 3000])
def test_missing_text_is_found(hold, rows):
    with pytest.raises(InputError, match=f"1 missing label, the first at position {rows:,}"):
        encode(hold(["b", "a"] * (rows // 2) + [None]), "y")


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", ">i4", "u4", "i8", "u8"])
@given(st.data())
def test_integers(dtype, data):
    limits = np.iinfo(np.dtype(dtype).newbyteorder("="))
    low = data.draw(st.integers(limits.min, limits.max))
    high = min(low + data.draw(st.sampled_from([1, 2, 255, 256, 70_000, 2**64])), limits.max)
    values = data.draw(st.lists(st.integers(low, high), min_size=1, max_size=8))
    assert_encodes(np.array(values, dtype), values)
    assert_encodes(values, values)


@pytest.mark.parametrize("common", [(1, 3), (0, 2, 3), (0, 1)])
def test_a_class_that_a_sample_would_miss(common):
    values = np.resize(common, 30_000)
    values[1] = 2 if 2 not in common else 1
    assert_encodes(values, values.tolist())


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([True, False], [True, False]),
        ([np.True_, False], [True, False]),
        (pd.Series([True, True], dtype="boolean"), [True, True]),
        (pd.Series([True, False], dtype="category"), [True, False]),
        (pl.Series([False]), [False]),
        ([True, False, 1], [1, 0, 1]),
        ([True, 1.0, Decimal(0), np.float32(-3)], [1, 1, 0, -3]),
        (np.array([-0.0, 0.0, 1e20, 2.0**63]), [0, 0, 10**20, 2**63]),
        (np.float16([2, 1]), [2, 1]),
        (pd.Series([2, 5], dtype="Int8"), [2, 5]),
        ([Colour.red, np.str_("blue")], ["red", "blue"]),
        ([["b"], ["a"]], ["b", "a"]),
        ([np.array(2), np.array(1)], [2, 1]),
        (range(3), [0, 1, 2]),
        ([], []),
        (pd.Series([], dtype="category"), []),
    ],
)
def test_classes_are_plain_values(values, expected):
    assert_encodes(values, expected)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["a", float("nan"), float("nan")], "2 missing labels"),
        (["a", pd.NA], "missing"),
        (pd.Series([1, None], dtype="Int64"), "missing"),
        (pd.Series([True, None], dtype="boolean"), "missing"),
        (pl.Series([True, None]), "missing"),
        (np.ma.array([0, 1], mask=[False, True]), "missing"),
        (np.array([1, np.inf]), "continuous"),
        ([1, 0.5], r"0\.5 at position 1"),
        (pd.Series([0.5, 1], dtype="category"), "continuous"),
        ([1, "1"], "mix text"),
        ([[1], ["1"]], "mix text"),
        ([datetime.date(2020, 1, 1)], "cannot be a class"),
        (np.array(["2020-01-01"], "M8[ns]"), "cannot be a class"),
        ([b"a"], "cannot be a class"),
        ([{1}, {2}], "cannot be a class"),
        ([1, [2]], "cannot be a class"),
        ([[1, 2], [3]], "differ in length"),
        ([(0, 1), (1, 1)], "Multilabel"),
        (pd.Series([[0, 1], [1, 1]]), "Multilabel"),
        (scipy.sparse.eye(3, format="csr"), "Multilabel"),
        ("abc", "single str"),
        (None, "single NoneType"),
        ({1, 2}, "single set"),
    ],
)
def test_what_cannot_be_labels(values, cause):
    with pytest.raises(InputError, match=cause):
        encode(values, "y")


def test_unite_shares_sorted_classes():
    flags, numbers = unite(encode([True, False], "a"), encode([1, -1, 5], "b"))
    assert repr(flags.classes) == repr(numbers.classes) == "(-1, 0, 1, 5)"
    assert (flags.codes.tolist(), numbers.codes.tolist()) == ([2, 1], [2, 0, 3])
    assert repr(unite(encode([True], "a"), encode([1], "b"))[0].classes) == "(1,)"


def test_default_positive():
    known = [(0, 1), (-1, 1), (0,), (-1,), (False, True), (False,)]
    assert repr([default_positive(classes) for classes in known]) == "[1, 1, 1, 1, True, True]"
    for classes in [(1, 2), (-1, 0), (-1, 0, 1), ("0", "1"), ()]:
        assert default_positive(classes) is None


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.5, 1, True, Decimal("0.25"), np.float32(2)], [0.5, 1, 1, 0.25, 2]),
        ([1, Decimal("0.5")], [1, 0.5]),
        ([2**60 + 1, 2**60], [2**60 + 1, 2**60]),
        (pd.Series([0.5, 2], dtype="Float32"), [0.5, 2]),
        (pl.Series([Decimal("0.5")]), [0.5]),
        (np.matrix([[0.5], [2]]), [0.5, 2]),
    ],
)
def test_scores_keep_their_values(values, expected):
    assert as_scores(values, "s").tolist() == expected


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([0.5, None], "missing value .* position 1"),
        (pd.Series([0.5, None], dtype="Float64"), "missing value .* position 1"),
        (pl.Series([1, None]), "missing value .* position 1"),
        (np.append(np.zeros(20_000), np.nan), "missing value .* position 20,000"),
        ([[0.1, 0.9], [0.2, np.inf]], "infinite value, the first at position 1"),
        ([0.5, "0.7"], 'position 1 .* "0.7"'),
        ((0.5, "0.7"), 'position 1 .* "0.7"'),
        (pl.Series(["0.5"]), "must hold numbers"),
        ([0.5, 1j], "must hold numbers"),
        ([0.5, [1, 2]], "differ in length"),
        (np.zeros((2, 2, 2)), "shape"),
    ],
)
def test_what_cannot_be_scores(values, cause):
    with pytest.raises(InputError, match=cause):
        as_scores(values, "s", columns_allowed=True)


def test_only_pandas_indexes_are_compared():
    series = pd.Series([1, 2], index=[7, 3])
    check_aligned(a=[1, 2], b=series, c=pl.Series([1, 2]), d=None, e=series.to_frame())
    with pytest.raises(InputError, match='indexes of "b" and "c"'):
        check_aligned(a=[1, 2], b=series, c=series.sort_index())


def test_rounded_probabilities_still_sum_to_one():
    rng = np.random.default_rng(0)
    for classes in (2, 3, 10, 50):
        check_probabilities(rng.dirichlet(np.ones(classes), 500).round(2), "p")
    with pytest.raises(InputError, match=r"position 1 .* sum to 0\.95"):
        check_probabilities(np.array([[0.5, 0.5], [0.5, 0.45]]), "p")
