"""The winner's net: two groups of features that meet only near the output."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from foldboard.features.branches import find_blocks
from foldboard.features.matrix import LEFT, RIGHT, Matrix
from foldboard.models.bagging import LARGE_ROWS
from foldboard.models.contract import Description
from foldboard.models.nets.net import IMPORTS, LIBRARIES, Net, Shape, search_space
from foldboard.models.nets.settings import Plan

DESCRIPTION = Description(
    libraries=LIBRARIES,
    imports=IMPORTS,
    form="dense",
    uses_branches=lambda _: True,
    search_space=search_space,
)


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
    rates: ClassVar = {30_000: 0.01, 150_000: 0.02, 700_000: 0.04}
    decays: ClassVar = {30_000: 0.03, 150_000: 0.15, 700_000: 0.05}
    epochs: ClassVar = {30_000: 16, 150_000: 8, 700_000: 3, 2_000_000: 2}

    def branches(self, rows: Matrix) -> list[np.ndarray]:
        return [rows.branch(LEFT), rows.branch(RIGHT)]

    def fitted_shape(self, shape: Shape, rows: Matrix, labels: np.ndarray) -> Shape:
        if shape.published:
            return shape
        found = find_blocks(rows, self.task, labels)
        masks = [
            np.pad(np.isin(branch, block), (0, width - len(branch)))
            for branch, width, blocks in zip(self.branches(rows), shape.inputs, found, strict=True)
            for block in blocks
        ]
        large = len(labels) > LARGE_ROWS
        return replace(shape, large=large, blocks=tuple(map(len, found)), masks=tuple(masks))

    @staticmethod
    def build(shape: Shape, seed: int) -> Any:
        from foldboard.models.nets.towers import two_branch_net

        return two_branch_net(shape, seed)
