import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from foldboard.benchmarks.writeup import standin
from foldboard.features.writeup import writeup_columns


@pytest.fixture(scope="module")
def table():
    return standin.generate(200_000)


def test_matches_the_published_statistics(table):
    for column in writeup_columns(table)[:40]:
        mean, std = standin.PUBLISHED.loc[column.name, ["mean", "std"]]
        assert column.values.mean() == pytest.approx(mean, abs=0.1 * std), column.name
        assert column.values.std() == pytest.approx(std, rel=0.1), column.name
    assert table["target"].mean() == pytest.approx(0.4865, abs=0.02)
    assert 0.9983 < roc_auc_score(table["target"], table["true_probability"]) < 0.9987


def test_the_likelihoods_give_the_coins_true_odds():
    generator, rng = standin._Generator(standin.World()), np.random.default_rng(0)
    coin = np.arange(100_000) % 2
    for block in (generator._slope_block, generator._float_block, generator._count_block):
        chance = 1 / (1 + np.exp(-block(rng, coin, {}).clip(-50, 50)))
        for tenth in range(10):
            rows = (chance * 9.999).astype(int) == tenth
            assert coin[rows].mean() == pytest.approx(chance[rows].mean(), abs=0.04)


def test_the_test_table_is_in_proportion_and_new():
    train, test = standin.generate(900), standin.generate(900, test=True)
    assert test["id"].tolist() == list(range(900, 1600))
    assert not set(test["f_00"]) & set(train["f_00"])
