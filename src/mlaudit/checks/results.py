"""Findings that the predictions themselves show. Each check is one function in ``CHECKS``."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mlaudit.core.records import Estimate, Finding
from mlaudit.core.shards import Shards
from mlaudit.core.study import Study
from mlaudit.stats.evaluation import Evaluation
from mlaudit.stats.intervals import bounds, estimate
from mlaudit.stats.measure import point_values
from mlaudit.stats.paired import separate_difference
from mlaudit.stats.results import Calibration, Comparison, Threshold
from mlaudit.stats.sample import Sample

# Checks run on every audit, so each must seldom fire by chance.
_SURE = 0.99
_FEWEST_TO_JUDGE = 10
_LOPSIDED, _VERY_LOPSIDED = 0.7, 0.9
_SMALLEST_GAP = 0.02
_OVERFIT = 0.1
_FAIR_SLOPES, _FAIR_OFFSETS, _FAIR_MISS = (0.8, 1.25), (-0.2, 0.2), 0.03


@dataclass(frozen=True)
class Results:
    study: Study
    cv: Evaluation | None
    test: Evaluation | None
    best: str
    comparisons: list[Comparison]
    thresholds: dict[str, Threshold]

    @property
    def reported(self) -> Evaluation:
        part = self.test or self.cv
        assert part is not None
        return part

    @property
    def contenders(self) -> list[str]:
        return [name for name in self.reported.output_kinds if not self.study.models[name].baseline]


def rare_class(results: Results) -> Iterator[Finding]:
    task, judged = results.study.task, results.reported.sample.counts
    for variant, rare in (
        ("absent", judged == 0),
        (None, (judged > 0) & (judged < _FEWEST_TO_JUDGE)),
    ):
        codes = sorted(np.flatnonzero(rare), key=task.class_counts.__getitem__)
        if codes:
            evidence = {
                "classes": [task.classes[code] for code in codes],
                "rows": [task.class_counts[code] for code in codes],
                "judged": judged[codes].tolist(),
            }
            columns = [] if task.target is None else [task.target]
            yield Finding("rare_class", "warning", columns, [], evidence, variant)


def few_groups(results: Results) -> Iterator[Finding]:
    """Otherwise a high score with a verdict of no skill would go unexplained."""
    groups = (results.cv or results.reported).sample.groups
    if 0 < groups < _FEWEST_TO_JUDGE:
        column = results.study.design.groups
        yield Finding("few_groups", "warning", [column] if column else [], [], {"groups": groups})


def imbalance(results: Results) -> Iterator[Finding]:
    part = results.reported
    mass = part.sample.mass
    majority = float(mass.max() / mass.sum())
    accuracy = estimate(part.measurements[results.best]["accuracy"], part.level)
    no_better = accuracy.low <= majority
    if majority < 1 and majority >= (_LOPSIDED if no_better else _VERY_LOPSIDED):
        evidence = {
            "label": results.study.task.classes[mass.argmax()],
            "share": majority,
            "accuracy": accuracy.value,
        }
        yield Finding("imbalance", "note", [], [results.best], evidence)


def incomplete_folds(results: Results) -> Iterator[Finding]:
    cv = results.cv and results.cv.cv
    if cv and cv.complete_folds < len(cv.folds):
        evidence = {"complete": cv.complete_folds, "folds": len(cv.folds)}
        yield Finding("incomplete_folds", "warning", evidence=evidence)


def unstable_folds(results: Results) -> Iterator[Finding]:
    """Fold scores that spread more than sampling noise explains, by a chi-squared test."""
    part = results.cv
    if part is None or part.cv is None:
        return
    key, _ = part.skill_metric(results.best)
    measurement, folds = part.measurements[results.best][key], part.cv.width
    scores = np.array(part.cv.scores[results.best][key][:folds])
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
        yield Finding("unstable_folds", "warning", [], [results.best], evidence)


def overfit(results: Results) -> Iterator[Finding]:
    trained, cv = results.study.trained, results.cv
    if trained is None or cv is None:
        return
    sample = Sample(Shards([trained]), cv.sample.classes)
    gaps = {}
    for name in results.contenders if len(sample.present) > 1 else ():
        key, _ = cv.skill_metric(name)
        training, validation = point_values(sample, name, [key])[key], cv.measurements[name][key]
        if (
            training - validation.value >= _OVERFIT
            and training > estimate(validation, cv.level).high
        ):
            gaps[name] = {"metric": key, "training": training, "validation": validation.value}
    if gaps:
        names = sorted(gaps, key=lambda name: name != results.best)
        yield Finding("overfit", "note", [], names, {"model": names[0], **gaps[names[0]]})


def holdout_gap(results: Results) -> Iterator[Finding]:
    if results.cv is None or results.test is None:
        return
    key, _ = results.cv.skill_metric(results.best)
    cv, test = (
        estimate(p.measurements[results.best][key], _SURE) for p in (results.cv, results.test)
    )
    gap = separate_difference(test, cv)
    if (gap.low > 0 or gap.high < 0) and abs(gap.value) > _SMALLEST_GAP:
        evidence = {"metric": key, "cv": cv.value, "test": test.value}
        yield Finding("holdout_gap", "warning", [], [results.best], evidence)


def inverted_scores(results: Results) -> Iterator[Finding]:
    for name in results.contenders:
        auc = estimate(results.reported.measurements[name]["roc_auc"], _SURE)
        # Pooling alone pulls a model without skill under one half.
        if auc.high < 0.5 and not auc.pooled:
            yield Finding("inverted_scores", "warning", [], [name], {"auc": auc.value})


def unskilled_leader(results: Results) -> Iterator[Finding]:
    """Such as a model that flags every row, when recall decides."""
    basis = results.cv or results.reported
    skilled = basis.skilled(results.contenders)
    if skilled and results.best not in skilled:
        evidence = {"metric": basis.metric, "skilled": skilled}
        yield Finding("unskilled_leader", "warning", [], [results.best], evidence)


def miscalibrated(results: Results) -> Iterator[Finding]:
    given = results.study.design.kind == "scores"
    for name in results.contenders if given else [results.best]:
        charts = results.reported.charts.get(name)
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


def untestable(results: Results) -> Iterator[Finding]:
    pairs = {
        (found.a, found.b): found
        for found in results.comparisons
        if math.isnan(found.p_value)
        and found.difference.reason == "no_variance"
        and {found.a, found.b} <= {*results.contenders}
    }
    if pairs:
        models = list(dict.fromkeys(name for pair in pairs for name in pair))
        yield Finding("no_variance", "warning", [], models)


def threshold_unmet(results: Results) -> Iterator[Finding]:
    unmet = {n: t for n, t in results.thresholds.items() if not t.met and n in results.contenders}
    if unmet:
        demand = next(iter(unmet.values())).demand
        yield Finding("threshold_unmet", "warning", [], list(unmet), {"demand": demand})


CHECKS = (
    inverted_scores,
    unskilled_leader,
    holdout_gap,
    threshold_unmet,
    rare_class,
    few_groups,
    incomplete_folds,
    unstable_folds,
    miscalibrated,
    untestable,
    imbalance,
    overfit,
)


def check_results(results: Results) -> list[Finding]:
    return [finding for check in CHECKS for finding in check(results)]
