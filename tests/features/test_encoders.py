from typing import get_args

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typed_rows import TASKS, column, every_kind, fit, labels_for

from foldboard.features.encoders import ENCODERS, AnyEncoder
from foldboard.features.encoders.letters import letter_codes
from foldboard.features.rows import EncoderName, columns_of


def reviews(rows):
    """Texts of 12 words from 300, and the sum of their words' effects."""
    rng = np.random.default_rng(0)
    words = rng.integers(0, 300, (rows, 12))
    texts = [" ".join(f"word{word}" for word in row) for row in words]
    return pd.DataFrame({"review": pd.array(texts, "str")}), rng.normal(size=300)[words].sum(axis=1)


def test_every_kind_has_an_encoder_that_can_be_saved():
    assert set(ENCODERS) == set(get_args(EncoderName))
    assert set(ENCODERS.values()) <= set(get_args(AnyEncoder))


def test_a_dates_parts_are_those_of_pandas():
    table, effect = every_kind(300)
    _, matrix = fit(table[["joined"]], effect > 1)
    dates = table["joined"]
    days = (dates - pd.Timestamp("2000-01-01")) / pd.Timedelta(days=1)
    expected = [days, dates.dt.month, dates.dt.day, dates.dt.day_of_week, dates.dt.hour]
    np.testing.assert_array_equal(matrix.values.T, np.array(expected, np.float32))


def test_values_such_as_cabin_numbers_are_split_into_parts():
    numbers = np.random.default_rng(0).integers(0, 500, 400)
    table = pd.DataFrame({"cabin": pd.Categorical([f"{'AB'[n % 2]}/{n}" for n in numbers])})
    np.testing.assert_array_equal(column(fit(table, numbers % 2)[1], "cabin › part 2"), numbers)


def test_a_blank_or_a_code_of_another_length_has_no_letters():
    codes = letter_codes(pd.array(["ZZ", "AC", None, "ABC", "DB"], "str")[1:], 2)
    np.testing.assert_array_equal(codes.T, [[0, 2], [np.nan] * 2, [np.nan] * 2, [3, 1]])


@pytest.mark.parametrize("task", TASKS)
def test_a_texts_score_is_as_good_on_new_rows_as_on_training_rows(task):
    table, effect = reviews(3000)
    labels = labels_for(task, effect)
    recipe, matrix = fit(table[:2000], labels[:2000], task=task)
    later = recipe.transform(columns_of(table[2000:]))
    name = "review › class 2 score" if task.outputs > 1 else "review › score"
    high = labels == 2 if task.outputs > 1 else effect > np.median(effect)
    on_training = roc_auc_score(high[:2000], column(matrix, name))
    assert on_training > 0.85
    assert roc_auc_score(high[2000:], column(later, name)) == pytest.approx(on_training, abs=0.03)


def test_a_texts_score_does_not_contain_its_own_label_nor_an_earlier_fits():
    table, effect = reviews(2000)
    fit(table, effect > 0)
    labels = np.random.default_rng(1).integers(0, 2, 2000)
    scores = column(fit(table, labels)[1], "review › score")
    assert roc_auc_score(labels, scores) == pytest.approx(0.5, abs=0.05)
    assert roc_auc_score(effect > 0, scores) == pytest.approx(0.5, abs=0.1)


def test_texts_that_share_no_word_give_their_length():
    table = pd.DataFrame({"note": pd.array([f"a{i} b{i}" for i in range(30)], "str")})
    assert fit(table, np.arange(30) % 2)[1].names == ["note › length"]
