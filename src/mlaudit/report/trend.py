"""What the samples or periods say of the best model as it stands now."""

from __future__ import annotations

from statistics import fmean, median
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from mlaudit.audit.record import Record

Trend = Literal["lost", "fallen", "recovered", "moved"]
LARGE_PSI = 0.25
_SIZABLE, _FEWEST_TO_RECOVER, _CLOSE = 0.25, 2, 0.02
_NEAR_GUESSING = 0.6


def trend(record: Record) -> Trend | None:
    """A last period that has only begun is passed over."""
    model, reference = record.verdict.best, record.reference
    samples = [each for each in record.samples if each.is_period] or record.samples
    if reference is None or not (samples := [each for each in samples if each is not reference]):
        return None
    usual = median(each.rows for each in samples)
    samples = [s for s in samples if s.rows >= _SIZABLE * usual or s.models[model].drop]
    drops = [drop for each in record.samples if (drop := each.models[model].drop)]
    found: Trend | None = None
    if drops:
        key = drops[0].metric
        judged = [
            s for s in samples if key in s.models[model].metrics and s.known >= _SIZABLE * s.rows
        ]
        figures = [each.models[model] for each in judged]
        last = max((at for at, each in enumerate(figures) if each.drop), default=len(figures))
        since = [each.metrics[key].value for each in figures[last + 1 :]]
        floor = reference.models[model].metrics[key].value - _CLOSE
        if samples[0].is_period and len(since) >= _FEWEST_TO_RECOVER and fmean(since) > floor:
            found = "recovered"
        else:
            at_chance = (
                key == "roc_auc" and figures and figures[-1].metrics[key].high < _NEAR_GUESSING
            )
            return "lost" if at_chance else "fallen"
    scores = samples[-1].models[model].scores
    return "moved" if scores and scores.moved and scores.psi.value >= LARGE_PSI else found
