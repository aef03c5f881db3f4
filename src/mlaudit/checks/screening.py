"""The checks that run before any model is fitted, and what they mend."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

import polars as pl

from mlaudit.checks.context import Scene
from mlaudit.checks.drift import shift, time_order
from mlaudit.checks.duplicates import copies_in_test_table, find_copies, keep_together
from mlaudit.checks.entities import repeated_entity
from mlaudit.checks.identifiers import find_identifiers
from mlaudit.checks.leaks import judge_alone, target_leak
from mlaudit.checks.proxy import ProxyModel
from mlaudit.core.records import Finding
from mlaudit.fitting.layout import form_of
from mlaudit.fitting.model import Model
from mlaudit.inputs.features import Inputs
from mlaudit.messages import InputError
from mlaudit.resampling.splits import SplitOptions, make_splits


def screen(
    inputs: Inputs,
    scheme: SplitOptions,
    probe: ProxyModel,
    allow: Collection[str],
    models: Collection[str],
    pairwise: bool,
) -> tuple[Inputs, Scene]:
    """The inputs, with their findings, and the scene, which has the splits to use.

    ``allow`` may also name ``models``. The columns of ``pairwise`` data stand for rows, not for
    features, so it is checked only for copies.
    """
    columns = _columns(inputs)
    allowed = set()
    for name in allow:
        with suppress(InputError) if name in models else nullcontext():
            allowed.update(_resolve(inputs, columns, name))
    scene = Scene(
        inputs.views.typed, columns, make_splits(inputs.views.given, scheme), probe, allowed
    )
    findings = []
    if not pairwise and (identifiers := find_identifiers(scene)):
        findings.append(Finding("id_column", "note", identifiers))
        inputs = inputs.without(identifiers)
        scene = replace(scene, data=inputs.views.typed)
    if (copies := find_copies(scene.data)) is not None:
        findings += copies_in_test_table(scene, copies)
        finding, group = keep_together(scene, copies, scheme) or (None, None)
        findings += [finding] if finding else []
        if group is not None:
            inputs = inputs.grouped(group)
            scene = replace(
                scene, data=inputs.views.typed, plan=make_splits(inputs.views.given, scheme)
            )
    if not pairwise:
        entities = list(repeated_entity(scene))
        findings += [finding for finding, _ in entities]
        findings += target_leak(scene, entities[0][1] if entities else scene.data.group)
        findings += time_order(scene)
        findings += shift(scene, inputs.names["target"])
    return replace(inputs, findings=[*findings, *inputs.findings]), scene


def identifiers_seen(inputs: Inputs, scene: Scene, models: Mapping[str, Model]) -> list[Finding]:
    """Identifiers that give the answer away to the models which get the table as it was given."""
    seeing = [name for name, model in models.items() if model.data is not inputs.views.typed]
    identifiers = [
        n for found in inputs.findings if found.code == "id_column" for n in found.columns
    ]
    if not seeing or not (alone := judge_alone(scene, identifiers, scene.data.group).telling()):
        return []
    column = next(iter(alone))
    evidence: dict[str, Any] = {"column": column, "auc": alone[column]}
    if len(alone) == 1:
        return [Finding("target_leak", "blocking", [column], seeing, evidence, "identifier")]
    return [Finding("target_leak", "blocking", list(alone), seeing, evidence, "identifiers")]


def _columns(inputs: Inputs) -> pl.DataFrame:
    data = inputs.views.typed
    if inputs.table is not None:
        return inputs.table.frame.drop(inputs.codebook.task.target or [])
    return pl.DataFrame() if form_of(data.features) == "sparse" else data.as_frame(data.features)


def _resolve(inputs: Inputs, columns: pl.DataFrame, name: str) -> list[str]:
    if inputs.table is not None:
        return inputs.table.columns(str(name))
    if name not in columns.columns:
        raise InputError("model.allow_unknown", name=name)
    return [name]
