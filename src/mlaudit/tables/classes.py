"""A typed column as sorted distinct values and a code for each row."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import polars as pl

from mlaudit.core.labels import MOST_CLASSES, encode
from mlaudit.core.text import label_key
from mlaudit.core.types import Flags, Label, Labels
from mlaudit.messages import InputError
from mlaudit.tables.spellings import are_answers, match_spellings
from mlaudit.tables.words import MAYBE_CLASSES

# With no more distinct values than this, a column could be classes however few its rows are.
_ALWAYS_CLASSES = 20
_FEWEST_ROWS_A_CLASS = 5


def as_codes(cells: pl.Series) -> Labels:
    """Any column's distinct values, sorted, and each row's index among them; -1 if missing."""
    if (cells.dtype.is_integer() or cells.dtype == pl.Boolean) and not cells.null_count():
        return encode(cells.to_numpy(), cells.name)
    distinct = cells.unique().drop_nulls()
    if cells.dtype.base_type() in (pl.String, pl.Enum):
        values = sorted(distinct.cast(pl.String).sort().to_list(), key=str.casefold)
        codes = cells.cast(pl.Enum(values)).to_physical()
    else:
        values = distinct.sort().to_list()
        codes = cells.to_physical().rank("dense") - 1
    if cells.dtype == pl.Datetime:
        values = [str(moment).removesuffix(" 00:00:00") for moment in values]
    if codes.null_count():
        codes = codes.cast(pl.Int32).fill_null(-1)
    return Labels(tuple(values), codes.to_numpy())


def with_labels(codes: pl.Series, labels: Mapping[int, str]) -> pl.Series:
    """A number that has no label stands for itself."""
    return codes.cast(pl.String).replace({str(code): word for code, word in labels.items()})


def fractions(cells: pl.Series) -> Flags | None:
    """The rows whose value is a measurement and cannot be a class; None if there are none."""
    if not cells.dtype.is_float():
        return None
    values = cells.to_numpy()
    found: Flags = values != np.floor(values)
    return found if found.any() else None


def are_decimal_codes(cells: pl.Series, classes: Sequence[Label]) -> bool:
    """Whether fractions mostly name these classes, as 401.9 does among diagnoses such as V10."""
    if not (cells.dtype.is_float() and classes and isinstance(classes[0], str)):
        return False
    codes = [float(key) for key in map(label_key, classes) if not isinstance(key, str)]
    # A number cannot say whether it is the class 1.1 or the class 1.10.
    distinct = len(set(codes)) == len(codes)
    return distinct and 2 * cells.cast(pl.Float64).is_in(codes).sum() > len(cells)


def as_classes(cells: pl.Series, source: str, like: Sequence[Label]) -> Labels:
    """The classes of a column that has no missing cells and no fractions."""
    labels = encode(cells.to_numpy(), cells.name) if cells.dtype.is_numeric() else as_codes(cells)
    count, rows = len(labels.classes), len(cells)
    where = {"source": source, "column": cells.name, "count": count, "rows": rows}
    if count > max(_ALWAYS_CLASSES, 2 * len(like)):
        first = labels.classes[0]
        # Classes that are numbers are numbered from 0 or 1, with few gaps.
        numbered = first in (0, 1) and int(labels.classes[-1]) < 1.5 * count
        if cells.dtype.is_numeric() and not numbered and rows < _FEWEST_ROWS_A_CLASS * count:
            raise InputError("tables.continuous_whole", **where)
        if count > 0.9 * rows:
            raise InputError("tables.all_distinct", **where)
    if count > MOST_CLASSES:
        raise InputError("tables.too_many_classes", **where, most=MOST_CLASSES)
    return _respell_as(labels, like) if like else labels


def markers_that_are_classes(
    cells: pl.Series, markers: Collection[str], hints: Collection[str], certain: bool
) -> list[str]:
    """Of the words for missing in a column of classes, those that are classes after all.

    ``hints`` are words that a model predicts or the user named. ``certain`` says that the source
    has a way of its own to say missing. Otherwise a class has to be about as common as the others.
    """
    rows = dict(cells.alias("class").drop_nulls().value_counts().iter_rows())
    others = {word: count for word, count in rows.items() if word not in markers}
    if not others or are_answers(others):
        return []
    usual = 0 if certain else np.median(list(others.values()))
    return sorted(
        word
        for word in rows.keys() - others.keys()
        if word in hints or (word in MAYBE_CLASSES and 2 * rows[word] >= usual)
    )


def _respell_as(labels: Labels, like: Sequence[Label]) -> Labels:
    """A prediction that can mean one class only is that class."""
    spelling = {label: label for label in like}
    meant = match_spellings(map(str, labels.classes), like)
    spelt = [spelling.get(old, meant.get(str(old), old)) for old in labels.classes]
    spelt = [str(old) if str(old) in spelling else old for old in spelt]
    classes = sorted(set(spelt), key=_order)
    if classes == spelt:
        return Labels(tuple(classes), labels.codes)
    code = {label: code for code, label in enumerate(classes)}
    recoded = np.array([code[label] for label in spelt], labels.codes.dtype)
    return Labels(tuple(classes), recoded[labels.codes])


def _order(label: Label) -> tuple[bool, Label, str]:
    return isinstance(label, str), label.casefold() if isinstance(label, str) else label, str(label)
