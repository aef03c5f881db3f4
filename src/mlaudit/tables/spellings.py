"""When two spellings in a column are one value: only where one of them is evidently a slip."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from mlaudit.core.text import NO_AND_YES, label_key
from mlaudit.core.types import Label

T = TypeVar("T", bound=Label)

_ANSWERS = frozenset({0, 1, "f", "t", *(word for pair in NO_AND_YES for word in pair)})
# How many times commoner the usual spelling is than a slip. In short codes, such as genotypes and
# letters, case often has a meaning.
_RARE, _RARE_IF_SHORT, _SHORT, _MOST_SHORT_SLIPS = 8, 30, 3, 3
_FEWEST_ROWS_OF_A_CODE = 5
_FRACTION = re.compile(r"([0-9]+\.[0-9]*[1-9])0*")


class Spellings(NamedTuple):
    merged: dict[str, str]
    """From each slip to its usual spelling."""
    apart: list[str]
    """Words that look like a commoner one, and stay values of their own."""


def are_answers(words: Iterable[Label]) -> bool:
    """Whether they all say yes or no."""
    return all(label_key(word) in _ANSWERS for word in words)


def find_spellings(rows: Mapping[str, int]) -> Spellings:
    """From the number of rows that have each word."""
    alike = _alike(sorted(rows, key=lambda word: (rows[word], word), reverse=True))
    usual = {word: words[0] for words in alike.values() for word in words[1:]}
    if not usual or are_answers(rows):
        return Spellings(usual, [])
    certain = {word: other for word, other in usual.items() if _is_same(word, other)}
    others = {word: other for word, other in usual.items() if word not in certain}
    rare = all(
        rows[word] * (_RARE if len(word) > _SHORT else _RARE_IF_SHORT) <= rows[other]
        and not _FRACTION.fullmatch(word)
        for word, other in others.items()
    )
    short = {other for other in others.values() if len(other) <= _SHORT}
    # One pair that is no slip shows that spelling has a meaning throughout the column.
    if rare and len(short) <= _MOST_SHORT_SLIPS and len(alike) > 1:
        return Spellings(usual, [])
    return Spellings(certain, list(others))


def match_spellings(words: Iterable[str], known: Sequence[Label]) -> dict[str, Label]:
    """For the words that are not among ``known``, the one known value that each can only mean."""
    exact, alike = set(known), _alike(known)
    # Other programs read the code 01234 as the number 1234.
    for label in known:
        if isinstance(label, str) and re.fullmatch("0[0-9]{1,18}", label):
            alike[int(label)].append(label)
    found = {word: alike.get(label_key(word), ()) for word in words if word not in exact}
    return {word: labels[0] for word, labels in found.items() if len(labels) == 1}


def are_numbered_codes(rows: Mapping[str, int]) -> bool:
    """Whether 1.1 and 1.10 are two sections or versions, rather than one number.

    Numbers that two programs wrote come in both spellings nearly all, and codes only a few.
    """
    spellings: dict[str, list[str]] = defaultdict(list)
    for word, count in rows.items():
        if count >= _FEWEST_ROWS_OF_A_CODE and (found := _FRACTION.fullmatch(word)):
            spellings[found[1]].append(word)
    twice = Counter(_decimals(short) for short, words in spellings.items() if len(words) > 1)
    every = Counter(map(_decimals, spellings))
    return any(2 * count <= every[places] + 1 for places, count in twice.items())


def _decimals(number: str) -> int:
    return len(number.partition(".")[2])


def _alike(words: Iterable[T]) -> dict[Label, list[T]]:
    alike: dict[Label, list[T]] = defaultdict(list)
    for word in words:
        alike[label_key(word)].append(word)
    return alike


def _is_same(word: str, other: str) -> bool:
    """They differ only in spacing, width or a final full stop, or are 1 and 1.0, or yes and YES."""
    if re.fullmatch(r"[0-9]+(\.0)?", word) and re.fullmatch(r"[0-9]+(\.0)?", other):
        return True
    if {word.lower(), other.lower()} in ({"yes"}, {"no"}, {"true"}, {"false"}):
        return True
    plain = {
        " ".join(unicodedata.normalize("NFKC", each).split()).rstrip(".。")
        for each in (word, other)
    }
    return len(plain) == 1 and len(plain.pop()) > 1
