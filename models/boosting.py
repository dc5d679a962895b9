"""Settings that both tree libraries take from the table's size."""

from dataclasses import dataclass

from foldboard.models.bagging import by_size

SIZES = (100, 1000, 10_000, 50_000, 160_000, 700_000)  # training rows


@dataclass(frozen=True, kw_only=True)
class Boosting:
    rate: float
    rounds: int  # at most; held-out training rows decide
    enough_rounds: float  # over all members: once they have this many, no other is trained
    patience: int
    leaves: int
    depth: int
    leaf_rows: int
    column_share: float
    bins: int


def boosting_plan(rows: int, features: int) -> Boosting:
    def at(*settings: float) -> float:
        return by_size(rows, dict(zip(SIZES, settings, strict=True)))

    return Boosting(
        rate=at(0.05, 0.03, 0.05, 0.08, 0.25, 0.25),
        rounds=round(at(500, 1000, 1000, 800, 250, 260)),
        enough_rounds=1.5e9 / (rows * features),
        patience=round(at(50, 60, 40, 30, 20, 20)),
        leaves=round(at(4, 8, 40, 48, 100, 255)),
        depth=round(at(2, 4, 7, 7, 8, 10)),
        leaf_rows=round(at(3, 10, 15, 20, 50, 100)),
        # A tree sees at least 4 features, and 100 are plenty.
        column_share=min(1, min(max(at(0.3, 0.3, 0.4, 0.4, 1, 1) * features, 4), 100) / features),
        # Every split scans every bin of every feature, however few rows there are.
        bins=int(min(255, max(31, 4 * rows / features if features > 200 else 255))),
    )
