"""Which rows are positive."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldboard.features.errors import InputError
from foldboard.features.kinds import NO, YES, canonical, distinct_text

UNLABELLED = -1
BLANKS = {"", "?", "na", "n/a", "nan", "null", "#n/a", "<na>"}


@dataclass(frozen=True)
class Labels:
    positive: str  # as the user spells it
    negative: str | None  # None when several labels are negative
    guessed: bool  # the AUC is the same either way, but a submission is not


def read_labels(column: pd.Series, positive: object) -> tuple[np.ndarray, Labels]:
    """1, 0 or UNLABELLED for each row."""
    codes, text = distinct_text(column)
    keys = canonical(text).str.lower()
    blank = keys.isin(BLANKS)
    spellings = dict(zip(keys[~blank][::-1], text[~blank][::-1], strict=True))
    found = ", ".join(repr(spellings[key]) for key in sorted(spellings)[:6])
    found += ", ..." if len(spellings) > 6 else ""
    if len(spellings) < 2:
        raise InputError(f"The target {column.name!r} needs two labels, but has {found or 'none'}.")
    guessed = False
    if positive is not None:
        chosen = canonical(pd.Series([str(positive).strip()])).str.lower().iloc[0]
        if chosen not in spellings:
            raise InputError(f"--positive {positive} is not a label of {column.name!r}: {found}.")
    elif len(spellings) > 2:
        raise InputError(
            f"The target {column.name!r} has {len(spellings):,} labels: {found}. "
            "Pass --positive LABEL to score one against the rest."
        )
    else:
        chosen, guessed = _natural_positive(sorted(spellings), keys.to_numpy()[codes])
    others = [spelling for key, spelling in spellings.items() if key != chosen]
    labels = np.where(blank, UNLABELLED, keys == chosen).astype(np.int8)[codes]
    return labels, Labels(spellings[chosen], others[0] if len(others) == 1 else None, guessed)


def _natural_positive(pair: list[str], keys: np.ndarray) -> tuple[str, bool]:
    """Yes, true or the larger number; failing those the rarer label, as a guess."""
    numbers = pd.to_numeric(pd.Series(pair), errors="coerce")
    if numbers.notna().all():
        return pair[int(numbers.argmax())], False
    for first, second in (pair, pair[::-1]):
        larger = first.startswith(">") and second.startswith("<")
        if (first in YES and second in NO) or larger or (first, second) == ("+", "-"):
            return first, False
    return min(pair[::-1], key=lambda key: int((keys == key).sum())), True
