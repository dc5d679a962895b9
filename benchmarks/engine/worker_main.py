"""Inside a worker process: answer the parent's calls, and end when the parent does."""

import gc
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import IO

import psutil

PACKAGE = Path(__file__).parents[2]


def serve() -> None:
    """Read (function, arguments) from standard input and write back the result, for ever."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what libraries print goes to the log
    inbox: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    try:
        while True:
            function, arguments = pickle.loads(inbox.get())
            pickle.dump(function(*arguments), replies)
            del function, arguments  # a model's files, perhaps
            sys.stdout.flush()
            replies.flush()
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def _listen(requests: IO[bytes], inbox: queue.Queue[bytes]) -> None:
    """Also the watchdog: the pipe closes when the parent dies, however it dies."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        kill_with_children(os.getpid())


def kill_with_children(pid: int) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for member in [*process.children(recursive=True), process]:
            with suppress(psutil.Error):
                member.send_signal(getattr(signal, "SIGKILL", signal.SIGTERM))


def import_modules(names: Sequence[str]) -> None:
    """Load libraries before a job's clock starts."""
    gc.disable()  # importing TensorFlow makes many objects and no garbage
    for name in names:
        try:
            import_module(name)
        except Exception:  # the job itself will report it
            traceback.print_exc()
    gc.freeze()  # later collections then skip them all
    gc.enable()


def pin_imports(path: list[str], sources: dict[str, bytes]) -> None:
    """Find libraries on this path, and run these sources even if their files are edited."""
    sys.path[:] = path
    sys.meta_path.insert(0, _PinnedFinder({str(PACKAGE / n): text for n, text in sources.items()}))


class _PinnedFinder:
    def __init__(self, sources: dict[str, bytes]) -> None:
        self._sources = sources

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith("foldboard.") else None
        if spec is None or spec.origin not in self._sources:
            return None
        spec.loader = _PinnedLoader(name, spec.origin, self._sources[spec.origin])
        return spec


class _PinnedLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, source: bytes) -> None:
        super().__init__(name, path)
        self._source = source

    def get_code(self, fullname: str) -> CodeType | None:
        if self.get_data(self.path) == self._source:
            return super().get_code(fullname)  # from the bytecode cache
        return self.source_to_code(self._source, self.path)
