"""How numbers and users' text are spelt, the same in every output."""

from __future__ import annotations

import math
import re

# Controls, line separators, direction overrides, lone surrogates and the two non-characters.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# A flag or a keyword, with its value as messages quote it.
_CODE = re.compile(
    r"""((?<![\w-])--[a-z][a-z-]*(?:[ =](?:"[^"]*"|\$?'[^']*')+)?"""
    r"""|\b[a-z_]+="(?:[^"\\]|\\.)*")""",
    re.ASCII,
)
_MOST_DECIMALS = 6


def printable(text: str) -> str:
    """``text`` with whatever could move a cursor or reorder a line spelt out as an escape."""
    return _UNPRINTABLE.sub(lambda found: escaped(found[0]), text)


def split_code(text: str) -> list[str]:
    """Prose, and at the odd places what the reader may paste."""
    return _CODE.split(printable(text))


def escaped(character: str) -> str:
    return character.encode("unicode_escape").decode("ascii")


def shorten(text: str, most: int = 120) -> str:
    """Drop the middle of a long name: similar names tend to differ at one end."""
    if len(text) <= most:
        return text
    half = (most - 1) // 2
    return f"{text[:half]}…{text[-half:]}"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def decimals(value: float, low: float = math.nan, high: float = math.nan, least: int = 3) -> int:
    """Enough places that nothing is rounded to perfect or nil, and an interval keeps its width."""
    apart = [(a, b) for a, b in [(value, 0.0), (value, 1.0), (low, high)] if abs(a - b) > 1e-12]
    for places in range(least, _MOST_DECIMALS):
        if all(round(a, places) != round(b, places) for a, b in apart):
            return places
    return _MOST_DECIMALS


def number(value: float, places: int | None = None, *, signed: bool = False) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    places = decimals(value) if places is None else places
    return f"{value:{'+' if signed else ''}z,.{places}f}"


def percent(share: float) -> str:
    return f"{share:.{decimals(share, least=2) - 2}%}"


def count(value: float) -> str:
    """Rows in whole numbers; a small sum of weights keeps three digits."""
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"


def exact(threshold: float) -> str:
    """Every digit: a rounded threshold would flag other rows."""
    return repr(float(threshold)).removesuffix(".0")


def p_value(p: float) -> str:
    if math.isnan(p):
        return ""
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
