"""Import a snapshot of the user's files, apart from everything else in the process.

The files become a package with a private name, made from their content. So the caller's
`helpers`, another plug-in's `helpers` and an edited `helpers` are three modules, and neither
`sys.path` nor any name that the caller could import is touched.
"""

import builtins
import io
import pickle
import sys
import threading
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.abc import InspectLoader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from cloudpickle.cloudpickle import _make_skeleton_class, subimport

from foldboard.benchmarks.digests import digest

PREFIX = "foldboard_user_"
NAME_LENGTH = 12  # hexadecimal digits of the content's hash

_snapshots: dict[str, Snapshot] = {}
_lock = threading.Lock()


class Snapshot(InspectLoader):
    """Some files, by relative path, and the loader of their modules."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self._sources = sources
        content = digest(part.encode() for item in sources.items() for part in item)
        self._package = PREFIX + content[:NAME_LENGTH]
        self._top_names = {name.partition("/")[0].removesuffix(".py") for name in sources}
        with _lock:
            _snapshots.setdefault(self._package, self)
            if sources and _Finder not in sys.meta_path:
                sys.meta_path.insert(0, _Finder)

    def private_name(self, module: str) -> str:
        """The name under which one of the user's modules is imported; a library keeps its own."""
        is_own = module.partition(".")[0] in self._top_names
        return f"{self._package}.{module}" if is_own else module

    def import_module(self, module: str) -> ModuleType:
        return import_module(self.private_name(module))

    def forget(self) -> None:
        """Have the next import run the files again."""
        _forget_modules(self._package)

    def spec(self, name: str) -> ModuleSpec | None:
        file = self._file(name)
        is_package = name == self._package or any(
            source.startswith(f"{_stem(name)}/") for source in self._sources
        )
        if not (file or is_package):
            return None
        origin = f"{self._package}/{file}" if file else None
        spec = ModuleSpec(name, self, origin=origin, is_package=is_package)
        spec.has_location = file is not None
        return spec

    def get_source(self, fullname: str) -> str:
        """A module's text, also for tracebacks. A folder without `__init__.py` has none."""
        file = self._file(fullname)
        return self._sources[file] if file else ""

    def exec_module(self, module: ModuleType) -> None:
        # Its import statements, also those inside functions, must find the snapshot's files.
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import_statement}
        source, file = self.get_source(module.__name__), getattr(module, "__file__", "")
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))

    def _file(self, name: str) -> str | None:
        candidates = f"{_stem(name)}/__init__.py", f"{_stem(name)}.py"
        return next((file for file in candidates if file in self._sources), None)

    def _import_statement(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        private = name if level else self.private_name(name)
        module = builtins.__import__(private, globals, locals, fromlist, level)
        if private != name and not fromlist:  # `import a.b` binds a, not the private package
            return self.import_module(name.partition(".")[0])
        return module


class Unpickler(pickle.Unpickler):
    """Finds the user's classes and functions in a snapshot, whatever their modules were called."""

    def __init__(self, content: bytes, snapshot: Snapshot) -> None:
        super().__init__(io.BytesIO(content))
        self._snapshot = snapshot

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(self._in_snapshot(module), name)
        if found is subimport:  # how cloudpickle refers to a whole module
            return lambda module: import_module(self._in_snapshot(module))
        if found is _make_skeleton_class:
            # Given its tracking number, cloudpickle would overwrite a notebook's own class.
            return lambda *arguments: found(*arguments[:-2], None, arguments[-1])
        return found

    def _in_snapshot(self, module: str) -> str:
        users_name = module.partition(".")[2] if module.startswith(PREFIX) else module
        return self._snapshot.private_name(users_name)


class _Finder:
    """Answers for the private packages, and for nothing else."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        snapshot = _snapshots.get(name.partition(".")[0])
        return snapshot.spec(name) if snapshot else None


def forget_all() -> None:
    _forget_modules(PREFIX)
    _snapshots.clear()


def _forget_modules(prefix: str) -> None:
    for name in [name for name in list(sys.modules) if name.startswith(prefix)]:
        sys.modules.pop(name, None)


def _stem(private_name: str) -> str:
    """A module's path among the user's files, without an ending."""
    return private_name.partition(".")[2].replace(".", "/")
