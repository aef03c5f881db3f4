"""From predictions to the audit's record."""

from __future__ import annotations

import itertools
import platform
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

import mlaudit
from mlaudit.audit.bands import with_bands
from mlaudit.audit.fingerprint import fingerprints
from mlaudit.audit.multilabel import decide_labels, with_label_decisions
from mlaudit.audit.own_metric import OwnFormula, OwnFunction
from mlaudit.audit.record import (
    FORMAT,
    MOST_DENSE_CLASSES,
    Bands,
    ModelResult,
    OwnMetric,
    Part,
    Record,
    Run,
    SampleResult,
    Slice,
)
from mlaudit.audit.samples import measure_samples
from mlaudit.audit.settings import Settings
from mlaudit.audit.slices import find_slices, fitted_rows
from mlaudit.audit.subgroups import break_down, with_absent
from mlaudit.audit.thresholds import applied, checked_on_holdout, decide, with_decisions
from mlaudit.audit.verdict import deciding_metric, rank, reach_verdict
from mlaudit.checks import run_checks
from mlaudit.checks.context import CheckContext, Training
from mlaudit.core.counts import Cells
from mlaudit.core.metric import Metric
from mlaudit.core.predictions import Predictions
from mlaudit.core.registry import Metrics
from mlaudit.core.study import Study
from mlaudit.stats.evaluation import Evaluation
from mlaudit.stats.folds import first_repeat
from mlaudit.stats.groups import TIME_BLOCKS
from mlaudit.stats.intervals import estimate
from mlaudit.stats.measure import output_kinds
from mlaudit.stats.results import Charts, Threshold

_FLAWLESS = 0.999
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}


def has_answers(study: Study) -> bool:
    """Whether some model's predicted classes were given as a column, in which some may be blank."""
    kinds = output_kinds(study.sets[0].rows).items()
    return any(has.predicted and not study.models[name].description for name, has in kinds)


def evaluate(
    study: Study,
    settings: Settings,
    metrics: Metrics,
    asked: str | None,
    training: Training | None = None,
) -> Record:
    """``metrics`` and ``asked`` are as ``Settings.metrics`` gives them."""
    costs = dict(zip(("fp", "fn"), settings.threshold.costs or (), strict=False))
    run, classes, level = _run(study, settings), len(study.task.classes), settings.level
    thresholds: dict[str, Threshold] = {}
    label_thresholds: dict[str, list[Threshold]] = {}
    if study.task.multilabel:
        study, label_thresholds = decide_labels(study, settings.threshold)
    else:
        study, thresholds = decide(study, settings.threshold)
    # Only the first set has a say in the metric, the ranking and the thresholds.
    metric, reason = deciding_metric(first_repeat(study.sets[0], classes), asked, bool(costs))
    marks = {name: mark for name, t in thresholds.items() if (mark := applied(t)) is not None}
    evaluations = [
        Evaluation(rows, classes, metric, level, marks if rows is study.sets[-1] else None, metrics)
        for rows in study.sets
    ]
    thresholds = checked_on_holdout(thresholds, settings.threshold, evaluations[-1])
    ranking = rank(study, evaluations[0])
    pairs = list(itertools.combinations(ranking, 2))
    comparisons = [found for each in evaluations for pair in pairs for found in each.compare(*pair)]
    for each in evaluations:
        each.forget_rows()
    deployed = _deployed(thresholds, label_thresholds)
    by_model, columns = break_down(evaluations[-1], study, ranking, reason == "asked", deployed)
    subgroups = [with_absent(each, study) for each in by_model.pop(ranking[0])]
    slices = _slices(study, settings, training, evaluations[0], ranking[0])
    samples: list[SampleResult] = []
    bands: list[Bands] = []
    if study.samples:
        samples, bands = measure_samples(study, thresholds, evaluations[0], ranking)
    context = CheckContext(
        study=study,
        evaluations=evaluations,
        best=ranking[0],
        comparisons=comparisons,
        thresholds=thresholds,
        label_thresholds=label_thresholds,
        subgroups=subgroups,
        subgroup_columns=columns,
        slices=slices,
        samples=samples,
        training=training,
    )
    findings = run_checks(context)
    models = {
        name: ModelResult(
            status="failed" if model.failure else "ok",
            threshold=thresholds.get(name),
            baseline=model.baseline,
            description=model.description,
            failure=model.failure,
            fitted=None,
            label_thresholds=label_thresholds.get(name, []),
            **{each.name: _part(each, name) for each in evaluations if not model.failure},
        )
        for name, model in study.models.items()
    }
    assert list(models[ranking[0]].parts) == [rows.name for rows in study.sets], "field order"
    in_time = any(each.sample.in_time for each in evaluations)
    record = Record(
        format=FORMAT,
        task=replace(study.task, prevalence=settings.prevalence),
        verdict=reach_verdict(study, evaluations[0], reason, ranking, comparisons, findings),
        findings=findings,
        models=models,
        comparisons=comparisons,
        design=replace(study.design, time_blocks=TIME_BLOCKS if in_time else None),
        run=run,
        sources=study.sources,
        subgroups=subgroups,
        other_subgroups=[each for own in by_model.values() for each in own],
        slices=slices,
        samples=samples,
        bands=bands,
        own_metric=_traits(metrics[metric]) if isinstance(settings.metric, OwnFunction) else None,
        costs=costs,
    )
    # Points on a scorecard are read in bands, with or without samples.
    is_scorecard = any(has.low for has in evaluations[-1].output_kinds.values())
    return with_bands(record, study) if is_scorecard and not samples else record


def _deployed(
    thresholds: dict[str, Threshold], by_label: dict[str, list[Threshold]]
) -> Callable[[Predictions], Predictions] | None:
    """What applies the thresholds to deploy; None if the quoted rows are judged at them already."""
    every = itertools.chain(thresholds.values(), *by_label.values())
    if all(each.chosen_on != "cross_fitted" for each in every):
        return None
    if by_label:
        return partial(with_label_decisions, thresholds=by_label)
    return partial(with_decisions, thresholds=thresholds)


def _traits(metric: Metric) -> OwnMetric:
    signature = [float(f"{value:.6g}") for value in cast(OwnFormula, metric.formula).signature()]
    return OwnMetric(metric.key, metric.higher_is_better, cast(Any, metric.output), signature)


def _slices(
    study: Study, settings: Settings, training: Training | None, basis: Evaluation, best: str
) -> list[Slice] | None:
    """A model without skill fails everywhere, and a flawless one nowhere."""
    if not (training or study.with_columns) or not basis.skilled([best]):
        return None
    if basis.measurements[best][basis.skill_metric(best)[0]].value > _FLAWLESS:
        return []
    rows, levels = fitted_rows(training, best) if training else (study.with_columns, study.columns)
    assert rows is not None
    return find_slices(rows, levels, best, len(study.task.classes), settings.level, settings.seed)


def _part(part: Evaluation, name: str) -> Part:
    fixed, level = part.fixed[name], part.level
    return Part(
        len(part.sample),
        {
            key: estimate(measurement, level, one_sided=True)
            for key, measurement in part.measurements[name].items()
        },
        folds=part.cv.scores[name] if part.cv else {},
        per_class=[
            {key: estimate(r, level) for key, r in measurements.items()}
            for measurements in fixed.per_class
        ],
        label_counts=fixed.label_counts,
        **_confusion_fields(fixed.cells),
        **vars(part.charts.get(name, Charts())),
    )


def _confusion_fields(cells: Cells | None) -> dict[str, Any]:
    if cells is None:
        return {"confusion": []}
    blank = cells.where(cells.predicted == cells.classes)
    fields = {"confusion": [], "unanswered": blank.sizes.tolist() if len(blank.mass) else []}
    if cells.classes <= MOST_DENSE_CLASSES:
        return fields | {"confusion": cells.matrix()[:, :-1].tolist()}
    columns = (each.tolist() for each in cells.answered[:3])
    return fields | {"confusion_cells": list(zip(*columns, strict=True))}


def _run(study: Study, settings: Settings) -> Run:
    labels_hash, data_hash = fingerprints(study.sets[-1].rows)
    versions = {"mlaudit": mlaudit.__version__, "python": platform.python_version()}
    modules = {_DISTRIBUTIONS.get(module, module): module for module in study.libraries}
    for name, module in [("numpy", "numpy"), *sorted(modules.items())]:
        versions[name] = getattr(sys.modules.get(module), "__version__", None) or _installed(name)
    return Run(
        settings.level,
        settings.seed,
        study.options,
        versions,
        study.data_hash or data_hash,
        labels_hash,
    )


def _installed(library: str) -> str:
    from importlib.metadata import version

    return version(library)
