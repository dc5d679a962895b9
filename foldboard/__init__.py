"""Which model is really better on this table? See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foldboard.benchmarks.api import compare
    from foldboard.benchmarks.result import Result
    from foldboard.benchmarks.saved.model import SavedModel, load, predict
    from foldboard.features.errors import InputError

__all__ = ["InputError", "Result", "SavedModel", "compare", "load", "predict"]

# Each name is imported on first use: workers and `--help` import this package, and need none.
_HOMES = {
    "InputError": "features.errors",
    "Result": "benchmarks.result",
    "SavedModel": "benchmarks.saved.model",
    "compare": "benchmarks.api",
    "load": "benchmarks.saved.model",
    "predict": "benchmarks.saved.model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'foldboard' has no attribute {name!r}")
    return getattr(import_module(f"foldboard.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
