"""A ranking of any length, reduced to the few hundred exact points that charts need."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mlaudit.core.counts import Ranking
from mlaudit.core.types import Floats, Values
from mlaudit.stats.distributions import quantile
from mlaudit.stats.intervals import Measurement, wilson
from mlaudit.stats.results import Cuts, DecisionCurve, Gains, Line
from mlaudit.stats.sample import Sample

AREAS = ("roc_auc", "average_precision")
_MOST_CUTS = 250
_ALONG_ROC = np.arange(1, 121) / 60
"""Even steps in the sum of the two rates, which runs from 0 to 2 along a ROC curve."""
_NEAR_TOP = np.geomspace(1e-5, 0.1, 30)
"""Shares of the rows; precision changes fastest among the highest scores."""
_ROUND_RECALLS = np.r_[np.arange(50, 90, 5), np.arange(90, 101)] / 100
_ROUND_COUNTS = np.outer(10.0 ** np.arange(1, 9), [1, 1.5, 2, 2.5, 3, 4, 5]).ravel()
_TENTHS = np.arange(1, 11) / 10
_RISKS = np.r_[0.001, 0.002, 0.005, np.arange(1, 100) / 100]
_GRID = np.arange(101) / 100
_SLACK = 1 - 1e-12


class ThinnedRanking(NamedTuple):
    """The cells of a ranking on either side of every point that some chart needs."""

    ranks: Ranking
    cells: int
    """Before thinning."""
    chosen: int | None = None
    """The cutoff's place among the kept cells; -1 for flagging nothing."""


class Cutoff(NamedTuple):
    """Where a model operates: at ``threshold``, or else where ``flagged`` rows are above."""

    threshold: float = math.nan
    flagged: float = math.nan


def concatenate(parts: Sequence[ThinnedRanking], cutoff: Cutoff) -> ThinnedRanking:
    """One ranking from its thinned score ranges."""
    threshold, flagged = cutoff
    pos, neg, tp, fp, thresholds = np.concatenate(
        [(*part.ranks[:4], part.ranks.thresholds) for part in parts], axis=1
    )
    ranks = parts[0].ranks._replace(pos=pos, neg=neg, tp=tp, fp=fp, thresholds=thresholds)
    chosen = None
    if not math.isnan(threshold):
        chosen = int(np.count_nonzero(thresholds >= threshold)) - 1
    elif not math.isnan(flagged):
        chosen = int(_reaching(tp + fp, flagged)) if flagged else -1
    return ThinnedRanking(ranks, sum(part.cells for part in parts), chosen)


def _reaching(running: Values, targets: Values) -> Values:
    """The first cell whose running total reaches each target, or else the last."""
    return np.minimum(np.searchsorted(running, targets * _SLACK), len(running) - 1)


def _chart_cells(ranks: Ranking, flagged: Values) -> Values:
    total = ranks.positives + ranks.negatives
    along = ranks.tp * (ranks.negatives / ranks.positives)
    along += ranks.fp
    on_roc = _reaching(along, _ALONG_ROC * ranks.negatives)
    return np.r_[0, len(along) - 1, on_roc, _reaching(flagged, _NEAR_TOP * total)]


def _slider_cells(ranks: Ranking, flagged: Values) -> Values:
    """The answers to what a reader is likely to type: a round recall or number of rows."""
    within = np.searchsorted(flagged, _ROUND_COUNTS / _SLACK) - 1
    return np.r_[_reaching(ranks.tp, _ROUND_RECALLS * ranks.positives), within]


def thin(cutoff: Cutoff, ranks: Ranking) -> ThinnedRanking:
    """The cells of one score range that the charts need."""
    count = len(ranks.pos)
    cells = np.arange(min(count, _MOST_CUTS))
    if count > _MOST_CUTS:
        masses = np.r_[_TENTHS * (ranks.positives + ranks.negatives), cutoff.flagged]
        under = count - np.searchsorted(ranks.thresholds[::-1], np.r_[_RISKS, cutoff.threshold])
        flagged = np.add(ranks.tp, ranks.fp, dtype=float)
        needed = np.r_[_chart_cells(ranks, flagged), _slider_cells(ranks, flagged)]
        needed = np.r_[needed, _reaching(flagged, masses), under]
        cells = np.unique(np.r_[needed - 1, needed].clip(0, count - 1))
    pos, neg, tp, fp, scores = (c[cells].astype(float) for c in (*ranks[:4], ranks.thresholds))
    totals = float(ranks.positives), float(ranks.negatives)
    return ThinnedRanking(Ranking(pos, neg, tp, fp, *totals, scores), count)


def cuts(thinned: ThinnedRanking) -> Cuts:
    ranks, count, chosen = thinned
    cells = np.arange(len(ranks.pos))
    if count > _MOST_CUTS:
        flagged = ranks.tp + ranks.fp
        cells = _chart_cells(ranks, flagged)
        # A large tie is a straight piece of the curve, which must start in the right place.
        span = ranks.pos[cells] / ranks.positives + ranks.neg[cells] / ranks.negatives
        starts = cells[(span > _ALONG_ROC[0] / 2) & (ranks.pos[cells] * ranks.neg[cells] > 0)] - 1
        if chosen is not None:
            cells = np.r_[cells, chosen, _slider_cells(ranks, flagged)]
        cells = np.unique(np.r_[cells, starts].clip(0))
    return Cuts(
        [math.nan, *ranks.thresholds[cells].tolist()],
        [0.0, *ranks.tp[cells].tolist()],
        [0.0, *ranks.fp[cells].tolist()],
        complete=len(cells) == count,
        chosen=None if chosen is None else int(np.searchsorted(cells, chosen, side="right")),
    )


def lines(
    points: Cuts, sample: Sample, areas: Mapping[str, Measurement], level: float
) -> tuple[Line, Line]:
    """The ROC and precision-recall curves through ``points``, with pointwise bands.

    Groups cost a band as many rows as they cost the curve's area, which is then among ``areas``.
    """
    tp, fp = np.array(points.tp), np.array(points.fp)
    z = quantile((1 - level) / 2, sample.df)
    fpr, recall, precision, flagged = _rates(tp, fp)
    of_roc, of_pr = (sample.class_sizes(areas[key].design_effect if areas else 1) for key in AREAS)
    rows_a_unit = (1 - precision) * tp[-1] / of_pr[1] + precision * fp[-1] / of_pr[0]
    precision_bounds = wilson(precision, flagged / rows_a_unit, z)
    return (
        _banded(fpr, recall, wilson(fpr, of_roc[0], z), wilson(recall, of_roc[1], z)),
        _banded(recall, precision, wilson(recall, of_pr[1], z), precision_bounds),
    )


def _rates(tp: Floats, fp: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The cut that flags nothing has no precision, so it borrows the next one's."""
    flagged = np.r_[tp[1] + fp[1], (tp + fp)[1:]]
    return fp / fp[-1], tp / tp[-1], np.r_[tp[1], tp[1:]] / flagged, flagged


def _banded(
    x: Floats, y: Floats, x_bounds: tuple[Values, Values], y_bounds: tuple[Values, Values]
) -> Line:
    """Add to y's own noise what the noise in x does to y along the curve."""
    moved = np.array([np.interp(bound, x, y) for bound in x_bounds]) - y
    low = y - np.hypot(y - y_bounds[0], moved.min(axis=0).clip(max=0))
    high = y + np.hypot(y_bounds[1] - y, moved.max(axis=0).clip(min=0))
    return Line(x.tolist(), y.tolist(), low.clip(0, 1).tolist(), high.clip(0, 1).tolist())


def macro_lines(rankings: Sequence[ThinnedRanking]) -> tuple[Line, Line]:
    """The mean over classes of each one's curves against the rest."""
    recalls, precisions = [], []
    for points in map(cuts, rankings):
        fpr, recall, precision, _ = _rates(np.array(points.tp), np.array(points.fp))
        recalls.append(np.interp(_GRID, fpr, recall))
        precisions.append(precision[_reaching(recall, _GRID)])
    return (
        Line([0.0, *_GRID.tolist()], [0.0, *np.mean(recalls, axis=0).tolist()]),
        Line(_GRID.tolist(), np.mean(precisions, axis=0).tolist()),
    )


def gains(thinned: ThinnedRanking) -> Gains:
    ranks = thinned.ranks
    flagged = np.r_[0, ranks.tp + ranks.fp]
    captured = np.interp(_TENTHS * flagged[-1], flagged, np.r_[0, ranks.tp]) / ranks.positives
    return Gains(_TENTHS.tolist(), captured.tolist(), (np.diff(captured, prepend=0) * 10).tolist())


def decision_curve(thinned: ThinnedRanking) -> DecisionCurve:
    """The ranking's scores must be probabilities."""
    ranks = thinned.ranks
    total = ranks.positives + ranks.negatives
    flagged = len(ranks.pos) - np.searchsorted(ranks.thresholds[::-1], _RISKS)
    odds = _RISKS / (1 - _RISKS)
    benefit = (np.r_[0, ranks.tp][flagged] - odds * np.r_[0, ranks.fp][flagged]) / total
    flag_all = (ranks.positives - odds * ranks.negatives) / total
    return DecisionCurve(_RISKS.tolist(), benefit.tolist(), flag_all.tolist())
