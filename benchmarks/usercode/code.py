"""A user's class, object or function, packed so that it can be hashed, sent and saved."""

import ast
import base64
import importlib.util
import io
import pickletools
import re
from functools import cached_property, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import msgspec

from foldboard.benchmarks.digests import digest
from foldboard.benchmarks.usercode.gathering import gather, own_folders
from foldboard.benchmarks.usercode.importing import Snapshot, Unpickler
from foldboard.features.errors import InputError


class Code(msgspec.Struct, frozen=True, dict=True):
    module: str
    attribute: str
    sources: dict[str, str]  # the user's own files that it imports, by relative path
    versions: dict[str, str]  # of the installed libraries that it imports
    pickled: str = ""  # base64, for an object that was passed from Python

    @classmethod
    def of(cls, given: object) -> Code:
        """Pack `FILE.py:NAME`, `MODULE:NAME` or the thing itself, as its files now stand."""
        if not isinstance(given, str):
            return cls._of_object(given)
        where, _, attribute = given.rpartition(":")
        if not where or not attribute:
            raise InputError(f"Write {given!r} as FILE.py:NAME or MODULE:NAME.")
        if where.endswith(".py"):
            return cls._of_file(Path(where).expanduser(), attribute)
        return cls._of_module(where, attribute)

    def load(self) -> Any:
        """The class, object or function, from the packed files."""
        if self.pickled:
            return self.unpickle(base64.b64decode(self.pickled))
        module = Snapshot(self.sources).import_module(self.module)
        return reduce(getattr, self.attribute.split("."), module)

    def load_afresh(self) -> Any:
        """The same, running the files again: what they read at import may have changed."""
        Snapshot(self.sources).forget()
        return self.load()

    def unpickle(self, content: bytes) -> Any:
        """Load a pickle that may refer to the packed files."""
        return Unpickler(content, Snapshot(self.sources)).load()

    def mentions(self, name: str) -> bool:
        """Whether the code spells out this column's name."""
        return name in self._words

    def __repr__(self) -> str:
        """Short, yet different for any other code: it stands for the code in a job's key."""
        return f"Code({self.module}:{self.attribute}, {self._fingerprint})"

    def __hash__(self) -> int:
        return hash(self._fingerprint)

    @cached_property
    def _fingerprint(self) -> str:
        return digest([msgspec.json.encode(self)])

    @cached_property
    def _words(self) -> set[str]:
        """Every string and attribute name in the files and the pickle."""
        nodes = [node for source in self.sources.values() for node in ast.walk(ast.parse(source))]
        values: list[object] = [node.attr for node in nodes if isinstance(node, ast.Attribute)]
        values += [node.value for node in nodes if isinstance(node, ast.Constant)]
        if self.pickled:
            values += [value for _, value, _ in pickletools.genops(base64.b64decode(self.pickled))]
        return {value for value in values if isinstance(value, str)}

    @classmethod
    def _of_file(cls, file: Path, attribute: str) -> Code:
        if not file.is_file():
            raise InputError(f"There is no file {file}.")
        if "." in file.stem:
            raise InputError(f"Python cannot import {file.name}. Rename it without the dot.")
        folders = [file.resolve().parent, Path.cwd(), *own_folders()]
        sources, versions = gather([file.stem], folders)
        defined = rf"\b{re.escape(attribute.split('.')[0])}\b|import \*"
        if not re.search(defined, sources.get(file.name, "")):
            raise InputError(f"{file} has no {attribute!r}.")
        return cls(file.stem, attribute, sources, versions)

    @classmethod
    def _of_module(cls, module: str, attribute: str) -> Code:
        sources, versions = gather([module], [Path.cwd(), *own_folders()])
        if not sources and not importlib.util.find_spec(module.split(".")[0] or "?"):
            raise InputError(f"Cannot import {module!r}. Is it installed?")
        return cls(module, attribute, sources, versions)

    @classmethod
    def _of_object(cls, given: object) -> Code:
        buffer = io.BytesIO()
        pickler = _ModuleNotingPickler(buffer)
        try:
            pickler.dump(given)
        except Exception as error:
            raise InputError(f"{given!r} cannot be sent to a worker: {error}") from error
        sources, versions = gather(sorted(pickler.modules - {"__main__"}), own_folders())
        return cls("", "", sources, versions, base64.b64encode(buffer.getvalue()).decode())


class _ModuleNotingPickler(cloudpickle.Pickler):
    """Notes the module of everything that it pickles."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, obj: Any) -> Any:
        module = obj.__name__ if isinstance(obj, ModuleType) else getattr(obj, "__module__", None)
        if isinstance(module, str):
            self.modules.add(module)
        return super().reducer_override(obj)
