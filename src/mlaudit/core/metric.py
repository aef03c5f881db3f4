"""What is known about a metric, so that nothing else has to tell metrics apart by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from mlaudit.core.counts import (
    ByClass,
    Cells,
    ClassScores,
    Confusion,
    Decisions,
    Forecast,
    Ranking,
)
from mlaudit.core.types import Values

_OUTPUTS = {
    Confusion: "predicted",
    Cells: "predicted",
    Decisions: "predicted",
    Ranking: "scores",
    ClassScores: "scores",
    Forecast: "probabilities",
}


class Metric(NamedTuple):
    """A formula and its traits."""

    key: str
    formula: Callable[..., Values]
    needs: type
    """Its input, which is one of the classes in ``core.counts``."""
    reads: str | None = None
    """The field of a model's ``Output`` that it reads, where ``needs`` leaves that open."""
    aliases: tuple[str, ...] = ()
    rates: tuple[str, ...] = ()
    """The formula's options that must be above 0 and at most 1."""
    higher_is_better: bool = True
    lowest: float = 0.0
    highest: float = 1.0
    binary_only: bool = False
    chance: Callable[[Sequence[float]], float] | None = None
    """From the classes' sizes, what guessing scores, where that is one number."""
    can_rank: bool = True
    """It has a paired test, and is defined for the very best models."""
    descriptive: bool = False
    """It describes rows rather than a model, so audits give it only for samples and groups."""
    only_for: Literal["multiclass", "ordered", "answers", "multilabel", "options"] | None = None
    """Audits give it only for such a task, or once its options are set."""
    listed: bool = True
    """The report's table of metrics shows it, even if it does not rank the models."""
    method: Literal["delong", "kolmogorov", "mcnemar", "logit", "bootstrap"] | None = None
    """The classical interval or test that ``stats`` has for it."""
    pooled: bool = False
    """A mean over folds would be biased, so their rows are always pooled."""
    total: bool = False
    """It grows with the number of rows, so sets of different sizes cannot be compared."""
    prior_size: Callable[[Values], float] | None = None
    """From the classes' sizes, the trials of a proportion that is typically as noisy. The
    constants are set by simulation; see docs/methods.md."""
    fewest_positives_a_fold: int = 0
    """With fewer, the mean of the folds is biased, so their rows are pooled."""
    needs_every_class: bool = True
    """It means something else on a fold that lacks a class."""

    # Of confusion metrics.
    per_class: bool = False
    """The formula gives a value for each class against the rest."""
    in_class_table: bool = False
    """A multiclass audit lists those values."""
    macro_of: str | None = None
    """The per-class metric that it is the mean of, which stands in for it with many classes."""
    micro_of: str | None = None
    """With several labels: the metric that it is, of all rows' labels taken as one binary task."""
    trials: Callable[[Confusion], Values] | None = None
    """For a plain proportion, its denominator."""
    needs_flagged: bool = False
    """It is undefined for a class that is never predicted."""

    # Of means over rows.
    stakes: Callable[..., Values] | None = None
    """The most that each row could lose, where that is in the user's own units."""
    binary_highest: float | None = None
    """In place of ``highest``, with two classes."""
    per: Callable[[Forecast], Values] | None = None
    """The losses' sum is divided by the sum of this, and not by the number of rows."""

    # Of ranking metrics.
    influence: Callable[[Ranking, float, Values], ByClass] | None = None
    """``influence(ranks, value, below)``: the derivative in the weight of a negative, and of a
    positive, in each cell, times all positives. The formula must add up over score ranges."""
    cell_slopes: Callable[[Ranking], ByClass] | None = None
    """``below`` is the sums of these two over all lower score ranges."""
    optimism: Callable[[float, float], float] | None = None
    """How far a value tends to flatter, given one negative's weight over all positives'."""
    rescales: str | None = None
    """The metric from 0 to 1 that it is, mapped onto its own range."""
    roc_only: bool = False
    """It depends on the shape of the ROC curve alone, which makes it quicker to bootstrap."""

    @property
    def span(self) -> float:
        return self.highest - self.lowest

    @property
    def closed_form(self) -> bool:
        """Its interval needs no bootstrap, so audits report it."""
        return self.needs is not Ranking or bool(self.influence or self.method or self.rescales)

    @property
    def output(self) -> str:
        """The field of a model's ``Output`` that it reads."""
        return self.reads or _OUTPUTS.get(self.needs, "predicted")

    def with_options(self, **options: Any) -> Metric:
        stakes = self.stakes and partial(self.stakes, **options)
        return self._replace(formula=partial(self.formula, **options), stakes=stakes)

    def of(self, counts: Any, **options: Any) -> Values:
        """The one figure that an audit reports: the positive class's, or the macro average."""
        values = self.formula(counts, **options)
        if not self.per_class:
            return values
        return values[..., 1] if values.shape[-1] == 2 else values.mean(axis=-1)
