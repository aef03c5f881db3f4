"""Reading the columns that have a role, for both audits and wherever the rows are."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mlaudit.core.arrays import as_scores, as_weights, check_aligned
from mlaudit.core.labels import drop_absent, encode
from mlaudit.core.predictions import Output
from mlaudit.core.records import Finding, Source
from mlaudit.core.types import Flags, Floats, Ints, Label, Labels, Values
from mlaudit.inputs.blanks import blank_values, cells_of, is_filled
from mlaudit.inputs.columns import spelt_labels
from mlaudit.inputs.frames import as_table
from mlaudit.inputs.other_columns import OtherColumn, read_other_columns
from mlaudit.inputs.outputs import keep_scored, read_outputs
from mlaudit.inputs.periods import read_days
from mlaudit.inputs.roles import SINGLE_ROLES, Roles, names_in, parts_of
from mlaudit.messages import InputError, Message

if TYPE_CHECKING:
    from mlaudit.fitting.trained import Trained
    from mlaudit.fitting.trained_features import Prepared
    from mlaudit.tables import Table

Key = tuple[str, str]
"""A role, and the subgroup column or model where there may be several."""
TARGET, GROUPS, FOLD = ("target", ""), ("groups", ""), ("fold", "")
SAMPLE, DAY = ("sample", ""), ("time", "")
REPEAT, CASE, COUNT = ("repeat", ""), ("id", ""), ("count", "")
MOST_CASES = 50_000_000
"""In a table of counts, whose rows are spelt out in memory."""


class ModelInputs(NamedTuple):
    """A shard's rows as each trained model reads them, and the means to ask it again."""

    row: Ints
    """Positions in the whole table."""
    features: dict[str, Prepared]
    answer: dict[str, Callable[[Any], Output]]


@dataclass
class Rows:
    """Those of a table, or of a shard of one, that have a target and a weight above zero.

    Samples also keep the rows whose outcome is not yet known, with the code -1.
    """

    name: str
    """data or test."""
    table: Table | None
    row: Ints | None = None
    """Positions among the rows as given; None when all of them are kept."""
    labels: dict[Key, Labels] = field(default_factory=dict)
    """The columns of classes and keys, each in a coding of its own."""
    columns: dict[Key, str] = field(default_factory=dict)
    """What to call each: the column's name, else the argument's."""
    weight: Floats | None = None
    count: Ints | None = None
    """How many cases each row stands for."""
    case: Ints | None = None
    """A hash of each row's ID."""
    once: Flags | None = None
    """One row of each case, where cases are repeated."""
    time: Values = None
    amounts: dict[str, Floats] = field(default_factory=dict)
    outputs: dict[str, Output] = field(default_factory=dict)
    """Each model's scores and probabilities, with a matrix's columns as they were given."""
    confidence: dict[str, Floats] = field(default_factory=dict)
    unscored: Counter[str | None] = field(default_factory=Counter)
    """How many cases were left out for lack of each model's score; under None, in all."""
    headings: dict[str, list[Any]] = field(default_factory=dict)
    """The names of those columns; None for each that has none."""
    breakdowns: dict[str, list[str]] = field(default_factory=dict)
    """The subgroup columns that each breakdown crosses."""
    others: dict[str, OtherColumn] = field(default_factory=dict)
    """The columns that have no role, if they were asked for."""
    trained: dict[str, Trained] = field(default_factory=dict)
    features: dict[str, Prepared] = field(default_factory=dict)
    """These rows as each of the ``trained`` models reads them."""
    source: Source | None = None

    def __len__(self) -> int:
        return len(self.labels[TARGET].codes)

    @property
    def position(self) -> Ints:
        return np.arange(len(self)) if self.row is None else self.row

    @property
    def given_rows(self) -> int:
        return len(self) if self.table is None else self.table.given_rows

    @property
    def findings(self) -> list[Finding]:
        return [] if self.table is None else self.table.findings

    def kept(self, values: Values) -> Values:
        """An array with an entry for every row as given, cut down to these rows."""
        return values if self.row is None else values[self.row]

    def keep(self, mask: Flags, cause: str) -> None:
        """Leave out the other rows. Of all columns, only these have been read by then."""
        if mask.all():
            return
        self.table = None if self.table is None else self.table.keep(mask, cause)
        self.row = np.flatnonzero(mask) if self.row is None else self.row[mask]
        self.weight = None if self.weight is None else self.weight[mask]
        self.count = None if self.count is None else self.count[mask]
        self.labels = {
            key: _without_absent(Labels(classes, codes[mask]))
            for key, (classes, codes) in self.labels.items()
        }

    def numbers_where(self, name: str, needed: Flags) -> Floats:
        """A table's column, with 0 for the rows that need no number."""
        values = np.zeros(len(needed))
        values[needed] = self.table_for(name, name).keep(needed, "blank").numbers(name)
        return values

    def table_for(self, column: str, what: str) -> Table:
        if self.table is None:
            raise InputError("rows.name_without_table", what=what, column=column)
        return self.table

    def where(self, column: str, index: Any = None) -> Message:
        """Words for a column, or for one cell of it, as the user would look it up."""
        if self.table is None:
            row = None if index is None else int(index if self.row is None else self.row[index])
            kind, source = "values", None
        else:
            place = self.table.locate(column, None if index is None else int(index))
            kind, source, column, row = "table", place["source"], place["column"], place["row"]
        key = f"rows.column_of_{kind}" if row is None else f"rows.cell_of_{kind}"
        return Message(key, source=source, column=column, row=row)


def read_rows(
    table: Table | None, roles: Roles, given: Any = None, like: Rows | None = None
) -> Rows:
    """``given`` is the user's own object, whose rows any values must pair up with.

    A test table is read ``like`` the training rows.
    """
    values = {what: column for what, column in roles.columns.items() if not names_in(column)}
    if given is None and table is not None:
        given = np.empty((table.given_rows, 0))
    check_aligned(**values, data=given)
    rows = Rows("data" if like is None else "test", table)
    for role in ("target", *SINGLE_ROLES):
        if (column := getattr(roles, role)) is not None:
            names = (rows.table_for(name, role).column(name) for name in names_in(column))
            rows.columns[role, ""] = ", ".join(names) or role

    classes = () if like is None else like.labels[TARGET].classes
    if isinstance(roles.target, str):
        _keep_labelled(rows, roles, classes)
    rows.row = None if rows.table is None else rows.table.positions
    if roles.count is not None:
        _keep_counted(rows, roles.count)
    if roles.weight is not None:
        _keep_weighted(rows, roles.weight)
    if roles.has_samples:
        rows.labels[TARGET] = _known_classes(rows, roles.target)
    else:
        rows.labels[TARGET] = _classes(rows, roles.target, "target", classes)
    classes = rows.labels[TARGET].classes
    classes = tuple(spelt_labels(roles.labels, classes) or roles.classes or classes)
    if roles.missing is not None:
        keep_scored(rows, roles, classes)

    if roles.id is not None:
        rows.case = _case_hashes(rows, roles.id)
    for key in GROUPS, FOLD, REPEAT, SAMPLE:
        if (column := getattr(roles, key[0])) is not None:
            rows.labels[key] = keys = _keys(rows, column, key[0])
            if keys.codes.min(initial=0) < 0:
                where = rows.where(rows.columns[key], keys.codes.argmin())
                raise InputError("rows.missing_key", where=where)
    if roles.group_pattern is not None:
        rows.labels[GROUPS] = _stems(rows, roles.group_pattern)
    for name, column in roles.by.items():
        parts = _subgroup_parts(rows, name, column)
        rows.breakdowns["+".join(parts) if isinstance(column, str) else name] = list(parts)
        rows.labels |= {("by", own): _keys(rows, part, "by") for own, part in parts.items()}
    if roles.period is not None:
        rows.labels[DAY] = _days(rows, roles.time)
    elif isinstance(roles.time, str):
        rows.time = rows.table_for(roles.time, "time").times(roles.time)
    elif roles.time is not None:
        rows.time = rows.kept(as_table(roles.time, "time").times("time"))
    rows.amounts = {name: _amounts(rows, name) for name in roles.amounts}
    read_outputs(rows, roles, classes)
    if rows.table is not None:
        known = like and like.source and {c.name: c.role for c in like.source.columns}
        rows.source = rows.table.record(known or column_roles(rows.table, roles))
        if roles.diagnose:
            taken = [
                c.name
                for c in rows.source.columns
                if c.role not in ("unused", "subgroup", "feature")
            ]
            rows.others = read_other_columns(rows.table, taken)
    return rows


def column_roles(table: Table, roles: Roles) -> dict[str, str]:
    """Each column's role, as the audit records it. Of two roles, the later one here counts."""

    def spelt(role: str, *columns: Any) -> dict[str, str]:
        return {table.column(name): role for column in columns for name in names_in(column)}

    if roles.outputs:
        named = [c for what, c in roles.columns.items() if what.startswith("by[") and names_in(c)]
        found = {part: "subgroup" for name in named for part in table.crossed_columns(name)}
    else:  # A subgroup column is still a feature.
        found = {name: "feature" for name, kind in table.types.items() if kind != "empty"}
        found |= {part: "unused" for name in roles.drop for part in table.columns(name)}
    found |= spelt("time", roles.time) | spelt("weight", roles.weight)
    found |= spelt("sample", roles.sample) | spelt("count", roles.count) | spelt("id", roles.id)
    found |= spelt("group", roles.groups) | spelt("target", roles.target)
    scores = spelt("score", *(c for kinds in roles.outputs.values() for c in kinds.values()))
    scores |= spelt("fold", roles.fold, roles.repeat)
    for name in scores.keys() & spelt("target", roles.target):
        raise InputError("scores.label_as_score", column=name)
    return found | scores


def _subgroup_parts(rows: Rows, name: str, column: Any) -> dict[str, Any]:
    parts: dict[str, Any] = {}
    for own, part in parts_of(name, column).items():
        if isinstance(part, str):
            parts |= {n: n for n in rows.table_for(part, f"by[{name}]").crossed_columns(part)}
        else:
            parts[own] = part
    return parts


def _keep_labelled(rows: Rows, roles: Roles, classes: tuple[Label, ...]) -> None:
    target = rows.columns[TARGET]
    table = rows.table_for(target, "target")
    if table.types[target] == "empty" and not roles.outputs:  # A shard may have no outcomes yet.
        raise InputError("tables.empty_column", source=table.name, column=target)
    # Whether NA is a class or a gap depends on what else is known of the classes.
    outputs = [column for kinds in roles.outputs.values() for column in kinds.values()]
    names = [table.column(name) for column in outputs for name in names_in(column)]
    hints = {*map(str, classes), str(roles.positive)}
    hints |= {*map(str, spelt_labels(roles.labels, ()) or ())}
    hints |= {str(label) for model in roles.trained.values() for label in model.classes or ()}
    for name in names:
        hints |= {*table.markers.get(name, ()), *re.split("[_ .()]", name)}
    scored = any({"score", "low_score"} & {*kinds} for kinds in roles.outputs.values())
    binary = scored or len(classes) == 2 or roles.positive is not None
    table = table.with_classes(target, hints, binary)
    if not roles.has_samples:
        rows.table = table.keep_labelled(target)
        return
    # A row that has no outcome yet still counts, if it was scored and has its place.
    needed = [*names, *(n for role in SINGLE_ROLES for n in names_in(getattr(roles, role)))]
    waiting = np.ones(len(table), bool)
    for name in needed:
        waiting &= is_filled(table, name)
    rows.table = table.keep(waiting | is_filled(table, target), "no_target")


def _known_classes(rows: Rows, column: Any) -> Labels:
    if isinstance(column, str):
        table = rows.table_for(column, "target")
        known = is_filled(table, column)
        own = replace(rows, table=table.keep(known, "no_target"))
    else:
        known = rows.kept(~blank_values(column).ravel())
        own = replace(rows, row=None)
        if rows.row is not None or not known.all():
            column = rows.kept(np.asarray(column, object).ravel())[known]
    labels = _classes(own, column, "target", ()) if known.any() else Labels((), np.empty(0, int))
    codes = np.full(len(known), -1, np.int16)
    codes[known] = labels.codes
    return Labels(labels.classes, codes)


def _days(rows: Rows, column: Any) -> Labels:
    if isinstance(column, str):
        days = read_days(rows.table_for(column, "time"), column)
    elif (days := read_days(as_table(column, "time", local_time="time"), "time")) is not None:
        days = Labels(days.classes, rows.kept(days.codes))
    if days is None:
        raise InputError("samples.not_dates", where=rows.where(rows.columns[DAY]))
    return days


def _keep_weighted(rows: Rows, column: Any) -> None:
    if isinstance(column, str):
        weight = rows.table_for(column, "weight").numbers(column)
        if weight.min(initial=0) < 0:
            at = (weight < 0).argmax()
            raise InputError("rows.negative_weight", where=rows.where(column, at), value=weight[at])
    else:
        weight = rows.kept(as_weights(column, "weight"))
    rows.weight = weight.copy()
    rows.keep(weight > 0, "zero_weight")


def _keep_counted(rows: Rows, column: Any) -> None:
    if isinstance(column, str):
        count = rows.table_for(column, "count").numbers(column)
    else:
        count = rows.kept(as_scores(column, "count"))
    if (odd := (count < 0) | (count % 1 != 0)).any():
        key = "counts.negative" if count[at := odd.argmax()] < 0 else "counts.fraction"
        name = rows.columns[COUNT]
        raise InputError(key, where=rows.where(name, at), value=count[at], column=name)
    rows.count = np.minimum(count.astype(float), 2 * MOST_CASES).astype(np.int64)
    rows.keep(count > 0, "zero_count")


def _case_hashes(rows: Rows, column: Any) -> Ints:
    """Far quicker than codes for millions of keys, and alike in every shard."""
    import polars as pl

    if names := names_in(column):
        columns = [cells_of(rows.table_for(name, "id"), name) for name in names]
    else:
        columns = [cells_of(as_table(column, "id"), "id").gather(rows.position)]
    for cells in (cells for cells in columns if cells.null_count()):
        raise InputError(
            "rows.missing_key", where=rows.where(cells.name, cells.is_null().arg_max())
        )
    plain = {
        str(place): cells.cast(
            pl.Int64 if cells.dtype.is_integer() else pl.String, wrap_numerical=True
        )
        for place, cells in enumerate(columns)
    }
    return pl.DataFrame(plain).hash_rows().to_numpy()


def _amounts(rows: Rows, name: str) -> Floats:
    """A row whose outcome is not yet known costs nothing so far, and may lack its amount."""
    if rows.table is None:
        raise InputError("rows.amount_without_table", column=name)
    amounts = rows.numbers_where(name, rows.labels[TARGET].codes >= 0)
    if amounts.min(initial=0) < 0:
        at = (amounts < 0).argmax()
        raise InputError("rows.negative_amount", where=rows.where(name, at), value=amounts[at])
    return amounts


def _classes(rows: Rows, column: Any, what: str, like: tuple[Label, ...]) -> Labels:
    if names := names_in(column):
        return rows.table_for(names[0], what).labels(names[0], like=like)
    classes, codes = labels = encode(column, what)
    return labels if rows.row is None else _without_absent(Labels(classes, codes[rows.row]))


def _without_absent(labels: Labels) -> Labels:
    """A class that only the rows left out have is no class at all."""
    known = labels.codes >= 0
    if not known.any():
        return Labels((), labels.codes)
    present, codes = drop_absent(Labels(labels.classes, labels.codes[known])), labels.codes.copy()
    codes[known] = present.codes
    return Labels(present.classes, codes)


def _keys(rows: Rows, column: Any, what: str) -> Labels:
    """A column of any type as codes, with -1 for missing."""
    if isinstance(column, str):
        return rows.table_for(column, what).keys(column)
    keys = as_table(column, what).keys(what)
    return Labels(keys.classes, rows.kept(keys.codes))


def _stems(rows: Rows, pattern: str) -> Labels:
    """Each group cut down to the pattern's first capture, or to its whole match."""
    if (group := rows.labels.get(GROUPS)) is None:
        raise InputError("rows.pattern_without_groups")
    try:
        search = re.compile(pattern).search
    except re.error as error:
        raise InputError("rows.bad_pattern", pattern=pattern, cause=error.msg) from None
    stems: dict[str, int] = {}
    codes = np.empty(len(group.classes), dtype=np.intp)
    for code, value in enumerate(group.classes):
        match = search(str(value))
        stem = match and match[1 if match.re.groups else 0]
        if not stem:
            where = rows.where(rows.columns[GROUPS], (group.codes == code).argmax())
            raise InputError("rows.pattern_misses", where=where, pattern=pattern, value=value)
        codes[code] = stems.setdefault(stem, len(stems))
    return Labels(tuple(stems), codes[group.codes])
