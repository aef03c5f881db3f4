"""Getting hold of a Dask client."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mlaudit.messages import InputError

_CONNECT_SECONDS = 10


@contextmanager
def connect(scheduler: str | None, client: Any) -> Iterator[Any]:
    """The caller's client, or one to ``scheduler`` that is closed afterwards, or None."""
    if scheduler is None:
        yield client
        return
    if client is not None:
        raise InputError("cluster.both")
    try:
        from distributed import Client
    except ImportError:
        raise InputError("cluster.not_installed") from None
    try:
        opened = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError("cluster.unreachable", address=scheduler, cause=str(error)) from None
    with opened:
        yield opened
