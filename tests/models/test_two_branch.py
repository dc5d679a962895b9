import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from foldboard.features.branches import find_blocks
from foldboard.features.matrix import LEFT, RIGHT, Matrix
from foldboard.features.task import Binary
from foldboard.models.adapters import two_branch


def factor_table(rows, *, shared):
    """Columns 0-3 and 4-7 are on the left, and follow one hidden factor each or the same one."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(rows, 3))
    followed = [0] * 4 + [0 if shared else 1] * 4 + [2] * 4
    x = (factors[:, followed] + rng.normal(size=(rows, 12))).astype(np.float32) / 2
    truth = 4 * (x[:, 0] * x[:, 1] - x[:, 4] * x[:, 5] + x[:, 2] * x[:, 8] / 4)
    sides = np.array([LEFT] * 8 + [RIGHT] * 4)
    matrix = Matrix(x, list("abcdefghijkl"), np.zeros(12, int), sides, np.arange(12))
    return matrix, (rng.random(rows) < expit(truth)).astype(np.int8), truth


@pytest.mark.parametrize(
    ("shared", "left"), [(False, [[0, 1, 2, 3], [4, 5, 6, 7]]), (True, [list(range(8))])]
)
def test_a_branch_is_split_only_where_its_halves_are_independent(shared, left):
    matrix, labels, _ = factor_table(5000, shared=shared)
    found = [[block.tolist() for block in side] for side in find_blocks(matrix, Binary(), labels)]
    assert found == [left, [[8, 9, 10, 11]]]


def test_towers_come_near_the_true_probability_and_survive_saving():
    matrix, labels, truth = factor_table(80_000, shared=False)
    model, reloaded = (two_branch.Adapter(Binary(), {}, seed=0) for _ in "ab")
    model.fit(matrix, labels)
    predictions = model.predict(matrix)
    blocks = [each.block for each in model.fitted.inputs]
    assert blocks == [(0, 1, 2, 3), (4, 5, 6, 7), None, None]  # three towers and a bridge
    assert roc_auc_score(labels, predictions) == pytest.approx(
        roc_auc_score(labels, truth), abs=0.003
    )

    reloaded.load(model.save())
    np.testing.assert_array_equal(reloaded.predict(matrix), predictions)
