"""Logistic regression: the floor that every other model should clear."""

import json
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from foldboard.features.matrix import Matrix
from foldboard.models.contract import Model, sigmoid


class Adapter(Model):
    def fit(self, rows: Matrix, labels: np.ndarray) -> None:
        settings = {"C": 0.1, "max_iter": 300, "random_state": self.seed} | self.settings
        fitted = LogisticRegression(**settings).fit(rows.values, labels)
        self.weights = np.append(fitted.coef_[0], fitted.intercept_)

    def predict(self, rows: Matrix) -> np.ndarray:
        return sigmoid(
            np.einsum("ij,j->i", rows.values, self.weights[:-1], dtype=float) + self.weights[-1]
        )

    def save(self, folder: Path) -> None:
        (folder / "weights.json").write_text(json.dumps(self.weights.tolist()))

    def load(self, folder: Path) -> None:
        self.weights = np.array(json.loads((folder / "weights.json").read_text()))
