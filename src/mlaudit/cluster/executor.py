"""Fold tasks on a Dask cluster.

Each task is passed on to a child process of the Dask worker, the same kind that a local run uses.
So a model that crashes or hangs costs the cluster no worker, and gives the same audit as at home.
"""

from __future__ import annotations

import threading
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from mlaudit.fitting.parcels import Parcel
from mlaudit.fitting.workers import Fault, LocalWorker, Worker
from mlaudit.messages import InputError

_WAIT_FOR_WORKERS_SECONDS = 60

# On a Dask worker: the child process of each of the audit's lanes.
_children: dict[str, LocalWorker] = {}


@contextmanager
def remote_workers(client: Any) -> Iterator[list[Callable[[], Worker]]]:
    """A way to open a worker for each thread of the cluster; none without a client."""
    if client is None:
        yield []
        return
    try:
        client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS_SECONDS)
    except TimeoutError:
        raise InputError("fit.no_workers", seconds=_WAIT_FOR_WORKERS_SECONDS) from None
    depot = _Depot(client)
    try:
        yield [
            partial(_RemoteWorker, depot, address)
            for address, threads in sorted(client.nthreads().items())
            for _ in range(threads)
        ]
    finally:
        depot.empty()


class _Depot:
    """The parcels that the cluster holds. Each leaves this machine once."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self._futures: dict[str, Any] = {}
        self._lock = threading.Lock()

    def submit(self, task: Callable[..., Any], parcels: Sequence[Parcel], address: str) -> Any:
        # Parcels go as tasks rather than scattered, so that the scheduler can restore what a dead
        # worker held. Dask warns of the size of such tasks.
        with self._lock, warnings.catch_warnings(action="ignore", category=UserWarning):
            for parcel in parcels:
                if parcel.digest not in self._futures:
                    fields = (parcel.digest, parcel.content, frozenset[str]())
                    self._futures[parcel.digest] = self.client.submit(Parcel, *fields, pure=False)
            return self.client.submit(
                task,
                *(self._futures[parcel.digest] for parcel in parcels),
                key=f"mlaudit-fit-{uuid.uuid4().hex}",
                workers=[address],
                allow_other_workers=True,
            )

    def empty(self) -> None:
        self._futures.clear()


class _RemoteWorker:
    def __init__(self, depot: _Depot, address: str) -> None:
        self._depot = depot
        self._address = address
        self._lane = uuid.uuid4().hex
        self._future: Any = None

    def call(
        self, function: Callable[..., Any], parcels: Sequence[Parcel], args: Any, seconds: float
    ) -> Any:
        task = partial(_relay, self._lane, function, args, seconds)
        try:
            self._future = self._depot.submit(task, parcels, self._address)
            answer = self._future.result()
        except Exception as error:  # A model's own errors come back as values.
            raise InputError("fit.cluster_failed", cause=Fault.of(error).cause) from error
        if isinstance(answer, Fault):
            raise answer
        return answer

    def close(self) -> None:
        client = self._depot.client
        if self._future is not None and client.status == "running":
            self._future.cancel()
            self._future = None
            client.run(_dismiss, self._lane, on_error="ignore")


def _relay(
    lane: str, function: Callable[..., Any], args: Any, seconds: float, *parcels: Parcel
) -> Any:
    try:
        return _children.setdefault(lane, LocalWorker()).call(function, parcels, args, seconds)
    except Fault as fault:
        return fault


def _dismiss(lane: str) -> None:
    if lane in _children:
        _children.pop(lane).close()
