"""When two spellings are the same column name, or the same label."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from mlaudit.core.types import Label
from mlaudit.messages import InputError

_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\ufeff"))
_JOINERS = re.compile(r"[ _.-]")
_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]*)([.,]0+|\.[0-9]+)?(e[+-]?[0-9]{1,2})?")
_TRUTH = {"false": 0, "true": 1}


def fold_text(text: str) -> str:
    """The key under which names and labels are compared: blind to case, width and spacing.

    >>> fold_text(" Ｃhurn  Rate") == fold_text("churn rate")
    True
    """
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFKC", from_system(text)).translate(_INVISIBLE)
    return " ".join(text.casefold().split())


def from_system(text: str) -> str:
    """Under an ASCII locale, Python holds the other bytes of an argument or path as surrogates."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def label_key(label: Label) -> Label:
    """Equal for two spellings of one class: 1, "1.0" and "TRUE"; ">50K" and ">50k."."""
    if not isinstance(label, str):
        return label
    text = fold_text(label)
    if len(text) > 2 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    text = text.removesuffix(".").removesuffix("。") or text
    if number := len(text) < 30 and _NUMBER.fullmatch(text):
        return float(text.replace(",", ".")) if number[2] or number[3] else int(text)
    return _TRUTH.get(text, text)


def match_label(wanted: Any, classes: Iterable[Label]) -> Label | None:
    """The class that the user means by ``wanted``; None unless there is exactly one.

    >>> match_label("TRUE", [0, 1])
    1
    """
    classes = list(classes)
    if wanted in classes:
        return classes[classes.index(wanted)]
    key = label_key(wanted)
    alike = [label for label in classes if label_key(label) == key]
    return alike[0] if len(alike) == 1 else None


def safe_name(name: str) -> str:
    """Polars takes "*" and "^...$" for patterns. A space after them stops that, and folds away."""
    return f"{name} " if name == "*" or (name[:1], name[-1:]) == ("^", "$") else name


def unique_names(names: Sequence[str]) -> list[str]:
    """Names that occur more than once are numbered: "x (1)" and "x (2)"."""
    counts, taken = Counter(names), set(names)
    last: Counter[str] = Counter()
    unique = []
    for name in names:
        numbered = name
        while counts[name] > 1 and numbered in taken:
            last[name] += 1
            numbered = f"{name} ({last[name]})"
        taken.add(numbered)
        unique.append(numbered)
    return unique


class Header:
    """A table's column names, looked up as forgivingly as is safe."""

    def __init__(self, source: str, names: Sequence[str]) -> None:
        self.source = source
        self.names = names
        self._exact = set(names)

    def matches(self, name: str) -> list[str]:
        if name in self._exact:
            return [name]
        alike = self._loose.get(_loosen(name), [])
        same = [other for other in alike if fold_text(other) == fold_text(name)]
        return same or alike

    def find(self, name: str) -> str:
        """The one column that ``name`` means."""
        found = self.matches(name)
        if len(found) == 1:
            return found[0]
        copies = found or [*self.matches(f"{name} (1)"), *self.matches(f"{name} (2)")]
        where = {"source": self.source, "column": name}
        if len(copies) > 1:
            raise InputError("tables.duplicate_column", **where, copies=copies)
        from difflib import get_close_matches

        close = get_close_matches(_loosen(name), self._loose, n=3)
        if nearest := [other for key in close for other in self._loose[key]]:
            raise InputError("tables.misspelt_column", **where, nearest=nearest)
        key = "tables.numbered_column" if name.isdecimal() else "tables.unknown_column"
        raise InputError(key, **where, columns=list(self.names))

    @cached_property
    def _loose(self) -> dict[str, list[str]]:
        alike: dict[str, list[str]] = {}
        for name in self.names:
            alike.setdefault(_loosen(name), []).append(name)
        return alike


def _loosen(name: str) -> str:
    """R turns the spaces in a name into dots, and databases turn them into underscores."""
    folded = fold_text(name)
    return folded[:1] + _JOINERS.sub(" ", folded[1:])
