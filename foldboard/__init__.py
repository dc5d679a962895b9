"""Which model is really better on this table? See docs/python.md."""

from benchmarks.api import Result, compare, predict
from features.errors import InputError

__all__ = ["InputError", "Result", "compare", "predict"]
