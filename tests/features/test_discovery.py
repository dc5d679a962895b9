import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from foldboard.benchmarks.studies.planted import (
    disguised_stand_in,
    planted_table,
    recovers,
    threshold_error,
)
from foldboard.features.discovery import discover
from foldboard.features.recipe import FeatureSet
from foldboard.features.rules import Rule


def structure_of(table, labels):
    return discover(FeatureSet("auto"), table, np.asarray(labels, np.int8), None, seed=0)


def test_finds_the_competitions_rules_under_other_names_and_signs():
    table, rules = disguised_stand_in(100_000)
    found = structure_of(table.drop(columns="target"), table["target"])
    assert len(found.rules) == 3
    assert max(threshold_error(found.rules, rule) for rule in rules) < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_recovers_planted_rules(seed):
    table, labels, rules = planted_table(seed, 20_000, 30, 2)
    found = structure_of(table, labels).rules
    assert all(any(recovers(rule, true, table) for rule in found) for true in rules)


@pytest.mark.parametrize(
    "effect",
    [
        lambda x: 0 * x[0],
        lambda x: 3 * x[0] + 3 * x[1],
        lambda x: 4 * (x[0] > 0.5) + np.sin(x[1]) - 1,
    ],
)
def test_reports_no_rule_for_noise_slopes_or_a_cut_on_one_column(effect):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(6, 20_000))
    table = pd.DataFrame(x.T * [100, 1, 1, 1, 1, 1], columns=list("abcdef"))
    assert structure_of(table, rng.random(20_000) < expit(effect(x))).rules == []


def test_branches_follow_the_interactions():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(8000, 6)), columns=list("abcdef"))
    labels = rng.random(8000) < expit(table.eval("a * c + c * e + b * d + d * f"))
    assert sorted(structure_of(table, labels).branches) == [["a", "c", "e"], ["b", "d", "f"]]


def test_crosses_only_the_categories_that_matter_together():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 12, (4, 6000))
    table = pd.DataFrame(codes.T.astype(str), columns=list("abcd")).astype("category")
    labels = rng.random(6000) < rng.random((12, 12))[codes[0], codes[2]]
    assert [sorted(pair) for pair in structure_of(table, labels).crosses] == [["a", "c"]]


def test_an_expression_can_be_pasted_into_pandas():
    table = pd.DataFrame({"T [K]": [1.0, 2.0], "b": [5.0, 7.0]})
    for rule in (Rule("sum", ["T [K]", "b"], [1, -0.25]), Rule("ratio", ["b", "T [K]"], [])):
        np.testing.assert_allclose(table.eval(rule.expression), rule.value(table))
