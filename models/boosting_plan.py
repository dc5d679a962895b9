"""The boosting libraries' defaults, which follow the table's size."""

from dataclasses import dataclass

import numpy as np

from foldboard.features.task import Binary, Multiclass, Task
from foldboard.models.bagging import by_size

# Defaults at these numbers of training rows; other sizes lie between them. Small tables learn
# slowly, on few columns a tree. Large ones are short of time, and not of rows.
SIZES = (100, 1000, 10_000, 50_000, 160_000, 700_000)
RATES = (0.06, 0.045, 0.065, 0.1, 0.35, 0.35)
ROUNDS = (400, 700, 700, 600, 120, 135)
PATIENCE = (35, 35, 25, 20, 15, 15)
LEAVES = (4, 8, 36, 48, 128, 255)
DEPTHS = (2, 4, 6, 7, 8, 10)
LEAF_ROWS = (3, 6, 6, 8, 20, 50)
BINARY_LEAF_ROWS = (3, 10, 15, 20, 20, 50)
L2_PENALTIES = (1, 1, 1, 2, 8, 15)  # they keep a high rate from overshooting in small leaves
COLUMN_SHARES = (0.3, 0.3, 0.4, 0.4, 1, 1)
LEAST_COLUMN_SHARES = {"binary": 0, "multiclass": 0.5, "regression": 0.6}
BINS = (127, 127, 255, 255, 255, 255)

# A number says more about each row than a class does, and so carries finer trees.
NUMBER_LEAVES = (4, 10, 72, 100, 160, 255)
NUMBER_BINS = 255  # a number's error shows every step of a coarse grid
NUMBER_PACE = 100_000  # rows: a number is never learnt in longer steps than at this size

# One class of several has few rows and little curvature, which a binary table's restraints swamp.
MULTICLASS_L2_PENALTIES = (0.1, 0.1, 0.2, 2, 8, 15)
MULTICLASS_ONE_HOT_LEVELS = 8
REFITTED_ROWS = 10_000  # a smaller table misses the rows that a member stops on

ONE_HOT_LEVELS = 4  # the libraries' own default
FEWEST_COLUMNS, MOST_COLUMNS = 4, 100  # that a tree sees
# Every split scans every bin of every feature, so wide and large tables share out a total.
FEWEST_BINS = 31
WIDE_FEATURES = 200
WIDE_BINS_PER_ROW = 4
TOTAL_BINS = {50_000: 50_000, 160_000: 1400, 700_000: 2100}  # by training rows
BINNING_ROWS = 50_000  # enough to place the bins
MOST_MEMBERS = 3
BAGGED_ROWS = 75_000  # at most, members times rows times trees a round
ENOUGH_CELLS = 6e8  # rows times features times trees, after which no other member is trained


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The defaults for one table."""

    rate: float
    rounds: int  # at most; held-out training rows decide
    patience: int  # rounds without a better held-out loss; 0 never stops
    members: int  # at most
    bagged_rows: int  # at most, members times rows
    enough_rounds: float  # over all members: once they have this many, no other is trained
    leaves: int
    depth: int
    leaf_rows: int
    l2_penalty: float
    column_share: float
    bins: int
    one_hot_levels: int  # a category with no more is split one level from the rest
    refits: int = 0  # further members on all training rows, for the others' mean number of rounds


def boosting_plan(task: Task, rows: int, features: int) -> Plan:
    """The defaults for so many training rows and features."""

    def at(settings: tuple[float, ...], size: int = rows) -> float:
        return by_size(size, dict(zip(SIZES, settings, strict=True)))

    # A round grows a tree for each class, so many classes take a larger table's pace.
    pace = rows * max(1, task.outputs // 2) if task.has_classes else min(rows, NUMBER_PACE)
    tree_rows = 2 * rows // max(2, task.outputs)  # a class's own rows, and as many others
    is_multiclass = isinstance(task, Multiclass)
    share = max(at(COLUMN_SHARES), LEAST_COLUMN_SHARES[task.name])
    columns = min(max(share * features, FEWEST_COLUMNS), MOST_COLUMNS)
    return Plan(
        rate=at(RATES, pace),
        rounds=round(at(ROUNDS, pace)),
        patience=round(at(PATIENCE, pace)),
        members=MOST_MEMBERS,
        bagged_rows=BAGGED_ROWS // task.outputs,
        enough_rounds=ENOUGH_CELLS / (rows * features * task.outputs),
        leaves=round(at(LEAVES if task.has_classes else NUMBER_LEAVES, tree_rows)),
        depth=round(at(DEPTHS, tree_rows)),
        leaf_rows=round(at(BINARY_LEAF_ROWS if isinstance(task, Binary) else LEAF_ROWS)),
        l2_penalty=at(MULTICLASS_L2_PENALTIES if is_multiclass else L2_PENALTIES, pace),
        column_share=min(1, columns / features),
        bins=_bins(rows, features, pace, most=at(BINS) if task.has_classes else NUMBER_BINS),
        one_hot_levels=MULTICLASS_ONE_HOT_LEVELS if is_multiclass else ONE_HOT_LEVELS,
        refits=1 if is_multiclass and rows < REFITTED_ROWS else 0,
    )


def _bins(rows: int, features: int, pace: int, *, most: float) -> int:
    total = by_size(pace, TOTAL_BINS)
    if features > WIDE_FEATURES:
        total = min(total, WIDE_BINS_PER_ROW * rows)
    return round(float(np.clip(total / features, FEWEST_BINS, most)))
