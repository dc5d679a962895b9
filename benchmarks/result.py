"""What a run hands back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from foldboard.benchmarks.records import Leaderboard, Recommendation, RunRecords
from foldboard.benchmarks.reports import page, tables


@dataclass(frozen=True, repr=False)
class Result:
    """A run's answers. It shows as the leaderboard, in a terminal or a notebook."""

    folder: Path
    records: RunRecords  # the result files that this run wrote
    predictions: pd.DataFrame  # as oof.parquet, under the table's own index
    submission: pd.DataFrame | None
    problems: list[str]  # what was asked for and failed
    interrupted: bool

    @property
    def board(self) -> Leaderboard:
        """leaderboard.json, as a typed record."""
        assert self.records.leaderboard
        return self.records.leaderboard

    @property
    def files(self) -> dict[str, Any]:
        """The content of each JSON file that this run wrote, by the file's stem."""
        written = msgspec.to_builtins(self.records)
        return {stem: content for stem, content in written.items() if content}

    @property
    def leaderboard(self) -> pd.DataFrame:
        """A row a model, best first; `delta` and `verdict` are against the best."""
        columns = ["name", "status", "score", "auc", "ci_low", "ci_high", "seconds"]
        columns += ["fold_scores", "fold_aucs", "reason"]
        rows = _frame(self.board.rows)
        gaps = [row.vs_best for row in self.board.rows]
        return rows[[name for name in columns if name in rows]].assign(
            delta=[gap and gap.delta for gap in gaps], verdict=[gap and gap.verdict for gap in gaps]
        )

    @property
    def recommendation(self) -> Recommendation | None:
        """The best row, the cheapest that is not worse, and what that gives up at most."""
        return self.board.recommendation

    @property
    def comparisons(self) -> pd.DataFrame:
        """Every pair of rows: `name`'s score minus that of `against`."""
        return _frame(self.board.comparisons)

    @property
    def changes(self) -> pd.DataFrame:
        """Each row's score minus its score in the last run, or in the run given as `against`."""
        return _frame(self.board.changes.rows if self.board.changes else [])

    @property
    def ablation(self) -> pd.DataFrame:
        """Each model's score without each group of features, minus its score with them."""
        return _frame(self.records.ablation.rows if self.records.ablation else [])

    @property
    def rules(self) -> pd.DataFrame:
        """The rules that were found in each fold."""
        return _frame(self.records.rules.rules if self.records.rules else [])

    def __repr__(self) -> str:
        return tables.as_text(tables.of_run(self.records))

    def _repr_html_(self) -> str:
        return page.as_html(tables.of_run(self.records))


def _frame(records: Sequence[msgspec.Struct]) -> pd.DataFrame:
    return pd.DataFrame(msgspec.to_builtins(records))
