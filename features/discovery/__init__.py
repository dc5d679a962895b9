"""Find rules, crosses and branches in one part's training rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foldboard.features.branches import find_branches
from foldboard.features.discovery.crosses import find_crosses
from foldboard.features.discovery.rules import find_rules
from foldboard.features.feature import FeatureValues
from foldboard.features.levels import TargetEncoding
from foldboard.features.recipe import FeatureSet, Recipe
from foldboard.features.rows import TrainingRows, columns_of
from foldboard.features.rules import Structure
from foldboard.features.scaling import NumberEncoding
from foldboard.features.targets import Targets

# The sample that is searched has about so many cells, within these numbers of rows.
SAMPLE_CELLS, LEAST_SAMPLE_ROWS, MOST_SAMPLE_ROWS = 8_000_000, 5000, 120_000
CROSSED_CELLS = 2_000_000  # rows times crosses; every combination that occurs is stored
MOST_FEATURES = 1000  # that branches and crosses look at, since they measure every pair
MOST_CLASSES = 4  # each of the commonest is searched against the rest
SCORE_FOLDS = 5


def discover(features: FeatureSet, rows: TrainingRows, *, seed: int) -> Structure:
    """The branches of these rows' features; where the set asks for them, rules and crosses too."""
    searched = [name for name in rows.table if rows.encoders[name] != "text"]
    if not searched:
        return Structure()
    chosen = _sample(len(rows.labels), len(searched), seed)
    table = rows.table[searched]
    if len(chosen) < len(table):
        table = table.iloc[chosen]
    sample = TrainingRows(table, rows.encoders, rows.task, rows.labels[chosen])
    recipe, matrix = Recipe.fit(sample, features, "tree", Structure())
    values = recipe.feature_values(columns_of(table))
    targets = Targets(rows.task, sample.labels, fold_count=SCORE_FOLDS)
    scores = _scores(recipe, values, targets)

    branches, edges = find_branches(scores[0], targets.values)
    if not features.definition.finds_interactions:
        return Structure(branches=branches, edges=edges)

    categories = {category.feature for category in recipe.categories}
    numbers = {  # adding integer codes up means nothing
        name: rows.table[name].to_numpy()
        for name in searched
        if rows.encoders[name] == "number" and name not in categories
    }
    groups = None if rows.groups is None else rows.groups[chosen]
    matrix = replace(matrix, groups=groups)
    rules = find_rules(numbers, Targets.of(rows), chosen, matrix, MOST_CLASSES, seed)

    # Rows of one group err alike whatever their columns, so only one of each is used.
    first = np.arange(len(chosen)) if groups is None else _first_of_each(groups)
    crosses = find_crosses(values, categories, scores, targets, first)
    return Structure(rules, crosses[: CROSSED_CELLS // len(rows.labels)], branches, edges)


def _sample(rows: int, columns: int, seed: int) -> np.ndarray:
    size = min(rows, MOST_SAMPLE_ROWS, max(LEAST_SAMPLE_ROWS, SAMPLE_CELLS // columns))
    return np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))


def _first_of_each(groups: np.ndarray) -> np.ndarray:
    return np.flatnonzero(~pd.Index(groups).duplicated())


def _scores(
    recipe: Recipe, values: dict[str, FeatureValues], targets: Targets
) -> list[dict[str, np.ndarray]]:
    """For each output searched, one bounded number a feature.

    A category stands in by its cross-fitted target encoding.
    """
    numbers = {}
    for name in (number.feature for number in recipe.numbers):
        column = np.asarray(values[name])
        numbers[name] = NumberEncoding.robust(name, column).scaled(column)
    scores = [dict(numbers) for _ in targets.values[:MOST_CLASSES]]
    for category in recipe.categories:
        codes = category.codes(values[category.feature])
        counts = targets.out_of_fold_sums(codes)
        for output, its_scores in enumerate(scores):
            sums = targets.out_of_fold_sums(codes, targets.values[output])
            encoding = TargetEncoding.fit(codes, targets, output)
            its_scores[category.feature] = encoding.encoded(sums, counts)
    if len(scores[0]) <= MOST_FEATURES:
        return scores
    kept = _most_correlated(scores[0], targets.values[:MOST_CLASSES])
    return [{name: its_scores[name] for name in kept} for its_scores in scores]


def _most_correlated(scores: dict[str, np.ndarray], targets: np.ndarray) -> list[str]:
    """The `MOST_FEATURES` that follow the target most closely, in their own order."""
    centred = targets - targets.mean(axis=1, keepdims=True)
    closeness = np.array([np.abs(centred @ x).max() / (x.std() + 1e-9) for x in scores.values()])
    names = list(scores)
    return [names[i] for i in np.sort(np.argsort(-closeness, kind="stable")[:MOST_FEATURES])]
