"""Rules for a decision threshold, and the threshold that each picks."""

from __future__ import annotations

import math
import re
import unicodedata
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple, cast

import numpy as np

from mlaudit.core import formulas
from mlaudit.core.counts import Confusion, Cost, Ranking, error_costs
from mlaudit.core.predictions import Output, Predictions, join_rows
from mlaudit.core.shards import Shards
from mlaudit.core.types import Flags, Floats, Values
from mlaudit.messages import InputError
from mlaudit.stats.confusion import ConfusionStatistics
from mlaudit.stats.distributions import cost_of_few_groups, quantile
from mlaudit.stats.intervals import wilson
from mlaudit.stats.results import RuleKind
from mlaudit.stats.sample import Sample, weighted
from mlaudit.stats.sharded_ranking import ShardedRanking

_NUMBER = r"(\d+\.?\d*|\.\d+)"
_COSTS = re.compile(r"\s*cost\s*[:：]\s*(fp|fn)\s*=(.+)[,，]\s*(fp|fn)\s*=(.+)", re.I)
_SYNONYMS = {"sensitivity": "recall", "≥": ">=", " ": ""}
# Rates that differ by less are equal, so that rounding never decides between two thresholds.
_DECIMALS = 12
# Precision need not fall with the threshold, so a search for it has several chances to be lucky.
_PRECISION_TESTS = 4
# Another fit's scores lie a little differently, which about doubles a rate's variance.
_COST_OF_A_REFIT = 2
_MOST_ROWS_IN_ONE_SORT = 4_000_000


class Rule(NamedTuple):
    kind: RuleKind
    number: float = math.nan
    """The threshold, the rate demanded, or a false positive's share of the two costs."""
    text: str | None = None
    level: float | None = None
    """The confidence with which the rate must hold on new rows. None only aims at it."""
    refitted: bool = False
    """The scores are the folds', and the threshold is for another fit."""
    trials_a_weight: float | None = None
    """What a row is worth, when a larger sample has told it already."""
    costs: tuple[Cost, Cost] | None = None
    """Of a false positive and of a false negative."""


class ChosenThreshold(NamedTuple):
    threshold: float
    """Infinite when it is best to flag nothing."""
    met: bool = True
    assured: float | None = None
    """For a demand on new rows, the rate that holds there."""
    too_few_rows: bool = False
    """These rows meet the demand, but are too few to show that new ones will."""
    trials_a_weight: float | None = None


class _Cut(NamedTuple):
    met: bool
    merits: tuple[float, float]
    """How near it comes to the demand, and then how good it is otherwise."""
    shortfall: float
    threshold: float


class _Assurance(NamedTuple):
    """How a rate's lower bound is taken."""

    tail: float
    trials_a_weight: float
    """The independent trials that a row of weight 1 is worth."""


def parse_rule(rule: float | str, level: float) -> Rule:
    text = unicodedata.normalize("NFKC", str(rule)).strip().lower()
    for word, meaning in _SYNONYMS.items():
        text = text.replace(word, meaning)
    if text in ("f1", "youden"):
        return Rule(cast(RuleKind, text), text=text)
    if found := re.fullmatch(rf"((?:recall|precision|specificity)>?|top)={_NUMBER}(%?)", text):
        rate = float(found[2] + ("e-2" if found[3] else ""))
        if not 0 < rate <= 1:
            raise InputError("stats.threshold_rate", rule=rule)
        kind = cast(RuleKind, found[1].rstrip(">"))
        return Rule(kind, rate, text, level if found[1].endswith(">") else None)
    if found := _COSTS.fullmatch(str(rule)) or _COSTS.fullmatch(text):
        costs = {found[1].lower(): found[2].strip(), found[3].lower(): found[4].strip()}
        if len(costs) == 2 and None not in (pair := (_cost(costs["fp"]), _cost(costs["fn"]))):
            fp, fn = cast(tuple[Cost, Cost], pair)
            share = 0.5 if isinstance(fp, str) or isinstance(fn, str) else fp / (fp + fn)
            text = "cost:" + ",".join(f"{error}={cost}" for error, cost in costs.items())
            return Rule("cost", share, text, costs=(fp, fn))
    if re.fullmatch(rf"[-+]?{_NUMBER}(e[-+]?\d+)?", text) and math.isfinite(float(text)):
        return Rule("fixed", float(rule if not isinstance(rule, str) else text), text)
    raise InputError("stats.threshold_unknown", rule=rule)


def _cost(text: str) -> Cost | None:
    """A number above zero, or else a column's name."""
    try:
        number = float(text)
    except ValueError:
        return text or None
    return number if 0 < number < math.inf else None


def labels_and_scores(name: str, rows: Predictions) -> tuple[Flags, Floats]:
    scores = rows.outputs[name].decision_score
    assert scores is not None
    return rows.truth == 1, scores


def score_range(rows: Shards[Predictions], name: str) -> tuple[float, float]:
    """The lowest and the highest of the scores that a threshold is set on."""
    lows, highs = zip(*rows.collect(_score_range, name), strict=True)
    return min(lows), max(highs)


def _score_range(rows: Predictions, name: str) -> tuple[float, float]:
    scores = labels_and_scores(name, rows)[1]
    return scores.min(initial=math.inf), scores.max(initial=-math.inf)


def choose(rows: Shards[Predictions], name: str, rule: Rule) -> ChosenThreshold:
    """The best observed score under ``rule``; among equally good ones, the highest.

    A demand on new rows is met where the rate's exact lower bound meets it. For recall and
    specificity that is the order statistic of Tong, Feng and Li (2018).
    """
    if rule.kind == "fixed":
        return ChosenThreshold(min(rows.collect(_as_stored, name, rule.number)))
    rows = scores_alone(rows, name)
    if rule.costs and any(isinstance(cost, str) for cost in rule.costs):
        rows = rows.map(_weighted_by_cost, *rule.costs)
    aimed = cache(partial(_search, rows, name, rule, None))
    if rule.level is None:
        return ChosenThreshold(aimed().threshold, aimed().met)
    tail, cost = 1 - rule.level, _COST_OF_A_REFIT if rule.refitted else 1
    if rule.kind == "precision":  # its stricter tail leaves room for a refit too
        tail, cost = tail / _PRECISION_TESTS, 1
    sample, worth = Sample(rows, 2), 1.0
    if len(sample.present) < 2:
        return ChosenThreshold(math.inf, False)
    if sample.weighted or sample.group_codes:
        worth = rule.trials_a_weight or _trials_a_weight(
            sample, name, rule, aimed().threshold, tail
        )
    met, _, shortfall, threshold = _search(rows, name, rule, _Assurance(tail, worth / cost))
    assured = rule.number - shortfall
    if not met and not assured > rule.number / 2:  # Such bounds are too weak to choose by.
        threshold, assured = aimed().threshold, 0.0
    return ChosenThreshold(threshold, met, assured, not met and aimed().met, worth)


def as_stored(scores: Floats, threshold: float) -> float:
    """A float32 holds 0.7 as 0.699999988, and such a score must still reach a threshold of 0.7."""
    with np.errstate(over="ignore"):
        single = np.float32(threshold)
    rounded_down = float(single) < threshold == float(str(single))
    return float(single) if rounded_down and (scores == float(single)).any() else threshold


def _as_stored(rows: Predictions, name: str, threshold: float) -> float:
    return as_stored(labels_and_scores(name, rows)[1], threshold)


def scores_alone(rows: Shards[Predictions], name: str) -> Shards[Predictions]:
    """Only what a search reads, and in one shard if that is small: it then sorts far faster."""
    rows = rows.map(_scores_alone, name)
    if len(rows) > 1 and type(rows) is Shards and rows.total(len) <= _MOST_ROWS_IN_ONE_SORT:
        return Shards([join_rows(rows.gather())])
    return rows


def _scores_alone(rows: Predictions, name: str) -> Predictions:
    output = Output(scores=rows.outputs[name].decision_score)
    return replace(rows, outputs={name: output}, by={}, columns={}, given_group=None)


def _weighted_by_cost(rows: Predictions, fp: Cost, fn: Cost) -> Predictions:
    """With each row weighing what an error on it costs, the two kinds of error count alike."""
    weight = weighted(error_costs(rows.truth, rows.amounts, fp, fn), rows)
    return replace(rows, weight=weight).take(weight > 0)


def _trials_a_weight(sample: Sample, name: str, rule: Rule, threshold: float, tail: float) -> float:
    """What weights, groups and time order cost is measured where the rate is just reached."""
    flagged = Sample(sample.rows.map(_flagged_at, name, threshold), 2)
    statistics, trials = ConfusionStatistics(flagged, name), formulas.METRICS[rule.kind].trials
    assert trials is not None
    rate = statistics.measurement(rule.kind)
    return rate.trials / cost_of_few_groups(rate.df, tail) / float(trials(statistics.counts)[1])


def _flagged_at(rows: Predictions, name: str, threshold: float) -> Predictions:
    flagged = labels_and_scores(name, rows)[1] >= threshold
    return replace(rows, outputs={name: Output(flagged.view(np.int8))})


def _search(rows: Shards[Predictions], name: str, rule: Rule, assurance: _Assurance | None) -> _Cut:
    best_cut = partial(_best_cut, rule, assurance)
    cuts: list[_Cut] = ShardedRanking(rows, partial(labels_and_scores, name), best_cut).summaries
    return max(cuts, key=lambda cut: (cut.met, cut.merits, cut.threshold))


def _best_cut(rule: Rule, assurance: _Assurance | None, ranks: Ranking) -> _Cut:
    nothing = _Cut(False, (-math.inf, -math.inf), math.inf, math.inf)
    if not (ranks.positives and ranks.negatives):
        return nothing
    # Lowering the threshold to take in only negatives helps no rule but the one that fills a quota.
    cells = np.arange(len(ranks.pos)) if rule.kind == "top" else np.flatnonzero(ranks.pos != 0)
    tp, fp, thresholds = ranks.tp[cells], ranks.fp[cells], ranks.thresholds[cells]
    if rule.kind == "cost":
        tp, fp, thresholds = np.r_[0, tp], np.r_[0, fp], np.r_[np.inf, thresholds]
    if not len(tp):
        return nothing
    counts = Confusion.from_binary(tp, fp, ranks.positives - tp, ranks.negatives - fp)
    shortfall, merit = _shortfall_and_merit(rule, counts)
    if assurance:
        trials = formulas.METRICS[rule.kind].trials
        assert trials is not None
        count = trials(counts)[:, 1] * assurance.trials_a_weight
        shortfall = rule.number - _lower_bounds(
            rule.number - shortfall, count, assurance.tail, rule.number
        )
    missed = np.round(shortfall, _DECIMALS).clip(0)
    merit = np.round(np.where(missed == missed.min(), merit, -np.inf), _DECIMALS)
    best = merit.argmax()
    merits = -float(missed[best]), float(merit[best])
    return _Cut(not missed[best], merits, float(shortfall[best]), float(thresholds[best]))


def _lower_bounds(rates: Floats, trials: Floats, tail: float, demand: float) -> Floats:
    """Clopper and Pearson's, which are slow. Far from the demand, and from the closest to it,
    Wilson's do as well."""
    from scipy.special import betaincinv

    rates, z = rates.clip(0, 1), quantile(tail)
    bounds, slack = wilson(rates, trials, z)[0], (2 + z * z) / trials
    near = (bounds - slack < demand) & (bounds + slack >= min(demand, (bounds - slack).max()))
    hits = (rates * trials)[near]
    bounds[near] = np.nan_to_num(betaincinv(hits, trials[near] - hits + 1, tail))
    return np.asarray(bounds)


def _shortfall_and_merit(rule: Rule, counts: Confusion) -> tuple[Values, Values]:
    """By how much each cut misses the demand, and how good it is if it does not."""
    tp, fp, fn = (count[:, 1] for count in counts)
    total = counts.actual[0].sum()
    free = np.zeros(len(tp))
    if rule.kind == "f1":
        return free, formulas.f1(counts)[:, 1]
    if rule.kind == "youden":
        return free, formulas.balanced_accuracy(counts)
    if rule.kind == "cost":
        return free, -(rule.number * fp + (1 - rule.number) * fn) / total
    if rule.kind == "top":
        return (tp + fp) / total - rule.number, (tp + fp) / total
    shortfall = rule.number - formulas.METRICS[rule.kind].of(counts)
    return shortfall, (-fp if rule.kind == "recall" else tp) / total
