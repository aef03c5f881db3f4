"""The slices of a table on which a model fails: found on some rows, and confirmed on the others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mlaudit.audit.fingerprint import scrambled
from mlaudit.audit.record import Condition, Slice
from mlaudit.core.predictions import Output, Predictions, join_rows
from mlaudit.core.shards import Shards, shard
from mlaudit.core.types import Flags, Label
from mlaudit.stats.intervals import estimate
from mlaudit.stats.measure import measure, output_kinds
from mlaudit.stats.sample import Sample, select
from mlaudit.stats.slice_search import FEWEST_ROWS, Candidate, Fault, Search, Term
from mlaudit.stats.slice_test import Confirmation, confirm, inside

if TYPE_CHECKING:
    from mlaudit.checks.context import Training

Levels = Mapping[str, Sequence[Label] | None]
MOST_COLUMNS = 2000
_MOST_ROUNDS = 4
# The tests lean on the normal approximation, which is a little bold in small slices.
_SHARE_OF_ALPHA = 0.8
_SIMPLICITY = 0.9
_LEAST_LOSS_OF_AUC, _ONE_SCORE = 0.08, 0.9
_FEWEST_ROWS_IN_ALL = 200
# More rows than this would not change which rules come first. All others serve to confirm.
_MOST_SEARCHED, _MOST_SEARCHED_CELLS = 30_000, 5_000_000


def find_slices(
    rows: Shards[Predictions], levels: Levels, model: str, classes: int, level: float, seed: int
) -> list[Slice] | None:
    """The clearest first. None if there is too little to search."""
    from mlaudit.inputs.identifiers import may_name_people

    names = [name for name, own in levels.items() if not may_name_people(name, own)]
    if not 0 < len(names) <= MOST_COLUMNS or (count := rows.total(len)) < _FEWEST_ROWS_IN_ALL:
        return None
    ranks = classes == 2 and output_kinds(rows)[model].scores
    rows = rows.map(_hits_and_scores, model, names, ranks)
    share = min(0.5, min(_MOST_SEARCHED, _MOST_SEARCHED_CELLS / len(names)) / count)
    searched = join_rows(rows.collect(select, _is_searched, share, seed, True))
    unseen = Sample(rows.map(select, _is_searched, share, seed, False), 2)
    if min(len(searched), len(unseen)) < FEWEST_ROWS:
        return None
    faults: tuple[Fault, ...] = ("ranking", "more", "fewer") if ranks else ("fewer",)
    found: list[Slice] = []
    taken: list[Flags] = []
    fresh, remaining, strata = searched, unseen, None
    # The search ends at the first round that confirms nothing, so only that one can be false.
    for _ in range(_MOST_ROUNDS):
        search = Search(fresh, faults)
        strata = strata or search.strata
        for candidate, test in _confirmed(search, remaining, 1 - level):
            candidate = _widened(candidate, searched) if ranks else candidate
            whole = confirm(unseen, candidate, strata)._replace(p_value=test.p_value)
            if described := _described(rows, unseen, candidate, whole, levels, ranks, level):
                break
        else:
            break
        own = inside(searched, candidate.terms)
        if not any(_overlap(own, earlier) for earlier in taken):
            found.append(described)
        taken.append(own)
        fresh = select(fresh, _outside, candidate.terms)
        remaining = remaining.where(_outside, candidate.terms)
        if min(len(fresh), len(remaining)) < FEWEST_ROWS:
            break
    return found


def _confirmed(
    search: Search, unseen: Sample, alpha: float
) -> list[tuple[Candidate, Confirmation]]:
    """The clearest first. Each candidate has a share of ``alpha``, the likeliest the most."""
    candidates = search.candidates()
    shares = 1 / np.arange(1, len(candidates) + 1)
    limits = _SHARE_OF_ALPHA * alpha * shares / shares.sum()
    tests = [(candidate, confirm(unseen, candidate, search.strata)) for candidate in candidates]
    real = [pair for pair, limit in zip(tests, limits, strict=True) if pair[1].p_value < limit]
    # As in the search, a rule of two conditions has to be clearly stronger than a rule of one.
    return sorted(real, key=lambda pair: -pair[1].statistic * _SIMPLICITY ** len(pair[0].terms))


def _widened(candidate: Candidate, rows: Predictions) -> Candidate:
    """If one condition picks out the rows that share a score, it is the whole rule."""
    scores = np.asarray(rows.outputs[""].scores)
    for term in candidate.terms:
        own = scores[inside(rows, [term])]
        usual = np.median(own)
        if np.mean(own == usual) > _ONE_SCORE and np.sum(scores == usual) < 2 * len(own):
            return candidate._replace(terms=(term,), fault="ranking")
    return candidate


def _overlap(first: Flags, second: Flags) -> bool:
    return bool(2 * (first & second).sum() >= min(first.sum(), second.sum()))


def fitted_rows(training: Training, model: str) -> tuple[Shards[Predictions], Levels]:
    """Every row that the model predicted without training on it, once, with its features."""
    from mlaudit.execution.cross_validation import stack
    from mlaudit.inputs.other_columns import feature_columns

    data, splits, fits = training.data, training.splits, training.results.fits[model]
    columns, levels = (
        ({}, {}) if training.features.pairwise else feature_columns(data, MOST_COLUMNS)
    )
    once = [(split, fit) for split, fit in zip(splits.all, fits, strict=True) if not split.repeat]
    rows = replace(training.features.rows, columns=columns)
    return shard(stack(rows, [s for s, _ in once], {model: [fit for _, fit in once]})), levels


def _described(
    rows: Shards[Predictions],
    unseen: Sample,
    candidate: Candidate,
    test: Confirmation,
    levels: Levels,
    ranks: bool,
    level: float,
) -> Slice | None:
    """Measured on the rows that confirmed it, since those that found it overstate the fault."""
    terms, key = candidate.terms, "roc_auc" if candidate.fault == "ranking" else "prevalence"
    if (count := rows.total(_count_inside, terms)) < FEWEST_ROWS:
        return None
    own = estimate(measure(unseen.where(inside, terms), "", [key]).measurements[key], level)
    if key == "roc_auc":
        rest = measure(unseen.where(_outside, terms), "", [key]).measurements[key].value
        borne_out = own.high < rest and own.value < rest - _LEAST_LOSS_OF_AUC
    else:  # It has to hold with the rows of earlier slices too, since its sentence is of all rows.
        rest = test.usual_rate
        borne_out = test.statistic > 0 and (
            own.low > rest if candidate.fault == "more" else own.high < rest
        )
    if not borne_out:
        return None
    ordered = sorted(terms, key=lambda t: (levels[t.column] is None, t.column, t.operator == "<"))
    conditions = [_condition(term, levels[term.column]) for term in ordered]
    metric = key if ranks else "accuracy"
    return Slice(conditions, count, metric, own, rest, test.p_value)


def _condition(term: Term, levels: Sequence[Label] | None) -> Condition:
    value = f"{term.value:.15g}" if levels is None else str(levels[int(term.value)])
    return Condition(term.column, term.operator, "" if term.operator == "missing" else value)


def _hits_and_scores(rows: Predictions, model: str, names: list[str], ranks: bool) -> Predictions:
    """Without one score for each row, a hit is a right answer, and the score is its confidence."""
    output = rows.outputs[model]
    hits, scores = rows.truth, output.decision_score
    if not ranks:
        chosen: Any = scores.argmax(axis=1) if output.predicted is None else output.predicted  # type: ignore[union-attr]
        hits = chosen == rows.truth
        confidence = np.zeros(len(rows))
        if scores is not None:
            answered = np.flatnonzero(chosen < scores.shape[1])
            confidence[answered] = scores[answered, chosen[answered]]
        scores = confidence
    hits = hits.astype(np.int8)
    columns = {name: rows.columns[name] for name in names}
    outputs = {"": Output(hits, scores)}
    return Predictions(hits, outputs, rows.weight, rows.group, place=rows.draw_key, columns=columns)


def _is_searched(rows: Predictions, share: float, seed: int, wanted: bool) -> Flags:
    """By a hash of the group or the row's place, which no sharding changes."""
    unit = rows.draw_key if rows.group is None else rows.group
    return np.asarray(
        (scrambled(unit.astype(np.uint64) + np.uint64(seed + 1)) < share * 2.0**64) == wanted
    )


def _outside(rows: Predictions, terms: Sequence[Term]) -> Flags:
    return ~inside(rows, terms)


def _count_inside(rows: Predictions, terms: Sequence[Term]) -> int:
    return int(np.count_nonzero(inside(rows, terms)))
