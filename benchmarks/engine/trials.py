"""Draw tuning trials from a model's search space."""

import ast
import warnings
from typing import Any

import numpy as np

from foldboard.benchmarks.engine.specs import ModelSpec
from foldboard.features.errors import InputError
from foldboard.features.task import Task
from foldboard.models.contract import SearchSpace, Settings

DIGITS = 3  # significant ones, so that chosen settings are short enough to paste


def draw_trials(space: SearchSpace, count: int, seed: int) -> list[dict[str, Any]]:
    """Up to `count` sets of settings; a longer search starts with a shorter one's."""
    from sklearn.model_selection import ParameterSampler

    with warnings.catch_warnings(action="ignore"):  # a small grid has fewer than `count`
        drawn = list(ParameterSampler(dict(space), count, random_state=seed))
    return [{name: _plain(name, value) for name, value in trial.items()} for trial in drawn]


def free_settings(trial: Settings, model: ModelSpec, task: Task) -> dict[str, Any]:
    """A trial less what the user has fixed, under any alias, or ruled out with another setting."""

    def is_taken(settings: Settings) -> bool:
        try:
            model.with_settings(settings).build(task, seed=0).check_settings()
        except InputError:
            return False
        return True

    free = {name: value for name, value in trial.items() if name not in model.settings}
    if model.code or not model.settings or is_taken(free):
        return free
    return {name: value for name, value in free.items() if is_taken({name: value})}


def _plain(name: str, value: Any) -> Any:
    """The value as it would be typed on the command line."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return float(f"{value:.{DIGITS}g}")
    try:
        return ast.literal_eval(repr(value))
    except (SyntaxError, ValueError) as error:
        raise InputError(
            f"The search space of {name!r} may hold numbers, text and lists; not {value!r}."
        ) from error
