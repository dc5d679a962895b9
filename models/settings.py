"""Checks of the settings that a user types after a model's name."""

import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from foldboard.features.errors import InputError
from foldboard.features.matrix import BOTH, Matrix
from foldboard.features.task import Regression, Task
from foldboard.models.contract import Settings

LISTED_NAMES = 20  # a model with no more settings than this lists them all
REHEARSAL_ROWS = 40  # for each output
# The warnings with which a library says that it will ignore a setting.
IGNORED = re.compile("are not used|No visible GPU|not compiled with CUDA|is only used when")
SOURCE_POSITION = re.compile(r"\[[\d:]+\]( WARNING:)?|( at )?\S+\.(cc|cpp|h)(:\d+:|, line \d+ \.)")


def refuse_unknown(model: str, given: Iterable[str], known: Iterable[str]) -> None:
    """Raise `InputError`, with the nearest known name, for the first setting that is unknown."""
    names = sorted(known)
    for name in given:
        if name not in names:
            listed = f"; it has {', '.join(names)}" if len(names) <= LISTED_NAMES else ""
            raise InputError(f"{model} has no setting {name}{_suggestion(name, names) or listed}")


def _suggestion(given: str, known: Iterable[str]) -> str:
    spellings = {name.lower(): name for name in known}
    nearest = get_close_matches(given.lower(), spellings, n=1)
    return f"; did you mean {spellings[nearest[0]]}?" if nearest else ""


def by_main_name(
    model: str, settings: Settings, main_names: Mapping[str, str], refused: Mapping[str, str]
) -> dict[str, Any]:
    """The settings under one name each. `main_names` maps every name and alias to that one.

    `refused` gives, by main name, why a setting of the library cannot be honoured.
    """
    typed_as: dict[str, str] = {}
    for name in settings:
        main = main_names.get(name, name)
        if main in refused:
            raise InputError(f"{model} cannot honour {name}: {refused[main]}")
        if main in typed_as:
            raise InputError(f"{model}: {typed_as[main]} and {name} are one setting; give one")
        typed_as[main] = name
    refuse_unknown(
        model, settings, (name for name in main_names if main_names[name] not in refused)
    )
    return {main: settings[name] for main, name in typed_as.items()}


def require(model: str, name: str, value: object, holds: bool, wanted: str) -> None:
    """Raise `InputError` unless a condition on a setting's value holds."""
    if not holds:
        raise InputError(f"{model}: {name} must be {wanted}, not {value!r}")


def require_whole(model: str, name: str, value: Any, *, least: int) -> None:
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    require(model, name, value, is_whole and value >= least, f"a whole number from {least} up")


def require_positive(model: str, name: str, value: object) -> None:
    require(model, name, value, _is_positive(value), "a number above 0")


def _is_positive(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and value > 0


def require_class_weight(model: str, task: Task, weights: object) -> None:
    """Raise `InputError` unless these are None, "balanced", or a weight for every class."""
    if weights is None:
        return
    if isinstance(task, Regression):
        raise InputError(f"{model} cannot honour class_weight: a regression has no classes")
    numbers = set(range(task.classes))
    # Of more than two classes all are asked for: some of the labels 1, 2, 3 would pass for numbers.
    is_complete = isinstance(weights, dict) and (
        set(weights) <= numbers if task.outputs == 1 else set(weights) == numbers
    )
    is_positive = isinstance(weights, dict) and all(map(_is_positive, weights.values()))
    wanted = f"balanced, or a dict of positive weights for the classes 0 to {task.classes - 1}"
    holds = weights == "balanced" or (is_complete and is_positive)
    require(model, "class_weight", weights, holds, wanted)


def rehearse(
    model: str, task: Task, settings: Settings, fit: Callable[[Settings, Matrix, np.ndarray], None]
) -> None:
    """Fit a few made-up rows, and raise the library's complaint as an `InputError`.

    Only the library knows each setting's type and range, and which settings go together.
    """
    rows, labels = _made_up_rows(task)

    def complaint(tried: Settings) -> str | None:
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                fit(tried, rows, labels)
        except InputError:
            raise
        except Exception as error:  # each library has error classes of its own
            return _one_line(error)
        return next((_one_line(w.message) for w in caught if IGNORED.search(str(w.message))), None)

    if settings and (reason := complaint(settings)):
        culprits = [name for name in settings if complaint({name: settings[name]}) == reason]
        typed = ", ".join(f"{name}={settings[name]!r}" for name in culprits or settings)
        raise InputError(f"{model} refuses {typed}: {reason}")


def _made_up_rows(task: Task) -> tuple[Matrix, np.ndarray]:
    """Two numbers and a category of three levels."""
    count = REHEARSAL_ROWS * task.outputs
    values = np.random.default_rng(0).random((count, 3), np.float32)
    values[:, 2] = np.arange(count) % 3
    labels: np.ndarray
    if isinstance(task, Regression):
        labels = 1 + values[:, 0].astype(np.float64)
    else:
        labels = np.arange(count) % task.classes
    levels, branches = np.array([0, 0, 3]), np.full(3, BOTH)
    return Matrix(values, ["a", "b", "c"], levels, branches, np.arange(3)), labels


def _one_line(error: Exception | str) -> str:
    """A library's message, without its clock time, source position and stack trace."""
    message = str(error).partition("Stack trace")[0]
    return " ".join(SOURCE_POSITION.sub("", message).split())
