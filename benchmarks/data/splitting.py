"""Choose the folds that the options ask for, and refuse ones that cannot be scored."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldboard.benchmarks.options import Options
from foldboard.features.errors import InputError
from foldboard.features.folds import stratified_folds, time_folds, unshuffled_folds
from foldboard.features.kinds import canonical, convert, distinct_text, infer_kind


@dataclass(frozen=True)
class Split:
    folds: np.ndarray
    names: list[str]
    description: str
    in_time_order: bool = False


def group_numbers(column: pd.Series) -> np.ndarray:
    """A row with a blank group stands alone."""
    codes, text = distinct_text(column)
    numbers = pd.factorize(canonical(text).replace("", np.nan))[0][codes]
    return np.where(numbers < 0, len(text) + np.arange(len(numbers)), numbers)


def split_rows(
    labels: np.ndarray,
    groups: np.ndarray | None,
    options: Options,
    own_folds: pd.Series | None,
    times: pd.Series | None,
) -> Split:
    count = options.folds
    names = [str(k) for k in range(count)]
    advice = "Use fewer --folds."
    if own_folds is not None:
        split, advice = _own_folds(own_folds), "Merge it with another fold."
    elif options.time:
        order = np.arange(len(labels)) if times is None else _instants(times, options)
        folds = time_folds(order, count)
        if groups is not None:  # a copy joins its first row, so that it is not scored after it
            folds = pd.Series(folds).groupby(groups).transform("min").to_numpy()
        split = Split(folds, names, f"{count} folds in time order", in_time_order=True)
    else:
        _check_enough(labels, groups, count)
        if options.preset == "writeup":
            folds = unshuffled_folds(len(labels), count, groups)
            split = Split(folds, names, f"{count} unshuffled folds")
            advice = "--preset writeup does not shuffle; shuffle the file or use the default."
        else:
            folds = stratified_folds(labels, count, options.seed, groups)
            split = Split(folds, names, f"{count} stratified folds")
    blocks = dict(enumerate(split.names)) | (
        {-1: "before the first"} if split.in_time_order else {}
    )
    for fold, name in blocks.items():
        if len(np.unique(labels[split.folds == fold])) < 2:
            raise InputError(f"Fold {name} does not have both classes. {advice}")
    return split


def _check_enough(labels: np.ndarray, groups: np.ndarray | None, count: int) -> None:
    for label, word in ((1, "positive"), (0, "negative")):
        rows = int((labels == label).sum())
        units = rows if groups is None else len(np.unique(groups[labels == label]))
        if units < count:
            what = f"{rows} {word} rows" + (f" in {units} groups" if units < rows else "")
            advice = f"Pass --folds {units}." if units > 1 else "At least 2 are needed."
            raise InputError(f"{what} cannot fill {count} folds. {advice}")


def _own_folds(column: pd.Series) -> Split:
    codes, text = distinct_text(column)
    cells = canonical(text).to_numpy()
    names = sorted(set(cells[np.unique(codes)]), key=lambda name: (len(name), name))
    if "" in names:
        raise InputError(f"The fold column {column.name!r} has blank cells.")
    if not 2 <= len(names) <= 100:
        raise InputError(
            f"The fold column {column.name!r} has {len(names):,} values; use 2 to 100."
        )
    folds = pd.Index(names).get_indexer(pd.Index(cells)).astype(np.int16)[codes]
    return Split(folds, names, f"{len(names)} folds from {column.name}")


def _instants(column: pd.Series, options: Options) -> np.ndarray:
    kind = (options.kind.get(str(column.name)) or infer_kind(column)).rstrip("?")
    times = convert(column, kind)[0]
    if times.dtype.kind not in "iufM" or times.isna().any():
        raise InputError(f"The time column {column.name!r} needs a date or number in every row.")
    return times.to_numpy()
