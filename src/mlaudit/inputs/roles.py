"""Which column plays which role. Each is given by its name, or as the values themselves."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, Any

from mlaudit.core.options import Arguments, options_for
from mlaudit.inputs.frames import is_frame
from mlaudit.inputs.periods import parse_unit
from mlaudit.messages import InputError

if TYPE_CHECKING:
    from mlaudit.fitting.trained import Trained

MOST_MODELS = 200
_MOST_CROSSED_COLUMNS = 6
# An equals sign inside brackets, or after < or >, is part of a column's name: P(y=1), p>=0.5.
_NAME_AND_COLUMN = re.compile(
    r"(=?[^=(\[]+(?:[(\[][^)\]]*[)\]][^=(\[]*)*(?<![<>])|\[[^\]]*\][^=]*)=(.+)", re.S
)
_KINDS = ("predictions", "score", "low_score", "pred", "proba", "confidence")
_SCORES = ("predictions", "score", "low_score")
SINGLE_ROLES = ("fold", "repeat", "groups", "time", "weight", "count", "sample", "id")
_NO_COLUMNS = ("positive", "diagnose", "importance", "missing")


class Crossing(tuple[Any, ...]):
    """The values of the columns of an intersection. One of named columns is the text ``A+B``."""


class ColumnNames(list[str]):
    """Names of a model's columns, as opposed to values that happen to be text."""


@dataclass(frozen=True, kw_only=True)
class Roles:
    target: Any
    positive: Any = None
    labels: Any = None
    """The classes in order, which is also that of a matrix's columns unless those name theirs."""
    classes: tuple[Any, ...] = ()
    """The true classes of all shards, where a shard's own are not enough to read it."""
    groups: Any = None
    group_pattern: str | None = None
    weight: Any = None
    time: Any = None
    fold: Any = None
    repeat: Any = None
    id: Any = None
    """What tells the cases apart, where one may have several rows."""
    count: Any = None
    missing: str | None = None
    found: list[str] = field(default_factory=list)
    """The columns that were given a role because they evidently have it."""
    sample: Any = None
    period: str | None = None
    """The unit that ``time`` is cut into, for predictions made elsewhere."""
    reference: Any = None
    diagnose: bool = False
    by: dict[str, Any] = field(default_factory=dict)
    drop: list[str] = field(default_factory=list)
    allow: list[str] = field(default_factory=list)
    amounts: list[str] = field(default_factory=list)
    """The columns that a cost rule names. They keep any other role, such as being a feature."""
    outputs: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For predictions made elsewhere, each model's columns by the argument that gave them."""
    unnamed: list[str] = field(default_factory=list)
    """Those of the models that go by their column's name, or by none."""
    trained: dict[str, Trained] = field(default_factory=dict)
    """The models that have yet to predict. Each is among the ``outputs``, with no columns."""
    importance: bool = False

    @property
    def columns(self) -> dict[str, Any]:
        """Every column that has a value for each row, under the name that errors call it by."""
        columns = {"target": self.target}
        for model, kinds in self.outputs.items():
            columns |= {f"{kind}[{model}]": column for kind, column in kinds.items()}
        columns |= {role: getattr(self, role) for role in SINGLE_ROLES}
        columns |= {f"cost[{name}]": name for name in self.amounts}
        for name, column in self.by.items():
            columns |= {f"by[{own}]": part for own, part in parts_of(name, column).items()}
        return {what: column for what, column in columns.items() if column is not None}

    def score_of(self, model: str) -> Any:
        """The column that came as scores, whatever it may hold."""
        return next((c for kind, c in self.outputs[model].items() if kind in _SCORES), None)

    def score_column(self, model: str) -> str | None:
        """As a command would give it, or "" if it came as values."""
        if (column := self.score_of(model)) is None:
            return None
        names = names_in(column)
        return "" if not names else model if names == [model] else f"{model}={names[0]}"

    @property
    def has_samples(self) -> bool:
        return self.sample is not None or self.period is not None

    @property
    def named(self) -> list[str]:
        """The table's columns that are referred to."""
        return list(dict.fromkeys(n for column in self.columns.values() for n in names_in(column)))


def assign_roles(arguments: Arguments, has_table: bool = True) -> Roles:
    # Tables call their columns by text, also where pandas or ``no_header`` numbers them.
    options: dict[str, Any] = {
        name: str(value) if isinstance(value, Integral) and name not in _NO_COLUMNS else value
        for name, value in options_for(Roles, arguments).items()
    }
    options["by"] = _subgroup_columns(options.get("by"), has_table)
    for name in ("drop", "allow", "amounts"):
        given = options.get(name)
        given = () if given is None else [given] if isinstance(given, str) else given
        options[name] = list(map(str, given))
    if isinstance(options.get("labels"), str):
        options["labels"] = split_list(options["labels"])
    if "predictions" in arguments:
        _check_samples(options, has_table)
        options["trained"] = trained = _trained_models(arguments, has_table)
        options["outputs"], options["unnamed"] = _model_columns(arguments, has_table, trained)
        # A join has already made sure that no key appears twice.
        options["id"] = None if arguments["join"] is not None else options["id"]
        if _are_names(options["id"], has_table):
            options["id"] = ColumnNames(options["id"]) or None
        if options["missing"] not in (None, "drop"):
            raise InputError("scores.missing_choice", value=options["missing"])
        if options["count"] is not None and options["importance"]:
            raise InputError("counts.importance")
        options["diagnose"] = options["diagnose"] or bool(trained)
        if options["time"] is not None:
            options["period"] = parse_unit(options["period"])
    return Roles(**options)


def _check_samples(options: dict[str, Any], has_table: bool) -> None:
    given = {name for name, value in options.items() if value is not None and value is not False}
    sampled = bool(given & {"sample", "time"})
    if "period" in given and "time" not in given:
        raise InputError("samples.period_without_time")
    if sampled and given & {"fold", "repeat"}:
        raise InputError("samples.with_folds")
    if "reference" in given and not sampled:
        raise InputError("samples.reference_alone")
    if "diagnose" in given and not has_table:
        raise InputError("samples.diagnose_alone")


def names_in(column: Any) -> list[str]:
    """Empty for a column that came as values."""
    if isinstance(column, str):
        return [column]
    return column if isinstance(column, ColumnNames) else []


def parts_of(name: str, column: Any) -> dict[str, Any]:
    if isinstance(column, Crossing):
        return {f"{name}[{place}]": part for place, part in enumerate(column)}
    return {name: column}


def split_list(text: str) -> list[str]:
    """At commas, also as a Chinese keyboard types them."""
    return re.split("[,，]", text)


def split_model(text: str) -> tuple[str | None, str]:
    """``NAME=FILE`` in its parts. A path may have its own equals sign, as in ``run=3/m.pkl``."""
    found = None if os.path.isfile(os.path.expanduser(text)) else _NAME_AND_COLUMN.fullmatch(text)  # noqa: PTH111, PTH113
    return (found[1].strip(), found[2]) if found else (None, text)


def _subgroup_columns(by: Any, has_table: bool) -> dict[str, Any]:
    """``by`` may be one column, or a list, a mapping or a frame of them."""
    if is_frame(by):
        by = {name: by[name] for name in by.columns}
    if isinstance(by, Mapping):
        return {str(name): _crossed(values, has_table) for name, values in by.items()}
    if by is None or isinstance(by, str):
        return {} if by is None else {by: by}
    several = isinstance(by, list | tuple) and all(
        _is_column(item, has_table) or _crossed(item, has_table) is not item for item in by
    )
    columns: dict[str, Any] = {}
    for place, column in enumerate(by if several else [by], 1):
        column = _crossed(column, has_table) if several else column
        if isinstance(column, str):
            columns[column] = column
        else:
            parts = column if isinstance(column, Crossing) else [column]
            name = "+".join(
                p if isinstance(p, str) else str(getattr(p, "name", None) or "by") for p in parts
            )
            columns[f"{name} {place}" if name in columns else name] = column
    return columns


def _is_column(item: Any, has_table: bool) -> bool:
    return has_table if isinstance(item, str) else bool(getattr(item, "shape", ()))


def _crossed(item: Any, has_table: bool) -> Any:
    """A short tuple of columns as an intersection, and anything else as it is."""
    if not (isinstance(item, tuple) and 0 < len(item) <= _MOST_CROSSED_COLUMNS):
        return item
    if not all(_is_column(part, has_table) for part in item):
        return item
    return "+".join(item) if all(isinstance(part, str) for part in item) else Crossing(item)


def _trained_models(arguments: Arguments, has_table: bool) -> dict[str, Trained]:
    models = {}
    if arguments["fitted"] is not None:
        if not has_table:
            raise InputError("trained.needs_table")
        from mlaudit.inputs.trained import load_models

        models = load_models(arguments["fitted"])
    if arguments["importance"] and not models:
        raise InputError("trained.importance")
    return models


def _model_columns(
    arguments: Arguments, has_table: bool, trained: Collection[str]
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """Each model's columns by kind, and the models that the user gave no name."""
    models: dict[str, dict[str, Any]] = {}
    named = set(trained)
    for kind in _KINDS:
        for name, is_named, column in _by_model(kind, arguments[kind], has_table):
            if kind == "confidence":
                name = _confident_model(models, named, name, is_named)
            taken = {*models.setdefault(name, {})}
            if kind in taken or (kind == "low_score" and taken & {"score", "predictions"}):
                raise InputError("scores.name_twice", name=name)
            models[name][kind] = column
            named |= {name} if is_named else set()
    for name in trained:
        if models.setdefault(name, {}):
            raise InputError("trained.name_twice", name=name)
    if not models:
        raise InputError("scores.no_predictions")
    if len(models) > MOST_MODELS:
        raise InputError("scores.many_models", count=len(models), most=MOST_MODELS)
    return models, [name for name in models if name not in named]


def _confident_model(
    models: dict[str, dict[str, Any]], named: set[str], name: str, is_named: bool
) -> str:
    """The model whose predicted classes a confidence is about. A lone one needs no name."""
    deciding = [own for own, kinds in models.items() if kinds.keys() & {"pred", "predictions"}]
    if name not in models and len(deciding) == 1 and not (is_named and deciding[0] in named):
        name = name if is_named else deciding[0]
        models[name] = models.pop(deciding[0])
    if (kinds := {*models.get(name, ())}) == {"predictions"}:
        models[name] = {"pred": models[name]["predictions"]}
    elif "pred" not in kinds:
        raise InputError("scores.confidence_without_pred", name=name)
    elif kinds - {"pred", "confidence"}:
        raise InputError("scores.confidence_and_score", name=name)
    return name


def _are_names(items: Any, has_table: bool) -> bool:
    listed = has_table and isinstance(items, list | tuple)
    return listed and all(isinstance(item, str) for item in items)


def _by_model(kind: str, given: Any, has_table: bool) -> Iterator[tuple[str, bool, Any]]:
    """Each model's name, whether the user chose that, and its column."""

    def split(text: str) -> ColumnNames:
        return ColumnNames(split_list(text) if kind == "proba" else [text])

    if isinstance(given, Mapping):
        for name, column in given.items():
            if kind == "proba" and _are_names(column, has_table):
                column = ColumnNames(column)
            yield str(name), True, split(column) if isinstance(column, str) else column
    elif isinstance(given, str) or _are_names(given, has_table):
        for text in [given] if isinstance(given, str) else given:
            found = _NAME_AND_COLUMN.fullmatch(text)
            names = split(found[2] if found else text)
            default = names[0] if len(names) == 1 else "model"
            yield found[1].strip() if found else default, bool(found), names
    elif given is not None:
        name = getattr(given, "name", None)
        yield name if name and isinstance(name, str) else "model", False, given
