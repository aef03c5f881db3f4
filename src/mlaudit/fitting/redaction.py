"""Taking the table's cells out of a model's errors and warnings, before an audit records them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from operator import eq
from typing import Any

import numpy as np

from mlaudit.fitting.layout import form_of
from mlaudit.fitting.model import Model
from mlaudit.fitting.parts import settings_of

_ELLIPSIS = "…"
# The closing quote may have been cut off with the end of a long message.
QUOTED = re.compile(r"""(?:(?<!\w)|(?<=\Wb))(['"`])((?:\\.|(?!\1).)*)(?:\1|(?<=…)$)""")
_LONG_NUMBER_OR_LIST = re.compile(
    r"\d(?:[-./:,T]?\d){4,}|(?<=[\[(])(?:(?:np\.\w+\()?[-+.\de]+\)?,? ){2,}[^\[\]]*(?=]|$)"
)
_ADDRESS = re.compile(r"[\w.+-]+@[\w.-]*")
# A cell is known by this many of its first characters, since the rest may have been cut off.
_START = 20
_SHORTEST_CELL = 2
# Cells that are also the everyday words of error messages, and identify nobody.
_EVERYDAY = re.compile(
    "(?i)unknown|missing|other|none|null|nan|inf|true|false|yes|no|not|all|any|in|on|or|to|is|as"
    "|at|of|be|error|valid|invalid|train|test|class|string|number|input|data"
)


class Redactor:
    def __init__(self, model: Model) -> None:
        self._model = model

    def __call__(self, message: str) -> str:
        """Of a message from ``describe``. Columns, parameters and classes keep their names."""
        kind, colon, text = message.partition(": ")
        if text.endswith(_ELLIPSIS):
            text = text[:-_START] + _ELLIPSIS
        text = QUOTED.sub(self._quoted, text)
        for cell in [cell for cell in self._cells if cell[:_START] in text]:
            text = _without(cell, text)
        return kind + colon + _LONG_NUMBER_OR_LIST.sub(_ELLIPSIS, _ADDRESS.sub(_ELLIPSIS, text))

    def _quoted(self, match: re.Match[str]) -> str:
        quote, text = match.groups()
        if text in self._names or not re.search(r"\w", text):
            return match[0]
        # A word of code, such as a type or an option, unless some cell has it too.
        if text.isascii() and text.isidentifier():
            word = re.compile(rf"(?i)\b{text}\b")
            if not any(map(word.search, self._words)):
                return match[0]
        return quote + _ELLIPSIS + quote

    @cached_property
    def _names(self) -> set[str]:
        data, settings = self._model.data, settings_of(self._model.estimator)
        return {*data.columns, *map(str, data.labels), *(name for name, _ in settings)}

    @cached_property
    def _words(self) -> set[str]:
        columns = (cells for table in self._model.data.tables for cells in _columns(table))
        texts = {cell for cells in columns for cell in _texts(cells)}
        return {" ".join(text.split()) for text in texts}

    @cached_property
    def _cells(self) -> list[str]:
        """Those to look for outside quotes, the longest first."""
        cells = (
            cell
            for cell in self._words - self._names
            if len(cell) >= _SHORTEST_CELL and not _EVERYDAY.fullmatch(cell)
        )
        return sorted(cells, key=lambda cell: (-len(cell), cell))


def _columns(table: Any) -> list[Any]:
    form = form_of(table)
    if form == "pandas":
        return [table.index, *(cells for _, cells in table.items())]
    if form == "polars":
        return list(table)
    return [] if form == "sparse" else [table]


def _texts(cells: Any) -> Iterator[str]:
    values = np.asarray(cells)
    if values.dtype.kind in "OUT":
        yield from (cell for cell in values.ravel().tolist() if isinstance(cell, str))


def _without(cell: str, text: str) -> str:
    """Each occurrence goes as far as it matches, but none from the middle of a word."""
    end = "" if len(cell) > _START else "(?![A-Za-z0-9_])"
    for match in [*re.finditer(f"(?<![A-Za-z0-9_]){re.escape(cell[:_START])}{end}", text)][::-1]:
        rest = text[match.start() :]
        shared = sum(takewhile(bool, map(eq, cell, rest)))
        text = text[: match.start()] + _ELLIPSIS + rest[shared:]
    return text
