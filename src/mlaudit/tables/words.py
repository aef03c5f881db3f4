"""Tidy a column's distinct texts: trim them, blank the missing ones and merge their spellings."""

from __future__ import annotations

import re
from collections.abc import Sequence

import polars as pl

from mlaudit.tables.names import label_key
from mlaudit.tables.numbers import MISSING
from mlaudit.tables.write import FORMULA_START

# Among numbers or dates these mean missing too; among words they may be real categories.
NO_VALUE = (
    *("none", "nil", "missing", "na", "nan", "-", "--", "---", "—", "——", "–", ".", "/", "\\"),
    *("无", "空", "空值", "缺失", "暂无"),
)
_CODE_OF_TWO = re.compile("[A-Z]{2}")
# Edge spaces, odd spaces, invisible or combining characters, and what quotes or guards a cell.
_UNTIDY = r"^[\s'=]|\s$|[\x00\r\x{a0}\x{200b}\x{feff}\p{M}\p{Hangul}]"


def tidy(text: pl.Series) -> pl.Series:
    """Trimmed text, with null for the usual words for missing."""
    if text.str.contains(_UNTIDY).any():
        text = (
            text.str.replace_many(
                ["\0", "\u200b", "\ufeff", "\xa0", "\r\n"], ["", "", "", " ", "\n"]
            )
            .str.normalize("NFC")
            .str.strip_chars()
            .str.replace(r'^="([^"]*)"$|^\'([^\']*)\'$', "${1}${2}")
            .str.replace(f"^'({FORMULA_START})", "${1}")
            .str.strip_chars()
        )
    missing = text.is_in(MISSING)
    if not missing.any():
        return text
    if len(text) < 300 and _are_region_codes(text.filter(~missing).to_list()):
        missing &= text != "NA"
    return text.set(missing.fill_null(False), None)


def _are_region_codes(words: Sequence[str]) -> bool:
    """Beside EU and AS, NA is North America; beside ZA and BW it is Namibia."""
    return len({*words} - {"NO", "OK", "SI", "JA"}) > 1 and all(map(_CODE_OF_TWO.fullmatch, words))


def merge_spellings(text: pl.Series, counts: pl.Series, known: Sequence[str] = ()) -> pl.Series:
    """Give each word one spelling: the ``known`` one, or else its most frequent."""
    words = text.to_list()
    keys = {word: label_key(word) for word in words if word is not None}
    if not known and len(set(keys.values())) == len(keys):
        return text
    ranked = sorted((rows, word) for rows, word in zip(counts, words, strict=True) if word)
    spelling = {keys[word]: word for _, word in ranked} | {label_key(word): word for word in known}
    return pl.Series([word and spelling[keys[word]] for word in words], dtype=pl.String)
