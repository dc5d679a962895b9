"""Copy, seed and configure a user's estimator, whether or not it follows scikit-learn's rules."""

import copy
import inspect
import random
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from difflib import get_close_matches
from typing import Any

import numpy as np

from foldboard.models.contract import Settings
from foldboard.models.settings import refuse_unknown

SEED_NAMES = ("random_state", "random_seed", "seed")
TYPO_SIMILARITY = 0.9  # one slip in ten letters; no two names of LightGBM or XGBoost are as close


def is_instance(given: Any) -> bool:
    """Whether this is an estimator, and not a class or function that makes one."""
    return hasattr(given, "fit") and not isinstance(given, type)


def build(given: Any, settings: Settings, seed: int) -> Any:
    """A new, unfitted estimator with these settings; `InputError` for one that it lacks."""
    name = getattr(given, "__name__", type(given).__name__)
    passed: dict[str, Any] = {}
    arguments: set[str] = set()
    if is_instance(given):
        estimator = unfitted_copy(given)
    else:
        arguments, takes_any = _arguments(given)
        # `step__name` is a Pipeline's way to name a setting of one of its steps.
        passed = {
            key: value
            for key, value in settings.items()
            if key in arguments or (takes_any and "__" not in key)
        }
        _refuse_typos(name, passed, arguments)
        made = given(**_seed_argument(given, settings, seed) | passed)
        # A function may hand out the same object each time.
        estimator = made if isinstance(given, type) else unfitted_copy(made)
    if rest := {key: value for key, value in settings.items() if key not in passed}:
        _set_parameters(name, estimator, rest, arguments)
    for part in parts(estimator):
        _fill_unset_parameters(part, seed)
    return estimator


def unfitted_copy(estimator: Any) -> Any:
    """A clone, which has forgotten any fit; a plain copy of what cannot be cloned."""
    if not _follows_scikit_learn(estimator):
        return copy.deepcopy(estimator)
    from sklearn.base import clone

    try:
        cloned = clone(estimator)
    except AttributeError, RuntimeError, TypeError:  # its __init__ changes what it is given
        return copy.deepcopy(estimator)
    for declared in ("form", "search_space"):  # set on the object, and so no parameter
        if declared in getattr(estimator, "__dict__", {}):
            setattr(cloned, declared, getattr(estimator, declared))
    return cloned


def parts(estimator: Any) -> Iterator[Any]:
    """The estimator and all within it: steps, members, and a search's candidates."""
    if isinstance(estimator, Mapping):
        inner = list(estimator.values())
    elif isinstance(estimator, list | tuple):
        inner = list(estimator)
    elif is_instance(estimator):
        yield estimator
        inner = list(parameters(estimator).values())
    else:
        return
    for each in inner:
        yield from parts(each)


def parameters(estimator: Any) -> dict[str, Any]:
    """Its own parameters; of a plain object, the attributes that its class takes as arguments."""
    if _follows_scikit_learn(estimator):
        return dict(estimator.get_params(deep=False))
    names = _arguments(type(estimator))[0]
    return {name: getattr(estimator, name) for name in sorted(names) if hasattr(estimator, name)}


def seed_global_generators(seed: int) -> None:
    """Seed what an estimator without a seed of its own draws from."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def on_one_thread() -> AbstractContextManager[object]:
    """Override any `n_jobs`: a job has one core, and another process lacks the user's files."""
    from joblib import parallel_config

    return parallel_config("sequential")


def _follows_scikit_learn(estimator: Any) -> bool:
    """Whether it has parameters to get and set. Inheriting the two methods is not enough."""
    try:
        estimator.get_params(deep=False)
    except AttributeError, TypeError:
        return False
    return hasattr(estimator, "set_params")


def _seed_argument(maker: Any, settings: Settings, seed: int) -> dict[str, int]:
    """The seed, for a class or function that may use its `random_state` at once."""
    if "random_state" not in _arguments(maker)[0] or settings.keys() & SEED_NAMES:
        return {}
    declared = inspect.signature(maker).parameters.get("random_state")
    return {"random_state": seed} if declared and declared.default is None else {}


def _fill_unset_parameters(part: Any, seed: int) -> None:
    own = parameters(part)
    unset: dict[str, Any] = {}
    if type(part).__module__.startswith("catboost"):
        # It lists only what was set, takes every core, and writes into the working folder.
        own = {"random_state": None} | own
        contained = {"thread_count": 1, "allow_writing_files": False}
        unset = {name: value for name, value in contained.items() if name not in own}
    if "random_state" in own and all(own.get(name) is None for name in SEED_NAMES):
        unset["random_state"] = seed
    if unset:
        _assign(part, unset)


def _set_parameters(name: str, estimator: Any, settings: Settings, arguments: set[str]) -> None:
    own, takes_any = _arguments(type(estimator))
    if _follows_scikit_learn(estimator):
        known = own | set(estimator.get_params(deep=True))
    else:
        known, takes_any = set(parameters(estimator)), False
    if takes_any:
        _refuse_typos(name, settings, known)
    else:
        refuse_unknown(name, settings, known | arguments)
    _assign(estimator, settings)


def _assign(estimator: Any, settings: Settings) -> None:
    if _follows_scikit_learn(estimator):
        estimator.set_params(**settings)
    else:
        for name, value in settings.items():
            setattr(estimator, name, value)


def _refuse_typos(name: str, settings: Settings, known: set[str]) -> None:
    """Refuse near misses. What takes any keyword may know more names than it lists."""
    near = [key for key in settings if get_close_matches(key, known, cutoff=TYPO_SIMILARITY)]
    refuse_unknown(name, near, known)


def _arguments(maker: Any) -> tuple[set[str], bool]:
    """The keywords that a class or function names, and whether it takes any others."""
    try:
        declared = inspect.signature(maker).parameters.values()
    except ValueError:  # a compiled class
        return set(), True
    names = {p.name for p in declared if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    takes_any = any(p.kind == p.VAR_KEYWORD for p in declared)
    if takes_any and isinstance(maker, type):  # it may pass them on to its base class
        names = names.union(*(_arguments(base)[0] for base in maker.__bases__))
    return names, takes_any
