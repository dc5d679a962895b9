"""Which code and which libraries a run trains with."""

import platform
import site
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path

from foldboard.benchmarks.digests import digest

PACKAGE = Path(__file__).parents[2]
# All that a job can run. An edit to the statistics or the reports trains nothing again.
TRAINING_FOLDERS = (
    "features",
    "models",
    "benchmarks/data",
    "benchmarks/engine",
    "benchmarks/usercode",
)
ADAPTERS = "models/adapters/[!_]*.py"


def versions(libraries: Iterable[str]) -> dict[str, str]:
    """The installed versions of Python and of these distributions."""
    return {"python": platform.python_version()} | {name: _version(name) for name in libraries}


def versions_that_matter(libraries: Iterable[str]) -> dict[str, str]:
    """The same without Python's patch number, which changes no prediction."""
    return versions(libraries) | {"python": without_patch(platform.python_version())}


def without_patch(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _version(library: str) -> str:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:  # its jobs will fail, and say so
        return "none"


@dataclass(frozen=True)
class Installation:
    """The training code as it stood at one moment.

    A run's keys are made from it and its workers import from it, so the two always agree.
    """

    sources: dict[str, bytes]  # by path within the package
    libraries_changed: tuple[int, ...]  # when each folder of libraries last gained or lost one

    @classmethod
    def read(cls) -> Installation:
        files = [file for folder in TRAINING_FOLDERS for file in (PACKAGE / folder).rglob("*.py")]
        sources = {_name(file): file.read_bytes() for file in sorted(files) if file.is_file()}
        folders = map(Path, [*site.getsitepackages(), site.getusersitepackages()])
        return cls(sources, tuple(f.stat().st_mtime_ns for f in folders if f.is_dir()))

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.sources.values())

    @cached_property
    def shared_fingerprint(self) -> str:
        """Of all but the adapters, each of which is in its own jobs' keys alone."""
        return digest(text for name, text in self.sources.items() if not Path(name).match(ADAPTERS))

    def source(self, file: Path) -> bytes:
        return self.sources[_name(file)]


def _name(file: Path) -> str:
    return file.relative_to(PACKAGE).as_posix()
