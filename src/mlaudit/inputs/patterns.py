"""Column lists with a star, such as ``p_*``, as the columns that they stand for."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

from mlaudit.inputs.roles import MOST_MODELS, ColumnNames, Roles, names_in
from mlaudit.messages import InputError

if TYPE_CHECKING:
    from mlaudit.tables.names import Header

_MATRICES = ("proba", "score", "predictions")


def expand_patterns(
    roles: Roles, header: Header, keys: Collection[str] = (), words: Collection[str] = ()
) -> Roles:
    """A pattern passes over the label, the key, and columns such as the fold and the weight.

    One for probabilities also passes over the columns of ``words``.
    """
    single = replace(roles, outputs={}, by={}).named
    for name in filter(header.is_pattern, single):
        header.find(name)  # Such a role has one column, so this says that there is none.
    taken = _columns(header, [*single, *keys])
    outputs: dict[str, dict[str, Any]] = {}
    for name, kind, columns in _outputs(roles, header, taken, {*words}):
        if outputs.setdefault(name, {}).setdefault(kind, columns) is not columns:
            raise InputError("scores.name_twice", name=name)
    outputs |= {name: {} for name in roles.trained}
    if len(outputs) > MOST_MODELS:
        raise InputError("scores.many_models", count=len(outputs), most=MOST_MODELS)
    named = roles.outputs.keys() - roles.unnamed
    roles = replace(roles, outputs=outputs, unnamed=[name for name in outputs if name not in named])
    taken |= _columns(header, replace(roles, by={}).named)
    by: dict[str, Any] = {}
    for name, column in roles.by.items():
        if isinstance(column, str) and header.is_pattern(column):
            parts = (_expand(header, part, taken) for part in column.split("+"))
            by |= {name: name for name in map("+".join, product(*parts))}
        else:
            by[name] = column
    return replace(roles, by=by)


def _outputs(
    roles: Roles, header: Header, taken: set[str], words: set[str]
) -> Iterator[tuple[str, str, Any]]:
    """Without a model's name, each column is a model, except that probabilities go together."""
    given = _columns(header, replace(roles, by={}).named)
    alone = "model" not in roles.outputs and sum("proba" in k for k in roles.outputs.values()) == 1
    for model, kinds in roles.outputs.items():
        for kind, column in kinds.items():
            names = names_in(column)
            if not any(map(header.is_pattern, names)):
                yield model, kind, column
            elif names == [model] and kind != "proba":
                for name in _expand(header, model, taken | given):
                    yield name, kind, ColumnNames([name])
            else:
                # In `p_*`, the predicted class `p_class` is no probability.
                classes = _columns(header, names_in(kinds.get("pred")))
                classes |= words if kind == "proba" else set()
                found = [own for name in names for own in _expand(header, name, taken | classes)]
                if len(found) > 1 and kind not in _MATRICES:
                    listed = {"pattern": names[0], "columns": found}
                    raise InputError("tables.pattern_for_one", name=model, **listed)
                name = "model" if names == [model] and alone else model
                yield name, kind, ColumnNames(dict.fromkeys(found))


def _expand(header: Header, name: str, taken: Collection[str]) -> list[str]:
    if not header.is_pattern(name):
        return [name]
    if found := [spelt for column, spelt in header.expand(name).items() if column not in taken]:
        return found
    raise header.unmatched(name)


def _columns(header: Header, names: Iterable[str]) -> set[str]:
    return {column for name in names for column in header.matches(name)}
