"""Typed tables for the feature tests, with the kinds that their dtypes suggest."""

import numpy as np
import pandas as pd

from foldboard.features.recipe import FeatureSet, Recipe
from foldboard.features.rows import TrainingRows
from foldboard.features.rules import Structure
from foldboard.features.task import Binary, Multiclass, Regression

BINARY = Binary()
TASKS = (BINARY, Multiclass(3), Regression())


def encoder_of(column):
    if isinstance(column.dtype, pd.StringDtype):
        return "text" if column.str.contains(" ").any() else "letters"
    return {"M": "date", "O": "category"}.get(column.dtype.kind, "number")


def training(table, labels, task=BINARY, **others):
    encoders = {name: encoder_of(column) for name, column in table.items()}
    labels = np.asarray(labels, np.int16 if task.has_classes else np.float64)
    return TrainingRows(table, encoders, task, labels, **others)


def fit(table, labels, form="tree", name="raw", task=BINARY, structure=None, **others):
    rows = training(table, labels, task, **others)
    return Recipe.fit(rows, FeatureSet(name), form, structure or Structure())


def column(matrix, name):
    return matrix.values[:, matrix.names.index(name)]


def labels_for(task, effect):
    """Labels that rise with the effect; a number's are skewed."""
    if not task.has_classes:
        return np.exp(effect / effect.std())
    return pd.qcut(effect, task.classes, labels=False)


def every_kind(rows, seed=0):
    """A table with blanks in each kind of column, and a noisy effect of most of them."""
    rng = np.random.default_rng(seed)
    words = rng.choice(["good", "bad", "fine", "thé", "café", "so", "very", "!"], (rows, 4))
    letters = rng.choice(list("ACGT"), (rows, 5))
    cabins = rng.integers(0, 300, rows)
    table = pd.DataFrame(
        {
            "size": rng.normal(size=rows).round(1),
            "weight": rng.lognormal(3, 2, rows).astype(np.float32),
            "visits": rng.poisson(3, rows) * rng.choice([1, 100], rows, p=[0.95, 0.05]),
            "colour": pd.Categorical(rng.choice(["red", "green", "blue"], rows)),
            "cabin": pd.Categorical([f"{'AB'[n % 2]}/{n}" for n in cabins]),
            "joined": pd.to_datetime(rng.integers(-1e9, 2e9, rows), unit="s").as_unit("us"),
            "gene": pd.array(["".join(row) for row in letters], "str"),
            "review": pd.array([" ".join(row) for row in words], "str"),
        }
    )
    effect = table["size"] + 3 * (letters[:, 0] == "A") + (words == "good").sum(axis=1)
    for name in table.columns.drop("visits"):
        table[name] = table[name].mask(rng.random(rows) < 0.05)
    return table, effect.to_numpy() + rng.normal(size=rows)
