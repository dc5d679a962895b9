"""Infer the task from the target's cells, and read each row's label."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldboard.benchmarks.data.target import Target
from foldboard.benchmarks.options import DataOptions
from foldboard.features.errors import InputError
from foldboard.features.kinds import NO, YES, AnyFormat, canonical, distinct_text
from foldboard.features.task import Binary, Multiclass, Regression

# Fewer than a feature's blanks: `none` and `unknown` are often classes.
BLANK_LABELS = {"", "?", "na", "n/a", "nan", "null", "#n/a", "<na>"}
MOST_NUMBERED_CLASSES = 12  # more whole numbers than this are a quantity
MOST_CLASSES = 100  # unless --task asks for them
MOST_STRAYS = 0.05  # of the rows; more, and the target is not made of classes
RARE = 0.01  # of the rows; so small a class may be a mistake, and is named
TOTAL_TOLERANCE = 0.02  # a total may count rows that we cannot read
LISTED = 6  # labels in a message


@dataclass(frozen=True)
class Labelling:
    """How a target's cells become labels."""

    target: Target
    class_numbers: Mapping[str, int]  # by `_keys`; a stray label has none
    number_format: AnyFormat | None = None  # of a regression

    def read(self, column: pd.Series) -> np.ndarray:
        """[rows]: each label as a float, and NaN where there is none."""
        if self.number_format is not None:
            return np.array(self.number_format.read(column)[0], np.float64)
        codes, text = distinct_text(column)
        return _keys(text).map(self.class_numbers).to_numpy(np.float64, na_value=np.nan)[codes]

    def as_labels(self, values: np.ndarray) -> np.ndarray:
        """What `read` gave, less its NaN, in the task's own dtype."""
        task = self.target.task
        if not task.has_classes:
            return values
        return values.astype(np.int8 if isinstance(task, Binary) else np.int16)


def read_target(
    column: pd.Series,
    number_format: AnyFormat | None,
    options: DataOptions,
    *,
    folds: int,
    submitted: Sequence[str],
) -> tuple[Labelling, np.ndarray, list[str]]:
    """How to read this target, its labels as `Labelling.read` gives them, and notes.

    `number_format` reads the column, if it holds numbers. A class needs a row for each of
    `folds`, unless it is among `submitted`, the columns of a sample submission.
    """
    name = str(column.name)
    if options.positive is not None and options.task not in (None, "binary"):
        raise InputError(f"--positive makes two classes, so it cannot go with {options.task}.")
    quantity = Labelling(Target(name, Regression(), []), {}, number_format)
    numbers = None if number_format is None else quantity.read(column)
    inferred = options.task is None and options.positive is None
    if options.task == "regression" or (inferred and _is_a_quantity(numbers)):
        return quantity, *_checked_numbers(column, numbers)

    found = _tally(column)
    blank = len(column) - int(found["rows"].sum())
    notes: list[str] = []
    if len(found) > 2 and (is_header := found.index == _keys([name])[0]).any():
        notes.append(f"rows that repeat the header are left out: {_counted(found[is_header])}")
        found = found[~is_header]
    if len(found) < 2:
        raise InputError(f"The target {name!r} needs two labels, but has {_listed(found)}.")
    if options.positive is not None:
        labelling = _chosen_against_the_rest(name, found, options.positive)
        if len(found) > 2:
            notes += _rare_note(found[found["rows"] < folds], "labels")
    elif len(found) > 2 and inferred and _is_yes_or_no(found):
        labelling = _yes_against_no(name, found)
    else:
        found = _without_strays(name, found, options, folds, set(_keys(submitted)), notes)
        labelling = _classes(name, found, options)
    if blank:
        notes.append(f"{blank:,} rows without a label are left out")
    return labelling, labelling.read(column), notes


def _keys(text: Iterable[str]) -> pd.Series:
    """One spelling for each label."""
    return canonical(pd.Series(text, dtype="str")).str.lower()


def _tally(column: pd.Series) -> pd.DataFrame:
    """Each label's first `spelling` and its `rows`, by key, in natural order."""
    codes, text = distinct_text(column)
    rows = np.bincount(codes[codes >= 0], minlength=len(text))
    cells = pd.DataFrame({"spelling": text, "rows": rows}).groupby(_keys(text).to_numpy())
    found = cells.agg({"spelling": "first", "rows": "sum"}).drop(BLANK_LABELS, errors="ignore")
    by_value = pd.to_numeric(found.index.to_series().str.replace(",", "."), errors="coerce")
    # Class_2 comes before Class_10.
    padded = found.index.str.replace(r"\d+", lambda digits: digits[0].zfill(20), regex=True)
    return found.iloc[np.lexsort((padded.to_numpy(str), by_value.to_numpy(float)))]


def _listed(found: pd.DataFrame) -> str:
    shown = ", ".join(map(repr, found["spelling"][:LISTED]))
    return shown + ", ..." * (len(found) > LISTED) or "none"


def _counted(found: pd.DataFrame) -> str:
    first = found[:LISTED]
    shown = (
        f"{spelling!r} ({rows:,} {'row' if rows == 1 else 'rows'})"
        for spelling, rows in zip(first["spelling"], first["rows"], strict=True)
    )
    return ", ".join(shown) + ", ..." * (len(found) > LISTED)


def _rare_note(rare: pd.DataFrame, what: str) -> list[str]:
    return [f"rare {what} that are kept: {_counted(rare)}"] if len(rare) else []


def _is_a_quantity(numbers: np.ndarray | None) -> bool:
    """Many different numbers, or more than two that are not all whole."""
    if numbers is None:
        return False
    distinct = pd.unique(numbers[~np.isnan(numbers)])
    has_fractions = bool((distinct % 1 != 0).any())
    return len(distinct) > (2 if has_fractions else MOST_NUMBERED_CLASSES)


def _checked_numbers(column: pd.Series, numbers: np.ndarray | None) -> tuple[np.ndarray, list[str]]:
    """A regression's labels, with NaN for a total, and notes on the rows that have none."""
    if numbers is None:
        raise InputError(
            f"Regression needs numbers, but {column.name!r} has {_listed(_tally(column))}."
        )
    notes = []
    words = _tally(column[np.isnan(numbers)])
    if len(words):
        notes.append(f"rows whose label is not a number are left out: {_counted(words)}")
    if blank := int(np.isnan(numbers).sum() - words["rows"].sum()):
        notes.append(f"{blank:,} rows without a label are left out")
    known = np.flatnonzero(~np.isnan(numbers))
    if len(pd.unique(numbers[known])) < 2:
        raise InputError(f"The target {column.name!r} needs two different numbers.")
    last, others = numbers[known[-1]], numbers[known[:-1]]
    if abs(last) > 2 * np.abs(others).max() and np.isclose(
        last, others.sum(), rtol=TOTAL_TOLERANCE
    ):
        notes.append(f"the last row is left out: its label, {last:,.10g}, is the others' total")
        numbers[known[-1]] = np.nan
    return numbers, notes


def _chosen_against_the_rest(name: str, found: pd.DataFrame, positive: object) -> Labelling:
    if isinstance(positive, str) or not isinstance(positive, Iterable):
        positive = [positive]
    wanted = [str(label).strip() for label in positive]
    for label, key in zip(wanted, _keys(wanted), strict=True):
        if key not in found.index:
            raise InputError(f"--positive {label} is not a label of {name!r}: {_listed(found)}.")
    is_positive = found.index.isin(_keys(wanted))
    if is_positive.all() or not is_positive.any():
        raise InputError(f"--positive needs some labels of {name!r}, not all: {_listed(found)}.")
    positives, negatives = found["spelling"][is_positive], found["spelling"][~is_positive]
    spelt = " or ".join(positives)
    classes = [negatives.iloc[0] if len(negatives) == 1 else f"not {spelt}", spelt]
    target = Target(name, Binary(), classes, pooled=len(found) > 2)
    return Labelling(target, dict(zip(found.index, is_positive.astype(int), strict=True)))


def _is_yes_or_no(found: pd.DataFrame) -> bool:
    keys = set(found.index)
    return keys <= YES | NO and bool(keys & YES) and bool(keys & NO)


def _yes_against_no(name: str, found: pd.DataFrame) -> Labelling:
    """`yes`, `Y` and `true` are one class, spelt in the commonest way."""
    is_yes = found.index.isin(YES)
    classes = [found["spelling"][found["rows"][side].idxmax()] for side in (~is_yes, is_yes)]
    numbers = dict(zip(found.index, is_yes.astype(int), strict=True))
    return Labelling(Target(name, Binary(), classes), numbers)


def _without_strays(
    name: str,
    found: pd.DataFrame,
    options: DataOptions,
    folds: int,
    submitted: Collection[str],
    notes: list[str],
) -> pd.DataFrame:
    """The labels that are classes. Any that is left out, or is rare, gets a note."""
    if len(found) == 2:
        return found
    rows = found["rows"]
    rare = (rows < folds) | (rows < RARE * rows.sum())
    stray = rare if _natural_positive(list(found.index[~rare])) else rows < folds
    stray &= ~found.index.isin(submitted) & (options.task != "multiclass")
    too_many = len(found) > MOST_CLASSES and options.task is None and not submitted
    if too_many or (~stray).sum() < 2 or rows[stray].sum() > max(folds, MOST_STRAYS * rows.sum()):
        few = ""
        if 0 < stray.sum() <= LISTED:
            few = f" Too few rows for {folds} folds: {_counted(found[stray])}."
        raise InputError(
            f"The target {name!r} has {len(found):,} labels: {_listed(found)}.{few} "
            "Pass --task multiclass, --task regression or --positive LABEL."
        )
    if stray.any():
        notes.append(
            f"labels too rare to be a class are left out: {_counted(found[stray])}; "
            "--task multiclass or regression keeps them"
        )
    if (~stray).sum() > 2:
        notes += _rare_note(found[rare & ~stray], "classes")
    return found[~stray]


def _classes(name: str, found: pd.DataFrame, options: DataOptions) -> Labelling:
    """Two labels are binary, and more are multiclass."""
    if len(found) > 2:
        if options.task == "binary":
            raise InputError(
                f"The target {name!r} has {len(found):,} labels: {_listed(found)}. "
                "Pass --positive LABEL to score one against the rest."
            )
        target = Target(name, Multiclass(len(found)), list(found["spelling"]))
    else:
        if options.task == "multiclass":
            raise InputError(f"The target {name!r} is binary: it has only {_listed(found)}.")
        natural = _natural_positive(list(found.index))
        rarer = found["rows"].sort_index(ascending=False).idxmin()
        found = found.iloc[np.argsort(found.index == (natural or rarer))]
        target = Target(name, Binary(), list(found["spelling"]), positive_guessed=not natural)
    return Labelling(target, {key: number for number, key in enumerate(found.index)})


def _natural_positive(keys: list[str]) -> str | None:
    """Of a pair of labels, the yes, the true or the larger number."""
    if len(keys) != 2:
        return None
    numbers = pd.to_numeric(pd.Series(keys), errors="coerce")
    if numbers.notna().all():
        return keys[int(numbers.argmax())]
    for first, second in (keys, keys[::-1]):
        larger = first.startswith(">") and second.startswith("<")
        if (first in YES and second in NO) or larger or (first, second) == ("+", "-"):
            return first
    return None
