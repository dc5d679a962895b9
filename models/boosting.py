"""Settings that both tree libraries take from the table's size."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Boosting:
    rate: float
    rounds: int  # at most; held-out training rows decide
    patience: int
    leaves: int
    depth: int
    leaf_rows: int
    column_share: float


def boosting_plan(rows: int, features: int) -> Boosting:
    def by_size(*values: float) -> float:
        return float(np.interp(np.log10(rows), [2, 3, 4, 4.7, 5.2, 5.85], values))

    return Boosting(
        rate=by_size(0.05, 0.03, 0.04, 0.06, 0.25, 0.25),
        rounds=round(by_size(500, 1000, 1500, 1000, 250, 260)),
        patience=round(by_size(50, 60, 50, 40, 20, 20)),
        leaves=round(by_size(4, 8, 40, 48, 100, 255)),
        depth=round(by_size(2, 4, 7, 7, 8, 10)),
        leaf_rows=round(by_size(3, 10, 15, 20, 50, 100)),
        column_share=max(by_size(0.3, 0.3, 0.4, 0.4, 1, 1), min(1, 4 / features)),
    )
