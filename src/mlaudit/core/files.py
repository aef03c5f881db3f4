"""Writing results so that a failure leaves what was there before."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from mlaudit.core.text import from_system
from mlaudit.messages import InputError

Writer = Callable[[Path], object]


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        raise InputError("files.unwritable", path=str(path), cause=cause) from None


def expand_user(path: str | os.PathLike[str]) -> Path:
    """Unlike pathlib's, this raises nothing for an unknown ``~user``."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def real_path(path: str | os.PathLike[str]) -> Path:
    """Unlike pathlib's ``resolve``, this raises nothing for a loop of links."""
    return Path(os.path.realpath(expand_user(path)))


def check_writable(path: Path) -> None:
    """Find out now, leaving no trace, whether ``path`` can be written later."""
    with writing(path):
        target = real_path(path)
        if target.is_dir():
            raise InputError("files.is_folder", path=str(path))
        # A draft moved into place would destroy a device or a pipe.
        if (path.exists() or target.exists()) and not target.is_file():
            raise InputError("files.not_a_file", path=str(path))
        _new_draft(next(folder for folder in target.parents if folder.exists())).unlink()


def replace_files(writers: Mapping[Path, Writer]) -> None:
    """Let each writer fill a draft, and move the drafts into place only once all are whole."""
    with ExitStack() as cleanup:
        drafts = {}
        for path, write in writers.items():
            check_writable(path)
            with writing(path):
                folder = real_path(path).parent
                folder.mkdir(parents=True, exist_ok=True)
                drafts[path] = _new_draft(folder, path.suffix)
                cleanup.callback(drafts[path].unlink, missing_ok=True)
                write(drafts[path])
        for path, draft in drafts.items():
            with writing(path):
                draft.replace(real_path(path))


def bytes_writer(content: bytes) -> Writer:
    return lambda path: path.write_bytes(content)


def _new_draft(folder: Path, suffix: str = "") -> Path:
    # Not tempfile: on Windows it retries an unwritable folder for hours (python/cpython#66305),
    # and what is moved out of its folders stays private to the owner (#134587).
    draft = folder / f".mlaudit-{os.urandom(8).hex()}{suffix}"
    draft.open("xb").close()
    return draft


def as_utf8(text: str) -> bytes:
    return from_system(text).encode()
