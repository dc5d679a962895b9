"""--submit: check that it can be done, then refit a row, save it and write submission.csv."""

from collections.abc import Sequence

import pandas as pd
from msgspec.structs import replace

from foldboard.benchmarks.analysis import submission
from foldboard.benchmarks.analysis.entries import ENSEMBLE, RANK_AVERAGE, RECOMMENDED, Entry
from foldboard.benchmarks.analysis.experiment import Row
from foldboard.benchmarks.options import Options
from foldboard.benchmarks.records import Recommendation
from foldboard.benchmarks.saved import layout as layouts
from foldboard.benchmarks.saved import results, storage
from foldboard.benchmarks.saved.combining import combine
from foldboard.benchmarks.saved.manifest import Layout, Manifest, TrainedOn
from foldboard.benchmarks.session import Session
from foldboard.features.errors import InputError


def check_name(options: Options, entries: Sequence[Entry]) -> None:
    """Refuse, before anything is read, a row that this run will not have."""
    names = [entry.name for entry in entries]
    if options.wants("ensemble") and len({repr(entry.model) for entry in entries}) > 1:
        names += [ENSEMBLE, RANK_AVERAGE]
    if isinstance(options.submit, str) and options.submit not in (*names, RECOMMENDED):
        raise InputError(
            f"--submit takes a row of this run ({', '.join(names)}) or {RECOMMENDED}, "
            f"not {options.submit!r}."
        )


def plan_layout(session: Session, options: Options) -> Layout:
    """The submission's form. Raises `InputError`, before any training, if there can be none."""
    dataset, metric = session.prepared.dataset, session.prepared.metric
    if options.submit == RANK_AVERAGE and not metric.order_only:
        raise InputError(f"Only a binary task's AUC and average precision have a {RANK_AVERAGE}.")
    sample = session.sources.sample.read() if session.sources.sample else None
    return layouts.choose_layout(dataset.target, dataset.id_column, sample, metric, options.labels)


def submit(
    session: Session,
    options: Options,
    layout: Layout,
    rows: Sequence[Row],
    advice: Recommendation | None,
) -> pd.DataFrame | None:
    """The submission; None where there is no test table."""
    scorer, folder = session.experiment.scorer, session.folder
    row = submission.choose_row(rows, options.submit, session.experiment.preset, advice)
    shares = submission.shares_of(row, rows, scorer)
    prepared, experiment = session.on_all_rows()
    refitted = submission.refit(experiment, row, shares, options.tune, folder)

    dataset = prepared.dataset
    reads_as_typed = prepared.function or any(member.code for member in refitted.members)
    manifest = Manifest(
        name=row.name,
        data=TrainedOn(
            name=dataset.name, rows=len(dataset.table.labels), identity=dataset.identity
        ),
        target=dataset.target,
        id_column=dataset.id_column,
        schema=dataset.schema,
        full_schema=replace(dataset.full_schema, profiles={}) if reads_as_typed else None,
        function=prepared.function,
        members=refitted.members,
        averages="margins" if row.blend == "weighted" else "predictions",
        decision=scorer.decision(row.predictions),
        layout=layout,
        versions=session.heading.versions,
    )
    storage.write_manifest(folder, manifest)
    session.note(
        f"Refitted {row.name} on all {len(dataset.table.labels):,} rows, "
        f"and saved it in {folder.path / results.SAVED}."
    )
    if dataset.test_ids is None:
        session.note("There is no test table (see --test), so there is no submission.csv.")
        return None
    predictions = combine(manifest, refitted.test_predictions, ranks=not layout.labels)
    index = session.sources.test.index if session.sources.test else None
    table = layouts.fill(
        layout, dataset.target, manifest.decision, dataset.test_ids, predictions, index
    )
    folder.write(results.SUBMISSION, layouts.as_csv(table))
    session.note(f"{results.SUBMISSION} holds {layouts.describe(layout, dataset.target)}.")
    return table
