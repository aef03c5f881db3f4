"""``repeated_entity``: rows of one patient or customer on both sides of a split."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from mlaudit.checks.scene import LIFT, Scene, crossing, is_whole, kinship, ranks, sounds_like_entity
from mlaudit.core.records import Finding
from mlaudit.core.types import Ints
from mlaudit.fitting.probe import sample_rows

_FEWEST_ENTITIES = 15
_MOST_PROBED = 3
_ALIKE, _PURE = 0.15, 0.8
_COMMON = 0.2
_SEPARATORS = "_-./:#"
_MOST_PARTS = 4


class Suspect(NamedTuple):
    agreement: float
    column: str
    pattern: str | None
    key: Ints
    """For every row. Rows with no key have one of their own."""
    entities: int


def repeated_entity(scene: Scene) -> tuple[Finding, Ints] | None:
    """The finding and each row's entity. In time order, using a customer's past is the job."""
    data, probe = scene.data, scene.probe
    if data.time is not None:
        return None
    suspects = sorted(_suspects(scene), key=lambda s: (s.column in scene.allowed, -s.agreement))
    for suspect in suspects[:_MOST_PROBED]:
        # An ordinary category with a real effect looks just the same, except that its rows are
        # not recognisable from the other columns.
        certain = (
            suspect.pattern or suspect.agreement >= _PURE or sounds_like_entity(suspect.column)
        )
        if not certain and scene.features == [suspect.column]:
            continue
        seen = data if certain else data.without([suspect.column])
        rows = sample_rows(data.truth, scene.plan.training, suspect.key, probe.seed)
        mixed, grouped = (probe.cross_validated(seen, rows, g) for g in (data.group, suspect.key))
        if mixed - grouped >= LIFT:
            evidence = {
                "column": suspect.column,
                "pattern": suspect.pattern,
                "entities": suspect.entities,
                "auc": mixed,
                "grouped": grouped,
            }
            variant = "stem" if suspect.pattern else None
            finding = Finding(
                "repeated_entity", "blocking", [suspect.column], [], evidence, variant
            )
            return scene.unless_allowed(finding), suspect.key
    return None


def _suspects(scene: Scene) -> Iterator[Suspect]:
    """Keys whose rows agree in class. This is cheap, and spares most tables any probe."""
    rows, truth = scene.plan.training, scene.data.truth[scene.plan.training]
    for cells in scene.columns:
        if not (cells.dtype == pl.String or is_whole(cells)) or cells.n_unique() < _FEWEST_ENTITIES:
            continue
        for pattern in (None, *_stem_patterns(cells.gather(rows[:200]))):
            codes = ranks(cells if pattern is None else cells.str.extract(pattern))
            entities = int(codes.max()) + 1
            key = np.where(codes < 0, entities + np.arange(len(codes)), codes)
            agreement, with_kin = kinship(key[rows], truth)
            if entities < _FEWEST_ENTITIES or agreement < _ALIKE or with_kin < _COMMON:
                continue
            if cells.dtype != pl.String and not sounds_like_entity(cells.name):
                # Neighbouring values of a measurement agree as well as equal ones do.
                pairs = np.where(codes < 0, key, codes // 3)
                if kinship(pairs[rows], truth)[0] > agreement * 0.6:
                    continue
            if crossing(key, scene.plan) >= _COMMON / 2:
                yield Suspect(agreement, cells.name, pattern, key, entities)


def _stem_patterns(cells: pl.Series) -> Iterator[str]:
    """For ``--group-pattern``: what stands before each of the separators that most values have."""
    if cells.dtype != pl.String or not len(cells := cells.drop_nulls()):
        return
    if cells.str.contains(r"^\S*\d\S*$").sum() < len(cells) / 2:
        return
    for separator in _SEPARATORS:
        parts = int(cells.str.count_matches(separator, literal=True).to_numpy().min())
        sign = re.escape(separator) if separator == "." else separator
        if parts:
            yield f"^(.*){sign}"
        for count in range(1, min(parts, _MOST_PARTS)):
            yield f"^({sign.join([f'[^{separator}]*'] * count)}){sign}"
    if cells.str.contains(r"^\D*\d+[A-Za-z]+\d*$").all():
        yield r"^(\D*\d+)"
