"""What has changed since the reference: the results, outcomes, scores and columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from mlaudit.checks.context import CheckContext, check
from mlaudit.core.records import Finding

if TYPE_CHECKING:
    from mlaudit.audit.record import SampleResult


def drop_finding(
    samples: Sequence[SampleResult], reference: SampleResult, model: str
) -> Finding | None:
    """It lists all the ``samples`` in which the model fell, and explains the worst."""
    drops = [(each, drop) for each in samples if (drop := each.models[model].drop)]
    if not drops:
        return None
    worst, drop = min(drops, key=lambda pair: pair[0].models[model].metrics[pair[1].metric].value)
    evidence = {
        "samples": [each.name for each, _ in drops],
        "count": len(drops),
        "sample": worst.name,
        "reference": reference.name,
        "metric": drop.metric,
        "value": worst.models[model].metrics[drop.metric].value,
        "start": reference.models[model].metrics[drop.metric].value,
        "expected": drop.expected,
    }
    return Finding("sample_drop", "warning", drop.columns, [model], evidence, drop.cause)


@check
def sample_drop(context: CheckContext) -> Iterator[Finding]:
    for reference in context.samples:
        if reference.name == context.study.design.reference:
            found = (drop_finding(context.samples, reference, n) for n in context.contenders)
            yield from filter(None, found)


@check
def outcome_drift(context: CheckContext) -> Iterator[Finding]:
    name = context.study.design.reference
    shares = {
        each.name: each.models[context.best].metrics["prevalence"].value
        for each in context.samples
        if each.outcomes_moved or (each.name == name and each.known and context.basis.sample.binary)
    }
    if name in shares and len(shares) > 1:
        start = shares.pop(name)
        worst = max(shares, key=lambda sample: abs(shares[sample] - start))
        evidence = {"samples": list(shares), "count": len(shares), "sample": worst}
        evidence |= {"reference": name, "start": start, "value": shares[worst]}
        yield Finding("outcome_drift", "warning", evidence=evidence)


@check
def score_drift(context: CheckContext) -> Iterator[Finding]:
    for model in context.contenders:
        shifts = ((each.name, each.models[model].scores) for each in context.samples)
        if moved := {name: found for name, found in shifts if found and found.moved}:
            worst = max(moved, key=lambda name: moved[name].psi.value)
            evidence = {"samples": list(moved), "sample": worst, "psi": moved[worst].psi.value}
            evidence |= {"reference": context.study.design.reference, "how": moved[worst].how}
            variant = "classes" if moved[worst].how in ("mix", "new_levels") else None
            yield Finding("score_drift", "warning", [], [model], evidence, variant)


@check
def column_drift(context: CheckContext) -> Iterator[Finding]:
    moved = [
        (each.columns[name], name, each.name) for each in context.samples for name in each.moved
    ]
    if moved := sorted(moved, key=lambda found: -found[0].psi.value):
        most, column, sample = moved[0]
        evidence = {"column": column, "sample": sample, "psi": most.psi.value, "how": most.how}
        evidence |= {"reference": context.study.design.reference}
        columns = list(dict.fromkeys(name for _, name, _ in moved))
        yield Finding(
            "column_drift", "warning", columns, [], evidence, "one" if len(columns) == 1 else None
        )
