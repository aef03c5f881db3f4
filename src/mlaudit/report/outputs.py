"""Where results may go: never onto an input, nor onto a file that mlaudit did not write."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatch
from pathlib import Path

from mlaudit.core.files import check_writable, real_path, writing
from mlaudit.messages import InputError

DEFAULT_FOLDER = "mlaudit-report"
AUDIT_FILE = "audit.json"
PREDICT_MARK = "predict"
_EDGE_BYTES = 2**16


def _starts_and_ends(start: str, end: str = "") -> Callable[[Path], bool]:
    """Files are known by how they start and end, which has been the same in every release."""

    def matches(path: Path) -> bool:
        with path.open("rb") as file:
            head = file.read(_EDGE_BYTES)
            file.seek(max(path.stat().st_size - _EDGE_BYTES, 0))
            tail = file.read()
        return bool(re.match(start.encode(), head, re.S) and re.search(end.encode(), tail))

    return matches


REPORT_FILES = {
    "report.html": _starts_and_ends(
        r"\s*<!doctype html>.*<title>[^<]*(Model audit|模型审计报告)</title>",
        r"<dd>mlaudit \S+, python ",
    ),
    "report.md": _starts_and_ends("## ", r"mlaudit \S+, python .*\s+</details>\s*\Z"),
    AUDIT_FILE: _starts_and_ends(r'\{\s*"format":\s*\d+,\s*"task":\s*\{\s*"classes":'),
}
# A pickle names the class of its outermost object first.
is_saved_model = _starts_and_ends(r"\x80.{12}mlaudit\.fitting\.")


def is_saved_predictions(path: Path) -> bool:
    if _starts_and_ends("\ufeffrow[,\t]part[,\t][^\n]*truth")(path):
        return True
    import polars as pl

    try:
        with path.open("rb") as file:
            columns = list(pl.read_parquet_schema(file))
    except pl.exceptions.PolarsError:
        return False
    return columns[:2] == ["row", "part"] and "truth" in columns


def is_predict_output(path: Path) -> bool:
    """Lines that end in CRLF are not ours: a spreadsheet saved them, perhaps with edits."""
    figure = r'[,\t]"?(probability|score)(_[^\r\n]*)?'
    if _starts_and_ends(f"\ufeff([^\r\n]*[,\t])?prediction({figure})?\n")(path):
        return True
    import polars as pl

    try:
        with path.open("rb") as file:
            return pl.read_parquet_metadata(file).get("mlaudit") == PREDICT_MARK
    except pl.exceptions.PolarsError:
        return False


def check_replaceable(path: Path, is_ours: Callable[[Path], bool]) -> None:
    check_writable(path)
    with writing(path):
        target = real_path(path)
        if target.exists() and target.stat().st_size and not is_ours(target):
            raise InputError("files.foreign", path=str(path))


def check_distinct(outputs: Iterable[Path]) -> None:
    """Case is ignored, as it is by the usual file systems of Windows and macOS."""
    places = [(path, Path(str(real_path(path)).casefold())) for path in outputs]
    for (path, place), (_, other) in itertools.permutations(places, 2):
        if other.is_relative_to(place):
            raise InputError("files.would_overwrite", path=str(path))


def check_not_input(path: Path, source: str) -> None:
    """``source`` is a table as the user named it: a file, a folder or a glob."""
    from mlaudit.tables.parquet import parquet_files

    if any(same_file(path, file) for file in parquet_files(source) or [Path(source)]):
        raise InputError("files.would_overwrite", path=str(path))


def check_outside_input(path: Path, source: str) -> None:
    """A new file among the parts of a table would be read as one of them the next time."""
    pattern, target = real_path(source), real_path(path)
    if os.path.isfile(pattern):  # noqa: PTH113 (pathlib raises if the name is too long)
        return
    is_parquet = path.suffix.lower() in (".parquet", ".pq")
    for place in (target, *target.parents):
        if same_file(place, pattern) or (is_parquet and _matches(place, pattern)):
            raise InputError("files.inside_input", path=str(path), source=source)
        if place.name.startswith(("_", ".")) and "=" not in place.name:
            return  # readers of Parquet pass over such names


def _matches(path: Path, pattern: Path) -> bool:
    if "**" in pattern.parts:
        return fnmatch(path.as_posix(), pattern.as_posix().replace("**/", "*"))
    return path.match(str(pattern))


def same_file(first: Path, second: Path) -> bool:
    try:
        return real_path(first).samefile(real_path(second))
    except OSError:
        return False
