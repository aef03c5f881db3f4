"""What the formats that store their columns' types have in common, once they are in memory."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from mlaudit.core.records import Source
from mlaudit.tables.build import RawTable, ReadOptions
from mlaudit.tables.limits import block_scale

# pandas and Dask store a frame's index among its columns.
UNNAMED_INDEX = re.compile(r"__(index_level_\d+|null_dask_index)__")
BLOCK_CELLS = 2**19


def blocks_of(
    columns: list[pl.Series],
    source: Source,
    options: ReadOptions,
    first_row: int,
    empty_lines: Sequence[int] = (),
) -> Iterator[RawTable]:
    """The chosen columns, in one piece or, with ``options.in_blocks``, in several."""
    columns = [c for c in columns if not UNNAMED_INDEX.fullmatch(c.name) or c.name in options.named]
    chosen = options.choose(source.name, [cells.name for cells in columns])
    whole = RawTable(source, [columns[at].alias(name) for at, name in chosen.items()], first_row)
    if not (options.in_blocks and chosen):
        yield replace(whole, empty_lines=empty_lines)
        return
    rows = max(block_scale(len(chosen)) * BLOCK_CELLS // len(chosen), 1)
    for start in range(0, len(columns[0]), rows):
        block = [cells.slice(start, rows) for cells in whole.columns]
        empty = [at - start for at in empty_lines if start <= at < start + rows]
        yield replace(whole, columns=block, first_row=first_row + start, empty_lines=empty)
