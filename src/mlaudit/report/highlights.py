"""The few figures on the page's first screen, and the counts behind its threshold slider."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from mlaudit.core.counts import Confusion
from mlaudit.core.formulas import METRICS
from mlaudit.report import text, verdict
from mlaudit.report.charts.curves import MOST_CURVES
from mlaudit.report.charts.shapes import styles
from mlaudit.report.view import Outcomes, View


class Tile(NamedTuple):
    label: str
    figure: str
    detail: str
    fill: float | None
    """How full its bar is, from 0 to 1."""


def rates(view: View, *keys: str) -> dict[str, float]:
    """Metrics of the best model's pooled confusion matrix, so that they agree with its counts."""
    counts = Confusion.from_matrix(np.asarray(view.part.confusion, dtype=float))
    return {key: float(METRICS[key].of(counts)) for key in keys}


def tiles(view: View) -> list[Tile]:
    metric = view.record.verdict.metric
    estimate = view.ranked[view.model].metrics[metric]
    traits = METRICS[metric]
    scaled = traits.higher_is_better and traits.highest == 1 and estimate.value >= 0
    label = view.metric(metric)
    if view.record.verdict.basis == "cv":
        label = view.say("report.tile.cross_validated", metric=label)
    score = Tile(label, *view.cell(estimate), estimate.value if scaled else None)
    if not view.binary:
        figures = rates(view, "accuracy", "balanced_accuracy")
        details = dict.fromkeys(figures, "")
    else:
        figures = rates(view, "recall", "precision", "specificity")
        tn, fp, fn, tp = Outcomes.of(view.part)
        tallies = {
            "recall": (tp, tp + fn),
            "precision": (tp, tp + fp),
            "specificity": (tn, tn + fp),
        }
        details = {
            key: view.as_counted(
                view.say("report.tile.of", part=text.count(part), whole=text.count(whole))
            )
            for key, (part, whole) in tallies.items()
        }
    return [
        score,
        *(
            Tile(view.say(f"report.tile.{key}"), text.percent(value), details[key], value)
            for key, value in figures.items()
            if not math.isnan(value)
        ),
    ]


def slider_models(view: View) -> list[dict[str, Any]]:
    """What the page's script needs of each model in a binary task, the best first."""
    models = []
    for name in dict.fromkeys([view.model, *list(view.contenders)[:MOST_CURVES]]):
        part, threshold = view.reported[name], view.record.models[name].threshold
        rule = [*verdict.threshold_sentences(view, name), verdict.threshold_origin(view, name)]
        entry = {
            "id": list(view.record.models).index(name),
            "colour": styles(view.record)[name].colour,
            "name": text.printable(text.shorten(name)),
            "rule": text.printable(view.join(rule)),
            "audited": Outcomes.of(part)._asdict(),
            "threshold": _finite(threshold.value) if threshold else None,
        }
        if cuts := part.cuts:
            entry |= {
                "thresholds": [_finite(value) for value in cuts.thresholds],
                "tp": _compact(cuts.tp),
                "fp": _compact(cuts.fp),
                "chosen": cuts.chosen,
            }
        models.append(entry)
    return models


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _compact(counts: list[float]) -> list[float]:
    return [int(count) if count == int(count) else count for count in counts]
