"""Users' models behind the adapter, against scikit-learn's own predictions."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

from foldboard import InputError
from foldboard.features.matrix import BOTH, Matrix
from foldboard.features.task import Binary, Multiclass, Regression
from foldboard.models.plugin import Adapter

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "Age": np.where(np.arange(300) == 151, np.nan, RNG.normal(40, 10, 300)),
        "Fare": RNG.lognormal(3, 1, 300),
        "Sex": RNG.choice(["Male", "Female"], 300),
    }
)
LABELS = ((TABLE["Sex"] == "Female") ^ (RNG.random(300) < 0.2)).to_numpy(int)
VALUES = RNG.normal(size=(300, 4)).astype(np.float32)
MATRIX = Matrix(VALUES, list("abcd"), np.zeros(4, int), np.full(4, BOTH), np.arange(4))


def by_name(final=None):
    encode = make_column_transformer((OneHotEncoder(), ["Sex"]), (SimpleImputer(), ["Age"]))
    return make_pipeline(encode, LogisticRegression() if final is None else final)


def scaled():
    return make_pipeline(StandardScaler(), LogisticRegression())


def fitted(given, labels=LABELS, task=None, seed=0, **settings):
    model = Adapter(given, task or Binary(), settings, seed=seed)
    model.fit(MATRIX, labels)
    return model


def female(table):
    return table[["Sex"]] == "Female"


@pytest.mark.parametrize(
    ("estimator", "columns"),
    [
        (by_name(), "Age Fare Sex"),
        (GridSearchCV(by_name(), {"logisticregression__C": [0.1, 1]}, cv=2), "Age Fare Sex"),
        (CalibratedClassifierCV(by_name(), cv=2), "Age Fare Sex"),
        (VotingClassifier([("only", by_name())], voting="soft"), "Age Fare Sex"),
        (make_pipeline(FunctionTransformer(female), LogisticRegression()), "Age Fare Sex"),
        (make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression()), "Sex"),
        (make_pipeline(SimpleImputer(), LogisticRegression()), "Age Fare"),
        (scaled(), "Fare"),
        (
            make_pipeline(
                make_column_transformer(
                    (OneHotEncoder(), make_column_selector(dtype_exclude="number"))
                ),
                LogisticRegression(),
            ),
            "Fare Sex",
        ),
    ],
)
def test_a_pipeline_predicts_as_in_scikit_learn_also_when_loaded(estimator, columns):
    table = TABLE[columns.split()]
    expected = clone(estimator).fit(table[:200], LABELS[:200]).predict_proba(table[200:])[:, 1:]
    model, loaded = (Adapter(estimator, Binary(), {}, seed=0) for _ in range(2))
    model.choose_form(table)
    model.fit(table[:200], LABELS[:200])
    loaded.load(model.save())
    assert (model.form, loaded.form) == ("table", "table")
    np.testing.assert_array_equal(loaded.predict(table[200:]), expected)


@pytest.mark.parametrize(
    ("given", "columns", "settings", "form"),
    [
        (scaled(), "Fare Sex", {}, "dense"),
        (scaled(), "Age Fare", {}, "dense"),  # one blank
        (GridSearchCV(scaled(), {"logisticregression__C": [1]}), "Fare Sex", {}, "dense"),
        (make_pipeline(PCA(3), LogisticRegression()), "Fare Sex", {}, "dense"),
        (make_pipeline(FunctionTransformer(lambda x: x[:, :1]), scaled()), "Fare", {}, "dense"),
        (scaled, "Fare", {"form": "tree"}, "tree"),
        (by_name, "Age Sex", {}, "table"),
        (LogisticRegression, "Fare", {}, "dense"),
        (CatBoostClassifier, "Fare Sex", {}, "frame"),
        (CatBoostClassifier(cat_features=["Sex"]), "Fare Sex", {}, "table"),
    ],
)
def test_each_model_gets_a_form_that_it_can_read(given, columns, settings, form):
    model = Adapter(given, Binary(), settings, seed=0)
    model.choose_form(TABLE[columns.split()])
    assert model.form == form


def test_a_fitted_estimator_forgets_its_fit():
    knowing = RandomForestClassifier(10, warm_start=True, random_state=0).fit(VALUES, LABELS)
    expected = clone(knowing).fit(VALUES, 1 - LABELS).predict_proba(VALUES)[:, 1:]
    for given in (knowing, lambda: knowing):
        np.testing.assert_array_equal(fitted(given, 1 - LABELS).predict(MATRIX), expected)


class Noisy:
    """No scikit-learn estimator, and it uses its seed at once."""

    def __init__(self, random_state=None, scale=1.0):
        self.chance, self.scale = np.random.default_rng(random_state).random(), scale

    def fit(self, x, y):
        pass

    def predict_proba(self, x):
        return np.full(len(x), self.chance * self.scale)


@pytest.mark.parametrize(
    "given",
    [
        LGBMClassifier(n_estimators=3, colsample_bytree=0.5, verbose=-1),
        make_pipeline(StandardScaler(), XGBClassifier(n_estimators=3, subsample=0.5)),
        make_pipeline(StandardScaler(), CatBoostClassifier(iterations=3, verbose=0)),
        GridSearchCV(scaled(), {"logisticregression": [XGBClassifier(subsample=0.5)]}, cv=2),
        Noisy,
    ],
)
def test_the_seed_reaches_every_unset_random_state(given, tmp_path):
    first, again, other = (fitted(given, seed=seed).predict(MATRIX) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert (first != other).any()
    assert not list(tmp_path.iterdir())


def test_a_seed_of_the_users_own_stays():
    given = RandomForestClassifier(5, random_state=7)
    np.testing.assert_array_equal(*(fitted(given, seed=seed).predict(MATRIX) for seed in (1, 2)))


@pytest.mark.parametrize(
    ("given", "setting", "meant"),
    [
        (RandomForestClassifier, "max_dept", "max_depth"),
        (RandomForestClassifier(), "max_dept", "max_depth"),
        (LGBMClassifier, "num_leavs", "num_leaves"),
        (XGBClassifier, "n_estimator", "n_estimators"),
        (scaled, "logisticregression__c", "logisticregression__C"),
        (Noisy, "scal", "scale"),
    ],
)
def test_a_mistyped_setting_is_refused_with_the_nearest_name(given, setting, meant):
    with pytest.raises(InputError, match=f"did you mean {meant}"):
        Adapter(given, Binary(), {setting: 1}, seed=0).check_settings()


def test_settings_reach_a_class_an_instance_and_a_factorys_steps():
    expected = LogisticRegression(alpha=100).fit(VALUES, LABELS).predict_proba(VALUES)[:, 1:]
    for model in (
        fitted(LogisticRegression, alpha=100),
        fitted(LogisticRegression(), alpha=100),
        fitted(lambda: make_pipeline(LogisticRegression()), logisticregression__alpha=100),
    ):
        np.testing.assert_array_equal(model.predict(MATRIX), expected)
    aliased = fitted(LGBMClassifier, min_data_in_leaf=200, verbose=-1)
    assert np.ptp(aliased.predict(MATRIX)) == 0


def test_what_is_declared_on_an_object_survives_cloning():
    given = LogisticRegression()
    given.form, given.search_space = "tree", {"C": [1, 2]}
    model = Adapter(given, Binary(), {}, seed=0)
    assert (model.form, model.search_space) == ("tree", {"C": [1, 2]})


def test_an_estimator_that_breaks_the_cloning_rules_still_runs():
    class Careless(BaseEstimator):
        def __init__(self, chance=0.25):
            self.p = chance

        def fit(self, x, y):
            pass

        def predict_proba(self, x):
            return np.full(len(x), self.p)

    assert fitted(Careless(0.75)).predict(MATRIX)[0] == [0.75]


def test_a_class_that_training_lacks_gets_probability_zero():
    labels = np.array([0, 2, 3])[np.digitize(VALUES[:, 0], [-0.5, 0.5])]
    model = fitted(XGBClassifier, labels, Multiclass(4), n_estimators=5)
    loaded = Adapter(XGBClassifier, Multiclass(4), {}, seed=0)
    loaded.load(model.save())
    predictions = loaded.predict(MATRIX)
    assert (predictions.argmax(axis=1) == labels).mean() > 0.95
    assert not predictions[:, 1].any()
    np.testing.assert_allclose(predictions.sum(axis=1), 1, atol=1e-12)


def test_a_regressor_predicts_in_the_targets_units():
    task, prices = Regression(logarithmic=True), np.expm1(5 + VALUES[:, 0].astype(float))
    model = fitted(LinearRegression, task.response(prices), task)
    np.testing.assert_allclose(model.predict(MATRIX), prices[:, None], rtol=1e-4)


@pytest.mark.parametrize(
    ("given", "task", "role"),
    [
        (LogisticRegression, Regression(), "classifier"),
        (scaled(), Regression(), "classifier"),
        (LinearRegression, Binary(), "regressor"),
    ],
)
def test_a_model_for_another_task_is_refused(given, task, role):
    with pytest.raises(InputError, match=f"is a {role}, and the task is {task.name}"):
        Adapter(given, task, {}, seed=0).check_settings()
