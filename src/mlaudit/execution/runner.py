"""Fitting every model on every split: in this process, in workers, or on a cluster."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Self

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from mlaudit.core.records import Failure
from mlaudit.core.shards import read_jobs
from mlaudit.execution.cache import Cache
from mlaudit.execution.queue import Job, TaskQueue
from mlaudit.execution.workers import START_SECONDS, LocalWorker, Worker
from mlaudit.fitting.dataset import Dataset
from mlaudit.fitting.errors import failure_of
from mlaudit.fitting.fold import Fit, fit_fold, forget_preprocessing
from mlaudit.fitting.model import Model
from mlaudit.fitting.versions import environment
from mlaudit.messages import InputError
from mlaudit.resampling.folds import Split

DEFAULT_FIT_SECONDS = 3600
# A worker takes about a second to start, so one is called in only when there is this much to do,
# and each further one for another second of work.
_SECONDS_WORTH_A_WORKER = 2.0
_WORKERS_STARTED_AT_ONCE = 4
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class RunOptions:
    jobs: int | None = None
    fit_timeout: float | None = None
    cache: bool = False
    progress: Callable[[int, int], object] | None = None

    def __post_init__(self) -> None:
        read_jobs(self.jobs)
        seconds = self.fit_timeout
        if seconds is not None and not (isinstance(seconds, Real) and float(seconds) > 0):
            raise InputError("fit.timeout", value=seconds)

    @property
    def cores(self) -> int:
        return read_jobs(self.jobs) or int(cpu_count())


class Runner:
    """Keeps its workers from one ``run`` to the next, and ends them when its block ends.

    ``remote`` holds a way to open a worker for each of a cluster's threads.
    """

    def __init__(self, options: RunOptions, remote: Sequence[Callable[[], Worker]] = ()) -> None:
        self._openers = list(remote) or [LocalWorker] * options.cores
        self._in_process = not remote and options.fit_timeout is None
        self._seconds = float(options.fit_timeout or DEFAULT_FIT_SECONDS)
        self._cache = Cache.open() if options.cache else None
        self._progress = options.progress
        self._workers: dict[int, Worker] = {}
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
        jobs = [(name, split) for split in range(len(splits)) for name in names]
        batch = _Batch(models, splits, self._cache, self._seconds)
        cached = {job: fit for job in jobs if (fit := batch.recall(job)) is not None}
        queue = TaskQueue([job for job in jobs if job not in cached])
        self._total += len(jobs)
        self._report(queue)
        if queue.left:
            self._work(batch, queue, {name for name, split in jobs if (name, split) not in cached})
        fits = cached | queue.fits
        return {
            name: queue.failures.get(name) or [fits[name, split] for split in range(len(splits))]
            for name in models
        }

    def _work(self, batch: _Batch, queue: TaskQueue, names: set[str]) -> None:
        models = {name: batch.models[name] for name in names}
        sendable = {name for name, model in models.items() if model.can_travel}
        safe = {name for name in sendable if self._in_process and models[name].safe_in_process}
        # This thread counts as a worker, or stands in for one until they have all started.
        needed = safe != sendable
        count = min(len(self._openers), queue.left) - (not needed) if sendable else 0
        ready: set[int] = set()
        threads = []
        try:
            for slot in range(count):
                running = slot in self._workers
                if not running:
                    self._workers[slot] = self._openers[slot]()
                at_once = running or (needed and slot < _WORKERS_STARTED_AT_ONCE)
                worth = 0 if at_once else _SECONDS_WORTH_A_WORKER + slot
                args = (batch, queue, sendable, slot, worth, ready)
                threads.append(threading.Thread(target=self._serve, args=args, daemon=True))
                threads[-1].start()
            job = None
            with threadpool_limits(1):
                while not queue.over.is_set():
                    spare = len(ready) < len(self._openers)
                    job = queue.take((names - sendable) | (safe if spare else set()), job)
                    if job is None:
                        queue.over.wait(_POLL_SECONDS)
                    else:
                        queue.finish(job, batch.fit(job, None))
                    self._report(queue)
            queue.check()
        finally:
            queue.over.set()
            forget_preprocessing()
        self._report(queue)
        for slot, thread in enumerate(threads):
            thread.join(_POLL_SECONDS / len(threads))
            if thread.is_alive():  # It is starting, or fitting a model that has since failed.
                self._workers.pop(slot).close()

    def _serve(
        self,
        batch: _Batch,
        queue: TaskQueue,
        names: set[str],
        slot: int,
        worth: float,
        ready: set[int],
    ) -> None:
        worker = self._workers[slot]
        try:
            while queue.seconds_left() < worth:
                if queue.over.wait(_POLL_SECONDS):
                    return
            batch.warm(worker, names)
            ready.add(slot)
            job = None
            while job := queue.take(names, job):
                queue.finish(job, batch.fit(job, worker))
        except BaseException as error:
            queue.abort(error)

    def _report(self, queue: TaskQueue) -> None:
        state = (self._total - queue.left, self._total)
        if self._progress is not None and state != self._reported:
            self._reported = state
            self._progress(*state)


@dataclass(frozen=True)
class _Batch:
    models: Mapping[str, Model]
    splits: Sequence[Split]
    cache: Cache | None
    seconds: float

    def recall(self, job: Job) -> Fit | None:
        if self.cache is None:
            return None
        key = self.models[job[0]].cache_key(self.splits[job[1]])
        return None if key is None else self.cache.get(key)

    def warm(self, worker: Worker, names: set[str]) -> None:
        """Get the start-up over with before taking a job that another could do meanwhile."""
        data = self.models[min(names)].data.payload
        assert data is not None
        failure = worker.call(_import_all, [data], (), max(self.seconds, START_SECONDS))
        # Any other failure will happen again in the fit, which then gets the blame.
        if failure and failure.kind == "timed_out":
            raise InputError("fit.slow_start", limit=failure.cause)

    def fit(self, job: Job, worker: Worker | None) -> Fit | Failure:
        model, split = self.models[job[0]], self.splits[job[1]]
        result: Fit | Failure
        if worker is None:
            try:
                result = fit_fold(model.estimator, model.data, split, model.setup)
            except (Exception, SystemExit) as error:
                result = failure_of(error)
        else:
            assert model.payload is not None and model.data.payload is not None
            payloads = [model.payload, model.data.payload]
            result = worker.call(fit_fold, payloads, (split, model.setup), self.seconds)
        if isinstance(result, Failure):
            return result
        # A cluster may run other versions than those in the key.
        if self.cache is not None and result.environment == environment(model.setup.libraries):
            key = model.cache_key(split)
            if key is not None:
                self.cache.put(key, result)
        return result


def _import_all(data: object) -> None:
    """A worker has to import this module, and so all that a fit needs, to find this function."""
