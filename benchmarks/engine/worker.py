"""A single-threaded process that runs one job at a time, and can be killed.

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
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import psutil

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


class WorkerLost(Exception):
    """The process died, or was killed for taking too long."""

    def __init__(self, reason: str, *, timed_out: bool = False) -> None:
        super().__init__(reason)
        self.timed_out = timed_out


class Worker:
    """The parent's handle. The process starts on first use, and again after it is lost."""

    def __init__(self, scratch: Path, log: Path) -> None:
        self._scratch, self._log = scratch, log
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False

    def start(self) -> subprocess.Popen[bytes]:
        if self._closed:
            raise WorkerLost("the run was stopped")
        if self._process is None or self._process.poll() is not None:
            self.stop()
            paths = os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path)])
            temporary = dict.fromkeys(["TMPDIR", "TEMP"], str(self._scratch.resolve()))
            with self._log.open("ab") as log:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=os.environ | ENVIRONMENT | temporary | {"PYTHONPATH": paths},
                    start_new_session=True,  # Ctrl-C is the parent's to handle
                )
        return self._process

    def call(self, function: Any, *arguments: Any, limit: float | None = None) -> Any:
        process = self.start()
        assert process.stdin and process.stdout
        timer = threading.Timer(limit or threading.TIMEOUT_MAX, _kill, [process.pid])
        timer.daemon = True
        timer.start()
        began = time.monotonic()
        try:
            pickle.dump(pickle.dumps((function, arguments)), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            if limit and time.monotonic() - began >= limit:
                raise WorkerLost(f"passed the time limit of {limit:g} s", timed_out=True) from error
            raise WorkerLost(_cause_of_death(process.wait())) from error
        finally:
            timer.cancel()
            if limit and time.monotonic() - began >= limit:
                self.stop()

    def memory(self) -> int:
        with suppress(psutil.Error):
            return int(psutil.Process(self._process.pid).memory_info().rss) if self._process else 0
        return 0

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            if process.poll() is None:
                _kill(process.pid)
            with suppress(OSError, ValueError), process:  # closes the pipes and reaps it
                pass

    def close(self) -> None:
        self._closed = True
        self.stop()


def _kill(pid: int) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for member in [*process.children(recursive=True), process]:
            with suppress(psutil.Error):
                member.send_signal(getattr(signal, "SIGKILL", signal.SIGTERM))


def _cause_of_death(status: int) -> str:
    if status == -9:
        return "its process was killed, most likely for lack of memory"
    return (
        f"its process died ({signal.strsignal(-status) if status < 0 else f'exit status {status}'})"
    )


def _listen(requests: IO[bytes], inbox: queue.Queue[bytes]) -> None:
    """Also the watchdog: the pipe closes when the parent dies, however it dies."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        _kill(os.getpid())


def _serve() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what libraries print goes to the log
    inbox: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    try:
        while True:
            function, arguments = pickle.loads(inbox.get())
            pickle.dump(function(*arguments), replies)
            replies.flush()
            sys.stdout.flush()
    except BaseException:
        traceback.print_exc()
        os._exit(1)


if __name__ == "__main__":
    _serve()
