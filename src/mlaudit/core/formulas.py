"""Each metric's formula, written once over counts, and the registry that holds its traits.

A formula registered here is available to intervals, comparisons, subgroups and the gate.
Confusion formulas are differentiated by a complex step, so they stick to arithmetic and ``sqrt``.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from mlaudit.core.counts import BinCounts, ByClass, Confusion, Forecast, Ranking
from mlaudit.core.types import Values

Formula = TypeVar("Formula", bound=Callable[..., Any])

_COUNT = np.dtype(np.int64)
_TINY, _EPSILON = sys.float_info.min, sys.float_info.epsilon


class Metric(NamedTuple):
    """A formula and all that is known about it. Nothing else tells metrics apart by name."""

    key: str
    formula: Callable[..., Values]
    needs: type
    """Its input: ``Confusion``, ``Ranking``, ``Forecast`` or ``BinCounts``."""
    aliases: tuple[str, ...] = ()
    rates: tuple[str, ...] = ()
    """The formula's options that must be above 0 and at most 1."""
    higher_is_better: bool = True
    lowest: float = 0.0
    highest: float = 1.0
    binary_only: bool = False
    chance: Callable[[Sequence[float]], float] | None = None
    """From the classes' sizes, what guessing scores, where that is one number."""
    can_rank: bool = True
    """It has a paired test, and is defined for the very best models."""
    descriptive: bool = False
    """It describes rows rather than a model, so audits give it only for samples and groups."""
    listed: bool = True
    """The report's table of metrics shows it."""
    method: Literal["delong", "kolmogorov", "mcnemar"] | None = None
    """The classical interval or test that ``stats`` has for it."""
    prior_size: Callable[[Values], float] | None = None
    """From the classes' sizes, the trials of a proportion that is typically as noisy. The
    constants are set by simulation; see docs/methods.md."""
    fewest_positives_a_fold: int = 0
    """With fewer, the mean of the folds is biased, so their rows are pooled."""
    needs_every_class: bool = True
    """It means something else on a fold that lacks a class."""

    # Of confusion metrics.
    per_class: bool = False
    """The formula gives a value for each class against the rest."""
    in_class_table: bool = False
    """A multiclass audit lists those values."""
    macro_of: str | None = None
    """The per-class metric that it is the mean of, which stands in for it with many classes."""
    trials: Callable[[Confusion], Values] | None = None
    """For a plain proportion, its denominator."""
    needs_flagged: bool = False
    """It is undefined for a class that is never predicted."""

    # Of losses.
    binary_highest: float | None = None
    """In place of ``highest``, with two classes."""
    per: Callable[[Forecast], Values] | None = None
    """The losses' sum is divided by the sum of this, and not by the number of rows."""

    # Of ranking metrics.
    influence: Callable[[Ranking, float, Values], ByClass] | None = None
    """``influence(ranks, value, below)``: the derivative in the weight of a negative, and of a
    positive, in each cell, times all positives. The formula must add up over score ranges."""
    cell_slopes: Callable[[Ranking], ByClass] | None = None
    """``below`` is the sums of these two over all lower score ranges."""
    optimism: Callable[[float, float], float] | None = None
    """How far a value tends to flatter, given one negative's weight over all positives'."""
    rescales: str | None = None
    """The metric from 0 to 1 that it is, mapped onto its own range."""
    roc_only: bool = False
    """It depends on the shape of the ROC curve alone, which makes it quicker to bootstrap."""

    @property
    def span(self) -> float:
        return self.highest - self.lowest

    @property
    def closed_form(self) -> bool:
        """Its interval needs no bootstrap, so audits report it."""
        return self.needs is not Ranking or bool(self.influence or self.method or self.rescales)

    def of(self, counts: Any, **options: Any) -> Values:
        """The one figure that an audit reports: the positive class's, or the macro average."""
        values = self.formula(counts, **options)
        if not self.per_class:
            return values
        return values[..., 1] if values.shape[-1] == 2 else values.mean(axis=-1)


METRICS: dict[str, Metric] = {}


def metric(**traits: Any) -> Callable[[Formula], Formula]:
    if traits["needs"] is Forecast:  # A mean of losses, one for each row.
        traits = {"higher_is_better": False, "needs_every_class": False, **traits}

    def register(formula: Formula) -> Formula:
        METRICS[formula.__name__] = Metric(formula.__name__, formula, **traits)
        return formula

    return register


def _one_class_in(sizes: Sequence[float]) -> float:
    return 1 / len(sizes)


def _share_of_positives(sizes: Sequence[float]) -> float:
    return sizes[1] / sum(sizes) if len(sizes) == 2 else _one_class_in(sizes)


def _outside_largest_class(sizes: Values) -> float:
    """What the largest class holds says little about agreement."""
    return float(1.65 * max(sizes.sum() - sizes.max(), 1))


def ratio(top: Any, bottom: Any) -> Values:
    """``top / bottom``, and NaN where that is undefined."""
    if not (isinstance(bottom, np.ndarray) and bottom.ndim):
        return top / bottom if bottom else top * np.float64("nan")
    if np.count_nonzero(bottom) < bottom.size:
        bottom = np.where(bottom == 0, np.nan, bottom)
    return top / bottom


def weighted_sum(weights: Values, values: Values) -> Values:
    """Along the last axis, in floats: products of counts can overflow 64-bit integers."""
    # Not BLAS, whose sums vary with the number of threads.
    dtype = np.result_type(weights, values, float)
    return np.einsum("...i,...i->...", weights, values, dtype=dtype)


@metric(
    needs=Ranking,
    aliases=("auc",),
    chance=lambda _: 0.5,
    method="delong",
    prior_size=lambda sizes: 1.8 * min(sizes),
    roc_only=True,
)
def roc_auc(ranks: Ranking) -> Values:
    """Share of positive-negative pairs in the right order; a tie counts one half."""
    pos, neg, _, fp, positives, negatives, _ = ranks
    total: Callable[..., Values] = weighted_sum
    if pos.ndim == fp.ndim == 1 and pos.dtype == _COUNT and int(positives) * int(negatives) < 2**61:
        total = np.ndarray.dot  # one tally of rows is summed in integers: exact, and quicker
    else:
        negatives = np.asarray(negatives, float)
    # Pairs are counted twice over, so that a tie is a whole number.
    misranked = 2 * total(pos, fp) - total(pos, neg)
    pairs = 2 * np.add.reduce(pos, -1) * negatives
    return ratio(pairs - misranked, 2 * negatives * positives)


def _precision_slopes(ranks: Ranking) -> ByClass:
    """What one more negative or positive above a cell does to the precision of its positives."""
    step = ranks.pos / np.square(ranks.tp + ranks.fp, dtype=float)
    return -step * ranks.tp, step * ranks.fp


def _precision_influence(ranks: Ranking, value: float, below: Values) -> ByClass:
    """A row changes the precision of every positive under it, and a positive adds its own."""
    of_negative, of_positive = (slope[::-1].cumsum()[::-1] for slope in _precision_slopes(ranks))
    of_positive += ranks.tp / (ranks.tp + ranks.fp)
    return of_negative + below[0], of_positive + (below[1] - value)


@metric(
    needs=Ranking,
    aliases=("ap", "pr_auc"),
    chance=_share_of_positives,
    influence=_precision_influence,
    cell_slopes=_precision_slopes,
    # A third of what one negative at the very top would cost; a sample often has none there.
    optimism=lambda value, share: 0.33 * value * share * math.log1p(1 / share),
    fewest_positives_a_fold=25,
)
def average_precision(ranks: Ranking) -> Values:
    """Precision at each positive, averaged: a sum of steps, with no interpolation."""
    flagged = ranks.tp + ranks.fp + _TINY  # a replicate may draw none
    return ratio(weighted_sum(ranks.pos, ranks.tp / flagged), ranks.positives)


@metric(
    needs=Ranking,
    lowest=-1.0,
    binary_only=True,
    chance=lambda _: 0.0,
    method="delong",
    rescales="roc_auc",
    roc_only=True,
)
def gini(ranks: Ranking) -> Values:
    """Right pairs less wrong pairs, as a share of all pairs."""
    return 2 * roc_auc(ranks) - 1


@metric(
    needs=Ranking,
    binary_only=True,
    can_rank=False,
    method="kolmogorov",
    prior_size=lambda sizes: 1 / (1 / sizes[1] + 1 / sizes[0]),
    roc_only=True,
)
def ks(ranks: Ranking) -> Values:
    """The largest TPR - FPR at any threshold, so scores that point the wrong way get 0."""
    positives, negatives = ranks.positives[..., None], ranks.negatives[..., None]
    ahead: Values = ratio(ranks.tp, positives) - ratio(ranks.fp, negatives)
    return ahead.max(axis=-1, initial=0.0)


@metric(needs=Ranking, binary_only=True, rates=("max_fpr",), roc_only=True)
def partial_auc(ranks: Ranking, *, max_fpr: float, standardized: bool = True) -> Values:
    """Area under the ROC curve up to ``max_fpr``; standardized, chance is 0.5 (McClish 1989)."""
    negatives = ranks.negatives[..., None]
    start, end = ratio(ranks.fp - ranks.neg, negatives), ratio(ranks.fp, negatives)
    # A cell's positives enter evenly from start to end, and count from there to max_fpr.
    room = np.maximum(max_fpr - start, 0)
    width = np.where(end > max_fpr, ratio(room**2, 2 * (end - start)), max_fpr - (start + end) / 2)
    area = ratio(weighted_sum(ranks.pos, np.where(room == 0, 0, width)), ranks.positives)
    if not standardized:
        return area
    chance = max_fpr**2 / 2
    return (1 + (area - chance) / (max_fpr - chance)) / 2


@metric(needs=Ranking, binary_only=True, rates=("specificity",), roc_only=True)
def sensitivity_at_specificity(ranks: Ranking, *, specificity: float) -> Values:
    """The highest recall among the thresholds that keep ``specificity``."""
    negatives = ranks.negatives[..., None]
    allowed = ratio(negatives - ranks.fp, negatives) >= specificity
    caught = np.where(allowed, ranks.tp, 0).max(axis=-1, initial=0)
    return ratio(caught, ranks.positives * (ranks.negatives > 0))


@metric(
    needs=Confusion,
    trials=lambda counts: counts.actual.sum(axis=-1),
    method="mcnemar",
    needs_every_class=False,
)
def accuracy(counts: Confusion) -> Values:
    """Share of all rows classified rightly."""
    return ratio(counts.tp.sum(axis=-1), counts.actual.sum(axis=-1))


@metric(needs=Confusion, chance=_one_class_in, macro_of="recall")
def balanced_accuracy(counts: Confusion) -> Values:
    """Mean recall of the classes."""
    return recall(counts).mean(axis=-1)


@metric(
    needs=Confusion,
    aliases=("ppv",),
    per_class=True,
    in_class_table=True,
    trials=lambda counts: counts.flagged,
    needs_flagged=True,
)
def precision(counts: Confusion) -> Values:
    """Share of the flagged rows that are positive."""
    return ratio(counts.tp, counts.flagged)


@metric(
    needs=Confusion,
    aliases=("sensitivity",),
    per_class=True,
    in_class_table=True,
    trials=lambda counts: counts.actual,
    method="mcnemar",
)
def recall(counts: Confusion) -> Values:
    """Share of the positives that were flagged."""
    return ratio(counts.tp, counts.actual)


@metric(needs=Confusion, per_class=True, trials=lambda counts: counts.negatives, method="mcnemar")
def specificity(counts: Confusion) -> Values:
    """Share of the negatives that were not flagged."""
    return 1 - ratio(counts.fp, counts.negatives)


@metric(needs=Confusion, per_class=True, trials=lambda counts: counts.unflagged)
def npv(counts: Confusion) -> Values:
    """Share of the unflagged rows that are negative."""
    return 1 - ratio(counts.fn, counts.unflagged)


def fbeta(counts: Confusion, beta: float) -> Values:
    """Harmonic mean of precision and recall, in which recall weighs ``beta ** 2`` times more."""
    if math.isinf(beta):
        return recall(counts)
    return ratio((1.0 + beta**2) * counts.tp, beta**2 * 1.0 * counts.actual + counts.flagged)


@metric(needs=Confusion, per_class=True, in_class_table=True)
def f1(counts: Confusion) -> Values:
    """Harmonic mean of precision and recall."""
    return fbeta(counts, 1)


@metric(needs=Confusion, aliases=("f1_macro",), binary_only=True, macro_of="f1")
def macro_f1(counts: Confusion) -> Values:
    """Mean F1 of the two classes. With more classes, ``f1`` is this already."""
    return f1(counts).mean(axis=-1)


def _disagreements(counts: Confusion) -> tuple[Values, Values]:
    """The errors made and the errors expected by chance, each times the number of rows.

    Counts, unlike shares, cancel exactly however rare a class is.
    """
    actual = counts.actual
    made = 1.0 * counts.fn.sum(axis=-1) * actual.sum(axis=-1)
    return made, weighted_sum(actual, counts.unflagged)


_AGREEMENT = {"lowest": -1.0, "chance": lambda _: 0.0, "prior_size": _outside_largest_class}


@metric(needs=Confusion, aliases=("matthews_corrcoef",), **_AGREEMENT)
def mcc(counts: Confusion) -> Values:
    """Correlation of the true and predicted classes (Matthews 1975; Gorodkin 2004)."""
    made, expected = _disagreements(counts)
    true_spread = weighted_sum(counts.actual, counts.negatives)
    predicted_spread = weighted_sum(counts.flagged, counts.unflagged)
    # The square root of the two spreads' product, which itself could overflow.
    return ratio(expected - made, true_spread * np.sqrt(ratio(predicted_spread, true_spread)))


@metric(needs=Confusion, aliases=("cohen_kappa",), **_AGREEMENT)
def kappa(counts: Confusion) -> Values:
    """Share of the disagreement expected by chance that was avoided (Cohen 1960)."""
    return 1 - ratio(*_disagreements(counts))


_LIKELIHOOD_RATIO = {"per_class": True, "binary_only": True, "highest": math.inf, "can_rank": False}


@metric(needs=Confusion, **_LIKELIHOOD_RATIO)
def positive_likelihood_ratio(counts: Confusion) -> Values:
    """How much likelier a flag is for a positive than for a negative."""
    return ratio(recall(counts), ratio(counts.fp, counts.negatives))


@metric(needs=Confusion, higher_is_better=False, **_LIKELIHOOD_RATIO)
def negative_likelihood_ratio(counts: Confusion) -> Values:
    """How much likelier no flag is for a positive than for a negative."""
    return ratio(ratio(counts.fn, counts.actual), specificity(counts))


def _chance_of_truth(forecast: Forecast) -> Values:
    truth, probabilities = forecast
    if probabilities.ndim == 1:
        return np.abs((1 - truth) - probabilities)
    return probabilities[np.arange(len(truth)), truth]


@metric(needs=Forecast, aliases=("brier_score_loss",), highest=2.0, binary_highest=1.0)
def brier(forecast: Forecast) -> Values:
    """Each row's squared error, summed over the class columns if there are any."""
    truth, probabilities = forecast
    if probabilities.ndim == 1:
        return np.square(probabilities - truth)
    errors = probabilities.copy()
    errors[np.arange(len(truth)), truth] -= 1
    return weighted_sum(errors, errors)


@metric(needs=Forecast, highest=math.inf)
def log_loss(forecast: Forecast) -> Values:
    """Each row's negative log probability of its class, clipped as scikit-learn and R clip it."""
    return -np.log(_chance_of_truth(forecast).clip(_EPSILON, 1 - _EPSILON))


_DESCRIPTIVE = {"descriptive": True, "can_rank": False}
_FOR_GROUPS = {"listed": False, "can_rank": False}
_ERROR_RATE = {"per_class": True, "binary_only": True, "higher_is_better": False, **_FOR_GROUPS}
_SHARE_OF_ROWS = {"binary_only": True, "trials": lambda counts: counts.actual.sum(axis=-1)}


@metric(needs=Confusion, **_SHARE_OF_ROWS, **_DESCRIPTIVE)
def prevalence(counts: Confusion) -> Values:
    """Share of all rows that are positive."""
    return ratio(counts.actual[..., 1], counts.actual.sum(axis=-1))


@metric(needs=Confusion, **_SHARE_OF_ROWS, **_FOR_GROUPS)
def selection_rate(counts: Confusion) -> Values:
    """Share of all rows that were flagged."""
    return ratio(counts.flagged[..., 1], counts.actual.sum(axis=-1))


@metric(needs=Confusion, aliases=("fpr",), trials=lambda counts: counts.negatives, **_ERROR_RATE)
def false_positive_rate(counts: Confusion) -> Values:
    """Share of the negatives that were flagged."""
    return ratio(counts.fp, counts.negatives)


@metric(needs=Confusion, aliases=("fnr",), trials=lambda counts: counts.actual, **_ERROR_RATE)
def false_negative_rate(counts: Confusion) -> Values:
    """Share of the positives that were missed."""
    return ratio(counts.fn, counts.actual)


@metric(
    needs=Forecast,
    per=lambda forecast: forecast.probabilities,
    highest=math.inf,
    binary_only=True,
    **_FOR_GROUPS,
)
def observed_over_expected(forecast: Forecast) -> Values:
    """The positives, over the sum of the probabilities."""
    return forecast.truth * 1.0


def psi_terms(counts: BinCounts) -> Values:
    """An empty bin counts as half a row, or as no change where less was to be expected."""
    sizes = [each.sum(axis=-1, keepdims=True) for each in counts]
    shares = [each / size for each, size in zip(counts, sizes, strict=True)]
    expected, actual = (
        np.where(own > 0, own, np.minimum(0.5 / size, other)).clip(_TINY)
        for own, other, size in zip(shares, shares[::-1], sizes, strict=True)
    )
    return (actual - expected) * np.log(actual / expected)


@metric(needs=BinCounts, higher_is_better=False, highest=math.inf, **_DESCRIPTIVE)
def psi(counts: BinCounts) -> Values:
    """The population stability index."""
    return psi_terms(counts).sum(axis=-1)
