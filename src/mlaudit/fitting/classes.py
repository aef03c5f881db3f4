"""Which of a table's classes each of a trained model's stands for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from mlaudit.core.labels import choose_positive
from mlaudit.core.text import label_key, match_label
from mlaudit.core.types import Label


def match_classes(own: Sequence[Label], true: Sequence[Label]) -> list[Label] | None:
    """Each of ``own`` as ``true`` spells it, or None where that would be a guess.

    One side may have classes that the other lacks, but not both: 0, 1, 2 are not 1, 2, 3.

    >>> match_classes([0, 1], ["Yes", "No"])
    ['No', 'Yes']
    >>> match_classes([0, 1], ["bad", "good"])
    """
    alike = defaultdict(list)
    for label in true:
        alike[label_key(label)].append(label)
    found = [match_label(label, alike[label_key(label)]) for label in own]
    matched = [label for label in found if label is not None]
    if len({*matched}) == len(matched) == min(len(own), len(true)):
        spelt = str if isinstance(true[0], str) else lambda label: label
        return [spelt(a) if b is None else b for a, b in zip(own, found, strict=True)]
    # Both say no and yes, each in a way of its own.
    ours, theirs = (choose_positive(each, None, typed=True) for each in (own, true))
    if len(true) != 2 or ours is None or theirs is None:
        return None
    other = true[1 - true.index(theirs)]
    return [theirs if label == ours else other for label in own]
