"""From predictions to the audit's record."""

from __future__ import annotations

import itertools
import platform
import sys

import mlaudit
from mlaudit.audit.fingerprint import fingerprints
from mlaudit.audit.record import FORMAT, ModelResult, Part, Record, Run
from mlaudit.audit.settings import Settings
from mlaudit.audit.subgroups import break_down, subgroup_gaps
from mlaudit.audit.thresholds import applied, decide
from mlaudit.audit.verdict import deciding_metric, rank, reach_verdict
from mlaudit.checks.results import Results, check_results
from mlaudit.core.study import RowSet, Study
from mlaudit.stats.evaluation import Evaluation
from mlaudit.stats.folds import first_repeat
from mlaudit.stats.intervals import estimate
from mlaudit.stats.results import Charts

_SEVERITIES = ("blocking", "warning", "note")
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}


def evaluate(study: Study, settings: Settings) -> Record:
    settings.check(study.task)
    run = _run(study, settings)
    study, thresholds = decide(study, settings.threshold)
    classes = len(study.task.classes)
    folds = RowSet("cv", study.cv, study.folds) if study.cv else None
    holdout = RowSet("test", study.test) if study.test else None
    # The hold-out only reports: it has no say in the metric, the ranking or the thresholds.
    deciding = folds or holdout
    assert deciding is not None
    metric, reason = deciding_metric(first_repeat(deciding, classes), settings)
    marks = {name: mark for name, t in thresholds.items() if (mark := applied(t)) is not None}
    cv = (
        Evaluation(folds, classes, metric, settings.level, None if study.test else marks)
        if folds
        else None
    )
    test = Evaluation(holdout, classes, metric, settings.level, marks) if holdout else None
    parts = [part for part in (cv, test) if part is not None]
    basis, reported = parts[0], parts[-1]

    ranking = rank(study, basis)
    pairs = list(itertools.combinations(ranking, 2))
    comparisons = [found for part in parts for pair in pairs for found in part.compare(*pair)]
    for part in parts:
        part.forget_rows()
    best = ranking[0]
    subgroups = [
        break_down(reported, column, levels, best, asked=reason == "asked")
        for column, levels in study.subgroups.items()
    ]
    findings = [
        *study.findings,
        *check_results(Results(study, cv, test, best, comparisons, thresholds)),
        *(gap for breakdown in subgroups for gap in subgroup_gaps(breakdown, settings.level)),
    ]
    findings.sort(key=lambda finding: _SEVERITIES.index(finding.severity))
    models = {
        name: ModelResult(
            "failed" if model.failure else "ok",
            None if model.failure or cv is None else _part(cv, name),
            None if model.failure or test is None else _part(test, name),
            thresholds.get(name),
            model.baseline,
            model.description,
            model.failure,
        )
        for name, model in study.models.items()
    }
    verdict = reach_verdict(study, basis, reason, ranking, comparisons, findings)
    return Record(
        FORMAT, study.task, verdict, findings, models, comparisons, study.design, run,
        study.sources, subgroups,
    )  # fmt: skip


def _part(part: Evaluation, name: str) -> Part:
    fixed, level = part.fixed[name], part.level
    assert fixed.matrix is not None
    return Part(
        len(part.sample),
        {
            key: estimate(measurement, level, gated=True)
            for key, measurement in part.measurements[name].items()
        },
        fixed.matrix.tolist(),
        part.cv.scores[name] if part.cv else {},
        [
            {key: estimate(r, level) for key, r in measurements.items()}
            for measurements in fixed.per_class
        ],
        **vars(part.charts.get(name, Charts())),
    )


def _run(study: Study, settings: Settings) -> Run:
    reported = study.test or study.cv
    assert reported is not None
    labels_hash, data_hash = fingerprints(reported)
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
