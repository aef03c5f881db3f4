"""A process that runs one call at a time, so that a crash or a hang has exactly one culprit.

It is a plain child interpreter. Unlike a pool's workers it never imports the user's script, can be
started by a daemonic Dask worker, keeps its data between calls, and ends when its parent does.
"""

from __future__ import annotations

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import IO, TYPE_CHECKING, Any, Protocol

from mlaudit.core.records import Failure
from mlaudit.fitting.errors import failure_of

if TYPE_CHECKING:
    from mlaudit.fitting.payloads import Payload

_START = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve()"
_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS",
        "NUMEXPR_NUM_THREADS", "POLARS_MAX_THREADS", "LOKY_MAX_CPU_COUNT",
    ),
    "1",
)  # fmt: skip
# Starting and loading do not count toward a fit's time limit, but have a limit of their own.
START_SECONDS = 60
_LOADED_BYTES_A_SECOND = 5_000_000
_IDLE_SECONDS = 300


class Worker(Protocol):
    def call(self, function: Callable[..., Any], payloads: list[Payload], seconds: float) -> Any:
        """``function(*unpacked payloads)``, or a ``Failure``. Each payload is sent once."""

    def close(self) -> None:
        """Stop for good, even in the middle of another thread's call."""


class _Process(subprocess.Popen[bytes]):
    """Answers come through a pipe of their own, since Python's very start-up may print."""

    def __init__(self) -> None:
        reading, writing = os.pipe()
        self._loaded: set[str] = set()
        self._answers = os.fdopen(reading, "rb")
        inherited: dict[str, Any]
        if sys.platform == "win32":
            import msvcrt

            handle = msvcrt.get_osfhandle(writing)
            os.set_handle_inheritable(handle, True)
            startup = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [handle]})
            inherited = {"startupinfo": startup}
        else:
            handle, inherited = writing, {"pass_fds": [writing]}
        try:
            super().__init__(
                [sys.executable, "-c", _START, str(handle), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,  # The audit's own may be carrying its JSON.
                env={**os.environ, **_ONE_THREAD, "PYTHONHASHSEED": "0"},
                start_new_session=True,  # Ctrl-C is for the parent to handle.
                **inherited,
            )
        finally:
            os.close(writing)

    def call(self, function: Callable[..., Any], payloads: list[Payload], seconds: float) -> Any:
        for payload in payloads:
            if payload.digest not in self._loaded:
                limit = max(seconds, START_SECONDS + len(payload.content) // _LOADED_BYTES_A_SECOND)
                if failure := self._ask(partial(_load, payload.digest, payload.content), [], limit):
                    return failure
                self._loaded.add(payload.digest)
        return self._ask(function, [payload.digest for payload in payloads], seconds)

    def _ask(self, function: Callable[..., Any], digests: list[str], seconds: float) -> Any:
        assert self.stdin
        late = threading.Event()

        def expire() -> None:
            late.set()
            self.kill()

        timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), expire)
        timer.daemon = True
        timer.start()
        try:
            pickle.dump(pickle.dumps((function, digests)), self.stdin)
            self.stdin.flush()
            return pickle.load(self._answers)
        except (OSError, EOFError, pickle.UnpicklingError):
            code = self.wait()
            if late.is_set():
                return Failure("timed_out", None, f"{seconds:g} s")
            return Failure("crashed", None, f"exit {code}" if code >= 0 else f"signal {-code}")
        finally:
            timer.cancel()

    def kill(self) -> None:
        if sys.platform == "win32":
            super().kill()
        elif self.returncode is None:
            with suppress(OSError):  # It has just ended by itself.
                os.killpg(self.pid, signal.SIGKILL)  # With whatever the model started.

    def close_pipes(self) -> None:
        with suppress(OSError), self._answers, self:
            pass


class LocalWorker:
    def __init__(self) -> None:
        self._process: _Process | None = None
        self._closed = False
        self._starting = threading.Lock()
        self._calling = threading.Lock()

    def call(self, function: Callable[..., Any], payloads: list[Payload], seconds: float) -> Any:
        with self._calling:
            # One death may be the system's doing; a second, in a fresh process, is the call's.
            for _ in range(2):
                if (process := self._running()) is None:
                    return Failure("crashed", None, "closed")
                answer = process.call(function, payloads, seconds)
                if not (isinstance(answer, Failure) and answer.kind == "crashed"):
                    break
            return answer

    def close(self) -> None:
        with self._starting:
            process, self._process, self._closed = self._process, None, True
        if process is not None:
            process.kill()
            with self._calling:
                process.close_pipes()

    def _running(self) -> _Process | None:
        with self._starting:
            if self._closed:
                return None
            if self._process is None or self._process.poll() is not None:
                if self._process is not None:
                    self._process.close_pipes()
                self._process = _Process()
            return self._process


@contextmanager
def head_start(wanted: bool) -> Iterator[Worker | None]:
    """A worker that imports scikit-learn while this process does, if that is still to come."""
    if not wanted or "sklearn" in sys.modules:
        yield None
        return
    with closing(LocalWorker()) as worker:
        args: Any = (import_all, [], START_SECONDS)
        threading.Thread(target=worker.call, args=args, daemon=True).start()
        yield worker


# What follows runs in the child.

_unpacked: dict[str, Any] = {}


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    pipe, nowhere = int(sys.argv[1]), os.open(os.devnull, os.O_RDWR)
    # A process that a model starts must not hold the pipe open, or our death would go unnoticed.
    if sys.platform == "win32":
        import msvcrt

        pipe = msvcrt.open_osfhandle(pipe, os.O_WRONLY)
    else:
        os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, pipe))
    os.set_inheritable(pipe, False)
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(pipe, "wb")
    os.dup2(nowhere, 0)
    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    with suppress(queue.Empty, OSError):
        while True:
            pickle.dump(_answer(waiting.get(timeout=_IDLE_SECONDS)), answers)
            answers.flush()
    os._exit(0)


def _listen(requests: IO[bytes], waiting: queue.SimpleQueue[bytes]) -> None:
    """Runs beside the fit, so that the parent's death ends even a fit that hangs."""
    try:
        while True:
            waiting.put(pickle.load(requests))
    finally:
        os._exit(0)


def _answer(request: bytes) -> Any:
    try:
        function, digests = pickle.loads(request)
        return function(*(_unpacked[digest] for digest in digests))
    except BaseException as error:
        return failure_of(error)


def import_all(*data: object) -> None:
    import_module("mlaudit.fitting.built_in")


def _load(digest: str, content: bytes) -> None:
    _unpacked[digest] = pickle.loads(content)
