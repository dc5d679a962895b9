"""Which model is really better on this table? See docs/python.md."""

from benchmarks.api import compare, predict
from benchmarks.result import Result
from features.errors import InputError

__all__ = ["InputError", "Result", "compare", "predict"]
