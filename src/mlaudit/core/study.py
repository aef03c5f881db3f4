"""Everything that an audit evaluates, whether the models were fitted here or elsewhere."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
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
    """A named set of rows. Every set is measured by the same code."""

    name: str
    rows: Shards[Predictions]
    folds: Sequence[Fold] = ()

    @classmethod
    def of(cls, rows: Shards[Predictions], folds: Sequence[Fold] = ()) -> RowSet:
        """Out-of-fold predictions, or else test rows."""
        return cls("cv" if folds else "test", rows, folds)

    def map(self, function: Callable[..., Predictions], *args: Any) -> RowSet:
        return replace(self, rows=self.rows.map(function, *args))


@dataclass(frozen=True)
class NamedSample:
    """A sample or a period, with its rows whose outcome is not yet known."""

    name: str
    rows: Shards[Predictions]
    is_period: bool
    is_reference: bool


@dataclass(frozen=True)
class Candidate:
    """One model, apart from its predictions."""

    description: str | None = None
    """Such as the estimator's class name."""
    baseline: bool = False
    complexity: float | None = None
    """Lower is simpler; a tie mentions the simplest. None when unknown."""
    failure: Failure | None = None
    threshold: float | None = None
    """The one that a saved model came with, and that its predicted classes follow."""
    inputs: list[str] | None = None
    """The columns that a trained model reads, if it says."""
    score_column: str | None = None
    """The user's one column of scores, as a flag names it; empty if it came as values."""
    built_in: bool = False


@dataclass(frozen=True, kw_only=True)
class Study:
    task: Task
    design: Design
    models: dict[str, Candidate]
    """Failed models are here, but not among the predictions' outputs."""
    sets: list[RowSet]
    """The first ranks the models and sets their thresholds. The last is the one to quote."""
    reference: RowSet | None = None
    """Rows outside ``sets`` that set the thresholds instead."""
    samples: list[NamedSample] = field(default_factory=list)
    sample_names: list[str] = field(default_factory=list)
    columns: dict[str, list[Label] | None] = field(default_factory=dict)
    """The levels of each column that has no role; None for a column of numbers."""
    with_columns: Shards[Predictions] | None = None
    """The quoted rows with those columns, which ``sets`` would only copy about."""
    subgroups: dict[str, list[str | None]] = field(default_factory=dict)
    """For each subgroup column, the names of its levels; None stands for missing."""
    findings: list[Finding] = field(default_factory=list)
    """What reading the table did to it."""
    sources: list[Source] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    """The keywords that shaped the result and differ from their defaults, as plain JSON."""
    data_hash: str | None = None
    """Of the features and target. Without it, the predictions themselves are hashed."""
    libraries: list[str] = field(default_factory=list)
    """Modules whose versions shaped the result, such as ``sklearn``."""
    groups: list[Label] = field(default_factory=list)
    """The user's own values for ``Predictions.given_group``."""
    confidence: dict[str, RowSet] = field(default_factory=dict)
    """For each multiclass model that gave it, its answers as a binary task: 1 is a right answer,
    and the confidence is its probability."""
    model_inputs: Shards[Any] | None = None
    """What the trained models were given, until their importance has been measured."""

    def map(self, function: Callable[..., Predictions], *args: Any) -> Study:
        """With ``function`` applied to the rows of every set, and to the reference."""
        reference = self.reference and self.reference.map(function, *args)
        return replace(self, sets=[s.map(function, *args) for s in self.sets], reference=reference)
