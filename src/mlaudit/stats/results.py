"""What the statistics return, beyond a single ``Estimate``."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, get_args

from mlaudit.core.records import Estimate

RuleKind = Literal["fixed", "f1", "youden", "recall", "precision", "specificity", "top", "cost"]
DefaultRule = Literal["predict", "half", "zero"]
DEFAULT_RULES = get_args(DefaultRule)
Movement = Literal["higher", "lower", "spread", "emptier", "fuller", "new_levels", "mix"]


@dataclass(frozen=True)
class Comparison:
    """Model ``a``'s figure less model ``b``'s, and a two-sided test that they are equal."""

    a: str
    b: str
    metric: str
    difference: Estimate
    p_value: float
    method: str
    statistic: float | None = None
    df: float | None = None
    """Degrees of freedom, when the test uses Student's t."""
    part: str = "test"
    """The name of the set of rows."""
    discordant: tuple[int, int] | None = None
    """For McNemar's test: the rows that only ``a`` gets right, and those that only ``b`` does."""


@dataclass(frozen=True)
class ReplacedDefault:
    """A default that the rows contradicted, and its rates on those rows."""

    rule: DefaultRule
    recall: float
    specificity: float


@dataclass(frozen=True)
class Threshold:
    """The number to deploy: a row is flagged when ``score >= value``, unless ``low``."""

    value: float
    """NaN when the rule is ``predict``, or when flagging nothing is the best choice."""
    rule: RuleKind | DefaultRule
    scale: Literal["probability", "score"]
    demand: str | None = None
    """What the user asked for, such as ``recall>=0.9``."""
    chosen_on: Literal["folds", "reference", "cross_fitted"] | None = None
    """``folds``: on out-of-fold scores, and judged on the hold-out. None: not learned from data."""
    met: bool = True
    """False when no threshold meets the demand; ``value`` then comes closest."""
    assured: float | None = None
    """For a demand with ``>=``: the rate that holds on new rows, at the audit's level."""
    too_few_rows: bool | None = None
    """True when the rows meet such a demand, but are too few to show that new ones will."""
    refuted: bool | None = None
    """True when the folds assured such a demand, but the hold-out clearly falls short of it."""
    low: bool | None = None
    """True for a score whose low values mean positive: a row is flagged when ``score <= value``."""
    replaced: ReplacedDefault | None = None


@dataclass(frozen=True)
class Stability:
    """A column's or a score's distribution in one sample, against the reference's."""

    psi: Estimate
    p_value: float
    how: Movement
    moved: bool = False
    """By more than chance, however many were tested, and by enough to matter."""


@dataclass(frozen=True)
class OperatingPoint:
    """A threshold and its counts on the rows that chose it."""

    threshold: float
    """The lowest score that is flagged; infinite when it is best to flag nothing."""
    midpoint: float
    """Halfway down to the next score, as pROC reports it. It flags the same rows."""
    met: bool
    tp: float
    fp: float
    fn: float
    tn: float


@dataclass(frozen=True)
class Cuts:
    """Exact counts at a few hundred thresholds at most, from the likeliest positive down.

    Cut 0 flags nothing and its threshold is NaN; the last flags everything.
    """

    thresholds: list[float]
    tp: list[float]
    fp: list[float]
    complete: bool
    """Every distinct score is a cut."""
    chosen: int | None = None
    """The cut that equals the model's threshold, or its ``predict``, if one does."""


@dataclass(frozen=True)
class Line:
    """A curve, with a pointwise band around ``y`` when ``low`` and ``high`` are not empty."""

    x: list[float]
    y: list[float]
    low: list[float] = field(default_factory=list)
    high: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Calibration:
    """Whether probabilities mean what they say. Multiclass: the top class's probability."""

    reliability: Line
    """For each bin with rows in it, the mean probability and the share that came true."""
    bin_rows: list[int]
    slope: Estimate
    """1 is ideal; under 1, the probabilities are too extreme."""
    intercept: Estimate
    """Fitted together with the slope."""
    in_the_large: Estimate
    """The intercept with the slope fixed at 1. 0 is ideal; under 0, probabilities run high."""
    baseline_brier: float
    """What always predicting the classes' shares scores on the same rows."""
    baseline_log_loss: float


@dataclass(frozen=True)
class Gains:
    """By tenths of the rows, from the highest scores down. Tied rows share their positives."""

    share: list[float]
    captured: list[float]
    """Share of all positives within the top ``share`` of the rows."""
    lift: list[float]
    """The tenth's own rate of positives over the overall rate."""


@dataclass(frozen=True)
class DecisionCurve:
    """Net benefit of acting at each probability threshold (Vickers and Elkin 2006)."""

    thresholds: list[float]
    net_benefit: list[float]
    flag_all: list[float]


@dataclass(frozen=True, kw_only=True)
class Charts:
    """The data behind one model's charts."""

    roc: Line | None = None
    """Binary: point ``i`` is cut ``i``. Multiclass: the macro average, with no band."""
    pr: Line | None = None
    cuts: Cuts | None = None
    calibration: Calibration | None = None
    gains: Gains | None = None
    decision_curve: DecisionCurve | None = None
