"""Add the columns of the user's feature function to a dataset."""

from dataclasses import replace

import pandas as pd

from foldboard.benchmarks.data.dataset import Dataset
from foldboard.benchmarks.data.schema import Schema
from foldboard.benchmarks.saved.manifest import SavedFunction
from foldboard.benchmarks.usercode.features import UserFeatures
from foldboard.features.errors import InputError


def with_own_features(
    dataset: Dataset, given: object
) -> tuple[Dataset, SavedFunction, dict[str, str]]:
    """The dataset, the code to save, and the added columns' kinds.

    A function's columns join the table now. A transformer's are made by each job, in its fold.
    """
    table = dataset.table
    assert table.as_typed is not None
    code, added = UserFeatures.inspect(given, table.as_typed, table.task.response(table.labels))
    if code.in_fold:
        return dataset, SavedFunction(code=code.code, added=None), {}
    if added.columns.empty:
        raise InputError("The feature function added no column, and changed none.")

    typed = Schema.infer(added, {}, ".")
    table = replace(
        table,
        rows=table.rows.assign(**typed.table),
        encoders={**table.encoders, **typed.schema.encoders},
        as_typed=table.as_typed.assign(**added),
        unlearnable=tuple(name for name in table.unlearnable if name not in added.columns),
    )
    if table.test is not None and table.test_as_typed is not None:
        added = code.apply(table.test_as_typed)
        read = typed.schema.read(added, "What the feature function made of the test table")
        table = replace(
            table,
            test=table.test.assign(**pd.DataFrame(read.columns)),
            test_as_typed=table.test_as_typed.assign(**added[list(typed.schema.formats)]),
        )
    function = SavedFunction(code=code.code, added=typed.schema, fillers=code.fillers)
    return replace(dataset, table=table), function, typed.schema.kinds
