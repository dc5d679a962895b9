"""Find rules and branches in one fold's training rows."""

import numpy as np
import pandas as pd

from features.discovery.branches import find_branches
from features.discovery.confirm import find_rules
from features.recipe import FeatureSet, Recipe
from features.rules import Structure

SAMPLE_ROWS = 120_000
SAMPLE_CELLS = 8_000_000


def discover(
    features: FeatureSet, table: pd.DataFrame, labels: np.ndarray, groups: np.ndarray | None, *, seed: int
) -> Structure:
    rng = np.random.default_rng(seed)
    size = min(SAMPLE_ROWS, max(5000, SAMPLE_CELLS // table.shape[1]))
    chosen = np.sort(rng.choice(len(labels), min(size, len(labels)), replace=False))
    sample, sample_labels = table.iloc[chosen], labels[chosen]
    recipe, matrix = Recipe(features, "tree").fit(sample, sample_labels)
    rules = []
    if features.name == "auto":
        codes = {coding.column for coding in recipe.categories}  # adding codes up means nothing
        numbers = {n: table[n].to_numpy() for n in table.select_dtypes("number") if n not in codes}
        sample_groups = None if groups is None else groups[chosen]
        rules = find_rules(numbers, labels, chosen, matrix, sample_groups, seed)
    branches, edges = find_branches(recipe, sample, sample_labels)
    return Structure(rules, branches, edges)


