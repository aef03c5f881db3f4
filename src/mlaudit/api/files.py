"""Writing results so that a failure leaves what was there before."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from mlaudit.messages import InputError

REPORT_FILES = ("report.html", "report.md", "audit.json")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        raise InputError("files.unwritable", path=str(path), cause=cause) from None


def check_writable(path: Path) -> None:
    """Find out now, leaving no trace, whether ``path`` can be written later."""
    with _writing(path):
        if path.is_dir():
            raise InputError("files.is_folder", path=str(path))
        nearest = next(folder for folder in path.absolute().parents if folder.exists())
        tempfile.TemporaryFile(dir=nearest).close()


def replace_files(writers: Mapping[Path, Callable[[Path], object]]) -> None:
    """Let each writer fill a draft, and move the drafts into place only once all are whole."""
    with ExitStack() as cleanup:
        drafts = {}
        for path, write in writers.items():
            check_writable(path)
            with _writing(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                folder = tempfile.TemporaryDirectory(prefix=".mlaudit-", dir=path.parent)
                drafts[path] = Path(cleanup.enter_context(folder), path.name)
                write(drafts[path])
        for path, draft in drafts.items():
            with _writing(path):
                draft.replace(path)


def as_utf8(text: str) -> bytes:
    """Names from the command line may hold bytes that the locale could not decode."""
    return text.encode(errors="surrogateescape").decode(errors="replace").encode()
