"""Checks of the settings that a user types after a model's name."""

from collections.abc import Iterable
from difflib import get_close_matches

from foldboard.features.errors import InputError

LISTED_NAMES = 20  # a model with no more settings than this lists them all


def refuse_unknown(model: str, given: Iterable[str], known: Iterable[str]) -> None:
    """Raise `InputError`, with the nearest known name, for the first setting that is unknown."""
    names = sorted(known)
    for name in given:
        if name in names:
            continue
        spellings = {known_name.lower(): known_name for known_name in names}
        if nearest := get_close_matches(name.lower(), spellings, n=1):
            advice = f"; did you mean {spellings[nearest[0]]}?"
        else:
            advice = f"; it has {', '.join(names)}" if len(names) <= LISTED_NAMES else ""
        raise InputError(f"{model} has no setting {name}{advice}")
