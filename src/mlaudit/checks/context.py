"""The list of checks, and what they look at. No check changes anything."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import TYPE_CHECKING

from mlaudit.core.records import Finding, Task

if TYPE_CHECKING:
    from mlaudit.audit.record import Breakdown, SampleResult, Slice
    from mlaudit.audit.subgroup_levels import SubgroupColumn
    from mlaudit.checks.column_scores import ColumnScores
    from mlaudit.checks.proxy import ProxyModels
    from mlaudit.checks.repairs import Repairs
    from mlaudit.core.study import Study
    from mlaudit.core.types import Ints
    from mlaudit.execution.cross_validation import CVResults
    from mlaudit.fitting.choices import Choice
    from mlaudit.fitting.dataset import Dataset
    from mlaudit.inputs.features import Features
    from mlaudit.resampling.splits import SplitOptions, Splits
    from mlaudit.stats.evaluation import Evaluation
    from mlaudit.stats.results import Comparison, Threshold


@dataclass(frozen=True, kw_only=True)
class Training:
    """How ``audit_models`` came by its predictions."""

    features: Features
    repairs: Repairs
    options: SplitOptions
    chosen: Mapping[str, Choice]
    results: CVResults

    @property
    def data(self) -> Dataset:
        """As the built-in models read it."""
        return self.features.typed

    @property
    def splits(self) -> Splits:
        return self.results.splits

    @property
    def seed(self) -> int:
        return self.options.seed

    @cached_property
    def entities(self) -> list[tuple[Finding, Ints]]:
        """Shared by two checks, since a repeated key would also pass for a leak."""
        from mlaudit.checks.entities import find_entities

        return list(find_entities(self))

    @cached_property
    def column_scores(self) -> ColumnScores | None:
        """On a sample of the training rows; None if there are no columns or classes to judge."""
        from mlaudit.checks.column_scores import ColumnScores
        from mlaudit.checks.table_sample import TableSample

        if self.features.pairwise or self.features.columns.is_empty():
            return None
        # Related rows stay in one fold, or a key would pass for a leak.
        data, rows = self.data, self.splits.training
        group = self.entities[0][1] if self.entities else data.group
        sample = TableSample.draw(data.features, data.truth, rows, group, self.seed)
        return None if sample is None else ColumnScores.of(sample)

    @cached_property
    def proxy_models(self) -> ProxyModels:
        """On the sample of ``column_scores``."""
        from mlaudit.checks.proxy import ProxyModels

        assert self.column_scores is not None
        return ProxyModels(self.column_scores.sample, self.seed)

    def unless_allowed(self, finding: Finding) -> Finding:
        """A finding becomes a note if the user gave ``--allow`` for all its columns."""
        if self.features.allowed.issuperset(finding.columns):
            return replace(finding, severity="note", variant="allowed")
        return finding


@dataclass(frozen=True, kw_only=True)
class CheckContext:
    study: Study
    evaluations: list[Evaluation]
    """One for each of the study's sets of rows."""
    best: str
    comparisons: list[Comparison]
    thresholds: dict[str, Threshold]
    label_thresholds: dict[str, list[Threshold]]
    """With several labels, in place of ``thresholds``."""
    subgroups: list[Breakdown]
    subgroup_columns: dict[str, SubgroupColumn]
    slices: list[Slice] | None
    samples: list[SampleResult]
    training: Training | None
    """None for predictions that were made elsewhere."""

    @property
    def basis(self) -> Evaluation:
        """Of the rows that ranked the models."""
        return self.evaluations[0]

    @property
    def reported(self) -> Evaluation:
        return self.evaluations[-1]

    @property
    def contenders(self) -> list[str]:
        return [name for name in self.reported.output_kinds if not self.study.models[name].baseline]


Check = Callable[[CheckContext], Iterable[Finding]]
CHECKS: dict[Check, Callable[[Task], bool]] = {}
"""Every check, and whether it is for a given task."""


def _check_for(tasks: Callable[[Task], bool]) -> Callable[[Check], Check]:
    def register(function: Check) -> Check:
        CHECKS[function] = tasks
        return function

    return register


check = _check_for(lambda task: not task.multilabel)
multilabel_check = _check_for(lambda task: bool(task.multilabel))
any_task_check = _check_for(lambda _: True)


def training_check(function: Callable[[Training], Iterable[Finding]]) -> Check:
    """For a check that needs only the table, the splits and the fits."""

    @wraps(function)
    def on_training(context: CheckContext) -> Iterable[Finding]:
        return () if context.training is None else function(context.training)

    return check(on_training)
