"""The run folder: one run at a time, atomic writes, and no harm to files that are not ours."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from foldboard.features.errors import InputError

FORMAT = 1


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.store = path / "store"
        self._private = path / ".foldboard"
        self.scratch = self._private / "scratch"
        self.log = self._private / "workers.log"

    @contextmanager
    def held(self, note: Callable[[str], None]) -> Iterator["RunFolder"]:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, not a folder. Choose another --out.")
        (self._private / "owned").mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._private / "lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            note(f"Waiting for the other run in {self.path} to finish.")
            lock.acquire()
        try:
            shutil.rmtree(self.scratch, ignore_errors=True)  # a killed run's
            self.scratch.mkdir(exist_ok=True)
            self.store.mkdir(exist_ok=True)
            self.log.write_bytes(b"")
            yield self
        finally:
            shutil.rmtree(self.scratch, ignore_errors=True)
            lock.release()

    def check_free(self, names: Iterable[str]) -> None:
        for name in names:
            if (self.path / name).exists() and not self._marker(name).exists():
                raise InputError(
                    f"{self.path / name} is not foldboard's, and this run would replace it. "
                    "Move it, or choose another --out."
                )

    def write(self, name: str, content: bytes) -> None:
        top = name.split("/")[0]
        self.check_free([top])
        self._marker(top).touch()
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        self.replace(self.path / name, content)

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        text = json.dumps(
            {"format": FORMAT} | content, indent=1, allow_nan=False, ensure_ascii=False
        )
        self.write(name, f"{text}\n".encode())

    def read_json(self, name: str) -> dict[str, Any] | None:
        try:
            content = json.loads((self.path / name).read_bytes())
        except (OSError, ValueError):
            return None
        return content if isinstance(content, dict) else None

    def replace(self, file: Path, content: bytes) -> None:
        partial = self.scratch / "partial"
        partial.write_bytes(content)
        partial.replace(file)

    def _marker(self, name: str) -> Path:
        return self._private / "owned" / f"{name}.owned"
