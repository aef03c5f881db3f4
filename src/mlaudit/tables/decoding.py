"""Bytes to text."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, TextIO

from mlaudit.messages import InputError
from mlaudit.tables.schema import Schema

_USUAL = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5hkscs", "cp932", "cp949", "cp1251", "cp1252"),
)
# The rest of the file may need more than the sample did, and Windows writes Big5 as cp950.
_READ_AS = {"ascii": "utf-8", "utf-8-sig": "utf-8", "big5hkscs": "cp950"}
# No other byte is ever part of a longer character.
_WORD = re.compile(rb"[0-9@-\xff]+")
_LETTERS = re.compile("[0-9@-\U0010ffff]+")
_SAMPLE_BYTES = 2**17


def find_encoding(
    file: IO[bytes], name: str, wanted: str | None, usual: Schema | None = None
) -> str:
    """The file's encoding, among the usual ones and that of ``usual``, unless the user gave one."""
    if wanted is not None:
        try:
            "".encode(wanted)
        except (LookupError, ValueError):
            raise InputError("tables.unknown_encoding", encoding=wanted) from None
        return codecs.lookup(wanted).name
    import chardet

    sample = _sample(file)
    found = chardet.detect(sample, include_encodings=_USUAL, compat_names=False)["encoding"]
    if found is None:
        raise InputError("tables.not_text", source=name)
    found = _READ_AS.get(found, found)
    return found if usual is None or found.startswith("utf") else _spelling(sample, found, usual)


def _spelling(sample: bytes, found: str, usual: Schema) -> str:
    """A few words are valid in many encodings. The right one spells the training table's words."""
    levels = (level for column in usual.columns.values() for level in column.levels)
    known = set(_LETTERS.findall(" ".join([*usual.header, *levels])))
    hits = {}
    for encoding in usual.encoding or found, found, *(_READ_AS.get(x, x) for x in _USUAL):
        with suppress(UnicodeError):
            if not encoding.startswith("utf"):
                # The sample may end inside a character.
                text = codecs.getincrementaldecoder(encoding)().decode(sample)
                hits[encoding] = len(known.intersection(_LETTERS.findall(text)))
    return max(hits, key=hits.__getitem__, default=found)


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
        if not file.closed:  # An error may leave a reader of blocks to be ended after its file.
            text.detach()
