"""Which class each column of a model's scores or probabilities stands for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from mlaudit.core.records import Task
from mlaudit.core.text import match_label
from mlaudit.core.types import Label
from mlaudit.messages import InputError


def spelt_labels(labels: Any, true: list[Label]) -> list[Label] | None:
    """The classes that the user listed. A command line gives even numbers as text."""
    if labels is None:
        return None
    found = ((label, match_label(label, true)) for label in np.ravel(labels).tolist())
    return [
        label if not isinstance(label, str) else _unseen_class(label, true) if own is None else own
        for label, own in found
    ]


def column_classes(name: str, headings: list[Any], true: list[Label], labels: Any) -> list[Label]:
    """The class of each of a matrix's columns, or of a lone probability column that names one."""
    width = len(headings)
    if width == 1:
        named = match_label(headings[0], true) if headings[0] and len(true) == 2 else None
        return [] if named is None else [named]
    order: list[Label] | None = true
    if labels is not None:
        order = labels
    elif any(isinstance(heading, str) for heading in headings):
        order = _match_headings(headings, true)
    if order is None:
        raise InputError("scores.headings", name=name, columns=headings, classes=true)
    mixed = len({isinstance(label, str) for label in order}) > 1
    if mixed or len({*order}) != width or not {*true} <= {*order}:
        raise InputError("scores.width", name=name, width=width, classes=true)
    return order


def column_index(name: str, order: list[Label], task: Task) -> int | list[int] | None:
    """Into a matrix's columns: the positive class's, or every class's in turn."""
    if len(order) == 1 and order != [task.positive]:
        raise InputError("scores.other_class", name=name, label=order[0], positive=task.positive)
    if len(order) < 2:
        return None
    if len(order) != len(task.classes):
        raise InputError("scores.width", name=name, width=len(order), classes=task.classes)
    index = {label: column for column, label in enumerate(order)}
    return index[task.classes[1]] if len(order) == 2 else [index[label] for label in task.classes]


def _match_headings(headings: Sequence[Any], classes: Sequence[Label]) -> list[Label] | None:
    """The class of each column; ``p_cat`` and ``P(cat)`` name "cat". None if a class has none."""
    texts = [str(heading) for heading in headings]
    shared = [_shared_start(each) for each in (texts, [text[::-1] for text in texts])]
    start, end = (len(re.sub(r"[^\W_]*$", "", text)) for text in shared)  # up to a separator
    for head, tail in (0, 0), (start, end), (start, 0), (0, end), (len(shared[0]), end):
        stems = [text[head : len(text) - tail] for text in texts]
        found = [match_label(stem, classes) for stem in stems]
        if sorted(map(classes.index, (c for c in found if c is not None))) == [
            *range(len(classes))
        ]:
            return [
                _unseen_class(stem, classes) if label is None else label
                for label, stem in zip(found, stems, strict=True)
            ]
    return None


def _shared_start(texts: list[str]) -> str:
    alike = takewhile(lambda letters: len({*letters}) == 1, zip(*texts, strict=False))
    return "".join(letters[0] for letters in alike)


def _unseen_class(name: str, classes: Sequence[Label]) -> Label:
    return int(name) if not isinstance(classes[0], str) and re.fullmatch(r"-?\d+", name) else name
