"""The run folder: one run at a time, atomic writes, and no harm to files that are not ours."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from foldboard.benchmarks.digests import digest
from foldboard.features.errors import InputError


class RunFolder:
    def __init__(self, path: Path, note: Callable[[str], None] = lambda _: None) -> None:
        self.path, self._note = path, note
        self.store = path / "store"
        self._private = path / ".foldboard"
        self.scratch = self._private / "scratch"
        self.log = self._private / "workers.log"
        self._earlier = path / "earlier" / datetime.now().strftime("%Y-%m-%d-%H%M%S.%f")

    @contextmanager
    def held(self) -> Iterator[RunFolder]:
        """Wait for any other run in this folder, and keep later ones out."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, not a folder. Choose another --out.")
        (self._private / "owned").mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._private / "lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            self._note(f"Waiting for the other run in {self.path} to finish.")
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

    def owns(self, name: str) -> bool:
        return self._marker(name).exists()

    def check_free(self, names: Iterable[str]) -> None:
        """Refuse to go on if one of these files is there and foldboard did not write it."""
        for name in names:
            if (self.path / name).exists() and not self.owns(name):
                raise InputError(
                    f"{self.path / name} is not foldboard's, and this run would replace it. "
                    "Move it, or choose another --out."
                )

    def write(self, name: str, content: bytes) -> None:
        """Write a result. One that was edited since foldboard wrote it is set aside first."""
        top, _, inside = name.partition("/")
        self.check_free([top])
        file, marker = self.path / name, self._marker(top)
        if inside:
            marker.touch()
            file.parent.mkdir(parents=True, exist_ok=True)
        else:
            present = digest([file.read_bytes()]) if file.exists() else ""
            if present and present not in marker.read_text().split():
                self._note(
                    f"{name} may have been edited, so it is kept in {self.set_aside([name])}."
                )
            # Both digests, so that the file is ours whether or not the next step is reached.
            self.replace(marker, f"{present} {digest([content])}".encode())
        self.replace(file, content)

    def set_aside(self, names: Iterable[str]) -> Path:
        """Move these results to a new folder under `earlier/`, which is returned."""
        self._earlier.mkdir(parents=True, exist_ok=True)
        for name in names:
            if self.owns(name) and (self.path / name).exists():
                (self.path / name).rename(self._earlier / name)
        return self._earlier

    def replace(self, file: Path, content: bytes) -> None:
        """Write aside and rename, so that a reader never sees half a file."""
        partial = self.scratch / "partial"
        partial.write_bytes(content)
        partial.replace(file)

    def _marker(self, name: str) -> Path:
        return self._private / "owned" / f"{name}.owned"
