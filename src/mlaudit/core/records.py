"""Facts that the lower layers hand up and ``audit.json`` stores: codes and numbers, no prose."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from mlaudit.core.types import Label
from mlaudit.messages import Message, default_language

Severity = Literal["blocking", "warning", "note"]
_LEAKS = (
    "target_leak", "dominant_column", "synthetic_rows", "repeated_entity", "groups_cross_folds",
)  # fmt: skip


@dataclass(frozen=True)
class Estimate:
    """A figure and its interval. An undefined figure is NaN and has a ``reason``."""

    value: float
    low: float
    high: float
    method: str
    se: float | None = None
    """The standard error behind the interval."""
    one_sided: tuple[float, float] | None = None
    """Lower and upper bounds that each hold alone at the audit's level; the gate reads them."""
    pooled: bool = False
    """Computed on all folds' rows together, rather than as the mean over folds."""
    reason: str | None = None


@dataclass(frozen=True)
class Finding:
    """Something that the reader should know before believing the numbers.

    Its words are ``finding.<code>.title``, ``.text`` and ``.remedy`` in the catalogs, with the last
    two under ``finding.<code>.<variant>`` when it has a variant. They are filled from ``columns``,
    ``models`` and the keys of ``evidence``, whose values are plain JSON.
    """

    code: str
    severity: Severity
    columns: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    evidence: dict[str, Any] = field(default_factory=dict)
    variant: str | None = None
    sentences: str | None = field(default=None, compare=False, repr=False)
    """What it prints, once an ``Audit`` has put it in that audit's language. Never saved."""

    def __str__(self) -> str:
        return self.sentences or self.explanation().render(default_language(), keywords=True)

    @property
    def comes_first(self) -> bool:
        """It blocks, or warns of a leak, and so is to be read before any figure."""
        return self.severity == "blocking" or (self.severity == "warning" and self.code in _LEAKS)

    def explanation(self) -> Message:
        text, remedy = self.words("text"), self.words("remedy")
        return Message("word.finding", title=self.words("title"), text=text, remedy=remedy)

    def words(self, part: Literal["title", "text", "remedy"]) -> Message:
        variant = f".{self.variant}" if self.variant and part != "title" else ""
        values = {"columns": self.columns, "models": self.models, **self.evidence}
        return Message(f"finding.{self.code}{variant}.{part}", **values)


@dataclass(frozen=True)
class Column:
    name: str
    type: Literal["number", "category", "text", "date", "boolean", "empty"]
    role: str
    """target, feature, score, group, time, weight, fold, sample, subgroup, id or unused."""
    missing: int = 0


@dataclass(frozen=True)
class Source:
    """How a table was read."""

    name: str
    format: str
    """text, excel, parquet, jsonl, json, arrow, arff, spss, stata, sas or frame."""
    rows: int = 0
    columns: list[Column] = field(default_factory=list)
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    """Counted from 1, as a spreadsheet shows it."""
    left_out: dict[str, int] = field(default_factory=dict)
    """Rows by cause: blank, no_target or zero_weight."""
    joined: list[Source] | None = None
    """The tables that were joined to it. Their columns are among its own."""


@dataclass(frozen=True)
class Task:
    classes: list[Label]
    """In a binary task, the negative class and then the positive one."""
    positive: Label | None
    rows: int
    class_counts: list[int]
    target: str | None = None
    prevalence: float | None = None
    """The share of positives at which PPV and NPV are also given."""
    multilabel: bool | None = None
    """True when ``classes`` are labels, of which a row may have any number."""

    @property
    def binary(self) -> bool:
        return len(self.classes) == 2 and not self.multilabel


@dataclass(frozen=True)
class Design:
    """Which rows the models were judged on."""

    kind: Literal["models", "scores"]
    holdout: Literal["stratified", "grouped", "latest", "table", "given"] | None = None
    """``table`` is a second table; ``given`` is predictions made elsewhere."""
    splitter: Literal["stratified", "grouped", "time", "custom", "given"] | None = None
    folds: int = 0
    """In each repeat."""
    repeats: int = 1
    groups: str | None = None
    """The column's name, or the keyword's when the values came as an array; likewise below."""
    time: str | None = None
    weight: str | None = None
    long_table: bool | None = None
    """True if there are fewer folds than usual, because more would change nothing."""
    time_blocks: int | None = None
    """Into how many blocks of time the intervals cut the rows."""
    sample: str | None = None
    period: str | None = None
    """day, week, month, quarter or year."""
    reference: str | None = None
    """The sample or period that the others are compared with."""
    judged: Literal["others", "reference", "all"] | None = None
    """Which samples the verdict is about: the others, unless they lack the outcomes for it."""


@dataclass(frozen=True)
class Failure:
    """Why a fit, and so a model, has no result."""

    kind: Literal["raised", "not_finite", "crashed", "timed_out"]
    fold: int | None
    """Counted from 1; None for the refit on all training rows, and until the fold is known."""
    cause: str


@dataclass(frozen=True)
class LearningCurve:
    """The best model's cross-validated score when trained on fewer rows."""

    model: str
    metric: str
    rows: list[int]
    scores: list[Estimate]
    gain: Estimate
    """What the last doubling of the rows added."""
    more_rows_help: bool


@dataclass(frozen=True)
class Importance:
    """How much worse the best model scores with each original column shuffled; largest first."""

    model: str
    metric: str
    drops: dict[str, Estimate]
