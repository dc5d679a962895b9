"""The adapter for a user's own model: anything with `fit`, and `predict_proba` or `predict`."""

import inspect
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, get_args

import cloudpickle
import msgspec
import numpy as np
import pandas as pd

from foldboard.features.errors import InputError
from foldboard.features.matrix import Form, Matrix
from foldboard.features.task import Task
from foldboard.models import estimators
from foldboard.models.contract import Files, Model, SearchSpace, Settings

PlugInForm = Form | Literal["table"]  # table: the user's DataFrame, in place of a Matrix
FORMS = (*get_args(Form), "table")
ESTIMATOR_FILE = "estimator.pkl"
FIT_FILE = "plugin.json"


class FitRecord(msgspec.Struct):
    """What a saved estimator was given."""

    form: PlugInForm
    classes: list[int]  # those in the training rows; the estimator knows them as 0, 1, ...


class Adapter(Model):
    def __init__(
        self,
        given: Any,
        task: Task,
        settings: Settings,
        *,
        seed: int,
        trial: bool = False,
        unpickle: Callable[[bytes], Any] = pickle.loads,
    ) -> None:
        """`given` is an estimator, or a class or function that makes one from the settings."""
        super().__init__(task, settings, seed=seed, trial=trial)
        self._given, self._unpickle = given, unpickle
        self._classes = list(range(getattr(task, "classes", 0)))
        self._lock = threading.Lock()  # a user's model need not be safe for threads

    @cached_property
    def estimator(self) -> Any:
        settings = {name: value for name, value in self.settings.items() if name != "form"}
        return estimators.build(self._given, settings, self.seed)

    @cached_property
    def form(self) -> PlugInForm:
        return self._stated_form or ("frame" if self._takes_cat_features else "dense")

    @property
    def search_space(self) -> SearchSpace | None:
        declared = getattr(self.estimator, "search_space", None)
        return declared or getattr(self._given, "search_space", None)

    def choose_form(self, as_typed: pd.DataFrame) -> None:
        """Give a Pipeline the user's table, unless it needs the table encoded or names a form."""
        from foldboard.models.pipelines import takes_table

        self.check_settings()
        if not self._stated_form and takes_table(self.estimator, as_typed, self.task):
            self.form = "table"

    def check_settings(self) -> None:
        estimator, name = self.estimator, type(self.estimator).__name__
        if self.form not in FORMS:
            raise InputError(f"{name}: form must be one of {', '.join(FORMS)}, not {self.form!r}")
        role = _role(estimator)
        if role and (role == "classifier") != self.task.has_classes:
            raise InputError(
                f"{name} is a {role}, and the task is {self.task.name}. "
                "Use another model, or correct the task with --task."
            )
        for method in ("fit", "predict_proba" if self.task.has_classes else "predict"):
            if not hasattr(estimator, method):
                raise TypeError(f"{name} has no {method} method")

    def fit(self, rows: Matrix | pd.DataFrame, labels: np.ndarray) -> None:
        self.check_settings()
        if self.task.has_classes:  # XGBoost, for one, refuses a gap in the class numbers
            present, labels = np.unique(labels, return_inverse=True)
            self._classes = present.tolist()
        given = self._input(rows)
        target = pd.Series(labels, given.index) if self.form == "table" else labels
        estimators.seed_global_generators(self.seed)
        with estimators.on_one_thread():
            self.estimator.fit(given, target, **self._fit_arguments(given))

    def predict(self, rows: Matrix | pd.DataFrame) -> np.ndarray:
        method = self.estimator.predict_proba if self.task.has_classes else self.estimator.predict
        given = self._input(rows)
        with self._lock, estimators.on_one_thread():
            predicted = np.asarray(method(given), np.float64)
        predicted = predicted[:, None] if predicted.ndim == 1 else predicted
        if not self.task.has_classes:
            return self.task.inverse_link(predicted)
        if self.task.outputs == 1:  # the last column is the highest label's that it saw
            return predicted[:, -1:] * (self._classes[-1] == 1)
        return self._for_all_classes(predicted)

    def save(self) -> Files:
        return {
            ESTIMATOR_FILE: cloudpickle.dumps(self.estimator),
            FIT_FILE: msgspec.json.encode(FitRecord(self.form, self._classes)),
        }

    def load(self, files: Files) -> None:
        self.estimator = self._unpickle(files[ESTIMATOR_FILE])
        record = msgspec.json.decode(files[FIT_FILE], type=FitRecord)
        self.form, self._classes = record.form, record.classes

    @property
    def _stated_form(self) -> Any:
        return self.settings.get("form") or getattr(self.estimator, "form", None)

    @property
    def _takes_cat_features(self) -> bool:
        """As CatBoost's `fit` does."""
        fit = getattr(self.estimator, "fit", None)
        return fit is not None and "cat_features" in inspect.signature(fit).parameters

    def _fit_arguments(self, given: pd.DataFrame | np.ndarray) -> dict[str, list[int]]:
        if not self._takes_cat_features or estimators.parameters(self.estimator).get(
            "cat_features"
        ):
            return {}
        dtypes = given.dtypes if isinstance(given, pd.DataFrame) else []
        return {"cat_features": [i for i, dtype in enumerate(dtypes) if dtype.kind == "O"]}

    def _input(self, rows: Matrix | pd.DataFrame) -> Any:
        if isinstance(rows, pd.DataFrame):
            return rows.copy(deep=False)  # it may write into its argument
        return rows.as_frame() if self.form == "frame" else rows.values

    def _for_all_classes(self, predicted: np.ndarray) -> np.ndarray:
        """[rows, classes], with zeros for a class that the training rows lacked."""
        if predicted.shape[1] != len(self._classes):
            raise ValueError(
                f"predict_proba gave {predicted.shape[1]} columns for {len(self._classes)} classes"
            )
        self.task.check(predicted)
        probabilities = np.zeros((len(predicted), self.task.outputs))
        probabilities[:, self._classes] = predicted / predicted.sum(axis=1, keepdims=True)
        return probabilities


def _role(estimator: Any) -> str | None:
    """Whether it is a classifier or a regressor, where that can be told."""
    with suppress(AttributeError):  # only scikit-learn's estimators have tags
        if (declared := estimator.__sklearn_tags__().estimator_type) in ("classifier", "regressor"):
            return declared
    if hasattr(estimator, "predict_proba"):
        return "classifier"
    return "regressor" if hasattr(estimator, "predict") else None
