"""Find rules and branches in one fold's training rows."""

import numpy as np
import pandas as pd

from foldboard.features.branches import find_branches
from foldboard.features.coding import NumberCoding
from foldboard.features.discovery.crosses import find_crosses
from foldboard.features.discovery.rules import find_rules
from foldboard.features.folds import stratified_folds
from foldboard.features.recipe import FeatureSet, Recipe
from foldboard.features.rules import Structure

SAMPLE_ROWS = 120_000
SAMPLE_CELLS = 8_000_000
CROSSED_CELLS = 2_000_000  # rows times crosses; every combination that occurs is stored


def discover(
    features: FeatureSet,
    table: pd.DataFrame,
    labels: np.ndarray,
    groups: np.ndarray | None,
    *,
    seed: int,
) -> Structure:
    rng = np.random.default_rng(seed)
    size = min(SAMPLE_ROWS, max(5000, SAMPLE_CELLS // table.shape[1]))
    chosen = np.sort(rng.choice(len(labels), min(size, len(labels)), replace=False))
    sample, sample_labels = table.iloc[chosen], labels[chosen]
    recipe, matrix = Recipe(features, "tree").fit(sample, sample_labels)
    values = {column.name: column.values for column in recipe.columns(sample)}
    scores = _scores(recipe, values, sample_labels)
    branches, edges = find_branches(scores, sample_labels)
    if features.name != "auto":
        return Structure(branches=branches, edges=edges)
    categories = {coding.column for coding in recipe.categories}
    # Adding integer codes up means nothing.
    numbers = {n: table[n].to_numpy() for n in table.select_dtypes("number") if n not in categories}
    rules = find_rules(
        numbers, labels, chosen, matrix, None if groups is None else groups[chosen], seed
    )
    distinct = (
        np.ones(len(chosen), bool) if groups is None else ~pd.Index(groups[chosen]).duplicated()
    )
    values, scores = ({n: v[distinct] for n, v in columns.items()} for columns in (values, scores))
    crosses = find_crosses(values, categories, scores, sample_labels[distinct])
    return Structure(rules, crosses[: CROSSED_CELLS // len(labels)], branches, edges)


def _scores(
    recipe: Recipe, values: dict[str, np.ndarray | pd.Categorical], labels: np.ndarray
) -> dict[str, np.ndarray]:
    """One tame number a column: a category stands in by its cross-fitted target rate."""
    scores = {}
    for number in recipe.numbers:
        column = np.asarray(values[number.column])
        scores[number.column] = NumberCoding.robust(number.column, column, 0).scaled(column)
    training = labels, stratified_folds(np.zeros_like(labels), 5, 0)
    for category in recipe.categories:
        scores[category.column] = category.rates(category.codes(values[category.column]), training)
    return scores
