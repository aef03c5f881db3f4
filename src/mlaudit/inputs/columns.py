"""Which columns of ``audit_scores`` belong to which model, and what each one holds."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, Literal

import numpy as np

from mlaudit.core.arrays import as_array, as_scores, check_probabilities
from mlaudit.core.labels import default_positive, encode
from mlaudit.core.types import Floats, Label, Labels, Values
from mlaudit.inputs.rows import Rows, kept_classes
from mlaudit.messages import InputError

Kind = Literal["score", "pred", "proba", "any"]
KINDS: tuple[Kind, ...] = ("any", "score", "pred", "proba")
Request = dict[str, dict[Kind, Any]]
"""For each model, its columns' names or values."""

MOST_MODELS = 200
# An equals sign inside brackets, or after < or >, is part of a column's name: P(y=1), p>=0.5.
_NAMED = re.compile(
    r"(=?[^=(\[]+(?:[(\[][^)\]]*[)\]][^=(\[]*)*(?<![<>])|\[[^\]]*\][^=]*)=(.+)", re.S
)


@dataclass
class Answers:
    """One model's columns on one piece of the rows."""

    pred: Labels | None = None
    score: Floats | None = None
    """A vector, or a matrix with a column for each class."""
    proba: Floats | None = None
    headings: list[Any] | None = None
    """The names of a matrix's columns, if it has any."""
    columns: dict[Kind, str] = field(default_factory=dict)


def make_request(by_kind: dict[Kind, Any], has_table: bool) -> Request:
    request: Request = {}
    for kind, given in by_kind.items():
        for name, column in _entries(kind, given, has_table):
            if kind in request.setdefault(name, {}):
                raise InputError("scores.name_twice", name=name)
            request[name][kind] = column
    if not request:
        raise InputError("scores.no_predictions")
    if len(request) > MOST_MODELS:
        raise InputError("scores.many_models", count=len(request), most=MOST_MODELS)
    return request


def named_columns(request: Request) -> list[str]:
    return [
        name for model in request.values() for column in model.values() for name in _names(column)
    ]


def given_values(request: Request) -> dict[str, Any]:
    """The columns that came as values, under the names that errors call them by."""
    return {
        _what(name, kind): column
        for name, model in request.items()
        for kind, column in model.items()
        if not _names(column)
    }


def read_answers(sample: Rows, name: str, columns: dict[Kind, Any], positive: Any) -> Answers:
    answers = Answers()
    for kind, column in columns.items():
        names = _names(column)
        what = ", ".join(names) or _what(name, kind)
        table = sample.named_table(names[0], kind) if names else None
        if kind == "any" and table is not None:
            kind = "score" if table.types[table.column(what)] == "number" else "pred"
        elif kind == "any":
            kind = _recognise(as_array(column, what), sample.labels.classes, positive)
        answers.columns[kind] = what
        if kind == "pred":
            answers.pred = (
                table.labels(what, like=sample.labels.classes)
                if table is not None
                else kept_classes(encode(column, what), sample.row)
            )
            continue
        if table is not None:
            vectors = [table.numbers(each) for each in names]
            values = vectors[0] if len(names) == 1 else np.column_stack(vectors)
            headings = [table.column(each) for each in names]
        else:
            values = sample.kept(_as_floats(as_scores(column, what, columns_allowed=True), what))
            headings = list(getattr(column, "columns", ()))
        if values.ndim == 2 or kind == "proba":
            answers.headings = headings if any(isinstance(h, str) for h in headings) else None
        if kind == "proba":
            _check_probabilities(sample, values, what)
        setattr(answers, kind, values)
    return answers


def match_headings(headings: Sequence[Any], classes: Sequence[Label]) -> list[Label] | None:
    """The class of each column; ``p_cat`` and ``P(cat)`` name "cat". None if a class has none."""
    from mlaudit.core.text import match_label

    texts = [str(heading) for heading in headings]
    shared = [_shared_start(each) for each in (texts, [text[::-1] for text in texts])]
    start, end = (len(re.sub(r"[^\W_]*$", "", text)) for text in shared)  # up to a separator
    for head, tail in (0, 0), (start, end), (start, 0), (0, end), (len(shared[0]), end):
        stems = [text[head : len(text) - tail] for text in texts]
        found = [match_label(stem, classes) for stem in stems]
        if sorted(map(classes.index, (c for c in found if c is not None))) == [
            *range(len(classes))
        ]:
            return [
                _unseen_class(stem, classes) if label is None else label
                for label, stem in zip(found, stems, strict=True)
            ]
    return None


def _shared_start(texts: list[str]) -> str:
    alike = takewhile(lambda letters: len({*letters}) == 1, zip(*texts, strict=False))
    return "".join(letters[0] for letters in alike)


def _unseen_class(name: str, classes: Sequence[Label]) -> Label:
    return int(name) if not isinstance(classes[0], str) and re.fullmatch(r"-?\d+", name) else name


def _what(name: str, kind: str) -> str:
    return f"{'predictions' if kind == 'any' else kind}[{name}]"


def _names(column: Any) -> list[str]:
    return column.names if isinstance(column, _Named) else []


@dataclass(frozen=True)
class _Named:
    """Names of columns, as opposed to values that happen to be text."""

    names: list[str]


def _entries(kind: str, given: Any, table: bool) -> Iterator[tuple[str, Any]]:
    if given is None:
        return
    if isinstance(given, Mapping):
        for name, column in given.items():
            listed = table and kind == "proba" and _is_texts(column)
            named = _split(kind, column) if isinstance(column, str) else None
            yield str(name), named or (_Named(list(column)) if listed else column)
    elif isinstance(given, str) or (table and _is_texts(given)):
        for text in [given] if isinstance(given, str) else given:
            found = _NAMED.fullmatch(text)
            column = _split(kind, found[2] if found else text)
            default = column.names[0] if len(column.names) == 1 else "model"
            yield found[1].strip() if found else default, column
    else:
        name = getattr(given, "name", None)
        yield name if name and isinstance(name, str) else "model", given


def _is_texts(given: Any) -> bool:
    return isinstance(given, list | tuple) and all(isinstance(item, str) for item in given)


def _split(kind: str, text: str) -> _Named:
    return _Named(re.split("[,，]", text) if kind == "proba" else [text])


def _recognise(values: Values, classes: Sequence[Label], positive: Any) -> Kind:
    """Values given without a kind: classes if they can only be classes, and otherwise scores."""
    if values.ndim == 2:
        return "score"
    if values.dtype.kind not in "biuf":
        return "pred" if isinstance(values[0], str) else "score"
    if not classes or isinstance(classes[0], str):
        return "score"
    # Where 1 is positive, classes also serve as scores, and draw a finding of their own.
    if default_positive(classes) and positive in (None, 1):
        return "score"
    are_classes = np.isin(values, classes) if len(classes) <= 2 else values == np.round(values)
    return "pred" if are_classes.all() else "score"


def _as_floats(values: Values, what: str) -> Floats:
    if values.dtype.kind in "iu" and np.abs(values, dtype=float).max(initial=0) > 2**53:
        raise InputError("scores.huge_integers", what=what)
    return np.array(values, dtype=float)  # a copy, which later edits do not reach


def _check_probabilities(sample: Rows, values: Floats, what: str) -> None:
    try:
        check_probabilities(values, what)
    except InputError as error:
        found = error.message.values
        where = sample.where(what, found["position"])
        key = "scores.row_sum" if error.message.key.endswith("sums") else "scores.not_probability"
        raise InputError(key, where=where, value=found["value"]) from None
