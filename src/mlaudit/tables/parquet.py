"""Parquet: a file, a folder (partitioned or not) or a glob."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from mlaudit.core.records import Finding, Source
from mlaudit.core.shards import Shards
from mlaudit.core.text import from_system
from mlaudit.messages import InputError
from mlaudit.tables.build import RawTable, ReadOptions
from mlaudit.tables.limits import block_scale
from mlaudit.tables.names import Header
from mlaudit.tables.parquet_folder import files_in, partition_keys, refuse_logged_table
from mlaudit.tables.source import source_name
from mlaudit.tables.typed import BLOCK_CELLS, UNNAMED_INDEX

# With the first byte of the first page, so that a column called PAR1 is not taken for it.
MAGIC = b"PAR1\x15"
_LONG_ROWS = 500_000
_BLOCKS_AT_ONCE = 8


@dataclass
class _Part:
    """Each file is scanned alone, since writers give them different types: int here, float next."""

    name: str
    scan: pl.LazyFrame
    types: dict[str, pl.DataType]

    def column(self, name: str) -> pl.Expr:
        """By place, since polars takes some names for patterns."""
        return pl.nth(self._places[name])

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.types)}

    def count_rows(self) -> int:
        return int(self.scan.select(pl.len()).collect().item())

    def has_values(self, name: str) -> bool:
        return bool(self.scan.select(self.column(name).count()).collect().item())


def parquet_files(source: str | PathLike[str]) -> list[Path] | None:
    """The files, in order, if ``source`` is Parquet; otherwise None."""
    path = Path(source).expanduser()
    if os.path.isfile(path):  # noqa: PTH113 (pathlib raises if the name is too long)
        files = [path] if _is_parquet(path) else []
    else:
        # A part that is broken or empty must be refused, not passed over.
        files = [f for f in files_in(path) if f.suffix.lower() == ".parquet" or _is_parquet(f)]
    if files:
        refuse_logged_table(files, source_name(source))
    return files or None


def _is_parquet(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


def read_parquet(
    files: Sequence[Path] | IO[bytes], name: str, options: ReadOptions, rows: range | None = None
) -> RawTable:
    [raw] = parquet_blocks(files, name, options, rows)
    return raw


def parquet_blocks(
    files: Sequence[Path] | IO[bytes], name: str, options: ReadOptions, rows: range | None = None
) -> Iterator[RawTable]:
    with _refusing_damage(name):
        parts, optional = _open(files, name)
        names = list(dict.fromkeys(column for part in parts for column in part.types))
        header = Header(name, names)
        named = {column for wanted in options.named for column in header.matches(wanted)}
        optional.update(filter(UNNAMED_INDEX.fullmatch, names))
        if optional:
            optional -= named.union(*map(header.matches, options.known_columns))
        names = [column for column in names if column not in optional]
        chosen = options.choose(name, names)
        read = [names[place] for place in chosen]
        findings = _check_columns(parts, name, read, named)
        scan = _join(parts, name, read)
        scan = scan if rows is None else scan.slice(rows.start, len(rows))
        first_row = rows.start if rows else 0
        for block in _blocks(scan, options, [*chosen.values()]):
            columns = [cells.alias(own) for cells, own in zip(block, chosen.values(), strict=True)]
            yield RawTable(Source(name, "parquet"), columns, first_row, findings)
            first_row, findings = first_row + max(map(len, columns), default=0), []


def _blocks(
    scan: pl.LazyFrame, options: ReadOptions, names: list[str]
) -> Iterator[list[pl.Series]]:
    if not options.in_blocks:
        unique = [*map(options.is_unique, names)]
        yield _stream(scan, unique) if options.only_named else scan.collect().get_columns()
        return
    # Slices, since ``collect_batches`` reads further and further ahead of a slow consumer.
    rows = max(BLOCK_CELLS * block_scale(len(names)) // max(len(names), 1), 1)
    for start in range(0, max(scan.select(pl.len()).collect().item(), 1), _BLOCKS_AT_ONCE * rows):
        frame = scan.slice(start, _BLOCKS_AT_ONCE * rows).collect()
        for at in range(0, max(len(frame), 1), rows):
            yield frame.slice(at, rows).get_columns()


def count_rows(parts: Sequence[Path], name: str) -> int:
    with _refusing_damage(name):
        return sum(part.count_rows() for part in _open(parts, name)[0])


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError("tables.bad_parquet", source=name, cause=cause) from None


def _open(files: Sequence[Path] | IO[bytes], name: str) -> tuple[list[_Part], set[str]]:
    """The parts, and the keys in the given path, which are read only if asked for."""
    if not isinstance(files, Sequence):
        scan = pl.scan_parquet(files.read())
        return [_Part(name, scan, dict(scan.collect_schema()))], set()
    parts, optional = [], set()
    for file, (inside, above) in zip(files, partition_keys(files, name), strict=True):
        scan = pl.scan_parquet(file, glob=False, hive_partitioning=False)
        types = dict(scan.collect_schema())
        keys = {key: value for key, value in (above | inside).items() if key not in types}
        optional |= keys.keys() - inside.keys()
        scan = scan.with_columns(pl.lit(value, pl.String).alias(key) for key, value in keys.items())
        shown = from_system("/".join(file.parts[-1 - len(inside) :]))
        parts.append(_Part(shown, scan, types | dict.fromkeys(keys, pl.String())))
    return parts, optional


def _check_columns(
    parts: Sequence[_Part], source: str, columns: Sequence[str], named: set[str]
) -> list[Finding]:
    """A feature may have been added to a table later on; a target or a score has to be there."""
    lacking = [x for x in parts if any(name not in x.types for name in columns) and x.count_rows()]
    absent = [name for name in columns if any(name not in part.types for part in lacking)]
    for name in filter(named.__contains__, absent):
        file = next(part.name for part in lacking if name not in part.types)
        other = next(part.name for part in parts if name in part.types)
        where = {"source": source, "file": file, "other": other}
        raise InputError("tables.part_lacks_column", column=name, **where)
    evidence = {"source": source, "files": len(lacking)}
    finding = Finding("column_not_in_all_files", "warning", absent, evidence=evidence)
    return [finding] if absent else []


def _join(parts: Sequence[_Part], source: str, columns: Sequence[str]) -> pl.LazyFrame:
    selections: list[list[pl.Expr]] = [[] for _ in parts]
    for place, name in enumerate(columns):
        for selection, cells in zip(selections, _reconciled(parts, source, name), strict=True):
            selection.append(cells.alias(str(place)))
    scans = [part.scan.select(cells) for part, cells in zip(parts, selections, strict=True)]
    return pl.concat(scans, how="vertical_relaxed")


def _reconciled(parts: Sequence[_Part], source: str, name: str) -> list[pl.Expr]:
    """One column of each part, in types that polars can join without changing a value."""
    having = [part for part in parts if name in part.types]
    if len({_kind(part.types[name]) for part in having}) > 1:
        # Writers give a column with no values any type.
        having = [part for part in having if part.has_values(name)] or having[:1]
    kinds = {_kind(part.types[name]): part for part in having}
    as_text = kinds.keys() in ({"text", "number"}, {"text", "date"})
    if len(kinds) > 1 and not as_text:
        one, other, *_ = [part for kind, part in kinds.items() if kind != "text" or len(kinds) < 3]
        types = {"type": str(one.types[name]), "other_type": str(other.types[name])}
        where = {"source": source, "file": one.name, "other": other.name}
        raise InputError("tables.part_types", column=name, **where, **types)
    as_text |= "text" in kinds and len({part.types[name] for part in having}) > 1
    kept = {id(part): part.column(name) for part in having}
    cells = [kept.get(id(part), pl.repeat(None, pl.len())) for part in parts]
    return [column.cast(pl.String) for column in cells] if as_text else cells


def _kind(dtype: pl.DataType) -> str:
    if dtype.is_numeric() or dtype == pl.Boolean:
        return "number"
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return "text"
    if dtype in (pl.List, pl.Array):
        return "list"
    return "date" if dtype in (pl.Date, pl.Datetime) else str(dtype.base_type())


def _stream(scan: pl.LazyFrame, unique: list[bool]) -> list[pl.Series]:
    """Read each column into one piece, which NumPy can then use without a copy."""
    rows = scan.select(pl.len()).collect().item()
    types = scan.collect_schema().dtypes()
    if rows <= _LONG_ROWS:
        words = (pl.nth(at) for at, own in enumerate(types) if own == pl.String and not unique[at])
        coded = (column.cast(pl.Categorical(pl.Categories.random())) for column in words)
        return scan.with_columns(coded).collect(engine="streaming").get_columns()

    def read(place: int) -> pl.Series:
        return _stream_column(scan.select(pl.nth(place)), types[place], rows, unique[place])

    return Shards[int](range(len(types))).collect(read)


def _stream_column(scan: pl.LazyFrame, dtype: pl.DataType, rows: int, unique: bool) -> pl.Series:
    is_number = dtype.is_float() or dtype.is_integer()
    if is_number and (numbers := _fill(scan, dtype, rows, not unique)) is not None:
        return numbers
    if dtype == pl.String and not unique:
        with suppress(pl.exceptions.ComputeError):  # A byte tells only 255 words apart.
            return _as_categories(scan, pl.UInt8)
        return _as_categories(scan, pl.UInt32)
    return scan.collect(engine="streaming").to_series()


def _fill(scan: pl.LazyFrame, dtype: pl.DataType, rows: int, narrow: bool) -> pl.Series | None:
    """None for integers with gaps. ``narrow`` keeps a label, say, in a byte rather than eight."""
    narrow &= dtype.is_signed_integer()
    values, start = np.empty(rows, "i1" if narrow else pl.Series(dtype=dtype).to_numpy().dtype), 0
    for batch in scan.collect_batches():
        cells = batch.to_series()
        if cells.null_count() and dtype.is_integer():
            return None
        part = (cells.shrink_dtype() if narrow else cells).to_numpy()  # null becomes NaN
        values = values.astype(np.promote_types(values.dtype, part.dtype), copy=False)
        values[start : start + len(part)] = part
        start += len(part)
    return pl.Series(values)


def _as_categories(scan: pl.LazyFrame, codes: type[pl.DataType]) -> pl.Series:
    dtype = pl.Categorical(pl.Categories.random(physical=codes))
    return scan.cast(dtype).collect(engine="streaming").to_series()
