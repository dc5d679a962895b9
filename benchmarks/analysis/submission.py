"""Refit a leaderboard row on all rows, save it, and score new rows from what was saved."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldboard.benchmarks.scoring import blending
from foldboard.benchmarks.analysis.experiment import Arm, Experiment, Row
from foldboard.benchmarks.data.schema import ROW_NUMBER, Schema
from foldboard.benchmarks.engine.folder import RunFolder
from foldboard.benchmarks.engine.jobs import Failure, Outcome, Score
from foldboard.benchmarks.engine.specs import ModelSpec
from foldboard.benchmarks.engine.store import digest, versions
from foldboard.features.errors import InputError
from foldboard.features.kinds import AS_TYPED
from foldboard.models.contract import Preset

MANIFEST = "saved/manifest.json"
MANIFEST_FORMAT = 2
PUBLISHED_SEEDS = {"mlp": [0, 5, 10, 15, 20, 25, 30, 42, 50, 52], "two-branch": list(range(10))}
FINAL_SEEDS = 3
LEAST_WEIGHT = 0.01  # a member with less is not worth its training time


class SubmissionFailed(Exception):
    pass


@dataclass(frozen=True)
class Member:
    name: str
    weight: float
    model: ModelSpec
    fits: list[dict[str, Any]]  # one a seed: seed, folder, and its files' checksums


@dataclass(frozen=True)
class SavedRow:
    name: str
    preset: Preset
    scale: blending.Scale  # on which members are averaged
    schema: Schema
    members: list[Member]
    labels: bool

    @classmethod
    def open(cls, folder: RunFolder) -> "SavedRow":
        saved = folder.read_json(MANIFEST)
        if saved is None:
            raise InputError(f"{folder.path} has no saved model. Run with --submit first.")
        if saved.get("format") == 1:
            _migrate_format_1(saved)
        if saved.get("format") != MANIFEST_FORMAT:
            raise InputError(f"{folder.path} has format {saved.get('format')}; upgrade foldboard.")
        members = [
            Member(**m | {"model": ModelSpec.from_dict(m["model"])}) for m in saved["members"]
        ]
        schema = Schema.from_dict(saved["schema"])
        return cls(saved["name"], saved["preset"], saved["scale"], schema, members, saved["labels"])

    def jobs(self, folder: RunFolder) -> list[Score]:
        def read(path: str, checksum: str) -> bytes:
            file = folder.path / path
            if not file.is_file() or digest([content := file.read_bytes()]) != checksum:
                raise InputError(f"{file} is missing or damaged. Run with --submit again.")
            return content

        return [
            Score(
                m.model,
                self.preset,
                None,
                {n: read(f"{fit['folder']}/{n}", c) for n, c in fit["files"].items()},
            )
            for m in self.members
            for fit in m.fits
        ]

    def table(
        self, results: list[Outcome | Failure], ids: pd.Series, *, labels: bool
    ) -> pd.DataFrame:
        """The submission, from the outcomes of `jobs`."""
        outcomes = iter(_succeeded(results))
        seeds = [np.array([next(outcomes).predictions for _ in m.fits]) for m in self.members]
        # Ranks say nothing about which side of one half a row is on.
        seed_scale: blending.Scale = (
            "rank"
            if self.preset == "writeup" and self.scale != "logit" and not labels
            else "probability"
        )
        members = np.array([blending.blend(each, np.ones(len(each)), seed_scale) for each in seeds])
        scale = "probability" if labels and self.scale == "rank" else self.scale
        values = blending.blend(members, np.array([m.weight for m in self.members]), scale)
        if labels:
            check_labels(self.schema)
            values = np.where(
                values > 0.5, self.schema.labels.positive, str(self.schema.labels.negative)
            )
        return pd.DataFrame({0: ids.to_numpy(), 1: values}).set_axis(
            self.schema.header, axis="columns"
        )


def _migrate_format_1(saved: dict[str, Any]) -> None:
    for kinds in (saved["schema"]["kinds"], saved["schema"]["added"]):
        kinds |= {name: AS_TYPED for name, kind in kinds.items() if kind == "category"}
    saved["format"] = 2


def check_labels(schema: Schema) -> None:
    if schema.labels.negative is None:
        raise InputError("--labels needs a target with two labels; this one has more.")


def check_submittable(schema: Schema, *, labels: bool) -> None:
    if schema.labels.guessed:
        raise InputError(
            f"--submit needs --positive {schema.labels.positive!r} or {schema.labels.negative!r}: "
            "an inverted submission would look just as good on this leaderboard."
        )
    if len(schema.header) != 2:
        raise InputError("The sample submission must have two columns: an id and the prediction.")
    if schema.id is None and schema.header[0] != ROW_NUMBER:
        raise InputError(
            f"No column holds the sample submission's {schema.header[0]!r}. Pass --id."
        )
    if labels:
        check_labels(schema)


def as_csv(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False, lineterminator="\n").encode()


def submit(
    experiment: Experiment, rows: list[Row], folder: RunFolder, note: Callable[[str], None]
) -> pd.DataFrame | None:
    options, dataset = experiment.options, experiment.dataset
    row = _chosen(rows, options.submit, options.preset)
    chosen = _members(experiment, row, rows)
    fits = [
        [
            experiment.fit(Arm(m.entrant), None, seed, keep=True)
            for seed in _seeds(experiment, m.entrant.model)
        ]
        for m, _ in chosen
        if m.entrant
    ]
    flat = [fit for member in fits for fit in member]
    scores = [Score(fit.model, fit.preset, fit) for fit in flat if dataset.test_ids is not None]
    results = experiment.runner.run([*flat, *scores])

    outcomes, members = iter(_succeeded(results)), []
    for (member, weight), jobs in zip(chosen, fits, strict=True):
        records = [_write_fit(folder, job.seed, next(outcomes).files) for job in jobs]
        members.append(Member(member.name, weight, jobs[0].model, records))
    scales: dict[str, blending.Scale] = {"ensemble": "logit", "rank-average": "rank"}
    saved = SavedRow(
        row.name,
        options.preset,
        scales.get(row.name, "probability"),
        dataset.schema,
        members,
        options.labels,
    )
    earlier = _saved_files(folder)
    folder.write_json(MANIFEST, asdict(saved) | {"format": MANIFEST_FORMAT, "versions": versions()})
    for name in earlier - _saved_files(folder):
        with suppress(OSError):
            (folder.path / name).unlink()
            (folder.path / name).parent.rmdir()
    note(f"Refitted {row.name} on all rows, and saved it in {folder.path / 'saved'}.")
    if dataset.test_ids is None:
        note("There is no test table (see --test), so there is no submission.csv.")
        return None
    table = saved.table(results[len(flat) :], dataset.test_ids, labels=options.labels)
    folder.write("submission.csv", as_csv(table))
    return table


def _chosen(rows: list[Row], wanted: str | bool, preset: Preset) -> Row:
    if isinstance(wanted, str):
        candidates = [row for row in rows if row.name == wanted]
    elif preset == "writeup":  # its procedure has no variants
        candidates = [row for row in rows if row.entrant and not row.entrant.pseudo]
    else:
        candidates = [row for row in rows if row.entrant or "weights" in row.details]
    if not candidates or not candidates[0].score:
        raise SubmissionFailed(
            f"{wanted if isinstance(wanted, str) else 'the best row'} has no score"
        )
    return candidates[0]


def _members(experiment: Experiment, row: Row, rows: list[Row]) -> list[tuple[Row, float]]:
    """Predictions made elsewhere cannot be refitted, so a submitted ensemble goes without."""
    members = [m for m in rows if m.entrant and m.name in row.details.get("weights", [row.name])]
    if not members:
        raise SubmissionFailed(f"{row.name} was not trained here, so it cannot be refitted")
    weights = np.full(len(members), 1 / len(members))
    if row.name == "ensemble":
        scored = experiment.scorer.scored
        predictions = np.array([member.predictions[scored] for member in members])
        weights = blending.fit_weights(predictions, experiment.scorer.labels[scored])
    return [
        (m, float(w))
        for m, w in zip(members, weights, strict=True)
        if w >= min(LEAST_WEIGHT, weights.max())
    ]


def _seeds(experiment: Experiment, model: ModelSpec) -> list[int]:
    options = experiment.options
    offsets = list(range(max(FINAL_SEEDS, options.seeds)))
    if options.preset == "writeup":
        offsets = PUBLISHED_SEEDS.get(model.adapter, offsets)
    return [options.seed + offset for offset in offsets]


def _write_fit(folder: RunFolder, seed: int, files: dict[str, bytes]) -> dict[str, Any]:
    """Named by content, so that the last saved model stays whole until the manifest changes."""
    place = f"saved/{digest(files.values())[:12]}"
    for name, content in files.items():
        folder.write(f"{place}/{name}", content)
    return {
        "seed": seed,
        "folder": place,
        "files": {name: digest([content]) for name, content in files.items()},
    }


def _saved_files(folder: RunFolder) -> set[str]:
    members = (folder.read_json(MANIFEST) or {}).get("members", [])
    names = {
        f"{fit['folder']}/{name}" for m in members for fit in m["fits"] for name in fit["files"]
    }
    return {name for name in names if name.startswith("saved/") and ".." not in name}


def _succeeded(results: list[Outcome | Failure]) -> list[Outcome]:
    for result in results:
        if isinstance(result, Failure):
            raise SubmissionFailed(result.reason)
    return [result for result in results if isinstance(result, Outcome)]
