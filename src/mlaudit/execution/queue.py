"""Which fits are still to do, shared by the threads that hand them to workers."""

from __future__ import annotations

import threading
import time
from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import chain

from mlaudit.core.records import Failure
from mlaudit.fitting.fold import Fit

Job = tuple[str, int]
"""A model's name and the index of a split."""


class TaskQueue:
    def __init__(self, jobs: Sequence[Job]) -> None:
        self.fits: dict[Job, Fit] = {}
        self.failures: dict[str, Failure] = {}
        """Each model's earliest failed split, which is the same in whatever order fits finish."""
        self.over = threading.Event()
        self._needed = set(jobs)
        self._waiting: dict[int, list[str]] = {}
        for name, split in jobs:
            self._waiting.setdefault(split, []).append(name)
        self._begun: set[int] = set()
        self._error: BaseException | None = None
        self._start = 0.0
        self._lock = threading.Lock()
        if not jobs:
            self.over.set()

    @property
    def left(self) -> int:
        return len(self._needed)

    def seconds_left(self) -> float:
        """A guess, from the pace so far, at how long the jobs not yet begun will take."""
        with self._lock:
            waiting = sum(map(len, self._waiting.values()))
            elapsed = time.perf_counter() - self._start if self._begun else 0
            return elapsed / (len(self.fits) + 1) * waiting

    def take(self, names: Container[str], last: Job | None) -> Job | None:
        """Preferably in the split of the ``last`` job, whose preprocessing is at hand."""
        with self._lock:
            fresh = (split for split in self._waiting if split not in self._begun)
            for split in chain(last[1:] if last else (), fresh, self._waiting):
                name = next((name for name in self._waiting.get(split, ()) if name in names), None)
                if name is not None and not self.over.is_set():
                    if not self._begun:
                        self._start = time.perf_counter()
                    self._begun.add(split)
                    self._withdraw(name, split)
                    return name, split
            return None

    def finish(self, job: Job, result: Fit | Failure) -> None:
        name, split = job
        with self._lock:
            if job not in self._needed or self.over.is_set():
                return
            self._needed.remove(job)
            if isinstance(result, Fit):
                self.fits[job] = result
            else:
                self.failures[name] = replace(result, fold=split + 1)
                for later in [job for job in self._needed if job[0] == name and job[1] > split]:
                    self._needed.remove(later)
                    self._withdraw(*later)
            if not self._needed:
                self.over.set()

    def abort(self, error: BaseException) -> None:
        """Have ``check`` raise the error, in the thread that the user is waiting on."""
        if not self.over.is_set():
            self._error = error
            self.over.set()

    def check(self) -> None:
        if self._error is not None:
            raise self._error

    def _withdraw(self, name: str, split: int) -> None:
        names = self._waiting.get(split, [])
        if name in names:
            names.remove(name)
        if not names:
            self._waiting.pop(split, None)
