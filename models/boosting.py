"""What the boosting libraries share: members, early stopping and the reading of settings."""

import sys
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import msgspec
import numpy as np

from foldboard.features.folds import Holdout
from foldboard.features.matrix import Matrix
from foldboard.features.task import Regression, Task
from foldboard.models.bagging import member_splits
from foldboard.models.boosting_plan import Plan, boosting_plan
from foldboard.models.contract import Files, Model, Settings
from foldboard.models.scaling import TargetScale
from foldboard.models.settings import (
    by_main_name,
    rehearse,
    require,
    require_class_weight,
    require_positive,
    require_whole,
)

REHEARSAL_ROUNDS = 2
REFIT_ROUNDS = 1.1  # times the stopped members' rounds: more rows bear a few more
MOST_SLOWDOWN = 10  # times the default rounds, for a lower learning rate
SCALE_FILE = "scale.json"

# Settings that we apply ourselves, so that they mean the same for every library.
OWN_SETTINGS = ("rounds", "early_stopping_rounds", "members", "seed", "class_weight", "objective")
LEAST = {"rounds": 1, "early_stopping_rounds": 0, "members": 1, "seed": 0}


@dataclass(frozen=True)
class Training:
    """What all members of one fit share."""

    rows: Matrix
    labels: np.ndarray  # [rows], standardised
    weights: np.ndarray | None  # [rows]
    objective: str
    plan: Plan
    settings: Settings  # the user's, for the library, by main name


class Boosted[Booster](Model):
    """The mean of a few boosters, each stopped on its own held-out training rows."""

    name: ClassVar[str]
    suffix: ClassVar[str]  # of the library's own file format
    # By task, or by a regression's loss: the library's objectives that we can read, default first.
    objectives: ClassVar[Mapping[str, tuple[str, ...]]]
    positive_objectives: ClassVar[tuple[str, ...]]  # for a target that is never below zero
    refused: ClassVar[Mapping[str, str]]  # why, by main name
    members: list[Booster]
    scale = TargetScale()

    @abstractmethod
    def main_names(self) -> dict[str, str]:
        """The main name of each of the library's settings and aliases; ours where we have one."""

    @abstractmethod
    def trainer(self, training: Training) -> Callable[[Holdout, int], tuple[Booster, int]]:
        """A function from a split and a seed to a member and its number of rounds."""

    @abstractmethod
    def margins(self, rows: Matrix) -> list[np.ndarray]:
        """Each member's standardised margins, [rows] or [rows, outputs]."""

    @abstractmethod
    def write(self, member: Booster) -> bytes: ...

    @abstractmethod
    def read(self, content: bytes) -> Booster: ...

    def plan(self, rows: Matrix) -> Plan:
        return boosting_plan(self.task, *rows.values.shape)

    def check_settings(self) -> None:
        def fit_briefly(settings: Settings, rows: Matrix, labels: np.ndarray) -> None:
            model = type(self)(self.task, settings, seed=self.seed)
            brief = {"rounds": REHEARSAL_ROUNDS, "members": 1}
            model._fit(rows, labels, model._checked_settings() | brief)
            model.predict(rows)

        self._checked_settings()
        rehearse(self.name, self.task, self.settings, fit_briefly)

    def fit(self, rows: Matrix, labels: np.ndarray) -> None:
        self._fit(rows, labels, self._checked_settings())

    def predict(self, rows: Matrix) -> np.ndarray:
        shape = (len(self.members), len(rows.values), self.task.outputs)
        margins = self.scale.restore(np.reshape(self.margins(rows), shape))
        return self.task.average(self.task.inverse_link(margins))

    def save(self) -> Files:
        files = {f"member-{i}{self.suffix}": self.write(m) for i, m in enumerate(self.members)}
        if not self.task.has_classes:
            files[SCALE_FILE] = msgspec.json.encode(self.scale)
        return files

    def load(self, files: Files) -> None:
        count = sum(name.startswith("member-") for name in files)
        self.members = [self.read(files[f"member-{i}{self.suffix}"]) for i in range(count)]
        if not self.task.has_classes:
            self.scale = msgspec.json.decode(files[SCALE_FILE], type=TargetScale)

    def _checked_settings(self) -> dict[str, Any]:
        """The user's settings by main name. Those that the library will not check are checked."""
        names = {name: name for name in OWN_SETTINGS} | self.main_names()
        given = by_main_name(self.name, self.settings, names, self.refused)
        if given.get("early_stopping_rounds", 0) is None:
            given["early_stopping_rounds"] = 0
        given = {name: value for name, value in given.items() if value is not None}  # None: unset
        for typed, value in self.settings.items():
            if value is not None and names[typed] in LEAST:
                require_whole(self.name, typed, value, least=LEAST[names[typed]])
            if value is not None and names[typed] == "learning_rate":
                require_positive(self.name, typed, value)
        require_class_weight(self.name, self.task, given.get("class_weight"))
        if "objective" in given:
            allowed = self._allowed_objectives()
            wanted = f"one of {', '.join(allowed)} for {self.task.name}"
            objective = given["objective"]
            require(self.name, "objective", objective, _kind(objective) in allowed, wanted)
        return given

    def _allowed_objectives(self) -> tuple[str, ...]:
        if self.task.has_classes:
            return self.objectives[self.task.name]
        return (
            *self.objectives["squared"],
            *self.objectives["absolute"],
            *self.positive_objectives,
        )

    def _fit(self, rows: Matrix, labels: np.ndarray, given: Settings) -> None:
        objective = given.get("objective", self.objectives[_loss(self.task)][0])
        centred = _kind(objective) not in self.positive_objectives
        self.scale = TargetScale.of(self.task, labels, centred=centred)
        plan = _overridden(self.plan(rows), given)
        weights = _row_weights(labels, given.get("class_weight"))
        passed_on = {name: value for name, value in given.items() if name not in OWN_SETTINGS}
        standardised = self.scale.standardise(labels)
        training = Training(rows, standardised, weights, objective, plan, passed_on)
        train = self.trainer(training)

        seed = self.seed + given.get("seed", 0)  # added, so that `--seeds` still gives new fits
        splits = member_splits(
            self.task,
            rows,
            labels,
            seed=seed,
            most_members=1 if self.trial else plan.members,
            bagged_rows=plan.bagged_rows,
        )
        self.members, all_rounds = [], 0
        for i, split in enumerate(splits):
            member, rounds = train(split, seed + i)
            self.members.append(member)
            all_rounds += rounds
            if all_rounds > plan.enough_rounds:
                break
        if plan.refits and not self.trial:
            rounds = round(REFIT_ROUNDS * all_rounds / len(self.members))
            train = self.trainer(replace(training, plan=replace(plan, rounds=rounds, patience=0)))
            everything = np.arange(len(labels)), splits[0][1]
            first = seed + len(self.members)
            self.members += [train(everything, first + i)[0] for i in range(plan.refits)]


def _loss(task: Task) -> str:
    return task.loss if isinstance(task, Regression) else task.name


def _kind(objective: object) -> str:
    """An objective without the parameters that CatBoost writes after it: Huber:delta=1."""
    return str(objective).partition(":")[0] if "=" in str(objective) else str(objective)


def _overridden(plan: Plan, given: Settings) -> Plan:
    """The plan with the user's rounds, patience and members. A lower rate gets more rounds."""
    slower = np.clip(plan.rate / given.get("learning_rate", plan.rate), 1, MOST_SLOWDOWN)
    plan = replace(
        plan,
        rounds=given.get("rounds", round(plan.rounds * slower)),
        patience=given.get("early_stopping_rounds", round(plan.patience * slower)),
    )
    if "members" in given:
        return replace(
            plan, members=given["members"], refits=0, bagged_rows=sys.maxsize, enough_rounds=np.inf
        )
    return plan


def _row_weights(
    labels: np.ndarray, class_weight: str | dict[int, float] | None
) -> np.ndarray | None:
    """[rows]: as scikit-learn reads `class_weight`."""
    from sklearn.utils.class_weight import compute_sample_weight

    return None if class_weight is None else compute_sample_weight(class_weight, labels)
