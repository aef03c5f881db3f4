"""Findings about the thresholds that turn scores into decisions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from mlaudit.checks.context import CheckContext, check
from mlaudit.core.records import Finding, Severity
from mlaudit.stats.default_threshold import ALMOST_NONE, Rates
from mlaudit.stats.results import DEFAULT_RULES


@check
def threshold_unmet(context: CheckContext) -> Iterator[Finding]:
    unmet = {n: t for n, t in context.thresholds.items() if not t.met and n in context.contenders}
    for refuted, variant in (
        (None, None),
        (True, "refuted_later" if context.study.reference else "refuted"),
    ):
        if names := [name for name, found in unmet.items() if found.refuted is refuted]:
            evidence = {"demand": unmet[names[0]].demand}
            yield Finding("threshold_unmet", "warning", [], names, evidence, variant)


@check
def poor_threshold(context: CheckContext) -> Iterator[Finding]:
    """A default that was replaced, or one that had to stay although it all but ignores a class."""
    found: defaultdict[tuple[str, float], dict[str, dict[str, Any]]] = defaultdict(dict)
    for name in sorted(context.contenders, key=lambda name: name != context.best):
        if (threshold := context.thresholds.get(name)) is None:
            continue
        if replaced := threshold.replaced:
            variant, rule = "replaced", str(replaced.rule)
            rates, better = Rates(replaced.recall, replaced.specificity), threshold.value
        elif threshold.rule in DEFAULT_RULES and (useless := _useless(context, name)):
            variant, rule, (rates, better) = "kept", threshold.rule, useless
        else:
            continue
        variant += "_predict" if rule == "predict" else ""
        signed = rule == "zero" or (rule == "predict" and threshold.scale == "score")
        evidence = {"model": name, "caught": rates.recall, "alarms": 1 - rates.specificity}
        found[variant, 0 if signed else 0.5][name] = evidence | {"better": better}
    for (variant, default), models in found.items():
        severity: Severity = "warning" if context.best in models else "note"
        evidence = next(iter(models.values())) | {"default": default}
        yield Finding("poor_threshold", severity, [], list(models), evidence, variant)


def _useless(context: CheckContext, name: str) -> tuple[Rates, float] | None:
    """The rates of a skilled model that all but ignores a class, and a far better threshold."""
    part = context.reported
    charts, matrix = part.charts.get(name), part.fixed[name].matrix
    if charts is None or charts.cuts is None or matrix is None:
        return None
    rates = Rates(*(matrix.diagonal() / part.sample.mass)[::-1].tolist())
    tp, fp = np.array(charts.cuts.tp), np.array(charts.cuts.fp)
    youden = tp / tp[-1] - fp / fp[-1]
    poor = min(rates) < ALMOST_NONE and youden.max() > max(2 * rates.youden, 0)
    if not (poor and context.basis.skilled([name])):
        return None
    return rates, charts.cuts.thresholds[youden.argmax()]
