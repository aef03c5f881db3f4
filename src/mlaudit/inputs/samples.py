"""Named samples and periods: which there are, which is the reference, and each one's rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from mlaudit.core.labels import sort_values
from mlaudit.core.predictions import Predictions
from mlaudit.core.records import Finding
from mlaudit.core.shards import Shards, compact
from mlaudit.core.study import NamedSample, RowSet, Study
from mlaudit.core.text import match_label
from mlaudit.core.types import Flags, Ints, Label, Labels
from mlaudit.inputs.encodings import ValueCounts, locate
from mlaudit.inputs.levels import as_months, name_people
from mlaudit.inputs.periods import name_periods, period_key
from mlaudit.inputs.roles import Roles
from mlaudit.inputs.rows import DAY, SAMPLE, Rows
from mlaudit.messages import InputError
from mlaudit.stats.sample import select

MOST_SAMPLES = 1000


@dataclass(frozen=True)
class Sampling:
    """Codes into ``names`` count the named samples first, and then the periods."""

    names: list[str]
    reference: int
    named: dict[Label, int]
    """From each value of the sample column to its code."""
    period_of_day: Ints | None
    unit: str | None
    findings: list[Finding]

    def codes(self, named: Labels | None, days: Ints | None) -> Ints:
        """Each row's named sample, or else its period."""
        if named is None:
            assert self.period_of_day is not None
            return self.period_of_day.astype(np.int16)[days]
        return np.array([self.named.get(value, 0) for value in named.classes], np.int16)[
            named.codes
        ]


def plan_samples(shards: Shards[Rows], counts: ValueCounts, roles: Roles) -> Sampling:
    from mlaudit.inputs.identifiers import sounds_like_development

    values: list[Label] = []
    if SAMPLE in counts:
        _check_count(shards, SAMPLE, len(counts[SAMPLE]))
        values = list(dict.fromkeys(v for own in shards.collect(_in_file_order) for v in own))
        if name_people(values, counts[SAMPLE]):
            raise InputError("samples.personal", where=locate(shards, SAMPLE))
        if all(map(_is_period, values)):
            values.sort(key=lambda value: period_key(str(value))[0])
        elif roles.reference is not None:
            values.insert(0, values.pop(find_sample(roles.reference, values)))
    names, unit, period_of_day = as_months(values) or [str(value) for value in values], None, None
    if roles.period is not None:
        unit, of_days = name_periods(sort_values(counts[DAY]), roles.period)
        periods, codes = np.unique(of_days, return_inverse=True)
        _check_count(shards, DAY, len(periods), least=1 if values else 2, unit=unit)
        names, period_of_day = names + periods.tolist(), len(names) + codes
    reference = (
        0 if roles.reference is None else find_sample(roles.reference, names[: len(values) or None])
    )
    usual = list(filter(sounds_like_development, names))
    findings = []
    if roles.reference is None and usual and names[0] not in usual:
        evidence = {"reference": names[0], "sample": usual[0]}
        findings.append(Finding("odd_reference", "warning", evidence=evidence))
    named = {value: code for code, value in enumerate(values)}
    return Sampling(names, reference, named, period_of_day, unit, findings)


def split_samples(
    study: Study, sampling: Sampling, recut: Callable[[Shards[Predictions]], Shards[Predictions]]
) -> Study:
    """The verdict is about the rows outside the reference, unless they lack the outcomes for it."""
    (given,), reference = study.sets, sampling.reference

    def rows_where(source: Shards[Predictions], *test: Any) -> Shards[Predictions]:
        return recut(compact(source.map(select, *test)))

    samples = []
    for code, name in enumerate(sampling.names):
        is_period = code >= len(sampling.named)
        test: tuple[Any, ...] = _in_sample, code
        if is_period and sampling.named:
            test = _in_period, sampling.period_of_day == code, reference
        if (rows := rows_where(given.rows, *test)).total(len):
            samples.append(NamedSample(name, rows, is_period, code == reference))
    own = rows_where(given.rows, _is_judged, reference, True)
    others = rows_where(given.rows, _is_judged, reference, False)
    judged: Literal["others", "reference", "all"]
    if _has_classes(others):
        judged, rows = "others", others
    elif _has_classes(own):
        judged, rows = "reference", own
    else:
        judged, rows = "all", rows_where(given.rows, is_known)
    compared = judged == "others" and _has_classes(own)
    design = replace(
        study.design, period=sampling.unit, reference=sampling.names[reference], judged=judged
    )
    return replace(
        study,
        design=design,
        sets=[RowSet.of(rows)],
        reference=RowSet("reference", own.map(without_columns)) if compared else None,
        samples=samples,
        sample_names=sampling.names,
        findings=[*study.findings, *sampling.findings],
    )


def is_known(rows: Predictions) -> Flags:
    return rows.truth >= 0


def without_columns(rows: Predictions) -> Predictions:
    return replace(rows, columns={})


def _check_count(shards: Shards[Rows], key: Any, count: int, least: int = 2, **more: Any) -> None:
    if not least <= count <= MOST_SAMPLES:
        problem = ("one" if count < least else "many") + ("_period" if more else "_sample")
        where = locate(shards, key)
        raise InputError(f"samples.{problem}", where=where, count=count, most=MOST_SAMPLES, **more)


def _in_file_order(rows: Rows) -> list[Label]:
    values, codes = rows.labels[SAMPLE]
    first = np.full(len(values), len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return [values[code] for code in first.argsort() if first[code] < len(codes)]


def _is_period(value: Label) -> bool:
    """Such as 202403, 2024-03-01 or 2024Q1, which have an order of their own."""
    return str(value)[:2] in ("19", "20") and 1900 <= period_key(str(value))[0][0] < 2200


def find_sample(wanted: Any, values: Sequence[Label]) -> int:
    """The place of the one that the user means."""
    found = match_label(str(wanted), values)
    if found is None and _is_period(str(wanted)):
        alike = [
            v for v in values if _is_period(v) and period_key(str(v)) == period_key(str(wanted))
        ]
        found = alike[0] if len(alike) == 1 else None
    if found is None and (month := as_months([str(wanted)])):
        found = match_label(month[0], values)
    if found is None:
        raise InputError("samples.unknown", name=wanted, known=list(values))
    return values.index(found)


def _in_sample(rows: Predictions, code: int) -> Any:
    return rows.sample == code


def _in_period(rows: Predictions, days: Flags, reference: int) -> Any:
    return days[rows.time] & (rows.sample != reference)


def _is_judged(rows: Predictions, reference: int, inside: bool) -> Any:
    return is_known(rows) & ((rows.sample == reference) == inside)


def _has_classes(rows: Shards[Predictions]) -> bool:
    """Two at least."""
    return len(set().union(*rows.collect(_present))) > 1


def _present(rows: Predictions) -> set[int]:
    return set(np.flatnonzero(np.bincount(rows.truth)).tolist())
