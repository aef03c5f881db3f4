"""Bytes to text."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TextIO

from mlaudit.messages import InputError

_USUAL = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5hkscs", "cp932", "cp949", "cp1251", "cp1252"),
)
# The rest of the file may need more than the sample did, and Windows writes Big5 as cp950.
_READ_AS = {"ascii": "utf-8", "utf-8-sig": "utf-8", "big5hkscs": "cp950"}
# No other byte is ever part of a longer character.
_WORD = re.compile(rb"[0-9@-\xff]+")
_SAMPLE_BYTES = 2**17


def find_encoding(file: IO[bytes], name: str, wanted: str | None) -> str:
    """The file's encoding, among the usual ones unless the user gave one."""
    if wanted is not None:
        try:
            "".encode(wanted)
        except (LookupError, ValueError):
            raise InputError("tables.unknown_encoding", encoding=wanted) from None
        return codecs.lookup(wanted).name
    import chardet

    found = chardet.detect(_sample(file), include_encodings=_USUAL, compat_names=False)["encoding"]
    if found is None:
        raise InputError("tables.not_text", source=name)
    return _READ_AS.get(found, found)


def _sample(file: IO[bytes]) -> bytes:
    """The first words that are not plain ASCII, once each: a table's digits would drown them."""
    file.seek(0)
    while (chunk := file.read(_SAMPLE_BYTES)) and chunk.isascii() and b"\0" not in chunk:
        pass
    chunk += file.read(_SAMPLE_BYTES)
    if b"\0" in chunk:  # UTF-16 cannot be cut at single bytes
        return chunk
    return b"".join(b" " + x for x in dict.fromkeys(_WORD.findall(chunk)) if not x.isascii())


@contextmanager
def open_text(file: IO[bytes], name: str, encoding: str) -> Iterator[TextIO]:
    """The text from its start, without a byte-order mark, and with every line end as LF."""
    file.seek(0)
    text = io.TextIOWrapper(file, "utf-8-sig" if encoding == "utf-8" else encoding)
    try:
        yield text
    except UnicodeError:
        raise InputError("tables.wrong_encoding", source=name, encoding=encoding) from None
    finally:
        text.detach()
