"""What a run hands back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from foldboard.benchmarks.reports import page, tables


@dataclass(frozen=True, repr=False)
class Result:
    folder: Path
    files: dict[str, dict[str, Any]]  # the JSON files that this run wrote, by stem
    predictions: pd.DataFrame  # as oof.parquet
    submission: pd.DataFrame | None
    problems: list[str]  # what was asked for and failed
    interrupted: bool

    @property
    def leaderboard(self) -> pd.DataFrame:
        """A row a model, best first; `delta` and `verdict` are against the best."""
        keys = ["name", "status", "auc", "ci_low", "ci_high", "seconds", "fold_aucs", "reason"]
        rows = [
            {key: row[key] for key in keys}
            | {k: (row["vs_best"] or {}).get(k) for k in ("delta", "verdict")}
            for row in self.files["leaderboard"]["rows"]
        ]
        return pd.DataFrame(rows)

    @property
    def comparisons(self) -> pd.DataFrame:
        """Every pair of rows: `name`'s AUC minus that of `against`."""
        return pd.DataFrame(self.files["leaderboard"]["comparisons"])

    @property
    def ablation(self) -> pd.DataFrame:
        return pd.DataFrame(self.files.get("ablation", {}).get("rows"))

    @property
    def rules(self) -> pd.DataFrame:
        return pd.DataFrame(self.files.get("rules", {}).get("rules"))

    def __repr__(self) -> str:
        return tables.as_text(tables.of_run(self.files))

    def _repr_html_(self) -> str:
        return page.as_html(tables.of_run(self.files))
