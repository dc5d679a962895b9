"""The Python interface, which the commands are thin layers over."""

import inspect
import textwrap
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec.structs import asdict, replace

from foldboard.benchmarks import submitting
from foldboard.benchmarks.analysis import ablation, changes, discovered, leaderboard, segments
from foldboard.benchmarks.analysis.changes import EarlierRun
from foldboard.benchmarks.analysis.entries import RESERVED, Entry, board_entries
from foldboard.benchmarks.analysis.experiment import Row
from foldboard.benchmarks.analysis.out_of_fold import out_of_fold
from foldboard.benchmarks.analysis.submission import SubmissionFailed
from foldboard.benchmarks.data.outside import read_predictions
from foldboard.benchmarks.options import GROUPS, Options
from foldboard.benchmarks.records import (
    Ablation,
    Findings,
    Heading,
    Leaderboard,
    Rules,
    RunRecords,
)
from foldboard.benchmarks.reports import page
from foldboard.benchmarks.reports.recommendation import recommend
from foldboard.benchmarks.result import Result
from foldboard.benchmarks.saved import results
from foldboard.benchmarks.session import Session, open_session
from foldboard.benchmarks.writeup import claims
from foldboard.features.errors import InputError

LAST_RUN = "the last run"


def run(options: Options) -> Result:
    """Score models on shared folds. Raises `InputError` before any training on bad input."""
    entries = board_entries(options)
    submitting.check_name(options, entries)
    with_test = bool(options.submit) or any(entry.variant == "pseudo" for entry in entries)
    with open_session(options, entries, with_test=with_test, writes=_writes(options)) as session:
        experiment, dataset = session.experiment, session.prepared.dataset
        layout = submitting.plan_layout(session, options) if options.submit else None
        earlier = _earlier_run(session, options.against)
        outside: dict[str, np.ndarray] = {}
        if options.predictions is not None:
            taken = RESERVED | {entry.name for entry in entries}
            outside = read_predictions(options.predictions, dataset, taken)
        experiment.check_settings(entries)

        rows = leaderboard.build(experiment, entries, outside, options)
        board = _board(session, rows, earlier, options)
        records = _with_analyses(session, board, rows, options)
        problems = _problems(records)
        submitted = None
        if layout and not experiment.interrupted:
            try:
                submitted = submitting.submit(session, options, layout, rows, board.recommendation)
            except SubmissionFailed as failure:
                problems.append(f"No submission: {failure}.")
                session.note(problems[-1])
        experiment.runner.close()

        board.jobs_trained = experiment.runner.trained
        predictions = out_of_fold(dataset, rows)
        if not experiment.interrupted:  # a stopped run leaves the last complete results in place
            _write(session, records, predictions, submitted is not None)
            experiment.runner.store.prune()
        if (index := session.sources.train.index) is not None:
            predictions = predictions.set_axis(index[dataset.source_rows])
        return Result(
            session.folder.path, records, predictions, submitted, problems, experiment.interrupted
        )


def check_findings(options: Options) -> Findings:
    """Test the write-up's findings; writes findings.json, and a report that includes it."""
    writes = [results.file_name(Findings), results.REPORT]
    with open_session(options, [], with_test=True, writes=writes) as session:
        findings = claims.check_findings(session.experiment, session.heading)
        if session.experiment.interrupted:
            raise KeyboardInterrupt
        results.write_record(session.folder, findings)
        records, oof = RunRecords(findings=findings), None
        if board := _kept(session, Leaderboard):
            records.leaderboard, records.rules = board, _kept(session, Rules)
            records.ablation = _kept(session, Ablation) if "ablation" in board.files else None
            with suppress(InputError):  # the page can do without the predictions
                oof = results.read_out_of_fold(session.folder.path)
        _write_report(session, records, oof)
        return findings


def _taking[**Arguments](options: Callable[Arguments, Options]) -> Callable[Arguments, Result]:
    """Gives `compare` the typed signature and the help of `Options`, without writing them twice."""

    def compare(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        """Score models on shared folds of a table, and say which is really better.

        Each option is the command's of the same name; docs/commands.md says more. Bad input
        raises `InputError` before any training.
        """
        result = run(options(*args, **kwargs))
        if result.interrupted:
            print(result)
            raise KeyboardInterrupt
        return result

    described = [f"{f.name}: {f.metadata['flag'].help}" for group in GROUPS for f in fields(group)]
    arguments = textwrap.indent("\n".join(described), "    ")
    compare.__doc__ = f"{inspect.getdoc(compare)}\n\nArgs:\n{arguments}"
    compare.__signature__ = inspect.signature(options).replace(return_annotation=Result)  # type: ignore[attr-defined]
    return compare


compare = _taking(Options)


def _writes(options: Options) -> list[str]:
    names = [results.file_name(Leaderboard), results.file_name(Rules)]
    names += [results.OUT_OF_FOLD, results.REPORT]
    names += [results.file_name(Ablation)] if options.ablate else []
    return names + ([results.SUBMISSION, results.SAVED] if options.submit else [])


def _earlier_run(session: Session, against: str | Path | None) -> EarlierRun | None:
    """The run to compare with: the one that was named, or else this folder's last."""
    dataset, path = session.prepared.dataset, session.folder.path
    if against is not None:
        return EarlierRun.read(Path(against).expanduser(), dataset)
    if not (path / results.file_name(Leaderboard)).exists():
        return None
    try:
        return EarlierRun.read(path, dataset)
    except InputError as reason:
        session.note(str(reason))
        return None


def _board(
    session: Session, rows: Sequence[Row], earlier: EarlierRun | None, options: Options
) -> Leaderboard:
    scorer, heading = session.experiment.scorer, session.heading
    records, comparisons = leaderboard.standings(rows, scorer)
    board = Leaderboard(**asdict(heading), rows=records, comparisons=comparisons)
    board.recommendation = recommend(
        records,
        heading.metric_title,
        heading.higher_is_better,
        vs_chance=leaderboard.against_chance(rows, scorer),
    )
    if earlier and (options.against or not changes.is_repeat(rows, earlier)):
        board.changes = changes.changes(rows, earlier, scorer, str(options.against or LAST_RUN))
    if (column := session.prepared.dataset.segments) is not None:
        board.by = segments.segments(str(column.name), column, rows, scorer)
    return board


def _with_analyses(
    session: Session, board: Leaderboard, rows: Sequence[Row], options: Options
) -> RunRecords:
    experiment, records = session.experiment, RunRecords(leaderboard=board)
    trained: list[Entry] = [row.entry for row in rows if row.entry and row.score]
    if any(experiment.discovers(entry.model) for entry in trained):
        records.rules = discovered.gather(experiment, session.heading)
    if options.ablate and not experiment.interrupted:
        records.ablation = ablation.ablate(
            experiment,
            [entry for entry in trained if entry.variant is None],
            [rule.family for rule in records.rules.summary] if records.rules else [],
            session.heading,
            every_column=options.ablate == "all",
        )
    board.files = [name for name, record in asdict(records).items() if record]
    return records


def _problems(records: RunRecords) -> list[str]:
    rows = records.leaderboard.rows if records.leaderboard else []
    ablated = records.ablation.rows if records.ablation else []
    problems = [f"{row.name}: {row.reason}" for row in rows if row.status == "failed"]
    return problems + sorted({f"ablation: {r.reason}" for r in ablated if r.verdict == "failed"})


def _write(session: Session, records: RunRecords, oof: pd.DataFrame, submitted: bool) -> None:
    folder = session.folder
    folder.write(results.OUT_OF_FOLD, oof.to_parquet(index=False, use_dictionary=False))
    for record in filter(None, asdict(records).values()):
        results.write_record(folder, record)
    _write_report(session, replace(records, findings=_kept(session, Findings)), oof)
    written = {
        results.file_name(Rules): records.rules,
        results.file_name(Ablation): records.ablation,
        results.SUBMISSION: submitted,
    }
    if old := [name for name in written if not written[name] and (folder.path / name).exists()]:
        session.note(f"From an earlier run, and left as they were: {', '.join(old)}.")
    session.note(f"Results are in {folder.path}; open report.html there.")


def _write_report(session: Session, records: RunRecords, oof: pd.DataFrame | None) -> None:
    session.folder.write(results.REPORT, page.render(records, oof).encode())


def _kept[Record: Heading](session: Session, kind: type[Record]) -> Record | None:
    """The folder's result file of this kind, if an earlier command wrote it with this setup."""
    record = results.find_record(session.folder.path, kind)
    return record if record and record.setup == session.heading.setup else None
