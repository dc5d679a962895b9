"""The tables as users' own code gets them: with the user's names and values."""

from dataclasses import replace

import pandas as pd

from foldboard.benchmarks.data import columns, ids
from foldboard.benchmarks.data.schema import Schema
from foldboard.benchmarks.data.table import Table


def full_schema(visible: pd.DataFrame, schema: Schema, decimal: str | None) -> Schema:
    """`schema`, and the id, group and fold columns too."""
    others = visible.drop(columns=list(schema.formats))
    kinds = {
        str(name): columns.format_or_category(cells, decimal).kind for name, cells in others.items()
    }
    more = Schema.infer(others, kinds, decimal).schema
    merged = Schema(
        schema.formats | more.formats,
        schema.profiles | more.profiles,
        schema.user_types | more.user_types,
    )
    return merged.only(visible.columns)


def with_as_typed(
    table: Table,
    schema: Schema,
    own: pd.DataFrame,
    extra_raw: pd.DataFrame | None,
    test_raw: pd.DataFrame | None,
    left_out: dict[str, str],
) -> Table:
    """The table with its rows as the user typed them. Other tables may lack an id or a group."""

    def as_typed(raw: pd.DataFrame) -> pd.DataFrame:
        return schema.as_typed(raw).reindex(columns=own.columns)

    rows = as_typed(own)
    if extra_raw is not None:
        rows = pd.concat([rows, as_typed(extra_raw)], ignore_index=True)
    harmless = (None, columns.EMPTY, columns.CONSTANT, ids.ALL_DIFFERENT)
    return replace(
        table,
        as_typed=rows,
        test_as_typed=None if test_raw is None else as_typed(test_raw),
        unlearnable=tuple(name for name in own.columns if left_out.get(name) not in harmless),
    )
