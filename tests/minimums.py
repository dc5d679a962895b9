"""Train, save and load every model on each task, for `make minimums`."""

import tempfile
from pathlib import Path

import numpy as np
from helpers import mixed_table
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldboard
from foldboard.models.registry import BUILT_IN


def check(table, plug_in, folder):
    table.to_excel(folder / "table.xlsx", index=False)
    rows = table.drop(columns="y")[:20]
    models = {name: name for name in BUILT_IN} | {"own": make_pipeline(StandardScaler(), plug_in)}
    options = {"target": "y", "folds": 2, "test": rows, "out": folder / "run", "quiet": True}
    for name in models:
        result = foldboard.compare(folder / "table.xlsx", models=models, submit=name, **options)
        assert not result.problems, result.problems
        scores = foldboard.predict(folder / "run", rows)
        np.testing.assert_allclose(scores.iloc[:, -1], result.submission.iloc[:, -1], atol=1e-4)
    print(result)


if __name__ == "__main__":
    table = mixed_table(300)
    for target, plug_in in (
        (table["y"], LogisticRegression()),
        (table["y"] + (table["size"] > 0), LogisticRegression()),
        (table["y"] + table["size"], Ridge()),
    ):
        with tempfile.TemporaryDirectory() as folder:
            check(table.assign(y=target), plug_in, Path(folder))
