"""Predicted classes, among which a blank, a refusal or a made-up label is a wrong answer."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mlaudit.core.arrays import is_missing
from mlaudit.core.labels import encode, sort_values
from mlaudit.core.records import Finding, Task
from mlaudit.core.text import NO_AND_YES, fold_text
from mlaudit.core.types import Flags, Label, Labels
from mlaudit.inputs.blanks import cells_of
from mlaudit.inputs.roles import names_in
from mlaudit.messages import InputError

if TYPE_CHECKING:
    from mlaudit.inputs.rows import Rows
    from mlaudit.tables import Table

# Free text may name a person, so an audit keeps only a few stock phrases.
_MOST_QUOTED, _FEWEST_ROWS_TO_QUOTE, _LONGEST_QUOTED = 3, 5, 30
_PERSONAL = re.compile(r"@|\d\D?\d\D?\d\D?\d")


def read_answers(rows: Rows, column: Any, what: str, classes: Sequence[Label]) -> Labels:
    """Each answer as it was written, with the code -1 for a blank."""
    if names := names_in(column):
        return _from_table(rows.table_for(names[0], what), names[0], classes)
    try:
        answers = encode(column, what)
    except InputError as error:
        key, found = error.message.key, error.message.values
        few_fractions = key == "values.continuous" and 2 * found["count"] < len(column)
        if not (few_fractions or key.startswith(("values.missing", "values.mixed"))):
            raise
        answers = _from_objects(column)
    blank = [value for value in answers.classes if isinstance(value, str) and not value.strip()]
    return _without(Labels(answers.classes, rows.kept(answers.codes)), blank)


def are_answered(answers: Labels, classes: Sequence[Label]) -> Flags:
    meant = meanings(answers.classes, classes, typed=True)
    return np.array([*(value in meant for value in answers.classes), False])[answers.codes]


def meanings(answers: Iterable[Any], classes: Sequence[Label], typed: bool) -> dict[Any, Label]:
    """The class of each answer that can mean only one: "Cat." does, beside "cat" and "dog".

    A table's cells were ``typed`` in, so "1" is 1. Bare values have types of their own.
    """
    own = {label: label for label in classes}
    answers = [answer for answer in answers if answer is not None]
    meant = {answer: own[answer] for answer in answers if answer in own}
    if others := [answer for answer in answers if answer not in own]:
        from mlaudit.tables.spellings import match_spellings

        spelt = own | match_spellings(map(str, others), classes)
        worded = _in_other_words(classes)
        for answer in others:
            label = spelt.get(str(answer), worded.get(_as_word(answer)))
            if label is not None and (typed or isinstance(answer, str) == isinstance(label, str)):
                meant[answer] = label
    return meant


def _in_other_words(classes: Sequence[Label]) -> dict[str, Label]:
    """If the classes are no and yes, the one that each word for those means."""
    own = {_as_word(label): label for label in classes} if len(classes) == 2 else {}
    for no, yes in NO_AND_YES:
        if own.keys() == {no, yes}:
            return {a: own[b] for pair in NO_AND_YES for a, b in zip(pair, (no, yes), strict=True)}
    return {}


def _as_word(label: Label) -> str:
    """Without case, quotes or a final full stop. True is a word, and 1 is not."""
    return fold_text(str(label)).strip("'\".。")


def other_coding(said: Counter[Any], meant: dict[Any, Label], task: Task) -> Label | None:
    """An answer that shows the classes to be written in another way, rather than missed."""
    # Where "no" is the positive class, True may say yes or may flag the row.
    flags = [answer for answer in (True, False) if isinstance(meant.get(answer), str)]
    if flags and task.positive == _in_other_words(task.classes).get("no", ""):
        return flags[0]
    if not (strays := _strays(said, meant)):
        return None
    true = {c: rows for c, rows in zip(task.classes, task.class_counts, strict=True) if rows}
    never = true.keys() - meant.values()
    commonest, rows = strays.most_common(1)[0]
    # A stock refusal may outnumber the answers, but cannot stand for all of the classes.
    if strays.total() > sum(said[a] for a in meant) and (never or len(strays) >= len(true)):
        return commonest
    answers = {*meant.values(), *strays}
    if not never:
        return None
    two = len(task.classes) == len(answers) == 2
    if any(isinstance(answer, str) for answer in answers):  # "not spam" in the place of "ham"
        return commonest if two and 2 * rows >= true[never.pop()] else None
    shifted = any({answer + step for answer in answers} <= {*task.classes} for step in (1, -1))  # type: ignore[operator]
    return commonest if two or shifted else None


def unanswered(name: str, said: Counter[Any], meant: dict[Any, Label]) -> list[Finding]:
    """The finding about blank and invented answers, to which a check later adds the accuracy."""
    strays = _strays(said, meant)
    blank = said.total() - sum(said[answer] for answer in (*meant, *strays))
    if not blank and not strays.total():
        return []
    examples = [
        answer
        for answer, rows in strays.most_common(_MOST_QUOTED)
        if rows >= _FEWEST_ROWS_TO_QUOTE
        and len(str(answer)) <= _LONGEST_QUOTED
        and not _PERSONAL.search(str(answer))
    ]
    evidence = {"rows": said.total(), "blank": blank, "invented": strays.total()}
    variant = "quoted" if examples else None if strays.total() else "blank"
    return [Finding("unanswered", "warning", [], [name], evidence | {"answers": examples}, variant)]


def _strays(said: Counter[Any], meant: dict[Any, Label]) -> Counter[Label]:
    """The answers that are neither a class nor a blank, in an order that no sharding changes."""
    if not (others := said.keys() - meant.keys() - {None}):
        return Counter()
    from mlaudit.tables.words import MISSING, SPREADSHEET_ERRORS

    return Counter({a: said[a] for a in sort_values(others - {*MISSING, *SPREADSHEET_ERRORS})})


def _from_table(table: Table, name: str, classes: Sequence[Label]) -> Labels:
    from mlaudit.tables.classes import as_codes, fractions

    name = table.column(name)
    measured = fractions(table.frame.get_column(name).drop_nulls())
    if measured is not None and measured.mean() > 0.5:
        # This refuses scores, and lets through classes such as sections 1.1 and 1.10.
        return table.labels(name, like=classes)
    return as_codes(cells_of(table, name, verbatim=True))


def _from_objects(values: Any) -> Labels:
    cells = values.tolist() if hasattr(values, "tolist") else values
    index: dict[Any, int] = {}
    codes = [
        -1 if is_missing(cell) else index.setdefault(cell, len(index))
        for cell in np.array(list(cells), object).ravel()
    ]
    plain = (cell.item() if isinstance(cell, np.generic) else cell for cell in index)
    return Labels(tuple(c if isinstance(c, Label) else str(c) for c in plain), np.array(codes))


def _without(answers: Labels, blank: list[str]) -> Labels:
    if not blank:
        return answers
    codes = [-1 if value in blank else code for code, value in enumerate(answers.classes)]
    return Labels(answers.classes, np.array([*codes, -1])[answers.codes])
