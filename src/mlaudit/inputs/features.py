"""The ``data`` and ``test`` of ``audit_models``, read into rows that models can be fitted on."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mlaudit.core.arrays import as_array, comes_from
from mlaudit.core.options import Arguments, options_for
from mlaudit.core.predictions import Predictions
from mlaudit.core.shards import Shards
from mlaudit.core.study import Study
from mlaudit.core.types import Ints, Label, Values
from mlaudit.fitting.choices import Choice
from mlaudit.fitting.dataset import Dataset, take_rows
from mlaudit.fitting.layout import Layout, as_frame, as_matrix, convert, form_of, is_records
from mlaudit.fitting.pairwise import is_pairwise
from mlaudit.inputs.own_columns import OwnColumns, of_frame, of_matrix, of_table
from mlaudit.inputs.patterns import expand_patterns
from mlaudit.inputs.predictions import make_study
from mlaudit.inputs.roles import Roles, assign_roles
from mlaudit.inputs.rows import Rows, column_roles, read_rows
from mlaudit.messages import InputError
from mlaudit.tables import ReadOptions, Table, from_frame, read_table


@dataclass(frozen=True, kw_only=True)
class Features:
    """The training table's rows and then the test table's, in each form that is needed."""

    given: Dataset
    """As the user's own models read them."""
    typed: Dataset
    """As the built-in preprocessing does."""
    rows: Predictions
    columns: pl.DataFrame
    """The training table, less the target. It includes the columns that no model sees."""
    allowed: set[str]
    """The columns and models that the user vouches for."""
    pairwise: bool
    """The columns stand for rows, as in a precomputed kernel."""
    own_columns: list[OwnColumns | None]
    """For each of the two tables."""


class _Input(NamedTuple):
    """One of the two tables."""

    given: Any
    """The user's own object or a Parquet file's columns; None for a file that has no types."""
    table: Table | None
    """None for a matrix of numbers."""
    rows: Rows


def read_features(
    arguments: Arguments, chosen: Mapping[str, Choice], own_folds: bool
) -> tuple[Study, Features]:
    as_given = own_folds or not all(choice.built_in for choice in chosen.values())
    roles, options = assign_roles(arguments), options_for(ReadOptions, arguments)
    inputs = [first := _read(arguments["data"], roles, None, as_given, options)]
    if arguments["test"] is not None:
        inputs.append(_read(*_test_roles(arguments["test"], roles), first, as_given, options))
    study = make_study(Shards([each.rows for each in inputs], jobs=1), roles)
    rows = _concatenate(study.sets[0].rows.gather(), inputs)
    labels = _own_labels(first, roles.target, rows.truth, study.task.classes)
    as_series = isinstance(roles.target, str) or comes_from("pandas", roles.target, "Series")

    def dataset(layout: Layout) -> Dataset:
        own, *test = (_arrange(each, layout) for each in inputs)
        if test and test[0].shape[1:] != own.shape[1:]:
            raise InputError("model.test_shape", shape=str(test[0].shape), own=str(own.shape))
        return Dataset(
            features=own,
            test_features=test[0] if test else None,
            layout=layout,
            truth=rows.truth,
            classes=study.task.classes,
            labels=labels,
            position=first.rows.position,
            given_rows=first.table.given_rows if first.given is None else first.given.shape[0],  # type: ignore[union-attr]
            weight=rows.weight,
            group=rows.group,
            time=rows.time,
            target_as_series=as_series and layout.form == "pandas",
        )

    layouts = _layouts(first, roles)
    typed = dataset(layouts[-1])
    if first.table is not None:
        columns = first.table.frame.drop(study.task.target or [])
    else:
        sparse = form_of(typed.features) == "sparse"
        columns = pl.DataFrame() if sparse else typed.as_frame(typed.features)
    return study, Features(
        given=dataset(layouts[0]) if as_given and len(layouts) > 1 else typed,
        typed=typed,
        rows=rows,
        columns=columns,
        allowed=set(_allowed(roles.allow, first.table, columns, chosen)),
        pairwise=any(is_pairwise(choice.model) for choice in chosen.values()),
        own_columns=[*map(_own_columns, inputs, typed.tables)],
    )


def _own_columns(each: _Input, features: Any) -> OwnColumns | None:
    if each.table is None:
        return of_matrix(features, each.rows.position)
    if each.table.source.format == "frame" and form_of(each.given) in ("pandas", "polars"):
        return of_frame(each.given, ())
    return of_table(each.table, each.rows.position)


def _read(
    data: Any, roles: Roles, first: _Input | None, as_given: bool, options: dict[str, Any]
) -> _Input:
    what = "data" if first is None else "test"
    like = first.table.schema if first and first.table is not None else None
    given = table = None
    if isinstance(data, str | os.PathLike):
        table = read_table(data, named=roles.named, like=like, **options)
        if as_given and table.source.format == "parquet":
            given = _own_types(data, table)
    elif hasattr(type(data), "columns") or is_records(data):
        given = data.collect() if comes_from("polars", data, "LazyFrame") else as_frame(data)
        table = from_frame(given, name=what, named=roles.named, like=like)
        given = given if form_of(given) in ("pandas", "polars") and not is_records(data) else None
    else:
        given = as_matrix(data)
        if not given.shape or 0 in given.shape:
            raise InputError("model.not_rows", what=what, type=type(data).__name__)
        if roles.drop and first is None:
            raise InputError("model.drop_without_table")
    roles = roles if table is None else expand_patterns(roles, table.header)
    rows = read_rows(table, roles, given, None if first is None else first.rows)
    if table is None and (like is not None or not _is_numeric(given)):
        kept = given if rows.row is None else take_rows(given, rows.row)
        return _Input(given, from_frame(as_frame(kept), name=what, like=like), rows)
    return _Input(given, rows.table, rows)


def _own_types(path: Any, table: Table) -> Any:
    """A Parquet file's columns as the user would load them, categories and their order included."""
    if not find_spec("pandas"):
        return table.stored
    if find_spec("pyarrow") and (path := Path(path).expanduser()).is_file():
        import pandas

        frame = pandas.read_parquet(path)
        frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
        if {*table.stored.columns} <= {*frame.columns}:
            return frame[table.stored.columns]
    return convert(table.stored, "pandas")


def _is_numeric(matrix: Any) -> bool:
    return form_of(matrix) == "sparse" or np.asarray(matrix).dtype.kind in "biuf"


def _test_roles(test: Any, roles: Roles) -> tuple[Any, Roles]:
    """Groups and times given as values belong to the training rows, and shape only the folds."""
    if isinstance(test, tuple) and len(test) == 2:
        test, roles = test[0], replace(roles, target=test[1])
    elif not isinstance(roles.target, str):
        raise InputError("model.test_without_target")
    if not all(isinstance(column, str | None) for column in (roles.weight, *roles.by.values())):
        raise InputError("model.test_with_values")
    if not isinstance(roles.groups, str):
        roles = replace(roles, groups=None, group_pattern=None)
    return test, roles if isinstance(roles.time, str) else replace(roles, time=None)


def _layouts(first: _Input, roles: Roles) -> list[Layout]:
    """For the user's own models and then, if it differs, for the built-in preprocessing."""
    given, table, _ = first
    form = form_of(given)
    if table is None:
        return [Layout(form)]
    role_of = column_roles(table, roles)
    if not (features := [name for name in table.types if role_of.get(name) == "feature"]):
        raise InputError("model.no_features", source=table.name)
    typed = Layout("polars", features, table.schema.select(features))
    # The user's model may count on an empty column to hold the others in their places.
    shown = [name for name in table.types if role_of.get(name, "feature") == "feature"]
    like = table.schema.select(shown)
    if given is None:  # Most pipelines are written for pandas.
        return [Layout("pandas" if find_spec("pandas") else "polars", shown, like), typed]
    if form == "array":
        return [Layout(form), typed]
    # Columns of one name, and the parts of a record that are dropped, differ only once typed.
    parted = any(not like.columns.keys() >= {*parts} for parts in like.parts.values())
    if parted or len(set(given.columns)) < len(given.columns):
        return [Layout(form, shown, like), typed]
    own_name = dict(zip(table.stored.columns, given.columns, strict=True))
    columns = [own_name[name] for name in like.needed]
    return [Layout(form, columns, like, take_rows(given[columns], np.arange(0))), typed]


def _arrange(each: _Input, layout: Layout) -> Any:
    """A copy, which later edits to the user's own object do not reach."""
    given, table, rows = each
    if table is not None and layout.typed:
        typed = layout.from_table(table)
        # A polars frame may be a view of the user's NumPy array.
        return take_rows(typed, np.arange(len(typed))) if form_of(given) == "polars" else typed
    if table is not None and given is None:
        kept = table.frame if layout.columns is None else table.stored[rows.position]
    else:
        kept = take_rows(given, rows.position)
    return layout.arrange(kept) if layout.columns is None else layout.from_frame(kept, table)


def _own_labels(first: _Input, target: Any, truth: Ints, classes: list[Label]) -> Values:
    """Each class as the user's data has it before any tidying, which is how a model knows it."""
    given, table, rows = first
    if isinstance(target, str) and given is not None and table is not None:
        target = given[given.columns[table.stored.columns.index(table.column(target))]]
    if not isinstance(target, str):
        codes, firsts = np.unique(truth[: len(rows)], return_index=True)
        spellings = as_array(target, "target")[rows.position[firsts]].tolist()
        own = dict(enumerate(classes)) | dict(zip(codes.tolist(), spellings, strict=True))
        if len({isinstance(label, str) for label in own.values()}) == 1:
            return np.array(list(own.values()))
    return np.array(classes)


def _allowed(
    names: list[str], table: Table | None, columns: pl.DataFrame, chosen: Mapping[str, Choice]
) -> Iterator[str]:
    for name in names:
        if name in chosen or name in columns.columns:
            yield name
        elif table is not None:
            yield from table.columns(name)
        else:
            raise InputError("model.allow_unknown", name=name)


def _time_ranks(inputs: list[_Input]) -> Ints | None:
    if not (times := [each.rows.time for each in inputs if each.rows.time is not None]):
        return None
    ranks = np.unique(np.concatenate(times), return_inverse=True)[1]
    untimed = sum(len(each.rows) for each in inputs) - len(ranks)
    return np.pad(ranks, (0, untimed), constant_values=len(ranks))


def _concatenate(coded: list[Predictions], inputs: list[_Input]) -> Predictions:
    truth = np.concatenate([each.truth for each in coded])
    group = given = None
    if groups := [each.group for each in coded if each.group is not None]:
        group = np.concatenate(groups)
        # Test rows that came without groups are each a group of their own.
        alone = np.arange(len(truth) - len(group))
        given = np.append(group, np.full_like(alone, -1))
        group = np.append(group, int(group.max()) + 1 + alone)
    weights = [each.weight for each in coded if each.weight is not None]
    return Predictions(
        truth,
        {},
        weight=np.concatenate(weights) if weights else None,
        group=group,
        given_group=given,
        time=_time_ranks(inputs),
        row=np.concatenate([each.rows.position for each in inputs]),
        place=np.concatenate([np.arange(len(each)) for each in coded]),
        by={name: np.concatenate([each.by[name] for each in coded]) for name in coded[0].by},
        amounts={n: np.concatenate([each.amounts[n] for each in coded]) for n in coded[0].amounts},
    )
