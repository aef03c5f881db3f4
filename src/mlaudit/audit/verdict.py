"""Which metric decides, which model leads, and whether the lead means anything."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

from mlaudit.audit.record import MetricReason, Verdict
from mlaudit.audit.settings import Settings
from mlaudit.core.formulas import METRICS
from mlaudit.core.records import Estimate, Finding
from mlaudit.core.study import Study
from mlaudit.messages import InputError, Message
from mlaudit.stats.comparisons import separates
from mlaudit.stats.distributions import quantile
from mlaudit.stats.evaluation import Evaluation
from mlaudit.stats.measure import output_kinds
from mlaudit.stats.results import Comparison
from mlaudit.stats.sample import Sample

_RARE = 0.1
_POWER = 0.8
_MOST_ROWS_TO_SUGGEST = 10**10


def key_for_task(key: str, binary: bool) -> str:
    """With more than two classes, a metric such as ``f1`` is its macro average already."""
    metric = METRICS[key]
    return metric.macro_of if metric.macro_of and metric.binary_only and not binary else key


def deciding_metric(sample: Sample, settings: Settings) -> tuple[str, MetricReason]:
    if settings.metric is not None:
        return key_for_task(settings.metric, sample.binary), "asked"
    if not all(has.scores for has in output_kinds(sample.rows).values()):
        return key_for_task("macro_f1", sample.binary), "hard_labels"
    if not sample.binary:
        return "roc_auc", "multiclass"
    if sample.mass[1] < _RARE * sample.mass.sum():
        return "average_precision", "rare_positives"
    rule = settings.threshold
    if rule is not None and rule.kind == "cost" and rule.number > 0.5:
        return "average_precision", "costly_false_positives"
    return "roc_auc", "common_positives"


def rank(study: Study, basis: Evaluation) -> list[str]:
    """Best first. Equal scores go to the simpler model, and undefined ones come last."""
    measurements = {name: each[basis.metric] for name, each in basis.measurements.items()}
    if not any(measurement.defined for measurement in measurements.values()):
        reason = Message(f"reason.{next(iter(measurements.values())).reason}")
        raise InputError("audit.metric_undefined", metric=basis.metric, reason=reason)
    sign = -1 if METRICS[basis.metric].higher_is_better else 1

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
    ranked = sum(basis.measurements[name][basis.metric].defined for name in contenders)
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
    if ranked == 1:
        status = "single"
    if best not in skilled:
        status, close = "no_skill", []
    if any(finding.severity == "blocking" for finding in findings):
        status = "untrusted"
    tied = [best, *(found.b for found in close)] if close else []
    complexity = {n: c for n in tied if (c := study.models[n].complexity) is not None}
    lead = close[0].difference if close else None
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
        rows_to_settle=_rows_to_separate(lead, study.task.rows, basis.level) if lead else None,
        optimistic=ranked > 1 and len(study.sets) == 1,
    )


def rows_needed(rows: int, distance: float, reach: float, tail: float) -> int | None:
    """Rows at which a bound that now lies ``reach`` away would probably fit within ``distance``."""
    if not distance > 1e-12 or not reach > 0:
        return None
    needed = rows * ((1 + quantile(1 - _POWER) / quantile(tail)) * reach / distance) ** 2
    return int(float(f"{needed:.2g}")) if needed < _MOST_ROWS_TO_SUGGEST else None


def _rows_to_separate(lead: Estimate, rows: int, level: float) -> int | None:
    reach = lead.value - lead.low if lead.value > 0 else lead.high - lead.value
    return rows_needed(rows, abs(lead.value), reach, (1 - level) / 2)
