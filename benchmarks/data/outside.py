"""Out-of-fold predictions that were made elsewhere."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from foldboard.benchmarks.data.dataset import Dataset
from foldboard.benchmarks.data.frames import as_ids, without_empty_rows
from foldboard.benchmarks.data.sources import Source
from foldboard.benchmarks.data.target import Target
from foldboard.features.errors import InputError
from foldboard.features.folds import NEVER_SCORED
from foldboard.features.kinds import Number, canonical

ROUNDING = 0.02  # by which a row's probabilities may miss a sum of one


def read_predictions(
    given: pd.DataFrame | str | Path, dataset: Dataset, taken: Collection[str]
) -> dict[str, np.ndarray]:
    """Each model's predictions, [rows, outputs], with NaN where a row is never scored.

    `given` is laid out as oof.parquet is. Its rows are matched by id, or else in order.
    """
    source = Source.of(given, "The predictions")
    raw = _in_our_order(source, dataset)
    folds = dataset.split.folds
    if "fold" in raw.columns:
        _check_folds(raw.pop("fold"), folds, source.label)
    raw = raw.drop(columns=["target", dataset.target.name], errors="ignore")

    models, scored = {}, np.flatnonzero(folds != NEVER_SCORED)
    for name, names in _columns_by_model(list(raw.columns), dataset.target, source.label).items():
        if name in taken:
            raise InputError(
                f"{source.label} has a column {name!r}, which is also a row of this run."
            )
        values = np.column_stack([Number().read(raw[each])[0] for each in names]).astype(float)
        predictions = np.full((len(dataset.table.labels), len(names)), np.nan)
        where = f"Column {name!r} of {source.label}"
        predictions[scored] = _checked(values[scored], dataset.target, where)
        models[name] = predictions
    return models


def _in_our_order(source: Source, dataset: Dataset) -> pd.DataFrame:
    raw, rows = source.read(), len(dataset.source_rows)
    if len(raw) != rows:  # a blank row is in its place only if the count is right with it
        raw = without_empty_rows(raw)
    if len(raw) != rows:
        raise InputError(f"{source.label} has {len(raw):,} rows; the run has {rows:,}.")
    name = dataset.id_column
    if dataset.ids is None or name is None or name not in raw.columns:
        return raw
    theirs, ours = (pd.Index(as_ids(ids.astype("str"))) for ids in (raw.pop(name), dataset.ids))
    if theirs.equals(ours):
        return raw
    if not (theirs.is_unique and ours.is_unique and ours.isin(theirs).all()):
        raise InputError(f"{source.label} has other values of {name!r} than the run.")
    return raw.iloc[theirs.get_indexer(ours)].reset_index(drop=True)


def _check_folds(theirs: pd.Series, ours: np.ndarray, where: str) -> None:
    """Refuse other folds than ours, whatever they are called."""
    pairs = pd.DataFrame({"theirs": theirs.astype("str"), "ours": ours})[ours != NEVER_SCORED]
    pairs = pairs.drop_duplicates()
    pairs = pairs.assign(theirs=canonical(pairs["theirs"])).drop_duplicates()
    if not len(pairs) == pairs["theirs"].nunique() == pairs["ours"].nunique():
        raise InputError(f"{where} was made on other folds. Use oof.parquet's, or --fold-column.")


def _columns_by_model(names: list[str], target: Target, where: str) -> dict[str, list[str]]:
    """A model has one column, or a column MODEL:LABEL for each of several classes."""
    if target.task.outputs == 1:
        return {name: [name] for name in names}
    suffix = f":{target.classes[0]}"
    starts = [name.removesuffix(suffix) for name in names if name.endswith(suffix)]
    models = {model: [f"{model}:{label}" for label in target.classes] for model in starts}
    wanted = {name for each in models.values() for name in each}
    if odd := sorted(wanted.symmetric_difference(names)):
        has = "lacks" if odd[0] in wanted else "has"
        raise InputError(
            f"{where} {has} a column {odd[0]!r}. A model needs a column MODEL:LABEL for each label."
        )
    return models


def _checked(values: np.ndarray, target: Target, where: str) -> np.ndarray:
    """[rows, outputs]: the same, with rounded probabilities summing to one again."""
    try:
        target.task.check(values)
    except ValueError as error:
        needed = "a probability" if target.task.has_classes else "a number"
        raise InputError(f"{where} needs {needed} in every row.") from error
    if target.task.outputs == 1:
        return values
    totals = values.sum(axis=1, keepdims=True)
    if np.abs(totals - 1).max() > ROUNDING:
        raise InputError(f"{where} needs probabilities that sum to 1 in every row.")
    return values / totals
