"""Confidence in the predicted class, and telling it from a score for the positive class."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from mlaudit.core.labels import sort_values
from mlaudit.core.predictions import Output, Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.study import Study
from mlaudit.core.types import Flags, Floats, Ints, Label
from mlaudit.inputs.answers import are_answered, meanings
from mlaudit.inputs.roles import Roles, names_in
from mlaudit.inputs.rows import TARGET, Rows
from mlaudit.messages import InputError, Message
from mlaudit.stats.folds import first_repeat
from mlaudit.stats.measure import output_kinds, point_values
from mlaudit.stats.sample import Sample

_CONFIDENCE = re.compile(r"conf|certain|sure|prediction.score|(max|top).?(p|score)|置信|把握", re.I)
_PREDICTION = re.compile(r"pred|label|class|guess|answer|said|decision|output|hat|预测", re.I)
_ROWS_LOOKED_AT, _FEWEST_ROWS = 100_000, 50
# A language model's stated confidence is now and then under one half.
_MOSTLY = 0.8
_FALLING = -2.5
_NEAR_HALF, _NEAR_ONE = 0.55, 0.9
# AUCs: at which a score sets the predicted classes, and up to which it shows no clear skill.
_FOLLOWS, _NO_SKILL, _LITTLE_SKILL = 0.95, 0.55, 0.7


def classes_to_reread_with(shards: Shards[Rows]) -> tuple[Label, ...]:
    """The true classes of all shards, if a shard may have let an answer go without a confidence.

    A shard takes a class that it lacks for no answer, and reads its unusable confidence as 0.
    """
    if len(shards) == 1 or not shards.first(_has_confidence):
        return ()
    classes = tuple(sort_values(set().union(*shards.collect(_true_classes))))
    return classes if any(shards.collect(_answers_without_confidence, classes)) else ()


def _has_confidence(rows: Rows) -> bool:
    return bool(rows.confidence)


def _true_classes(rows: Rows) -> tuple[Label, ...]:
    return rows.labels[TARGET].classes


def _answers_without_confidence(rows: Rows, classes: tuple[Label, ...]) -> bool:
    return len(_true_classes(rows)) < len(classes) and any(
        (are_answered(rows.labels["pred", name], classes) & (values == 0)).any()
        for name, values in rows.confidence.items()
    )


def with_confidence(predicted: Ints, confidence: Floats, classes: int) -> Output:
    """Of two classes, it gives the positive one's probability, and no answer favours neither.

    Of more, it says nothing of the others, and stands as a vector until ``set_apart``.
    """
    if classes > 2:
        return Output(predicted, confidence)
    chances = np.select([predicted == 1, predicted == 0], [confidence, 1 - confidence], 0.5)
    return Output(predicted, chances, chances)


def set_apart(
    rows: Shards[Predictions], roles: Roles, classes: int
) -> tuple[Shards[Predictions], dict[str, Shards[Predictions]]]:
    """The rows without the confidence of a multiclass model, and that as ``Study.confidence``."""
    names = [name for name, kinds in roles.outputs.items() if "confidence" in kinds]
    if classes == 2 or not names:
        return rows, {}
    apart = {name: rows.map(_as_right_or_wrong, name, classes) for name in names}
    return rows.map(_without_scores, names), apart


def _as_right_or_wrong(rows: Predictions, name: str, classes: int) -> Predictions:
    said, confidence = rows.outputs[name].predicted, rows.outputs[name].scores
    assert said is not None
    outputs = {name: Output(None, confidence, confidence)}
    own = replace(rows, truth=(said == rows.truth).view(np.int8), outputs=outputs, columns={})
    return own.take((said < classes) & (rows.truth >= 0))


def _without_scores(rows: Predictions, names: list[str]) -> Predictions:
    bare = {name: Output(rows.outputs[name].predicted) for name in names}
    return replace(rows, outputs=rows.outputs | bare)


def confidence_error(
    roles: Roles, scored: str, pred: str | None, binary: bool = True
) -> InputError:
    """``pred`` is a model, or else a column, of predicted classes; None if there is none."""
    if pred in roles.outputs:
        kinds = roles.outputs[pred]
        pred = "".join(names_in(kinds.get("pred", kinds.get("predictions"))))
    column = "".join(names_in(roles.score_of(scored)))
    name = "model" if scored == column else scored
    flags = {"pred": f"{name}={pred or 'COL'}", "confidence": f"{name}={column}"}
    key = "multiclass" if not binary else "alone" if pred is None else "paired"
    named = bool(column) and pred != ""
    remedy = Message(f"scores.confidence.{'columns' if named else 'values'}", **flags)
    otherwise = Message(f"scores.confidence.proba_{'column' if column else 'values'}", **flags)
    words = {"remedy": remedy, "otherwise": otherwise}
    return InputError(f"scores.confidence.{key}", column=column or scored, **words)


def refuse_confidence(study: Study, roles: Roles, whole: Callable[[], Rows | None]) -> None:
    """Taken as a score, confidence would rank the surest negatives with the surest positives."""
    given = study.sets[0].rows
    suspects = [
        name
        for name, has in output_kinds(given).items()
        if has.probabilities
        and not (has.finer_scores or roles.score_of(name) is None)
        and given.total(_over_half, name) >= _MOSTLY * given.total(len)
    ]
    if not suspects:
        return
    once = first_repeat(study.sets[0], 2).rows
    pieces = once.collect(_thinned, once.total(len) // _ROWS_LOOKED_AT + 1)
    truth = np.concatenate([piece.truth for piece in pieces]) == 1
    for name in suspects:
        scores = np.concatenate([piece.outputs[name].scores for piece in pieces])
        hinted = bool(_CONFIDENCE.search("".join(names_in(roles.score_of(name))) or name))
        floored = 0.5 <= scores.min() < _NEAR_HALF
        # A telling name, or a floor at one half, leaves less for the trend to show.
        usual = 1.0 if hinted else 0.0 if floored else -3.0
        for other, output in pieces[0].outputs.items():
            if output.predicted is None or (other != name and output.scores is not None):
                continue
            said = np.concatenate([piece.outputs[other].predicted for piece in pieces])
            doubt = math.inf if other == name else usual
            if _is_confidence(truth, scores, said, doubt):
                raise confidence_error(roles, name, other)
        if scores.min() < 0.5 or pieces[0].outputs[name].predicted is not None:
            continue
        positions = np.concatenate([piece.row for piece in pieces])
        for column, said in _columns_of_classes(whole(), positions, study.task.classes):
            doubt = usual if _PREDICTION.search(column) else -3.5
            if _is_confidence(truth, scores, said, doubt):
                raise confidence_error(roles, name, column)
        spans = floored and scores.max() > _NEAR_ONE and len(scores) >= _FEWEST_ROWS
        if spans and _fails_as_a_probability(truth, scores, hinted):
            raise confidence_error(roles, name, None)


def _is_confidence(truth: Flags, scores: Floats, said: Ints, doubt: float) -> bool:
    """It is high for both predicted classes, and among predicted negatives it falls with risk.

    ``doubt`` is the z value of that trend from which the column is taken for a score.
    """
    negative, positive = said == 0, said == 1
    if not all(
        own.any() and (scores[own] >= 0.5).mean() >= _MOSTLY for own in (negative, positive)
    ):
        return False
    answered = negative | positive
    follows = _auc(positive[answered], scores[answered])[0] >= _FOLLOWS
    trends = [_auc(truth[own], scores[own])[1] for own in (negative, positive)]
    # The other class's probability falls with risk among the predicted positives too.
    return not follows and trends[0] < doubt and trends[1] > _FALLING


def _fails_as_a_probability(truth: Flags, scores: Floats, hinted: bool) -> bool:
    """It promises far more positives than there are, and hardly tells which they are."""
    promised = scores.mean() - truth.mean() > max(0.1, 1.5 / math.sqrt(len(truth)))
    auc, z = _auc(truth, scores)
    return promised and (auc < _LITTLE_SKILL if hinted else auc < _NO_SKILL and z < 2)


def _auc(truth: Flags, scores: Floats) -> tuple[float, float]:
    """With its z value against one half (Mann and Whitney)."""
    pairs = int(truth.sum()) * int((~truth).sum())
    if not pairs:
        return 0.5, 0.0
    rows = Predictions(truth.view(np.int8), {"": Output(scores=scores)})
    auc = point_values(Sample(Shards([rows]), 2), "", ["roc_auc"])["roc_auc"]
    return auc, (auc - 0.5) * math.sqrt(12 * pairs / (len(truth) + 1))


def _columns_of_classes(
    rows: Rows | None, positions: Ints, classes: list[Label]
) -> Iterator[tuple[str, Ints]]:
    """The table's other columns that hold both classes and nothing else, likely names first."""
    if rows is None or rows.table is None or rows.source is None:
        return
    table, places = rows.table, rows.position.searchsorted(positions)
    unused = [c.name for c in rows.source.columns if c.role == "unused"]
    for name in sorted(unused, key=lambda name: not _PREDICTION.search(name)):
        if name not in table.doubts and table.frame.get_column(name).drop_nulls().n_unique() == 2:
            values, codes = table.keys(name)
            meant = meanings(values, classes, typed=True)
            coded = [classes.index(meant[v]) if v in meant else 2 for v in (*values, None)]
            yield name, np.array(coded)[codes[places]]


def _over_half(rows: Predictions, name: str) -> int:
    scores = rows.outputs[name].scores
    return int(np.count_nonzero(scores >= 0.5)) if scores is not None and scores.ndim == 1 else 0


def _thinned(rows: Predictions, step: int) -> Predictions:
    row = rows.start + np.arange(len(rows)) if rows.row is None else rows.row
    return replace(rows, row=row, columns={}).take(slice(None, None, step))
