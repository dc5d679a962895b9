"""The Python interface, which the commands are thin layers over."""

import inspect
import io
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ParamSpec

import numpy as np
import pandas as pd

from benchmarks.analysis import ablation, claims, discovered, leaderboard, submission
from benchmarks.analysis.experiment import Row
from benchmarks.data.dataset import Dataset, assign_roles
from benchmarks.data.outside import read_predictions
from benchmarks.data.sources import Source, locate
from benchmarks.engine.folder import RunFolder
from benchmarks.engine.jobs import Table
from benchmarks.engine.pool import local_pool
from benchmarks.engine.specs import RESERVED, Entrant, parse_models
from benchmarks.options import Options
from benchmarks.reports import page, tables
from benchmarks.session import describe, session
from features.errors import InputError


@dataclass(frozen=True, repr=False)
class Result:
    folder: Path
    files: dict[str, dict[str, Any]]  # the JSON files that this run wrote, by stem
    predictions: pd.DataFrame  # as oof.parquet
    submission: pd.DataFrame | None
    problems: list[str]  # what was asked for and failed
    interrupted: bool

    @property
    def leaderboard(self) -> pd.DataFrame:
        """A row a model, best first; `delta` and `verdict` are against the best."""
        keys = ["name", "status", "auc", "ci_low", "ci_high", "seconds", "fold_aucs", "reason"]
        rows = [
            {key: row[key] for key in keys}
            | {k: (row["vs_best"] or {}).get(k) for k in ("delta", "verdict")}
            for row in self.files["leaderboard"]["rows"]
        ]
        return pd.DataFrame(rows)

    @property
    def comparisons(self) -> pd.DataFrame:
        """Every pair of rows: `name`'s AUC minus that of `against`."""
        return pd.DataFrame(self.files["leaderboard"]["comparisons"])

    @property
    def ablation(self) -> pd.DataFrame:
        return pd.DataFrame(self.files.get("ablation", {}).get("rows"))

    @property
    def rules(self) -> pd.DataFrame:
        return pd.DataFrame(self.files.get("rules", {}).get("rules"))

    def __repr__(self) -> str:
        return tables.as_text(tables.of_run(self.files))

    def _repr_html_(self) -> str:
        return page.as_html(tables.of_run(self.files))


def run(options: Options) -> Result:
    """Score models on shared folds. Raises `InputError` before any training on bad input."""
    start = time.perf_counter()
    entrants = leaderboard.with_students(parse_models(options.models), options)
    names = {entrant.name for entrant in entrants}
    _check_submitted_name(options, entrants)
    sources = locate(options)
    roles = assign_roles(sources, options)
    with_test = bool(options.submit) or any(entrant.pseudo for entrant in entrants)
    writes = ["leaderboard.json", "oof.parquet", "report.html", "rules.json"]
    writes += ["ablation.json"] * options.ablate + ["submission.csv", "saved"] * bool(
        options.submit
    )

    with session(sources, roles, options, with_test=with_test, writes=writes) as (
        experiment,
        folder,
        messages,
    ):
        dataset = experiment.dataset
        if options.submit:
            submission.check_submittable(dataset.schema, labels=options.labels)
        outside = (
            {}
            if options.predictions is None
            else read_predictions(options.predictions, dataset, names | RESERVED)
        )

        rows = leaderboard.build(experiment, entrants, outside)
        problems = [f"{row.name}: {row.reason}" for row in rows if row.status == "failed"]
        heading = describe(experiment)
        pairs = leaderboard.comparisons(rows, experiment.scorer)
        files: dict[str, dict[str, Any]] = {
            "leaderboard": {"rows": leaderboard.as_records(rows, pairs), "comparisons": pairs}
        }
        trained = [row.entrant for row in rows if row.entrant]
        if any(experiment.discovers(entrant.model) for entrant in trained):
            files["rules"] = discovered.gather(experiment)
        if options.ablate and not experiment.runner.interrupted:
            families = [rule["family"] for rule in files.get("rules", {}).get("summary", [])]
            files["ablation"] = ablation.ablate(
                experiment, [e for e in trained if not e.pseudo], families
            )
            problems += [
                f"ablation: {r['reason']}" for r in files["ablation"]["rows"] if "reason" in r
            ][:1]

        submitted = None
        if options.submit and not experiment.runner.interrupted:
            try:
                saved, submitted = submission.submit(experiment, rows, folder)
                what = (
                    "and wrote submission.csv"
                    if submitted is not None
                    else "(there is no test table to score)"
                )
                messages.note(f"Refitted {saved.name} on all rows, saved it {what}.")
            except submission.SubmissionFailed as failure:
                problems.append(f"no submission: {failure}")
                messages.note(f"No submission: {failure}.")
        experiment.runner.close()

        predictions = _out_of_fold(dataset, rows)
        files = {name: heading | content for name, content in files.items()}
        files["leaderboard"] |= {
            "files": list(files),
            "jobs_trained": experiment.runner.trained,
            "wall_seconds": time.perf_counter() - start,
        }
        # A stopped run shows what it has, and leaves the last complete results in place.
        if not experiment.runner.interrupted:
            _write(folder, files, predictions)
            fresh = {"rules.json": "rules" in files, "ablation.json": "ablation" in files}
            fresh["submission.csv"] = submitted is not None
            if old := [n for n, new in fresh.items() if not new and (folder.path / n).exists()]:
                messages.note(f"From an earlier run, and left as they were: {', '.join(old)}.")
            messages.note(f"Results are in {folder.path}; open report.html there.")
        return Result(
            folder.path, files, predictions, submitted, problems, experiment.runner.interrupted
        )


def check_findings(options: Options) -> dict[str, Any]:
    """The content of findings.json, written beside a report that includes it."""
    sources = locate(options)
    roles = assign_roles(sources, options)
    writes = ["findings.json", "report.html"]
    with session(sources, roles, options, with_test=True, writes=writes) as (experiment, folder, _):
        findings: dict[str, Any] = describe(experiment) | {
            "margin": claims.MARGIN,
            "findings": claims.check_findings(experiment),
        }
        if experiment.runner.interrupted:
            raise KeyboardInterrupt
        folder.write_json("findings.json", findings)
        page.write_report(folder, findings["setup"])
        return findings


def predict(
    run_folder: str | Path, rows: pd.DataFrame | str | Path, *, labels: bool | None = None
) -> pd.DataFrame:
    """Score new rows with the models that `submit` saved; returns the submission's columns."""
    folder = RunFolder(Path(run_folder).expanduser())
    saved = submission.SavedRow.open(folder)
    source = Source.of(rows)
    test, ids = saved.schema.read(source.read(), source.label)
    jobs = saved.jobs(folder)
    table = Table(test.iloc[:0], np.empty(0), np.empty(0), test=test)
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(local_pool(table, Path(scratch), Path(scratch, "log"), None, None)) as pool,
    ):
        results = [future.result() for future in [pool.submit(job, []) for job in jobs]]
    try:
        return saved.table(results, ids, labels=saved.labels if labels is None else labels)
    except submission.SubmissionFailed as failure:
        raise InputError(f"The saved model could not score these rows: {failure}") from failure


Arguments = ParamSpec("Arguments")


def _taking(options: Callable[Arguments, Options]) -> Callable[Arguments, Result]:
    """Gives `compare` the typed signature of `Options`, without writing it twice."""

    def compare(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        """Which model is better on this table? Takes the options of the `foldboard` command."""
        result = run(options(*args, **kwargs))
        if result.interrupted:
            print(result)
            raise KeyboardInterrupt
        return result

    compare.__signature__ = inspect.signature(options).replace(return_annotation=Result)  # type: ignore[attr-defined]
    return compare


compare = _taking(Options)


def _check_submitted_name(options: Options, entrants: list[Entrant]) -> None:
    names = [entrant.name for entrant in entrants]
    if options.wants("ensemble") and len({name.removesuffix("+pseudo") for name in names}) > 1:
        names += ["ensemble", "rank-average"]
    if isinstance(options.submit, str) and options.submit not in names:
        raise InputError(
            f"--submit takes a row of this run ({', '.join(names)}), not {options.submit!r}."
        )


def _out_of_fold(dataset: Dataset, rows: list[Row]) -> pd.DataFrame:
    table = dataset.table
    folds = pd.Series(table.folds, dtype="Int64" if table.in_time_order else "int64").where(
        table.folds >= 0
    )
    frame = pd.DataFrame({"fold": folds, "target": table.labels.astype(np.int64)})
    frame = frame.assign(**{row.name: row.predictions if row.score else np.nan for row in rows})
    if (ids := dataset.ids) is not None:
        if ids.dtype == "str" and ids.str.fullmatch(r"0|[1-9]\d{0,17}").all() and ids.notna().all():
            ids = ids.astype("int64[pyarrow]").astype(
                "int64"
            )  # nothing is lost, and it joins to the user's table
        name = str(dataset.schema.id)
        frame.insert(2, f"{name} (id)" if name in frame.columns else name, ids)
    return frame


def _write(folder: RunFolder, files: dict[str, dict[str, Any]], predictions: pd.DataFrame) -> None:
    parquet = io.BytesIO()
    predictions.to_parquet(parquet, index=False, use_dictionary=False)
    folder.write("oof.parquet", parquet.getvalue())
    for name, content in files.items():
        folder.write_json(f"{name}.json", content)
    page.write_report(folder, files["leaderboard"]["setup"])
