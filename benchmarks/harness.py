"""How every benchmark measures and what it reports."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

MIB = 2**20


@dataclass(frozen=True)
class Row:
    work: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float | None = None
    """The least acceptable ``speedup``."""
    peak_mib: float | None = None
    most_mib: float | None = None

    @property
    def speedup(self):
        return self.peer_seconds / self.seconds

    @property
    def missed(self):
        too_large = self.most_mib is not None and self.peak_mib > self.most_mib
        return too_large or self.speedup < (self.target or 0)


def best_times(*calls: Callable[[], object], budget=0.3, least=2):
    """Each call's best time. They take turns, so that a slow moment hits all of them alike."""
    best = [float("inf")] * len(calls)
    deadline = time.perf_counter() + budget
    rounds = 0
    while rounds < least or time.perf_counter() < deadline:
        for index, call in enumerate(calls):
            start = time.perf_counter()
            call()
            best[index] = min(best[index], time.perf_counter() - start)
        rounds += 1
    return best


def peak_mib(call):
    """The most memory that one call allocates through Python and NumPy."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / MIB
    finally:
        tracemalloc.stop()


def race(work, ours, peers, target=None, **timing):
    """Time ``ours`` against a dict of peers, and report the fastest of them."""
    seconds, *theirs = best_times(ours, *peers.values(), **timing)
    peer_seconds, peer = min(zip(theirs, peers, strict=True))
    return Row(work, seconds, peer, peer_seconds, target, peak_mib(ours))


def run_python(*args, cwd=None):
    """Wall seconds and peak resident MiB of a whole Python process."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, args)], stdout=subprocess.DEVNULL, stderr=errors, cwd=cwd
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(errors.read().decode(errors="replace"))
    return seconds, usage.ru_maxrss / (MIB if sys.platform == "darwin" else 1024)


def race_processes(work, ours, peer, theirs, target=None, most_mib=None, rounds=3, cwd=None):
    """Like ``race``, for two Python command lines."""
    runs = [(run_python(*ours, cwd=cwd), run_python(*theirs, cwd=cwd)) for _ in range(rounds)]
    seconds, peak = min(run[0] for run in runs)
    return Row(work, seconds, peer, min(run[1][0] for run in runs), target, peak, most_mib)
