"""A user's class, object or function, packed so that it can be hashed, sent and saved."""

import ast
import base64
import importlib
import importlib.machinery
import importlib.util
import re
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from functools import cache, reduce
from importlib import metadata
from pathlib import Path
from typing import Any

import cloudpickle

from foldboard.features.errors import InputError

OUR_PACKAGES = {"benchmarks", "features", "models", "foldboard"}


@dataclass(frozen=True)
class Code:
    module: str
    attribute: str
    sources: dict[str, str]  # the user's own files that it imports, by relative path
    versions: dict[str, str]  # of the installed libraries that it imports
    pickled: str = ""  # base64, for an object that was passed from Python

    @classmethod
    def of(cls, given: object) -> "Code":
        """From `module:name`, `file.py:name` or the thing itself."""
        if not isinstance(given, str):
            return cls._of_object(given)
        where, _, attribute = given.rpartition(":")
        if not where or not attribute:
            raise InputError(f"Write {given!r} as FILE.py:NAME or MODULE:NAME.")
        if where.endswith(".py"):
            file = Path(where).expanduser()
            if not file.is_file():
                raise InputError(f"There is no file {file}.")
            if "." in file.stem:
                raise InputError(f"Python cannot import {file.name}. Rename it without the dot.")
            sources, versions = _gather([file.stem], [file.resolve().parent])
            defined = rf"\b{re.escape(attribute.split('.')[0])}\b|import \*"
            if not re.search(defined, sources.get(file.name, "")):
                raise InputError(f"{file} has no {attribute!r}.")
            return cls(file.stem, attribute, sources, versions)
        sources, versions = _gather([where], [Path.cwd(), *_own_folders()])
        if not sources and not importlib.util.find_spec(where.split(".")[0] or "?"):
            raise InputError(f"Cannot import {where!r}. Is it installed?")
        return cls(where, attribute, sources, versions)

    @classmethod
    def _of_object(cls, given: object) -> "Code":
        modules: set[str] = set()

        class Noting(cloudpickle.Pickler):
            def reducer_override(self, obj: Any) -> Any:
                is_module = isinstance(obj, type(sys))
                modules.add(
                    obj.__name__ if is_module else getattr(obj, "__module__", None) or "sys"
                )
                return super().reducer_override(obj)

        with tempfile.SpooledTemporaryFile() as buffer:
            try:
                Noting(buffer).dump(given)
            except Exception as error:
                raise InputError(f"{given!r} cannot be sent to a worker: {error}") from error
            buffer.seek(0)
            pickled = base64.b64encode(buffer.read()).decode()
        modules = {m for m in modules if m.split(".")[0] not in {"__main__", *OUR_PACKAGES}}
        return cls("", "", *_gather(sorted(modules), _own_folders()), pickled)

    def load(self) -> Any:
        folder = _unpacked(tuple(self.sources.items()))
        # Two plug-ins may each have a helpers.py: only this one's files may be found.
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__") or ""
            if file.startswith(_scratch().name) and not file.startswith(str(folder)):
                del sys.modules[name]
        sys.path[:] = [str(folder), *(p for p in sys.path if not p.startswith(_scratch().name))]
        if self.pickled:
            return cloudpickle.loads(base64.b64decode(self.pickled))
        return reduce(
            getattr, self.attribute.split("."), importlib.import_module(self._alias(folder))
        )

    def _alias(self, folder: Path) -> str:
        """A name under which the user's file is found, though it be called models.py."""
        file = folder / f"{self.module}.py"
        if not file.exists():
            return self.module
        alias = folder / f"plugin_{self.module.replace('.', '_')}.py"
        if not alias.exists():
            alias.write_bytes(file.read_bytes())
            importlib.invalidate_caches()
        return alias.stem


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="foldboard-code-")


@cache
def _unpacked(sources: tuple[tuple[str, str], ...]) -> Path:
    folder = Path(tempfile.mkdtemp(dir=_scratch().name))
    for name, text in sources:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def _own_folders() -> list[Path]:
    """The import path without the standard library and installed packages."""
    library = Path(sysconfig.get_path("stdlib"))
    folders = [Path(entry).resolve() for entry in sys.path]
    return [
        folder
        for folder in folders
        if not folder.is_relative_to(library)
        and not {"site-packages", "dist-packages"} & set(folder.parts)
    ]


def _gather(modules: list[str], folders: list[Path]) -> tuple[dict[str, str], dict[str, str]]:
    """Follow imports through the user's files, and stop at installed libraries."""
    sources: dict[str, str] = {}
    libraries: set[str] = set()
    ours = Path(__file__).parents[2]
    waiting = list(modules)
    while waiting:
        parts = waiting.pop().split(".")
        libraries.add(parts[0])
        stems = ["/".join(parts[: i + 1]) for i in range(len(parts))]
        for name in (stem + ending for stem in stems for ending in (".py", "/__init__.py")):
            file = next((f / name for f in folders if (f / name).is_file()), None)
            if (
                file
                and name not in sources
                and not any(file.is_relative_to(ours / p) for p in OUR_PACKAGES)
            ):
                sources[name] = importlib.util.decode_source(file.read_bytes())
                waiting += _imports(sources[name], name)
    installed = _distributions()
    names = sorted({name for library in libraries for name in installed.get(library, [])})
    return dict(sorted(sources.items())), {name: metadata.version(name) for name in names}


_distributions = cache(metadata.packages_distributions)


def _imports(source: str, name: str) -> list[str]:
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise InputError(f"{name}, line {error.lineno}: {error.msg}.") from error
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = name.split("/")[: -node.level] if node.level else []
            found += [".".join(filter(None, [*package, node.module, a.name])) for a in node.names]
    return found
