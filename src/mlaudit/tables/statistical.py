"""The files of SPSS, Stata and SAS."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import IO, Any, NamedTuple

import polars as pl

from mlaudit.core.records import Source
from mlaudit.messages import InputError
from mlaudit.tables.build import RawTable, ReadOptions
from mlaudit.tables.classes import with_labels
from mlaudit.tables.numbers import whole_as_integers
from mlaudit.tables.typed import blocks_of


class Format(NamedTuple):
    program: str
    reader: str
    start: bytes
    """A regular expression."""


_FORMATS = (
    Format("SPSS", "read_sav", rb"\$FL[23]"),
    Format("Stata", "read_dta", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\x00-\x08]"),
    Format("SAS", "read_sas7bdat", rb"\x00{12}\xc2\xea\x81\x60"),
    Format("SAS", "read_xport", rb"HEADER RECORD\*{7}LIB"),
)


def find_format(start: bytes) -> Format | None:
    return next((each for each in _FORMATS if re.match(each.start, start)), None)


def read_statistical(
    file: IO[bytes], name: str, format: Format, options: ReadOptions
) -> Iterator[RawTable]:
    """Values that the file declares to be missing, such as 99 or .a, are missing."""
    extra = format.program.lower()
    try:
        import pyreadstat
    except ImportError:
        needs = {"format": format.program, "extra": extra}
        raise InputError("tables.needs_extra", source=name, **needs) from None
    read = getattr(pyreadstat, format.reader)
    try:
        frame, about = read(file, output_format="polars", encoding=options.encoding)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        found = {"format": format.program, "cause": str(error).rstrip(".")}
        raise InputError("tables.bad_format", source=name, **found) from None
    columns = [whole_as_integers(cells) for cells in frame]
    labels = {
        cells.name: own
        for cells in columns
        if (own := _labels(cells, about.variable_value_labels.get(cells.name, {}), options))
    }
    columns = [with_labels(c, labels[c.name]) if c.name in labels else c for c in columns]
    for raw in blocks_of(columns, Source(name, extra), options, 1):
        yield replace(raw, value_labels=labels)


def _labels(cells: pl.Series, given: Mapping[Any, str], options: ReadOptions) -> dict[int, str]:
    """Empty if the column stays numbers, as a scale does that has words only at its ends."""
    if not (given and cells.dtype.is_integer()):
        return {}
    # Two codes with one label are still two values.
    words = [word.strip() for word in given.values()]
    uses = Counter(words)
    labels = {
        int(code): word if uses[word] == 1 else f"{word} ({int(code)})"
        for code, word in zip(given, words, strict=True)
        if not isinstance(code, str) and float(code).is_integer() and word
    }
    if (worded := options.takes_words(cells.name)) is None:
        worded = labels.keys() >= {*cells.drop_nulls().unique()}
    return labels if worded else {}
