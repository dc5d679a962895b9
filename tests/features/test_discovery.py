import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from typed_rows import BINARY, TASKS, every_kind, labels_for, training

from foldboard.benchmarks.studies import planted
from foldboard.features.discovery import discover
from foldboard.features.recipe import FeatureSet
from foldboard.features.rules import Rule, Structure
from foldboard.features.task import Multiclass, Regression


def structure_of(table, labels, task=BINARY):
    return discover(FeatureSet("auto"), training(table, labels, task), seed=0)


def test_finds_the_competitions_rules_under_other_names_and_signs():
    table, rules = planted.disguised_stand_in(100_000)
    found = structure_of(table.drop(columns="target"), table["target"])
    assert len(found.rules) == 3
    assert max(planted.threshold_error(found.rules, rule) for rule in rules) < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_recovers_planted_rules(seed):
    table, labels, rules = planted.planted_table(seed, 20_000, 30, 2)
    found = structure_of(table, labels).rules
    assert all(any(planted.recovers(rule, true, table) for rule in found) for true in rules)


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


@pytest.mark.parametrize("task", TASKS[1:])
def test_recovers_planted_rules_for_classes_and_skewed_numbers(task):
    rng = np.random.default_rng(1)
    table, effect, rules = planted.planted_effects(rng, 14_000, 8, 2)
    found = structure_of(table, labels_for(task, effect + rng.normal(size=14_000)), task).rules
    assert len(found) == 2
    assert all(any(planted.recovers(rule, true, table) for rule in found) for true in rules)


@pytest.mark.parametrize("task", TASKS[1:])
def test_reports_no_rule_for_smooth_effects_on_classes_or_numbers(task):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(6000, 5)), columns=list("abcde"))
    effect = table.eval("a + b + sin(2 * c)").to_numpy() + rng.logistic(size=6000)
    assert structure_of(table, labels_for(task, effect), task).rules == []


@pytest.mark.parametrize("matters", [True, False])
def test_finds_two_columns_that_usually_agree_only_where_that_matters(matters):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal(0, 2, (1500, 4)), columns=["billed", "paid", "a", "b"])
    gaps = rng.choice([-1, 0, 1], 1500, p=[0.1, 0.8, 0.1]) * rng.lognormal(-6, 2, 1500)
    table["paid"] = table["billed"] - gaps
    labels = rng.random(1500) < 0.1 + 0.3 * (table["a"] > 1) + 0.4 * matters * (gaps > 0)
    rules = structure_of(table, labels).rules
    assert [rule.expression for rule in rules] == ["billed - paid"] * matters
    for rule in rules:
        np.testing.assert_array_equal(rule.step(rule.value(table)), gaps > 0)
        np.testing.assert_allclose(rule.steps, [[0.25, 0.65]], atol=0.08)


def test_steps_are_means_of_a_number_and_rates_of_a_named_class():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(4000, 3)), columns=list("abc"))
    above = table.eval("a + b > 0.5").to_numpy()
    [rule] = structure_of(table, 100 + 20 * above + rng.normal(0, 5, 4000), Regression()).rules
    assert (rule.expression, rule.label) == ("a + b", None)
    np.testing.assert_allclose(rule.steps, [[100, 120]], atol=1.5)
    labels = np.where(above, rng.integers(0, 2, 4000), 2)
    [rule] = structure_of(table, labels, Multiclass(3)).rules
    assert (rule.expression, rule.label, rule.steps) == ("a + b", 2, [[1, 0]])


@pytest.mark.parametrize("task", TASKS)
def test_branches_follow_the_interactions(task):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(5000, 6)), columns=list("abcdef"))
    effect = table.eval("a * c + c * e + b * d + d * f").to_numpy() + rng.logistic(size=5000)
    found = discover(FeatureSet("raw"), training(table, labels_for(task, effect), task), seed=0)
    assert sorted(found.branches) == [["a", "c", "e"], ["b", "d", "f"]]


@pytest.mark.parametrize("task", TASKS)
def test_crosses_only_the_categories_that_matter_together(task):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 12, (4, 6000))
    table = pd.DataFrame(codes.T.astype(str), columns=list("abcd")).astype("category")
    labels = labels_for(task, rng.normal(size=(12, 12))[codes[0], codes[2]] + rng.normal(size=6000))
    assert [sorted(pair) for pair in structure_of(table, labels, task).crosses] == [["a", "c"]]


def test_pairs_are_measured_among_a_bounded_number_of_columns(monkeypatch):
    monkeypatch.setattr("foldboard.features.discovery.MOST_FEATURES", 10)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 50))).add_prefix("x")
    left, right = structure_of(table, table["x41"] > 0).branches
    assert len(left + right) == 10
    assert "x41" in left + right


def test_a_table_of_text_alone_has_no_structure():
    table, effect = every_kind(100)
    assert structure_of(table[["review"]], effect > 1) == Structure()


@pytest.mark.parametrize(
    "name",
    ["T [K]", "class", "None", "a`b", "it's", "#1", "2nd", "sin", "m\u00b2", "é"],
)
def test_an_expression_can_be_pasted_into_pandas(name):
    table = pd.DataFrame({name: [1.0, 2.0], "b": [5.0, 7.0]})
    for rule in (Rule("sum", [name, "b"], [1, -0.25]), Rule("ratio", ["b", name], [])):
        np.testing.assert_allclose(table.eval(rule.expression), rule.value(table))
