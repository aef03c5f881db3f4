"""Rules for a decision threshold, and the threshold that each picks."""

from __future__ import annotations

import math
import re
import unicodedata
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from mlaudit.core import formulas
from mlaudit.core.counts import Confusion, Ranking
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.types import Flags, Floats, Values
from mlaudit.messages import InputError
from mlaudit.stats.results import RuleKind
from mlaudit.stats.sharded_ranking import ShardedRanking

_NUMBER = r"(\d+\.?\d*|\.\d+)"
_SYNONYMS = {"sensitivity": "recall", "≥": ">=", " ": ""}
# Rates that differ by less are equal, so that rounding never decides between two thresholds.
_DECIMALS = 12


class Rule(NamedTuple):
    kind: RuleKind
    number: float = math.nan
    """The threshold, the rate demanded, or a false positive's share of the two costs."""
    text: str | None = None


class ChosenThreshold(NamedTuple):
    threshold: float
    """Infinite when it is best to flag nothing."""
    met: bool = True


def parse_rule(rule: float | str) -> Rule:
    text = unicodedata.normalize("NFKC", str(rule)).strip().lower()
    for word, meaning in _SYNONYMS.items():
        text = text.replace(word, meaning)
    if text in ("f1", "youden"):
        return Rule(cast(RuleKind, text), text=text)
    if found := re.fullmatch(rf"(recall>|precision>|specificity>|top)={_NUMBER}(%?)", text):
        rate = float(found[2] + ("e-2" if found[3] else ""))
        if not 0 < rate <= 1:
            raise InputError("stats.threshold_rate", rule=rule)
        return Rule(cast(RuleKind, found[1].rstrip(">")), rate, text)
    if found := re.fullmatch(rf"cost:(fp|fn)={_NUMBER},(fp|fn)={_NUMBER}", text):
        costs = {found[1]: float(found[2]), found[3]: float(found[4])}
        if len(costs) == 2 and min(costs.values()) > 0:
            return Rule("cost", costs["fp"] / sum(costs.values()), text)
    if re.fullmatch(rf"[-+]?{_NUMBER}(e[-+]?\d+)?", text) and math.isfinite(float(text)):
        return Rule("fixed", float(rule if not isinstance(rule, str) else text), text)
    raise InputError("stats.threshold_unknown", rule=rule)


def labels_and_scores(name: str, rows: Predictions) -> tuple[Flags, Floats]:
    scores = rows.outputs[name].decision_score
    assert scores is not None
    return rows.truth == 1, scores


def choose(rows: Shards[Predictions], name: str, rule: Rule) -> ChosenThreshold:
    """The best observed score under ``rule``; among equally good ones, the highest."""
    if rule.kind == "fixed":
        return ChosenThreshold(rule.number)
    ranking = ShardedRanking(rows, partial(labels_and_scores, name), partial(_best_cut, rule))
    met, _, threshold = max(ranking.summaries)
    return ChosenThreshold(threshold, met)


def _best_cut(rule: Rule, ranks: Ranking) -> tuple[bool, float, float]:
    nothing = (False, -math.inf, math.inf)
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
    met: Values = np.round(shortfall, _DECIMALS) <= 0
    merit = np.round(np.where(met, merit, -np.inf) if met.any() else -shortfall, _DECIMALS)
    best = merit.argmax()
    return bool(met[best]), float(merit[best]), float(thresholds[best])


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
