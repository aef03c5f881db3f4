"""How the user asked for the fits to be run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

from joblib import cpu_count

from mlaudit.core.shards import read_jobs
from mlaudit.messages import InputError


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
