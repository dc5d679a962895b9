"""The parent's handle on a single-threaded process that runs one call at a time.

It is a plain subprocess. `multiprocessing` would re-run the caller's script, and cannot start
from inside a Dask worker.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from foldboard.benchmarks.engine import worker_main
from foldboard.benchmarks.engine.fingerprints import PACKAGE, Installation

ENVIRONMENT = {
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NPROC"], "1"),
    **dict.fromkeys(
        ["TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS", "LOKY_MAX_CPU_COUNT"], "1"
    ),
    "KERAS_BACKEND": "tensorflow",
    # Full-width vectors, and the compiler's quick passes only: faster to compile and to run.
    "XLA_FLAGS": "--xla_cpu_prefer_vector_width=512 --xla_backend_optimization_level=1"
    " --xla_llvm_disable_expensive_passes=true",
    "TF_CPP_MIN_LOG_LEVEL": "2",
    "PYTHONHASHSEED": "0",
}
IDLE_SECONDS = 120  # long enough to edit a notebook's cell; each worker holds up to a gigabyte
JOBS_MODULE = "foldboard.benchmarks.engine.worker_jobs"  # brings NumPy and pandas
NETS_PACKAGE = "foldboard.models.nets"


class WorkerLost(Exception):
    """The process died, or was killed for taking too long."""

    def __init__(self, reason: str, *, timed_out: bool = False) -> None:
        super().__init__(reason)
        self.timed_out = timed_out


@dataclass
class Loaded:
    """What a worker's process has paid for already."""

    modules: set[str] = field(default_factory=set)
    nets: set[str] = field(default_factory=set)  # adapters that it has compiled


def net_imports(imports: Iterable[str]) -> tuple[str, ...]:
    """Those of these modules that load TensorFlow, which takes seconds."""
    return tuple(name for name in imports if name.startswith(NETS_PACKAGE))


def import_path() -> list[str]:
    """The caller's import path. The working folder comes last, so that it hides no library."""
    entries = [str(Path(entry).absolute()) for entry in sys.path if entry]
    return [*entries, str(Path.cwd())] if "" in sys.path else entries


class Worker:
    """The process starts on first use, and again after it is lost.

    Only the worker's own thread talks to it: `submit` queues a function there, which may `call`.
    """

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self.loaded = Loaded()
        self.run: object | None = None  # the run that the process is set up for
        self.in_use = False  # by a pool; otherwise it ends after IDLE_SECONDS
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._lock = threading.Lock()  # so that no process starts after `close`
        self._queue: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]
        self._queue = queue.SimpleQueue()
        # An executor's thread would hold up the program's exit until an import had finished.
        threading.Thread(target=self._work_off_queue, daemon=True).start()

    def submit[Result](self, function: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        self._queue.put((future, function))
        return future

    def call[Result](
        self, function: Callable[..., Result], *arguments: Any, limit: float | None = None
    ) -> Result:
        """Run a function in the process, which is killed after `limit` seconds."""
        process = self._process or self._start()
        if limit is None:
            return self._exchange(process, function, arguments)
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            worker_main.kill_with_children(process.pid)

        timer = threading.Timer(limit, expire)
        timer.daemon = True
        timer.start()
        try:
            return self._exchange(process, function, arguments)
        except WorkerLost as lost:
            if expired.is_set():
                raise WorkerLost(f"passed the time limit of {limit:g} s", timed_out=True) from lost
            raise
        finally:
            timer.cancel()
            if expired.is_set():
                self.stop()

    def load(self, imports: Iterable[str], log: Path | None = None) -> None:
        """Have a live process that has imported these modules."""
        if self._process and self._process.poll() is not None:  # killed while it waited
            self.stop()
        if self._process is None:
            self._start(log)
        missing = [name for name in (JOBS_MODULE, *imports) if name not in self.loaded.modules]
        if missing:
            self.call(worker_main.import_modules, missing)
            self.loaded.modules.update(missing)

    def memory(self) -> int:
        with suppress(psutil.Error):
            return int(psutil.Process(self._process.pid).memory_info().rss) if self._process else 0
        return 0

    def stop(self) -> None:
        """End the process. The next call starts another."""
        with self._lock:
            process, self._process = self._process, None
            self.loaded, self.run = Loaded(), None
        if process:
            if process.poll() is None:
                worker_main.kill_with_children(process.pid)
            with suppress(OSError, ValueError), process:  # closes the pipes and reaps it
                pass

    def close(self) -> None:
        """End the process and the thread, for good."""
        self._closed = True
        self.stop()
        self._queue.put(None)

    def disown(self) -> None:
        """In a fork of the parent: let go of the pipe, whose closing tells the process to end."""
        if self._process and self._process.stdin:
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._process.stdin.fileno())

    def _start(self, log: Path | None = None) -> subprocess.Popen[bytes]:
        path = import_path()
        # This very copy of foldboard comes first, until `pin_imports` restores the order.
        first_path = os.pathsep.join([str(PACKAGE.parent), *path])
        with self._lock:
            if self._closed:
                raise WorkerLost("the run was stopped")
            with (log or Path(os.devnull)).open("ab") as errors:
                process = self._process = subprocess.Popen(
                    [sys.executable, "-Pc", f"from {worker_main.__name__} import serve; serve()"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    env=os.environ | ENVIRONMENT | {"PYTHONPATH": first_path},
                    start_new_session=True,  # Ctrl-C is the parent's to handle
                )
        self._exchange(process, worker_main.pin_imports, (path, self.installation.sources))
        return process

    def _exchange[Result](
        self,
        process: subprocess.Popen[bytes],
        function: Callable[..., Result],
        arguments: tuple[Any, ...],
    ) -> Result:
        assert process.stdin and process.stdout
        # Pickled twice, so that the listening thread has only bytes to read, and imports nothing.
        request = pickle.dumps((function, arguments))
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            status = process.wait()
            self.stop()
            raise WorkerLost(_cause_of_death(status)) from error

    def _work_off_queue(self) -> None:
        while True:
            try:
                queued = self._queue.get(timeout=IDLE_SECONDS)
            except queue.Empty:
                if not self.in_use:
                    self.stop()
                continue
            if queued is None:
                return
            _fulfil(*queued)
            del queued  # it refers to a pool and its outcome


def _fulfil[Result](future: Future[Result], function: Callable[[], Result]) -> None:
    try:
        future.set_result(function())
    except Exception as error:
        future.set_exception(error)


def _cause_of_death(status: int) -> str:
    if status == -9:
        return "its process was killed, most likely for lack of memory"
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return f"its process died ({cause})"
