"""The commands and their flags. Only the standard library loads here, so that help is instant.

A flag is one line of ``COMMANDS``. It reaches the library as the keyword of the same name, unless
its ``dest`` gives another.
"""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mlaudit import __version__
from mlaudit.messages import LANGUAGES, catalog, default_language


def _text(argument: str) -> str:
    """Under an ASCII locale, Python leaves the bytes of a Chinese name undecoded."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def _one(metavar: str, kind: Any = _text, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "type": kind, **more}


def _many(metavar: str) -> dict[str, Any]:
    return _one(metavar, action="append")


_SWITCH: dict[str, Any] = {"action": "store_true"}
_SHARED = {
    "--positive": _one("CLASS"),
    "--labels": _one("A,B,C"),
    "--metric": _one("KEY|module:attr"),
    "--threshold": _many("[NAME=]RULE"),
    "--prevalence": _one("P"),
    "--groups": _one("COL"),
    "--group-pattern": _one("REGEX"),
    "--by": _many("COL"),
    "--weight": _one("COL"),
    "--level": _one("0.95", float),
    "--seed": _one("0", int),
    "--jobs": _one("N", int),
    "--scheduler": _one("ADDRESS"),
}
_READING = {
    "--encoding": _one("NAME"),
    "--delimiter": _one("CHAR"),
    "--sheet": _one("NAME"),
    "--no-header": _SWITCH,
}
_VERDICT_OUTPUT = {"--lang": {"choices": LANGUAGES}, "--json": _SWITCH}
_OUTPUT = {"--out": _one("DIR", Path), **_VERDICT_OUTPUT}
COMMANDS: dict[str, dict[str, dict[str, dict[str, Any]]]] = {
    "demo": {"output": _OUTPUT},
    "models": {
        "input": {
            "table": _one("TABLE", str),
            "--target": _one("COL", required=True),
            "--model": _many("NAME|module:attr") | {"dest": "models"},
            "--drop": _many("COL"),
            "--allow": _many("COL"),
        },
        "splits": {
            "--cv": _one("K", int),
            "--repeats": _one("1", int),
            "--test-size": _one("0.3", float),
            "--test": _one("TABLE", str),
            "--time": _one("COL"),
        },
        "audit": _SHARED | {"--importance": _SWITCH, "--learning-curve": _SWITCH},
        "fitting": {
            "--fit-timeout": _one("SECONDS", float),
            "--no-cache": {"action": "store_false", "dest": "cache"},
        },
        "reading": _READING,
        "output": _OUTPUT
        | {"--save-predictions": _one("FILE", Path), "--save-model": _one("FILE", Path)}
        | {"--no-refit": {"action": "store_false", "dest": "refit"}},
    },
    "scores": {
        "input": {
            "table": _one("TABLE", str),
            "--label": _many("COL"),
            "--score": _many("[NAME=]COL"),
            "--low-score": _many("[NAME=]COL"),
            "--pred": _many("[NAME=]COL"),
            "--proba": _many("NAME=COL,COL,..."),
            "--confidence": _many("NAME=COL"),
            "--fitted": _many("[NAME=]FILE|module:attr"),
        },
        "layout": {
            "--multilabel": _SWITCH,
            "--join": _one("FILE", str, action="append"),
            "--id": _many("COL"),
            "--fold": _one("COL"),
            "--repeat": _one("COL"),
            "--count": _one("COL"),
            "--missing": {"choices": ["drop"]},
        },
        "samples": {
            "--sample": _one("COL"),
            "--time": _one("COL"),
            "--period": _one("UNIT"),
            "--reference": _one("LEVEL"),
            "--diagnose": _SWITCH,
        },
        "audit": _SHARED | {"--importance": _SWITCH},
        "reading": _READING,
        "output": _OUTPUT,
    },
    "predict": {
        "input": {"model": _one("MODEL", str), "table": _one("TABLE", str), "--id": _many("COL")},
        "reading": _READING,
        "output": {"--out": _one("FILE", Path, required=True), "--lang": {"choices": LANGUAGES}},
    },
    "report": {"input": {"audit": _one("AUDIT.json", Path)}, "output": _OUTPUT},
    "gate": {
        "input": {"audit": _one("AUDIT.json", Path)},
        "demands": {
            "--model": _one("NAME"),
            "--sample": _one("LEVEL"),
            "--each": _many("COL"),
            "--require": _many('"recall>=0.8"'),
            "--against": _one("NAME"),
            "--baseline": _one("OLD.json", Path),
            "--margin": _one("M", float),
        },
        "output": _VERDICT_OUTPUT,
    },
}


class _StoreOnce(argparse.Action):
    """Store a flag's value. By default a second value would silently replace the first."""

    def __init__(self, *arguments: Any, error_text: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.error_text = error_text

    def __call__(self, _: Any, namespace: argparse.Namespace, value: Any, flag: Any = None) -> None:
        if hasattr(namespace, self.dest):
            raise argparse.ArgumentError(self, self.error_text)
        setattr(namespace, self.dest, value)


def language_of(arguments: Sequence[str]) -> str:
    """Known before the real parser is built, whose help is in this language."""
    early = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    early.add_argument("--lang", nargs="?")
    lang = early.parse_known_args(arguments)[0].lang
    return lang if lang in LANGUAGES else default_language()


def make_parser(lang: str) -> argparse.ArgumentParser:
    """Flags that were not given are absent from the result, so defaults live in the library."""
    words = catalog(lang)
    if isinstance(sys.stdout, io.TextIOWrapper):  # the console may lack some characters
        sys.stdout.reconfigure(errors="backslashreplace")
    shared: dict[str, Any] = {"argument_default": argparse.SUPPRESS, "allow_abbrev": False}
    parser = argparse.ArgumentParser(
        "mlaudit", description=words["help.about"], epilog=words["help.exit"], **shared
    )
    parser.add_argument("--version", action="version", version=f"mlaudit {__version__}")
    once: dict[str, Any] = {"action": _StoreOnce, "error_text": words["cli.repeated"]}
    parser.add_argument("--lang", choices=LANGUAGES, help=words["help.flag.lang"], **once)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, sections in COMMANDS.items():
        about = words[f"help.command.{name}"]
        command = commands.add_parser(name, help=about, description=about, **shared)
        for section, flags in sections.items():
            group = command.add_argument_group(words[f"help.section.{section}"])
            for flag, settings in flags.items():
                key = flag.lstrip("-")
                text = words.get(f"help.{name}.{key}") or words[f"help.flag.{key}"]
                stored = {} if "action" in settings else once
                group.add_argument(flag, help=text.replace("%", "%%"), **settings, **stored)
    return parser
