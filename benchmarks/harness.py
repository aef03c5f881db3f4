"""How every benchmark measures and what it reports."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, replace

MIB = 2**20
SLOW_CALL, SLOW_PROCESSES = 1.5, 30
"""Seconds above which a call, or a pair of processes, is timed only once."""
ODD_SIZES = 730, 610_000
"""Sizes that nothing was tuned to."""
clock = time.perf_counter
"""``--cpu`` makes it ``time.process_time``."""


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


def scaled_up(row, factor, part):
    """The row of a slow peer that did only a part of the work."""
    peer = f"{row.peer}, scaled up from {part}"
    return replace(row, peer=peer, peer_seconds=row.peer_seconds * factor)


def timed(call):
    start = clock()
    call()
    return clock() - start


def best_times(*calls: Callable[[], object], budget=0.3, least=2):
    """Each call's best time. They take turns, so that a slow moment hits all of them alike."""
    deadline = time.perf_counter() + budget
    best, rounds = [timed(call) for call in calls], 1
    while rounds < least or time.perf_counter() < deadline:
        for index, call in enumerate(calls):
            if best[index] < SLOW_CALL:
                best[index] = min(best[index], timed(call))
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


def run_python(*args, cwd=None, status=0, cpu=False):
    """Seconds and peak resident MiB of a whole Python process, which must exit with ``status``."""
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, args)], stdout=subprocess.DEVNULL, stderr=errors, cwd=cwd
        )
        _, ended, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(ended)
        if process.returncode != status:
            errors.seek(0)
            said = errors.read().decode(errors="replace")
            raise RuntimeError(f"{args} exited with {process.returncode}: {said}")
    if cpu or clock is time.process_time:
        seconds = usage.ru_utime + usage.ru_stime
    return seconds, usage.ru_maxrss / (MIB if sys.platform == "darwin" else 1024)


def run_apart(function, *args):
    """Make data in a process of its own, since a child's peak memory starts at its parent's."""
    name = function.__name__
    run_python("-c", f"from {function.__module__} import {name}; {name}(*{args!r})")


def race_processes(work, ours, peer, theirs, target=None, most_mib=None, rounds=3, cwd=None):
    """Like ``race``, for two Python command lines."""
    mine, peer_times = [], []
    for _ in range(rounds):
        mine.append(run_python(*ours, cwd=cwd))
        peer_times.append(run_python(*theirs, cwd=cwd)[0])
        if mine[-1][0] + peer_times[-1] > SLOW_PROCESSES:
            break
    seconds, peak = min(mine)
    return Row(work, seconds, peer, min(peer_times), target, peak, most_mib)
