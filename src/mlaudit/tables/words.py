"""A column's distinct texts: trimming them, and telling which of them mean "missing"."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import cache

import polars as pl

# Elsewhere these mean missing, but each is also some task's class, such as "no relation".
MAYBE_CLASSES = ("NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "null", "NULL", "Null")
MISSING = (*MAYBE_CLASSES, "", "?", "？", "<NA>", "NaN", "nan", "NAN", "NaT", "(null)", "\\N")
SPREADSHEET_ERRORS = (
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
    "#ERROR!",
)
# Among numbers or dates these mean missing too; among words they may be real categories.
NO_VALUE = (
    *("none", "nil", "missing", "na", "nan", "-", "--", "---", "—", "——", "–", ".", "/", "\\"),
    *("无", "空", "空值", "缺失", "暂无"),
)
# A spreadsheet runs text that starts like this, unless an apostrophe comes first. Text that already
# has apostrophes there gets one more, so that reading can always take one away.
FORMULA_START = r"'*[=+\-@\t\r＝＋－＠]"
_CODE_OF_TWO = re.compile("[A-Z]{2}")
_REGIONS = frozenset({"EMEA", "APAC", "LATAM", "APJ", "MENA"})
_MOST_REGIONS = 300
# Edge spaces, odd spaces, invisible or combining characters, and what quotes or guards a cell.
_UNTIDY = r"^[\s'=]|\s$|[\x00\r\x{a0}\x{200b}\x{feff}\p{M}\p{Hangul}]"


def is_among(text: pl.Series, words: tuple[str, ...]) -> pl.Series:
    """Like ``is_in``, which spends most of a short column's time on converting the words."""
    return text.to_frame().select(_is_among(words)).to_series()


@cache
def _is_among(words: tuple[str, ...]) -> pl.Expr:
    return pl.first().is_in(words)


def encodable(text: str) -> str:
    """JSON and Python can hold half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()


def tidy(text: pl.Series) -> pl.Series:
    """Without what only pads, quotes or guards a cell."""
    if not text.str.contains(_UNTIDY).any():
        return text
    return (
        text.str.replace_many(["\0", "\u200b", "\ufeff", "\xa0", "\r\n"], ["", "", "", " ", "\n"])
        .str.normalize("NFC")
        .str.strip_chars()
        .str.replace(r'^="([^"]*)"$|^\'([^\']*)\'$', "${1}${2}")
        .str.replace(f"^'({FORMULA_START})", "${1}")
        .str.strip_chars()
    )


def without_missing(text: pl.Series, values: Collection[str] | None = None) -> pl.Series:
    """Null for the words for missing, except those that are known to be ``values``."""
    missing = is_among(text, MISSING + SPREADSHEET_ERRORS)
    if not missing.any():
        return text
    if values is None:
        few = len(text) < _MOST_REGIONS
        values = ["NA"] if few and _are_region_codes(text.filter(~missing).to_list()) else []
    missing &= ~is_among(text, tuple(word for word in MISSING if word in values))
    return text.set(missing.fill_null(False), None)


def _are_region_codes(words: Sequence[str]) -> bool:
    """Beside EU and APAC, NA is North America; beside ZA and BW it is Namibia."""
    codes = len({*words} - {"NO", "OK", "SI", "JA"}) > 1 and all(map(_CODE_OF_TWO.fullmatch, words))
    return codes or not _REGIONS.isdisjoint(words)
