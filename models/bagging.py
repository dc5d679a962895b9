"""Models that average a few members, each stopped on its own held-out training rows."""

from abc import abstractmethod
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from foldboard.features.folds import inner_splits
from foldboard.features.matrix import Matrix
from foldboard.models.contract import Model, sigmoid

Member = TypeVar("Member")
LARGE_ROWS = 60_000
STOPPING_ROWS = 12_000  # the most that a large table gives up


def by_size(rows: int, settings: dict[int, float]) -> float:
    """A setting for this many rows, between those given for other sizes."""
    return float(np.interp(np.log(rows), np.log(list(settings)), list(settings.values())))


class Bagged(Model, Generic[Member]):
    suffix: str  # of the library's own file format
    most_members = 5
    bagged_rows = 120_000  # at most, members times rows
    members: list[Member]

    @abstractmethod
    def logits(self, member: Member, rows: Matrix) -> np.ndarray: ...

    @abstractmethod
    def write(self, member: Member, file: Path) -> None: ...

    @abstractmethod
    def read(self, file: Path) -> Member: ...

    def splits(self, rows: Matrix, labels: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Small tables can afford several members and need them; large ones get one."""
        parts = 5 if len(labels) < 2000 else max(10, len(labels) // STOPPING_ROWS)
        affordable = self.bagged_rows / max(len(labels), rows.values.size / 150)
        count = int(np.clip(affordable, 1, min(parts, self.most_members)))
        known = len(labels) - rows.guessed
        splits = inner_splits(labels[:known], rows.groups, count=count, parts=parts, seed=self.seed)
        return [(np.append(fit, np.arange(known, len(labels))), stop) for fit, stop in splits]

    def predict(self, rows: Matrix) -> np.ndarray:
        return np.mean([sigmoid(self.logits(member, rows)) for member in self.members], axis=0)

    def save(self, folder: Path) -> None:
        for i, member in enumerate(self.members):
            self.write(member, folder / f"member-{i}{self.suffix}")

    def load(self, folder: Path) -> None:
        self.members = [self.read(file) for file in sorted(folder.glob(f"member-*{self.suffix}"))]
