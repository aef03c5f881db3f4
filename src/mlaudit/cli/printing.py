"""Standard output, which may be closed, full, or unable to carry Chinese."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from mlaudit.core.files import as_utf8
from mlaudit.messages import InputError


@contextmanager
def printing() -> Iterator[None]:
    """A reader that has had enough, such as ``head``, changes neither the files nor the status."""
    try:
        yield
        print(end="", flush=True)
    except (BrokenPipeError, SystemExit):  # rich turns the first into the second
        sys.stdout = None
    except OSError as error:
        sys.stdout = None  # or Python would flush it again at exit, and change the status
        raise InputError("cli.cannot_print", cause=error.strerror or str(error)) from None


def print_json(plain: object) -> None:
    """Where the console is not UTF-8, escapes keep the JSON the same."""
    text = as_utf8(json.dumps(plain, ensure_ascii=False, allow_nan=False)).decode()
    is_utf8 = (getattr(sys.stdout, "encoding", None) or "").lower() == "utf-8"
    print(text if is_utf8 else json.dumps(json.loads(text)))
