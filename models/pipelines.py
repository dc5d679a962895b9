"""Tell a Pipeline that encodes the user's table itself from one that needs it encoded."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from foldboard.features.task import Regression, Task
from foldboard.models import estimators

TRIAL_ROWS = 200  # enough for inner folds, neighbours and components, and fitted in a moment
TRIAL_ROWS_A_CLASS = 10
TRIAL_FEATURES = 100  # at least; encoding widens a table, and a PCA may count on that


def takes_table(estimator: Any, table: pd.DataFrame, task: Task) -> bool:
    """Whether this holds a Pipeline, and would work on the table in scikit-learn.

    One that fails on the table and on plain numbers alike gets the table: its error is then the
    one that the user would see without foldboard.
    """
    parts = list(estimators.parts(estimator))
    if any(map(_names_columns, parts)):
        return True
    if not any(isinstance(part, Pipeline) for part in parts):
        return False
    while hasattr(estimator, "refit") and hasattr(estimator, "estimator"):
        estimator = estimator.estimator  # a search reads what its estimator reads
    rows = _sample(table, max(TRIAL_ROWS, TRIAL_ROWS_A_CLASS * task.outputs))
    if _works_on(estimator, rows, task):
        return True
    numbers = np.random.default_rng(0).random((len(rows), max(TRIAL_FEATURES, rows.shape[1])))
    return not _works_on(estimator, numbers, task)


def _names_columns(part: Any) -> bool:
    """Whether it picks columns by name or by type, which only the user's table allows."""
    if isinstance(part, ColumnTransformer):
        return any(callable(chosen) or _has_names(chosen) for _, _, chosen in part.transformers)
    return _has_names(estimators.parameters(part).get("cat_features"))


def _has_names(chosen: Any) -> bool:
    return any(isinstance(each, str) for each in np.ravel(np.array(chosen, object)))


def _sample(table: pd.DataFrame, count: int) -> pd.DataFrame:
    """Rows from all over the table, among them a blank of each column that has one."""
    spread = np.linspace(0, len(table) - 1, count).astype(int)
    first_blanks = np.unique(table.isna().to_numpy().argmax(axis=0))
    return table.iloc[np.append(spread, first_blanks)].reset_index(drop=True)


def _works_on(estimator: Any, rows: pd.DataFrame | np.ndarray, task: Task) -> bool:
    """Whether a copy fits and predicts these rows, given made-up labels."""
    count = np.arange(len(rows))
    labels = 1 + count / len(rows) if isinstance(task, Regression) else count % task.classes
    copy = estimators.unfitted_copy(estimator)
    try:
        with warnings.catch_warnings(action="ignore"), estimators.on_one_thread():
            copy.fit(rows.copy(), pd.Series(labels) if isinstance(rows, pd.DataFrame) else labels)
            (copy.predict_proba if task.has_classes else copy.predict)(rows)
    except Exception:  # whatever the steps raise
        return False
    return True
