"""Find the user's own files that some code imports, and the libraries that those import."""

import ast
import importlib.util
import site
import sys
import sysconfig
from functools import cache
from importlib import metadata
from pathlib import Path

from foldboard.features.errors import InputError

PACKAGE = Path(__file__).parents[2]
# In a checkout these are also at the top level, under names that a user's project may have too.
OUR_FOLDERS = [(PACKAGE / name).resolve() for name in ("benchmarks", "features", "models")]
LIBRARY_FOLDERS = (
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("platstdlib"),
    *site.getsitepackages(),
)

_distributions = cache(metadata.packages_distributions)


def is_library(path: str) -> bool:
    """Whether a file or folder is part of Python or of an installed package."""
    return path.startswith(LIBRARY_FOLDERS) or "site-packages" in path or "dist-packages" in path


def own_folders() -> list[Path]:
    """The import path without Python's and the installed packages' folders."""
    folders = [Path(entry).absolute() for entry in sys.path]
    return [folder for folder in folders if not is_library(str(folder))]


def gather(modules: list[str], folders: list[Path]) -> tuple[dict[str, str], dict[str, str]]:
    """Follow imports through the user's files, and stop at installed libraries.

    Returns the files' sources by relative path, and the libraries' versions.
    """
    sources: dict[str, str] = {}
    top_names: set[str] = set()
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if (top_name := module.partition(".")[0]) == "foldboard":
            continue
        top_names.add(top_name)
        for name in _possible_files(module):
            if name not in sources and (file := _find(name, folders)):
                sources[name] = importlib.util.decode_source(file.read_bytes())
                waiting += _imports(sources[name], name)
    libraries = {each for name in top_names for each in _distributions().get(name, [])}
    versions = {library: metadata.version(library) for library in sorted(libraries)}
    return dict(sorted(sources.items())), versions


def _possible_files(module: str) -> list[str]:
    """Where this module and the packages above it could be."""
    parts = module.split(".")
    stems = ["/".join(parts[: depth + 1]) for depth in range(len(parts))]
    return [stem + ending for stem in stems for ending in (".py", "/__init__.py")]


def _find(name: str, folders: list[Path]) -> Path | None:
    for file in (folder / name for folder in folders):
        if file.is_file() and not any(map(file.resolve().is_relative_to, OUR_FOLDERS)):
            return file
    return None


def _imports(source: str, name: str) -> list[str]:
    """The modules that a file may import; `from a import b` gives `a.b`."""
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
