"""What is mended before the rows are split: identifiers are left out, and copies are grouped."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from mlaudit.checks.duplicates import find_copies, group_copies, merge_keys
from mlaudit.checks.entities import has_entities
from mlaudit.checks.identifiers import find_identifiers
from mlaudit.checks.near_copies import find_near_copies
from mlaudit.checks.points import Points
from mlaudit.core.study import Study
from mlaudit.core.types import Ints
from mlaudit.inputs.features import Features
from mlaudit.resampling.splits import SplitOptions


@dataclass(frozen=True)
class Repairs:
    identifiers: list[str]
    copies: Ints | None = None
    """For each row, a key that only its copies share."""
    copies_judged: bool = False
    """They could be grouped, and were if that mattered."""
    copies_lift: dict[str, Any] | None = None
    """What the copies would have done to the score, if they were grouped."""
    copies_near: bool = False
    """They differ by a little noise."""
    points: Points | None = None


def repair(
    study: Study, features: Features, options: SplitOptions
) -> tuple[Study, Features, Repairs]:
    """The user's own models keep the identifiers."""
    if identifiers := find_identifiers(features):
        features = replace(features, typed=features.typed.without(identifiers))
        sources = [
            replace(
                s,
                columns=[replace(c, role="id") if c.name in identifiers else c for c in s.columns],
            )
            for s in study.sources
        ]
        study = replace(study, sources=sources)
    data, seed = features.typed, options.seed
    points = None if features.pairwise else Points.of(data)
    copies, near = find_copies(data), None
    # In time order, or with a key, rows that are alike are one entity's, and are judged as such.
    if points is not None and data.time is None:
        near = find_near_copies(points, data.truth, seed)
    if near is not None and has_entities(features, seed):
        near = None
    if near is not None:
        copies = near if copies is None else merge_keys(near, copies)
    repairs = Repairs(identifiers, copies, copies_near=near is not None, points=points)
    if copies is None or (judged := group_copies(data, copies, options, seed)) is None:
        return study, features, repairs
    group, lift = judged
    if lift is not None:
        given, typed = (replace(data, group=group) for data in (features.given, features.typed))
        rows = replace(features.rows, group=group)
        features = replace(features, given=given, typed=typed, rows=rows)
    return study, features, replace(repairs, copies_judged=True, copies_lift=lift)
