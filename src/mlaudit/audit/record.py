"""The result of an audit: exactly what ``audit.json`` holds. It has no rows and no prose."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from mlaudit.core.counts import Cells, Confusion
from mlaudit.core.formulas import METRICS
from mlaudit.core.metric import Metric
from mlaudit.core.records import (
    Design,
    Estimate,
    Failure,
    Finding,
    Importance,
    LearningCurve,
    Source,
    Task,
)
from mlaudit.core.registry import Metrics
from mlaudit.messages import Message
from mlaudit.stats.results import (
    Charts,
    Comparison,
    Stability,
    Threshold,
)

FORMAT = 1
MOST_DENSE_CLASSES = 1000
_SHARE_OF_SELECTION, _LEAST_RISK = 0.6, 0.1
_OPTIONAL = {"optional": True}
MetricReason = Literal[
    "asked",
    "costs",
    "rare_positives",
    "costly_false_positives",
    "common_positives",
    "multiclass",
    "multilabel",
    "hard_labels",
    "one_class",
]
Cause = Literal["unread", "relation", "scores", "despite", "inputs", "both", "unfamiliar"]


@dataclass(frozen=True)
class Part(Charts):
    """One model's figures on a named set of rows, such as the folds or the test rows.

    Only the part that is quoted, a model's last, has charts.
    With repeats, counts and curves come from the first repeat, so that each row counts once.
    """

    rows: int
    metrics: dict[str, Estimate]
    """A metric that the model's kind of output cannot give is undefined, with the reason."""
    confusion: list[list[float]]
    """Rows are true classes, columns predicted ones. Sums of weights in a weighted audit.
    Empty with more than ``MOST_DENSE_CLASSES``."""
    folds: dict[str, list[float]] = field(default_factory=dict)
    """Each metric's score in each fold; empty for rows that have no folds."""
    per_class: list[dict[str, Estimate]] = field(default_factory=list)
    """Multiclass: each class's precision, recall, f1, roc_auc and average_precision; pooled."""
    unanswered: list[float] = field(default_factory=list, metadata=_OPTIONAL)
    """If any row got no answer: those of each true class, which ``confusion`` leaves out."""
    label_counts: list[list[float]] = field(default_factory=list, metadata=_OPTIONAL)
    """Multilabel, in place of ``confusion``: each label's TN, FP, FN and TP."""
    confusion_cells: list[tuple[int, int, float]] = field(default_factory=list, metadata=_OPTIONAL)
    """Where ``confusion`` is too large to keep: each filled cell's row, column and count."""

    @property
    def sizes(self) -> list[float]:
        """The rows of each true class, or of each label."""
        return [fn + tp for _, _, fn, tp in self.label_counts] or self.cells.sizes.tolist()

    @property
    def cells(self) -> Cells:
        """The filled cells of the confusion matrix, ``unanswered`` among them."""
        classes = len(self.confusion or self.per_class)
        if self.confusion_cells:
            truth, predicted, mass = map(np.array, zip(*self.confusion_cells, strict=True))
        else:
            truth, predicted, mass, _ = Cells.from_matrix(np.array(self.confusion, ndmin=2))
        if self.unanswered:
            blank = np.flatnonzero(self.unanswered)
            truth, predicted = np.append(truth, blank), np.append(predicted, 0 * blank + classes)
            mass = np.append(mass, np.take(self.unanswered, blank))
        return Cells(truth, predicted, mass, classes)

    @property
    def counts(self) -> Confusion:
        return Confusion.from_cells(self.cells)


@dataclass(frozen=True)
class Coefficients:
    """Of a linear model: of the fit that the hold-out judged, or else the mean over the folds."""

    values: dict[str, list[float]]
    """By feature, strongest first: one for the positive class, or else one for each class."""
    intercept: list[float]
    unlisted: int
    """How many more there are: the smallest, and those of words and of rare levels."""
    scales: dict[str, float]
    """With the built-in preprocessing: how many of its own units each coefficient is for."""
    penalties: list[str]
    """Such as ``L2, C=1``, or empty text for none. Several if the folds differ."""


@dataclass(frozen=True)
class FitSummary:
    members: list[str] | None = None
    """The built-in models that a blend averages."""
    searched: list[dict[str, str]] | None = None
    """The parameters that a search chose in each fold, and then for the hold-out."""
    coefficients: Coefficients | None = None
    screened: int | None = field(default=None, metadata=_OPTIONAL)
    """How many columns of a very wide table each fit of its boosting kept."""


@dataclass(frozen=True)
class ModelResult:
    status: Literal["ok", "failed"]
    cv: Part | None = None
    test: Part | None = None
    threshold: Threshold | None = None
    """None for hard labels and multiclass tasks."""
    baseline: bool = False
    description: str | None = None
    failure: Failure | None = None
    fitted: FitSummary | None = None
    label_thresholds: list[Threshold] = field(default_factory=list, metadata=_OPTIONAL)
    """Multilabel, in place of ``threshold``."""

    @property
    def parts(self) -> dict[str, Part]:
        """Its figures on each named set of rows. The first ranks the models; the last is quoted."""
        return {name: part for name, part in vars(self).items() if isinstance(part, Part)}

    @property
    def reported(self) -> Part | None:
        """The figures to quote: the hold-out's where there is one."""
        return next(reversed(self.parts.values()), None)


@dataclass(frozen=True)
class Verdict:
    status: Literal["untrusted", "no_skill", "single", "tie", "winner"]
    metric: str
    best: str
    """The top of the leaderboard, whatever the status. All single-model figures are its own."""
    tied: list[str]
    """The models that cannot be told apart, ``best`` first; empty unless there are two or more."""
    basis: str
    """The part that ranked the models."""
    metric_reason: MetricReason
    ranking: list[str]
    """Every model that did not fail, best first."""
    skilled: list[str]
    """The models that beat chance."""
    simplest: str | None = None
    """Of the tied models, when their complexity is known."""
    rows_to_settle: int | None = None
    """Roughly how many rows in all would reveal ``gap_to_settle`` between the first two of
    ``tied``, four times in five."""
    optimistic: bool = False
    """The best of several was picked and scored on the same rows."""
    gap_to_settle: float | None = None
    corrected: Estimate | None = None
    """If ``optimistic``: the best model's score on ``metric``, less the luck of being picked."""


@dataclass(frozen=True)
class Subgroup:
    level: str | None
    """None is the rows where the column is missing."""
    rows: int
    class_counts: list[int]
    small: bool
    """Too few rows to test; it has no gaps."""
    metrics: dict[str, Estimate]
    gap: Comparison | None = None
    """That of ``gaps`` in the breakdown's metric."""
    gaps: dict[str, Comparison] = field(default_factory=dict, metadata=_OPTIONAL)
    """Against the other groups, corrected for the number of columns, groups and metrics."""
    ratios: dict[str, Estimate] = field(default_factory=dict, metadata=_OPTIONAL)
    """To the highest of the groups that were tested."""
    worse: list[str] = field(default_factory=list, metadata=_OPTIONAL)
    """The metrics on which it is served worse, by more than noise and by enough to matter."""

    def harm(self, key: str) -> float:
        """Orders the gaps: the least that one plausibly is, times its size beside the figures."""
        gap, value = self.gaps[key].difference, self.metrics[key].value
        least, larger = min(abs(gap.low), abs(gap.high)), max(abs(value), abs(value - gap.value))
        if key == "observed_over_expected":  # in points of risk, like the others
            least *= max(self.metrics["prevalence"].value, _LEAST_RISK) / larger
        elif key == "selection_rate":  # It harms only if the flag is wanted.
            least *= _SHARE_OF_SELECTION
        return least * abs(gap.value) / larger


@dataclass(frozen=True)
class Breakdown:
    """One model's figures by the levels of one column."""

    column: str
    model: str
    metric: str
    groups: list[Subgroup]
    absent: list[str | None] = field(default_factory=list, metadata=_OPTIONAL)
    """The levels that are in the table, and in none of the rows that are quoted."""


@dataclass(frozen=True)
class Condition:
    column: str
    operator: Literal["<", ">=", "=", "!=", "missing"]
    value: str


@dataclass(frozen=True)
class Slice:
    """Rows on which the best model's scores do not hold."""

    conditions: list[Condition]
    rows: int
    metric: str
    """``roc_auc``; or ``prevalence`` or ``accuracy``, where ``rest`` is of like-scored rows."""
    estimate: Estimate
    """Like ``rest``, of the rows that had no part in finding the slice."""
    rest: float
    p_value: float

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(condition.column for condition in self.conditions))

    @property
    def rule(self) -> str:
        return Message("slices.rule", conditions=[vars(each) for each in self.conditions]).render()


@dataclass(frozen=True)
class Drop:
    """A fall from the reference that is more than noise, however many were tested."""

    metric: str
    cause: Cause
    columns: list[str] = field(default_factory=list)
    """Those that moved most, if the cause speaks of them."""
    expected: float | None = None
    """What the reference scores once it is weighted to match the columns that moved."""


@dataclass(frozen=True)
class SampleFigures:
    """One model on one sample."""

    metrics: dict[str, Estimate]
    confusion: list[list[float]] | None = None
    """Of a binary task, where some outcomes are known."""
    scores: Stability | None = None
    """None in the reference. Of the predicted classes, if there is no one score for each row."""
    drop: Drop | None = None

    def figure(self, key: str) -> Estimate | None:
        return self.scores.psi if key == "psi" and self.scores else self.metrics.get(key)


@dataclass(frozen=True, kw_only=True)
class SampleResult:
    """A named sample or a period."""

    name: str
    is_period: bool
    rows: int
    known: int
    """The rows that have an outcome. The others count only toward PSI and the selection rate."""
    models: dict[str, SampleFigures]
    skilled: list[str]
    comparisons: list[Comparison]
    columns: dict[str, Stability]
    """The table's other columns, the largest PSI first."""
    outcomes_moved: bool = False
    """Its share of positives differs from the reference's, by more than chance and by a lot."""

    @property
    def moved(self) -> list[str]:
        return [name for name, found in self.columns.items() if found.moved]


@dataclass(frozen=True)
class Bands:
    """One model's scores in one sample, the riskiest first. Weighted audits count weights."""

    model: str
    sample: str
    numbers: list[int]
    lowest: list[float]
    highest: list[float]
    rows: list[float]
    positives: list[float]


@dataclass(frozen=True)
class Run:
    """What reproduces the audit."""

    level: float
    seed: int
    options: dict[str, Any]
    """The flags that differ from their defaults. ``objects`` lists arguments that are no flags."""
    versions: dict[str, str]
    data_hash: str
    labels_hash: str
    """Of the true classes of the reported rows, in order: equal for audits of the same rows."""


@dataclass(frozen=True)
class OwnMetric:
    """What a saved audit has to know of the user's own metric, whose code it lacks."""

    key: str
    higher_is_better: bool
    reads: Literal["predicted", "scores", "probabilities"]
    signature: list[float]
    """Its values on some fixed answers, which differ between two metrics of one name."""


@dataclass(frozen=True)
class Record:
    format: int
    task: Task
    verdict: Verdict
    findings: list[Finding]
    """The most severe first."""
    models: dict[str, ModelResult]
    """In the order given, which also fixes each model's colour."""
    comparisons: list[Comparison]
    """Each pair on the verdict's metric, the better ranked as ``a``; the verdict's basis first."""
    design: Design
    run: Run
    sources: list[Source] = field(default_factory=list)
    subgroups: list[Breakdown] = field(default_factory=list)
    """The best model's."""
    other_subgroups: list[Breakdown] = field(default_factory=list, metadata=_OPTIONAL)
    slices: list[Slice] | None = None
    """None if there was no search."""
    importance: Importance | None = None
    learning_curve: LearningCurve | None = None
    samples: list[SampleResult] = field(default_factory=list, metadata=_OPTIONAL)
    bands: list[Bands] = field(default_factory=list, metadata=_OPTIONAL)
    own_metric: OwnMetric | None = None
    costs: dict[str, float | str] = field(default_factory=dict, metadata=_OPTIONAL)
    """What ``fp`` and ``fn`` cost under a cost rule: a number, or a column's name."""

    @property
    def metrics(self) -> Metrics:
        """The traits of any metric that the audit holds."""
        if (own := self.own_metric) is None:
            return METRICS
        metric = Metric(own.key, lambda _: math.nan, object, own.reads)
        metric = metric._replace(lowest=-math.inf, highest=math.inf)
        return Metrics({own.key: metric._replace(higher_is_better=own.higher_is_better)})

    def breakdowns(self, model: str) -> list[Breakdown]:
        return [each for each in (*self.subgroups, *self.other_subgroups) if each.model == model]

    @property
    def reference(self) -> SampleResult | None:
        return next((each for each in self.samples if each.name == self.design.reference), None)

    @property
    def part_names(self) -> list[str]:
        """The named sets of rows, on each of which every working model has figures."""
        return list(self.models[self.verdict.best].parts)
