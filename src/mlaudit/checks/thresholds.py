"""Findings about the thresholds that turn scores into decisions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mlaudit.checks.context import CheckContext, check, multilabel_check
from mlaudit.core.predictions import Output, Predictions
from mlaudit.core.records import Finding, Severity
from mlaudit.stats.default_threshold import ALMOST_NONE, Rates
from mlaudit.stats.means import mean_value
from mlaudit.stats.results import DEFAULT_RULES
from mlaudit.stats.sample import Sample

# The user may well mean a threshold that flags few rows.
_NEXT_TO_NONE = 0.01
_LEAST_SAVING = 0.02


@check
def threshold_unmet(context: CheckContext) -> Iterator[Finding]:
    """One for each demand, since each model may have its own."""
    unmet: defaultdict[tuple[bool, str | None], list[str]] = defaultdict(list)
    for name, found in context.thresholds.items():
        if not found.met and name in context.contenders:
            unmet[bool(found.refuted), found.demand].append(name)
    when_refuted = "refuted_later" if context.study.reference else "refuted"
    for (refuted, demand), names in sorted(unmet.items(), key=lambda item: item[0][0]):
        variant = when_refuted if refuted else None
        yield Finding("threshold_unmet", "warning", [], names, {"demand": demand}, variant)


@multilabel_check
def label_threshold_unmet(context: CheckContext) -> Iterator[Finding]:
    """A ``threshold_unmet`` for each model, since each may fall short on other labels."""
    for name, own in context.label_thresholds.items():
        pairs = zip(context.study.task.classes, own, strict=False)
        if labels := [label for label, found in pairs if not found.met]:
            evidence = {"demand": own[0].demand, "labels": labels}
            yield Finding("threshold_unmet", "warning", [], [name], evidence, "labels")


@check
def poor_threshold(context: CheckContext) -> Iterator[Finding]:
    """A default that was replaced, or a threshold that stays though it all but ignores a class."""
    found: defaultdict[tuple[str, float], dict[str, dict[str, Any]]] = defaultdict(dict)
    for name in sorted(context.contenders, key=lambda name: name != context.best):
        if (threshold := context.thresholds.get(name)) is None:
            continue
        if replaced := threshold.replaced:
            variant, rule = "replaced", str(replaced.rule)
            rates, better = Rates(replaced.recall, replaced.specificity), threshold.value
        elif threshold.rule in DEFAULT_RULES and (useless := _useless(context, name)):
            variant, rule, (rates, better) = "kept", threshold.rule, useless
        elif threshold.rule == "fixed" and (useless := _useless(context, name, _NEXT_TO_NONE)):
            variant, rule, (rates, better) = "given", threshold.rule, useless
        else:
            continue
        variant += "_predict" if rule == "predict" else ""
        signed = rule == "zero" or (rule == "predict" and threshold.scale == "score")
        evidence = {"model": name, "caught": rates.recall, "alarms": 1 - rates.specificity}
        cut = threshold.value if variant == "given" else 0 if signed else 0.5
        found[variant, cut][name] = evidence | {"better": better}
    for (variant, default), models in found.items():
        severity: Severity = "warning" if context.best in models else "note"
        evidence = next(iter(models.values())) | {"default": default}
        yield Finding("poor_threshold", severity, [], list(models), evidence, variant)


@check
def no_saving(context: CheckContext) -> Iterator[Finding]:
    """Under a cost rule, a model has to beat both flagging every row and flagging none."""
    sample, best = context.reported.sample, context.best
    metric = sample.metrics.get("cost")
    if metric is None or metric.stakes is None or best not in context.contenders:
        return
    alike = [mean_value(Sample(sample.rows.map(_all_of, code), 2), "", metric) for code in (0, 1)]
    if (cost := mean_value(sample, best, metric)) >= (1 - _LEAST_SAVING) * min(alike):
        evidence = {"cost": cost, "alike": min(alike), "flags": int(np.argmin(alike))}
        yield Finding("no_saving", "warning", [], [best], evidence)


def _all_of(rows: Predictions, code: int) -> Predictions:
    return replace(rows, outputs={"": Output(np.full(len(rows), code, np.int8))})


def _useless(
    context: CheckContext, name: str, least: float = ALMOST_NONE
) -> tuple[Rates, float] | None:
    """The rates of a skilled model that all but ignores a class, and a far better threshold."""
    part = context.reported
    charts, matrix = part.charts.get(name), part.fixed[name].matrix
    if charts is None or charts.cuts is None or matrix is None:
        return None
    rates = Rates(*(matrix.diagonal() / part.sample.mass)[::-1].tolist())
    tp, fp = np.array(charts.cuts.tp), np.array(charts.cuts.fp)
    youden = tp / tp[-1] - fp / fp[-1]
    poor = min(rates) < least and youden.max() > max(2 * rates.youden, 0)
    if not (poor and context.basis.skilled([name])):
        return None
    return rates, charts.cuts.thresholds[youden.argmax()]
