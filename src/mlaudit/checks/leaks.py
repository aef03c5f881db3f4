"""``target_leak``: a column that gives the answer away."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from mlaudit.checks.columns import LIFT, binned, cross_table, ranks
from mlaudit.checks.context import Training, training_check
from mlaudit.checks.proxy import sample_rows
from mlaudit.core.counts import Ranking
from mlaudit.core.formulas import roc_auc
from mlaudit.core.records import Finding
from mlaudit.core.types import Ints, Values
from mlaudit.fitting.dataset import Dataset
from mlaudit.stats.distributions import quantile
from mlaudit.stats.intervals import wilson

_TELLING = 0.95
_TELLING_ONE = 0.99
"""Higher, since the easiest of several classes is often easy for honest reasons."""
_FOLDS = 5
# What sets several leaks apart from the strong measurements of an easy task.
_ONE_VALUE, _TWINS, _PERFECT, _PERFECT_ROWS = 0.9, 0.99, 0.999, 200
_FAR, _STANDARD_ERRORS = 0.1, 2.5
# A few weaker leaks can carry the remaining columns as high as the strongest.
_NEARLY_TELLING, _MOST_NEARLY_TELLING = 0.85, 3
_MOST_MEASURED_CLASSES = 3
_MOST_CLASSES = 30
_FEWEST_OF_A_CLASS = 5
_MOST_QUANTILES, _MOST_LEVELS, _ROWS_A_QUANTILE = 64, 500, 8


@dataclass(frozen=True)
class ColumnScores:
    """How well single columns tell the classes apart, on a sample of the training rows."""

    rows: Ints
    classes: Ints
    """The codes of those that are large enough to judge."""
    sizes: Ints
    aucs: dict[str, Values]
    """By column, for each class against the rest."""

    def suspects(self) -> dict[str, float]:
        """The columns that give all classes away, with their mean AUC; the strongest first."""
        means, trials = self.ranked(), _trials(self.sizes)
        return {n: auc for n, auc in means.items() if auc >= _TELLING and self.sure(auc, trials)}

    def ranked(self, place: int | None = None) -> dict[str, float]:
        """Each column's AUC for the class at that ``place``, or its mean; the strongest first."""
        aucs = {n: float(a.mean() if place is None else a[place]) for n, a in self.aucs.items()}
        return dict(sorted(aucs.items(), key=lambda item: -item[1]))

    def sure(self, auc: float, trials: float) -> bool:
        """Among many columns and few rows, one may reach any AUC by chance."""
        return bool(wilson(auc, trials, quantile(0.005 / len(self.aucs)))[0] > 0.5)


def score_columns(training: Training, names: list[str], group: Ints | None) -> ColumnScores:
    truth, rows = training.data.truth, training.splits.training
    sizes = np.bincount(truth[rows])
    classes = np.argsort(-sizes, kind="stable")[:_MOST_CLASSES]
    classes = np.sort(classes[sizes[classes] >= _FEWEST_OF_A_CLASS])
    if len(classes) < 2 or not names:
        return ColumnScores(rows, classes, sizes[classes], {})
    rows = sample_rows(truth, rows[np.isin(truth[rows], classes)], group, training.proxy.seed)
    classes, truth = np.unique(truth[rows], return_inverse=True)
    turn = truth.argsort(kind="stable").argsort() if group is None else group[rows]
    columns = training.features.columns[rows, names]
    aucs = {cells.name: _aucs_alone(cells, truth, turn % _FOLDS) for cells in columns}
    return ColumnScores(rows, classes, sizes[classes], aucs)


@training_check
def target_leak(training: Training) -> Iterator[Finding]:
    if training.features.pairwise or training.features.columns.is_empty():
        return
    # Related rows stay in one fold, or a key would pass for a leak.
    group = training.entities[0][1] if training.entities else training.data.group
    judged = score_columns(training, training.data.columns, group)
    alone = judged.suspects()
    if vouched := [name for name in alone if name in training.features.allowed]:
        yield Finding("target_leak", "note", vouched, [], {"auc": alone[vouched[0]]}, "allowed")
    suspects = [name for name in alone if name not in vouched]
    warning = None
    if suspects:
        evidence: dict[str, Any] = {"auc": alone[suspects[0]], "column": suspects[0]}
        if len(alone) == len(training.data.columns):
            yield Finding("target_leak", "warning", suspects, [], evidence, "only")
            return
        comparison = _Ablation(
            training, training.data, judged.rows, group, judged.ranked(), judged.sizes
        )
        leaks, evidence["without"] = comparison.leaks(list(alone))
        if leaks:
            yield _blocking(training, leaks, evidence, None, "several")
            return
        warning = Finding("target_leak", "warning", suspects, [], evidence, "strong")
    if not alone or len(judged.classes) > 2:
        finding = _leak_of_one_class(training, judged, group, vouched)
        warning = finding if finding and (finding.severity == "blocking" or not alone) else warning
    if warning:
        yield warning


def _blocking(
    training: Training, leaks: list[str], evidence: dict[str, Any], one: str | None, several: str
) -> Finding:
    if len(leaks) == 1:
        return Finding("target_leak", "blocking", leaks, [], evidence, one)
    suspects = [name for name in leaks if name not in training.features.allowed]
    return Finding("target_leak", "blocking", suspects, [], evidence, several)


def _leak_of_one_class(
    training: Training, judged: ColumnScores, group: Ints | None, vouched: list[str]
) -> Finding | None:
    """Such as a date of death among three outcomes, which a mean over the classes dilutes."""
    found = [
        (name not in training.features.allowed, float(auc), size, name, place)
        for name, aucs in judged.aucs.items()
        for place, (auc, size) in enumerate(zip(aucs, judged.sizes, strict=True))
        if auc >= _TELLING_ONE and judged.sure(auc, size)
    ]
    found.sort(reverse=True)
    strongest: dict[int, tuple[str, float]] = {}
    for _, auc, _, name, place in found:
        if name not in vouched:
            strongest.setdefault(place, (name, auc))
    for place, (name, auc) in list(strongest.items())[:_MOST_MEASURED_CLASSES]:
        code, size = judged.classes[place], judged.sizes[place]
        truth = (training.data.truth == code).astype(np.intp)
        data = replace(training.data, truth=truth, classes=[0, 1], labels=np.arange(2))
        sizes = np.array([size, judged.sizes.sum() - size])
        against = _Ablation(training, data, judged.rows, group, judged.ranked(place), sizes)
        own = list(dict.fromkeys([name, *(one[3] for one in found if one[4] == place)]))
        # Leaks of the other classes give this one away too, by elimination.
        others = [
            one[3]
            for one in found
            if one[3] not in own
            and _one_value_for_a_class(
                training.features.columns[one[3]], training.data.truth, judged.rows
            )
        ]
        leaks, without = against.leaks([*own, *dict.fromkeys(others)])
        if not leaks:
            continue
        if name in training.features.allowed:
            return Finding("target_leak", "note", own, [], {"auc": auc}, "allowed")
        evidence = {"auc": auc, "column": name, "label": training.data.classes[code]}
        return _blocking(
            training, leaks, evidence | {"without": without}, "one_class", "of_classes"
        )
    return None


@dataclass(frozen=True)
class _Ablation:
    """Suspect columns against the remaining ones."""

    training: Training
    data: Dataset
    rows: Ints
    group: Ints | None
    aucs: dict[str, float]
    sizes: Ints

    def leaks(self, suspects: list[str]) -> tuple[list[str], float]:
        """The leaking columns, which may be none, and the AUC without them.

        A column that stands above all the others is a leak. Several may be the measurements of an
        easy task, so they must also look like leaks, or stand far above the rest.
        """
        best = max(self.aucs[name] for name in suspects)
        without = self._without(suspects)
        exact = any(self._is_exact(name) for name in suspects if self.aucs[name] >= _TELLING)
        if self._far(best, without) or (
            best - without >= LIFT and (exact or self._are_twins(suspects))
        ):
            return suspects, without
        close = [n for n, auc in self.aucs.items() if auc >= _NEARLY_TELLING and n not in suspects]
        if exact and 0 < len(close) <= _MOST_NEARLY_TELLING:
            rest = self._without(suspects + close)
            if self._far(best, rest):
                return suspects + close, rest
        return [], without

    def _without(self, names: list[str]) -> float:
        if len(names) == len(self.aucs):
            return np.nan
        data = self.data.without(names)
        return self.training.proxy.cross_validated(data, self.rows, self.group, linear=True)

    def _far(self, best: float, without: float) -> bool:
        noise = np.sqrt(without * (1 - without) / _trials(self.sizes))
        return bool(best - without >= _FAR + _STANDARD_ERRORS * noise)

    def _is_exact(self, name: str) -> bool:
        perfect = self.aucs[name] >= _PERFECT and _trials(self.sizes) >= _PERFECT_ROWS
        return perfect or _one_value_for_a_class(
            self.training.features.columns[name], self.data.truth, self.rows
        )

    def _are_twins(self, names: list[str]) -> bool:
        """Whether they are all one column, but for a change of unit or rounding."""
        order = np.array(
            [ranks(self.training.features.columns[name].gather(self.rows)) for name in names]
        )
        return len(names) == 1 or bool(np.abs(np.corrcoef(order)[0]).min() >= _TWINS)


def _one_value_for_a_class(cells: pl.Series, truth: Ints, rows: Ints) -> bool:
    """As a refund is 0 or empty for all who stayed. A measurement varies within every class."""
    counts = cross_table(ranks(cells.gather(rows)) + 1, truth[rows])
    sizes = counts.sum(axis=0)
    return bool(((counts.max(axis=0) >= _ONE_VALUE * sizes) & (sizes >= _FEWEST_OF_A_CLASS)).any())


def _trials(sizes: Ints) -> float:
    """The number of rows that an AUC over classes of these sizes is worth."""
    return float(2 * len(sizes) / (1 / sizes).sum()) if len(sizes) else 0.0


def _aucs_alone(cells: pl.Series, truth: Ints, fold: Ints) -> Values:
    """How well one column tells each class from the rest.

    A row is scored by the class rates of its bin in the other folds or, for numbers, by its order.
    """
    ordered = cells.dtype != pl.String
    bins = min(_MOST_QUANTILES, len(cells) // _ROWS_A_QUANTILE + 2) if ordered else _MOST_LEVELS
    codes = binned(cells, bins)
    counts = cross_table(codes * _FOLDS + fold, truth)
    counts = np.pad(counts, [(0, -len(counts) % _FOLDS), (0, 0)]).reshape(
        -1, _FOLDS, counts.shape[1]
    )
    others = counts.sum(axis=1, keepdims=True) - counts
    prior = np.bincount(truth) / len(truth)
    rates = (others + prior) / (others.sum(axis=2, keepdims=True) + 1)
    hits, rates = (table.reshape(-1, len(prior)).T for table in (counts, rates))
    order = np.argsort(-rates, axis=1, kind="stable")
    best = _aucs(np.take_along_axis(hits, order, axis=1), hits.sum(axis=0)[order])
    if ordered:
        hits = counts.sum(axis=1).T
        rising = _aucs(hits, hits.sum(axis=0))
        best = np.maximum(best, np.maximum(rising, 1 - rising))
    return best


def _aucs(hits: Values, rows: Values) -> Values:
    return roc_auc(Ranking.from_cells(hits, rows - hits))
