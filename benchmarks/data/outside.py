"""Out-of-fold predictions that were made elsewhere."""

from pathlib import Path

import numpy as np
import pandas as pd

from foldboard.benchmarks.data.dataset import Dataset
from foldboard.benchmarks.data.schema import as_ids, without_empty_rows
from foldboard.benchmarks.data.sources import Source
from foldboard.features.errors import InputError
from foldboard.features.kinds import canonical, convert


def read_predictions(
    given: pd.DataFrame | str | Path, dataset: Dataset, taken: set[str]
) -> dict[str, np.ndarray]:
    """A column a model, and a row for each row of oof.parquet: matched by id, or else in order."""
    source = Source.of(given, "The predictions")
    raw, table = without_empty_rows(source.read()), dataset.table
    if len(raw) != len(table.labels):
        raise InputError(
            f"{source.label} has {len(raw):,} rows; the run has {len(table.labels):,}."
        )
    id_name = dataset.schema.id
    if dataset.ids is not None and id_name in raw.columns:
        theirs, ours = (
            pd.Index(as_ids(ids.astype("str"))) for ids in (raw.pop(id_name), dataset.ids)
        )
        if not theirs.equals(ours):
            if not (theirs.is_unique and ours.is_unique and ours.isin(theirs).all()):
                raise InputError(f"{source.label} has other values of {id_name!r} than the run.")
            raw = raw.iloc[theirs.get_indexer(ours)].reset_index(drop=True)

    scored = table.folds >= 0
    if "fold" in raw.columns:
        pairs = pd.DataFrame(
            {"theirs": canonical(raw.pop("fold").astype("str")), "ours": table.folds}
        )[scored]
        if not len(pairs.drop_duplicates()) == pairs["theirs"].nunique() == pairs["ours"].nunique():
            raise InputError(
                f"{source.label} was made on other folds. Use oof.parquet's, or --fold-column."
            )
    columns = {}
    for name in raw.columns.difference(pd.Index(["target", dataset.schema.target]), sort=False):
        if name in taken:
            raise InputError(
                f"{source.label} has a column {name!r}, which is also a row of this run."
            )
        values = np.where(scored, convert(raw[name], "number")[0].to_numpy(np.float64), np.nan)
        if not ((values[scored] >= 0) & (values[scored] <= 1)).all():
            raise InputError(f"Column {name!r} of {source.label} needs a probability in every row.")
        columns[name] = values
    return columns
