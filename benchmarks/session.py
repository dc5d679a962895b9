"""What every command that trains starts with: a dataset, a held folder and an experiment."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace

import msgspec

from foldboard.benchmarks.analysis import heading as headings
from foldboard.benchmarks.analysis.entries import Entry
from foldboard.benchmarks.analysis.experiment import Experiment
from foldboard.benchmarks.analysis.own_features import with_own_features
from foldboard.benchmarks.analysis.preset import Preset
from foldboard.benchmarks.data import dataset as datasets
from foldboard.benchmarks.data.dataset import Dataset
from foldboard.benchmarks.data.roles import assign_roles
from foldboard.benchmarks.data.sources import Sources
from foldboard.benchmarks.data.table import Table
from foldboard.benchmarks.engine.folder import RunFolder
from foldboard.benchmarks.engine.pool import Pool, local_pool
from foldboard.benchmarks.engine.preparing import FeaturePlan
from foldboard.benchmarks.engine.runner import Runner
from foldboard.benchmarks.engine.store import Store
from foldboard.benchmarks.engine.warm import warm_up
from foldboard.benchmarks.options import Options, RunningOptions
from foldboard.benchmarks.records import Heading
from foldboard.benchmarks.reports.progress import Messages
from foldboard.benchmarks.saved import places
from foldboard.benchmarks.saved.manifest import SavedFunction
from foldboard.benchmarks.scoring.metrics import Metric, metric_for
from foldboard.benchmarks.scoring.scorer import Scorer
from foldboard.benchmarks.writeup.preset import WRITEUP
from foldboard.benchmarks.writeup.sources import locate_any
from foldboard.features import writeup
from foldboard.features.recipe import FeatureSet

PRESETS = {preset.name: preset for preset in (Preset(), WRITEUP)}


@dataclass(frozen=True)
class PreparedDataset:
    """A dataset as models are trained on it: for the metric, and with the user's features."""

    dataset: Dataset
    metric: Metric
    function: SavedFunction | None
    added_kinds: dict[str, str]


@dataclass(frozen=True)
class Session:
    sources: Sources
    prepared: PreparedDataset
    experiment: Experiment
    heading: Heading
    folder: RunFolder
    note: Callable[[str], None]
    # The same on all rows, where this run compares on a sample of them.
    on_all_rows: Callable[[], tuple[PreparedDataset, Experiment]]


@contextmanager
def open_session(
    options: Options, entries: Sequence[Entry], *, with_test: bool, writes: list[str]
) -> Iterator[Session]:
    """`writes` names the files that the command will write, so that a clash is refused first."""
    preset = PRESETS[options.preset]
    sources = locate_any(options)
    roles = assign_roles(sources, options)
    if options.scheduler is None:
        warm_up(
            (name for entry in entries for name in entry.model.description.imports), options.jobs
        )
    has_plug_in = any(entry.model.code for entry in entries)

    def prepare(dataset: Dataset) -> PreparedDataset:
        return _prepare(dataset, options, keep_as_typed=has_plug_in)

    prepared = prepare(
        datasets.load(
            sources,
            roles,
            options,
            with_test=with_test,
            with_as_typed=has_plug_in or options.feature_function is not None,
            shuffle=preset.shuffles_folds,
        )
    )
    dataset = prepared.dataset
    scorer = _scorer(dataset, prepared.metric, options.margin)
    data = headings.describe_data(dataset, prepared.added_kinds)
    settings = headings.describe_settings(dataset, options)

    with ExitStack() as stack:
        messages = stack.enter_context(closing(Messages(quiet=options.quiet)))
        messages.account(data, settings, dataset.table.task.name)
        folder = stack.enter_context(places.claim(options.out, data, writes, messages.note))

        def experiment_on(prepared: PreparedDataset) -> Experiment:
            table = prepared.dataset.table
            runner = Runner(
                Store(folder, table), lambda: _open_pool(table, folder, options), messages.progress
            )
            stack.enter_context(closing(runner))
            plan = _feature_plan(prepared, preset)
            return Experiment(
                table, scorer, runner, plan, preset, options.seed, options.seeds, dataset.has_test
            )

        experiment = experiment_on(prepared)

        def on_all_rows() -> tuple[PreparedDataset, Experiment]:
            if (whole := dataset.whole()) is None:
                return prepared, experiment
            experiment.runner.close()
            return (larger := prepare(whole)), experiment_on(larger)

        heading = headings.heading_of(experiment, data, settings)
        yield Session(sources, prepared, experiment, heading, folder, messages.note, on_all_rows)


def _prepare(dataset: Dataset, options: Options, *, keep_as_typed: bool) -> PreparedDataset:
    table = dataset.table
    metric = metric_for(table.task, options.metric)
    task = metric.training_task(table.task, table.labels)
    target = msgspec.structs.replace(dataset.target, task=task)
    dataset = replace(dataset, table=replace(table, task=task), target=target)
    if options.feature_function is None:
        return PreparedDataset(dataset, metric, None, {})

    dataset, function, added_kinds = with_own_features(dataset, options.feature_function)
    if function.added is not None and not keep_as_typed:  # no job will read it
        dataset = replace(dataset, table=replace(dataset.table, as_typed=None, test_as_typed=None))
    return PreparedDataset(dataset, metric, function, added_kinds)


def _scorer(dataset: Dataset, metric: Metric, margin: float | None) -> Scorer:
    table = dataset.table
    return Scorer(
        table.task,
        metric,
        table.labels,
        table.folds,
        dataset.units,
        in_time_order=table.in_time_order,
        margin=margin,
    )


def _feature_plan(prepared: PreparedDataset, preset: Preset) -> FeaturePlan:
    dataset, function = prepared.dataset, prepared.function
    features = FeatureSet(dataset.features, standardise=preset.standardises)
    if dataset.features == "raw" and writeup.applies_to(dataset.table.rows.columns):
        features = replace(features, without=("f_27",))  # as the write-up uses the word
    transformer = function.code if function and function.added is None else None
    return FeaturePlan(features, transformer)


def _open_pool(table: Table, folder: RunFolder, options: RunningOptions) -> Pool:
    if options.scheduler is None:
        return local_pool(table, folder.scratch, folder.log, options.jobs, options.time_limit)
    from foldboard.benchmarks.engine.cluster import ClusterPool

    return ClusterPool(table, options.scheduler, options.time_limit)
