"""The files of a Parquet table, and the columns that their folders' names stand for."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from mlaudit.messages import InputError

# Only the log of such a table says which of its files, and which rows in them, are current.
_LOGS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json*"}


def refuse_logged_table(files: Sequence[Path], name: str) -> None:
    folders = {file.parent.resolve() for file in files}
    for folder in sorted(folders.union(*(folder.parents for folder in folders))):
        for kind, log in _LOGS.items():
            if glob.glob(log, root_dir=folder):  # noqa: PTH207 (pathlib raises if it may not look)
                raise InputError("tables.table_format", source=name, format=kind)


def partition_keys(files: Sequence[Path], name: str) -> list[tuple[dict[str, str | None], ...]]:
    """Each file's keys, from folders like ``fold=3``: those inside the source, and those above."""
    paths = [file.absolute() for file in files]
    shared = Path(os.path.commonpath(paths)).parts
    # A glob's name is not among the folders, and all the keys on its way are inside it.
    given = max((at + 1 for at, part in enumerate(shared) if part == name), default=0)
    first = min(given or len(shared), len(paths[0].parts) - 1)
    while "=" in shared[first - 1]:
        first -= 1
    inside = max(first, given)
    return [(_keys(path.parts[inside:-1]), _keys(path.parts[:-1][first:inside])) for path in paths]


def _keys(folders: Sequence[str]) -> dict[str, str | None]:
    from urllib.parse import unquote

    pairs = [map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder]
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def files_in(path: Path) -> list[Path]:
    """Writers keep their own bookkeeping under names like _temporary and .part-0.crc."""
    if os.path.exists(path):  # noqa: PTH110
        matches, given = [path], len(path.parts)
    else:
        matches = [*map(Path, glob.glob(str(path), recursive=True))]  # noqa: PTH207
        given = len([*takewhile(lambda part: glob.escape(part) == part, path.parts)])
    files = {
        file
        for match in matches
        for file in (match.rglob("*") if match.is_dir() else [match])
        if file.is_file()
        and not any(x[0] in "_." and "=" not in x and x != ".." for x in file.parts[given:])
    }
    return sorted(files, key=_natural_order)


def _natural_order(path: Path) -> list[tuple[str, int]]:
    """Dask writes part.9 and then part.10."""
    return [(text, int(n or 0)) for text, n in re.findall(r"(\D*)(\d*)", path.as_posix())]
