"""What both audits are told about each row: its class, weight, group and subgroups.

Each of these is a column's name or the values themselves.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from mlaudit.core.arrays import as_weights, check_aligned
from mlaudit.core.labels import drop_absent, encode
from mlaudit.core.types import Floats, Ints, Label, Labels, Values
from mlaudit.inputs.frames import as_table, is_frame
from mlaudit.messages import InputError, Message

if TYPE_CHECKING:
    from mlaudit.tables import Table

_ROLES = {"target": "target", "groups": "group", "weight": "weight"}


@dataclass(frozen=True)
class Rows:
    """The rows that take part: those with a target and a weight above zero."""

    table: Table | None
    labels: Labels
    row: Ints | None
    """Positions among the rows as given; None when all of them are kept."""
    weight: Floats | None = None
    group: Labels | None = None
    by: dict[str, Labels] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    """The role of each of the table's columns that was referred to."""
    names: dict[str, str] = field(default_factory=dict)
    """What to call the target, group and weight: the column's name, else the keyword's."""

    def __len__(self) -> int:
        return len(self.labels.codes)

    def kept(self, values: Values) -> Values:
        """An array with an entry for every row as given, cut down to the rows that take part."""
        return values if self.row is None else values[self.row]

    def named_table(self, column: str, what: str) -> Table:
        """The table, which there must be for ``what`` to be given as a column's name."""
        return _table_for(self.table, column, what)

    def keys(self, column: Any, what: str) -> Labels:
        """A column or values of any type as codes, with -1 for missing."""
        if isinstance(column, str):
            return self.named_table(column, what).keys(column)
        return _take(as_table(column, what).keys(what), self.row)

    def complete_keys(self, column: Any, what: str) -> Labels:
        """Like ``keys``, where every row needs a value."""
        keys = self.keys(column, what)
        if keys.codes.min(initial=0) < 0:
            name = column if isinstance(column, str) else what
            raise InputError("rows.missing_key", where=self.where(name, keys.codes.argmin()))
        return keys

    def row_number(self, index: Any) -> int:
        """As the user would look it up: a file's row number, or an array's position."""
        if self.table is not None:
            return self.table.row_number(int(index))
        return int(index if self.row is None else self.row[index])

    def where(self, column: str, index: Any = None) -> Message:
        """Words for a column, or for one cell of it."""
        kind = "values" if self.table is None else "table"
        source = None if self.table is None else self.table.name
        if index is None:
            return Message(f"rows.column_of_{kind}", source=source, column=column)
        row = self.row_number(index)
        return Message(f"rows.cell_of_{kind}", source=source, column=column, row=row)


def subgroup_columns(by: Any, has_table: bool = True) -> dict[str, Any]:
    """``by`` as name to column. It may be one column, or a list, a mapping or a frame of them."""
    if is_frame(by):
        by = {name: by[name] for name in by.columns}
    if isinstance(by, Mapping):
        return {str(name): values for name, values in by.items()}
    if by is None or isinstance(by, str):
        return {} if by is None else {by: by}
    several = isinstance(by, list | tuple) and all(
        has_table if isinstance(item, str) else getattr(item, "shape", ()) for item in by
    )
    columns: dict[str, Any] = {}
    for place, column in enumerate(by if several else [by], 1):
        if isinstance(column, str):
            columns[column] = column
        else:
            name = str(getattr(column, "name", None) or "by")
            columns[f"{name} {place}" if name in columns else name] = column
    return columns


def column_names(*columns: Any) -> list[str]:
    """Those of the arguments that name a column."""
    return [column for column in columns if isinstance(column, str)]


def gather(
    table: Table | None,
    target: Any,
    *,
    groups: Any = None,
    group_pattern: str | None = None,
    weight: Any = None,
    by: Any = (),
    like: Sequence[Label] = (),
    positive: Any = None,
    predicted: Collection[str] = (),
    binary: bool = False,
    aligned: Mapping[str, Any] | None = None,
) -> Rows:
    """Read the rows' facts. ``aligned`` holds other inputs that must pair up with them.

    ``like``, ``positive``, the ``predicted`` words and ``binary`` tell whether NA is a class.
    """
    by = subgroup_columns(by, table is not None)
    given = {"target": target, "groups": groups, "weight": weight}
    given = {what: column for what, column in given.items() if column is not None}
    columns = given | {f"by[{name}]": column for name, column in by.items()}
    values = {what: column for what, column in columns.items() if not isinstance(column, str)}
    if table is not None:
        values["data"] = np.empty((len(table) + sum(table.left_out.values()), 0))
    check_aligned(**{**values, **(aligned or {})})
    spelt = {
        what: _table_for(table, column, what).column(column)
        for what, column in columns.items()
        if isinstance(column, str)
    }
    names = {what: spelt.get(what, what) for what in given}
    # A column with two parts to play is recorded under the first.
    roles = {name: _ROLES.get(what, "subgroup") for what, name in reversed(spelt.items())}

    if table is not None and isinstance(target, str):
        hints = {*map(str, like), str(positive), *predicted}
        binary = binary or len(like) == 2 or positive is not None
        table = table.with_classes(target, hints, binary).keep_labelled(target)
    row = None if table is None else table.positions
    weights = None if weight is None else _weights(table, weight, row)
    if weights is not None and not weights.all():
        counted = weights > 0
        table = None if table is None else table.keep(counted, "zero_weight")
        row = np.flatnonzero(counted) if row is None else row[counted]
        weights = weights[counted]
    if table is not None and isinstance(target, str):
        labels = table.labels(target, like=like)
    else:
        labels = kept_classes(encode(target, "target"), row)

    sample = Rows(table, labels, row)
    group = None if groups is None else sample.complete_keys(groups, "groups")
    if group_pattern is not None:
        group = _stems(sample, group, group_pattern, names.get("groups", ""))
    subgroups = {
        spelt.get(f"by[{name}]", name): sample.keys(column, "by") for name, column in by.items()
    }
    return Rows(table, labels, row, weights, group, subgroups, roles, names)


def _table_for(table: Table | None, column: str, what: str) -> Table:
    if table is None:
        raise InputError("rows.name_without_table", what=what, column=column)
    return table


def _take(labels: Labels, row: Ints | None) -> Labels:
    return labels if row is None else Labels(labels.classes, labels.codes[row])


def kept_classes(labels: Labels, row: Ints | None) -> Labels:
    """A class that only the rows left out have is no class at all."""
    if row is None:
        return labels
    return drop_absent(_take(labels, row)) if len(row) else Labels((), labels.codes[:0])


def _weights(table: Table | None, weight: Any, row: Ints | None) -> Floats:
    if isinstance(weight, str):
        table = _table_for(table, weight, "weight")
        weights = np.asarray(table.numbers(weight), dtype=float)
        if weights.min(initial=0) < 0:
            at = int((weights < 0).argmax())
            where = Rows(table, Labels((), np.empty(0, int)), row).where(weight, at)
            raise InputError("rows.negative_weight", where=where, value=weights[at])
        return weights
    weights = as_weights(weight, "weight")
    return weights.copy() if row is None else weights[row]


def _stems(sample: Rows, group: Labels | None, pattern: str, column: str) -> Labels:
    """Each value cut down to the pattern's first capture, or to its whole match."""
    if group is None:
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
            where = sample.where(column, (group.codes == code).argmax())
            raise InputError("rows.pattern_misses", where=where, pattern=pattern, value=value)
        codes[code] = stems.setdefault(stem, len(stems))
    return Labels(tuple(stems), codes[group.codes])
