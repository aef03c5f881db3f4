"""Fold tasks on a Dask cluster.

Each task is passed on to a child process of the Dask worker, the same kind that a local run uses.
So a model that crashes or hangs costs the cluster no worker, and gives the same audit as at home.
"""

from __future__ import annotations

import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from mlaudit.execution.workers import LocalWorker, Worker
from mlaudit.fitting.errors import describe
from mlaudit.fitting.payloads import Payload
from mlaudit.messages import InputError

_WAIT_FOR_WORKERS_SECONDS = 60
# An adaptive cluster's workers may first have to get through a queue, or have a machine started.
_WAIT_FOR_ADAPTIVE_SECONDS = 600
_MOST_ADAPTIVE_SLOTS = 16
_POLL_SECONDS = 2

# On a Dask worker: the child process of each of the audit's slots.
_children: dict[str, LocalWorker] = {}


@contextmanager
def remote_workers(client: Any) -> Iterator[list[Callable[[], Worker]]]:
    """A way to open a worker for each thread of the cluster; none without a client."""
    if client is None:
        yield []
        return
    if not client.nthreads():
        # An adaptive cluster starts a worker only once there is a task for it.
        _result(client, client.submit(int, pure=False))
    threads = sorted(client.nthreads().items())
    addresses = [address for address, count in threads for _ in range(count)]
    # And it grows only while more tasks wait than its workers can run.
    slots = min(getattr(_adaptive(client), "maximum", 1), _MOST_ADAPTIVE_SLOTS)
    addresses += [None] * (int(slots) - len(addresses))
    store = _PayloadStore(client)
    try:
        yield [partial(_RemoteWorker, store, address) for address in addresses]
    finally:
        store.futures.clear()


def _adaptive(client: Any) -> Any:
    return getattr(client.cluster, "_adaptive", None)


def _result(client: Any, future: Any) -> Any:
    """A task limits its own time once it runs, but Dask would wait for a worker for ever."""
    seconds = _WAIT_FOR_ADAPTIVE_SECONDS if _adaptive(client) else _WAIT_FOR_WORKERS_SECONDS
    deadline = time.monotonic() + seconds
    while True:
        try:
            return future.result(timeout=_POLL_SECONDS)
        except TimeoutError:
            if future.status == "error":
                raise
            if client.nthreads():
                deadline = time.monotonic() + seconds
            elif time.monotonic() > deadline:
                raise InputError("fit.no_workers", seconds=seconds) from None


class _PayloadStore:
    """The payloads that the cluster holds. Each leaves this machine once."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.futures: dict[str, Any] = {}
        self._lock = threading.Lock()

    def submit(self, task: Callable[..., Any], payloads: list[Payload], address: str | None) -> Any:
        # Payloads go as tasks rather than scattered, so that the scheduler can restore what a dead
        # worker held. Dask warns of the size of such tasks.
        with self._lock, warnings.catch_warnings(action="ignore", category=UserWarning):
            for payload in payloads:
                if payload.digest not in self.futures:
                    fields = (payload.digest, payload.content, frozenset[str]())
                    self.futures[payload.digest] = self.client.submit(Payload, *fields, pure=False)
            return self.client.submit(
                task,
                *(self.futures[payload.digest] for payload in payloads),
                key=f"mlaudit-fit-{uuid.uuid4().hex}",
                workers=address and [address],
                allow_other_workers=address is not None,
            )


class _RemoteWorker:
    def __init__(self, store: _PayloadStore, address: str | None) -> None:
        self._store = store
        self._address = address
        self._slot = uuid.uuid4().hex
        self._future: Any = None

    def call(self, function: Callable[..., Any], payloads: list[Payload], seconds: float) -> Any:
        task = partial(_call_in_child, self._slot, function, seconds)
        try:
            self._future = self._store.submit(task, payloads, self._address)
            return _result(self._store.client, self._future)
        except InputError:
            raise
        except Exception as error:  # A model's own errors come back as values.
            raise InputError("fit.cluster_failed", cause=describe(error)) from error

    def close(self) -> None:
        client = self._store.client
        if self._future is not None and client.status == "running":
            self._future.cancel()
            self._future = None
            client.run(_close_child, self._slot, on_error="ignore")


def _call_in_child(
    slot: str, function: Callable[..., Any], seconds: float, *payloads: Payload
) -> Any:
    return _children.setdefault(slot, LocalWorker()).call(function, [*payloads], seconds)


def _close_child(slot: str) -> None:
    if slot in _children:
        _children.pop(slot).close()
