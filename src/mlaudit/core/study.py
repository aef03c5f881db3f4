"""Everything that an audit is concluded from, whether the models were fitted here or elsewhere."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from mlaudit.core.predictions import Predictions
from mlaudit.core.records import Design, Failure, Finding, Source, Task
from mlaudit.core.shards import Shards
from mlaudit.core.types import Ints, Label


@dataclass(frozen=True)
class Fold:
    repeat: int
    """From 0. Within one repeat no row is tested twice."""
    train_rows: int
    test_rows: int
    train: Ints | None = field(default=None, compare=False, repr=False)
    """The ``row`` of each training row. None when all folds train on the rest of their repeat."""


@dataclass(frozen=True)
class RowSet:
    """A named set of rows, each measured by the same code.

    The folds, the hold-out, later a sample or a period.
    """

    name: str
    rows: Shards[Predictions]
    folds: Sequence[Fold] = ()


@dataclass(frozen=True)
class Candidate:
    """One model, apart from its predictions."""

    description: str | None = None
    """Such as the estimator's class name."""
    baseline: bool = False
    complexity: float | None = None
    """Lower is simpler; a tie recommends the simplest. None when unknown."""
    failure: Failure | None = None


@dataclass(frozen=True)
class Study:
    task: Task
    design: Design
    models: dict[str, Candidate]
    """Failed models are here, but not among the predictions' outputs."""
    cv: Shards[Predictions] | None
    """Out-of-fold predictions."""
    test: Shards[Predictions] | None
    folds: list[Fold] = field(default_factory=list)
    subgroups: dict[str, list[str | None]] = field(default_factory=dict)
    """For each subgroup column, the names of its levels; None stands for missing."""
    findings: list[Finding] = field(default_factory=list)
    """What reading, splitting and fitting noticed."""
    sources: list[Source] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    """The keywords that shaped the result and differ from their defaults, as plain JSON."""
    data_hash: str | None = None
    """Of the features and target. Without it, the predictions themselves are hashed."""
    libraries: list[str] = field(default_factory=list)
    """Modules whose versions shaped the result, such as ``sklearn``."""
    trained: Predictions | None = None
    """The first fold's models on some of their own training rows."""
    groups: list[Label] = field(default_factory=list)
    """The user's own values for ``Predictions.given_group``."""
