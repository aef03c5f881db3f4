"""Turning scores into decisions, with no threshold judged on the rows that chose it."""

from __future__ import annotations

import math
from dataclasses import replace
from decimal import ROUND_FLOOR, Context
from typing import Any

import numpy as np

from mlaudit.audit.fingerprint import scrambled
from mlaudit.audit.rules import Rules
from mlaudit.core.formulas import METRICS
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.study import Fold, RowSet, Study
from mlaudit.core.types import Flags, Floats, Ints, Values
from mlaudit.messages import InputError
from mlaudit.stats.default_threshold import contradicted
from mlaudit.stats.evaluation import Evaluation
from mlaudit.stats.folds import first_repeat, in_folds
from mlaudit.stats.intervals import estimate
from mlaudit.stats.measure import output_kinds
from mlaudit.stats.results import DefaultRule, ReplacedDefault, Threshold
from mlaudit.stats.sample import Sample, select
from mlaudit.stats.thresholds import (
    ChosenThreshold,
    Rule,
    choose,
    labels_and_scores,
    score_range,
    scores_alone,
)
from mlaudit.stats.validation import metric_key

_CROSS_FITS = 5
_MOST_CROSS_FITS = 10
_FEWEST_DIGITS = 4
_MIDDLES = {"half": 0.5, "zero": 0.0}


def decide(study: Study, rules: Rules) -> tuple[Study, dict[str, Threshold]]:
    """The study with every model's predicted classes filled in, and the thresholds to deploy."""
    basis = study.sets[0].rows
    kinds = output_kinds(basis)
    if len(study.task.classes) > 2:
        return study.map(_top_class), {}
    # Costs also judge predicted classes, which have no threshold to set.
    if rules.shared and not rules.shared.costs and not any(has.scores for has in kinds.values()):
        raise InputError("audit.threshold_without_scores")
    thresholds = {}
    for name, has in kinds.items():
        rule = rules.of(name)
        if not has.scores:
            if rule and not rule.costs and name in rules.own:
                raise InputError("rules.without_scores", name=name)
            continue
        scale: Any = "probability" if has.probabilities and not has.low else "score"
        found = Threshold(math.nan, "predict", scale, low=has.low or None)
        if rule is not None:
            study, found = _apply(study, name, rule, replace(found, demand=rule.text))
        elif has.predicted and (saved := study.models[name].threshold) is not None:
            found = replace(found, value=saved, rule="fixed")
        else:
            study, found = _by_default(study, name, found, has.predicted)
        thresholds[name] = found
    return study, thresholds


def checked_on_holdout(
    thresholds: dict[str, Threshold], rules: Rules, holdout: Evaluation
) -> dict[str, Threshold]:
    """A demand that other rows assured is not met if the hold-out clearly falls short of it."""

    def checked(name: str, found: Threshold) -> Threshold:
        rule, elsewhere = rules.of(name), found.chosen_on in ("folds", "reference")
        if rule is None or found.assured is None or not found.met or not elsewhere:
            return found
        rate = estimate(holdout.measurements[name][rule.kind], holdout.level, one_sided=True)
        refuted = rate.one_sided is not None and rate.one_sided[1] < rule.number
        return replace(found, met=False, refuted=True) if refuted else found

    return {name: checked(name, found) for name, found in thresholds.items()}


def applied(threshold: Threshold | None) -> float | None:
    """The number to compare scores with, or None where the model's own ``predict`` decides."""
    if threshold is None or threshold.rule == "predict":
        return None
    return math.inf if math.isnan(threshold.value) else _signed(threshold.value, threshold)


def _signed(value: float, threshold: Threshold) -> float:
    """Between the user's own units and those of ``Output.scores``, either way."""
    return 0 - value if threshold.low else value


def with_decisions(rows: Predictions, thresholds: dict[str, Threshold]) -> Predictions:
    """With each model's classes filled in, at the threshold that ``decide`` gave it."""
    for name, threshold in thresholds.items():
        rows = rows if (value := applied(threshold)) is None else _flag(rows, name, value)
    return _top_class(rows)


def at_threshold(rows: Predictions, threshold: Threshold | None) -> Predictions:
    """With every output judged at a threshold that is already chosen."""
    if (value := applied(threshold)) is not None:
        for name, output in rows.outputs.items():
            rows = rows if output.decision_score is None else _flag(rows, name, value)
    return rows


def _by_default(
    study: Study, name: str, found: Threshold, predicts: bool
) -> tuple[Study, Threshold]:
    """The model's own classes or the middle of its scale, unless the rows contradict that."""
    default = "predict" if predicts else _middle(study, name, found)
    if default is None:
        return _apply(study, name, Rule("youden"), found)
    if _may_replace(study, name, default):
        cut = None if predicts else _signed(_MIDDLES[default], found)
        choosing = first_repeat(study.reference or study.sets[0], 2)
        if rates := contradicted(choosing, name, default, cut):
            found = replace(found, replaced=ReplacedDefault(default, *rates))
            return _apply(study, name, Rule("youden"), found)
    if not predicts:
        study, found = _apply(study, name, Rule("fixed", _MIDDLES[default]), found)
    return study, replace(found, rule=default)


def _middle(study: Study, name: str, found: Threshold) -> DefaultRule | None:
    sets = filter(None, [study.reference, study.sets[0]])
    ends = [_signed(end, found) for each in sets for end in score_range(each.rows, name)]
    low, high = min(ends), max(ends)
    if low >= 0 and high <= 1:
        return "half"
    return "zero" if low < 0 < high else None


def _may_replace(study: Study, name: str, default: DefaultRule) -> bool:
    """Not the classes that the user's own model gives, nor those that are to be ranked."""
    asked = study.options.get("metric", "")
    own = ":" in asked or "metric" in study.options.get("objects", ())
    metric = METRICS[metric_key(asked, METRICS)] if asked and not own else None
    if default != "predict":
        # Youden's threshold gives up accuracy, which the middle of the scale aims at.
        return metric is not METRICS["accuracy"]
    ranks_classes = own or (metric is not None and metric.output == "predicted")
    model = study.models[name]
    return model.built_in and not (ranks_classes or model.baseline)


def _apply(study: Study, name: str, rule: Rule, found: Threshold) -> tuple[Study, Threshold]:
    """Without a reference, the first set chooses the threshold, and is judged by cross-fitting."""
    found = replace(found, rule=rule.kind)
    if rule.kind == "fixed":
        rule = rule._replace(number=_signed(rule.number, found))
        every = filter(None, [study.reference, *study.sets])
        cut = min(choose(each.rows, name, rule).threshold for each in every)
        return study.map(_flag, name, cut), replace(found, value=_signed(cut, found))
    first, *others = study.sets
    chosen_on: Any = "folds" if others else "cross_fitted"
    if study.reference:
        choice, chosen_on = _rounded(study.reference.rows, name, rule), "reference"
        study = study.map(_flag, name, choice.threshold)
        first = study.sets[0]
    elif first.folds:
        rule = rule._replace(refitted=True)
        once = np.array([fold.repeat == 0 for fold in first.folds])
        choice = _rounded(first.rows.map(select, in_folds, once), name, rule)
        first = _flag_by_fold(first, name, rule, choice)
    else:
        choice = _rounded(first.rows, name, rule)
        dealt = RowSet(first.name, _deal(first.rows), [Fold(0, 0, 0)] * _CROSS_FITS)
        rows = (
            dealt.map(_flag, name, _cross_fit(dealt, name, rule, choice)).map(_without_folds).rows
        )
        first = replace(first, rows=rows)
    sets = [first, *(each.map(_flag, name, choice.threshold) for each in others)]
    value = _signed(choice.threshold, found) if math.isfinite(choice.threshold) else math.nan
    found = replace(found, value=value, met=choice.met, chosen_on=chosen_on)
    found = replace(found, assured=choice.assured, too_few_rows=choice.too_few_rows or None)
    return replace(study, sets=sets), found


def _rounded(rows: Shards[Predictions], name: str, rule: Rule) -> ChosenThreshold:
    """The chosen threshold, written with as few digits as flag the very same rows."""
    choice = choose(rows, name, rule)
    if math.isfinite(choice.threshold):
        under = max(rows.collect(_highest_under, name, choice.threshold))
        for digits in range(_FEWEST_DIGITS, 17):
            short = float(Context(digits, ROUND_FLOOR).create_decimal(repr(choice.threshold)))
            if short > under:
                return choice._replace(threshold=short)
    return choice


def _highest_under(rows: Predictions, name: str, threshold: float) -> float:
    _, decision_score = labels_and_scores(name, rows)
    return float(decision_score[decision_score < threshold].max(initial=-math.inf))


def _flag_by_fold(folded: RowSet, name: str, rule: Rule, whole: ChosenThreshold) -> RowSet:
    """A repeat that came as one fold has no others to learn from, so its rows are dealt out."""
    if folded.folds[0].train is not None or np.bincount([f.repeat for f in folded.folds]).min() > 1:
        return folded.map(_flag, name, _cross_fit(folded, name, rule, whole))
    folds = [fold for fold in folded.folds for _ in range(_CROSS_FITS)]
    dealt = RowSet(folded.name, _deal(folded.rows), folds)
    flagged = dealt.map(_flag, name, _cross_fit(dealt, name, rule, whole))
    return replace(folded, rows=flagged.rows.map(_in_given_folds))


def _cross_fit(folded: RowSet, name: str, rule: Rule, whole: ChosenThreshold) -> Floats:
    """Each fold's threshold, chosen on the out-of-fold scores of rows that the fold trained on.

    NaN, for a fold with nothing to learn from, leaves the model's own predictions.
    """
    # With one of a few groups missing, the margin would be nothing like the deployed one.
    rule = rule._replace(trials_a_weight=whole.trials_a_weight)
    cv, repeat = scores_alone(folded.rows, name), np.array([fold.repeat for fold in folded.folds])
    thresholds = np.full(len(repeat), math.nan)
    if folded.folds[0].train is not None:
        for index, fold in enumerate(folded.folds):
            # Under ShuffleSplit, a repeat is a single fold.
            own = repeat == fold.repeat
            rows = cv.map(select, _trained_on, fold.train, own | (own.sum() == 1))
            if rows.total(len):
                thresholds[index] = choose(rows, name, rule).threshold
        return thresholds
    for own in map(np.flatnonzero, repeat == np.unique(repeat)[:, None]):
        for judged in np.array_split(own, min(len(own), _MOST_CROSS_FITS)):
            chosen = repeat == repeat[own[0]]
            chosen[judged] = False
            if chosen.any():
                thresholds[judged] = choose(cv.map(select, in_folds, chosen), name, rule).threshold
    return thresholds


def _trained_on(rows: Predictions, train: Ints, folds: Flags) -> Flags:
    assert rows.row is not None
    return in_folds(rows, folds) & np.isin(rows.row, train)


def _deal(rows: Shards[Predictions]) -> Shards[Predictions]:
    """Give rows that came without folds some: each class is dealt out in turn, or whole groups."""
    counts = np.array(rows.collect(_class_counts))
    by_group = Sample(rows, 2).groups > 1  # A lone group would leave nothing to learn from.
    return rows.map(_dealt, Shards(list(counts.cumsum(axis=0) - counts)), by_group)


def _class_counts(rows: Predictions) -> Values:
    return np.bincount(rows.truth, minlength=2)


def _dealt(rows: Predictions, earlier: Values, by_group: bool) -> Predictions:
    turn = rows.group if by_group else None
    if turn is None:
        positives = rows.truth.cumsum(dtype=np.int64)
        negatives = np.arange(1, len(rows) + 1) - positives
        turn = np.where(rows.truth, earlier[1] + positives, earlier[0] + negatives)
    if rows.fold is None:
        return replace(rows, fold=(turn % _CROSS_FITS).astype(np.int8))
    # The folds' rows may alternate, and would then keep step with the turns.
    part = (scrambled(turn.astype(np.uint64)) % np.uint64(_CROSS_FITS)).astype(np.int32)
    return replace(rows, fold=rows.fold.astype(np.int32) * _CROSS_FITS + part)


def _in_given_folds(rows: Predictions) -> Predictions:
    assert rows.fold is not None
    return replace(rows, fold=rows.fold // _CROSS_FITS)


def _without_folds(rows: Predictions) -> Predictions:
    return replace(rows, fold=None)


def _flag(rows: Predictions, name: str, threshold: float | Floats) -> Predictions:
    """``threshold`` is one number, or one for each fold."""
    output = rows.outputs[name]
    assert output.decision_score is not None
    if isinstance(threshold, np.ndarray):
        threshold = threshold[rows.fold]
    flagged: Flags = output.decision_score >= threshold
    if output.predicted is not None:
        flagged = np.where(np.isnan(threshold), output.predicted == 1, flagged)
    return replace(
        rows, outputs={**rows.outputs, name: replace(output, predicted=flagged.view(np.int8))}
    )


def _top_class(rows: Predictions) -> Predictions:
    outputs = {
        name: replace(output, predicted=output.decision_score.argmax(axis=1))
        for name, output in rows.outputs.items()
        if output.predicted is None and output.decision_score is not None
    }
    return replace(rows, outputs=rows.outputs | outputs)
