"""LightGBM on the expanded form: arithmetic pairs, subsets' target encodings and neighbours."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldboard.features.matrix import Matrix
from foldboard.models.adapters import lightgbm
from foldboard.models.bagging import TOO_SLOW
from foldboard.models.boosting import Training
from foldboard.models.boosting_plan import Plan
from foldboard.models.contract import TableSize

MOST_ROWS, MOST_CELLS = 150_000, 2_500_000  # of a table on which it joins `all`
COMBINED_BINS = 63  # the added inputs are many, and much alike
SMALL_ROWS = 10_000  # training rows; below, a slower fit costs a second or two
SMALL_MEMBERS = 5
REFITS = 1  # three gained no more than 0.3% on public tables, in twice the time


def too_costly(size: TableSize) -> str | None:
    rows = size.rows * size.outputs
    return TOO_SLOW if rows > MOST_ROWS or rows * size.columns > MOST_CELLS else None


DESCRIPTION = replace(lightgbm.DESCRIPTION, form="expanded", too_costly=too_costly)


class Adapter(lightgbm.Adapter):
    name = "lightgbm-expanded"

    def plan(self, rows: Matrix) -> Plan:
        plan = replace(super().plan(rows), refits=REFITS)
        if self.task.has_classes or len(rows.values) > SMALL_ROWS:
            return plan
        # Random thresholds fit a number more smoothly, given smaller leaves and more rounds.
        leaf_rows = max(2, plan.leaf_rows // 2)
        return replace(plan, members=SMALL_MEMBERS, rounds=2 * plan.rounds, leaf_rows=leaf_rows)

    def parameters(self, training: Training) -> dict[str, Any]:
        # Random thresholds overfit so many inputs less; a large regression was only slower.
        is_random = self.task.has_classes or len(training.labels) <= SMALL_ROWS
        defaults: dict[str, Any] = {"extra_trees": is_random}
        if "max_bin" not in training.settings:
            bins = np.full(len(training.rows.names), training.plan.bins)
            bins[len(bins) - training.rows.combined :] = min(training.plan.bins, COMBINED_BINS)
            defaults["max_bin_by_feature"] = bins.tolist()
        return defaults | super().parameters(training)
