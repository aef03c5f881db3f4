"""A lone column of predicted classes and a lone score that agree are one model, not two."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from mlaudit.core.predictions import Predictions
from mlaudit.core.records import Finding
from mlaudit.core.shards import Shards
from mlaudit.inputs.roles import Roles

_ROUNDING = 1e-9


def as_one_model(
    rows: Shards[Predictions], roles: Roles, classes: int
) -> tuple[Shards[Predictions], Roles, list[Finding]]:
    """Two that the user gave names of their own stay apart."""
    decided = [name for name, kinds in roles.outputs.items() if {*kinds} == {"pred"}]
    scored = [
        name
        for name, kinds in roles.outputs.items()
        if kinds and {*kinds} <= {"score", "low_score", "proba"}
    ]
    if not (len(roles.outputs) == 2 and decided and scored and roles.unnamed):
        return rows, roles, []
    pred, score = decided[0], scored[0]
    limits = np.array(rows.collect(_limits, pred, score, classes))
    highest, lowest = limits[:, 0].max(), limits[:, 1].min()
    # A threshold has to fall between two scores, or else be the usual one.
    one_sided = classes == 2 and (math.isinf(highest) or math.isinf(lowest))
    agree = highest <= 0.5 <= lowest if one_sided else highest <= lowest + _ROUNDING
    if not agree:
        return rows, roles, []
    name = pred if pred not in roles.unnamed else "model" if "*" in score else score
    roles = replace(roles, outputs={name: roles.outputs[score] | roles.outputs[pred]})
    finding = Finding("one_model", "note", [], [name], {"pred": pred, "score": score})
    return rows.drain(_merged, pred, score, name), roles, [finding]


def _limits(rows: Predictions, pred: str, score: str, classes: int) -> tuple[float, float]:
    """The highest score of what was not predicted, and the lowest of what was."""
    said, scores = rows.outputs[pred].predicted, rows.outputs[score].decision_score
    assert said is not None and scores is not None
    if scores.ndim == 1:
        return scores[said == 0].max(initial=-math.inf), scores[said == 1].min(initial=math.inf)
    at = np.flatnonzero(said < classes)
    return (scores.max(axis=1)[at] - scores[at, said[at]]).max(initial=0), 0.0


def _merged(rows: Predictions, pred: str, score: str, name: str) -> Predictions:
    output = replace(rows.outputs[score], predicted=rows.outputs[pred].predicted)
    return replace(rows, outputs={name: output})
