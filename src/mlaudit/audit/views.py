"""An audit as if it quoted one sample or one group, so that the gate judges them all alike."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace

from mlaudit.audit.record import Part, Record, SampleResult, Subgroup
from mlaudit.core.records import Estimate
from mlaudit.core.types import Label
from mlaudit.inputs.samples import find_sample
from mlaudit.messages import InputError
from mlaudit.stats.comparisons import unpaired_test
from mlaudit.stats.results import Comparison


def named_sample(record: Record, wanted: Label) -> SampleResult:
    if not record.samples:
        raise InputError("samples.none")
    return record.samples[find_sample(wanted, [each.name for each in record.samples])]


def on_sample(record: Record, sample: SampleResult) -> Record:
    parts = {}
    for name, figures in sample.models.items():
        metrics = figures.metrics | ({"psi": figures.scores.psi} if figures.scores else {})
        parts[name] = Part(sample.known, metrics, figures.confusion or [])
    view = _quoting(record, parts, sample.comparisons, "no_outcomes")
    return replace(
        view,
        task=replace(record.task, rows=sample.known or sample.rows),
        verdict=replace(view.verdict, skilled=sample.skilled),
    )


def on_groups(record: Record, column: str) -> dict[str | None, Record]:
    """By level. Two models are compared without pairing, which is the more cautious."""
    from mlaudit.tables.names import Header

    known = Header("", [each.column for each in record.subgroups]).matches(column)
    if len(known) != 1:
        raise InputError("groups.no_such_column", column=column)
    levels: dict[str | None, dict[str, Subgroup]] = {}
    for breakdown in (*record.subgroups, *record.other_subgroups):
        for group in breakdown.groups if breakdown.column == known[0] else ():
            levels.setdefault(group.level, {})[breakdown.model] = group
    key, views = record.verdict.metric, {}
    for level, groups in levels.items():
        own = {name: g.metrics[key] for name, g in groups.items() if key in g.metrics}
        pairs = [
            unpaired_test((a, b), key, own[a], own[b], record.run.level)
            for a, b in itertools.combinations(own, 2)
        ]
        parts = {name: Part(group.rows, group.metrics, []) for name, group in groups.items()}
        views[level] = _quoting(record, parts, pairs, "not_in_groups")
    absent = next(each.absent for each in record.subgroups if each.column == known[0])
    return views | dict.fromkeys(absent, _quoting(record, {}, [], "absent_group"))


def _quoting(
    record: Record, parts: dict[str, Part], comparisons: list[Comparison], reason: str
) -> Record:
    """A figure that ``parts`` lack is undefined for that ``reason``."""
    quoted, models = record.part_names[-1], dict(record.models)
    unknown = Estimate(math.nan, math.nan, math.nan, "none", reason=reason)
    for name in record.verdict.ranking:
        whole, part = models[name].parts[quoted], parts.get(name, Part(0, {}, []))
        lacking = {key: found if found.reason else unknown for key, found in whole.metrics.items()}
        part = replace(part, metrics=lacking | part.metrics)
        models[name] = replace(models[name], **{quoted: part})  # type: ignore[arg-type]
    return replace(
        record,
        verdict=replace(record.verdict, corrected=None),
        models=models,
        comparisons=[replace(found, part=quoted) for found in comparisons],
    )
