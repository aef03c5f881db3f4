"""Bytes to text."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TextIO

from mlaudit.messages import InputError

_USUAL = ["utf_8", "utf_16", "gb18030", "cp1252"]
_SAMPLE_BYTES = 2**20


def find_encoding(file: IO[bytes], name: str, wanted: str | None) -> str:
    """The file's encoding, among the usual four unless the user gave one."""
    if wanted is not None:
        try:
            "".encode(wanted)
        except (LookupError, ValueError):
            raise InputError("tables.unknown_encoding", encoding=wanted) from None
        return codecs.lookup(wanted).name
    from charset_normalizer import from_bytes

    matches = from_bytes(_sample(file), cp_isolation=_USUAL, threshold=float("inf"))
    found = [encoding for match in matches for encoding in match.could_be_from_charset]
    if not found:
        raise InputError("tables.not_text", source=name)
    return codecs.lookup("utf_8" if "utf_8" in found else found[0]).name


def _sample(file: IO[bytes]) -> bytes:
    """The first stretch of the file that is not plain ASCII, which all four write alike."""
    file.seek(0)
    while (sample := file.read(_SAMPLE_BYTES)) and sample.isascii():
        pass
    # Read on to the end of a character: no byte under "0" is ever part of a longer one.
    ahead = file.read(_SAMPLE_BYTES)
    end = next((at for at in range(0, len(ahead), 2) if ahead[at] < ord("0")), len(ahead))
    return sample + ahead[:end]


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
