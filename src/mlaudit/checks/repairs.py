"""What is mended before the rows are split: identifiers are left out, and copies are grouped."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from mlaudit.checks.duplicates import find_copies, group_copies
from mlaudit.checks.identifiers import find_identifiers
from mlaudit.checks.proxy import ProxyModel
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


def repair(
    study: Study, features: Features, options: SplitOptions, proxy: ProxyModel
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
    copies = find_copies(features.typed)
    if copies is None or (judged := group_copies(features.typed, copies, options, proxy)) is None:
        return study, features, Repairs(identifiers, copies)
    group, lift = judged
    if lift is not None:
        given, typed = (replace(data, group=group) for data in (features.given, features.typed))
        rows = replace(features.rows, group=group)
        features = replace(features, given=given, typed=typed, rows=rows)
    return study, features, Repairs(identifiers, copies, True, lift)
