"""``audit.json``: strict JSON, in which an undefined number is null."""

from __future__ import annotations

import codecs
import dataclasses
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from mlaudit.audit.record import FORMAT, Breakdown, Part, Record
from mlaudit.core.records import Estimate, Finding, Source
from mlaudit.messages import InputError, catalog
from mlaudit.stats.results import Comparison


def to_plain(value: Any) -> Any:
    """Dicts, lists and scalars. Optional fields that hold nothing are left out."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, (str, int)):
        return value
    if isinstance(value, (list, tuple)):
        whole = bool(value) and type(value[0]) is int and set(map(type, value)) == {int}
        return list(value) if whole else [to_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        kind: type = type(value)
        return {
            name: to_plain(item)
            for name, unless_none, unless_empty in _fields(kind)
            if (item := getattr(value, name)) is not None or not unless_none
            if item or not unless_empty
        }
    return value


@cache
def _fields(kind: Any) -> list[tuple[str, bool, bool]]:
    """Each one's name, and whether it is left out when None, and when empty."""
    return [(f.name, f.default is None, "optional" in f.metadata) for f in dataclasses.fields(kind)]


def to_json(record: Record) -> str:
    return json.dumps(to_plain(record), ensure_ascii=False, allow_nan=False)


def read_record(path: Path) -> Record:
    try:
        plain = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError("audit.unreadable", path=str(path), cause=error.strerror) from None
    except (ValueError, RecursionError) as error:
        raise InputError("audit.not_an_audit", path=str(path), cause=str(error)) from None
    if not isinstance(plain, dict):
        raise InputError("audit.not_an_audit", path=str(path), cause="$")
    found = plain.get("format")
    if type(found) is int and found > FORMAT:
        raise InputError("audit.newer_format", path=str(path), found=found, known=FORMAT)

    import cattrs

    try:
        record: Record = _converter().structure(plain, Record)
    except cattrs.BaseValidationError as error:
        cause = cattrs.transform_error(error)[0]
        raise InputError("audit.not_an_audit", path=str(path), cause=cause) from None
    if fault := _inconsistency(record) or next(_impossible(record, "$", record), None):
        raise InputError("audit.not_an_audit", path=str(path), cause=fault)
    return record


def holds(path: Path, record: Record) -> bool:
    """Whether the file is a saved copy of ``record``."""
    try:
        return bool(to_plain(read_record(path)) == to_plain(record))
    except InputError:
        return False


@contextmanager
def errors_as_bad_input(*loaded_from: Path | None) -> Iterator[None]:
    """Loading cannot foresee every edit to a file, so a record that then fails is bad input."""
    try:
        yield
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:
        if not (files := [str(file) for file in loaded_from if file]):
            raise
        raise InputError("audit.not_an_audit", path=files, cause=repr(error)) from error


@cache
def _converter() -> Any:
    """It compiles a function for each class, which takes longer than reading most audits."""
    from cattrs.preconf.json import make_converter

    converter = make_converter()
    converter.register_structure_hook(float, _number)
    for kind in (bool, int, str):
        converter.register_structure_hook(kind, _exactly)
    one_by_one = converter.get_structure_hook(list[float])

    def numbers(values: Any, kind: type) -> Any:
        """A confusion matrix can have a million cells."""
        plain = type(values) is list and {*map(type, values)} <= {int, float}
        return values if plain and all(map(math.isfinite, values)) else one_by_one(values, kind)

    converter.register_structure_hook_func(lambda kind: kind == list[float], numbers)
    return converter


def _number(value: Any, _: type) -> Any:
    """Whole counts stay integers, so that a loaded audit saves to the same bytes."""
    if value is None:
        return math.nan
    if type(value) in (int, float) and math.isfinite(value):
        return value
    raise ValueError(value)


def _exactly(value: Any, kind: type) -> Any:
    """By default the text "false" would become True, and null the text "None"."""
    if type(value) is not kind:
        raise TypeError(value)
    return value


def _inconsistency(record: Record) -> str | None:
    """The path of a field that contradicts the rest of the record."""
    verdict, design, task = record.verdict, record.design, record.task
    working = {name: model for name, model in record.models.items() if model.status == "ok"}
    parts = dict.fromkeys(name for model in working.values() for name in model.parts)
    for name in (*verdict.ranking, *working):
        if name not in working:
            return f"$.models.{name}"
        found = working[name].parts
        for kind in parts:
            if kind not in found or verdict.metric not in found[kind].metrics:
                return f"$.models.{name}.{kind}"
    folded = {bool(part.folds) for model in working.values() for part in model.parts.values()}
    blocked = any(finding.severity == "blocking" for finding in record.findings)
    agrees = {
        "format": record.format == FORMAT,
        "verdict.ranking": sorted(verdict.ranking) == sorted(working),
        "verdict.best": verdict.ranking[:1] == [verdict.best],
        "design.splitter": (True in folded) == (design.splitter is not None),
        "design.holdout": (False in folded) == (design.holdout is not None),
        "comparisons": all(found.part in parts for found in record.comparisons),
        "verdict.basis": [*parts][:1] == [verdict.basis],
        "verdict.status": blocked == (verdict.status == "untrusted"),
        "verdict.tied": {*verdict.tied} <= {*working}
        and (verdict.status != "tie" or len(verdict.tied) > 1),
        "verdict.skilled": {*verdict.skilled} <= {*working},
        "task.classes": len(task.class_counts) == len(task.classes) >= 2,
        "samples": bool(record.samples) == (record.reference is not None)
        and all(each.models.keys() == working.keys() for each in record.samples),
        "run.level": 0.5 < record.run.level < 1,
    }
    return next((f"$.{path}" for path, sound in agrees.items() if not sound), None)


def _impossible(value: Any, path: str, record: Record) -> Iterator[str]:
    """The paths of whatever has the right types, but cannot have come from an audit."""
    if not _is_possible(value, record):
        yield path
    if dataclasses.is_dataclass(value):
        value = vars(value)
    elif isinstance(value, list) and value and not isinstance(value[0], int | float):
        value = dict(enumerate(value))
    for key, item in value.items() if isinstance(value, dict) else ():
        if not isinstance(item, str | int | float | None):
            yield from _impossible(item, f"{path}.{key}", record)


def _is_possible(value: Any, record: Record) -> bool:
    words = catalog("en")
    match value:
        case Estimate(method=method, reason=reason):
            explained = reason is None or f"reason.{reason}" in words
            ends = (value.low, value.high), value.one_sided or (value.low, value.high)
            outside = any(max(low - value.value, value.value - high) > 1e-9 for low, high in ends)
            return f"method.{method}" in words and explained and not outside
        case Comparison(method=method):
            return f"method.{method}" in words
        case Finding():
            try:
                return all(value.words(part).render("en") for part in ("title", "text", "remedy"))
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
                return False
        case Source(encoding=str(encoding)):
            try:
                return bool(codecs.lookup(encoding))
            except (LookupError, ValueError):
                return False
        case Part(label_counts=counts) if record.task.multilabel:
            whole = len(counts) == len(record.task.classes) and {*map(len, counts)} == {4}
            return whole and all(count >= 0 for row in counts for count in row)
        case Part(confusion=[], confusion_cells=cells, unanswered=unanswered):
            classes = len(record.task.classes)
            whole = len(value.per_class) == classes > 2 and len(unanswered) in (0, classes)
            inside = {
                (a, b) for a, b, n in cells if 0 <= a < classes and 0 <= b < classes and n > 0
            }
            counted = bool(cells or unanswered) and all(count >= 0 for count in unanswered)
            return whole and counted and len(inside) == len(cells)
        case Part(confusion=confusion, unanswered=unanswered):
            rows = [*confusion, *[unanswered] * bool(unanswered)]
            square = {len(confusion), *map(len, rows)} == {len(record.task.classes)}
            return (
                square
                and not value.confusion_cells
                and all(count >= 0 for row in rows for count in row)
            )
        case Breakdown(metric=metric, groups=groups):
            return all(metric in group.metrics for group in groups)
    return True
