"""How numbers and users' text are spelt, the same in every output."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable

from mlaudit.core.text import shared_start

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
LONGEST_NAME = 80
HUGE = 1e15
"""From here on, a number is written with an exponent."""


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


def short_names(names: Iterable[str], most: int = LONGEST_NAME) -> dict[str, str]:
    """Each name's short form. Those that would look alike keep the place where they differ."""
    short = {name: shorten(name, most) for name in names}
    uses = Counter(short.values())
    alike = [name for name in short if uses[short[name]] > 1]
    part = (most - 2) // 4
    for name in alike:
        differs = max(len(shared_start([name, other])) for other in alike if other != name)
        start = max(differs - part // 2, part)
        middle, rest = name[start : start + 2 * part], name[start + 2 * part :]
        short[name] = f"{name[:part]}…{middle}{rest if len(rest) <= part else '…' + rest[-part:]}"
    uses = Counter(short.values())
    return {name: form if uses[form] == 1 else name for name, form in short.items()}


def shorten_all(names: Iterable[str], most: int = LONGEST_NAME) -> list[str]:
    """``short_names`` in the order given."""
    short = short_names(names := list(names), most)
    return [short[name] for name in names]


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
    """A value near zero takes more places: a bound's side of zero says if a gap is real."""
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if abs(value) >= HUGE:
        return f"{value:{'+' if signed else ''}.3g}"
    places = decimals(value) if places is None else places
    if round(value, places) == 0 != round(value, _MOST_DECIMALS):
        places = decimals(value, least=places)
    return f"{value:{'+' if signed else ''}z,.{places}f}"


def percent(share: float, places: int = 0) -> str:
    """With more ``places`` where the share would otherwise be rounded to all or none."""
    return f"{share:.{decimals(share, least=places + 2) - 2}%}"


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
