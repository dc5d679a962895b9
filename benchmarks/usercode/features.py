"""The user's own features: a function of each row, or a transformer that is fitted in each fold."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import cloudpickle
import msgspec
import numpy as np
import pandas as pd

from foldboard.benchmarks.digests import content_digest
from foldboard.benchmarks.limits import check_columns, check_memory
from foldboard.benchmarks.usercode.batches import batch_dependent_column
from foldboard.benchmarks.usercode.code import Code
from foldboard.features.errors import InputError
from foldboard.models import estimators

FUNCTION, TRANSFORMER = "The feature function", "The feature transformer"
GLANCE_ROWS = 20  # most columns differ this early, and then need no full comparison
# A column's value in a batch that lacks it, as `get_dummies` leaves out a level that is not there.
Fillers = dict[str, bool | int | None]


class UserFeatures(msgspec.Struct, frozen=True):
    code: Code
    in_fold: bool  # a transformer, which has to be fitted
    fillers: Fillers = {}  # of a function's columns

    @classmethod
    def inspect(
        cls, given: object, as_typed: pd.DataFrame, labels: np.ndarray
    ) -> tuple[UserFeatures, pd.DataFrame]:
        """Pack and check the user's code, and return the columns that it adds to these rows.

        A transformer adds none here: only `fit` may show it rows and labels.
        """
        code = Code.of(given)
        with _blamed_on(FUNCTION):
            loaded = code.load_afresh()
        if _makes_transformer(loaded):
            return cls(code, in_fold=True), pd.DataFrame(index=as_typed.index)
        if not callable(loaded):
            raise InputError(f"{FUNCTION} must be a function, or have fit and transform.")
        added = _call(loaded, as_typed, FUNCTION)
        features = cls(code, in_fold=False, fillers=_fillers(added))
        apply = partial(_call, loaded, who=FUNCTION, fillers=features.fillers)
        if column := batch_dependent_column(apply, as_typed, added):
            raise InputError(
                f"{FUNCTION}'s column {column!r} depends on the other rows in its batch. Give a "
                "transformer with fit and transform instead: it is fitted inside each fold."
            )
        return features, added

    def apply(self, as_typed: pd.DataFrame) -> pd.DataFrame:
        """The columns that a plain function adds to these rows."""
        with _blamed_on(FUNCTION):
            function = self.code.load()
        return _call(function, as_typed, FUNCTION, self.fillers)

    def fit(
        self, as_typed: pd.DataFrame, labels: np.ndarray, seed: int = 0
    ) -> tuple[FittedTransformer, pd.DataFrame]:
        """Fit a new transformer on training rows, and return it with the columns that it adds."""
        with _blamed_on(TRANSFORMER):
            transformer = estimators.build(self.code.load(), {}, seed)
        estimators.seed_global_generators(seed)
        target = pd.Series(labels, copy=True)
        added = _call(partial(_fit_transform, transformer, target), as_typed, TRANSFORMER)
        fitted = FittedTransformer(transformer, _fillers(added))
        if column := batch_dependent_column(fitted.apply, as_typed):
            raise InputError(
                f"{TRANSFORMER}'s column {column!r} depends on the other rows in its batch. "
                "Learn what it needs of them in fit, and only look it up in transform."
            )
        return fitted, added


@dataclass(frozen=True)
class FittedTransformer:
    transformer: Any
    fillers: Fillers

    def apply(self, as_typed: pd.DataFrame) -> pd.DataFrame:
        """The columns that it adds to these rows."""
        return _call(self._transform, as_typed, TRANSFORMER, self.fillers)

    def save(self) -> bytes:
        return cloudpickle.dumps((self.transformer, self.fillers))

    @classmethod
    def load(cls, code: Code, content: bytes) -> FittedTransformer:
        return cls(*code.unpickle(content))

    def _transform(self, rows: pd.DataFrame) -> Any:
        return _named(self.transformer.transform(rows), self.transformer)


def _makes_transformer(loaded: Any) -> bool:
    """Whether this is a transformer, its class, or a function of no arguments that builds one."""
    if hasattr(loaded, "fit") and hasattr(loaded, "transform"):
        return True
    return inspect.isfunction(loaded) and not inspect.signature(loaded).parameters


def _fit_transform(transformer: Any, target: pd.Series, rows: pd.DataFrame) -> Any:
    # A target encoder's fit_transform keeps each row's own label out of its value.
    method = getattr(transformer, "fit_transform", transformer.fit)
    try:
        arguments = inspect.signature(method).bind(rows.copy(deep=False), target).args
    except TypeError:  # it takes no labels
        arguments = (rows.copy(deep=False),)
    result = method(*arguments)
    if not hasattr(transformer, "fit_transform"):
        result = transformer.transform(rows)
    return _named(result, transformer)


def _named(result: Any, transformer: Any) -> Any:
    """A transformer's array as a DataFrame, under names that replace none of the table's."""
    if isinstance(result, pd.DataFrame | pd.Series) or not hasattr(result, "shape"):
        return result
    if hasattr(result, "toarray"):  # sparse
        check_columns(result.shape[1])
        check_memory(np.prod(result.shape) * result.dtype.itemsize, f"{TRANSFORMER}'s result")
        result = result.toarray()
    table = pd.DataFrame(np.asarray(result)).infer_objects()
    try:
        names = list(transformer.get_feature_names_out())
    except AttributeError, ValueError:  # it, or one of its steps, does not name its columns
        names = []
    names = names if len(names) == table.shape[1] else list(table.columns)
    return table.set_axis([f"{type(transformer).__name__} {name}" for name in names], axis=1)


def _call(
    function: Callable[[pd.DataFrame], Any],
    rows: pd.DataFrame,
    who: str,
    fillers: Fillers | None = None,
) -> pd.DataFrame:
    """What the user's code makes of these rows, checked; with `fillers`, just those columns."""
    index, rows = rows.index, rows.reset_index(drop=True)  # as an array's rows are numbered
    with _blamed_on(who), estimators.on_one_thread():
        added = function(rows.copy(deep=False))  # it may write into its argument
    if isinstance(added, pd.Series):
        added = added.to_frame("added" if added.name is None else added.name)
    elif isinstance(added, np.ndarray):
        added = pd.DataFrame(added).infer_objects().add_prefix("added ")
    if not isinstance(added, pd.DataFrame) or not added.index.equals(rows.index):
        raise InputError(f"{who} must return a DataFrame with the same rows, in the same order.")
    added = added.set_axis([str(name).strip() for name in added.columns], axis="columns")
    if added.columns.has_duplicates:
        repeated = added.columns[added.columns.duplicated()][0]
        raise InputError(f"{who} returned two columns called {repeated!r}.")
    if fillers is None:
        return _without_copies(added, rows).set_axis(index)
    absent = {name: filler for name, filler in fillers.items() if name not in added.columns}
    return added.assign(**absent)[list(fillers)].set_axis(index)


def _without_copies(added: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Less what was only passed through, under any name. An id would else become a feature."""

    def content(column: pd.Series) -> str:
        if column.dtype.kind in "biuf":  # an array has one type for all of its columns
            return content_digest(column.to_numpy(np.float64, na_value=np.nan))
        return content_digest(column.astype("str").rename(None))

    first_rows = {content(column.head(GLANCE_ROWS)) for _, column in rows.items()}
    suspects = [n for n, column in added.items() if content(column.head(GLANCE_ROWS)) in first_rows]
    given = {content(column) for _, column in rows.items()} if suspects else set()
    return added.drop(columns=[name for name in suspects if content(added[name]) in given])


def _fillers(added: pd.DataFrame) -> Fillers:
    def filler(column: pd.Series) -> bool | int | None:
        if column.dtype.kind == "b":
            return False
        return 0 if column.dtype.kind in "iuf" and column.isin([0, 1]).all() else None

    return {str(name): filler(column) for name, column in added.items()}


@contextmanager
def _blamed_on(who: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        message = " ".join(str(error).split())
        raise InputError(f"{who} raised {type(error).__name__}: {message}") from error
