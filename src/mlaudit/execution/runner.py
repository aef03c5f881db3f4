"""Fitting every model on every split: in this process, in workers, or on a cluster."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Self

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from mlaudit.core.shards import read_jobs
from mlaudit.execution.cache import Cache
from mlaudit.execution.queue import Job, TaskQueue
from mlaudit.execution.workers import START_SECONDS, Fault, LocalWorker, Worker
from mlaudit.fitting.dataset import Dataset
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
class Failed:
    split: int
    fault: Fault


Results = dict[str, list[Fit] | Failed]


@dataclass(frozen=True)
class Limits:
    jobs: int | None = None
    fit_timeout: float | None = None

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

    def __init__(
        self,
        limits: Limits,
        *,
        cache: bool = False,
        remote: Sequence[Callable[[], Worker]] = (),
        progress: Callable[[int, int], object] | None = None,
    ) -> None:
        self._openers = list(remote) or [LocalWorker] * limits.cores
        self._in_process = not remote and limits.fit_timeout is None
        self._seconds = float(limits.fit_timeout or DEFAULT_FIT_SECONDS)
        self._cache = Cache.open() if cache else None
        self._progress = progress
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

    def run(self, models: Mapping[str, Model], splits: Sequence[Split]) -> Results:
        """Each model's fit on each split, or the first split on which it fails."""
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
            name: Failed(*queue.faults[name])
            if name in queue.faults
            else [fits[name, split] for split in range(len(splits))]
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
        lanes = []
        try:
            for lane in range(count):
                running = lane in self._workers
                if not running:
                    self._workers[lane] = self._openers[lane]()
                at_once = running or (needed and lane < _WORKERS_STARTED_AT_ONCE)
                worth = 0 if at_once else _SECONDS_WORTH_A_WORKER + lane
                args = (batch, queue, sendable, lane, worth, ready)
                lanes.append(threading.Thread(target=self._serve, args=args, daemon=True))
                lanes[-1].start()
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
        for lane, thread in enumerate(lanes):
            thread.join(_POLL_SECONDS / len(lanes))
            if thread.is_alive():  # It is starting, or fitting a model that has since failed.
                self._workers.pop(lane).close()

    def _serve(
        self,
        batch: _Batch,
        queue: TaskQueue,
        names: set[str],
        lane: int,
        worth: float,
        ready: set[int],
    ) -> None:
        worker = self._workers[lane]
        try:
            while queue.seconds_left() < worth:
                if queue.over.wait(_POLL_SECONDS):
                    return
            batch.warm(worker, names)
            ready.add(lane)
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
        try:
            worker.call(_import_all, [data], (), max(self.seconds, START_SECONDS))
        except Fault as fault:
            # Any other fault will happen again in the fit, which then gets the blame.
            if fault.kind == "timed_out":
                raise InputError("fit.slow_start", limit=fault.cause) from None

    def fit(self, job: Job, worker: Worker | None) -> Fit | Fault:
        model, split = self.models[job[0]], self.splits[job[1]]
        result: Fit
        if worker is None:
            try:
                result = fit_fold(model.estimator, model.data, split, model.setup)
            except (Exception, SystemExit) as error:
                return Fault.of(error)
        else:
            assert model.payload is not None and model.data.payload is not None
            payloads = [model.payload, model.data.payload]
            try:
                result = worker.call(fit_fold, payloads, (split, model.setup), self.seconds)
            except Fault as fault:
                return fault
        # A cluster may run other versions than those in the key.
        if self.cache is not None and result.environment == environment(model.setup.libraries):
            key = model.cache_key(split)
            if key is not None:
                self.cache.put(key, result)
        return result


def _import_all(data: object) -> None:
    """A worker has to import this module, and so all that a fit needs, to find this function."""
