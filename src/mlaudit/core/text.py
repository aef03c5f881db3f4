"""Compare the names and labels that people type."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from mlaudit.core.types import Label

NO_AND_YES = (("no", "yes"), ("n", "y"), ("false", "true"), ("否", "是"))
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\ufeff"))
_STRAY_SURROGATE = re.compile(r"[\ud800-\udc7f\udd00-\udfff]")
# "1,0" can only be 1, but "1,000" may be a thousand.
_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]*)((?!,000$),0+|\.[0-9]+)?(e[+-]?[0-9]{1,2})?")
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
    """Text that UTF-8 can hold.

    Under an ASCII locale, Python holds the other bytes of an argument or path as surrogates. Any
    other surrogate, such as half an emoji in JSON that was cut short, is replaced.
    """
    return (
        _STRAY_SURROGATE.sub("\ufffd", text)
        .encode(errors="surrogateescape")
        .decode(errors="replace")
    )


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


def shared_start(texts: list[str]) -> str:
    alike = takewhile(lambda letters: len({*letters}) == 1, zip(*texts, strict=False))
    return "".join(letters[0] for letters in alike)
