"""The ``data`` and ``test`` of ``audit_models``, read into rows that models can be fitted on."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mlaudit.core.arrays import as_array, comes_from
from mlaudit.core.predictions import Predictions
from mlaudit.core.records import Finding, Source
from mlaudit.core.types import Ints, Values
from mlaudit.execution.cross_validation import Views
from mlaudit.fitting.dataset import Dataset, take_rows
from mlaudit.fitting.layout import Layout, as_frame, as_matrix, convert, form_of, is_records
from mlaudit.inputs.encodings import Codebook, make_codebook, take_census
from mlaudit.inputs.frames import as_table
from mlaudit.inputs.rows import Rows, column_names, gather, subgroup_columns
from mlaudit.messages import InputError

if TYPE_CHECKING:
    from mlaudit.tables import Table


@dataclass(frozen=True)
class Roles:
    """The columns, or values, that are not features."""

    target: Any
    groups: Any = None
    group_pattern: str | None = None
    time: Any = None
    weight: Any = None
    by: Any = ()
    drop: Sequence[Any] = ()


@dataclass(frozen=True)
class Inputs:
    views: Views
    layouts: tuple[Layout, Layout]
    """How new rows are put into the form of the given and of the typed view."""
    table: Table | None
    """The training table, with all its columns."""
    rows: Predictions
    """The training table's rows, then the test table's."""
    codebook: Codebook
    names: dict[str, str]
    """What to call the groups, time and weight."""
    sources: list[Source]
    findings: list[Finding]

    def without(self, identifiers: list[str]) -> Inputs:
        """Take columns away from the built-in preprocessing. The user's own code keeps them."""
        given, typed = self.layouts
        data = self.views.typed.without(identifiers)
        assert self.table is not None
        data = replace(data, levels=_count_levels(self.table, data.columns))
        typed = Layout("polars", data.columns, self.table.schema.select(data.columns))
        sources = [
            replace(
                s,
                columns=[replace(c, role="id") if c.name in identifiers else c for c in s.columns],
            )
            for s in self.sources
        ]
        views = Views(self.views.given, data)
        return replace(self, views=views, layouts=(given, typed), sources=sources)

    def grouped(self, group: Ints) -> Inputs:
        given, typed = self.views.given, replace(self.views.typed, group=group)
        views = Views(typed if given is self.views.typed else replace(given, group=group), typed)
        return replace(self, views=views, rows=replace(self.rows, group=group))


@dataclass(frozen=True)
class _Part:
    """One of the two tables."""

    given: Any
    """The user's own object or a Parquet file's columns; None for a file that has no types."""
    table: Table | None
    """None for a matrix of numbers."""
    sample: Rows
    roles: Roles

    @property
    def given_rows(self) -> int:
        if self.given is not None:
            return int(self.given.shape[0])
        assert self.table is not None
        return len(self.table) + sum(self.table.left_out.values())

    @property
    def position(self) -> Ints:
        return np.arange(len(self.sample)) if self.sample.row is None else self.sample.row

    def times(self) -> Values:
        if isinstance(self.roles.time, str):
            return self.sample.named_table(self.roles.time, "time").times(self.roles.time)
        return self.sample.kept(as_table(self.roles.time, "time").times("time"))

    def features(self, layout: Layout) -> Any:
        """A copy, which later edits to the user's own object do not reach."""
        if layout.typed:
            assert self.table is not None
            rows = layout.from_table(self.table)
            # A polars frame may be a view of the user's NumPy array.
            return (
                take_rows(rows, np.arange(len(rows))) if form_of(self.given) == "polars" else rows
            )
        if self.given is None:
            assert self.table is not None
            if layout.columns is None:
                return layout.arrange(self.table.frame)
            return layout.from_frame(self.table.stored[self.position], self.table)
        rows = take_rows(self.given, self.position)
        return (
            layout.arrange(rows) if layout.columns is None else layout.from_frame(rows, self.table)
        )


def read_inputs(
    data: Any, test: Any, roles: Roles, positive: Any, *, as_given: bool, **reading: Any
) -> Inputs:
    """``as_given`` says that the user's own code will read the rows.

    ``reading`` holds the keywords of ``read_table``.
    """
    parts = [first := _read(data, "data", roles, None, positive, as_given, reading)]
    if test is not None:
        test, test_roles = _test_roles(test, roles)
        parts.append(_read(test, "test", test_roles, first, positive, as_given, reading))
    codebook = make_codebook([take_census(part.sample) for part in parts], positive)
    rows = _concatenate([codebook.code(part.sample) for part in parts], parts)
    role_of = _column_roles(first)
    features = [name for name, role in role_of.items() if role == "feature"]
    given, typed = _layouts(first, role_of)
    time, labels = _time_ranks(parts), _own_labels(first, rows.truth, codebook)
    levels = 0 if first.table is None else _count_levels(first.table, features)

    def dataset(layout: Layout) -> Dataset:
        own, *outside = (part.features(layout) for part in parts)
        if outside and outside[0].shape[1:] != own.shape[1:]:
            raise InputError("model.test_shape", shape=str(outside[0].shape), own=str(own.shape))
        as_series = isinstance(roles.target, str) or comes_from("pandas", roles.target, "Series")
        return Dataset(
            own,
            outside[0] if outside else None,
            rows.truth,
            codebook.task.classes,
            labels,
            first.position,
            first.given_rows,
            rows.weight,
            rows.group,
            time,
            {n: c.kind for n, c in layout.like.columns.items()}
            if layout.like and layout.typed
            else None,
            levels,
            target_as_series=as_series and layout.form == "pandas",
        )

    typed_view = dataset(typed)
    own_view = dataset(given) if as_given and given is not typed else typed_view
    names = dict(first.sample.names)
    if roles.time is not None:
        names["time"] = next((name for name, role in role_of.items() if role == "time"), "time")
    tables = [part.sample.table for part in parts if part.sample.table is not None]
    return Inputs(
        Views(own_view, typed_view),
        (given, typed),
        first.table,
        rows,
        codebook,
        names,
        [table.record({n: r for n, r in role_of.items() if r != "empty"}) for table in tables],
        [*(finding for table in tables for finding in table.findings), *codebook.findings],
    )


def _read(
    data: Any,
    what: str,
    roles: Roles,
    first: _Part | None,
    positive: Any,
    as_given: bool,
    reading: Any,
) -> _Part:
    named = column_names(
        roles.target, roles.groups, roles.time, roles.weight, *subgroup_columns(roles.by).values()
    )
    like = None if first is None or first.table is None else first.table.schema
    given = table = None
    if isinstance(data, str | os.PathLike):
        from mlaudit.tables import read_table

        table = read_table(data, named=named, like=like, **reading)
        if as_given and table.origin.format == "parquet":
            given = _own_types(data, table)
    elif hasattr(type(data), "columns") or is_records(data):
        from mlaudit.tables import from_frame

        given = data.collect() if comes_from("polars", data, "LazyFrame") else as_frame(data)
        table = from_frame(given, name=what, named=named, like=like)
        given = given if form_of(given) in ("pandas", "polars") and not is_records(data) else None
    else:
        given = as_matrix(data)
        if not given.shape or 0 in given.shape:
            raise InputError("model.not_rows", what=what, type=type(data).__name__)
    time = None if isinstance(roles.time, str) else roles.time
    sample = gather(
        table,
        roles.target,
        groups=roles.groups,
        group_pattern=roles.group_pattern,
        weight=roles.weight,
        by=roles.by,
        like=() if first is None else first.sample.labels.classes,
        positive=positive,
        aligned={"time": time} | ({} if given is None else {"data": given}),
    )
    table = sample.table
    if table is None and (like is not None or not _is_numeric(given)):
        from mlaudit.tables import from_frame

        kept = given if sample.row is None else take_rows(given, sample.row)
        table = from_frame(as_frame(kept), name=what, like=like)
    return _Part(given, table, sample, roles)


def _own_types(path: Any, table: Table) -> Any:
    """A Parquet file's columns as the user would load them, categories and their order included."""
    if not find_spec("pandas"):
        return table.stored
    if not (find_spec("pyarrow") and (path := Path(path).expanduser()).is_file()):
        return convert(table.stored, "pandas")
    import pandas

    frame = pandas.read_parquet(path)
    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    whole = {*table.stored.columns} <= {*frame.columns}
    return frame[table.stored.columns] if whole else convert(table.stored, "pandas")


def _is_numeric(matrix: Any) -> bool:
    return form_of(matrix) == "sparse" or np.asarray(matrix).dtype.kind in "biuf"


def _test_roles(test: Any, roles: Roles) -> tuple[Any, Roles]:
    """Groups and times given as values belong to the training rows, and shape only the folds."""
    if isinstance(test, tuple) and len(test) == 2:
        test, roles = test[0], replace(roles, target=test[1])
    elif not isinstance(roles.target, str):
        raise InputError("model.test_without_target")
    per_row = [roles.weight, *subgroup_columns(roles.by).values()]
    if not all(column is None or isinstance(column, str) for column in per_row):
        raise InputError("model.test_with_values")
    if not isinstance(roles.groups, str):
        roles = replace(roles, groups=None, group_pattern=None)
    return test, roles if isinstance(roles.time, str) else replace(roles, time=None)


def _column_roles(part: _Part) -> dict[str, str]:
    roles, table = part.roles, part.table
    if roles.drop and part.sample.table is None:
        raise InputError("model.drop_without_table")
    if table is None:
        return {}
    role_of = dict.fromkeys(table.types, "feature")
    role_of |= {name: "empty" for name, kind in table.types.items() if kind == "empty"}
    role_of |= {part: "unused" for name in roles.drop for part in table.columns(str(name))}
    role_of |= {table.column(name): "time" for name in column_names(roles.time)}
    # A subgroup column is still a feature.
    role_of |= {name: role for name, role in part.sample.roles.items() if role != "subgroup"}
    if "feature" not in role_of.values():
        raise InputError("model.no_features", source=table.name)
    return role_of


def _layouts(part: _Part, role_of: dict[str, str]) -> tuple[Layout, Layout]:
    """For the user's own models, and for the built-in preprocessing."""
    form, table = form_of(part.given), part.table
    if table is None:
        return (layout := Layout(form)), layout
    features = [name for name, role in role_of.items() if role == "feature"]
    typed = Layout("polars", features, table.schema.select(features))
    # The user's model may count on an empty column to hold the others in their places.
    shown = [name for name, role in role_of.items() if role in ("feature", "empty")]
    like = table.schema.select(shown)
    if part.given is None:
        # Most pipelines are written for pandas.
        return Layout("pandas" if find_spec("pandas") else "polars", shown, like), typed
    if form == "array":
        return Layout(form), typed
    if len(set(part.given.columns)) < len(part.given.columns):  # Only the typed names differ.
        return Layout(form, shown, like), typed
    own_name = dict(zip(table.stored.columns, part.given.columns, strict=True))
    columns = [own_name[name] for name in like.needed]
    return Layout(form, columns, like, take_rows(part.given[columns], np.arange(0))), typed


def _count_levels(table: Table, features: list[str]) -> int:
    words = (name for name in features if table.types[name] in ("category", "text"))
    return sum(table.frame[name].n_unique() for name in words)


def _own_labels(part: _Part, truth: Ints, codebook: Codebook) -> Values:
    """Each class as the user's data has it before any tidying, which is how a model knows it."""
    labels, target = list(codebook.task.classes), part.roles.target
    if isinstance(target, str) and part.given is not None and part.table is not None:
        place = part.table.stored.columns.index(part.table.column(target))
        target = part.given[part.given.columns[place]]
    if not isinstance(target, str):
        codes, firsts = np.unique(truth[: len(part.sample)], return_index=True)
        spellings = as_array(target, "target")[part.position[firsts]].tolist()
        own = dict(enumerate(labels)) | dict(zip(codes.tolist(), spellings, strict=True))
        if len({isinstance(label, str) for label in own.values()}) == 1:
            labels = list(own.values())
    return np.array(labels)


def _time_ranks(parts: list[_Part]) -> Ints | None:
    times = [part.times() for part in parts if part.roles.time is not None]
    if not times:
        return None
    ranks = np.unique(np.concatenate(times), return_inverse=True)[1]
    untimed = sum(len(part.sample) for part in parts) - len(ranks)
    return np.pad(ranks, (0, untimed), constant_values=len(ranks))


def _concatenate(pieces: list[Predictions], parts: list[_Part]) -> Predictions:
    first = pieces[0]
    truth = np.concatenate([piece.truth for piece in pieces])
    group = given = None
    if first.group is not None:
        group = np.concatenate([piece.group for piece in pieces if piece.group is not None])
        given = np.append(group, np.full(len(truth) - len(group), -1))
        # Test rows that came without groups are each a group of their own.
        group = np.append(group, int(group.max()) + 1 + np.arange(len(truth) - len(group)))
    weights = [piece.weight for piece in pieces if piece.weight is not None]
    return Predictions(
        truth,
        {},
        np.concatenate(weights) if weights else None,
        group,
        given_group=given,
        row=np.concatenate([part.position for part in parts]),
        by={name: np.concatenate([piece.by[name] for piece in pieces]) for name in first.by},
    )
