"""The screens for columns that may give the answer away. None of them fits a model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from scipy.special import bdtrc

from mlaudit.checks.column_scores import ColumnScores
from mlaudit.checks.columns import cross_table
from mlaudit.checks.context import Training
from mlaudit.checks.table_sample import TableSample
from mlaudit.checks.target_encoding import encodes_class
from mlaudit.core.types import Flags, Ints, Values

_TELLING_ONE = 0.99
"""Higher than for all classes, since the easiest of several is often easy for honest reasons."""
_ONE_VALUE, _PERFECT, _PERFECT_ROWS = 0.9, 0.999, 200
# Rows are a class's own when they are this much commoner in it, and nearly all of them are of it.
_TIMES_COMMONER, _PURE = 30, 0.9
_LEAST_SHARE, _FEWEST_ROWS, _BY_CHANCE = 0.1, 12, 1e-6
_MINORITY, _MOST_OF_A_CLASS = 0.55, 0.75
_FEW_NUMBERS = 10
_MOST_PHRASES, _PHRASE_SHARE, _SAME_PHRASE = 3, 0.25, 0.8
_WORTH_DECODING = 0.6


@dataclass(frozen=True)
class Suspect:
    column: str
    kind: Literal["strong", "filled", "value", "phrase", "encoded"]
    place: int | None
    """Of the class that it gives away; None for all of them."""
    evidence: dict[str, Any] = field(default_factory=dict)
    words: Flags | None = None
    """Which of the column's words make up the phrase."""
    one_value: bool = False
    """As a refund is 0 or empty for all who stayed. A measurement varies within every class."""
    perfect: bool = False

    @property
    def is_record(self) -> bool:
        """It looks like a record of the outcome, and unlike any measurement or honest rule."""
        return self.one_value or self.kind in ("filled", "phrase", "encoded")

    @property
    def exact(self) -> bool:
        """It leaves no doubt about the rows that it gives away."""
        return self.is_record or self.perfect or self.kind == "value"


def find_suspects(training: Training, scores: ColumnScores) -> list[Suspect]:
    """One for each suspect column, the strongest first."""
    sample, telling = scores.sample, scores.telling()
    totals = np.bincount(training.data.truth[training.splits.training])[sample.classes]
    found = []
    for name, auc in scores.ranked().items():
        counts = cross_table(sample[name], sample.truth)
        screens = (
            _encoded(training, scores, name),
            [_strong(sample, name, counts, auc, None)] if name in telling else [],
            _own_values(sample, name, counts, totals),
            _one_class(scores, name, counts),
            _phrases(training, sample, name, totals),
        )
        own = [suspect for screen in screens for suspect in screen]
        found += sorted(own, key=lambda suspect: (not suspect.is_record, not suspect.exact))[:1]
    return found


def has_own_range(sample: TableSample, name: str) -> bool:
    """Whether most rows of a class lie beyond nearly all the others, as a follow-up time does."""
    if name in sample.strings:
        return False
    shares = cross_table(sample[name], sample.truth)[1:].cumsum(axis=0) / sample.sizes
    ends = np.vstack([shares, shares[-1:] - shares])
    rest = ((ends @ sample.sizes)[:, None] - ends * sample.sizes) / (
        len(sample.rows) - sample.sizes
    )
    return bool(((ends >= _MOST_OF_A_CLASS) & (ends >= _TIMES_COMMONER * rest)).any())


def _strong(
    sample: TableSample, name: str, counts: Values, auc: float, place: int | None
) -> Suspect:
    if place is not None:
        counts = np.column_stack([counts[:, place], counts.sum(axis=1) - counts[:, place]])
    one_value = bool((counts.max(axis=0) >= _ONE_VALUE * counts.sum(axis=0)).any())
    perfect = auc >= _PERFECT and sample.trials(place) >= _PERFECT_ROWS
    return Suspect(name, "strong", place, one_value=one_value, perfect=perfect)


def _one_class(scores: ColumnScores, name: str, counts: Values) -> Iterator[Suspect]:
    """Such as a date of death among three outcomes, which a mean over the classes dilutes."""
    aucs = scores.aucs[name]
    place = int(aucs.argmax())
    if len(aucs) > 2 and aucs[place] >= _TELLING_ONE and scores.sure(aucs[place], place):
        yield _strong(scores.sample, name, counts, aucs[place], place)


def _encoded(training: Training, scores: ColumnScores, name: str) -> Iterator[Suspect]:
    sample, place = scores.sample, int(scores.aucs[name].argmax())
    if name in sample.strings or scores.aucs[name][place] < _WORTH_DECODING:
        return
    if not 3 <= sample[name].max() <= len(sample.rows) / 2:
        return
    cells, truth = training.features.columns[name], training.data.truth
    for each in (1, 0) if len(sample.classes) == 2 else (place,):
        if cells.dtype.is_numeric() and encodes_class(
            cells.cast(float).to_numpy(), truth == sample.classes[each]
        ):
            yield Suspect(name, "encoded", each)


def _own_values(sample: TableSample, name: str, counts: Values, totals: Ints) -> Iterator[Suspect]:
    """Being filled in, a level, or any value but the usual one, that occurs in one class only."""
    usual = counts[counts.sum(axis=1).argmax()]
    levels = counts if name in sample.strings or len(counts) <= _FEW_NUMBERS + 1 else counts[:1]
    cells = np.vstack([sample.sizes - counts[0], sample.sizes - usual, levels])
    own = _own_rows(sample, cells, totals)
    # An honest rule often settles the common outcome: no one under 18 is given a loan.
    common = totals > _MINORITY * totals.sum()
    positive = (np.arange(len(totals)) == 1) & (len(totals) == 2)
    own[1:] &= ~common | (positive & (cells[1:] >= _MOST_OF_A_CLASS * sample.sizes))
    if own.any():
        shares = own * cells / sample.sizes
        cell, place = np.unravel_index(shares.argmax(), shares.shape)
        evidence = {"share": float(shares[cell, place])}
        yield Suspect(name, "value" if cell else "filled", int(place), evidence=evidence)


def _phrases(training: Training, sample: TableSample, name: str, totals: Ints) -> Iterator[Suspect]:
    """A few phrases that occur in one class only. Where there are many, the text is the task."""
    if (words := sample.words.get(name)) is None:
        return
    cells = words @ sample.targets
    own = _own_rows(sample, cells, totals)
    left = own.any(axis=1)
    phrases: list[int] = []
    part = np.zeros(len(words), bool)
    while left.any():
        if len(phrases) == _MOST_PHRASES:
            return
        phrases.append(line := int((cells.sum(axis=1) * left).argmax()))
        shared = words[:, words[line]].sum(axis=1)
        within = shared >= _SAME_PHRASE * cells.sum(axis=1)
        left &= ~within
        # The phrase's commoner words would still give it away in part.
        part |= within | (shared >= _SAME_PHRASE * shared[line])
    if not phrases:
        return
    place = int(own[phrases[0]].argmax())
    holds = np.asarray(words[[line for line in phrases if own[line, place]]].any(axis=0))
    if (share := float(holds[sample.truth == place].mean())) >= _PHRASE_SHARE:
        rows = np.sort(training.data.position[sample.rows[words[phrases[0]]]])[:3] + 1
        yield Suspect(name, "phrase", place, {"share": share, "rows": rows.tolist()}, part)


def _own_rows(sample: TableSample, cells: Values, totals: Ints) -> Flags:
    """For sets of rows, counted by class: whether each set is that class's own."""
    own = (cells >= _FEWEST_ROWS) & (cells >= _LEAST_SHARE * sample.sizes)
    whole = cells * totals / sample.sizes  # The sample has thinned the large classes.
    rest = whole.sum(axis=1, keepdims=True) - whole
    own &= whole >= _PURE * (whole + rest)
    own &= whole / totals >= _TIMES_COMMONER * rest / (totals.sum() - totals)
    independent = 1 if sample.group is None else (sample.group.max() + 1) / len(sample.rows)
    for line, place in np.argwhere(own):
        hits, rows = (int(n * independent) for n in (cells[line, place], cells[line].sum()))
        chance = bdtrc(hits - 1, rows, sample.sizes[place] / len(sample.rows))
        own[line, place] = chance < _BY_CHANCE * min(1, 100 / len(sample.names))
    return np.asarray(own)
