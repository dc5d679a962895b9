"""Draw tuning trials from a model's search space."""

import ast
import warnings
from typing import Any

import numpy as np

from foldboard.features.errors import InputError
from foldboard.models.contract import SearchSpace

DIGITS = 3  # significant ones, so that chosen settings are short enough to paste


def draw_trials(space: SearchSpace, count: int, seed: int) -> list[dict[str, Any]]:
    """Up to `count` sets of settings; a longer search starts with a shorter one's."""
    from sklearn.model_selection import ParameterSampler

    with warnings.catch_warnings(action="ignore"):  # a small grid has fewer than `count`
        drawn = list(ParameterSampler(dict(space), count, random_state=seed))
    return [{name: _plain(name, value) for name, value in trial.items()} for trial in drawn]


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
