"""Findings that the predictions themselves show."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mlaudit.checks.context import CheckContext, Training, any_task_check, check
from mlaudit.core.predictions import Predictions, join_outputs
from mlaudit.core.records import Estimate, Finding
from mlaudit.core.shards import Shards
from mlaudit.core.types import Values
from mlaudit.inputs.predictions import like_labels
from mlaudit.stats.comparisons import separate_difference
from mlaudit.stats.intervals import bounds, estimate
from mlaudit.stats.measure import point_values
from mlaudit.stats.results import Calibration
from mlaudit.stats.sample import Sample

# Checks run on every audit, so each must seldom fire by chance.
_SURE = 0.99
_MOST_COUNTED = 4
_FEWEST_TO_JUDGE, _FEWEST_GROUPS = 10, 6
_LOPSIDED, _VERY_LOPSIDED = 0.7, 0.9
_SMALLEST_GAP = 0.02
_OVERFIT, _OVERFIT_COST = 0.1, 0.05
_FAIR_SLOPES, _FAIR_OFFSETS, _FAIR_MISS = (0.8, 1.25), (-0.2, 0.2), 0.03


@check
def hard_labels(context: CheckContext) -> Iterator[Finding]:
    study, kinds = context.study, context.reported.output_kinds
    # A column that was given as probabilities is taken at its word.
    scored = (name for name, has in kinds.items() if has.finer_scores or not has.probabilities)
    rows, classes = study.sets[0].rows, study.task.classes
    if context.training is None and (names := [n for n in scored if like_labels(rows, n, classes)]):
        given = [study.models[name].score_column for name in names]
        if all(given):
            yield Finding("hard_labels", "warning", [], names, {"given": given}, "named")
        else:
            yield Finding("hard_labels", "warning", [], names)


@any_task_check
def groups_cross_folds(context: CheckContext) -> Iterator[Finding]:
    """Within the first repeat, since each repeat has folds of its own."""
    first, groups = context.study.sets[0], len(context.study.groups)
    if context.training is None and first.folds and groups:
        count, total, squares = context.basis.sample.rows.total(_fold_moments, groups)
        if crossing := int(np.count_nonzero(count * squares > total**2 * (1 + 1e-12))):
            evidence = {"crossing": crossing, "groups": groups}
            yield Finding("groups_cross_folds", "warning", evidence=evidence)


@check
def inverted_scores(context: CheckContext) -> Iterator[Finding]:
    for name in context.contenders:
        auc = estimate(context.reported.measurements[name]["roc_auc"], _SURE)
        # Pooling alone pulls a model without skill under one half.
        if auc.high < 0.5 and not auc.pooled:
            column = context.study.models[name].score_column
            variant = "trained_here" if context.training else None
            evidence: dict[str, Any] = {"auc": auc.value}
            if column is not None and context.reported.sample.binary:
                variant = "low" if context.reported.output_kinds[name].low else "high"
                variant += "" if column else "_values"
                evidence |= {"column": column, "positive": context.study.task.positive}
            yield Finding("inverted_scores", "warning", [], [name], evidence, variant)


@any_task_check
def unskilled_leader(context: CheckContext) -> Iterator[Finding]:
    """Such as a model that flags every row, when recall decides."""
    basis = context.basis
    skilled = basis.skilled(context.contenders)
    if skilled and context.best not in skilled:
        evidence = {"metric": basis.metric, "skilled": skilled}
        yield Finding("unskilled_leader", "warning", [], [context.best], evidence)


@check
def holdout_gap(context: CheckContext) -> Iterator[Finding]:
    if context.basis is context.reported:
        return
    key, _ = context.basis.skill_metric(context.best)
    cv, test = (
        estimate(p.measurements[context.best][key], _SURE)
        for p in (context.basis, context.reported)
    )
    gap = separate_difference(test, cv)
    if (gap.low > 0 or gap.high < 0) and abs(gap.value) > _SMALLEST_GAP:
        evidence = {"metric": key, "cv": cv.value, "test": test.value}
        yield Finding("holdout_gap", "warning", [], [context.best], evidence)


@check
def rare_class(context: CheckContext) -> Iterator[Finding]:
    task, judged = context.study.task, context.reported.sample.counts
    for variant, rare in (
        ("absent", judged == 0),
        (_way_to_more_rows(context), (judged > 0) & (judged < _FEWEST_TO_JUDGE)),
    ):
        codes = sorted(np.flatnonzero(rare), key=task.class_counts.__getitem__)
        if codes:
            evidence: dict[str, Any] = {
                "classes": [task.classes[code] for code in codes],
                "rows": [task.class_counts[code] for code in codes],
                "judged": judged[codes].tolist(),
            }
            columns = [] if task.target is None else [task.target]
            if len(codes) > _MOST_COUNTED:
                evidence |= {"fewest": _FEWEST_TO_JUDGE}
                variant = "many_absent" if variant else "many"
            yield Finding("rare_class", "warning", columns, [], evidence, variant)


def _way_to_more_rows(context: CheckContext) -> str | None:
    """The remedy's variant: two classes cannot be merged, but our own hold-out can be given up."""
    if not context.reported.sample.binary:
        return None
    spare = context.study.design.holdout in ("stratified", "grouped", "latest")
    return "held_out" if spare else "binary"


@any_task_check
def few_groups(context: CheckContext) -> Iterator[Finding]:
    """Otherwise a high score with a verdict of no skill would go unexplained."""
    groups = context.basis.sample.groups
    few = 0 < groups < _FEWEST_TO_JUDGE
    if few and (groups < _FEWEST_GROUPS or not context.basis.skilled([context.best])):
        column = context.study.design.groups
        yield Finding("few_groups", "warning", [column] if column else [], [], {"groups": groups})


@check
def incomplete_folds(context: CheckContext) -> Iterator[Finding]:
    cv = context.basis.cv
    if cv and cv.complete_folds < len(cv.folds):
        evidence = {"complete": cv.complete_folds, "folds": len(cv.folds)}
        key, usual = context.basis.skill_metric(context.best)
        chance = context.basis.chance(context.best)
        if chance > usual + _SMALLEST_GAP:
            drift = {**evidence, "metric": key, "chance": chance}
            yield Finding("incomplete_folds", "warning", [], [context.best], drift, "drift")
        else:
            yield Finding("incomplete_folds", "warning", evidence=evidence)


@check
def unstable_folds(context: CheckContext) -> Iterator[Finding]:
    """Fold scores that spread more than sampling noise explains, by a chi-squared test."""
    part = context.basis
    if part.cv is None:
        return
    key, _ = part.skill_metric(context.best)
    measurement, folds = part.measurements[context.best][key], part.cv.width
    scores = np.array(part.cv.scores[context.best][key][:folds])
    if measurement.floor is None or folds < 3:
        return
    from scipy.special import chdtri

    rows = np.array([fold.test_rows for fold in part.cv.folds[:folds]])
    # One fold's variance, taken at the interval's lower end since it is larger there.
    share = bounds(measurement.floor, (1 - _SURE) / 2)[0]
    variance = (
        max(share * (1 - share), measurement.share * (1 - measurement.share))
        / measurement.floor.trials
    )
    spread = np.average((scores - scores.mean()) ** 2, weights=rows)
    if spread > variance * chdtri(folds - 1, 1 - _SURE) and np.ptp(scores) > 2 * _SMALLEST_GAP:
        evidence = {"metric": key, "low": float(scores.min()), "high": float(scores.max())}
        yield Finding("unstable_folds", "warning", [], [context.best], evidence)


@check
def miscalibrated(context: CheckContext) -> Iterator[Finding]:
    given = context.study.design.kind == "scores"
    for name in context.contenders if given else [context.best]:
        charts = context.reported.charts.get(name)
        if charts is None or charts.calibration is None or not _clearly_off(charts.calibration):
            continue
        line = charts.calibration.reliability
        worst = np.abs(np.subtract(line.x, line.y)).argmax()
        evidence = {
            "promised": line.x[worst],
            "observed": line.y[worst],
            "slope": charts.calibration.slope.value,
        }
        yield Finding("miscalibrated", "warning", [], [name], evidence)


@any_task_check
def no_variance(context: CheckContext) -> Iterator[Finding]:
    pairs = {
        (found.a, found.b): found
        for found in context.comparisons
        if math.isnan(found.p_value)
        and found.difference.reason == "no_variance"
        and {found.a, found.b} <= {*context.contenders}
    }
    if pairs:
        models = list(dict.fromkeys(name for pair in pairs for name in pair))
        yield Finding("no_variance", "warning", [], models)


@check
def imbalance(context: CheckContext) -> Iterator[Finding]:
    part = context.reported
    mass = part.sample.mass
    majority = float(mass.max() / mass.sum())
    accuracy = estimate(part.measurements[context.best]["accuracy"], part.level)
    no_better = accuracy.low <= majority
    if majority < 1 and majority >= (_LOPSIDED if no_better else _VERY_LOPSIDED):
        evidence = {
            "label": context.study.task.classes[mass.argmax()],
            "share": majority,
            "accuracy": accuracy.value,
        }
        yield Finding("imbalance", "note", [], [context.best], evidence)


@check
def overfit(context: CheckContext) -> Iterator[Finding]:
    """Only where it costs something, since healthy forests also fit their training rows."""
    if (training := context.training) is None:
        return
    cv, fits = context.basis, training.results.fits
    outputs = {
        n: join_outputs([own[0].train_sample]) for n, own in fits.items() if own[0].train_sample
    }
    rows = training.features.rows.take(training.splits.folds[0].train_sample)
    trained = replace(rows, outputs=outputs)
    sample = Sample(Shards([trained]), cv.sample.classes)
    gaps = {}
    for name in context.contenders if len(sample.present) > 1 else ():
        key, _ = cv.skill_metric(name)
        on_train, validation = point_values(sample, name, [key])[key], cv.measurements[name][key]
        if not on_train - validation.value >= _OVERFIT:
            continue
        others = [
            cv.measurements[n][key].value for n in context.contenders if key in cv.measurements[n]
        ]
        reached = float(np.nanmax([*others, _linear_auc(training) if key == "roc_auc" else np.nan]))
        if (
            on_train
            > reached
            > max(validation.value + _OVERFIT_COST, estimate(validation, cv.level).high)
        ):
            gaps[name] = {"metric": key, "training": on_train, "validation": validation.value}
            gaps[name]["reached"] = reached
    if gaps:
        names = sorted(gaps, key=lambda name: name != context.best)
        yield Finding("overfit", "note", [], names, {"model": names[0], **gaps[names[0]]}, "costly")


def _linear_auc(training: Training) -> float:
    """The quick linear model's, or NaN where its folds, weights or classes are not the audit's."""
    data, scores = training.data, training.column_scores
    unlike = data.time is not None or data.weight is not None or training.options.custom
    if unlike or training.entities or not scores or len(scores.sample.classes) < len(data.classes):
        return math.nan
    return float(training.proxy_models.class_aucs(forest=False).mean())


def _clearly_off(calibration: Calibration) -> bool:
    def outside(found: Estimate, fair: tuple[float, float]) -> bool:
        return found.high < fair[0] or found.low > fair[1]

    line = calibration.reliability
    beyond_noise = np.abs(line.x - np.clip(line.x, line.low, line.high))
    return (
        outside(calibration.slope, _FAIR_SLOPES)
        or outside(calibration.in_the_large, _FAIR_OFFSETS)
        or bool(np.average(beyond_noise, weights=calibration.bin_rows) > _FAIR_MISS)
    )


def _fold_moments(rows: Predictions, groups: int) -> Values:
    """A group lies in one fold if its fold numbers have no variance."""
    assert rows.group is not None and rows.fold is not None
    return np.array([np.bincount(rows.group, (rows.fold * 1.0) ** p, groups) for p in range(3)])
