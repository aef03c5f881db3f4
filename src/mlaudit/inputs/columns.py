"""Which class each column of a model's scores or probabilities stands for."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from mlaudit.core.labels import MOST_CLASSES
from mlaudit.core.records import Task
from mlaudit.core.text import label_key, match_label, shared_start
from mlaudit.core.types import Label
from mlaudit.messages import InputError


def spelt_labels(labels: Any, true: Sequence[Label]) -> list[Label] | None:
    """The classes that the user listed. A command line gives even numbers as text."""
    if labels is None:
        return None
    listed = np.ravel(np.array(list(labels), object)).tolist()
    if len(listed) < 2 or not all(isinstance(label, Label | np.generic) for label in listed):
        raise InputError(
            "rows.bad_labels", classes=list(map(str, listed)) or [""], most=MOST_CLASSES
        )
    own = match_labels(listed, true)
    return [_unseen_class(a, true) if b is None else b for a, b in zip(listed, own, strict=True)]


def column_classes(name: str, headings: list[Any], true: list[Label], labels: Any) -> list[Label]:
    """The class of each of a matrix's columns, or of a lone probability column that names one.

    Columns that name their classes keep them, in whatever order ``labels`` lists the classes.
    """
    width, true = len(headings), labels or true
    if width == 1:
        named = match_label(headings[0], true) if headings[0] and len(true) == 2 else None
        return [] if named is None else [named]
    order = true
    if any(isinstance(heading, str) for heading in headings):
        stems, found = _match_headings(headings, true)
        if {*found} >= {*true}:
            pairs = zip(stems, found, strict=True)
            order = [_unseen_class(stem, true) if own is None else own for stem, own in pairs]
        elif labels is None:
            raise InputError("scores.headings", name=name, columns=headings, classes=true)
        elif any(isinstance(a, str) and a != b for a, b in zip(found, labels, strict=False)):
            raise InputError("scores.labels_unlike_headings", columns=headings, classes=true)
    mixed = len({isinstance(label, str) for label in order}) > 1
    if mixed or len({*order}) != width or (labels and len(labels) != width):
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


def _match_headings(
    headings: Sequence[Any], classes: Sequence[Label]
) -> tuple[list[str], list[Label | None]]:
    """Each heading without what all share, and its class; ``p_cat`` and ``P(cat)`` name "cat".

    The classes may share a start of their own, so every cut is tried, the shortest first.
    """
    texts = [str(heading) for heading in headings]
    start, end = shared_ends(texts)
    heads, tails = ([0, *(m.end() for m in re.finditer(r"[\W_]", text))] for text in (start, end))
    best: tuple[list[str], list[Label | None]] = texts, [None] * len(texts)
    for head, tail in product(dict.fromkeys([*heads, *range(len(start) + 1)]), tails):
        stems = [text[head : len(text) - tail] for text in texts]
        found = match_labels(stems, classes)
        named = [label for label in found if label is not None]
        if len({*named}) == len(named) > len({*best[1]} - {None}):
            best = stems, found
        if len({*named}) == len(named) == len(classes):
            break
    return best


def shared_ends(texts: list[str]) -> tuple[str, str]:
    """The start that all have in common, and the end, spelt backwards."""
    return shared_start(texts), shared_start([text[::-1] for text in texts])


def match_labels(names: Sequence[Any], classes: Sequence[Label]) -> list[Label | None]:
    """``match_label`` for each name, which stays quick with thousands of classes."""
    alike = defaultdict(list)
    for label in classes:
        alike[label_key(label)].append(label)
    return [match_label(name, alike.get(label_key(name), ())) for name in names]


def _unseen_class(name: Any, classes: Sequence[Label]) -> Label:
    """A class that no row has, in the type of those that rows do have."""
    key = label_key(name)
    if not classes or isinstance(classes[0], str) or isinstance(key, str) or key % 1:
        return str(name).strip()
    return bool(key) if isinstance(classes[0], bool) and key in (0, 1) else int(key)
