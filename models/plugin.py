"""The adapter for a user's own model: anything with `fit` and `predict_proba`."""

import copy
import inspect
import random
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from foldboard.features.matrix import Matrix
from foldboard.models.contract import Model, Preset

FORMS = ("dense", "tree", "frame")


class Adapter(Model):
    def __init__(self, given: Any, *, seed: int, preset: Preset, settings: dict[str, Any]) -> None:
        super().__init__(seed=seed, preset=preset, settings=settings)
        settings = dict(settings)
        form = settings.pop("form", None)
        is_instance = hasattr(given, "fit") and not isinstance(given, type)
        self.estimator = copy.deepcopy(given) if is_instance else given(**settings)
        for method in ("fit", "predict_proba"):
            if not hasattr(self.estimator, method):
                raise TypeError(f"{type(self.estimator).__name__} has no {method} method")
        self.names_categories = "cat_features" in inspect.signature(self.estimator.fit).parameters
        self.form = form or getattr(
            self.estimator, "form", "frame" if self.names_categories else "dense"
        )
        if self.form not in FORMS:
            raise ValueError(f"form must be one of {', '.join(FORMS)}")

    def fit(self, rows: Matrix, labels: np.ndarray) -> None:
        random.seed(self.seed)
        np.random.seed(self.seed)  # noqa: NPY002  (what an unseeded estimator draws from)
        extra = {}
        if self.names_categories:
            extra["cat_features"] = (
                np.flatnonzero(rows.levels).tolist() if self.form == "frame" else []
            )
            self._default(thread_count=1, allow_writing_files=False, random_seed=self.seed)
        self.estimator.fit(self._input(rows), labels.astype(np.int64), **extra)

    def predict(self, rows: Matrix) -> np.ndarray:
        probabilities = np.asarray(self.estimator.predict_proba(self._input(rows)), np.float64)
        return probabilities[:, -1] if probabilities.ndim == 2 else probabilities

    def save(self, folder: Path) -> None:
        (folder / "estimator.pkl").write_bytes(cloudpickle.dumps(self.estimator))

    def load(self, folder: Path) -> None:
        self.estimator = cloudpickle.loads((folder / "estimator.pkl").read_bytes())

    def _default(self, **settings: Any) -> None:
        """CatBoost takes every core and writes into the working folder unless it is told."""
        if type(self.estimator).__module__.startswith("catboost"):
            given = set(self.estimator.get_params())
            given |= {"random_seed"} if "random_state" in given else set()
            self.estimator.set_params(**{k: v for k, v in settings.items() if k not in given})

    def _input(self, rows: Matrix) -> Any:
        return rows.as_frame() if self.form == "frame" else rows.values
