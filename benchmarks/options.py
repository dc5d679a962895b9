"""Everything that a run can be told, from Python or from the command line.

Each option is declared once. The parser and `compare`'s help are made from these fields.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from importlib.util import find_spec
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from foldboard.features.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    type TableLike = pd.DataFrame | str | Path

ColumnName = str | int  # a DataFrame's columns may be numbered


@dataclass(frozen=True)
class Flag:
    """How an option is typed and explained, and what it may be."""

    help: str
    metavar: str | None = None
    many: bool = False  # takes several values
    bare: bool = False  # may stand without a value, and is then True
    switch: bool = False  # takes no value
    choices: tuple[str, ...] | None = None
    limits: tuple[float, float] | None = None  # of a number; whole limits ask for a whole one

    def check(self, name: str, value: Any) -> None:
        spelt = "--" + name.replace("_", "-")
        if value is None:
            return
        if self.limits:
            least, most = self.limits
            kind = Integral if isinstance(least, int) else Real
            if not isinstance(value, kind) or not least <= float(value) <= most:
                raise InputError(f"{spelt} must be from {least} to {most:,}, not {value!r}.")
        if self.choices and not (self.bare and isinstance(value, bool)):
            for each in value if self.many else [value]:
                if each not in self.choices:
                    raise InputError(f"{spelt} takes {', '.join(self.choices)}; not {each!r}.")


def option(default: Any, help: str, metavar: str | None = None, **how: Any) -> Any:
    return field(default=default, metadata={"flag": Flag(help, metavar, **how)})


@dataclass(frozen=True)
class DataOptions:
    """data"""

    data: TableLike | None = option(
        None, "a table, a Kaggle-style folder or 'kaggle' (default: a generated stand-in)", "PATH"
    )
    _: KW_ONLY
    target: ColumnName | None = option(None, "the column to predict", "COL")
    task: Literal["binary", "multiclass", "regression"] | None = option(
        None, "default: inferred from the target", choices=("binary", "multiclass", "regression")
    )
    positive: object = option(None, "the label, or labels, that count as 1", "LABEL", many=True)
    test: TableLike | None = option(None, "rows to pseudo-label and to submit", "FILE")
    extra: TableLike | None = option(None, "more rows to train on, which are never scored", "FILE")
    rows: int | None = option(
        None, "size of the stand-in (200000), or a sample of a table", "N", limits=(10, 10**10)
    )
    id: ColumnName | None = option(None, "the column that names the rows", "COL")
    drop: Sequence[ColumnName] = option((), "columns to leave out", "COL", many=True)
    kind: Mapping[ColumnName, str] | None = option(
        None, "correct a column's kind, such as number, category or text", "COL=KIND", many=True
    )
    decimal: Literal[".", ","] | None = option(
        None, "'.' or ',', for a file where 1,234 could be either", "MARK", choices=(".", ",")
    )
    encoding: str = option("utf-8", "of the text files, such as cp1252 (utf-8)", "NAME")


@dataclass(frozen=True, kw_only=True)
class FoldOptions:
    """folds"""

    folds: int = option(5, "how many (5)", "K", limits=(2, 100))
    group: ColumnName | None = option(
        None, "rows with the same value stay in one fold; 'none' for no automatic group", "COL"
    )
    fold_column: ColumnName | None = option(
        None, "your own folds; overrides every other rule", "COL"
    )
    time: ColumnName | bool = option(
        False,
        "train only on earlier rows, by COL or in file order; 'none' for no automatic order",
        "COL",
        bare=True,
    )
    seed: int = option(0, "governs folds and models (0)", "N", limits=(0, 2**30))


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """training"""

    features: Literal["writeup", "raw", "auto"] | None = option(
        None,
        "default: writeup on the competition's columns, else auto",
        choices=("writeup", "raw", "auto"),
    )
    feature_function: object = option(
        None, "your function, or transformer, from a DataFrame to more columns", "FILE.py:NAME"
    )
    preset: Literal["default", "writeup"] = option(
        "default", "writeup: the published recipes and folds", choices=("default", "writeup")
    )
    seeds: int = option(1, "fits a fold, averaged (1)", "K", limits=(1, 100))


@dataclass(frozen=True, kw_only=True)
class ScoringOptions:
    """scoring"""

    metric: str | None = option(None, "default: auc, logloss or rmse, by the task", "NAME")
    margin: float | None = option(
        None, "a gap too small to matter (default: 1% of the error)", "GAP", limits=(0.0, 10**18)
    )


@dataclass(frozen=True, kw_only=True)
class RunningOptions:
    """running"""

    out: str | Path | None = option(None, "the run folder (results/runs/NAME)", "DIR")
    jobs: int | None = option(None, "local workers (one a core)", "N", limits=(1, 1024))
    scheduler: str | None = option(None, "run on this Dask cluster", "ADDRESS")
    time_limit: float | None = option(
        None, "for one fit; a slower model fails", "SECONDS", limits=(0.1, 10**6)
    )
    quiet: bool = option(False, "no progress or notes", switch=True)


@dataclass(frozen=True, kw_only=True)
class BoardOptions:
    """what to run"""

    models: object = option(
        "all",
        "all (default), built-in names such as lightgbm, FILE.py:CLASS or MODULE:CLASS; with "
        "settings: 'lightgbm(num_leaves=15)'; as a student: xgboost+pseudo",
        "MODEL",
        many=True,
    )
    variants: Sequence[str] | None = option(
        None, "default: all that apply", many=True, choices=("ensemble", "pseudo", "none")
    )
    tune: int | None = option(
        None, "trials a model and a fold; adds MODEL+tuned rows", "N", limits=(1, 1000)
    )

    def wants(self, variant: str) -> bool:
        return self.variants is None or variant in self.variants


@dataclass(frozen=True, kw_only=True)
class AnswerOptions:
    """further answers"""

    predictions: TableLike | None = option(
        None, "out-of-fold predictions made elsewhere, a column a model", "FILE"
    )
    against: str | Path | None = option(
        None, "compare with this run on the same rows (default: the last one)", "RUN_DIR"
    )
    by: ColumnName | None = option(None, "the board within each segment of this column", "COL")
    ablate: Literal["all"] | bool = option(
        False,
        "retrain without each group of features; past 100 columns, all but the 20 strongest are "
        "one group, unless followed by all",
        bare=True,
        choices=("all",),
    )
    submit: str | bool = option(
        False,
        "refit the best row, ROW or 'recommended'; save it and write submission.csv",
        "ROW",
        bare=True,
    )
    labels: bool | None = option(
        None, "submit labels, or not (default: as the sample or the metric has it)", switch=True
    )


# In the order of `--help`; each group's docstring is its title there.
GROUPS = (
    BoardOptions,
    AnswerOptions,
    DataOptions,
    FoldOptions,
    TrainingOptions,
    ScoringOptions,
    RunningOptions,
)


@dataclass(frozen=True)
class Options(
    BoardOptions,
    AnswerOptions,
    FoldOptions,
    TrainingOptions,
    ScoringOptions,
    RunningOptions,
    DataOptions,
):
    """All groups together. A module asks only for the group that it reads."""

    def __post_init__(self) -> None:
        for name in ("variants", "drop"):
            if isinstance(getattr(self, name), str | int):
                object.__setattr__(self, name, [getattr(self, name)])
        for declared in fields(self):
            flag, value = declared.metadata["flag"], getattr(self, declared.name)
            flag.check(declared.name, value)
            if flag.limits and value is not None:  # NumPy's numbers are not written to JSON
                object.__setattr__(self, declared.name, type(flag.limits[0])(value))
        if self.scheduler and not find_spec("distributed"):
            raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'")
        if self.labels and not self.submit:
            raise InputError("--labels changes the submission, so it needs --submit.")
