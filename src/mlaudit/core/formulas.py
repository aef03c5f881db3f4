"""Each metric's formula, written once over counts, and its traits.

A formula registered here is available to intervals, comparisons, subgroups and the gate, in the
order of this file. Confusion formulas are differentiated by ``stats.derivatives``, so they stick to
arithmetic, sums and ``sqrt``.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence

import numpy as np

from mlaudit.core.arithmetic import ratio, weighted_sum
from mlaudit.core.counts import (
    BinCounts,
    ByClass,
    Cells,
    ClassScores,
    Confusion,
    Cost,
    Decisions,
    Forecast,
    Ranking,
    error_costs,
)
from mlaudit.core.metric import Metric
from mlaudit.core.registry import METRICS as METRICS
from mlaudit.core.registry import metric
from mlaudit.core.types import Values

_COUNT = np.dtype(np.int64)
_TINY, _EPSILON = sys.float_info.min, sys.float_info.epsilon


def _one_class_in(sizes: Sequence[float]) -> float:
    return 1 / len(sizes)


def _share_of_positives(sizes: Sequence[float]) -> float:
    return sizes[1] / sum(sizes) if len(sizes) == 2 else _one_class_in(sizes)


def _outside_largest_class(sizes: Values) -> float:
    """The largest class is left out, since its rows say little about agreement."""
    return float(1.65 * max(sizes.sum() - sizes.max(), 1))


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
    return standardize_partial_auc(area, max_fpr) if standardized else area


def standardize_partial_auc(area: Values, max_fpr: float) -> Values:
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
    """Share of the negatives that were cleared."""
    return 1 - false_positive_rate(counts)


@metric(needs=Confusion, per_class=True, trials=lambda counts: counts.unflagged)
def npv(counts: Confusion) -> Values:
    """Share of the cleared rows that are negative."""
    if counts.tp.shape[-1] == 2:
        return 1 - ratio(counts.fp[..., ::-1], counts.unflagged)
    return 1 - ratio(counts.fn, counts.unflagged + counts.unanswered)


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


def _pooled(counts: Confusion) -> Confusion:
    return Confusion(*(each.sum(axis=-1) for each in counts))


def _all_rows(sizes: Values) -> float:
    return float(sizes.sum())


_AVERAGE = {"only_for": "multiclass", "listed": False, "prior_size": _all_rows}


@metric(needs=Confusion, aliases=("f1_micro",), micro_of="f1", needs_every_class=False, **_AVERAGE)
def micro_f1(counts: Confusion) -> Values:
    """F1 of all classes' hits, false alarms and misses together."""
    return f1(_pooled(counts))


@metric(needs=Confusion, aliases=("f1_weighted",), **_AVERAGE)
def weighted_f1(counts: Confusion) -> Values:
    """Mean F1 of the classes, each weighted by its rows."""
    each = np.where(counts.actual == 0, 0, f1(counts))
    return ratio(weighted_sum(counts.actual, each), counts.actual.sum(axis=-1))


_ANSWERS = {"only_for": "answers", "listed": False, "needs_every_class": False}


@metric(needs=Confusion, trials=lambda counts: counts.actual.sum(axis=-1), **_ANSWERS)
def answer_rate(counts: Confusion) -> Values:
    """Share of all rows whose answer is one of the classes."""
    return 1 - ratio(counts.unanswered[..., 0], counts.actual.sum(axis=-1))


@metric(
    needs=Confusion,
    trials=lambda counts: counts.flagged.sum(axis=-1),
    can_rank=False,
    pooled=True,
    **_ANSWERS,
)
def answered_accuracy(counts: Confusion) -> Values:
    """Share of the answered rows that were classified rightly."""
    return precision(_pooled(counts))


def _disagreements(counts: Confusion) -> tuple[Values, Values]:
    """The errors made and the errors expected by chance, each times the number of rows.

    Counts, unlike shares, cancel exactly however rare a class is.
    """
    actual = counts.actual
    made = 1.0 * counts.fn.sum(axis=-1) * actual.sum(axis=-1)
    return made, weighted_sum(actual, counts.unflagged + counts.unanswered)


_AGREEMENT = {"lowest": -1.0, "chance": lambda _: 0.0, "prior_size": _outside_largest_class}


@metric(needs=Confusion, aliases=("matthews_corrcoef",), **_AGREEMENT)
def mcc(counts: Confusion) -> Values:
    """Correlation of the true and predicted classes (Matthews 1975; Gorodkin 2004)."""
    made, expected = _disagreements(counts)
    true_spread = weighted_sum(counts.actual, counts.negatives)
    predicted_spread = weighted_sum(counts.flagged, counts.unflagged + 2 * counts.unanswered)
    # The square root of the two spreads' product, which itself could overflow.
    return ratio(expected - made, true_spread * np.sqrt(ratio(predicted_spread, true_spread)))


@metric(needs=Confusion, aliases=("cohen_kappa",), **_AGREEMENT)
def kappa(counts: Confusion) -> Values:
    """Share of the disagreement expected by chance that was avoided (Cohen 1960)."""
    return 1 - ratio(*_disagreements(counts))


def weighted_kappa(cells: Cells, power: int) -> Values:
    """An error weighs its distance in classes, to the ``power`` (Cohen 1968).

    No answer is as far off as an answer could be.
    """
    truth, predicted, mass, classes = cells
    places = np.arange(classes)
    furthest = np.maximum(places, places[::-1])
    distance = np.where(predicted == classes, furthest[truth], np.abs(places[truth] - predicted))
    actual, flagged = np.bincount(truth, mass, classes), np.bincount(predicted, mass, classes + 1)
    made = weighted_sum(mass, distance ** float(power)) * actual.sum()
    answers, unanswered = flagged[:-1], flagged[-1] * furthest ** float(power)
    by_chance = _from_below(answers, power) + _from_below(answers[::-1], power)[::-1] + unanswered
    return 1 - ratio(made, weighted_sum(actual, by_chance))


def _from_below(mass: Values, power: int) -> Values:
    """For each class, the mass of the earlier ones times their distance, or its square."""
    linear = np.append(0, mass.cumsum().cumsum()[:-1])
    # d² = 2 (1 + 2 + ... + d) - d
    return linear if power == 1 else 2 * linear.cumsum() - linear


_ORDINAL = {"only_for": "ordered", "listed": False, **_AGREEMENT}


@metric(needs=Cells, aliases=("qwk", "quadratic_weighted_kappa"), **_ORDINAL)
def quadratic_kappa(cells: Cells) -> Values:
    """Kappa in which an error weighs the square of its distance."""
    return weighted_kappa(cells, 2)


@metric(needs=Cells, aliases=("linear_weighted_kappa",), **_ORDINAL)
def linear_kappa(cells: Cells) -> Values:
    """Kappa in which an error weighs its distance."""
    return weighted_kappa(cells, 1)


_LIKELIHOOD_RATIO = {"per_class": True, "binary_only": True, "highest": math.inf, "can_rank": False}


@metric(needs=Confusion, **_LIKELIHOOD_RATIO)
def positive_likelihood_ratio(counts: Confusion) -> Values:
    """How much likelier a flag is for a positive than for a negative."""
    return ratio(recall(counts), false_positive_rate(counts))


@metric(needs=Confusion, higher_is_better=False, **_LIKELIHOOD_RATIO)
def negative_likelihood_ratio(counts: Confusion) -> Values:
    """How much likelier no flag is for a positive than for a negative."""
    return ratio(ratio(counts.fn, counts.actual), specificity(counts))


@metric(
    needs=Confusion,
    aliases=("dor",),
    **_LIKELIHOOD_RATIO | {"can_rank": True, "listed": False, "pooled": True},
    chance=lambda _: 1.0,
)
def diagnostic_odds_ratio(counts: Confusion) -> Values:
    """The odds of a flag for a positive, over those for a negative (Glas et al. 2003)."""
    odds = ratio(counts.tp, counts.fn)
    return odds * ratio(specificity(counts), false_positive_rate(counts))


_AT_PREVALENCE = {
    "binary_only": True,
    "only_for": "options",
    "rates": ("prevalence",),
    "method": "logit",
    "pooled": True,
}


def _at_prevalence(counts: Confusion, prevalence: float) -> Confusion:
    """The counts of a population with that share of positives, at the same rates of error."""
    scale = ratio(np.array([1 - prevalence, prevalence]), counts.actual)
    return Confusion(counts.tp * scale, counts.fp * scale[..., ::-1], counts.fn * scale)


@metric(needs=Confusion, **_AT_PREVALENCE)
def ppv_at_prevalence(counts: Confusion, *, prevalence: float) -> Values:
    """Share of the flagged who are positive, where ``prevalence`` of all are."""
    return precision(_at_prevalence(counts, prevalence))[..., 1]


@metric(needs=Confusion, **_AT_PREVALENCE)
def npv_at_prevalence(counts: Confusion, *, prevalence: float) -> Values:
    """Share of the cleared who are negative, where ``prevalence`` of all are positive."""
    return npv(_at_prevalence(counts, prevalence))[..., 1]


def _stakes(rows: Decisions, *, fp: Cost, fn: Cost) -> Values:
    return error_costs(rows.truth, rows.amounts, fp, fn)


@metric(needs=Decisions, binary_only=True, only_for="options", highest=math.inf, stakes=_stakes)
def cost(rows: Decisions, *, fp: Cost, fn: Cost) -> Values:
    """What each row's error costs, if it has one."""
    return _stakes(rows, fp=fp, fn=fn) * (rows.truth != rows.predicted)


@metric(needs=Decisions, only_for="multilabel")
def hamming_loss(rows: Decisions) -> Values:
    """Share of each row's labels that are wrong."""
    return (rows.truth != rows.predicted).reshape(len(rows.truth), -1).mean(axis=1)


def exact_match(rows: Decisions) -> Values:
    """Whether all of each row's labels are right, which is accuracy in a multilabel task."""
    return 1.0 * (hamming_loss(rows) == 0)


@metric(needs=ClassScores, higher_is_better=True, only_for="options", listed=False)
def top_k_accuracy(rows: ClassScores, *, k: int) -> Values:
    """Whether each row's class is among its ``k`` highest scores. Tied classes share the places."""
    own = rows.scores[np.arange(len(rows.truth)), rows.truth][:, None]
    ahead, tied = (np.count_nonzero(f(rows.scores, own), axis=1) for f in (np.greater, np.equal))
    return ((k - ahead) / tied).clip(0, 1)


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
    # With two classes, a row with no answer is an error too, and is among the other class's misses.
    errors = counts.fn[..., ::-1] if counts.tp.shape[-1] == 2 else counts.fp
    return ratio(errors, counts.negatives)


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


def _micro(key: str) -> Metric:
    traits = {"only_for": "multilabel", "aliases": (f"{key}_micro",), "chance": None}
    return METRICS[key]._replace(key=f"micro_{key}", micro_of=key, in_class_table=False, **traits)  # type: ignore[arg-type]


METRICS.update(
    (m.key, m) for m in map(_micro, ("precision", "recall", "roc_auc", "average_precision"))
)
