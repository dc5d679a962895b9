"""The Python interface, which the commands are thin layers over."""

import inspect
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, ParamSpec

import numpy as np
import pandas as pd

from foldboard.benchmarks.analysis import ablation, claims, discovered, leaderboard, submission
from foldboard.benchmarks.analysis.experiment import Experiment, Row
from foldboard.benchmarks.data.outside import read_predictions
from foldboard.benchmarks.data.sources import Source
from foldboard.benchmarks.engine.folder import RunFolder
from foldboard.benchmarks.engine.jobs import Table
from foldboard.benchmarks.engine.pool import local_pool
from foldboard.benchmarks.engine.specs import RESERVED, Entrant, parse_models
from foldboard.benchmarks.options import Options
from foldboard.benchmarks.reports import page
from foldboard.benchmarks.result import Result
from foldboard.benchmarks.session import Session, describe, open_session
from foldboard.features.errors import InputError


def run(options: Options) -> Result:
    """Score models on shared folds. Raises `InputError` before any training on bad input."""
    entrants = leaderboard.with_students(parse_models(options.models), options)
    _check_submitted_name(options, entrants)
    with_test = bool(options.submit) or any(entrant.pseudo for entrant in entrants)
    writes = ["leaderboard.json", "oof.parquet", "report.html", "rules.json"]
    writes += ["ablation.json"] if options.ablate else []
    writes += ["submission.csv", "saved"] if options.submit else []

    with open_session(options, with_test=with_test, writes=writes) as session:
        experiment, runner = session.experiment, session.experiment.runner
        if options.submit:
            submission.check_submittable(experiment.dataset.schema, labels=options.labels)
        outside = {}
        if options.predictions is not None:
            taken = RESERVED | {entrant.name for entrant in entrants}
            outside = read_predictions(options.predictions, experiment.dataset, taken)

        rows = leaderboard.build(experiment, entrants, outside)
        files = _analyses(experiment, rows)
        problems = [f"{row.name}: {row.reason}" for row in rows if row.status == "failed"]
        ablated = files.get("ablation", {}).get("rows", [])
        problems += {f"ablation: {row['reason']}" for row in ablated if "reason" in row}
        submitted = None
        if options.submit and not runner.interrupted:
            try:
                submitted = submission.submit(experiment, rows, session.folder, session.note)
            except submission.SubmissionFailed as failure:
                problems.append(f"No submission: {failure}.")
                session.note(problems[-1])
        runner.close()

        predictions = leaderboard.out_of_fold(experiment.dataset, rows)
        files["leaderboard"] |= {"files": list(files), "jobs_trained": runner.trained}
        result = Result(
            session.folder.path, files, predictions, submitted, problems, runner.interrupted
        )
        if not runner.interrupted:  # a stopped run leaves the last complete results in place
            _write(session, result)
        return result


def _analyses(experiment: Experiment, rows: list[Row]) -> dict[str, dict[str, Any]]:
    """The content of each JSON file."""
    pairs = leaderboard.comparisons(rows, experiment.scorer)
    files: dict[str, dict[str, Any]] = {}
    files["leaderboard"] = {"rows": leaderboard.as_records(rows, pairs), "comparisons": pairs}
    trained = [row.entrant for row in rows if row.entrant]
    if any(experiment.discovers(entrant.model) for entrant in trained):
        files["rules"] = discovered.gather(experiment)
    if experiment.options.ablate and not experiment.runner.interrupted:
        families = [rule["family"] for rule in files.get("rules", {}).get("summary", [])]
        plain = [entrant for entrant in trained if not entrant.pseudo]
        files["ablation"] = ablation.ablate(experiment, plain, families)
    heading = describe(experiment)
    return {name: heading | content for name, content in files.items()}


def _write(session: Session, result: Result) -> None:
    folder = session.folder
    folder.write("oof.parquet", result.predictions.to_parquet(index=False, use_dictionary=False))
    for name, content in result.files.items():
        folder.write_json(f"{name}.json", content)
    page.write_report(folder, result.files["leaderboard"]["setup"])
    unwritten = [f"{name}.json" for name in ("rules", "ablation") if name not in result.files]
    unwritten += ["submission.csv"] if result.submission is None else []
    if old := [name for name in unwritten if (folder.path / name).exists()]:
        session.note(f"From an earlier run, and left as they were: {', '.join(old)}.")
    session.note(f"Results are in {folder.path}; open report.html there.")


def check_findings(options: Options) -> dict[str, Any]:
    """The content of findings.json, written beside a report that includes it."""
    with open_session(options, with_test=True, writes=["findings.json", "report.html"]) as session:
        findings = describe(session.experiment)
        findings |= {"margin": claims.MARGIN, "findings": claims.check_findings(session.experiment)}
        if session.experiment.runner.interrupted:
            raise KeyboardInterrupt
        session.folder.write_json("findings.json", findings)
        page.write_report(session.folder, findings["setup"])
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
