"""Looking up a table's columns by name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from mlaudit.core.text import fold_text
from mlaudit.messages import InputError

_JOINERS = re.compile(r"[ _.-]")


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

    def find_all(self, name: str) -> list[str]:
        """Like ``find``, but ``A+B`` stands for two columns, unless one has that name."""
        if not self.matches(name):
            for place in (place for place, sign in enumerate(name[1:-1], 1) if sign == "+"):
                if self.matches(name[:place]):
                    return [self.find(name[:place]), *self.find_all(name[place + 1 :])]
        return [self.find(name)]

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
