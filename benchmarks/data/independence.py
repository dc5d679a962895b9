"""Decide the folds, so that a score is what new rows would give.

Rows that leak into each other share a fold, and where the future is to be predicted a fold
trains only on its past. All of it is decided on the file as read without --kind and --drop, so
that runs which differ only in their features have the same folds.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foldboard.benchmarks.data import splitting, times
from foldboard.benchmarks.data.columns import Evidence, typed_column
from foldboard.benchmarks.data.groups import (
    Entity,
    entity_numbers,
    find_entity,
    find_near_copies,
    group_numbers,
    recurs,
)
from foldboard.benchmarks.data.roles import Roles
from foldboard.benchmarks.data.splitting import Split
from foldboard.benchmarks.data.table import Table
from foldboard.benchmarks.options import FoldOptions
from foldboard.features.copies import copies, joined, surplus_rows, unlikely_repeats
from foldboard.features.errors import InputError
from foldboard.features.folds import time_folds
from foldboard.features.kinds import AnyFormat, Text
from foldboard.features.rows import EncoderName
from foldboard.features.task import Task


@dataclass(frozen=True)
class Folding:
    """The folds, and the ties between rows that led to them."""

    split: Split
    notes: list[str]
    groups: np.ndarray | None  # [rows]: entities and near-copies
    repeats: np.ndarray | None  # [rows]: equal rows, whatever their labels
    units: np.ndarray | None  # [rows]: groups and copies together
    look_alikes: np.ndarray | None  # [rows]: copies, near-copies and the automatic group
    entity: Entity | None = None  # the automatic group
    group_column: str | None = None  # the user's, or the automatic one
    clock: tuple[str, AnyFormat] | None = None  # the column of times, and how it is read

    def table(
        self,
        task: Task,
        rows: pd.DataFrame,
        encoders: Mapping[str, EncoderName],
        labels: np.ndarray,
    ) -> Table:
        """These rows, with their folds and ties."""
        split = self.split
        return Table(
            task,
            rows,
            encoders,
            labels,
            split.folds,
            split.in_time_order,
            groups=self.groups,
            repeats=self.repeats,
            times=split.times,
            purged=split.purged,
        )


@dataclass(frozen=True)
class Splitter:
    """All that the folds may depend on."""

    raw: pd.DataFrame
    evidence: Evidence
    task: Task
    labels: np.ndarray
    roles: Roles
    options: FoldOptions
    shuffle: bool
    test_column: Callable[[str], pd.Series | None]  # as written; None if there is no such column

    def fold(self) -> Folding:
        """The user's own folds, folds in time order, or else shuffled ones."""
        repeats = unlikely_repeats(self.evidence.features)
        copied = copies(repeats, self.task, self.labels)
        if self.roles.fold is not None:
            return self._by_fold_column(self.roles.fold, repeats, copied)
        if self.roles.in_file_order:
            return self._guarded(repeats, copied, np.arange(len(self.labels)))
        if (name := self.roles.time) is not None:
            format = times.for_ordering(self.evidence.formats[name])
            order = times.instants(typed_column(self.raw[name], format))
            return replace(self._guarded(repeats, copied, order), clock=(name, format))
        if self.roles.automatic_time and self.shuffle:
            return self._in_time_order_if_needed(repeats, copied)
        return self._guarded(repeats, copied, None)

    def _by_fold_column(
        self, name: str, repeats: np.ndarray | None, copied: np.ndarray | None
    ) -> Folding:
        """No guard acts, since each reads every label and a fold must not depend on its own."""
        split = splitting.own_split(self.raw[name])
        splitting.check_own_split(split, self.task, self.labels)
        groups = self._own_groups()
        notes = [] if copied is None else [_repeating(copied)]
        entity = self._entity(None)
        if entity and splitting.purge(split.folds, [self._groups_of(entity)]) is not None:
            notes.append(
                f"rows with the same {entity.name} share a label, and your folds part them; "
                f"the scores hold only for a known {entity.name}"
            )
        if repeats is not None and splitting.purge(split.folds, [repeats]) is not None:
            repeats = None  # the user's folds part equal rows, so inner splits do as they do
        return Folding(
            split, notes, groups, repeats, joined(groups, copied), copied, None, self.roles.group
        )

    def _in_time_order_if_needed(
        self, repeats: np.ndarray | None, copied: np.ndarray | None
    ) -> Folding:
        """In time order where the test table lies in the future. Else shuffled, noting drift."""
        features, note = self.evidence.features, None
        dates = [str(name) for name, dtype in features.dtypes.items() if dtype.kind == "M"]
        tested = {name: self.test_column(name) for name in dates}
        for name, later in tested.items():
            format = times.for_ordering(self.evidence.formats[name])
            if later is None:
                continue
            earlier = typed_column(self.raw[name], format)
            if not times.comes_later(earlier, typed_column(later, format)):
                continue
            order = times.instants(earlier.fillna(earlier.min()))
            reason = f"the test table's {name} follows the training table's"
            try:
                folding = self._guarded(repeats, copied, order)
            except InputError as refusal:
                note = f"{reason}, but the folds are shuffled, and may score too high. {refusal}"
                continue
            note = f"{reason}, so the folds are in time order; --time none shuffles them"
            return replace(folding, notes=[note, *folding.notes], clock=(name, format))
        if all(later is None for later in tested.values()):
            note = times.drift_note(features, self.task, self.labels)
        folding = self._guarded(repeats, copied, None)
        return replace(folding, notes=[*folding.notes, note]) if note else folding

    def _guarded(
        self, repeats: np.ndarray | None, copied: np.ndarray | None, order: np.ndarray | None
    ) -> Folding:
        """Folds that keep entities and copies from leaking; in time order if there is `order`."""
        kept = "stay in one fold" if order is None else "never train the fold that scores them"
        entity, near, notes = self._automatic_groups(copied, order, kept)
        if copied is not None:
            notes.insert(0, f"{_repeating(copied)}; copies {kept}")
        entities = self._groups_of(entity) if entity else self._own_groups()
        groups = joined(entities, near)
        units = joined(groups, copied)
        task, labels, count = self.task, self.labels, self.options.folds
        all_copies = joined(near, copied)

        # One copy across two of a few large groups would merge them. Such copies are purged.
        merges_groups = entities is not None and _merges_large_groups(entities, units, count)
        if merges_groups:
            groups, repeats, units = entities, None, entities
        if order is not None:
            split = splitting.time_split(task, labels, order, [entities, all_copies], count)
        elif self.shuffle:
            split = splitting.shuffled_split(task, labels, units, count, self.options.seed)
        else:
            split = splitting.unshuffled_split(task, labels, units, count)
        if merges_groups and order is None:
            split = replace(split, purged=splitting.purge(split.folds, [all_copies]))
        if order is not None and split.purged is not None and entities is not None:
            last = split.purged[-1].sum()
            notes.append(f"{last:,} earlier rows of the last fold's own groups do not train it")
        if len(split.names) < count:
            limit = "the groups" if order is None else "the times"
            notes.append(f"{limit} allow {len(split.names)} folds, not {count}")
        group_column = entity.name if entity else self.roles.group
        look_alikes = joined(all_copies, entities if entity else None)
        return Folding(split, notes, groups, repeats, units, look_alikes, entity, group_column)

    def _automatic_groups(
        self, copied: np.ndarray | None, order: np.ndarray | None, kept: str
    ) -> tuple[Entity | None, np.ndarray | None, list[str]]:
        """The entity and the near-copies to keep together, and notes that say so."""
        if not self.roles.automatic_group:
            return None, None, []
        entity, notes = self._entity(copied), []
        known_later = entity is not None and self._recurs(entity.name, order)
        near = None
        # A known customer's rows are alike, and the model may fairly use that.
        if not (entity and entity.looks_like_id and known_later):
            near = find_near_copies(self.evidence.features, copied, self.task, self.labels)
        if near is not None:
            count = surplus_rows(near) - (0 if copied is None else surplus_rows(copied))
            notes.append(
                f"{count:,} rows are copies or near-copies of another, with its label; they {kept} "
                "(--group none turns this off)"
            )
        if entity is None or (near is not None and not entity.looks_like_id):
            return None, near, notes  # any one column of near-copies passes for an entity
        shared = f"rows with the same {entity.name} share a label"
        if known_later:
            return None, near, [*notes, f"{shared}; later rows have the same ones, so no group"]
        return entity, near, [f"{shared}, so they {kept} (--group none turns this off)", *notes]

    def _entity(self, copied: np.ndarray | None) -> Entity | None:
        if self.roles.group is not None or not self.roles.automatic_group:
            return None
        # Copies are kept together anyway, and would make an entity of every column.
        rows = slice(None) if copied is None else ~pd.Series(copied).duplicated().to_numpy()
        features, ids = self.evidence.features, self.evidence.ids
        candidates = pd.concat([ids, features], axis="columns").iloc[rows]
        texts = {name for name, each in self.evidence.formats.items() if isinstance(each, Text)}
        return find_entity(candidates, set(ids.columns), texts, self.task, self.labels[rows])

    def _recurs(self, name: str, order: np.ndarray | None) -> bool:
        """Whether the test table, or else the latest rows, have values that were seen before."""
        column, in_test = self.raw[name], self.test_column(name)
        if in_test is not None:
            return recurs(column, in_test)
        if order is None:
            return False
        folds = time_folds(order, self.options.folds)
        return recurs(column[folds < folds.max()], column[folds == folds.max()])

    def _own_groups(self) -> np.ndarray | None:
        return None if self.roles.group is None else group_numbers(self.raw[self.roles.group])

    def _groups_of(self, entity: Entity) -> np.ndarray:
        return entity_numbers(self.raw[entity.name])


def _repeating(copied: np.ndarray) -> str:
    count = surplus_rows(copied)
    return "1 row repeats another" if count == 1 else f"{count:,} rows repeat another"


def _merges_large_groups(groups: np.ndarray, units: np.ndarray | None, folds: int) -> bool:
    """Whether joining made a unit that is larger than any group, and than a fold should be."""
    assert units is not None
    largest_unit, largest_group = int(np.bincount(units).max()), int(np.bincount(groups).max())
    return largest_unit > max(largest_group, len(units) / folds)
