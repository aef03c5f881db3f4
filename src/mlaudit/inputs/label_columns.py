"""Which columns are the labels of a multilabel task, and which of a model's goes with each."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

from mlaudit.core.options import Arguments
from mlaudit.core.records import Finding
from mlaudit.core.text import fold_text
from mlaudit.inputs.columns import shared_ends
from mlaudit.inputs.joins import key_names
from mlaudit.inputs.roles import names_in, split_list, split_model
from mlaudit.messages import InputError

if TYPE_CHECKING:
    from mlaudit.tables import Table

KINDS = ("predictions", "score", "proba", "pred")


def find_columns(
    table: Table, arguments: Arguments
) -> tuple[list[str], dict[str, dict[str, list[str]]]]:
    """The labels' columns, and each model's in the same order."""
    others = [*key_names(arguments), *(arguments[role] for role in ("groups", "weight", "fold"))]
    others += arguments["by"] if isinstance(arguments["by"], list | tuple) else [arguments["by"]]
    taken = {own for name in others for n in names_in(name) for own in table.header.behind(n)}
    labels = _expanded(table, label_names(arguments["label"]), taken)
    if all(arguments[kind] is None for kind in KINDS):
        return _shared_columns(table, labels, taken)
    if not labels:
        raise InputError("multilabel.labels_needed")
    columns: dict[str, dict[str, list[str]]] = {}
    for kind in KINDS:
        for model, names in _named_columns(table, arguments[kind]):
            if kind in columns.setdefault(model, {}):
                raise InputError("multilabel.name_twice", name=model, labels=labels)
            own = _expanded(table, names, taken | {*labels})
            for name in {*own} & {*labels}:
                raise InputError("scores.label_as_score", column=name)
            columns[model][kind] = [own[place] for place in column_order(model, own, labels)]
    return labels, columns


def unshared_labels(
    table: Table | None, roles: Mapping[str, str], arguments: Arguments
) -> list[Finding]:
    """The labels that some joined tables have and others lack."""
    if table is None or arguments["label"] is not None:
        return []
    given = {fold_text(name) for own in table.joined.values() for name in own}
    own = (n for n in table.frame.columns if n not in table.origins and n not in roles)
    given -= {*map(fold_text, key_names(arguments))}
    left = [name for name in own if fold_text(name) in given and _is_yes_or_no(table, name)]
    return [Finding("unshared_labels", "warning", left)] if left else []


def order_by_name(columns: Sequence[Any], labels: Sequence[Any]) -> list[int] | None:
    """The place of each label's column, as ``p_cat`` goes with ``y_cat``; None if one has none."""
    exact = [[*map(str, names)] for names in (columns, labels)]
    for own, wanted in exact, *product(_stems(columns), _stems(labels)):
        if {*wanted} <= {*own} and len({*wanted}) == len(wanted):
            place = {stem: at for at, stem in reversed([*enumerate(own)])}
            return [place[stem] for stem in wanted]
    return None


def column_order(model: str, columns: Sequence[Any], labels: Sequence[Any]) -> list[int]:
    """By name, or else in the order given, unless a column is named after another label."""
    if (order := order_by_name(columns, labels)) is not None:
        return order
    own, wanted = (_stems(names, whole_words=True)[-1] for names in (columns, labels))
    misplaced = {a for a, b in zip(own, wanted, strict=False) if a != b}.intersection(wanted)
    if len(columns) != len(labels) or misplaced:
        raise InputError("multilabel.columns", name=model, columns=columns, labels=labels)
    return list(range(len(labels)))


def label_names(label: Any) -> list[str]:
    """A list of values, as opposed to names, has repeats."""
    if isinstance(label, str):
        return [label]
    listed = isinstance(label, list | tuple) and are_names(label) and len({*label}) == len(label)
    return list(label) if listed else []


def are_names(given: Any) -> bool:
    if isinstance(given, Mapping):
        return any(map(are_names, given.values()))
    listed = isinstance(given, list | tuple) and all(isinstance(item, str) for item in given)
    return listed or isinstance(given, str)


def _shared_columns(
    table: Table, labels: list[str], taken: Collection[str]
) -> tuple[list[str], dict[str, dict[str, list[str]]]]:
    """Each joined table is a model, of the labels that all of them have."""
    files = {
        stem: {fold_text(n): at for n, at in own.items()} for stem, own in table.joined.items()
    }
    if not files:
        raise InputError("multilabel.no_predictions")
    main = [name for name in table.frame.columns if name not in table.origins and name not in taken]
    for stem, own in files.items():
        if lacking := [label for label in labels if fold_text(label) not in own]:
            raise InputError("multilabel.not_in_file", name=stem, labels=lacking)
    if not labels:
        labels = [name for name in main if all(fold_text(name) in own for own in files.values())]
    return labels, {
        stem: {"predictions": [own[fold_text(label)] for label in labels]}
        for stem, own in files.items()
    }


def _is_yes_or_no(table: Table, name: str) -> bool:
    return table.frame.get_column(name).n_unique() <= 2


def _named_columns(table: Table, given: Any) -> Iterator[tuple[str, list[str]]]:
    def split(names: Any) -> list[str]:
        if not are_names(names):
            raise InputError("multilabel.names_needed")
        if not isinstance(names, str):
            return list(names)
        return [names] if table.header.matches(names) else split_list(names)

    if isinstance(given, Mapping):
        yield from ((str(model), split(names)) for model, names in given.items())
    elif given is not None:
        parts = [
            split_model(text) for text in ([given] if isinstance(given, str) else split(given))
        ]
        yield from ((model, split(text)) for model, text in parts if model)
        if unnamed := [name for model, text in parts if not model for name in split(text)]:
            yield "model", unnamed


def _expanded(table: Table, names: Sequence[str], taken: Collection[str]) -> list[str]:
    """A pattern passes over the columns that have another role."""
    found = (
        own
        for name in names
        for own in ([name] if name in table.types else table.columns(name))
        if own not in taken or not table.header.is_pattern(name)
    )
    return list(dict.fromkeys(found))


def _stems(names: Sequence[Any], whole_words: bool = False) -> list[list[str]]:
    """The names in full, and without the start or the end that all share. The shortest are last."""
    texts = [re.sub(r"[_.-]", " ", fold_text(str(name))) for name in names]
    heads, tails = (
        sorted({0, len(re.sub(r"[a-z0-9]*$", "", shared)), 0 if whole_words else len(shared)})
        for shared in shared_ends(texts)
    )
    return [[text[head : len(text) - tail] for text in texts] for tail in tails for head in heads]
