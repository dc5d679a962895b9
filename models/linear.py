"""A linear model's weights, [outputs, features + 1] with the intercept last, and its margins."""

from typing import Any

import numpy as np

from foldboard.features.task import LEAST_PROBABILITY


def class_weights(
    classifier: Any, values: np.ndarray, labels: np.ndarray, outputs: int
) -> np.ndarray:
    """Fit scikit-learn's `classifier`. A class that these rows lack keeps a tiny probability."""
    seen = np.unique(labels)
    by_class = np.zeros((max(2, outputs), values.shape[1] + 1))
    by_class[:, -1] = np.log(LEAST_PROBABILITY)
    by_class[seen] = 0
    if len(seen) > 1:
        fitted = classifier.fit(values, labels)
        # Of two classes, scikit-learn weighs only the second.
        weighed = seen[-len(fitted.coef_) :]
        by_class[weighed] = np.column_stack([fitted.coef_, fitted.intercept_])
    return by_class if outputs > 1 else by_class[1:] - by_class[:1]


def linear_margins(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[rows, outputs]"""
    # Unlike a matrix product, einsum adds a row's terms in the same order in any batch.
    return np.column_stack(
        [np.einsum("ij,j->i", values, output[:-1], dtype=float) + output[-1] for output in weights]
    )
