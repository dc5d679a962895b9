import msgspec
import numpy as np
import pandas as pd
import pytest
from typed_rows import TASKS, column, fit, labels_for

from foldboard.features.recipe import Recipe
from foldboard.features.rows import columns_of
from foldboard.features.task import Regression
from foldboard.models.adapters import lightgbm, lightgbm_expanded
from foldboard.models.contract import TableSize


def hard_for_trees(rows):
    """An effect of three categories together, and a wavy one of two numbers."""
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 5, (5, rows))
    table = pd.DataFrame(codes.T.astype(str), columns=list("abcde")).astype("category")
    table[["x", "y"]] = rng.normal(size=(rows, 2))
    table.loc[::50, "y"] = np.nan
    waves = np.sin(4 * table["x"]) * np.sin(4 * table["y"].fillna(0))
    effect = rng.normal(size=(5, 5, 5))[codes[0], codes[2], codes[3]] + 2 * waves.to_numpy()
    return table, effect + rng.normal(0, 0.3, rows)


@pytest.mark.parametrize("task", TASKS)
def test_the_expanded_model_learns_what_plain_trees_miss(task):
    table, effect = hard_for_trees(3000)
    labels = labels_for(task, effect) if task.has_classes else effect
    losses = []
    for module in (lightgbm, lightgbm_expanded):
        recipe, matrix = fit(table[:2000], labels[:2000], module.DESCRIPTION.form, task=task)
        model = module.Adapter(task, {"members": 1, "rounds": 150}, seed=0)
        model.fit(matrix, labels[:2000])
        margins = task.link(model.predict(recipe.transform(columns_of(table[2000:]))))
        losses.append(task.losses(margins, labels[2000:]).mean())
    assert losses[1] < 0.85 * losses[0]


def test_added_inputs_equal_a_plain_computation_alone_and_after_saving():
    table, effect = hard_for_trees(2300)
    training, later = table[:2000], table[2000:]
    labels = (effect[:2000] > 0).astype(int)
    recipe, _ = fit(training, labels, "expanded")
    matrix = recipe.transform(columns_of(later))

    pair = next(name for name in matrix.names if name[:2] in ("x ", "y "))
    np.testing.assert_allclose(column(matrix, pair), later.eval(pair), rtol=1e-3)
    [subset] = {n[:9] for n in matrix.names if sorted(n[:9]) == sorted("[a, c, d]")}
    cells = training.assign(label=labels - labels.mean()).groupby(list("acd"))["label"]
    means = later.join((cells.sum() / (cells.size() + 3)).rename("mean"), on=list("acd"))["mean"]
    np.testing.assert_allclose(column(matrix, f"{subset} statistic 1"), means, atol=1e-3)
    sizes = later.join(cells.size().rename("size"), on=list("acd"))["size"]
    np.testing.assert_allclose(column(matrix, f"{subset} statistic 2"), np.log1p(sizes), atol=2e-3)
    itself = recipe.transform(columns_of(training[1:50]))
    np.testing.assert_array_equal(column(itself, "(1 nearest) mean 1"), labels[1:50])

    reloaded = msgspec.json.decode(msgspec.json.encode(recipe), type=Recipe)
    alone = [reloaded.transform(columns_of(later[i : i + 1])).values[0] for i in range(60)]
    np.testing.assert_array_equal(alone, matrix.values[:60])


def test_no_added_input_tells_a_training_row_more_than_a_new_row():
    table, effect = hard_for_trees(4000)
    recipe, matrix = fit(table[:2000], effect[:2000], "expanded", task=Regression())
    later = recipe.transform(columns_of(table[2000:]))
    seen = pd.DataFrame(matrix.values).corrwith(pd.Series(effect[:2000]))
    unseen = pd.DataFrame(later.values).corrwith(pd.Series(effect[2000:]))
    assert seen.max() > 0.5
    assert (seen.abs() - unseen.abs()).max() < 0.1


def test_copies_in_one_group_do_not_give_each_other_their_label():
    table, effect = hard_for_trees(2000)
    groups = np.arange(4000) // 2
    copied = table.iloc[groups].reset_index(drop=True)
    _, matrix = fit(copied, effect[groups], "expanded", task=Regression(), groups=groups)
    assert column(matrix, "(nearest) distance").min() > 0
    assert pd.DataFrame(matrix.values).corrwith(pd.Series(effect[groups])).abs().max() < 0.7


@pytest.mark.parametrize("rows", [12, 60])
@pytest.mark.parametrize("columns", [["a"], ["x"], ["x", "y"]])
def test_tiny_tables_keep_the_tree_form_first(rows, columns):
    table, effect = hard_for_trees(rows)
    (_, tree), (recipe, expanded) = (
        fit(table[columns], effect > 0, f) for f in ("tree", "expanded")
    )
    np.testing.assert_array_equal(expanded.values[:, : len(tree.names)], tree.values)
    assert recipe.transform(columns_of(table)).values.shape == expanded.values.shape


def test_it_stays_out_of_the_competitions_default_run():
    assert lightgbm_expanded.too_costly(TableSize(200_000, 31, 1))
    assert lightgbm_expanded.too_costly(TableSize(30_000, 31, 1)) is None
