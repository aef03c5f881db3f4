"""Arrow: a file, which is also called Feather, or a stream."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO

import polars as pl

from mlaudit.core.records import Source
from mlaudit.messages import InputError
from mlaudit.tables.build import RawTable, ReadOptions
from mlaudit.tables.typed import blocks_of

_STREAM = b"\xff\xff\xff\xff"
# The last is the first version of Feather, which polars refuses.
MAGICS = (b"ARROW1\0\0", _STREAM, b"FEA1\0\0\0\0")


def read_arrow(file: IO[bytes], name: str, options: ReadOptions) -> Iterator[RawTable]:
    content = file.read()
    try:
        frame = pl.read_ipc_stream(content) if content.startswith(_STREAM) else pl.read_ipc(content)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError("tables.bad_format", source=name, format="Arrow", cause=cause) from None
    return blocks_of(frame.get_columns(), Source(name, "arrow"), options, 0)
