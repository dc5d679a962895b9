"""What is predicted."""

import msgspec

from foldboard.features.task import Task


class Target(msgspec.Struct, frozen=True):
    """The column to predict, and what its labels mean. It is saved with a model."""

    name: str
    task: Task
    classes: list[str]  # the user's spellings, by class number; binary: [negative, positive]
    pooled: bool = False  # a binary class stands for several labels, so labels cannot be submitted
    positive_guessed: bool = False  # the AUC is the same either way, but a submission is not
