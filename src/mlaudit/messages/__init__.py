"""Every word that a user reads, in a catalog per language, and the errors that carry them.

A language's catalog is the TOML files in its folder, merged under dotted keys. Templates use
``str.format`` fields, with these extra specs:

``{name:q}``            the user's text in quotes; a list becomes a quoted list
``--flag {name:arg}``   a flag with the user's text, safe to paste; a list repeats the flag
``{rows:row/rows}``     the first word for one, otherwise the second; a list counts its items
``{key:metric}``        the name of a metric
``{level:level}``       a group's level in quotes, or the word for missing
``{conditions:rule}``   a slice's conditions, joined
``{how:movement}``      the words for how a distribution moved
"""

from __future__ import annotations

import json
import locale
import math
import os
import re
import string
import sys
import warnings
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from mlaudit.messages.quoting import quote

LANGUAGES = ("en", "zh")
_LOOKED_UP = {"metric": "metric.{}.name", "movement": "samples.how.{}"}
_SWITCHES = ("no_header", "diagnose")
_MOST_LISTED = 12
_LONGEST_QUOTED = 80
# A flag that is also a keyword, and the space before its value.
_FLAG = re.compile(r"(?<![\w-])--(?!save-)([a-z][a-z-]*)( (?=[{'\"A-Z0-9]))?")
# A value that a command line takes without quotes: a key with a digit or "_", or one of few words.
_BARE_VALUE = re.compile(r"(--[a-z-]+) ([a-z]+[\d_]\w*|boosting|tab)\b", re.ASCII)
_FLAG_AND_VALUE = re.compile(r"(--[a-z-]+) \{(\w+):arg\}")
_MODEL_FIELD = re.compile(r"\{(models?|rival|others|members|skilled):q\}")


class Message:
    """A catalog key and its values: words that have no language yet."""

    def __init__(self, key: str, /, **values: Any) -> None:
        self.key = key
        self.values = values

    def render(
        self, lang: str = "en", *, keywords: bool = False, names: Mapping[str, str] | None = None
    ) -> str:
        """Put into words. With ``keywords``, flags are spelt as Python's keyword arguments.

        ``names`` says what to call models in prose. The value of a flag stays as it is typed.
        """
        template = _MODEL_FIELD.sub(r"{\1:model}", catalog(lang)[self.key])
        if keywords:
            template = _BARE_VALUE.sub(r'\1 "\2"', template.replace(":arg} --", ":arg}, --"))
            if not self.key.startswith("gate."):  # Only the gate has a keyword ``model``.
                template = template.replace("--model ", "--models ")
            template = _FLAG.sub(_as_keyword, template)
        else:
            template = _FLAG_AND_VALUE.sub(r"{\2:\1}", template)
        return _Formatter(lang, keywords, names or {}).vformat(template, (), self.values)

    def __repr__(self) -> str:
        return f"Message({self.key!r}, **{self.values!r})"


class InputError(ValueError):
    """Input that cannot be audited. The text says what was found, where, and what to do."""

    def __init__(self, key: str, /, **values: Any) -> None:
        super().__init__(key)
        self.message = Message(key, **values)

    def __str__(self) -> str:
        return self.message.render(keywords=True)


class MlauditWarning(UserWarning):
    """A result that is undefined, or probably not what the caller meant."""


def say(key: str, lang: str, /, **values: Any) -> str:
    """The catalog's text for ``key``, filled in."""
    return Message(key, **values).render(lang)


def warn(key: str, /, **values: Any) -> None:
    """Raise a Python warning that points at the user's own line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("mlaudit."):
        frame, level = frame.f_back, level + 1
    warnings.warn(Message(key, **values).render(keywords=True), MlauditWarning, level)


def default_language() -> str:
    """Chinese in a Chinese locale, and English in any other."""
    names = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, names), None) or locale.getlocale()[0] or ""
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


def checked_language(lang: str | None) -> str:
    """The language that was asked for, or else the locale's."""
    if lang is not None and lang not in LANGUAGES:
        raise InputError("error.language", lang=lang, known=LANGUAGES)
    return lang or default_language()


class _Catalog(dict[str, str]):
    def __missing__(self, key: str) -> str:
        """Words for the metrics that no catalog can list: top-k for any k, and the user's own."""
        if not (found := re.fullmatch(r"metric\.(top_(\d+)_accuracy|\w+)\.(name|meaning)", key)):
            raise KeyError(key)
        if found[2]:
            return self[f"metric.top_k_accuracy.{found[3]}"].replace("K", found[2])
        return found[1] if found[3] == "name" else self["own_metric.meaning"]


@cache
def catalog(lang: str) -> dict[str, str]:
    """All templates of one language."""
    import tomllib

    folder = Path(__file__).with_name(checked_language(lang))
    return _Catalog(
        (key, template)
        for file in sorted(folder.glob("*.toml"))
        for key, template in _flatten(tomllib.loads(file.read_text(encoding="utf-8")))
    )


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _as_keyword(flag: re.Match[str]) -> str:
    name = flag[1].replace("-", "_")
    if name in _SWITCHES:
        return f"{name}=True"
    return f"{name[3:]}=False" if name.startswith("no_") else f"{name}="


class _Formatter(string.Formatter):
    def __init__(self, lang: str, keywords: bool, names: Mapping[str, str]) -> None:
        self.lang = lang
        self.names = names
        self.keywords = keywords
        self.words = catalog(lang)

    def format_field(self, value: Any, format_spec: str) -> str:
        is_list = isinstance(value, list | tuple)
        if "/" in format_spec:
            one, many = format_spec.split("/")
            return one if (len(value) if is_list else value) == 1 else many
        if format_spec.startswith("--"):
            # A value that starts with a hyphen would be read as another flag.
            texts = map(str, value if is_list else [value])
            return " ".join(format_spec + " ="[text[:1] == "-"] + quote(text) for text in texts)
        if format_spec == "arg":
            # JSON's text and lists are Python's too.
            return (
                json.dumps(value, ensure_ascii=False)
                if isinstance(value, str | list)
                else str(value)
            )
        if format_spec == "rule":
            return self.words["slices.and"].join(map(self._condition, value))
        if format_spec == "level":
            return self.words["word.missing"] if value is None else self.format_field(value, "q")
        if is_list:
            return self._join([self.format_field(item, format_spec) for item in value])
        if isinstance(value, Message):
            return value.render(self.lang, keywords=self.keywords, names=self.names)
        if format_spec == "model":
            return self.format_field(self.names.get(value, value), "q")
        if format_spec == "q":
            text = str(value)
            short = text if len(text) <= _LONGEST_QUOTED else text[:_LONGEST_QUOTED] + "…"
            return self.words["word.quoted"].format(text=short)
        if value is None or (format_spec and isinstance(value, float) and math.isnan(value)):
            return self.words["word.undefined"]
        if format_spec in _LOOKED_UP:
            return self.words[_LOOKED_UP[format_spec].format(value)]
        return format(value, format_spec)

    def _condition(self, condition: Mapping[str, str]) -> str:
        key = "slices.missing" if condition["operator"] == "missing" else "slices.term"
        return self.words[key].format(**condition)

    def _join(self, items: list[str]) -> str:
        if len(items) > _MOST_LISTED + 1:
            more = self.words["word.more"].format(count=len(items) - _MOST_LISTED)
            items = [*items[:_MOST_LISTED], more]
        if len(items) < 2:
            return "".join(items)
        return self.words["word.comma"].join(items[:-1]) + self.words["word.and"] + items[-1]
