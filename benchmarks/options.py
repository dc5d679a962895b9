"""Everything that a run can be told, from Python or from the command line."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from features.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

VARIANTS = ("ensemble", "pseudo", "none")
FEATURE_SETS = ("writeup", "raw", "auto")
PRESETS = ("default", "writeup")
KINDS = ("number", "number-comma", "category", "letters", "date", "date-dmy", "date-mdy")


@dataclass(frozen=True)
class Options:
    """Each field is the command-line option of the same name; see docs/commands.md."""

    data: pd.DataFrame | str | Path | None = None
    _: KW_ONLY
    target: str | None = None
    models: str | Sequence[Any] | Mapping[str, Any] = "all"
    variants: Sequence[str] | None = None
    rows: int | None = None
    test: pd.DataFrame | str | Path | None = None
    positive: object = None
    id: str | None = None
    drop: Sequence[str] = ()
    kind: Mapping[str, str] = field(default_factory=dict)
    decimal: Literal[".", ","] | None = None
    folds: int = 5
    group: str | None = None
    fold_column: str | None = None
    time: str | bool = False
    features: Literal["writeup", "raw", "auto"] | None = None
    feature_function: Callable[[pd.DataFrame], pd.DataFrame] | str | None = None
    predictions: pd.DataFrame | str | Path | None = None
    preset: Literal["default", "writeup"] = "default"
    seed: int = 0
    seeds: int = 1
    ablate: Literal["all"] | bool = False
    submit: str | bool = False
    labels: bool = False
    out: str | Path | None = None
    jobs: int | None = None
    scheduler: str | None = None
    time_limit: float | None = None
    quiet: bool = False

    def __post_init__(self) -> None:
        for name in ("variants", "drop"):
            if isinstance(getattr(self, name), str):
                object.__setattr__(self, name, [getattr(self, name)])
        limits = {
            "rows": (10, 10**10),
            "folds": (2, 100),
            "seed": (0, 2**30),
            "seeds": (1, 100),
            "jobs": (1, 1024),
            "time_limit": (0.1, 10**6),
        }
        for name, (least, most) in limits.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                flag = name.replace("_", "-")
                raise InputError(f"--{flag} must be from {least} to {most:,}, not {value}.")
        for name, values, allowed in (
            ("variants", self.variants or (), VARIANTS),
            ("features", [self.features] if self.features else (), FEATURE_SETS),
            ("preset", [self.preset], PRESETS),
            ("ablate", [self.ablate] if isinstance(self.ablate, str) else (), ("all",)),
            ("kind", self.kind.values(), KINDS),
        ):
            for value in set(values) - set(allowed):
                raise InputError(f"--{name} takes {', '.join(allowed)}; not {value!r}.")
        if self.scheduler and not find_spec("distributed"):
            raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'")
        if self.time and self.group and not self.fold_column:
            raise InputError("--time and --group conflict. Give your own folds with --fold-column.")
        if self.labels and not self.submit:
            raise InputError("--labels changes the submission, so it needs --submit.")

    def wants(self, variant: str) -> bool:
        return self.variants is None or variant in self.variants
