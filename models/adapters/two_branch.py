"""The winner's net: two groups of features that meet only near the output."""

from typing import ClassVar

import numpy as np

from foldboard.features.branches import find_blocks
from foldboard.features.matrix import LEFT, RIGHT, Matrix
from foldboard.models.bagging import LARGE_ROWS, SMALL_ROWS
from foldboard.models.contract import Description
from foldboard.models.nets.fitted import Input
from foldboard.models.nets.layers import (
    Add,
    BatchNormalisation,
    Builder,
    Concatenate,
    Dense,
    Dropout,
    Nodes,
)
from foldboard.models.nets.net import IMPORTS, LIBRARIES, Net, search_space
from foldboard.models.nets.settings import Plan

DESCRIPTION = Description(
    libraries=LIBRARIES,
    imports=IMPORTS,
    form="dense",
    uses_branches=lambda _: True,
    search_space=search_space,
)

PUBLISHED_BRANCH_L2, PUBLISHED_HEAD_L2 = 35e-6, 22e-6
PUBLISHED_DROPOUT = 0.1


class Adapter(Net):
    name = "two-branch"
    published = Plan(
        published=True,
        epochs=300,
        cycles=2,
        batch=4096,
        rate=0.01,
        end_rate=0.0002,
        schedule="cosine",
    )
    # Towers learn in fewer passes than the mlp does. Tuned on the stand-in and public tables.
    rates: ClassVar = {2000: 0.01, 3000: 0.015, 60_000: 0.015, 150_000: 0.02, 700_000: 0.04}
    decays: ClassVar = {30_000: 0.03, 150_000: 0.15, 700_000: 0.05}
    epochs: ClassVar = {30_000: 16, 150_000: 8, 700_000: 3, 2_000_000: 2}

    def design(
        self, plan: Plan, rows: Matrix, response: np.ndarray
    ) -> tuple[tuple[Input, ...], Nodes]:
        branches = tuple(Input(len(rows.branch(side)), side) for side in (LEFT, RIGHT))
        if plan.published:
            return branches, _published(plan, self.task.outputs)
        towers, bridges = [], []
        # Few rows show too few links to tell blocks from chance.
        found = find_blocks(rows, self.task, response) if len(response) >= SMALL_ROWS else [[], []]
        for branch, blocks in zip(branches, found, strict=True):
            if len(blocks) > 1:
                towers += [_block(branch, rows, features) for features in blocks]
                bridges.append(branch)
            else:
                towers.append(branch)
        large = len(response) > LARGE_ROWS
        nodes = _additive(plan, self.task.outputs, len(towers), len(bridges), large=large)
        return (*towers, *bridges), nodes


def _block(branch: Input, rows: Matrix, features: np.ndarray) -> Input:
    positions = np.flatnonzero(np.isin(branch.features(rows), features))
    return Input(len(positions), branch.branch, tuple(positions.tolist()))


def _additive(plan: Plan, outputs: int, towers: int, bridges: int, *, large: bool) -> Nodes:
    """Each block's tower adds to the margin; a small head is there for what crosses them.

    Each tower also predicts the label alone. Otherwise it would learn only from the few rows that
    the other towers get wrong.
    """
    net = Builder(inputs=towers + bridges)
    tops = [_tower(net, block, plan, large=large) for block in range(towers)]
    links = [_bridge(net, towers + branch, plan) for branch in range(bridges)]
    joined = net.add(Concatenate(), *tops, *links)
    head = net.add(Dense(plan.units(16), "silu"), joined)
    margin = net.add(Add(), net.add(Dense(outputs), joined), net.add(Dense(outputs), head))
    net.add(Concatenate(), margin, *(net.add(Dense(outputs), top) for top in tops))
    return net.nodes


def _tower(net: Builder, block: int, plan: Plan, *, large: bool) -> int:
    units = plan.units(32 if large else 64)
    x = net.add(Dense(units, "silu"), block)
    if large:
        # A smooth |x| measures spread, which SiLU needs many steps to learn. It overfits few rows.
        x = net.add(Concatenate(), x, net.add(Dense(units, "smooth_abs"), block))
    for _ in range(1 + plan.depth):
        x = net.add(Dense(units, "silu"), x)
    return x


def _bridge(net: Builder, branch: int, plan: Plan) -> int:
    """Reads both blocks of a branch: they can interact in rows too rare to show as a link."""
    x = net.add(Dense(plan.units(32), "silu"), branch)
    return net.add(Dense(plan.units(16), "silu"), x)


def _published(plan: Plan, outputs: int) -> Nodes:
    net = Builder(inputs=2)

    def mish(x: int, units: int, l2: float) -> int:
        return net.add(Dense(plan.units(units), "mish", l2), x)

    def join(*parts: int) -> int:
        dropped = net.add(Dropout(PUBLISHED_DROPOUT), net.add(Concatenate(), *parts))
        return net.add(BatchNormalisation(), dropped)

    def branch(features: int) -> int:
        first = mish(features, 64, PUBLISHED_BRANCH_L2)
        second = mish(first, 64, PUBLISHED_BRANCH_L2)
        return mish(join(first, second), 64, PUBLISHED_BRANCH_L2)

    x = join(branch(0), branch(1))
    for units in (*[64] * (2 + plan.depth), 32):
        x = mish(x, units, PUBLISHED_HEAD_L2)
    net.add(Dense(outputs), x)
    return net.nodes
