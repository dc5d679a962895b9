"""Free text: TF-IDF of words and word pairs, reduced to a few numbers.

The parts are a linear model's score for each output, the leading components of latent semantic
analysis, and the length. Both of the first two are linear in the TF-IDF, so one matrix is saved.
"""

import hashlib
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from foldboard.features.encoders.base import Encoder, Parts
from foldboard.features.rows import Values
from foldboard.features.targets import Targets

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix
    from sklearn.feature_extraction.text import TfidfVectorizer

MOST_TERMS = 40_000
LEAST_TEXTS = 2  # a term of one text cannot be learnt from
COMPONENTS = 8
COMPONENT_ROWS = 20_000  # enough for the leading components
SCORE_FOLDS = 5
RIDGE_PENALTY = 2.0
MOST_SCORES = 20  # of the commonest classes
CACHED_FITS = 16  # five folds of three columns

_fits: dict[bytes, tuple[TextEncoder, Parts]] = {}


class TextEncoder(Encoder, frozen=True, tag="text"):
    terms: tuple[str, ...] = ()
    idf: bytes = b""  # [terms], little-endian float32
    weights: bytes = b""  # [terms, suffixes], the same
    suffixes: tuple[str, ...] = ()

    @classmethod
    def fit_transform(cls, column: str, values: Values, targets: Targets) -> tuple[Self, Parts]:
        """Remembers its last fits, because each form of each fold asks for the same one."""
        texts = _texts(values)
        learnt_from = pd.util.hash_array(texts), targets.values, targets.folds
        key = hashlib.sha256(b"".join([column.encode(), *map(bytes, learnt_from)])).digest()
        if key not in _fits:
            if len(_fits) >= CACHED_FITS:
                del _fits[next(iter(_fits))]
            _fits[key] = _fit(column, texts, targets)
        return _fits[key]  # type: ignore[return-value]

    def transform(self, values: Values) -> Parts:
        texts = _texts(values)
        if not self.terms or not len(texts):
            return dict.fromkeys(self.suffixes, np.empty(0)) | _length(texts)
        projected = self._vectorizer.transform(texts) @ self._weights
        return dict(zip(self.suffixes, projected.T, strict=True)) | _length(texts)

    @cached_property
    def _vectorizer(self) -> TfidfVectorizer:
        vectorizer = _new_vectorizer().set_params(vocabulary=self.terms)
        vectorizer.idf_ = np.frombuffer(self.idf, "<f4")
        return vectorizer

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.frombuffer(self.weights, "<f4").reshape(len(self.terms), -1)


def _texts(values: Values) -> np.ndarray:
    return pd.array(values, "str", copy=False).to_numpy(object, na_value="")


def _length(texts: np.ndarray) -> Parts:
    return {" › length": np.log1p([len(text) for text in texts])}


def _new_vectorizer() -> TfidfVectorizer:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(
        token_pattern=r"\w+|[!?]",
        ngram_range=(1, 2),
        min_df=LEAST_TEXTS,
        max_features=MOST_TERMS,
        sublinear_tf=True,
        dtype=np.float32,
    )


def _fit(column: str, texts: np.ndarray, targets: Targets) -> tuple[TextEncoder, Parts]:
    from sklearn.utils.extmath import randomized_svd

    vectorizer = _new_vectorizer()
    try:
        tfidf = vectorizer.fit_transform(texts)
    except ValueError:  # no term occurs twice
        return TextEncoder(column), _length(texts)
    weights, scores = _linear_scores(tfidf, targets)
    sample = tfidf[:: 1 + len(texts) // COMPONENT_ROWS]
    components = randomized_svd(sample, COMPONENTS, n_iter=3, random_state=0)[2].T
    suffixes = [f" › class {label} score" for label in targets.classes[:MOST_SCORES]]
    suffixes = suffixes or [" › score"]
    suffixes += [f" › component {i + 1}" for i in range(components.shape[1])]
    encoder = TextEncoder(
        column,
        tuple(vectorizer.get_feature_names_out()),
        vectorizer.idf_.astype("<f4").tobytes(),
        np.hstack([weights, components]).astype("<f4").tobytes(),
        tuple(suffixes),
    )
    parts = np.hstack([scores, tfidf @ components]).astype(np.float32)
    return encoder, dict(zip(suffixes, parts.T, strict=True)) | _length(texts)


def _linear_scores(tfidf: csr_matrix, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """The folds' mean weights, [terms, outputs], and out-of-fold scores, [rows, outputs]."""
    from sklearn.linear_model import Ridge

    values = targets.values[:MOST_SCORES].T
    values = (values - values.mean(axis=0)).astype(np.float32)
    folds = targets.folds * SCORE_FOLDS // targets.fold_count
    scores, weights = np.zeros(values.shape), []
    for fold in np.unique(folds):
        held_out = folds == fold
        if held_out.all():  # a single group or moment: nothing can be learnt without leaking
            return np.zeros((tfidf.shape[1], values.shape[1])), scores
        model = Ridge(RIDGE_PENALTY, fit_intercept=False, solver="sparse_cg", tol=1e-3)
        model.fit(tfidf[~held_out], values[~held_out])
        weights.append(model.coef_.reshape(values.shape[1], -1).T)
        scores[held_out] = tfidf[held_out] @ weights[-1]
    return np.mean(weights, axis=0), scores
