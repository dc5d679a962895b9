"""The write-up's procedure, as it was published."""

from foldboard.benchmarks.analysis.preset import Preset

WRITEUP = Preset(
    name="writeup",
    shuffles_folds=False,
    standardises=True,
    settings={"mlp": {"published": True}, "two-branch": {"published": True}},
    submitted_seeds={"mlp": [0, 5, 10, 15, 20, 25, 30, 42, 50, 52], "two-branch": range(10)},
    submits_variants=False,
    ranks_seeds=True,
)
