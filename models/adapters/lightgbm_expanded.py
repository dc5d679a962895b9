"""LightGBM on the expanded form: arithmetic pairs, subsets' target encodings and neighbours."""

from dataclasses import replace
from typing import Any

from foldboard.features.matrix import Matrix
from foldboard.models.adapters import lightgbm
from foldboard.models.bagging import TOO_SLOW
from foldboard.models.boosting import Training
from foldboard.models.boosting_plan import Plan
from foldboard.models.contract import TableSize

MOST_ROWS, MOST_CELLS = 60_000, 2_500_000  # of a table on which it joins `all`
BINS = 63  # the added inputs are many, and much alike


def too_costly(size: TableSize) -> str | None:
    rows = size.rows * size.outputs
    return TOO_SLOW if rows > MOST_ROWS or rows * size.columns > MOST_CELLS else None


DESCRIPTION = replace(lightgbm.DESCRIPTION, form="expanded", too_costly=too_costly)


class Adapter(lightgbm.Adapter):
    name = "lightgbm-expanded"

    def plan(self, rows: Matrix) -> Plan:
        plan = super().plan(rows)
        return replace(plan, bins=min(plan.bins, BINS))

    def parameters(self, training: Training) -> dict[str, Any]:
        # Random thresholds keep noisy class labels from being overfitted with so many inputs.
        # For a number they were no better, and needed more rounds.
        return {"extra_trees": self.task.has_classes} | super().parameters(training)
