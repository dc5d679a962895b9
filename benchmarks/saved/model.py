"""A saved model, loaded once, that scores rows in the caller's process."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldboard.benchmarks.data.frames import as_columns, as_ids
from foldboard.benchmarks.data.sources import Source
from foldboard.benchmarks.engine.inputs import INPUT_FILES, Inputs, Rows, model_files
from foldboard.benchmarks.engine.predicting import predict as predict_rows
from foldboard.benchmarks.engine.specs import ModelSpec
from foldboard.benchmarks.saved import layout as layouts
from foldboard.benchmarks.saved import migrations, portability, storage
from foldboard.benchmarks.saved.combining import combine
from foldboard.benchmarks.usercode.features import UserFeatures
from foldboard.features.errors import InputError
from foldboard.models.contract import Model
from foldboard.models.registry import BUILT_IN

type RowsToScore = (
    pd.DataFrame | pd.Series | str | Path | Mapping[str, Any] | Sequence[Mapping[str, Any]]
)
type RawRows = pd.DataFrame | Mapping[str, Sequence[Any]]
ROWS = "The table to score"
THREAD_ROWS = 10_000


@dataclass
class _Sharing:
    """The fits that take the same inputs, which are then computed once."""

    inputs: Inputs
    models: list[Model] = field(default_factory=list)
    members: list[int] = field(default_factory=list)  # which each belongs to
    places: list[int] = field(default_factory=list)  # among that member's fits


def _warn(note: str) -> None:
    warnings.warn(note, stacklevel=4)


class SavedModel:
    """What `--submit` saved. `predict` may be called from several threads at once."""

    def __init__(self, run_folder: str | Path) -> None:
        self.folder = Path(run_folder).expanduser()
        self.manifest, written_format = storage.read_manifest(self.folder)
        with _environment_restored():
            self._sharing = self._load_fits(written_format)

    def __repr__(self) -> str:
        return f"<SavedModel {self.manifest.name!r} for {self.manifest.target.name!r}>"

    def predict(
        self,
        rows: RowsToScore,
        *,
        labels: bool | None = None,
        encoding: str = "utf-8",
        note: Callable[[str], None] = _warn,
    ) -> pd.DataFrame:
        """Score rows, and return the submission's columns under the rows' own index.

        Args:
            rows: a DataFrame, a file, a dict or Series for one row, or a list of dicts.
            labels: labels or scores; by default as they were submitted.
            encoding: of a text file.
            note: takes each remark on the rows, such as a count of unreadable cells.
        """
        manifest = self.manifest
        layout = layouts.with_labels(manifest.layout, manifest.target, labels)
        if isinstance(rows, pd.Series):  # one row of a DataFrame
            rows = rows.to_dict()
        if isinstance(rows, Mapping | list) and not manifest.full_schema:
            # Building a DataFrame would take longer than scoring the row.
            raw: RawRows = as_columns(rows, ROWS)
            label, index = ROWS, None
        else:
            source = Source.of(rows, ROWS, encoding)
            raw, label, index = source.read(), source.label, source.index
        typed = self._read(raw, label, note)
        predictions = combine(manifest, self._on_all_cores(typed), ranks=not layout.labels)
        ids = self._ids(raw, len(typed))
        return layouts.fill(layout, manifest.target, manifest.decision, ids, predictions, index)

    def _load_fits(self, written_format: int) -> list[_Sharing]:
        manifest, function = self.manifest, self.manifest.function
        transformer = function.code if function and function.added is None else None
        sharing: dict[tuple[bytes | None, ...], _Sharing] = {}
        for number, member in enumerate(manifest.members):
            if member.code is None and member.adapter not in BUILT_IN:
                raise InputError(f"{self.folder} needs the unknown model {member.adapter!r}.")
            for place, fit in enumerate(member.fits):
                files = storage.read_fit(self.folder, fit)
                portability.require_runnable(manifest, member, files)
                try:
                    files = migrations.upgrade_fit(written_format, manifest, member, files)
                    spec = ModelSpec(member.adapter, fit.settings, member.code)
                    model = spec.build(manifest.target.task, seed=fit.seed)
                    model.load(model_files(files))
                    key = tuple(files.get(name) for name in INPUT_FILES)
                    if key not in sharing:
                        sharing[key] = _Sharing(Inputs.load(files, transformer))
                except Exception as error:  # a plug-in may raise anything
                    advice = portability.changed_libraries(manifest, member)
                    raise _failed(f"{member.name} could not be loaded", error, advice) from error
                sharing[key].models.append(model)
                sharing[key].members.append(number)
                sharing[key].places.append(place)
        return list(sharing.values())

    def _read(self, raw: RawRows, where: str, note: Callable[[str], None]) -> Rows:
        manifest, function = self.manifest, self.manifest.function
        read = manifest.schema.read(raw, where)
        for remark in read.notes:
            note(remark)
        as_typed = None
        if manifest.full_schema:
            assert isinstance(raw, pd.DataFrame)
            given = manifest.full_schema.as_typed(raw)
            as_typed = given[[name for name in manifest.full_schema.formats if name in given]]
        rows = Rows(read.columns, as_typed)
        if function is None or function.added is None:
            return rows
        argument = migrations.as_read(read.columns) if function.takes == "as read" else as_typed
        assert argument is not None
        added = UserFeatures(function.code, False, function.fillers).apply(argument)
        return rows.with_added(added, function.added)

    def _on_all_cores(self, rows: Rows) -> list[np.ndarray]:
        """`_each_fit`, a block a thread. Users' code may not be safe in threads, and gets one."""
        manifest = self.manifest
        has_users_code = manifest.function or any(member.code for member in manifest.members)
        if len(rows) <= THREAD_ROWS or has_users_code:
            return self._each_fit(rows)
        from joblib import cpu_count
        from threadpoolctl import threadpool_limits

        blocks = (rows[start : start + THREAD_ROWS] for start in range(0, len(rows), THREAD_ROWS))
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(cpu_count()) as threads:
            by_block = list(threads.map(self._each_fit, blocks))
        return [np.concatenate(member, axis=1) for member in zip(*by_block, strict=True)]

    def _each_fit(self, rows: Rows) -> list[np.ndarray]:
        """[fits, rows, outputs] a member."""
        shape = len(rows), self.manifest.target.task.outputs
        predictions = [np.empty((len(member.fits), *shape)) for member in self.manifest.members]
        for shared in self._sharing:
            try:
                predicted = predict_rows(shared.inputs, shared.models, rows)
            except InputError:
                raise
            except Exception as error:
                raise _failed("The saved model could not score these rows", error) from error
            for member, place, each in zip(shared.members, shared.places, predicted, strict=True):
                predictions[member][place] = each
        return predictions

    def _ids(self, raw: RawRows, count: int) -> pd.Series | np.ndarray:
        """The rows' ids or, where they have none, their numbers."""
        wanted = (self.manifest.id_column or "").casefold()
        name = next((name for name in raw if str(name).casefold() == wanted), None)
        return np.arange(count) if name is None else as_ids(pd.Series(raw[name]))


def load(run_folder: str | Path) -> SavedModel:
    """Load the model that a run saved with `submit`."""
    return SavedModel(run_folder)


def predict(
    run_folder: str | Path,
    rows: RowsToScore,
    *,
    labels: bool | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Score rows with a run's saved model. To score more than once, `load` it."""
    return load(run_folder).predict(rows, labels=labels, encoding=encoding)


@contextmanager
def _environment_restored() -> Iterator[None]:
    """scikit-learn and TensorFlow each set variables of their own when they are imported."""
    before = set(os.environ)
    try:
        yield
    finally:
        for name in set(os.environ) - before:
            os.environ.pop(name, None)


def _failed(what: str, error: Exception, advice: str = "") -> InputError:
    cause = next(iter(str(error).strip().splitlines()), "")
    return InputError(f"{what}: {type(error).__name__}: {cause}{advice}")
