"""Looking up a table's columns by name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import count, takewhile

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

    def __init__(
        self, source: str, names: Sequence[str], aliases: Mapping[str, str] | None = None
    ) -> None:
        self.source = source
        self.names = names
        self._exact = {name: name for name in names}
        self._exact |= {a: name for a, name in (aliases or {}).items() if a not in self._exact}

    def matches(self, name: str) -> list[str]:
        if name in self._exact:
            return [self._exact[name]]
        alike = self._loose.get(_loosen(name), [])
        same = [other for other in alike if fold_text(other) == fold_text(name)]
        return list(dict.fromkeys(self._exact[other] for other in same or alike))

    def copies(self, name: str) -> list[str]:
        """The numbered columns that a name which the file has several times became."""
        numbered = (self.matches(f"{name} ({number})") for number in count(1))
        found = [column for each in takewhile(bool, numbered) for column in each]
        return found if len(found) > 1 and not self.matches(name) else []

    def is_pattern(self, name: str) -> bool:
        return "*" in name and not self.matches(name)

    def expand(self, pattern: str) -> dict[str, str]:
        """The columns that fit, in the table's order, each with the name by which it fits."""
        for spelt in str, fold_text:
            fitting: dict[str, str] = {}
            for other in sorted(self._exact, key=len):
                if _fits(spelt(other), spelt(pattern)):
                    fitting.setdefault(self._exact[other], other)
            if fitting:
                break
        return {name: fitting[name] for name in self.names if name in fitting}

    def holders(self, name: str) -> list[str]:
        """The columns of which ``name`` could be a field, as ``out.label`` is of ``out``."""
        starts = [name[:place] for place, sign in enumerate(name) if sign == "."]
        return [column for start in starts for column in self._meant(start)]

    def behind(self, name: str) -> list[str]:
        """The columns to read for a name, a pattern, a field or ``A+B``. There may be none."""
        if found := self.matches(name):
            return found
        first, plus, rest = name.partition("+")
        crossed = [*self.behind(first), *self.behind(rest)] if plus else []
        return [*self._meant(name), *self.holders(name), *crossed]

    def require(self, name: str) -> list[str]:
        """Like ``behind``, but what the header already rules out is an error."""
        if self.is_pattern(name):
            if found := self.behind(name):
                return found
            raise self.unmatched(name)
        if self.matches(name) or not any(map(self.holders, [name, *name.split("+")])):
            return self.find_all(name)
        return self.behind(name)

    def unmatched(self, pattern: str) -> InputError:
        listed = {"pattern": pattern, "columns": list(self.names)}
        return InputError("tables.unmatched_pattern", source=self.source, **listed)

    def _meant(self, name: str) -> list[str]:
        return [*self.expand(name)] if self.is_pattern(name) else self.matches(name)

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
        copies = found or self.copies(name)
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
        for name in self._exact:
            alike.setdefault(_loosen(name), []).append(name)
        return alike


def _fits(name: str, pattern: str) -> bool:
    """Only the star is special, since names often hold brackets and question marks."""
    return fnmatchcase(name, re.sub(r"[?[]", r"[\g<0>]", pattern))


def _loosen(name: str) -> str:
    """R turns the spaces in a name into dots, and databases turn them into underscores."""
    folded = fold_text(name)
    return folded[:1] + _JOINERS.sub(" ", folded[1:])
