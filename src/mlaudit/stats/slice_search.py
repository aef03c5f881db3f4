"""Looking among rules of one or two conditions for rows on which the scores do not hold.

A slice is compared with the other rows that have the same scores. One whose outcomes are merely
nearer to a coin toss has middling scores to match, and so does not stand out.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from mlaudit.core.predictions import Predictions
from mlaudit.core.types import Flags, Floats, Ints, Values

Fault = Literal["ranking", "more", "fewer"]
"""The scores rank the slice's rows poorly, or it has more or fewer hits than they imply."""
Operator = Literal["<", ">=", "=", "!=", "missing"]

FEWEST_ROWS = 30
_NORMAL = NormalDist()
# Finer toward the ends, where a rare class's risk changes fastest.
_STRATA = [_NORMAL.cdf(position) for position in np.linspace(-2.6, 2.6, 31)]
_CUTS = np.r_[0.05, np.arange(1, 10) / 10, 0.95]
_FINE_CUTS = np.arange(1, 50) / 50
_MOST_LEVELS, _MOST_PAIRED, _CANDIDATES = 30, 20, 8
_MOST_USES = 3
_LARGEST_SHARE = 0.55
_CLEAR, _CLEAR_DIP = 16, 3.5
# What a second condition has to add to the chi-square, since there are so many more of them.
_PAIR_FACTOR, _PAIR_COST = 1.1, 8
_LEAST_SHIFT, _LEAST_GAP, _LEAST_LOSS = 0.7, 0.03, 0.5
# Rows picked for their like scores have a low AUC whatever the model. Two cuts of one column,
# such as another model's score, do that most readily.
_LEAST_SPREAD, _LEAST_SPREAD_IN_A_BAND = 0.6, 0.85


class Term(NamedTuple):
    """A condition on a coded column: floats with NaN for missing, or codes with -1."""

    column: str
    operator: Operator
    value: float = 0

    def holds(self, cells: Values) -> Flags:
        if self.operator == "missing":
            return np.asarray(np.isnan(cells) if cells.dtype.kind == "f" else cells < 0)
        compare = {"<": np.less, ">=": np.greater_equal, "=": np.equal, "!=": np.not_equal}
        return np.asarray(compare[self.operator](cells, self.value))


class Candidate(NamedTuple):
    merit: float
    terms: tuple[Term, ...]
    fault: Fault


class Strata(NamedTuple):
    """Narrow ranges of the score."""

    edges: Floats
    position: Floats
    """Each one's middle rank, as a normal quantile."""
    slope: float
    """How fast the log-odds of a hit rise with the position."""

    @classmethod
    def of(cls, hits: Ints, scores: Floats, weight: Floats | None) -> Strata:
        edges = np.unique(np.quantile(scores, _STRATA, method="lower"))
        while True:
            codes = edges.searchsorted(scores)
            rows = np.bincount(codes, minlength=len(edges) + 1)
            # A pile of rows with one wrong score needs neighbours to be compared with.
            if (dip := _clearest_dip(rows, np.bincount(codes, hits, len(rows)))) is None:
                break
            edges = np.delete(edges, dip)
        middle = ((rows.cumsum() - rows / 2) / len(scores)).clip(1e-6, 1 - 1e-6)
        position = np.array([_NORMAL.inv_cdf(share) for share in middle])
        table = np.bincount(2 * codes + hits, weight, 2 * len(rows)).reshape(-1, 2)
        mass, rate = table.sum(axis=1), rates(table)
        variance = mass * rate * (1 - rate) + 1e-12
        spread = variance @ (position - np.average(position, weights=variance)) ** 2
        rise = (mass * rate) @ (position - np.average(position, weights=mass))
        return cls(edges, position, float(rise / max(spread, 1e-9)))


def rates(table: Values) -> Floats:
    """From a line of misses and hits for each stratum."""
    return np.asarray(table[:, 1] / table.sum(axis=1).clip(1e-300))


def shift_matters(excess: Values, variance: Values, rows: Values, share: float = 1) -> Values:
    """Whether the odds, and the rate, are off by ``share`` of what is worth reporting."""
    least = np.maximum(_LEAST_SHIFT * variance, _LEAST_GAP * rows)
    return np.abs(excess) >= share * least


def loss_matters(trend: Values, information: Values, strata: Strata, share: float = 1) -> Values:
    """Likewise, whether enough of the scores' slope is lost."""
    return (strata.slope > 0) & (-trend >= share * _LEAST_LOSS * strata.slope * information)


class _Column(NamedTuple):
    bins: Ints
    terms: list[Term]
    covers: Floats
    """For each term, which bins it takes in."""


class Search:
    """``faults`` are those to look for."""

    def __init__(self, rows: Predictions, faults: tuple[Fault, ...]) -> None:
        scores, weight = rows.outputs[""].scores, rows.weight
        assert scores is not None
        self.strata = Strata.of(rows.truth, scores, weight)
        self._faults, self._columns = faults, rows.columns
        self._cells = 2 * self.strata.edges.searchsorted(scores) + rows.truth
        self._width = 2 * len(self.strata.position)
        # Scaled so that their sum is the effective number of rows.
        self._weight = None if weight is None else weight * (weight.sum() / np.square(weight).sum())
        table = np.bincount(self._cells, self._weight, self._width).reshape(-1, 2)
        self._terms, self._total = _row_terms(table, self.strata.position), float(table.sum())
        variance, first, second = table.ravel() @ self._terms[:, 3:] + 1e-9
        self._score_variance = second / variance - (first / variance) ** 2

    def candidates(self) -> list[Candidate]:
        """The best few rules, each on other columns."""
        binned = (_binned(name, cells) for name, cells in self._columns.items())
        columns = [column for column in binned if column.terms]
        found, strengths = [], []
        for column in columns:
            sums = column.covers @ self._tally(column.bins * self._width + self._cells, column)
            found.append(self._best(sums, [column.terms]))
            strengths.append(max(each.max() for each in _chi_squares(sums, self._total)[:2]))
        paired = [columns[at] for at in np.argsort(strengths)[::-1][:_MOST_PAIRED]]
        for place, second in enumerate(paired):
            inner, size = second.bins * self._width + self._cells, second.covers.shape[1]
            for first in paired[: place + 1]:
                codes = first.bins * (size * self._width)
                codes += inner
                sums = first.covers @ self._tally(codes, first, size)
                sums = second.covers @ sums.reshape(len(sums), size, -1)
                found.append(self._best(sums, [first.terms, second.terms]))
        return _strongest(map(self._refined, _strongest(found)))

    def _tally(self, codes: Ints, first: _Column, second: int = 1) -> Floats:
        size = first.covers.shape[1]
        counts = np.bincount(codes, self._weight, size * second * self._width)
        return np.asarray(counts.reshape(-1, self._width) @ self._terms).reshape(size, -1)

    def _best(self, sums: Floats, terms: list[list[Term]]) -> Candidate:
        """``sums`` has an axis for each list of terms."""
        of_shift, of_loss, figures = _chi_squares(sums, self._total)
        excess, variance, rows, trend, information = figures
        wanted = np.where(excess > 0, "more" in self._faults, "fewer" in self._faults)
        of_shift *= wanted & shift_matters(excess, variance, rows)
        of_loss *= ("ranking" in self._faults) & loss_matters(trend, information, self.strata)
        band = len({own[0].column for own in terms}) < len(terms)
        least = _LEAST_SPREAD_IN_A_BAND if band else _LEAST_SPREAD
        of_loss *= information >= least**2 * self._score_variance * variance
        merits = of_shift + of_loss
        at = np.unravel_index(merits.argmax(), merits.shape)
        merit = merits[at] if len(terms) == 1 else merits[at] / _PAIR_FACTOR - _PAIR_COST
        fault: Fault = "more" if excess[at] > 0 else "fewer"
        if of_loss[at] >= min(of_shift[at], _CLEAR):
            fault = "ranking"
        rule = dict.fromkeys(own[place] for own, place in zip(terms, at, strict=True))
        return Candidate(float(merit), tuple(rule), fault)

    def _refined(self, candidate: Candidate) -> Candidate:
        """With each cut moved to the best of many finer ones."""
        for place, term in enumerate(candidate.terms):
            others = candidate.terms[:place] + candidate.terms[place + 1 :]
            if term.operator not in ("<", ">="):
                continue
            cells = self._columns[term.column]
            kept = ~np.isnan(cells)
            for other in others:
                kept &= other.holds(self._columns[other.column])
            edges = sorted({*_edges(np.sort(cells[kept]), _FINE_CUTS), term.value})
            codes = np.searchsorted(edges, cells[kept], "right") * self._width + self._cells[kept]
            weight = None if self._weight is None else self._weight[kept]
            counts = np.bincount(codes, weight, (len(edges) + 1) * self._width)
            under = (counts.reshape(-1, self._width) @ self._terms).cumsum(axis=0)
            sums = under[:-1] if term.operator == "<" else under[-1] - under[:-1]
            terms = [[other] for other in others]
            terms.insert(place, [term._replace(value=edge) for edge in edges])
            candidate = self._best(sums.reshape(*map(len, terms), -1), terms)
        return candidate


def _strongest(found: Iterable[Candidate]) -> list[Candidate]:
    """One telling column must not crowd out the rest, by pairing with each in turn."""
    kept: list[Candidate] = []
    uses: Counter[str] = Counter()
    for each in sorted(found, key=lambda candidate: -candidate.merit):
        columns = {term.column for term in each.terms}
        if each.merit > 0 and all(uses[column] < _MOST_USES for column in columns):
            kept.append(each)
            uses.update(columns)
    return kept[:_CANDIDATES]


def _row_terms(table: Values, position: Floats) -> Floats:
    """What a miss and a hit of each stratum add to the sums that ``_chi_squares`` reads."""
    rate, at = rates(table).repeat(2), position.repeat(2)
    residual, variance = np.tile([0, 1], len(position)) - rate, rate * (1 - rate)
    return np.column_stack(
        [at**0, residual, residual * at, variance, variance * at, variance * at**2]
    )


def _chi_squares(sums: Floats, total: float) -> tuple[Floats, Floats, tuple[Floats, ...]]:
    """Score tests of a slice's own intercept and slope, and the figures behind them."""
    rows, excess, moment, variance, first, second = np.moveaxis(sums, -1, 0)
    usable = (rows >= FEWEST_ROWS / 2) & (rows <= _LARGEST_SHARE * total)
    centre, rest = first / (variance + 1e-9), 1 - rows / total
    trend, information = moment - centre * excess, (second - centre * first) * rest
    variance = variance * rest
    # With hardly any errors expected, one more would count for too much.
    of_shift, of_loss = usable * excess**2 / (variance + 1), usable * trend**2 / (information + 0.5)
    return of_shift, of_loss, (excess, variance, rows * rest, trend, information)


def _clearest_dip(rows: Values, hits: Values) -> slice | None:
    """The edges within a run of strata whose upper part has clearly fewer hits than its lower."""
    start, middle, end = np.ogrid[(slice(len(rows) + 1),) * 3]
    rows, hits = np.r_[0, rows.cumsum()], np.r_[0, hits.cumsum()]
    lower, upper = (rows[middle] - rows[start]).clip(0), (rows[end] - rows[middle]).clip(0)
    both = (lower + upper).clip(1)
    pooled = ((hits[end] - hits[start]) / both).clip(0, 1)
    excess = hits[middle] - hits[start] - pooled * lower
    dips = (
        (lower * upper > 0) * excess / np.sqrt(pooled * (1 - pooled) * lower * upper / both + 0.5)
    )
    first, _, last = np.unravel_index(dips.argmax(), dips.shape)
    return slice(first, last - 1) if dips.max() > _CLEAR_DIP else None


def _binned(name: str, cells: Values) -> _Column:
    """Each bin is stood for by one value, on which the terms are tried."""
    if cells.dtype.kind == "f":
        edges, terms = _number_terms(name, np.sort(cells[~np.isnan(cells)]))
        bins = np.isnan(cells) * np.int8(len(edges) + 1)
        for edge in edges:
            bins += (cells >= edge).view(np.int8)
        lowest = np.nanmin(cells, initial=np.inf)
        examples = np.r_[lowest, edges, np.nan]
    else:
        sizes = np.bincount(cells + 1)[1:]
        levels = np.argsort(-sizes, kind="stable")[:_MOST_LEVELS]
        levels = levels[sizes[levels] >= FEWEST_ROWS / 2]
        terms = [Term(name, "=", level) for level in levels.tolist()]
        if len(levels) > 2:
            terms += [Term(name, "!=", n) for n in levels[:5].tolist() if sizes[n] >= FEWEST_ROWS]
        table = np.full(len(sizes) + 1, len(levels))
        table[levels], table[-1] = np.arange(len(levels)), len(levels) + 1
        bins, examples = table[cells], np.r_[levels, len(sizes), -1]
    if np.count_nonzero(bins == len(examples) - 1) >= FEWEST_ROWS / 2:
        terms.append(Term(name, "missing"))
    return _Column(bins.astype(np.intp), terms, np.array([t.holds(examples) for t in terms], float))


def _number_terms(name: str, ordered: Floats) -> tuple[list[float], list[Term]]:
    edges = _edges(ordered, _CUTS)
    if edges and edges == [ordered[-1]] and np.isin(ordered, ordered[[0, -1]]).all():
        return edges, [Term(name, "=", value) for value in ordered[[0, -1]].tolist()]
    ways: tuple[Operator, ...] = "<", ">="
    return edges, [Term(name, way, edge) for edge in edges for way in ways]


def _edges(ordered: Floats, shares: Floats) -> list[float]:
    """Round numbers near those quantiles, or else every value but the lowest."""
    above = ordered[1:][ordered[1:] != ordered[:-1]]
    if len(above) <= len(shares):
        return list(above.tolist())
    reach = shares[0] / 3
    ends = (ordered[((shares + way * reach) * len(ordered)).astype(int)] for way in (-1, 1))
    # A cut at the lowest value would part nothing, so it goes just above.
    return sorted(set(map(_roundest, *(np.maximum(end, above[0]).tolist() for end in ends))))


def _roundest(low: float, high: float) -> float:
    rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 16))
    return 0.0 if low <= 0 <= high else next((v for v in rounded if low <= v <= high), high)
