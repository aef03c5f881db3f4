"""Open a path or standard input as bytes that can be read twice, unpacked if need be."""

from __future__ import annotations

import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import IO

from mlaudit.core.text import from_system
from mlaudit.messages import InputError
from mlaudit.tables.limits import check_unpacked_size

STANDARD_INPUT = "-"
_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
# Folders, what macOS and Windows add to an archive, and notes that come with data.
_NO_TABLE = re.compile(
    r"/$|(^|/)(__MACOSX/|\.[^./]|thumbs\.db|desktop\.ini|readme|licen[cs]e)|\.(md|pdf)$", re.I
)
_CHUNK = 2**22
_KEPT_IN_MEMORY = 2**26


def source_name(source: str | PathLike[str]) -> str:
    if source == STANDARD_INPUT:
        return "stdin"
    path = Path(source)
    return from_system(path.name if path.name not in ("", "..") else path.resolve().name)


@contextmanager
def open_source(source: str | PathLike[str], name: str) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        try:
            if source == STANDARD_INPUT:
                file: IO[bytes] = sys.stdin.buffer
            else:
                file = stack.enter_context(_open(Path(source).expanduser(), name))
            # Standard input may be a file of which a part has been read.
            if source == STANDARD_INPUT or not file.seekable():
                copy = stack.enter_context(tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY))
                shutil.copyfileobj(file, copy, _CHUNK)
                file = copy
            if peek(file, len(_ZIP)) == _ZIP:
                file = stack.enter_context(_unzipped(file, name))
            if peek(file, len(_GZIP)) == _GZIP:
                file = stack.enter_context(_gunzipped(file, name))
            yield file
        except OSError as error:
            cause = error.strerror or str(error)
            raise InputError("tables.cannot_read", source=name, cause=cause) from None


def peek(file: IO[bytes], size: int) -> bytes:
    file.seek(0)
    start = file.read(size)
    file.seek(0)
    return start


def _open(path: Path, name: str) -> IO[bytes]:
    if path.is_dir():
        raise InputError("tables.folder", source=name)
    if path.exists():
        return path.open("rb")
    from difflib import get_close_matches

    beside = [source_name(file) for file in path.parent.glob("*")]
    shown = str(path.parent / name)
    if "*" in name:
        raise InputError("tables.glob", path=shown)
    if nearest := get_close_matches(name, beside, n=3, cutoff=0.75):
        raise InputError("tables.misspelt_file", path=shown, nearest=nearest)
    raise InputError("tables.no_file", path=shown)


@contextmanager
def _unzipped(file: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    """The archive's one table. A workbook is an archive too, and stays as it is."""
    import lzma
    import zipfile
    import zlib

    with tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY) as unpacked:
        try:
            with zipfile.ZipFile(file) as archive:
                if _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
                    parts = [x for x in archive.infolist() if not _NO_TABLE.search(x.filename)]
                    if len(parts) != 1:
                        key = "tables.several_tables" if parts else "tables.empty_zip"
                        raise InputError(key, source=name, tables=[x.filename for x in parts])
                    check_unpacked_size(parts[0].file_size, name)
                    with archive.open(parts[0]) as packed:
                        shutil.copyfileobj(packed, unpacked, _CHUNK)
                    file = unpacked
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError):
            raise InputError("tables.bad_workbook", source=name) from None
        yield file


@contextmanager
def _gunzipped(file: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    import gzip
    import zlib

    with gzip.GzipFile(fileobj=file, mode="rb") as unpacked:
        try:
            # Measure first, keeping nothing: the size that gzip records wraps around at 4 GiB.
            while unpacked.read(_CHUNK):
                check_unpacked_size(unpacked.tell(), name)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError("tables.bad_gzip", source=name) from None
        yield unpacked  # type: ignore[misc]
