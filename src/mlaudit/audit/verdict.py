"""Which metric decides, which model leads, and whether the lead means anything."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from mlaudit.audit.record import MetricReason, Verdict
from mlaudit.audit.settings import key_for_task
from mlaudit.core.records import Estimate, Finding
from mlaudit.core.study import Study
from mlaudit.messages import InputError, Message
from mlaudit.stats.comparisons import separates
from mlaudit.stats.evaluation import Evaluation
from mlaudit.stats.intervals import estimate
from mlaudit.stats.measure import output_kinds
from mlaudit.stats.power import RowsNeeded, rows_needed, unit_of
from mlaudit.stats.results import Comparison
from mlaudit.stats.sample import Sample
from mlaudit.stats.selection import corrected, selection_bias

_RARE = 0.1


def deciding_metric(sample: Sample, asked: str | None, costs: bool) -> tuple[str, MetricReason]:
    if asked is not None:
        return asked, "asked"
    if costs:
        return "cost", "costs"
    if not len(sample.varied):
        return "accuracy", "one_class"
    scored = all(has.scores for has in output_kinds(sample.rows).values())
    if sample.multilabel:
        return "roc_auc" if scored else "f1", "multilabel"
    if not scored:
        return key_for_task("macro_f1", sample.binary), "hard_labels"
    if not sample.binary:
        return "roc_auc", "multiclass"
    if sample.mass[1] < _RARE * sample.mass.sum():
        return "average_precision", "rare_positives"
    return "roc_auc", "common_positives"


def rank(study: Study, basis: Evaluation) -> list[str]:
    """Best first. Equal scores go to the simpler model, and undefined ones come last."""
    measurements = {name: each[basis.metric] for name, each in basis.measurements.items()}
    if not any(measurement.defined for measurement in measurements.values()):
        reason = Message(f"reason.{next(iter(measurements.values())).reason}")
        raise InputError("audit.metric_undefined", metric=basis.metric, reason=reason)
    for name, measurement in measurements.items():
        if measurement.reason in ("no_false_positive", "no_false_negative"):  # It may be the best.
            reason = Message(f"reason.{measurement.reason}")
            raise InputError("audit.metric_infinite", metric=basis.metric, name=name, reason=reason)
    sign = -1 if basis.sample.metrics[basis.metric].higher_is_better else 1

    def place(name: str) -> tuple[float, bool, float]:
        measurement, model = measurements[name], study.models[name]
        score = round(sign * measurement.value, 12) if measurement.defined else math.inf
        return score, not model.baseline, math.inf if model.complexity is None else model.complexity

    return sorted(measurements, key=place)


def reach_verdict(
    study: Study,
    basis: Evaluation,
    reason: MetricReason,
    ranking: list[str],
    comparisons: Sequence[Comparison],
    findings: Sequence[Finding],
) -> Verdict:
    best = ranking[0]
    contenders = [name for name in ranking if not study.models[name].baseline]
    skilled = basis.skilled(contenders)
    ranked = [name for name in contenders if basis.measurements[name][basis.metric].defined]
    close = [
        found
        for found in comparisons
        if (found.a, found.part, found.metric) == (best, basis.name, basis.metric)
        and found.b in contenders
        and not math.isnan(found.difference.value)
        and not separates(found, basis.level)
    ]
    status: Literal["untrusted", "no_skill", "single", "tie", "winner"] = (
        "tie" if close else "winner"
    )
    if len(ranked) == 1:
        status = "single"
    if best not in skilled:
        status, close = "no_skill", []
    if any(finding.severity == "blocking" for finding in findings):
        status = "untrusted"
    tied = [best, *(found.b for found in close)] if close else []
    complexity = {n: c for n in tied if (c := study.models[n].complexity) is not None}
    needed = RowsNeeded()
    if close:
        needed = _rows_to_separate(close[0], study.task.rows, basis)
    optimistic = len(ranked) > 1 and len(study.sets) == 1
    rivals = list(dict.fromkeys([best, *ranked]))
    return Verdict(
        status,
        basis.metric,
        best,
        tied,
        basis.name,
        reason,
        ranking,
        skilled,
        simplest=min(tied, key=complexity.__getitem__)
        if 0 < len(complexity) == len(tied)
        else None,
        rows_to_settle=needed.rows,
        optimistic=optimistic,
        gap_to_settle=needed.gap,
        corrected=_corrected(basis, rivals, comparisons) if optimistic else None,
    )


def _rows_to_separate(lead: Comparison, rows: int, basis: Evaluation) -> RowsNeeded:
    reach, best = (lead.difference.high - lead.difference.low) / 2, basis.measurements[lead.a]
    unit = unit_of(basis.sample.metrics[lead.metric], abs(best[lead.metric].value))
    return rows_needed(rows, reach, (1 - basis.level) / 2, unit=unit)


def _corrected(basis: Evaluation, names: list[str], comparisons: Sequence[Comparison]) -> Estimate:
    """The score of the first of ``names``, which was picked from them on these rows."""
    scores = [basis.measurements[name][basis.metric] for name in names]
    variances, places = np.zeros((len(names),) * 2), {name: at for at, name in enumerate(names)}
    for found in comparisons:
        if found.metric == basis.metric and found.a in places and found.b in places:
            variances[places[found.a], places[found.b]] = (found.difference.se or 0.0) ** 2
    behind = np.abs([score.value - scores[0].value for score in scores])
    bias = selection_bias(behind, variances + variances.T)
    metric = basis.sample.metrics[basis.metric]
    return corrected(estimate(scores[0], basis.level, one_sided=True), bias, metric)
