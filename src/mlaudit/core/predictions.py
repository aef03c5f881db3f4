"""What models said about rows: the one input to everything that an audit measures."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mlaudit.core.types import Floats, Ints, Values


@dataclass(frozen=True)
class Output:
    """One model's answers. Binary: vectors for the positive class. Otherwise a column a class."""

    predicted: Ints | None = None
    """Class codes, with the number of classes for a blank or an answer that is no class. None when
    a threshold has yet to be applied."""
    scores: Floats | None = None
    """What ranks the rows. The same array as ``probabilities`` when there is nothing finer."""
    probabilities: Floats | None = None
    low: bool = False
    """The user's low values mean positive, so ``scores`` holds them negated."""

    @property
    def decision_score(self) -> Floats | None:
        """What a threshold is set on: people mean a probability wherever there is one."""
        return self.scores if self.probabilities is None or self.low else self.probabilities

    def in_own_units(self, scores: Values) -> Values:
        return 0 - scores if self.low else scores

    def take(self, rows: Any) -> Output:
        scores = _take(self.scores, rows)
        shared = self.probabilities is self.scores
        probabilities = scores if shared else _take(self.probabilities, rows)
        return Output(_take(self.predicted, rows), scores, probabilities, self.low)


@dataclass(frozen=True)
class Predictions:
    """True classes and every model's output, row by row. In a binary task code 1 is positive."""

    truth: Ints
    """Only in a ``NamedSample`` can it be -1, for an outcome that is not yet known."""
    outputs: dict[str, Output]
    weight: Floats | None = None
    """Above zero: rows of weight zero have been removed."""
    group: Ints | None = None
    """Codes from 0. Rows of one group are not independent."""
    fold: Ints | None = None
    """Index into ``RowSet.folds``. A row appears once for each fold that tested it."""
    row: Ints | None = None
    """Position in the user's table, from 0. None means consecutive rows from ``start``."""
    start: int = 0
    """How many rows earlier shards hold."""
    by: dict[str, Ints] = field(default_factory=dict)
    """For each subgroup column, codes into ``Study.subgroups``."""
    given_group: Ints | None = None
    """Codes into ``Study.groups``, or -1. ``group`` may join several, to keep copies together."""
    time: Ints | None = None
    """Ranks from 0, equal for equal times. Rows that are near in time are not independent."""
    sample: Ints | None = None
    """Codes into ``Study.sample_names``."""
    columns: dict[str, Values] = field(default_factory=dict)
    """Those of ``Study.columns``: floats with NaN for missing, or codes with -1."""
    amounts: dict[str, Floats] = field(default_factory=dict)
    """The columns that a cost rule names."""
    place: Ints | None = None
    """Position among the rows that were kept, where some were left out."""

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def draw_key(self) -> Ints:
        """What a row is drawn or dealt out by. No sharding changes it, and no blank line."""
        if self.place is not None:
            return self.place
        return self.start + np.arange(len(self)) if self.row is None else self.row

    def take(self, rows: Any) -> Predictions:
        """The rows picked by a mask, an index array or a slice."""
        return Predictions(
            self.truth[rows],
            {name: output.take(rows) for name, output in self.outputs.items()},
            _take(self.weight, rows),
            _take(self.group, rows),
            _take(self.fold, rows),
            _take(self.row, rows),
            self.start,
            {name: codes[rows] for name, codes in self.by.items()},
            _take(self.given_group, rows),
            _take(self.time, rows),
            _take(self.sample, rows),
            {name: column[rows] for name, column in self.columns.items()},
            {name: column[rows] for name, column in self.amounts.items()},
            _take(self.place, rows),
        )


def join_rows(pieces: list[Predictions]) -> Predictions:
    """Shards of one table as one. Those whose ``row`` is None must follow one another."""

    def joined(parts: list[Any]) -> Any:
        first = parts[0]
        if isinstance(first, dict):
            return {name: joined([part[name] for part in parts]) for name in first}
        if isinstance(first, Output):
            return join_outputs(parts)
        return np.concatenate(parts) if isinstance(first, np.ndarray) else first

    if len(pieces) == 1:
        return pieces[0]
    return Predictions(**joined(list(map(vars, pieces))))


def join_outputs(outputs: list[Output]) -> Output:
    """A kind of output counts only if every fit gave it, as a search may pick another model."""

    def joined(kind: str) -> Any:
        parts = [getattr(output, kind) for output in outputs]
        return None if any(part is None for part in parts) else np.concatenate(parts)

    probabilities = joined("probabilities")
    shared = all(output.scores is output.probabilities for output in outputs)
    scores = None if shared else joined("scores")
    scores = probabilities if scores is None else scores
    return Output(joined("predicted"), scores, probabilities, outputs[0].low)


def like_probabilities(scores: Floats) -> bool:
    """Within [0, 1], and adding up to 1 across a matrix's columns."""
    in_range = scores.min(initial=0) >= 0 and scores.max(initial=0) <= 1
    return bool(in_range and (scores.ndim == 1 or np.allclose(scores.sum(axis=1), 1, atol=0.02)))


def lead(scores: Floats, column: int) -> Floats:
    """One of two classes' scores less the other's. A logit alone says nothing of which is ahead."""
    with np.errstate(over="ignore"):
        return np.nan_to_num(scores[:, column] - scores[:, 1 - column], copy=False)


def _take(column: Values | None, rows: Any) -> Values | None:
    return None if column is None else column[rows]
