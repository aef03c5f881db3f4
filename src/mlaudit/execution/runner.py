"""Fitting every model on every split: in this process, in workers, or on a cluster."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Self

from threadpoolctl import threadpool_limits

from mlaudit.core.records import Failure
from mlaudit.execution.cache import Cache
from mlaudit.execution.options import RunOptions
from mlaudit.execution.queue import Task, TaskQueue
from mlaudit.execution.workers import START_SECONDS, LocalWorker, Worker, import_all
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.errors import failure_of
from mlaudit.fitting.fold import Fit, fit_fold, forget_preprocessing
from mlaudit.fitting.model import Model
from mlaudit.messages import InputError
from mlaudit.resampling.folds import Split

DEFAULT_FIT_SECONDS = 3600
# A worker takes about a second to start, so one is called in only when there is this much to do,
# and each further one for another second of work.
_SECONDS_WORTH_A_WORKER = 2.0
_WORKERS_STARTED_AT_ONCE = 4
_POLL_SECONDS = 0.05


class Runner:
    """Keeps its workers from one ``run`` to the next, and ends them when its block ends.

    ``remote`` holds a way to open a worker for each of a cluster's threads. ``started`` is a local
    worker that was given a head start.
    """

    def __init__(
        self,
        options: RunOptions,
        remote: Sequence[Callable[[], Worker]] = (),
        started: Worker | None = None,
    ) -> None:
        self._openers = list(remote) or [LocalWorker] * options.cores
        self._in_process = not remote and options.fit_timeout is None
        self._seconds = float(options.fit_timeout or DEFAULT_FIT_SECONDS)
        self._cache = Cache.open() if options.cache else None
        self._progress = options.progress
        self._workers: dict[int, Worker] = {} if started is None else {0: started}
        self._datasets: set[Dataset] = set()
        self._total = 0
        self._reported: tuple[int, int] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers.values():
            worker.close()
        for data in self._datasets:
            data.forget_payload()
        if self._cache is not None:
            self._cache.prune()

    def run(
        self, models: Mapping[str, Model], splits: Sequence[Split]
    ) -> dict[str, list[Fit] | Failure]:
        """Each model's fit on each split, or its first failure, whose fold counts the splits."""
        self._datasets.update(model.data for model in models.values())
        names = sorted(models, key=lambda name: models[name].setup.head or "")
        tasks = [
            Task(name, models[name], fold, split)
            for fold, split in enumerate(splits, 1)
            for name in names
        ]
        fits = {task: fit for task in tasks if self._cache and (fit := self._cache.get(task))}
        queue = TaskQueue([task for task in tasks if task not in fits])
        self._total += len(tasks)
        self._report(queue)
        if queue.unfinished:
            self._work(queue)
        fits |= queue.fits
        return {
            name: queue.failures.get(name) or [fits[task] for task in tasks if task.name == name]
            for name in models
        }

    def _work(self, queue: TaskQueue) -> None:
        models = {task.name: task.model for task in queue.unfinished}
        sendable = {name: model for name, model in models.items() if model.picklable}
        safe = {name for name in sendable if self._in_process and models[name].safe_in_process}
        # This thread counts as a worker, or stands in for one until they have all started.
        needed = safe != sendable.keys()
        count = min(len(self._openers), len(queue.unfinished)) - (not needed) if sendable else 0
        ready: set[int] = set()
        threads = []
        try:
            for slot in range(count):
                running = slot in self._workers
                if not running:
                    self._workers[slot] = self._openers[slot]()
                at_once = running or (needed and slot < _WORKERS_STARTED_AT_ONCE)
                worth = 0 if at_once else _SECONDS_WORTH_A_WORKER + slot
                args = (queue, sendable, slot, worth, ready)
                threads.append(threading.Thread(target=self._serve, args=args, daemon=True))
                threads[-1].start()
            task, only_here = None, models.keys() - sendable
            with threadpool_limits(1):
                while not queue.over.is_set():
                    spare = len(ready) < len(self._openers)
                    task = queue.take(only_here | safe if spare else only_here, task)
                    if task is None:
                        queue.over.wait(_POLL_SECONDS)
                    else:
                        queue.finish(task, self._fit(task, None))
                    self._report(queue)
            if queue.error is not None:
                raise queue.error
        finally:
            queue.over.set()
            forget_preprocessing()
        self._report(queue)
        for slot, thread in enumerate(threads):
            thread.join(_POLL_SECONDS / len(threads))
            if thread.is_alive():  # It is starting, or fitting a model that has since failed.
                self._workers.pop(slot).close()

    def _serve(
        self, queue: TaskQueue, models: dict[str, Model], slot: int, worth: float, ready: set[int]
    ) -> None:
        worker = self._workers[slot]
        try:
            while queue.seconds_left() < worth:
                if queue.over.wait(_POLL_SECONDS):
                    return
            self._start(worker, models[min(models)].data)
            ready.add(slot)
            task = None
            while task := queue.take(models, task):
                queue.finish(task, self._fit(task, worker))
        except BaseException as error:
            queue.abort(error)

    def _start(self, worker: Worker, data: Dataset) -> None:
        """Get the start-up over with before taking a task that another could do meanwhile."""
        assert data.payload is not None
        failure = worker.call(import_all, [data.payload], max(self._seconds, START_SECONDS))
        # Any other failure will happen again in the fit, which then gets the blame.
        if failure and failure.kind == "timed_out":
            raise InputError("fit.slow_start", limit=failure.cause)

    def _fit(self, task: Task, worker: Worker | None) -> Fit | Failure:
        model = task.model
        fit = partial(fit_fold, task.split, model.setup)
        result: Fit | Failure
        if worker is None:
            try:
                result = fit(model.estimator, model.data)
            except (Exception, SystemExit) as error:
                result = failure_of(error)
        else:
            assert model.payload is not None and model.data.payload is not None
            result = worker.call(fit, [model.payload, model.data.payload], self._seconds)
        if self._cache is not None and isinstance(result, Fit):
            self._cache.put(task, result)
        return result

    def _report(self, queue: TaskQueue) -> None:
        state = (self._total - len(queue.unfinished), self._total)
        if self._progress is not None and state != self._reported:
            self._reported = state
            self._progress(*state)
