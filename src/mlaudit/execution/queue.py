"""Which fits are still to do, shared by the threads that hand them to workers."""

from __future__ import annotations

import threading
import time
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from mlaudit.core.records import Failure
from mlaudit.fitting.fold import Fit
from mlaudit.fitting.model import Model
from mlaudit.resampling.folds import Split


@dataclass(frozen=True, eq=False)
class Task:
    """One model to fit on one split."""

    name: str
    model: Model
    fold: int
    """The split's number, from 1."""
    split: Split


class TaskQueue:
    def __init__(self, tasks: Sequence[Task]) -> None:
        self.unfinished = set(tasks)
        self.fits: dict[Task, Fit] = {}
        self.failures: dict[str, Failure] = {}
        """Each model's earliest failed split, which is the same in whatever order fits finish."""
        self.error: BaseException | None = None
        """What stopped a worker's thread, to be raised in the one that the user is waiting on."""
        self.over = threading.Event()
        self._waiting = list(tasks)
        self._begun: set[int] = set()
        self._start = 0.0
        self._lock = threading.Lock()

    def seconds_left(self) -> float:
        """A guess, from the pace so far, at how long the tasks not yet begun will take."""
        with self._lock:
            elapsed = time.perf_counter() - self._start if self._begun else 0
            return elapsed / (len(self.fits) + 1) * len(self._waiting)

    def take(self, names: Container[str], last: Task | None) -> Task | None:
        """Preferably in the fold of the ``last`` task, whose preprocessing is at hand."""
        with self._lock:
            same_fold = (task for task in self._waiting if last and task.fold == last.fold)
            new_fold = (task for task in self._waiting if task.fold not in self._begun)
            for task in chain(same_fold, new_fold, self._waiting):
                if task.name in names and not self.over.is_set():
                    if not self._begun:
                        self._start = time.perf_counter()
                    self._begun.add(task.fold)
                    self._waiting.remove(task)
                    return task
            return None

    def finish(self, task: Task, result: Fit | Failure) -> None:
        with self._lock:
            if task not in self.unfinished or self.over.is_set():
                return
            self.unfinished.remove(task)
            if isinstance(result, Fit):
                self.fits[task] = result
            else:
                self.failures[task.name] = replace(result, fold=task.fold)
                of_model = (other for other in self.unfinished if other.name == task.name)
                self.unfinished -= {other for other in of_model if other.fold > task.fold}
                self._waiting = [other for other in self._waiting if other in self.unfinished]
            if not self.unfinished:
                self.over.set()

    def abort(self, error: BaseException) -> None:
        if not self.over.is_set():
            self.error = error
            self.over.set()
