"""Quick models that measure what a suspected fault does to the score."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from mlaudit.checks.columns import FEWEST_OF_A_CLASS, binned
from mlaudit.checks.table_sample import TableSample
from mlaudit.core.formulas import roc_auc
from mlaudit.core.sorting import tally_ranking
from mlaudit.core.types import Flags, Ints, Values
from mlaudit.fitting import proxies
from mlaudit.fitting.dataset import Dataset

_FEW_ROWS, _VERY_FEW_ROWS = 1200, 400
_MOST_LEVELS, _MOST_RATED_CLASSES, _INNER_FOLDS = 12, 3, 4
_MOST_INPUTS = 150

Folds = list[tuple[Flags, Flags]]
"""Which of the sample's rows are trained on, and which are scored."""


class ProxyModels:
    """A small forest and a linear model, on one sample. An AUC is NaN if the rows are too few."""

    def __init__(self, sample: TableSample, seed: int) -> None:
        self.sample, self.seed = sample, seed
        self._known: dict[tuple[frozenset[str], bytes, bool], Values] = {}

    @cached_property
    def folds(self) -> Folds:
        """Small samples get more folds, and then a second set, since one is too noisy."""
        rows, group = len(self.sample.rows), self.sample.group
        count, repeats = (5 if rows < _FEW_ROWS else 3), 1 + (rows < _VERY_FEW_ROWS)
        dealt = [self.sample.folds(count, group, self.seed + turn) for turn in range(repeats)]
        return [(fold != each, fold == each) for fold in dealt for each in range(count)]

    def forest_auc(self, folds: Folds, without: Collection[str] = ()) -> float:
        """The mean over the classes."""
        aucs = self._aucs(folds, self._inputs_but(without), without, forest=True)
        return float(aucs[known].mean()) if (known := ~np.isnan(aucs)).any() else np.nan

    def class_aucs(
        self, without: Collection[str] = (), words: dict[str, Flags] | None = None, *, forest: bool
    ) -> Values:
        """The linear model's for each class or, with ``forest``, the better model's.

        ``words`` marks, by column, the lines of ``sample.words`` that are left out as well.
        """
        used, owners = self._inputs_but(without), self._inputs[1]
        for name, left_out in (words or {}).items():
            own = np.flatnonzero(owners == self.sample.place[name])
            used[own[: -len(left_out)]] = False
            used[own[-len(left_out) :][left_out]] = False
        unrated = frozenset([*without, *(words or ())])
        if (key := (unrated, used.tobytes(), forest)) not in self._known:
            self._known[key] = self._aucs(self.folds, used, unrated, forest)
        if not forest:
            return self._known[key]
        return np.asarray(np.fmax(self._known[key], self.class_aucs(without, words, forest=False)))

    @cached_property
    def _inputs(self) -> tuple[Values, Ints]:
        """A line for each input that needs no labels, and the place of the column that it is of."""
        sample = self.sample
        places = np.arange(len(sample.names))
        ordered = np.array([name not in sample.strings for name in sample.names])
        gaps = ordered & (sample.codes == 0).any(axis=1)
        # The square lets the linear model bend. A wide table has enough inputs without it.
        bent = ordered & (sample.codes.max(axis=1) > 2) & (len(places) <= _MOST_INPUTS // 3)
        lines = [sample.quantiles, sample.codes[gaps] == 0, (2 * sample.quantiles[bent] - 1) ** 2]
        owners = [places, places[gaps], places[bent]]
        for name in sample.strings:
            levels = binned(sample[name], _MOST_LEVELS, ordered=False)
            own = [levels == np.unique(levels)[:, None]] if sample[name].max() > 2 else []
            own += [sample.words[name]] if name in sample.words else []
            lines += own
            owners += [np.full(len(each), sample.place[name]) for each in own]
        owner = np.concatenate(owners)
        order = np.argsort(self._ranks[owner], kind="stable")
        return np.concatenate(lines, dtype=np.float32)[order], owner[order]

    @cached_property
    def _ranks(self) -> Ints:
        """Orders the columns by their cells, since the forest draws its inputs by their place."""
        codes = self.sample.codes
        return np.argsort(sorted(range(len(codes)), key=lambda place: codes[place].tobytes()))

    def _inputs_but(self, names: Collection[str]) -> Flags:
        return ~np.isin(self._inputs[1], [self.sample.place[name] for name in names])

    def _aucs(self, folds: Folds, used: Flags, unrated: Collection[str], forest: bool) -> Values:
        sample, lines = self.sample, self._inputs[0][used]
        binary = len(sample.classes) == 2
        targets = sample.targets[:, 1:] if binary else sample.targets
        total, turns = np.zeros(targets.shape), np.zeros(len(targets))
        for train, test in folds:
            if not (train.any() and test.any() and used.any()):
                continue
            inputs = np.vstack([lines, *self._rates(targets, train, unrated)], dtype=np.float32)
            inputs = _strongest(inputs, targets, train).T
            fit = inputs[train], targets[train], inputs[test]
            scores = proxies.forest(*fit, self.seed) if forest else proxies.ridge(*fit)
            # Or a fold that took more than its share of a class would score that class lower.
            total[test] += scores - targets[train].mean(axis=0)
            turns += test
        scored, aucs = turns > 0, np.full(targets.shape[1], np.nan)
        for place, (hits, sums) in enumerate(zip(targets[scored].T, total[scored].T, strict=True)):
            if FEWEST_OF_A_CLASS <= hits.sum() <= len(hits) - FEWEST_OF_A_CLASS:
                aucs[place] = roc_auc(tally_ranking(hits > 0, sums / turns[scored]))
        return aucs.repeat(2) if binary else aucs

    def _rates(self, targets: Values, train: Flags, unrated: Collection[str]) -> Iterator[Values]:
        """Class rates for categories of many levels, from training rows of other inner folds."""
        sample = self.sample
        names = [n for n in sample.strings if n not in unrated and sample[n].max() > _MOST_LEVELS]
        if not names:
            return
        inner = np.where(train, sample.folds(_INNER_FOLDS, sample.group, self.seed), _INNER_FOLDS)
        largest = np.argsort(-targets.sum(axis=0), kind="stable")[:_MOST_RATED_CLASSES]
        excesses = (targets - targets[train].mean(axis=0))[:, largest].T * train
        for name in sorted(names, key=lambda name: self._ranks[sample.place[name]]):
            level = sample[name]
            cell = level * (_INNER_FOLDS + 1) + inner
            rows, *sums = (
                np.bincount(level, each)[level] - np.bincount(cell, each)[cell]
                for each in (train, *excesses)
            )
            yield np.array(sums) / (rows + 2)


def mixed_and_apart(
    data: Dataset, rows: Ints, key: Ints, seed: int, without: Collection[str] = ()
) -> tuple[float, float]:
    """The forest's AUC when the rows of a key cross the folds, and when they do not."""
    if (sample := TableSample.draw(data.features, data.truth, rows, key, seed)) is None:
        return np.nan, np.nan
    group = None if data.group is None else data.group[sample.rows]
    mixed, apart = ProxyModels(replace(sample, group=group), seed), ProxyModels(sample, seed)
    return mixed.forest_auc(mixed.folds, without), apart.forest_auc(apart.folds, without)


def auc_noise(rows: int) -> float:
    """How far two of the forest's AUCs may differ by chance, with so many rows of a class."""
    return float(0.7 / np.sqrt(rows))


def _strongest(inputs: Values, targets: Values, train: Flags) -> Values:
    """Those most correlated with some class on the training rows, when there are too many."""
    if len(inputs) <= _MOST_INPUTS:
        return inputs
    centred = (targets - targets[train].mean(axis=0)) * train[:, None]
    centred /= np.linalg.norm(centred, axis=0).clip(1e-3)
    variance = np.einsum("ij,ij->i", inputs, inputs) / len(train) - inputs.mean(axis=1) ** 2
    strength = np.abs(inputs @ centred).max(axis=1) / np.sqrt(variance.clip(1e-3))
    return np.asarray(inputs[np.argsort(-strength, kind="stable")[:_MOST_INPUTS]])
